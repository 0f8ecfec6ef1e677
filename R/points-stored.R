# Checks of a point set that a tree or a result has kept. It may have come from a damaged file, so nothing in it is
# trusted until it has passed them.

check_stored_points <- function(points, arg) {
  is_sound <- is.list(points) && has_sound_columns(points) && has_sound_rows(points) && has_sound_metric(points) &&
    has_sound_groups(points) && is_sound_cell(points[["cell"]], points$period)
  if (!is_sound) {
    abort_damaged_points(arg)
  }
  points
}

has_sound_columns <- function(points) {
  columns <- points[["columns"]]
  period <- points[["period"]]
  doubles <- if (is.list(columns)) {
    all(vapply(columns, is.double, TRUE)) && length(unique(lengths(columns))) == 1L
  } else {
    is.double(columns) && is.matrix(columns) && ncol(columns) > 0L
  }
  is_flag <- function(value) isTRUE(value) || isFALSE(value)
  all(doubles, is.double(period), is_flag(points[["lonlat"]]), is_flag(points[["from_sf"]])) &&
    length(period) == count_columns(columns) && are_sound_units(points[["units"]], length(period)) &&
    isTRUE(all(period > 0)) && (!points$lonlat || identical(period, c(Inf, Inf)))
}

has_sound_metric <- function(points) {
  metric <- points[["metric"]]
  is.null(metric) || (is.character(metric) && isTRUE(metric %in% metrics[-1L]) && !is_periodic(points))
}

has_sound_rows <- function(points) {
  n <- points[["n"]]
  rows <- points[["rows"]]
  stored <- count_rows(points$columns)
  if (is.null(rows)) {
    identical(n, stored)
  } else {
    is.integer(rows) && length(rows) == stored && is.integer(n) && isTRUE(n >= stored) &&
      identical(points[["omitted"]] %||% (n - stored), n - stored)
  }
}
