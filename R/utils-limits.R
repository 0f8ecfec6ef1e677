#' Limits
#'
#' This page lists the largest inputs and results that zforest can handle, and the memory that they need. A call that
#' goes past a limit fails with a `zforest_input_error` or a `zforest_memory_error` that names the limit. Wherever the
#' size is known beforehand, that happens at once, before much memory is taken.
#'
#' @section Limits on points:
#' | What | Limit |
#' |---|---|
#' | Rows of `x` or `query`, in one process | 2,147,483,647 |
#' | Columns | 4,096 |
#' | Columns with `lonlat = TRUE` | Exactly 2 |
#' | Columns in [zfield()] | Exactly 3, and not periodic |
#' | Columns with a `cell` whose vectors do not lie along the axes | 2 or 3 |
#' | Columns with a line of sight in [pair_counts()] | 2 to 8 (7 with `by`); 2 or 3 with `sight = "midpoint"` |
#' | Columns for [st_as_sf()][st_as_sf.fof_groups] | 2 or 3 |
#' | Columns in [fof_groups()] with MPI | 8 |
#' | MPI processes | 32,767 |
#' | `k` | The number of points to choose from; 2,147,483,647 with `by`, or with a finite `max_dist` and no MPI |
#' | Rows of a long result of [zknn()], or of [zradius()] | 2,147,483,647 |
#' | Size of a wide result of [zknn()] | Only the memory |
#' | The largest coordinate, divided by the smallest difference between two | About 1e304 |
#' | The distance between any two points, with `by` | 1e290 |
#' | The vectors of a skewed `cell` | From 1e-100 to 1e100 long; the cell at most 1e9 times as long as it is thin |
#' | Periodic copies of the points near the cell, with `images = "all"` | 2,147,483,647 |
#' | Bins of [pair_counts()] with a line of sight | 16,777,216; fewer if weights span many orders of magnitude |
#' | Bins of [pair_counts()] with weights alone | 67,108,864; fewer if they span many orders of magnitude |
#' | The sum of the `weights` of [zdbscan()] or [zhdbscan()] | 2,147,483,647 |
#' | A neighbourhood in [zshape()] | Either its points or its columns must number at most 512 |
#'
#' @section Limits on forests:
#' | What | Limit |
#' |---|---|
#' | Training rows, after repeating them by their `counts` | 1,073,741,823 |
#' | Predictors | 16,777,216 |
#' | Levels of all factors together | 2,147,483,648 |
#' | Trees | 4,194,304 |
#' | Classes | 4,096 |
#' | Numeric responses in one forest | 64, with 4,294,967,295 values in all |
#' | The range of a single numeric response that varies | At least 1e-275 |
#' | Several responses in a new batch for [add_trees()] | About a million times as large as in training |
#' | Survival times | Right-censored only, with up to 8 competing causes |
#' | The spread of a causal forest's outcome and treatment | From 1e-75 to 1e75 |
#' | Standard errors from [gpu_forest()] | 4 to 131,072 trees, and 1e11 for training rows times trees |
#' | [quantize_forest()] | About 2^38 for the predictors times the splits of one tree |
#' | Rows of the result of [forest_proximity()] or [partial_dependence()] | 2,147,483,647 |
#' | Non-zero weights in the result of [forest_weights()] | 2,147,483,647 |
#'
#' Any call can use at most 1,024 `threads`.
#'
#' @section Memory for points:
#' Each neighbour takes 12 bytes in the result of [zknn()], and 16 bytes in that of [zradius()]. `vectors = TRUE` adds 8
#' bytes for each coordinate. With `half = TRUE` or `images = "all"`, `zradius()` needs room for the whole list before
#' it drops any pairs from it. [kth_distance()], [zcount()], [zlocal()] and [pair_counts()] keep no list of all the
#' neighbours.
#'
#' With a finite `max_dist` and no MPI, a long result of `zknn()` needs room only for the neighbours that are found,
#' however large `k` is. Each then takes 20 bytes, and a few times that during the search.
#'
#' @section Memory for forests:
#' The size of the trees themselves is known only once they have grown. These other parts can be worked out beforehand:
#'
#' | What | Bytes |
#' |---|---|
#' | Out-of-bag predictions of classes | 8 for each training row and class |
#' | Out-of-bag predictions of numbers | 24 for each training row and response |
#' | Out-of-bag predictions of survival | 24 for each training row and cause |
#' | Out-of-bag predictions of a causal forest | 120 for each training row |
#' | Each row's number of out-of-bag trees | 4 for each training row |
#' | `min_node_size = "auto"` | Eight more sets of out-of-bag predictions, while it runs |
#' | `quantiles = TRUE`, or the result of [forest_inbag()] | 4 for each training row and tree |
#' | [forest_proximity()] | 8 for each row and tree, on its device |
#' | The result of [forest_shap()] | 8 for each row, predictor and class or response |
#' | The same with `interactions` | That much again for each predictor |
#'
#' @section The machine's memory:
#' A result is refused if it is larger than the memory that is available. On Linux, that is the smallest of three
#' figures: the free memory including swap, what is left of the limit of the process's container or job (its cgroup),
#' and what is left under `ulimit -v`. On other systems it is the machine's whole memory.
#'
#' Vectors of 32 MB or more in a result may be allocated outside R's heap, which saves a garbage collection during the
#' call. They behave, are saved and are freed like any other vector, but [gc()] does not count them.
#'
#' CUDA reserves far more addresses than it uses, and so may fail to start under `ulimit -v`. `device = "auto"` then
#' uses the CPU.
#'
#' @section A GPU's memory:
#' Most jobs that are too large for a GPU's memory are done in pieces, with the same result. These must fit whole:
#'
#' * The points of [zmst()], [fof_sweep()], [zhdbscan()] and [zfield()].
#' * A forest's table of training data.
#' * The leaves of all the rows in [forest_proximity()].
#' * Any one tree in [forest_shap()], at about 80 bytes for each leaf.
#'
#' If they do not, `device = "auto"` uses the CPU, and `device = "gpu"` gives a `zforest_memory_error`.
#' [zforest_devices()] says how to cap the memory that zforest takes.
#'
#' @section A GPU that drives a display:
#' The driver of such a card stops any computation that lasts a few seconds, so zforest cuts its work into short steps.
#' Sorting the neighbours of one point cannot be cut. A point may therefore have at most 524,288 neighbours there, or
#' 32,768 in [zlocal()] with more than 8 columns. Past that, `"auto"` uses the CPU and `"gpu"` gives a
#' `zforest_device_error`.
#'
#' Nor can zforest cut the growth of one tree, or the search for one block of 32 points in [zknn()], [zfof()], [zmst()]
#' or [zhdbscan()]. These may last too long if a tree's sample has billions of values, or with tens of millions of
#' points in 6 to 8 columns. If the driver stops one, `"auto"` starts again on the CPU, and the GPU cannot be used until
#' you restart R.
#'
#' @examples
#' # Five billion neighbours are refused at once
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
