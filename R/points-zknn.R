#' Exact nearest neighbours
#'
#' `zknn()` finds the `k` nearest neighbours of every point in `x`. Given a second set of points as `query`, it finds
#' the points of `x` that are nearest to each of those instead. The search is exact, not approximate. If you want all
#' the neighbours within some distance, rather than a fixed number of them, use [zradius()].
#'
#' `kth_distance()` returns only the distance to each point's `k`-th neighbour, which is a common measure of how crowded
#' its surroundings are. It stores no neighbours, so it needs far less memory.
#'
#' @section Distances and ties:
#' These rules hold for all the spatial functions, and [points_algorithm] gives them in full.
#'
#' By default, distance is Euclidean and is computed in double precision. In a periodic box or cell, space repeats, so
#' every point has endless copies, called *images*; the distance is that to the nearest image. With longitude and
#' latitude, distances are metres along a great circle, on a sphere of radius 6,371,008.8 m. A point is "within" a
#' length if its reported distance is less than or equal to that length.
#'
#' Neighbours are sorted by their *squared* distance, and those with equal squares come in the order of their rows. Two
#' squares that differ in their last digits can round to the same `dist`. The one with the smaller square then still
#' comes first, so neighbours with equal `dist` are not always in the order of their rows.
#'
#' The result is `identical()` on every device and for any number of threads.
#'
#' @section Searching within groups:
#' With `by`, a row is compared only with the rows of its own group. The answer is the same as if you had called the
#' function on each group in turn, but it takes one search, and row numbers and cluster numbers still run over the whole
#' input. A group that is too small for `k` gives fewer neighbours: a long result then has fewer rows, and a wide result
#' and `kth_distance()` have `NA`.
#'
#' With a `query`, both sets of points need groups. Either give `by` the names of columns that both tables have, or give
#' `by = list(groups_of_x, groups_of_query)`. Groups are matched by value, so factors need not have the same levels. A
#' query whose group does not occur in `x` has no neighbours.
#'
#' A [ztree()] holds only coordinates, so give its groups as a vector. The search then has to build another tree, and is
#' no quicker than a search of the coordinates themselves.
#'
#' @section Limits:
#' Points may have up to 4,096 columns, but the time grows quickly with the number of directions in which they vary.
#' [points_algorithm] explains why, and [zforest_limits] lists the other limits.
#'
#' @param x The points, one in each row: a numeric vector, matrix or data frame, sf points, or a [ztree()]. spatstat's
#'   `ppp` and terra's `SpatVector` are read as sf points are. [zforest_data] says how these, sparse matrices and
#'   columns with units are read.
#' @param k The number of neighbours to find for each point.
#' @param query The points whose neighbours you want, in any form that `x` takes. By default they are the points of `x`
#'   itself. The columns are matched to those of `x` by name where both have names, and otherwise by position. A vector
#'   with one value for each coordinate is a single point.
#' @param ... Must be empty. It is there so that the arguments after it have to be given by name.
#' @param self Whether each point counts as its own first neighbour. `FALSE` leaves out only the point's own row, so
#'   other rows at the same place are found either way. It is ignored if there is a `query`.
#' @param max_dist Neighbours farther away than this are dropped, or are `NA` in a wide result. If it is finite, `k` may
#'   exceed the number of points, except with `across`.
#' @param shape `"long"` gives a row for each neighbour that is found. `"wide"` gives a row for each point or query,
#'   with its neighbours side by side.
#' @param vectors Whether to add the matrix column `vector`, which holds the step along each coordinate from a point to
#'   its neighbour (in periodic space, to the nearest image). It needs the long shape and Euclidean distance, and cannot
#'   be used with `lonlat` or `across`.
#' @param by Groups of rows to keep apart, such as frames, species or days, so that a point is compared only with those
#'   of its own group. Give the names of one or more columns, or a vector or data frame with a value for each row. For
#'   two sets of points, see "Searching within groups" in [zknn()].
#' @param coords The names or positions of the columns that hold the coordinates. By default these are all the columns
#'   that no other argument, such as `by`, names.
#' @param period The side of a periodic box, in which a point that leaves by one face comes back by the opposite one.
#'   Give one length for all the coordinates or one for each, with `NA` where a coordinate does not repeat. Points
#'   outside the box are wrapped into it.
#' @param cell A periodic cell of any shape, in place of `period`. It is a matrix whose rows are the cell's vectors,
#'   with a row of `NA` for a direction that does not repeat. See [zforest_cells].
#' @param lonlat `TRUE` if the coordinates are longitude and latitude in degrees, in that order. All distances and
#'   lengths are then metres along the Earth's surface. By default it is taken from the reference system of sf points,
#'   and is never guessed from column names. Names that show latitude to come first are an error.
#' @param metric How to measure the distance between two rows. With `"cosine"` or `"correlation"`, it is 1 minus that
#'   similarity, and so runs from 0 to 2; any length that you give is on the same scale. A row of zeros has no cosine,
#'   and a constant row has no correlation, so such rows are an error. A [ztree()] keeps the metric that it was built
#'   with.
#' @param na What to do with a row whose coordinate, group or weight is missing. `"fail"` gives an error. `"omit"`
#'   leaves the row out, and a result that has a row for each point has `NA` there. Row numbers always refer to the
#'   input as you gave it.
#' @param across `"mpi"` treats the rows held by all the processes of an MPI job as one set of points. See
#'   [zforest_mpi].
#' @param device Where to compute: `"cpu"`, `"gpu"`, a particular GPU such as `"gpu:1"` (counted from 0), or `"auto"`
#'   for the one that is expected to finish first. See [zforest_devices()].
#' @param threads The number of CPU threads. By default it is this R process's share of the cores: see
#'   [zforest_devices()].
#' @param progress Whether to show a progress bar when the work takes over 2 seconds.
#'
#' @return `zknn()` returns a data frame. In the long shape it has a row for each neighbour, sorted by `from` and then
#'   by `rank`:
#'   * `from`: the row of the point whose neighbour this is, in `query` if there is one.
#'   * `to`: the row of the neighbour in `x`.
#'   * `rank`: 1 for the nearest neighbour, 2 for the next, and so on.
#'   * `dist`: the distance between the two.
#'
#'   In the wide shape it has a row for each point or query, under the same row name. `to` and `dist` are then matrices
#'   with `k` columns, nearest first.
#'
#'   `kth_distance()` returns a numeric vector with a distance for each point or query.
#'
#' @seealso [ztree()] to search the same points many times, and [zlocal()] to average a value over the neighbours.
#'   [shared_neighbours()], [as_igraph()] and [as_nb()] turn the result into graphs for other packages.
#'   [plot()][plot.zfof] draws the sorted distances to the `k`-th neighbour.
#' @examples
#' zknn(iris[1:4], k = 3)
#'
#' # The nearest US state centre to two cities, in metres
#' centres <- data.frame(lon = state.center$x, lat = state.center$y)
#' cities <- data.frame(lat = c(41.88, 39.74), lon = c(-87.63, -104.99))
#' nearest <- zknn(centres, query = cities, lonlat = TRUE)
#' data.frame(state = state.name[nearest$to], km = nearest$dist / 1000)
#'
#' # The nearest flower of the same species
#' zknn(iris, by = "Species")
#'
#' # A periodic box, with the neighbours as matrices
#' box <- matrix(runif(3000), ncol = 3)
#' wide <- zknn(box, k = 4, period = 1, shape = "wide")
#' head(wide$to)
#'
#' # The most alike of 60 profiles in 200 columns, by their correlation
#' profiles <- matrix(rnorm(60 * 200), nrow = 60)
#' head(zknn(profiles, metric = "correlation"))
#'
#' # A local density from the distance to the tenth neighbour
#' density <- 10 / (4 / 3 * pi * kth_distance(box, 10, period = 1)^3)
#' summary(density)
#' @export
zknn <- function(x, k = 1, query = NULL, ..., self = FALSE, max_dist = Inf, shape = c("long", "wide"),
                 vectors = FALSE, by = NULL, coords = NULL, period = NULL, cell = NULL, lonlat = NULL,
                 metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"), across = NULL,
                 device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                 progress = interactive()) {
  run_across(across, {
    check_dots(...)
    refuse_by_across(by, across)
    shape <- check_choice(shape, c("long", "wide"), "shape")
    max_dist <- check_length(max_dist, "max_dist")
    run <- run_settings(device, threads, progress)
    sets <- resolve_points(x, query, coords, period, lonlat, metric, na, by = by, cell = cell)
    max_dist <- length_among(max_dist, sets$x, "max_dist")
    axes <- vector_axes(vectors, sets$x)
    if (!is.null(axes) && (shape != "long" || !is.null(across))) {
      abort_input("`vectors` cannot be used with ", if (is.null(across)) "`shape = \"wide\"`." else "`across`.")
    }
    if (is.null(across)) {
      nearest_here(sets, k, self, max_dist, shape, run, axes)
    } else {
      nearest_across(sets, k, self, max_dist, shape, run, threads)
    }
  })
}

