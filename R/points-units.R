# The units of coordinates and of lengths. Results are bare numbers, in the unit of the points.

# Lengths are checked before the points are read, and so keep their unit until length_among().
check_length <- function(value, name) {
  number <- check_number(bare_length(value, name), name, infinite = TRUE)
  with_unit(number, unit_of(value))
}

check_lengths <- function(values, name, lowest = 0) {
  numbers <- bare_length(values, name)
  if (!is.numeric(numbers)) abort_argument(name, "numbers", numbers)
  bad <- match(TRUE, is.na(numbers) | numbers < lowest)
  if (!is.na(bad)) abort_argument(name, "lengths that are neither negative nor missing", numbers[[bad]])
  with_unit(own(as.double(numbers)), unit_of(values))
}

bare_length <- function(value, name) {
  if (missing(value)) abort_input("`", name, "` is missing, and has no default.")
  value <- without_unit(value)
  if (is.object(value)) {
    abort_argument(name, "a plain number in the units of the coordinates (metres on the globe)", value)
  }
  value
}

# Checked lengths, as bare numbers in the unit of `points`.
length_among <- function(value, points, name) {
  if (is.null(unit_of(value))) {
    return(value)
  }
  if (metric_of(points) != "euclidean") {
    abort_input("`", name, "` has a unit, but a ", points$metric, " distance has none: give a plain number.")
  }
  units <- if (points$lonlat) list(named_unit("m")) else unique(Filter(Negate(is.null), axis_units(points)))
  if (length(units) != 1L) {
    abort_input(
      "`", name, "` is in ", describe_unit(unit_of(value)), ", but the coordinates have ",
      if (length(units) == 0L) "no unit" else "several units", ": give a plain number."
    )
  }
  as.double(unclass(in_unit(value, units[[1L]], paste0("`", name, "`"))))
}

# The unit of each axis, from the columns or else from their reference system.
axis_units <- function(points) {
  units <- points[["units"]]
  if (any(lengths(units) > 0L)) units else rep(list(crs_unit(points[["crs"]])), count_columns(points$columns))
}

# The unit of each column, or NULL where it has none.
column_units <- function(table) {
  if (is.list(table)) unname(lapply(table, unit_of)) else rep(list(unit_of(table)), ncol(table))
}

# The units that a point set will be in: degrees on the globe, and otherwise the first of each quantity. Metres beside
# kilometres would stretch the space.
shared_units <- function(units, lonlat) {
  given <- lengths(units) > 0L
  if (lonlat) {
    return(replace(units, given, if (any(given)) list(named_unit("degree")) else list()))
  }
  distinct <- unique(units[given])
  firsts <- lapply(distinct, function(unit) {
    Find(function(first) !is.null(converted_or_null(with_unit(1, unit), first)), distinct)
  })
  units[given] <- lapply(units[given], function(unit) firsts[[Position(function(one) identical(one, unit), distinct)]])
  units
}

# The columns of `table`, which are in the units `from`, as bare numbers in the units `to`.
convert_columns <- function(table, from, to, arg) {
  if (identical(from, to)) {
    return(table)
  }
  if (!is.list(table)) table <- matrix_columns(table)
  as_one_warning(for (j in seq_along(table)) {
    what <- paste0("In `", arg, "`, ", describe_column(table, j))
    table[[j]] <- numbers_in_unit(with_unit(table[[j]], from[[j]]), to[[j]], what, "in the points")
  })
  table
}

# The units to take a query's columns from and to. A reference system speaks only where the other side has units:
# bare numbers beside sf points are in the system's unit, as a matter of course. Stored points may lack `units`, and
# then say nothing of them.
query_units <- function(query, points) {
  from <- query$units
  has_units <- c(query = any(lengths(from) > 0L), points = any(lengths(points[["units"]]) > 0L))
  if (points$lonlat) {
    return(list(from = from, to = shared_units(from, TRUE)))
  }
  if (!any(has_units) || (is.null(points[["units"]]) && is.null(points$crs))) {
    return(list(from = from, to = from))
  }
  to <- axis_units(points)
  from <- axis_units(query)
  if (!has_units[["points"]] && !is.null(points$crs)) to[lengths(from) == 0L] <- list(NULL)
  list(from = from, to = to)
}
