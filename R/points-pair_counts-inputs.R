# The bins and the weights of pair_counts(), checked and as the engine takes them.

most_pair_bins <- 2^24

# The `breaks`, and for a second binning its name as `second`, its `second_breaks` and the `sight`.
pair_bins <- function(breaks, depth_breaks, mu_breaks, sight, points) {
  breaks <- length_among(breaks, points, "breaks")
  if (!are_edges(breaks) || breaks[2L] < 0) {
    abort_input("`breaks` must be two or more increasing lengths; only the first may be negative.")
  }
  sight <- check_choice(sight, c("axis", "midpoint"), "sight")
  if (is.null(depth_breaks %||% mu_breaks)) {
    if (sight != "axis") abort_input("`sight` applies only with `depth_breaks` or `mu_breaks`.")
    return(list(breaks = breaks))
  }
  if (!is.null(depth_breaks) && !is.null(mu_breaks)) abort_input("Give `depth_breaks` or `mu_breaks`, not both.")
  second <- if (is.null(mu_breaks)) "depth" else "mu"
  check_sight(sight, points, paste0("`", second, "_breaks`"))
  inner <- if (is.null(mu_breaks)) depth_edges(depth_breaks, points) else mu_edges(mu_breaks)
  count <- (length(breaks) - 1) * (length(inner) - 1)
  if (count > most_pair_bins) {
    abort_input(
      "The two binnings make ", count_of(count, "bin"), ", and the limit is ", format_count(most_pair_bins), "."
    )
  }
  list(breaks = breaks, second = second, second_breaks = inner, sight = sight)
}

are_edges <- function(values) length(values) >= 2L && !anyNA(values) && !is.unsorted(values, strictly = TRUE)

depth_edges <- function(values, points) {
  edges <- length_among(check_lengths(values, "depth_breaks"), points, "depth_breaks")
  if (!are_edges(edges)) abort_input("`depth_breaks` must be two or more increasing lengths.")
  edges
}

mu_edges <- function(values) {
  if (!is.numeric(values) || is.object(values) || !are_edges(values) || any(values < 0 | values > 1)) {
    abort_input("`mu_breaks` must be two or more increasing numbers from 0 to 1. A pair's cosine has no sign.")
  }
  own(as.double(values))
}

check_sight <- function(sight, points, what) {
  if (points$lonlat || metric_of(points) != "euclidean") {
    abort_input(
      what, " needs Cartesian coordinates: there is no line of sight ",
      if (points$lonlat) "on the globe." else paste0("in a ", points$metric, " distance.")
    )
  }
  if (sight == "midpoint" && is_periodic(points)) {
    abort_input("A periodic space has no origin to look from. Use `sight = \"axis\"`.")
  }
  columns <- count_columns(points$columns)
  has_groups <- !is.null(points[["by"]])
  most <- if (sight == "midpoint") 3L else 8L - has_groups
  if (columns < 2L || columns > most) {
    abort_input(
      what, " with `sight = \"", sight, "\"`", if (sight == "axis" && has_groups) " and `by`", " needs 2 to ", most,
      " columns, and `x` has ", columns, "."
    )
  }
}

# How far the bins reach in the directions that repeat, or NULL if only the nearest images count.
reach_among_images <- function(bins, images, points) {
  if (!identical(bins[["second"]], "depth")) {
    return(if (takes_all_images(images, points, "`breaks`", max(bins$breaks))) max(bins$breaks))
  }
  # The bins are cylinders about the last axis.
  is_across <- seq_along(points$period) < length(points$period)
  by_axis <- ifelse(is_across, max(bins$breaks), max(bins$second_breaks))
  is_skewed <- !is.null(points[["cell"]])
  repeats <- if (is_skewed) colSums(points$cell != 0) > 0 else is.finite(points$period)
  reach <- norm(cbind(max(0, by_axis[repeats & is_across]), max(0, by_axis[repeats & !is_across])), "F")
  is_past_half <- if (is_skewed) reach > half_period(points) else any(by_axis > points$period / 2)
  if (takes_all_images(images, points, "`breaks` or `depth_breaks`", reach, is_past_half)) reach
}

# The `points` without the rows whose weights are missing, and the `weights` of the rest. `given` is from
# columns_beside().
with_pair_weights <- function(points, given, na, what, arg) {
  if (is.null(given)) {
    return(list(points = points, weights = NULL))
  }
  weights <- numbers_beside(given, what)
  check_row_count(weights, points, what, arg)
  weights <- without_omitted(weights, points)
  if (check_choice(na, c("fail", "omit"), "na") == "omit" && anyNA(weights)) {
    return(list(points = subset_points(points, which(!is.na(weights))), weights = weights[!is.na(weights)]))
  }
  list(points = points, weights = weights)
}