nearest_here <- function(sets, k, self, max_dist, shape, run, axes) {
  found <- search_nearest(sets, k, self, max_dist, shape, run, axes)
  columns <- if (shape == "long") {
    input_pairs(found, sets)
  } else {
    found$to <- input_rows(found$to, sets$x)
    lapply(found, pad_omitted, sets$query %||% sets$x)
  }
  new_result(
    columns, "zknn",
    search = describe_search(sets), k = as.integer(k), .labels = if (shape == "wide") sets$labels
  )
}

#' @rdname zknn
#' @export
kth_distance <- function(x, k, query = NULL, ..., self = FALSE, by = NULL, coords = NULL, period = NULL, cell = NULL,
                         lonlat = NULL, metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                         device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                         progress = interactive()) {
  check_dots(...)
  if (missing(k)) abort_input("`k` is missing, and has no default.")
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, query, coords, period, lonlat, metric, na, by = by, cell = cell)
  found <- search_nearest(sets, k, self, Inf, "kth", run)
  pad_omitted(found$dist, sets$query %||% sets$x)
}

search_nearest <- function(sets, k, self, max_dist, shape, run, axes = NULL) {
  k <- check_count(k, "k")
  self <- check_flag(self, "self") && is.null(sets$query)
  if (max_dist == Inf) check_enough_points(sets, k, self)
  with_named_rows(sets, native(cpp_knn(sets$x, sets$query, k, self, max_dist, shape, axes, run)))
}

