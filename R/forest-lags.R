#' Lagged values and trailing means
#'
#' Adds columns that hold the earlier values of a time series, so that a forest or any other model can forecast it. A
#' *lag* is the value from a given number of rows before. A *trailing mean* is the mean of a window of rows that ends
#' just before the current one. Neither uses the row's own value or a later one, so the future cannot leak into the
#' model.
#'
#' Lags and windows count the rows of a series, and not units of time. If some times are absent, add rows for them
#' first. A new value is `NA` where its series has too few earlier rows, and a mean is also `NA` if its window holds a
#' missing value. A huge or infinite value affects only the windows that hold it. Long windows take no more time than
#' short ones.
#'
#' A lag has the class of its column. A mean is a number, and keeps the column's unit if it has one from the units
#' package. SPSS's codes for missing values count as `NA`, and lubridate's periods count as seconds.
#'
#' @section Text as the time:
#' It is safest to give the time as dates or numbers. Text is sorted character by character, in C order, and a factor by
#' its levels. That can put a later time first, as it puts `"10/1/2020"` before `"9/1/2020"`, so the order is checked:
#'
#' * If dates, clock times or numbers would be out of order within a series, that is an error. ISO dates such as
#'   `"2020-09-01"` are always in order.
#' * If dates could have either the day or the month first, and are in order only when read one way, there is a warning.
#' * If numbered labels sort against their numbers, as `"week10"` does before `"week9"`, there is a warning. Other
#'   labels are not checked.
#' * If a factor's levels are not in alphabetical order, their order is trusted, unless they are full dates.
#'
#' @param data A data frame, tibble or data.table. It is not modified.
#' @param columns The names of the columns to take lags and means of.
#' @param lags How many rows to look back, as positive whole numbers, or `NULL` for no lags. Lag 1 of the column `v` is
#'   named `v_lag1`.
#' @param windows How many rows to average, as positive whole numbers, or `NULL` for no means. The mean of `v` over the
#'   10 rows before is named `v_mean10`.
#' @param by The names of the columns that tell one series from another, such as a patient's number. If `data` was
#'   grouped with `dplyr::group_by()`, its grouping columns are added to these.
#' @param order_by The names of the columns that give the time. Times must not be missing, or repeated within a series.
#'   By default the rows are taken to be in time order already.
#' @return A copy of `data` with the new columns at the end. Its row order, class and grouping are unchanged.
#' @seealso [gpu_forest()]. Its out-of-bag error is too low for a forecast, so score later rows with [forest_score()].
#' @examples
#' weights <- lag_features(ChickWeight, "weight",
#'   lags = 1:2, windows = 3,
#'   by = "Chick", order_by = "Time"
#' )
#' head(weights)
#' @export
lag_features <- function(data, columns, lags, windows = NULL, by = NULL, order_by = NULL) {
  if (missing(lags)) lags <- NULL
  check_lag_arguments(data, columns, lags, windows, by, order_by)
  by <- union(grouping_columns(data), by)
  series <- series_order(data, by, order_by)
  added <- list()
  for (column in unique(columns)) {
    values <- sliceable(data[[column]])
    numbers <- if (length(windows) > 0L) averaged_column(values, column)
    for (lag in unique(lags)) {
      added[[sprintf("%s_lag%d", column, lag)]] <- values[earlier_rows(series, lag)]
    }
    for (window in unique(windows)) {
      added[[sprintf("%s_mean%d", column, window)]] <- trailing_mean(numbers, series, window)
    }
  }
  append_columns(data, added)
}

check_lag_arguments <- function(data, columns, lags, windows, by, order_by) {
  if (!is.data.frame(data)) abort_input("`data` must be a data frame.")
  if (length(columns) == 0L) abort_input("`columns` must name at least one column.")
  check_column_names(columns, "columns", data)
  check_column_names(by, "by", data)
  check_column_names(grouping_columns(data), "by", data)
  check_column_names(order_by, "order_by", data)
  check_steps(lags, "lags")
  check_steps(windows, "windows")
  if (length(c(lags, windows)) == 0L) abort_input("Give `lags`, `windows` or both.")
  added <- as.double(length(unique(columns))) * (length(unique(lags)) + length(unique(windows)))
  require_memory(8 * nrow(data) * added, "Ask for fewer `lags` or `windows`.")
}

check_column_names <- function(names, arg, data) {
  if (!is.null(names) && !is.character(names)) {
    abort_input("`", arg, "` must hold column names.")
  }
  require_columns(names, names(data), "data")
  for (name in names) {
    if (!is.null(dim(data[[name]]))) abort_input("Column `", name, "` must be a plain vector.")
  }
}

check_steps <- function(steps, arg) {
  valid <- is.numeric(steps) && !anyNA(steps) &&
    all(steps >= 1 & steps <= .Machine$integer.max & steps == trunc(steps))
  if (!is.null(steps) && !valid) {
    abort_input("`", arg, "` must be whole numbers from 1 up, so that only the past is seen.")
  }
}

# The columns by which dplyr has grouped a table. Reading its attribute gives the same whether or not dplyr is loaded.
grouping_columns <- function(data) if (inherits(data, "grouped_df")) setdiff(names(attr(data, "groups")), ".rows")

# A lag keeps the class of its column. Where `[` would strip it, the column is read first, so that no code or bit
# pattern passes for a number.
sliceable <- function(column) {
  read <- plain_column(column)
  if (identical(class(column[0L]), class(column))) column else read
}

averaged_column <- function(column, name) {
  column <- plain_column(column)
  if (!column_kind(column) %in% c("numeric", "logical")) {
    cause <- if (column_kind(column) == "factor") text_cause(column)
    abort_input("Column `", name, "` must be numeric to have a trailing mean.", if (!is.null(cause)) " ", cause)
  }
  column
}

earlier_rows <- function(series, steps) {
  series$rows[replace(series$place - steps, series$history < steps, NA)]
}

trailing_mean <- function(column, series, window) {
  means <- window_means(as.double(without_unit(column))[series$rows], window)
  with_unit(means[replace(series$place - 1L, series$history < window, NA)], unit_of(column))
}

append_columns <- function(data, added) {
  taken <- intersect(names(added), names(data))
  if (length(taken) > 0L) abort_input("`data` already has a column `", taken[1L], "`.")
  data <- own(data)
  if (data.table::is.data.table(data)) {
    data <- data.table::setalloccol(data, length(added) + 1024L)
    return(data.table::set(data, j = names(added), value = added))
  }
  for (name in names(added)) data[[name]] <- added[[name]]
  data
}
