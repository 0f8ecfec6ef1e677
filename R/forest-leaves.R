#' The rows behind a prediction
#'
#' These functions show which rows a forest used, and which rows it treats as alike.
#'
#' * `forest_inbag()` says how often each tree drew each training row.
#' * `forest_weights()` says how much each training row counts in a prediction. Use it to find the cases that a
#'   prediction rests on.
#' * `forest_proximity()` finds each row's nearest neighbours as the forest sees them.
#'
#' @section Weights:
#' A forest's prediction is a weighted mean of the training responses. Each tree shares a weight of 1 among the rows of
#' its sample that lie in the same leaf as the new row, and `forest_weights()` averages those shares over the trees. So
#' multiplying the weights by a numeric response gives the prediction, and multiplying them by an indicator of a class
#' gives its probability.
#'
#' Without `newdata`, the weights are for the training rows themselves. Each row then uses only the trees that were
#' grown without it, so the product gives [fitted()].
#'
#' @section Proximity:
#' The proximity of two rows is the share of the trees in which they reach the same leaf. Only rows that share a leaf
#' are compared, so forests with large leaves take longer. The work needs 8 bytes of memory for each row in each tree.
#'
#' @param fit A forest from [gpu_forest()]. `forest_inbag()` and `forest_weights()` need to know the training rows, and
#'   so refuse a forest after [quantize_forest()] or after a new batch in [add_trees()]. Only `forest_proximity()` takes
#'   a causal forest.
#' @param newdata The rows to predict, as for [predict.gpu_forest()].
#' @param data For `forest_weights()`, the data that the forest was fitted on, in the same order. For
#'   `forest_proximity()`, any rows that you want to compare with each other.
#' @param k How many neighbours to list for each row. It must be less than the number of rows.
#' @inheritParams gpu_forest
#' @return `forest_inbag()` gives an integer matrix with a row for each training row and a column for each tree. A 0
#'   means that the row is out of bag for that tree, except that with `clusters` its whole cluster must have zeros.
#'
#'   `forest_weights()` gives a sparse matrix of the package Matrix, with a row for each new row and a column for each
#'   training row.
#'
#'   Both keep a place for every row of your training table. A row that was omitted has zeros, and a row with `counts`
#'   has the sum over its copies.
#'
#'   `forest_proximity()` gives a data frame with `k` rows for each row of `data`:
#'   * `from`, `to`: the numbers of a row and of its neighbour.
#'   * `rank`: 1 for the closest neighbour, up to `k`. Ties go to the lower row number, also at a proximity of 0.
#'   * `proximity`: the share of the trees in which the two reach the same leaf.
#' @seealso [forest_tree()] for the leaves themselves, and [forest_shap()] to explain a prediction by its predictors.
#' @examples
#' fit <- gpu_forest(mpg ~ ., mtcars, seed = 1)
#' forest_inbag(fit)[1:4, 1:8]
#' head(forest_proximity(fit, mtcars, k = 3))
#' @examplesIf requireNamespace("Matrix", quietly = TRUE)
#'
#' # The weighted mean of the training responses is the prediction.
#' weights <- forest_weights(fit, mtcars[1:2, ], data = mtcars)
#' cbind(as.vector(weights %*% mtcars$mpg), predict(fit, mtcars[1:2, ]))
#' @export
forest_inbag <- function(fit, ..., device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                         progress = interactive()) {
  check_dots(...)
  fit <- read_forest(fit)
  require_feature(fit$target, "draws", "forest_inbag()")
  require_out_of_bag(fit, "forest_inbag()")
  sources <- count_sources(fit)
  index <- index_in(fit) %||% seq_len(sources)
  settings <- run_settings(device, threads, progress)
  draws <- native(cpp_inbag(native_response(fit), fit$options, fit$trees, index, sources, settings))
  dim(draws) <- c(sources, fit$trees)
  draws
}

#' @rdname forest_inbag
#' @export
forest_weights <- function(fit, newdata, data = NULL, ..., device = getOption("zforest.device", "auto"),
                           threads = getOption("zforest.threads"), progress = interactive()) {
  check_dots(...)
  fit <- read_forest(fit)
  require_feature(fit$target, "draws", "forest_weights()")
  require_out_of_bag(fit, "forest_weights()")
  require_package("Matrix", "`forest_weights()`")
  settings <- run_settings(device, threads, progress)
  training <- training_table(fit, data, NULL, settings)
  sources <- NROW(data)
  index <- index_in(fit, sources)
  queries <- if (!missing(newdata)) {
    fit_table(fit, newdata, "newdata")
  } else if (is.null(index)) {
    training
  } else {
    suppressWarnings(fit_table(fit, data, "data"), classes = "zforest_unseen_level")
  }
  found <- native(cpp_row_weights(
    native_model(fit), training, queries, missing(newdata), native_response(fit), fit$options,
    index %||% seq_len(sources), sources, settings
  ))
  Matrix::t(Matrix::sparseMatrix(
    found$sources, p = found$starts, x = found$weights, dims = c(sources, queries$rows), index1 = FALSE
  ))
}

#' @rdname forest_inbag
#' @export
forest_proximity <- function(fit, data, k = 10, ..., device = getOption("zforest.device", "auto"),
                             threads = getOption("zforest.threads"), progress = interactive()) {
  check_dots(...)
  fit <- read_forest(fit)
  k <- check_count(k)
  settings <- run_settings(device, threads, progress)
  if (missing(data)) abort_input("`data` must give the rows to compare.")
  table <- fit_table(fit, data, "data")
  rows <- table$rows
  if (k >= rows) abort_input("`k` must be below the number of rows of `data`, which is ", format_count(rows), ".")
  if (as.double(rows) * k > .Machine$integer.max) {
    abort_memory("The result would have over 2,147,483,647 rows, which is the limit. Use a smaller `k`.")
  }
  found <- native(cpp_proximities(native_model(fit), table, k, settings))
  list2DF(list(
    from = rep(seq_len(rows), each = k), to = found$to, rank = rep.int(seq_len(k), rows), proximity = found$proximity
  ))
}
