#' Lagged values and trailing means
#'
#' Adds columns that hold earlier values of a series, so that a forest can
#' forecast it. No new value depends on its own row or on a later one.
#'
#' Lags and windows count the rows of a group in time order, not units of time:
#' fill in any gaps first. A value is `NA` where its group has too few earlier
#' rows, and a mean is `NA` if its window holds one.
#'
#' @param data A data frame, tibble or data.table. It is not modified.
#' @param columns Names of the columns to lag.
#' @param lags Positive whole numbers, or `NULL`. Lag 1 of `v` is named `v_lag1`.
#' @param windows Positive whole numbers, or `NULL`. `v_mean10` is the mean of
#'   the 10 rows before.
#' @param by Names of the columns that tell one series from another.
#' @param order_by Names of the columns that give the time. They must be known
#'   and, within a group, distinct. By default the rows are in time order.
#' @return `data`, in its own row order and class, with the new columns last.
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
  series <- series_order(data, by, order_by)
  added <- list()
  for (column in unique(columns)) {
    values <- data[[column]]
    for (lag in unique(lags)) {
      added[[sprintf("%s_lag%d", column, lag)]] <- values[earlier_rows(series, lag)]
    }
    for (window in unique(windows)) {
      added[[sprintf("%s_mean%d", column, window)]] <- trailing_mean(values, series, window)
    }
  }
  append_columns(data, added)
}

check_lag_arguments <- function(data, columns, lags, windows, by, order_by) {
  if (!is.data.frame(data)) abort_input("`data` must be a data frame.")
  if (length(columns) == 0L) abort_input("`columns` must name at least one column.")
  check_column_names(columns, "columns", data)
  check_column_names(by, "by", data)
  check_column_names(order_by, "order_by", data)
  check_steps(lags, "lags")
  check_steps(windows, "windows")
  if (length(c(lags, windows)) == 0L) abort_input("Give `lags`, `windows` or both.")
  averaged <- if (length(windows) > 0L) columns
  for (column in averaged) {
    if (!is.numeric(data[[column]]) && !is.logical(data[[column]])) {
      abort_input("Column `", column, "` must be numeric to have a trailing mean.")
    }
  }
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

# `rows` lists the rows by group and time. `place` is each row's index in that
# list, and `history` how many rows of its group come before it.
series_order <- function(data, by, order_by) {
  for (column in order_by) {
    if (anyNA(data[[column]])) {
      abort_input("Column `", column, "` has no time in row ", which(is.na(data[[column]]))[1L], ".")
    }
  }
  rank_by <- function(columns) {
    if (length(columns) == 0L || nrow(data) == 0L) {
      return(rep(1L, nrow(data)))
    }
    data.table::frankv(.subset(data, columns), ties.method = "dense")
  }
  group <- rank_by(by)
  time <- rank_by(c(by, order_by))
  tie <- if (length(order_by) > 0L) anyDuplicated(time) else 0L
  if (tie > 0L) {
    abort_input(
      "Rows ", match(time[tie], time), " and ", tie, " have the same time, so neither is the ",
      "other's past. Name the series in `by`, or add a column to `order_by`."
    )
  }
  rows <- order(time)
  place <- order(rows)
  list(rows = rows, place = place, history = data.table::rowidv(group[rows])[place] - 1L)
}

earlier_rows <- function(series, steps) {
  series$rows[replace(series$place - steps, series$history < steps, NA)]
}

# The exact algorithm, because a running sum would carry rounding errors and
# infinities from one group into the next.
trailing_mean <- function(values, series, window) {
  values <- as.double(without_integer64(values))
  means <- data.table::frollmean(values[series$rows], window, algo = "exact")
  means[replace(series$place - 1L, series$history < window, NA)]
}

append_columns <- function(data, added) {
  taken <- intersect(names(added), names(data))
  if (length(taken) > 0L) abort_input("`data` already has a column `", taken[1L], "`.")
  if (data.table::is.data.table(data)) {
    data <- data.table::setalloccol(data.table::copy(data), length(added) + 1024L)
    return(data.table::set(data, j = names(added), value = added))
  }
  for (name in names(added)) data[[name]] <- added[[name]]
  data
}
