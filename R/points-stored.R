# Checks of the points that a tree or a result has kept, and of a list of neighbours. They may have come from a damaged
# file, so nothing in them is trusted until it has passed.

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

is_stored_count <- function(value) is.integer(value) && isTRUE(value >= 0L)

# The numbers of queries and of points in what describe_search() made.
stored_search_dims <- function(search) {
  dims <- if (is.list(search)) list(search[["queries"]] %||% search[["points"]], search[["points"]])
  is_sound <- !is.null(dims) && all(vapply(dims, is_stored_count, NA)) &&
    (is.null(search[["labels"]]) || is.character(search$labels) && length(search$labels) == dims[[1L]])
  if (!is_sound) abort_damaged_points("result")
  unlist(dims)
}

# Only a wide list, which has no `from`, may have gaps.
check_stored_links <- function(result, measure, dims) {
  are_rows <- function(rows, n, has_gaps = FALSE) {
    is.integer(rows) && isTRUE(min(rows, 1L, na.rm = has_gaps) == 1L && max(rows, n, na.rm = has_gaps) == n)
  }
  to <- result[["to"]]
  has_sound_from <- if (is.matrix(to)) {
    nrow(to) == dims[1L]
  } else {
    length(result[["from"]]) == length(to) && are_rows(result[["from"]], dims[1L])
  }
  is_sound <- has_sound_from && are_rows(to, dims[2L], is.matrix(to)) && is.double(result[[measure]]) &&
    length(result[[measure]]) == length(to)
  if (!is_sound) abort_damaged_points("result")
}
