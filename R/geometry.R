# The space that points lie in: open, a periodic box, or the globe.

resolve_period <- function(period, columns, lonlat) {
  dims <- count_columns(columns)
  if (is.null(period)) {
    return(rep(Inf, dims))
  }
  numbers <- (is.numeric(period) || all(is.na(period))) && !is.object(period)
  if (!numbers || !length(period) %in% c(1L, dims) || any(is.nan(period) | period <= 0, na.rm = TRUE)) {
    abort_input(
      "`period` must be one positive box length, or one for each of the ", dims,
      " axes, with NA for an open axis."
    )
  }
  period <- period_by_name(period, usable_names(columns))
  period <- rep_len(as.double(period), dims)
  period[is.na(period)] <- Inf
  if (lonlat && any(is.finite(period))) {
    abort_input("`period` cannot be used with longitude and latitude: the globe wraps already.")
  }
  period
}

period_by_name <- function(period, axes) {
  if (is.null(axes) || !any(names(period) %in% axes)) {
    return(period)
  }
  if (!setequal(names(period), axes)) {
    abort_input("A named `period` must name every axis: ", toString(axes), ".")
  }
  period[axes]
}

check_same_geometry <- function(points, period, lonlat) {
  differs <- c(
    period = !is.null(period) &&
      !identical(resolve_period(period, points$columns, points$lonlat), points$period),
    lonlat = !is.null(lonlat) && lonlat != points$lonlat
  )
  if (any(differs)) {
    abort_input(
      "`", names(which(differs))[1L], "` differs from the one that the tree was built with. ",
      "Leave it out, or build another tree."
    )
  }
}

check_same_crs <- function(points, query, arg) {
  crs <- c(points$crs, query[["crs"]])
  if (length(crs) == 2L && crs[1L] != crs[2L] && sf::st_crs(crs[1L]) != sf::st_crs(crs[2L])) {
    abort_input(
      "`", arg, "` has another reference system than the points: use `sf::st_transform()`."
    )
  }
}

# The side of the cube that each point would have if the box were shared out evenly.
mean_spacing <- function(points) {
  longest <- max(points$period)
  if (!is.finite(longest)) {
    abort_input("`b` needs a `period` on every axis, to know the volume. Or give `link_length`.")
  }
  n <- max(count_points(points), 1L)
  longest * (prod(points$period / longest) / n)^(1 / length(points$period))
}

# A length with units attached would be read as metres, or whatever the coordinates are in, without a word.
check_plain <- function(value, name) {
  if (missing(value)) abort_input("`", name, "` is missing, and has no default.")
  if (is.object(value)) {
    abort_argument(name, "a plain number in the units of the coordinates (metres on the globe)", value)
  }
  value
}

check_length <- function(value, name) check_number(check_plain(value, name), name, infinite = TRUE)

check_lengths <- function(values, name, lowest = 0) {
  if (!is.numeric(check_plain(values, name))) abort_argument(name, "numbers", values)
  bad <- match(TRUE, is.na(values) | values < lowest)
  if (!is.na(bad)) abort_argument(name, "lengths that are neither negative nor missing", values[[bad]])
  as.double(values)
}

# What a result says of its space when it is printed.
describe_space <- function(points) {
  if (points$lonlat) {
    return("on the globe, in metres")
  }
  box <- ifelse(is.finite(points$period), signif(points$period, 6L), "open")
  paste0(
    "in ", length(box), "-D",
    if (any(box != "open")) {
      paste(", periodic box", if (all(box == box[1L])) box[1L] else paste(box, collapse = " x "))
    }
  )
}

describe_points <- function(points) {
  omitted <- count_omitted(points)
  paste0(
    count_of(points$n - omitted, "point"), " ", describe_space(points),
    if (omitted > 0L) paste0(" (", count_of(omitted, "row"), " omitted)")
  )
}