# A small group is no error: its rows get fewer neighbours.
check_enough_points <- function(sets, k, self) {
  excludes_self <- is.null(sets$query) && !self
  candidates <- count_points(sets$x) - excludes_self
  if (k > candidates && is.null(sets$x[["by"]]) && count_points(sets$query %||% sets$x) > 0L) {
    abort_input(
      "`k` is ", format_count(k), ", but each ", if (is.null(sets$query)) "point" else "query",
      " has only ", count_of(candidates, if (excludes_self) "other point" else "point"),
      " to choose from."
    )
  }
}

# The names of the columns of `vector`, or NULL if it is not wanted.
vector_axes <- function(vectors, points) {
  if (!check_flag(vectors, "vectors")) {
    return(NULL)
  }
  if (points$lonlat || metric_of(points) != "euclidean") {
    abort_input(
      "`vectors` needs straight distances between the rows, so it cannot be used with ",
      if (points$lonlat) "longitude and latitude." else paste0("`metric = \"", points$metric, "\"`.")
    )
  }
  own(axis_names(points))
}

input_pairs <- function(pairs, sets) {
  pairs$from <- input_rows(pairs$from, sets$query %||% sets$x)
  pairs$to <- input_rows(pairs$to, sets$x)
  pairs
}

# What a neighbour list remembers of its search. It keeps no coordinates.
describe_search <- function(sets) {
  search <- list(
    points = sets$x$n, queries = sets$query$n, omitted = count_omitted(sets$query %||% sets$x),
    space = describe_space(sets$x)
  )
  search$by <- describe_by(sets$x)
  search$labels <- own(sets$labels)
  search
}
