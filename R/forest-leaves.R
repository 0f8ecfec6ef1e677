#' The rows behind a prediction
#'
#' `forest_inbag()` gives each tree's sample, `forest_weights()` the share of each training row in a prediction, and
#' `forest_proximity()` the rows that a forest finds alike.
#'
#' A tree spreads one unit over the draws in the leaf that a row reaches, and the weights average the trees. So their
#' product with the training response is the prediction, and with a class's indicator it is the probability. Without
#' `newdata`, each row of `data` is weighed by the trees that it is out of bag in, which gives [fitted()].
#'
#' The proximity of two rows is the share of the trees in which they reach the same leaf. Only rows that share a leaf
#' are ever compared, so the time follows the sizes of the leaves. The memory is 8 bytes for each row in each tree.
#'
#' Both `forest_inbag()` and `forest_weights()` keep a place for every row of the training table. One that was omitted
#' has zeros, and one with `counts` has the sum over its copies.
#'
#' @param fit A forest from [gpu_forest()].
#' @param newdata The rows to predict, as for [predict.gpu_forest()].
#' @param data For `forest_weights()`, the data that the forest was fitted on, in the same order. For
#'   `forest_proximity()`, any rows.
#' @param k How many of the closest rows to list for each.
#' @inheritParams gpu_forest
#' @return `forest_inbag()`: an integer matrix of draws, training rows by trees. With `clusters`, a row is out of bag
#'   only where its whole cluster has no draws.
#'
#'   `forest_weights()`: a sparse matrix of the package Matrix, new rows by training rows.
#'
#'   `forest_proximity()`: a data frame of `from`, `to`, `rank` and `proximity`, with `k` rows for each row of `data`,
#'   the closest first. Ties go to the lower row, also at a proximity of 0.
#' @examples
#' fit <- gpu_forest(mpg ~ ., mtcars, seed = 1)
#' forest_inbag(fit)[1:4, 1:8]
#' head(forest_proximity(fit, mtcars, k = 3))
#' @examplesIf requireNamespace("Matrix", quietly = TRUE)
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
