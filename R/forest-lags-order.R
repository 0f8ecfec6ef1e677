# The order of a table's rows as series in time.

# `rows` lists the rows by group and time. `place` is each row's index in that list, and `history` how many rows of its
# group come before it.
series_order <- function(data, by, order_by) {
  times <- lapply(order_by, function(name) read_times(data[[name]], name))
  keys <- lapply(c(by, order_by), function(name) sort_key(data[[name]], name))
  rank_by <- function(count) {
    if (count == 0L || nrow(data) == 0L) {
      return(rep(1L, nrow(data)))
    }
    data.table::frankv(keys[seq_len(count)], ties.method = "dense")
  }
  time <- rank_by(length(keys))
  rows <- order(time)
  for (j in which(vapply(times, column_kind, "") %in% c("factor", "ordered"))) {
    check_text_order(times[[j]], order_by[[j]], rows, rank_by(length(by) + j - 1L))
  }
  tie <- if (length(order_by) > 0L) anyDuplicated(time) else 0L
  if (tie > 0L) {
    abort_input(
      "Rows ", match(time[tie], time), " and ", tie, " have the same time, so neither is the ",
      "other's past. Name the series in `by`, or add a column to `order_by`."
    )
  }
  place <- order(rows)
  list(rows = rows, place = place, history = data.table::rowidv(rank_by(length(by))[rows])[place] - 1L)
}

read_times <- function(column, name) {
  column <- plain_column(column)
  if (anyNA(column)) abort_input("Column `", name, "` has no time in row ", which(is.na(column))[[1L]], ".")
  column
}

# A vector that data.table sorts as the column should sort, and in which only equal values are equal.
sort_key <- function(column, name) {
  # data.table sorts these itself. As doubles, long identifiers and nanoseconds would run together.
  if (inherits(column, "integer64") || is.complex(column)) {
    return(column)
  }
  # Two codes for a missing value still name two series, as they do in dplyr.
  if (inherits(column, haven_classes)) attr(column, "na_values") <- attr(column, "na_range") <- NULL
  column <- without_unit(read_column(column, paste0("Column `", name, "`")))
  if (is.factor(column)) {
    levels <- text_key(levels(column))
    match(levels, levels)[column]
  } else if (is.character(column)) {
    match_text(column, sorted_text(column))
  } else {
    column
  }
}

# Refuses text whose order, which gave `rows`, is not that of the dates or numbers that it spells. Only rows of the same
# `group` are compared.
check_text_order <- function(column, name, rows, group) {
  labels <- unique(column)
  if (!is.factor(column) && is_iso_time(labels)) {
    return(invisible())
  }
  # Reading a million labels takes seconds, and a sample shows whether they are worth it.
  sample <- tidy_labels(labels[seq(1, length(labels), length.out = min(length(labels), 1000L))])
  if (length(text_readings(sample)) == 0L) {
    if (!is.null(label_ranks(sample))) check_label_order(column, labels, name, rows, group)
    return(invisible())
  }
  codes <- match(unclass(column), unclass(labels))
  text <- tidy_labels(labels)
  readings <- text_readings(text)
  # Someone may have started the year in September, but has no reason to shuffle full dates.
  arranged <- has_arranged_levels(column)
  if (length(readings) == 0L || (arranged && !any(grepl(date_pattern, text, perl = TRUE)))) {
    return(invisible())
  }
  blank <- match(TRUE, grepl(missing_class_pattern, text, perl = TRUE)[codes])
  if (!is.na(blank)) {
    abort_input("Column `", name, "` has no time in row ", blank, ", which holds ", quote_text(column[blank]), ".")
  }
  faults <- lapply(readings, function(reading) first_step_back(reading[codes], rows, group))
  wrong <- lengths(faults) > 0L
  if (if (arranged) all(wrong) else any(wrong)) {
    report_text_order(name, column[faults[wrong][[1L]]], names(readings)[[1L]], certain = all(wrong))
  }
}

# This is a warning and not an error, since the numbers in a label need not be times.
check_label_order <- function(column, labels, name, rows, group) {
  if (has_arranged_levels(column)) {
    return(invisible())
  }
  ranks <- label_ranks(tidy_labels(labels))[match(unclass(column), unclass(labels))]
  pair <- column[first_step_back(ranks, rows, group)]
  if (length(pair) > 0L) {
    warn(
      "Column `", name, "` holds numbered labels, and sorts ", quote_text(pair[1L]), " before ", quote_text(pair[2L]),
      ": lags might see the future. Use the numbers, or a factor whose levels are in time order."
    )
  }
}

tidy_labels <- function(labels) tolower(trimws(printable(labels)))

has_arranged_levels <- function(column) {
  if (!is.factor(column)) {
    return(FALSE)
  }
  levels <- printable(levels(column))
  !identical(levels, sorted_text(levels)) && isTRUE(is.unsorted(levels))
}

# The first two neighbours among `rows`, in one group, of which the second has the lesser value. Or NULL.
first_step_back <- function(values, rows, group) {
  rows <- rows[!is.na(values[rows])]
  step <- match(TRUE, diff(values[rows]) < 0 & diff(group[rows]) == 0L)
  if (!is.na(step)) rows[step + 0:1]
}

# The order may be right where only one of two readings goes against it.
report_text_order <- function(name, pair, meaning, certain) {
  report <- if (certain) abort_input else warn
  report(
    "Column `", name, "` holds ", meaning, " read as text, which sorts ", quote_text(pair[1L]), " before ",
    quote_text(pair[2L]), ": lags ", if (certain) "would" else "might", " see the future. Convert it with ",
    if (meaning == "numbers") "`as.numeric(as.character())`." else "`as.Date()` or `as.POSIXct()` and its `format`."
  )
}
