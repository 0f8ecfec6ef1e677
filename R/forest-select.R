#' Keep the predictors that matter
#'
#' Chooses `n` columns by growing forests on the device. `predict()` selects them from other data.
#'
#' Each round grows a forest and drops the half of the columns with the lowest out-of-bag permutation importance, until
#' `n` are left. Columns that matter only together, like an exclusive-or pair, gain as the noise thins out. To judge a
#' model built on the selection, use rows that took no part in it.
#'
#' @param x,y The predictors and the response, as for [gpu_forest()].
#' @param n How many columns to keep.
#' @param ... Other arguments of [gpu_forest()], such as `na`, `weights` or `balance`.
#' @param trees The number of trees in each round.
#' @param mtry As in [gpu_forest()], but by default a third of the columns that are left.
#' @param object A result of `select_features()`.
#' @param newdata A data frame or matrix with the selected columns.
#' @inheritParams gpu_forest
#' @return `select_features()`: a list of class `select_features` with `selected`, the columns' names from the most
#'   important, and their `importance`. For a numeric response that is in its units squared, and so may round to 0 or
#'   `Inf` without harm to the choice. `predict()`: a copy of those columns of `newdata`, as they were given.
#' @examples
#' set.seed(1)
#' x <- as.data.frame(matrix(runif(500 * 12), ncol = 12))
#' y <- xor(x$V3 > 0.5, x$V7 > 0.5)
#' chosen <- select_features(x, y, 2)
#' chosen
#' head(predict(chosen, x))
#' @export
select_features <- function(x, y, n, ..., trees = 200, mtry = NULL, seed = NULL,
                            device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                            progress = interactive()) {
  source <- as_source(x, "x")
  schema <- learn_schema(source, "x")
  n <- check_count(n, max = length(schema$names))
  if (!is.null(mtry)) mtry <- check_count(mtry)
  seed <- read_seed(seed)
  settings <- run_settings(device, threads, progress)
  columns <- stats::setNames(if (is.matrix(source$cells)) matrix_columns(source$cells) else source$cells, schema$names)
  y <- response_column(y)
  unit <- safe_unit(y)
  if (unit != 1) y <- without_unit(y) / unit
  kept <- schema$names
  repeat {
    candidates <- structure(columns[kept], class = "data.frame", row.names = .set_row_names(source$rows))
    # Later rounds see a part of the same data, and would repeat the warnings of the first.
    repeated <- if (length(kept) < length(columns)) "zforest_warning" else character()
    fit <- suppressWarnings(classes = repeated, gpu_forest(candidates, y, ...,
      trees = trees, mtry = min(mtry %||% default_mtry(length(kept), new_target("mean")), length(kept)), seed = seed,
      device = device, threads = threads, progress = progress
    ))
    importance <- permutation_importance(fit, fit_table(fit, candidates, "x", fit$omitted), settings)
    best <- utils::head(order(-importance, -fit$importance), max(n, length(kept) %/% 2L))
    kept <- kept[best]
    if (length(kept) == n) break
  }
  importance <- stats::setNames(importance[best] * unit * unit, kept)
  structure(class = "select_features", list(
    format = forest_format, schema = schema, selected = kept, importance = importance
  ))
}

#' @rdname select_features
#' @export
predict.select_features <- function(object, newdata, ...) {
  check_dots(...)
  check_stored(object, "select_features", "object")
  if (inherits(newdata, "gpu_data")) newdata <- stored_predictors(newdata)
  if (length(dim(newdata)) != 2L) abort_argument("newdata", "a data frame or a matrix", newdata)
  source <- as_source(newdata, "newdata")
  index <- if (object$schema$named && !is.null(source$names)) {
    locate_predictors(source, list(named = TRUE, names = object$selected), "newdata")
  } else {
    locate_predictors(source, object$schema, "newdata")[match(object$selected, object$schema$names)]
  }
  if (!is.data.frame(newdata)) {
    return(newdata[, index, drop = FALSE])
  }
  kind <- class(newdata)[class(newdata) %in% c("data.table", "tbl_df", "tbl", "data.frame")]
  own(structure(source$given[index], class = kind, row.names = .row_names_info(newdata, 0L)))
}

#' @export
print.select_features <- function(x, ...) {
  cat(length(x$selected), "of", count_of(length(x$schema$names), "column"), "by permutation importance:\n")
  print(utils::head(x$importance, 30L), digits = 3L)
  invisible(x)
}
