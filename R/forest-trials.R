# Trials of a formula's term on a few rows alone, which show whether it depends on the other rows.

# A spread of rows out of order, a pair, and single rows: the ends, the term's extremes, and one with a missing input.
trial_rows <- function(values, columns) {
  rows <- NROW(values)
  if (rows < 2L) {
    return(list())
  }
  numbers <- if (is.atomic(values) && !is.character(values)) unclass(values)
  gaps <- lapply(columns, function(column) if (is.atomic(column) && anyNA(column)) which.max(is.na(column)))
  single <- (c(1L, rows, which.min(numbers), which.max(numbers), unlist(gaps)) - 1L) %% rows + 1L
  c(list(spread_rows(rows, min(ceiling(rows / 2), 32L)), rows %/% 2L + 0:1), as.list(unique(single)))
}

spread_rows <- function(rows, most) round(seq(rows, 1, length.out = min(rows, most)))

columns_read <- function(code, scope) {
  names <- all.vars(code)
  mget(names[vapply(names, exists, NA, envir = scope, inherits = FALSE)], scope)
}

value_on_rows <- function(code, rows, scope) {
  eval(code, lapply(columns_read(code, scope), take_rows, rows), parent.env(scope))
}

# For each set of rows, whether the term gives for them alone the `values` that they have in the whole table.
try_on_rows <- function(term, sets, values, scope) {
  vapply(sets, function(rows) {
    gives_values(value_on_rows(term, rows, scope), take_rows(values, rows), take_rows(values, unlist(sets)))
  }, NA)
}

# NA if `found` cannot be computed. Rounding does not count: a frozen poly() takes other steps to the same numbers. It
# is judged against the range of `typical` values, since a value itself may be 0.
gives_values <- function(found, expected, typical = expected) {
  tryCatch(error = function(error) NA, {
    if (identical(found, expected)) {
      return(TRUE)
    }
    found <- bare_values(found)
    expected <- bare_values(expected)
    if (length(found) != length(expected) || !identical(is.na(found), is.na(expected))) {
      return(FALSE)
    }
    same <- found == expected
    if (!all(same, na.rm = TRUE) && is.double(found) && is.double(expected)) {
      rounding <- 1e-7 * max(diff(range(bare_values(typical), finite = TRUE)), 0) + 1e-12 * abs(expected)
      same <- same | abs(found - expected) < rounding
    }
    all(same, na.rm = TRUE)
  })
}

# What a forest reads of a term's values, as one vector.
bare_values <- function(values) {
  if (is.data.frame(values)) {
    return(unlist(lapply(values, bare_values), use.names = FALSE))
  }
  values <- plain_column(values)
  switch(column_kind(values),
    factor = ,
    ordered = as.character(values),
    duration = as.double(values, units = "secs"),
    as.vector(unclass(values))
  )
}

quietly <- function(code) suppressMessages(suppressWarnings(code))
