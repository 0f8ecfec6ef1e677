#' Neighbours within a distance
#'
#' `zradius()` lists all the neighbours that lie within `radius` of each point, or of each row of `query`. Use it when
#' the distance matters rather than the number of neighbours; for a fixed number, use [zknn()].
#'
#' `zcount()` only counts those neighbours. It stores no pairs, and counts whole blocks of points at once, so it suits a
#' radius whose list would not fit in memory.
#'
#' A neighbour at exactly `radius` is included. "Distances and ties" in [zknn()] says how distances are measured and
#' sorted.
#'
#' @inheritParams zknn
#' @param radius The greatest distance of a neighbour. Give one length, or one for each point (for each query, if there
#'   is a `query`).
#' @param vectors Whether to add the matrix column `vector`, which holds the step along each coordinate from a point to
#'   its neighbour. It needs Euclidean distance, and cannot be used with `lonlat`. [zforest_cells] shows how to compute
#'   forces from it.
#' @param half Whether to list each pair once, with `from <= to`, rather than in both directions. It cannot be used with
#'   `query`, or with a radius for each point.
#' @param images Which of a point's copies, or *images*, to count in a periodic box or cell. `"nearest"` counts only the
#'   nearest. `"all"` counts every image in reach, including those of the point itself. The two differ only for
#'   distances above half the period, and there you get a warning unless you have chosen one. See [zforest_cells].
#'
#' @return `zradius()` returns a data frame with a row for each neighbour, sorted by `from` and then nearest first:
#'   * `from`: the row of the point whose neighbour this is, in `query` if there is one.
#'   * `to`: the row of the neighbour in `x`.
#'   * `dist`: the distance between the two.
#'
#'   With one radius and no `query`, each pair is listed in both directions, unless `half = TRUE`. With a radius for
#'   each point, one point may reach another that does not reach it back. A list that would not fit in memory, or would
#'   have more than 2^31 - 1 rows, is refused with an error before it is made.
#'
#'   `zcount()` returns an integer vector with the number of neighbours of each point or query.
#'
#' @seealso [pair_counts()] counts pairs by bins of distance, and [zlocal()] averages a value over the neighbours.
#'   [as_nb()], [as_sparse()] and [as_igraph()] hand the list to other packages.
#' @examples
#' box <- matrix(runif(4000), ncol = 2)
#' pairs <- zradius(box, 0.02, period = 1)
#' pairs
#' table(zcount(box, 0.02, period = 1))
#'
#' # Count the earthquakes within a reach that grows with the magnitude,
#' # keeping deep and shallow ones apart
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
