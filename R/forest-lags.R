#' Lagged values and trailing means
#'
#' Adds columns that hold earlier values of a series, so that a forest can
#' forecast it. No new value depends on its own row or on a later one.
#'
#' Lags and windows count the rows of a group in time order, not units of time:
#' fill in any gaps first. A value is `NA` where its group has too few earlier
#' rows, and a mean is `NA` if its window holds one. A huge or infinite value
#' affects only the windows that hold it, and long windows cost no more than
#' short ones.
#'
#' A lag has the class of its column. A mean is a number, in the column's unit
#' if it has one from the units package. Missing codes from SPSS count as `NA`,
#' and lubridate's periods as seconds.
#'
#' @section Text as the time:
#' Text sorts in C order, and a factor by its levels. Where that puts dates,
#' clock times or numbers out of order within a series, as `"10/1/2020"` before
#' `"9/1/2020"`, it is an error. Dates that may have either the day or the month
#' first give a warning if they are in order only one way. ISO dates such as
#' `"2020-09-01"` are always in order.
#'
#' Levels that were given an order other than the alphabet's are trusted, unless
#' they are full dates. Numbered labels give a warning where they sort against
#' their numbers, as `"week10"` does before `"week9"`. Other labels are not checked.
#'
#' @param data A data frame, tibble or data.table. It is not modified.
#' @param columns Names of the columns to lag.
#' @param lags Positive whole numbers, or `NULL`. Lag 1 of `v` is named `v_lag1`.
#' @param windows Positive whole numbers, or `NULL`. `v_mean10` is the mean of
#'   the 10 rows before.
#' @param by Names of the columns that tell one series from another. The groups
#'   of a tibble from `dplyr::group_by()` always do, in addition to these.
#' @param order_by Names of the columns that give the time. They must be known
#'   and, within a group, distinct. By default the rows are in time order.
#' @return A copy of `data`, in its own row order, class and grouping, with the
#'   new columns last.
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
