#' Limits
#'
#' The largest inputs and results that zforest takes. Past a limit a call fails at once, before any large allocation,
#' with a `zforest_input_error` or a `zforest_memory_error` that names it.
#'
#' @section Points:
#' | What | Limit |
#' |---|---|
#' | Rows of `x` or `query`, in one process | 2,147,483,647 |
#' | Columns | 4,096; 8 in [fof_groups()] across MPI ranks |
#' | `k` | The number of points to choose from; 2,147,483,647 with a finite `max_dist` and no `across` |
#' | Rows of a long result, from [zknn()] or [zradius()] | 2,147,483,647 |
#' | Cells of a wide result | Memory |
#' | The largest coordinate over the smallest difference | About 1e304 |
#' | The distance between any two points, with `by` | 1e290 |
#' | A skewed `cell` | 2 or 3 columns; vectors from 1e-100 to 1e100 long, and at most 1e9 times as long as it is thin |
#' | Images near the cell, with `images = "all"` | 2,147,483,647 |
#' | Bins of [pair_counts()] | 16,777,216 with two binnings; fewer if weights span many orders of magnitude |
#' | The sum of a clustering's `weights` | 2,147,483,647 |
#' | A neighbourhood in [zshape()] | 512 points or 512 columns, whichever is fewer |
#'
#' A neighbour takes 12 bytes in [zknn()], and 16 in [zradius()], which counts them first. Its `vector` adds 8 for each
#' column. With `half` or `images = "all"`, the whole list is made before pairs are dropped from it. [kth_distance()],
#' [zcount()], [zlocal()] and [pair_counts()] store none. With a finite `max_dist` and no `across`, a long result of
#' [zknn()] takes 20 bytes for each neighbour that is found, and its search a few times that, however large `k` is.
#'
#' @section Forests:
#' | What | Limit |
#' |---|---|
#' | Training rows, repeated by their `counts` | 1,073,741,823 |
#' | Predictors | 16,777,216 |
#' | Classes | 4,096 |
#' | Numeric responses | 64, with 4,294,967,295 values in all |
#' | Competing risks | 8 causes |
#' | Trees | 4,194,304 |
#' | Levels of all factors together | 2,147,483,648 |
#' | Standard errors | 4 to 131,072 trees, and 1e11 training rows times trees |
#' | Rows of [forest_proximity()], and weights of [forest_weights()] | 2,147,483,647 |
#'
#' A fit's out-of-bag votes take 8 bytes for each row and class, or 24 for each row and numeric response.
#' A causal forest's take 120 bytes a row, and a survival forest's 24 for each row and cause.
#' `quantiles = TRUE` takes 4 bytes for each row and tree. The size of the trees themselves is known only once they
#' have grown. `min_node_size = "auto"` keeps eight more sets of votes while it runs. [forest_proximity()] needs 8 bytes
#' for each row and tree on its device. [forest_shap()] returns 8 bytes for each row, predictor and class or response,
#' and with `interactions` that again for each predictor. On a GPU, one tree must fit at about 80 bytes a leaf.
#'
#' @section A GPU that drives a display:
#' Its driver ends any launch that lasts a few seconds, so zforest cuts its work into short ones. One point's list of
#' neighbours is sorted in one launch, and may have 524,288 entries there, or 32,768 in [zlocal()] above 8 columns.
#' Past that, `"auto"` takes the CPU and `"gpu"` gives a `zforest_device_error`.
#'
#' Nor can one tree of a forest be cut, or one walk of 32 points in [zknn()], [zfof()], [zmst()] or [zhdbscan()]. These
#' may outlast the driver's patience with billions of values in a tree's sample, or tens of millions of points in 6 to 8
#' dimensions. `"auto"` then starts again on the CPU, and the GPU cannot be used until R restarts.
#'
#' @section Memory:
#' A result is refused if it is larger than the memory that is available. On Linux that is the least of the free memory
#' with swap, what the process's cgroup leaves, and what `ulimit -v` leaves. Elsewhere it is the machine's whole memory.
#'
#' A result's vectors of 32 MB and more may lie outside R's heap, which spares a garbage collection in the call. They
#' behave, save and are freed as any other, but [gc()] does not count them.
#'
#' CUDA reserves far more addresses than it uses, and may not start under `ulimit -v`. `"auto"` then runs on the CPU.
#' [zforest_devices()] describes the limits on GPU memory.
#'
#' @examples
#' # Five billion neighbours
#' try(zknn(1:1e6, k = 5000))
#' @name zforest_limits
NULL

# The library has the same limits on a forest's table, but R would copy it before asking.
check_table_size <- function(rows, columns, arg) {
  if (rows >= 2^30) abort_input("`", arg, "` has over 1,073,741,823 rows, which is the limit.")
  if (columns > 2^24) abort_input("`", arg, "` has over 16,777,216 predictors, which is the limit.")
}

# Refuses a result of `bytes` that would not fit. `ways_out` is a sentence of advice.
require_memory <- function(bytes, ways_out) native(cpp_require_memory(bytes, ways_out))

# The lists for quantiles are checked before the trees grow, since that may take minutes.
check_quantile_memory <- function(rows, trees) {
  require_memory(4 * rows * trees, "With `quantiles = TRUE`, grow fewer trees or on fewer rows.")
}
