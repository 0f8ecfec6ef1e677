#' Standardise columns
#'
#' Puts numeric columns on a common scale. `gpu_scale()` finds the mean and standard deviation of each. `predict()` then
#' subtracts the mean and divides by the standard deviation, in the same table or in new rows. Use it before a search by
#' distance, such as [zknn()], when the columns have different units. Forests need no scaling.
#'
#' Missing values are ignored, and stay missing. An infinite value in `x` is an error. A constant column is only
#' centred, and columns that are not numeric pass through unchanged. A column from the units package is converted to the
#' unit that it had in `x`, and comes back as plain numbers.
#'
#' @param x The table to take the means and standard deviations from: a data frame, a matrix or [gpu_data()].
#' @param object A result of `gpu_scale()`.
#' @param newdata The rows to standardise. Columns are matched by name, or by position if they have no names.
#' @param device,threads Where to compute, and how many CPU threads to use. See [zforest_devices()].
#' @inheritParams gpu_forest
#' @return `gpu_scale()` gives a list of class `gpu_scale`, with the named vectors `mean` and `sd`. `predict()` gives a
#'   copy of `newdata` with those columns standardised.
#' @examples
#' scaler <- gpu_scale(iris)
#' scaler
#' head(predict(scaler, iris))
#' @export
gpu_scale <- function(x, ..., device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads")) {
  check_dots(...)
  settings <- run_settings(device, threads)
  source <- as_source(x, "x")
  cells <- source$cells
  kinds <- if (is.matrix(cells)) column_kind(cells) else vapply(cells, column_kind, "")
  numeric <- kinds == "numeric"
  if (!any(numeric)) {
    cause <- if (kinds[1L] %in% "factor") text_cause(cells[[1L]])
    abort_input("`x` has no numeric column.", if (!is.null(cause)) " ", cause)
  }
  if (!all(numeric)) {
    names <- predictor_names(source)
    warn_doubtful_text(stats::setNames(cells, names)[kinds == "factor"], "Text is not standardised.")
    source <- list_source(stats::setNames(source$given, names)[numeric], source$rows)
  }
  schema <- learn_schema(source, "x")
  table <- if (inherits(x, "gpu_data") && all(numeric)) x$table else encode_table(source, schema, "x")
  found <- native(cpp_column_moments(table, settings))
  infinite <- !is.finite(found$mean)
  if (any(infinite)) abort_input("Column ", quote_names(schema$names[infinite]), " holds infinite values.")
  structure(class = "gpu_scale", list(
    format = forest_format, schema = schema,
    mean = stats::setNames(replace(found$mean, found$count < 1, NA), schema$names),
    sd = stats::setNames(replace(found$sd, found$count < 2, NA), schema$names)
  ))
}

#' @rdname gpu_scale
#' @export
predict.gpu_scale <- function(object, newdata, ...) {
  check_dots(...)
  check_stored(object, "gpu_scale", "object")
  if (inherits(newdata, "gpu_data")) newdata <- stored_predictors(newdata)
  if (inherits(newdata, "Matrix")) newdata <- dense_matrix(newdata, "newdata")
  source <- as_source(newdata, "newdata")
  index <- locate_predictors(source, object$schema, "newdata")
  table <- encode_table(source, object$schema, "newdata")
  spread <- replace(object$sd, is.na(object$sd) | object$sd == 0, 1)
  standardised <- function(j) (as.double(unclass(table_column(table, j))) - object$mean[[j]]) / spread[[j]]
  if (!is.data.frame(newdata)) {
    cells <- unclass(without_unit(plain_column(newdata)))
    for (j in seq_along(index)) cells[(index[[j]] - 1) * table$rows + seq_len(table$rows)] <- standardised(j)
    # These classes describe the rows. Others describe the numbers, which have changed.
    if (inherits(newdata, c("zoo", "ts", "table", "AsIs"))) attributes(cells) <- attributes(newdata)
    return(cells)
  }
  places <- which(!holds_shapes(newdata))
  if (!identical(source$names, names(newdata)[places])) {
    abort_input("`newdata` must not have columns that are matrices.")
  }
  columns <- unclass(newdata)
  columns[places[index]] <- lapply(seq_along(index), standardised)
  # A copy has room for new columns, and no key that the new values might break.
  result <- structure(columns, class = class(newdata), sorted = NULL, index = NULL)
  if (inherits(result, "data.table")) data.table::copy(result) else result
}

#' @export
print.gpu_scale <- function(x, ...) {
  cat("Means and standard deviations of ", count_of(length(x$mean), "column"), "\n", sep = "")
  print(utils::head(cbind(mean = x$mean, sd = x$sd), 20L), digits = 4L)
  invisible(x)
}
