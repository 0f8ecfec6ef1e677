#' Neighbours within a distance
#'
#' `zradius()` lists every pair of points within `radius` of each other. `zcount()` only counts
#' them for each point, and `pair_counts()` counts all pairs by bins of distance. Counting stores no
#' pairs and takes whole nodes of the tree at once, so it suits radii whose list would not fit in
#' memory.
#'
#' @inheritSection zknn Distances and ties
#' @inheritParams zknn
#' @param radius The greatest distance of a neighbour: one length, or one for each query.
#'
#' @return `zradius()` returns a data frame with the columns `from` (the query's row), `to` (the
#'   neighbour's row in `x`) and `dist`, sorted by `from`, then by distance and row. With one radius and no `query`,
#'   each pair is there in both directions. With a radius for each, a point may reach another that does not reach it.
#'   A list that would not fit in memory, or in 2^31 - 1 rows, is refused before it is made; where samples of the
#'   points leave no doubt, before it is even counted.
#'
#'   `zcount()` returns an integer vector: how many rows `zradius()` would give each query.
#'
#'   `pair_counts()` returns a data frame with one row per bin and the columns `lower`, `upper` and
#'   `pairs`, the number of pairs with `lower < distance <= upper`. Without `y` each unordered pair
#'   of distinct rows counts once; with it, each row of `x` is paired with each row of `y`. With `by`, the
#'   pairs within all groups are added up.
#'
#' @seealso [zknn()], [as_nb()], [as_sparse()]
#' @examples
#' box <- matrix(runif(4000), ncol = 2)
#' pairs <- zradius(box, 0.02, period = 1)
#' pairs
#' table(zcount(box, 0.02, period = 1))
#'
#' # Earthquakes within a reach that grows with the magnitude, among those as shallow or as deep
#' reach <- 10^(quakes$mag / 2 + 2)
#' summary(zcount(quakes[c("long", "lat")], reach, by = quakes$depth > 300, lonlat = TRUE))
#'
#' # The pair correlation function, which is near 1 for random points
#' bins <- pair_counts(box, seq(0, 0.1, by = 0.02), period = 1)
#' bins$pairs / (choose(nrow(box), 2) * pi * (bins$upper^2 - bins$lower^2))
#' @export
zradius <- function(x, radius, query = NULL, ..., self = FALSE, by = NULL, coords = NULL, period = NULL,
                    lonlat = NULL, metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                    device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                    progress = interactive()) {
  check_dots(...)
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, query, coords, period, lonlat, metric, na, by = by)
  radii <- radius_of_queries(radius, sets)
  pairs <- input_pairs(search_within(cpp_radius, sets, radii, self, run), sets)
  if (length(radius) == 1L) {
    new_result(pairs, "zradius", search = describe_search(sets), radius = radii)
  } else {
    new_result(pairs, "zradius", search = describe_search(sets), directed = TRUE)
  }
}

#' @rdname zradius
#' @export
zcount <- function(x, radius, query = NULL, ..., self = FALSE, by = NULL, coords = NULL, period = NULL, lonlat = NULL,
                   metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                   device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                   progress = interactive()) {
  check_dots(...)
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, query, coords, period, lonlat, metric, na, by = by)
  radius <- radius_of_queries(radius, sets)
  pad_omitted(search_within(cpp_count, sets, radius, self, run), sets$query %||% sets$x)
}

search_within <- function(engine, sets, radius, self, run) {
  self <- check_flag(self, "self") && is.null(sets$query)
  with_named_rows(sets, native(engine(sets$x, sets$query, radius, self, run)))
}

#' @rdname zradius
#' @param breaks The edges of the bins, increasing. Pairs at distance 0 are counted only if the
#'   first edge is negative.
#' @param y A second set of points, matched to `x` as `query` is, or `NULL`.
#' @export
pair_counts <- function(x, breaks, y = NULL, ..., by = NULL, coords = NULL, period = NULL, lonlat = NULL,
                        metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                        device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                        progress = interactive()) {
  check_dots(...)
  breaks <- check_lengths(breaks, "breaks", lowest = -Inf)
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, y, coords, period, lonlat, metric, na, "y", by)
  breaks <- length_among(breaks, sets$x, "breaks")
  if (length(breaks) < 2L || is.unsorted(breaks, strictly = TRUE) || breaks[2L] < 0) {
    abort_input("`breaks` must be two or more increasing lengths; only the first may be negative.")
  }
  pairs <- with_named_rows(sets, native(cpp_pair_counts(sets$x, sets$query, breaks, run)))
  new_result(
    list(lower = breaks[-length(breaks)], upper = breaks[-1L], pairs = pairs), "pair_counts",
    search = describe_search(sets)
  )
}
