#' Neighbours within a distance
#'
#' `zradius()` lists every pair of points within `radius` of each other. `zcount()` only counts
#' them for each point. Counting stores no pairs and takes whole nodes of the tree at once, so it suits radii whose list
#' would not fit in memory.
#'
#' @inheritSection zknn Distances and ties
#' @inheritParams zknn
#' @param radius The greatest distance of a neighbour: one length, or one for each query.
#' @param vectors Whether to add the matrix column `vector`, which leads from each query to the image of its neighbour
#'   that was found. It needs Euclidean distance. `vector / dist` is the gradient of `dist`: see [zforest_cells].
#' @param half Whether to list each pair once, with `from <= to`, rather than in both directions. It cannot be used with
#'   `query`, or with a radius for each point.
#' @param images In a periodic box or cell, `"nearest"` counts each point once, and `"all"` counts every image within
#'   the radius, a point's own too. They differ only past half the period, where leaving this out gives a warning.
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
zradius <- function(x, radius, query = NULL, ..., self = FALSE, vectors = FALSE, half = FALSE, by = NULL,
                    coords = NULL, period = NULL, cell = NULL, images = c("nearest", "all"), lonlat = NULL,
                    metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                    device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                    progress = interactive()) {
  check_dots(...)
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, query, coords, period, lonlat, metric, na, by = by, cell = cell)
  radii <- radius_of_queries(radius, sets)
  is_directed <- length(radius) != 1L
  if (check_flag(half, "half") && (is_directed || !is.null(query))) {
    abort_input(
      "`half` lists each pair once, which needs every pair to be found from both its ends. It cannot be used with ",
      if (is_directed) "a radius for each point." else "`query`."
    )
  }
  axes <- vector_axes(vectors, sets$x)
  self <- check_flag(self, "self") && is.null(sets$query)
  all_images <- takes_all_images(images, sets$x, "`radius`", max(radii, 0))
  pairs <- with_named_rows(sets, native(cpp_radius(sets$x, sets$query, radii, self, all_images, half, axes, run)))
  info <- list(
    search = describe_search(sets), radius = if (!is_directed) radii, directed = if (is_directed) TRUE,
    half = if (half) TRUE, all_images = if (all_images) TRUE
  )
  do.call(new_result, c(list(input_pairs(pairs, sets), "zradius"), Filter(Negate(is.null), info)))
}

#' @rdname zradius
#' @export
zcount <- function(x, radius, query = NULL, ..., self = FALSE, by = NULL, coords = NULL, period = NULL, cell = NULL,
                   images = c("nearest", "all"), lonlat = NULL, metric = c("euclidean", "cosine", "correlation"),
                   na = c("fail", "omit"),
                   device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                   progress = interactive()) {
  check_dots(...)
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, query, coords, period, lonlat, metric, na, by = by, cell = cell)
  radius <- radius_of_queries(radius, sets)
  self <- check_flag(self, "self") && is.null(sets$query)
  all_images <- takes_all_images(images, sets$x, "`radius`", max(radius, 0))
  counts <- with_named_rows(sets, native(cpp_count(sets$x, sets$query, radius, self, all_images, run)))
  pad_omitted(counts, sets$query %||% sets$x)
}
