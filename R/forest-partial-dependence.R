#' How predictions depend on one predictor
#'
#' Sets a predictor to each value of a grid in every row of `data`, and averages the predictions.
#'
#' After a formula, the predictors are its terms: name `"log(x)"`, and give the grid on that scale.
#'
#' @param fit A forest from [gpu_forest()].
#' @param variable The name of a predictor.
#' @param data The rows to average over, as for [predict.gpu_forest()]. A few thousand are usually enough.
#' @param points The most values in the default grid: the predictor's distinct values if there are no more than this,
#'   or else evenly spaced quantiles of a number and the commonest levels of a factor.
#' @param grid The values to use instead.
#' @param x A result of `partial_dependence()`.
#' @param ... For `plot()`, graphical parameters.
#' @inheritParams gpu_forest
#' @return A data frame with the grid under the predictor's name, and the mean `prediction`. For classes it has a row
#'   for each value and `class`, and the prediction is the mean probability.
#' @examples
#' fit <- gpu_forest(Ozone ~ ., airquality, na = "omit", seed = 1)
#' effect <- partial_dependence(fit, "Temp", airquality)
#' head(effect)
#' plot(effect)
#' @export
partial_dependence <- function(fit, variable, data, ..., points = 20, grid = NULL,
                               device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                               progress = interactive()) {
  check_dots(...)
  fit <- read_forest(fit)
  points <- check_count(points, min = 2)
  settings <- run_settings(device, threads, progress)
  schema <- fit$schema
  j <- if (is.character(variable) && length(variable) == 1L) match(variable, schema$names) else NA
  if (is.na(j)) abort_argument("variable", paste("one of", quote_names(schema$names)), variable)
  if (missing(data)) abort_input("`data` must give the rows to average over.")
  table <- fit_table(fit, data, "data")
  if (table$rows == 0L) abort_input("`data` has no rows to average over.")
  column <- table_column(table, j)
  values <- if (is.null(grid)) default_grid(column, schema, j, points) else encode_grid(grid, schema, j)
  means <- native(cpp_partial_dependence(native_model(fit), table, j, values, settings))

  columns <- decode_dependence(fit$target, means)
  shown <- rep(decode_values(values, schema, j, attr(column, "tzone")), each = length(means) / length(values))
  result <- list2DF(c(list(shown), columns))
  names(result)[[1L]] <- if (variable %in% names(result)) paste0(variable, "_value") else variable
  # A target that needs a plot of its own gives its columns a class.
  structure(result, class = c(oldClass(columns), "partial_dependence", "data.frame"), response = fit$response)
}

default_grid <- function(column, schema, j, points) {
  values <- as.double(unclass(column))
  values <- values[is.finite(values)]
  if (length(values) == 0L) abort_input("Column `", schema$names[[j]], "` has no values: give a `grid`.")
  distinct <- sort(unique(values))
  if (length(distinct) <= points) {
    distinct
  } else if (schema$kinds[[j]] == "factor") {
    sort(distinct[order(-tabulate(match(values, distinct)))[seq_len(points)]])
  } else {
    unique(stats::quantile(values, seq(0, 1, length.out = points), names = FALSE, type = 1L))
  }
}

encode_grid <- function(grid, schema, j) {
  grid <- plain_column(grid)
  kind <- column_kind(grid)
  if (length(grid) == 0L || kind == "") abort_argument("grid", "values of the predictor", grid)
  # Like the default grid, bare numbers are in the unit of training.
  if (kind == "numeric" && is.null(unit_of(grid))) grid <- with_unit(grid, schema$units[[j]])
  values <- encode_column(grid, kind, schema, j, "grid")
  unseen <- attr(values, "unseen")
  if (!is.null(unseen)) abort_input("`grid` has levels that were not seen in training: ", quote_names(unseen), ".")
  as.double(unclass(values))
}

# Encoded values of predictor `j`, in the type that it had.
decode_values <- function(values, schema, j, zone = NULL) {
  levels <- schema$levels[[j]]
  switch(schema$kinds[[j]],
    factor = factor(levels[values], levels),
    ordered = ordered(levels[match(values, schema$scores[[j]])], levels[order(schema$scores[[j]])]),
    logical = as.logical(values),
    date = .Date(values),
    time = .POSIXct(values, zone),
    duration = as.difftime(values, units = "secs"),
    values
  )
}
