#' Standardise columns
#'
#' Finds the mean and standard deviation of each numeric column, on the device. `predict()` subtracts the one and
#' divides by the other. Forests need no scaling; distances, as in [zknn()], often do.
#'
#' Missing values are ignored, and stay missing. A column with no spread is only centred. Columns that are not numeric
#' pass through unchanged.
#'
#' @param x A data frame, a matrix or [gpu_data()].
#' @param object A result of `gpu_scale()`.
#' @param newdata The rows to standardise. Columns are matched by name.
#' @param device,threads Where to compute: see [zforest_devices()].
#' @inheritParams gpu_forest
#' @return `gpu_scale()`: a list of class `gpu_scale` with the named vectors `mean` and `sd`. `predict()`: `newdata`,
#'   standardised.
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
  numeric <- if (is.matrix(cells)) is.numeric(cells) else vapply(cells, column_kind, "") == "numeric"
  if (!any(numeric)) abort_input("`x` has no numeric column.")
  if (!all(numeric)) source <- list_source(stats::setNames(cells, predictor_names(source))[numeric], source$rows)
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
  if (inherits(newdata, "Matrix")) newdata <- as.matrix(newdata)
  source <- as_source(newdata, "newdata")
  index <- locate_predictors(source, object$schema, "newdata")
  table <- encode_table(source, object$schema, "newdata")
  spread <- replace(object$sd, is.na(object$sd) | object$sd == 0, 1)
  standardised <- function(j) (as.double(unclass(table_column(table, j))) - object$mean[[j]]) / spread[[j]]
  if (!is.data.frame(newdata)) {
    newdata <- without_integer64(newdata)
    for (j in seq_along(index)) newdata[(index[[j]] - 1) * table$rows + seq_len(table$rows)] <- standardised(j)
    return(newdata)
  }
  if (!identical(source$names, names(newdata))) abort_input("`newdata` must not have columns that are matrices.")
  columns <- unclass(newdata)
  columns[index] <- lapply(seq_along(index), standardised)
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
