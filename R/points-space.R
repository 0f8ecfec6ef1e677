# The space that points lie in: open, a periodic box or cell, the globe, or that of normalised rows.

metrics <- c("euclidean", "cosine", "correlation")

metric_of <- function(points) points[["metric"]] %||% "euclidean"

with_metric <- function(points, metric) {
  if (metric == "euclidean") {
    return(points)
  }
  if (points$lonlat || is_periodic(points)) {
    abort_input("`metric = \"", metric, "\"` cannot be used with `period`, `cell`, or longitude and latitude.")
  }
  if (metric == "correlation" && length(points$period) < 2L) {
    abort_input("A correlation between rows needs at least 2 columns, but `x` has 1.")
  }
  points$metric <- metric
  points
}

# The box length of each axis of `points`.
resolve_period <- function(period, points) {
  dims <- count_columns(points$columns)
  if (is.null(period)) {
    return(rep(Inf, dims))
  }
  if (!is.null(unit_of(period))) period <- stats::setNames(length_among(period, points, "period"), names(period))
  numbers <- (is.numeric(period) || all(is.na(period))) && !is.object(period)
  if (!numbers || !length(period) %in% c(1L, dims) || any(is.nan(period) | period <= 0, na.rm = TRUE)) {
    abort_input(
      "`period` must be one positive box length, or one for each of the ", dims,
      " axes, with NA for an open axis.", if (length(dim(period)) == 2L) " A matrix of vectors goes in `cell`."
    )
  }
  period <- period_by_name(period, usable_names(points$columns))
  period <- rep_len(as.double(period), dims)
  period[is.na(period)] <- Inf
  if (points$lonlat && any(is.finite(period))) {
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

# A `metric` that is left at its default, which is all of them, agrees with any.
check_same_geometry <- function(points, period, cell, lonlat, metric) {
  repeats_differ <- !is.null(period %||% cell) &&
    !identical(resolve_repeats(period, cell, points), list(period = points$period, cell = points[["cell"]]))
  differs <- c(
    period = repeats_differ && is.null(cell), cell = repeats_differ,
    lonlat = !is.null(lonlat) && lonlat != points$lonlat,
    metric = !identical(metric, metrics) && check_choice(metric, metrics, "metric") != metric_of(points)
  )
  if (any(differs)) {
    abort_input(
      "`", names(which(differs))[1L], "` differs from the one that the tree was built with. ",
      "Leave it out, or build another tree."
    )
  }
}

# The side of the cube that each point would have if the box were shared out evenly.
mean_spacing <- function(points) {
  sides <- if (identical(nrow(points[["cell"]]), length(points$period))) cell_sides(points$cell) else points$period
  longest <- max(sides)
  if (!is.finite(longest)) {
    abort_input(
      "`b` needs a `period` on every axis, or a `cell` with no NA, to know the volume. Or give `link_length`."
    )
  }
  n <- max(count_points(points), 1L)
  longest * (prod(sides / longest) / n)^(1 / length(sides))
}

# What a result says of its space when it is printed.
describe_space <- function(points) {
  if (points$lonlat) {
    return("on the globe, in metres")
  }
  box <- ifelse(is.finite(points$period), signif(points$period, 6L), "open")
  paste0(
    "in ", length(box), "-D",
    if (metric_of(points) != "euclidean") paste(", by", points$metric, "distance"),
    if (!is.null(points[["cell"]])) describe_cell(points$cell),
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
