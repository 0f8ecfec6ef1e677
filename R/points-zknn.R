#' Exact nearest neighbours
#'
#' `zknn()` finds the `k` nearest points of `x` to each point of `x`, or to each row of `query`.
#' `kth_distance()` gives only the distance to the `k`-th, and stores no neighbours.
#'
#' @section Distances and ties:
#' By default distance is Euclidean. It is exact in double precision: squared differences are summed in the order
#' of the axes. In a periodic box or cell each point counts once, at its nearest image. On the globe,
#' points are ordered by the chord between them and distances are great-circle metres on a sphere of
#' radius 6,371,008.8 m. Neighbours at the same distance come in the order of their rows. A point is
#' "within" a length if its reported distance is less than or equal to it.
#'
#' The result is `identical()` on every device and for any number of threads.
#'
#' @section Searching within groups:
#' With `by`, rows meet only rows of their own group, as if the function were called on each group in turn, but in one
#' search. Row numbers and the numbers of clusters still run over the whole input. A group too small for `k` gives
#' fewer neighbours: a long result has fewer rows, and a wide one and `kth_distance()` have `NA`.
#'
#' With a query, `by` names columns that both tables have, or is `list(groups_of_x, groups_of_query)`. Groups are
#' matched by value, so factors need not have the same levels. A query whose group `x` lacks has no neighbours.
#'
#' A [ztree()] holds no groups: give them as a vector. Its coordinates are used, but the search builds another tree.
#'
#' @section Limits:
#' The spatial functions take up to 4,096 columns. Time grows quickly with the number of directions
#' in which the points vary: see [points_algorithm]. A long result holds at most 2^31 - 1 rows.
#'
#' @param x Points, one per row: a numeric vector, matrix or data frame, sf points, or a [ztree()].
#'   spatstat's `ppp` and terra's `SpatVector` count as sf points.
#'   A sparse matrix is made dense, if that fits in memory.
#'   Of sf points, X, Y and Z are used, or X and Y alone if they are longitude and latitude.
#'   [zforest_data] says how units and other classes are read.
#' @param k The number of neighbours.
#' @param query Points to search from, in any form that `x` takes, or `NULL` for `x` itself. Its
#'   columns are matched to those of `x` by name where both have names, and otherwise by position.
#'   A vector with one value per axis is one point.
#' @param ... Must be empty: the arguments that follow are given by name.
#' @param self Whether a point is its own neighbour, with rank 1. A point is left out by its row,
#'   not by its distance, so its duplicates are found either way. Ignored with `query`.
#' @param max_dist Neighbours farther than this are dropped, or `NA` in a wide result. If it is
#'   finite, `k` may exceed the number of points, except with `across`.
#' @param shape `"long"` for one row per neighbour, `"wide"` for one row per query.
#' @param vectors Whether to add the matrix column `vector`, which leads from each query to the image of its neighbour
#'   that was found. It needs the long shape and Euclidean distance.
#' @param by Groups to keep apart, such as frames, species or days: the names of one or more columns, or a vector or
#'   data frame with one value per row. With a query, see "Searching within groups" in [zknn()].
#' @param coords The names or positions of the columns that hold the coordinates. By default all that no other argument
#'   names.
#' @param period The length of a periodic box: one for all axes or one each, with `NA` for an open
#'   axis. Points outside the box are wrapped into it.
#' @param cell A periodic cell of any shape, in place of `period`: a matrix whose rows are the cell's vectors, with a
#'   row of `NA` for an open direction. See [zforest_cells].
#' @param lonlat `TRUE` if the columns are longitude and latitude in degrees, in that order. All
#'   lengths are then great-circle metres. By default it is taken from the reference system of sf
#'   points, and never from column names. Names that put latitude first are an error.
#' @param metric `"cosine"` or `"correlation"` makes every distance and length 1 less that similarity
#'   of two rows, from 0 to 2. A row of zeros, or for `"correlation"` a constant row, has none and is
#'   an error. A [ztree()] keeps its own metric.
#' @param na `"fail"` makes a missing coordinate, group or weight an error. `"omit"` leaves its row out of the
#'   search; results with one row per point have `NA` there. Row numbers always refer to the input.
#' @param across `"mpi"` to work on the rows of all the ranks of an MPI job. See [zforest_mpi].
#' @param device `"auto"` for whichever finishes first, `"cpu"`, `"gpu"`, or `"gpu:1"` (counted from
#'   0). See [zforest_devices()].
#' @param threads The number of CPU threads. By default the process's share of the cores: see [zforest_devices()].
#' @param progress Whether to show a progress bar on work that takes over 2 seconds.
#'
#' @return `zknn()` returns a data frame. The long shape has the columns `from` (the query's row),
#'   `to` (the neighbour's row in `x`), `rank` and `dist`, sorted by `from` and `rank`. The wide
#'   shape has one row per query, under its row name, and the matrix columns `to` and `dist`.
#'
#'   `kth_distance()` returns a numeric vector with one value per query.
#'
#' @seealso [zradius()] for all neighbours within a distance, [ztree()] to search the same points
#'   many times, [shared_neighbours()] for clustering, [as_igraph()] and [as_nb()] for other packages, and
#'   [plot()][plot.zfof] for the sorted k-th distance.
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
