# Columns and lengths from the units package. A unit is kept as that package writes it, and the numbers beside it bare.

unit_of <- function(column) if (inherits(column, "units")) attr(column, "units")

without_unit <- function(column) if (inherits(column, "units")) `attr<-`(unclass(column), "units", NULL) else column

with_unit <- function(values, unit) if (is.null(unit)) values else structure(values, units = unit, class = "units")

# Whether a stored object's `units` are absent, or a unit or NULL for each of its columns.
are_sound_units <- function(units, columns) {
  is_unit <- function(unit) is.list(unit) && is.character(unit[["numerator"]]) && is.character(unit[["denominator"]])
  is.null(units) || is.list(units) && length(units) == columns && all(vapply(units[lengths(units) > 0L], is_unit, NA))
}

named_unit <- function(name) unit_of(units::as_units(name))

describe_unit <- function(unit) {
  paste(c(if (length(unit$numerator) > 0L) paste(unit$numerator, collapse = "*") else "1", unit$denominator),
    collapse = "/"
  )
}

# A units column in `unit`, or NULL if that measures something else.
converted_or_null <- function(column, unit) {
  if (identical(unit_of(column), unit)) {
    return(column)
  }
  require_package("units", "Converting units")
  tryCatch(`units<-`(column, unit), error = function(error) NULL)
}

in_unit <- function(column, unit, what) {
  converted_or_null(column, unit) %||% abort_input(
    what, " is in ", describe_unit(unit_of(column)), ", which cannot be converted to ", describe_unit(unit), "."
  )
}

# The bare numbers of `column` in `unit`, which is that of the numbers `before` them. Either side may have no unit.
numbers_in_unit <- function(column, unit, what, before) {
  given <- unit_of(column)
  if (!is.null(given) && !is.null(unit)) {
    column <- in_unit(column, unit, what)
  } else if (!is.null(given)) {
    warn(what, " is in ", describe_unit(given), ", but had no unit ", before, ": its numbers are taken as they are.")
  } else if (!is.null(unit) && !all(is.na(column))) {
    warn(what, " has no unit, and is taken to be in ", describe_unit(unit), ", as ", before, ".")
  }
  without_unit(column)
}
