# The frame of a map of points: which coordinates it shows, where they wrap round, and how far its axes reach.

shown_columns <- function(points) {
  if (is.null(points[["cell"]])) {
    return(points$columns)
  }
  wrapped_into_cell(lapply(seq_along(points$period), get_column, table = points$columns), points$cell)
}

# Starts the plot and returns where each point lies on it, with a caption if it chose to leave some out. One axis is
# shown against the rows.
open_map <- function(points, dims, given) {
  labels <- axis_names(points)
  points$columns <- shown_columns(points)
  if (length(labels) == 1L) {
    rows <- input_rows(seq_len(count_rows(points$columns)), points)
    axes <- list(map_axis(points, 1L), list(at = rows, limits = finite_range(rows), period = Inf))
    defaults <- list(xlab = labels, ylab = "row")
  } else {
    dims <- if (is.character(dims)) match(dims, labels) else dims
    if (length(dims) != 2L || !all(dims %in% seq_along(labels))) {
      abort_input("`dims` must be two of the coordinates: ", toString(labels), ".")
    }
    axes <- lapply(dims, map_axis, points = points)
    is_globe <- points$lonlat && dims[2L] == 2L
    aspect <- if (is_globe) 1 / max(cospi(mean(axes[[2L]]$limits) / 180), 0.2) else 1
    defaults <- list(xlab = labels[dims[1L]], ylab = labels[dims[2L]], asp = aspect, las = 0L)
    # A logarithmic axis has no aspect.
    if (isTRUE(nzchar(given[["log"]]))) defaults$asp <- NULL
  }
  x <- axes[[1L]]$at
  y <- axes[[2L]]$at
  # Limits on one axis alone choose the points that the other must hold.
  within <- function(at, limits) at >= min(limits) & at <= max(limits)
  if (!is.null(given[["xlim"]])) axes[[2L]]$limits <- finite_range(y[within(x, given[["xlim"]])], axes[[2L]]$limits)
  if (!is.null(given[["ylim"]])) axes[[1L]]$limits <- finite_range(x[within(y, given[["ylim"]])], axes[[1L]]$limits)
  open_plot(axes[[1L]]$limits, axes[[2L]]$limits, defaults, given)
  is_cropped <- !any(c("xlim", "ylim") %in% names(given)) && any(vapply(axes, function(axis) isTRUE(axis$cropped), NA))
  caption <- if (is_cropped) not_shown(sum(!in_view(x, y), na.rm = TRUE), "point", "off the map")
  list(x = x, y = y, period = c(axes[[1L]]$period, axes[[2L]]$period), caption = caption)
}

map_axis <- function(points, j) {
  at <- as.vector(get_column(points$columns, j))
  period <- points$period[j]
  if (is.finite(period)) {
    return(list(at = at %% period, limits = c(0, period), period = period))
  }
  if (points$lonlat && j == 1L) {
    # Centre the map on the date line if that keeps the points much closer together.
    atlantic <- (at + 180) %% 360 - 180
    pacific <- at %% 360
    is_pacific <- diff(finite_range(pacific)) < 0.9 * diff(finite_range(atlantic))
    at <- if (is_pacific) pacific else atlantic
    period <- 360
  }
  limits <- bulk_range(at)
  list(at = at, limits = limits, period = period, cropped = any(limits != finite_range(at)))
}
