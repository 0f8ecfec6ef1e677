#' Neighbours within a distance
#'
#' `zradius()` lists every pair of points within `radius` of each other. `zcount()` only counts
#' them for each point. Counting stores no pairs and takes whole nodes of the tree at once, so it suits radii whose list
#' would not fit in memory.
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
#' @seealso [zknn()], [pair_counts()], [as_nb()], [as_sparse()]
#' @examples
#' box <- matrix(runif(4000), ncol = 2)
#' pairs <- zradius(box, 0.02, period = 1)
#' pairs
#' table(zcount(box, 0.02, period = 1))
#'
#' # Earthquakes within a reach that grows with the magnitude, among those as shallow or as deep
#' reach <- 10^(quakes$mag / 2 + 2)
#' summary(zcount(quakes[c("long", "lat")], reach, by = quakes$depth > 300, lonlat = TRUE))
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
