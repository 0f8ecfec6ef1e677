#' Density-based clusters (DBSCAN)
#'
#' A point is a core point if at least `min_points` points, itself included, lie within `eps` of
#' it. Core points within `eps` of each other share a group. Any other point within `eps` of a core
#' point is a border point, and the rest are noise. Memory is linear in the number of points,
#' however dense they are.
#'
#' The core points and their groups are those of `dbscan::dbscan()`. A border point joins its
#' nearest core point (the first row, on a tie), so the groups do not depend on the order in which
#' points are visited.
#'
#' @inheritSection zknn Distances and ties
#' @inheritParams zknn
#' @param eps The radius of a point's neighbourhood. The knee of
#'   `plot(zknn(x, min_points - 1))` is a common choice.
#' @param min_points The number of points within `eps`, itself included, that makes a core point.
#' @param weights How many points each row stands for: a column name, or a whole number for each row. The result is
#'   that of repeating the rows, `size` included. A row of weight 0 is left out, and has `NA` in every column.
#'
#' @return A data frame with one row per row of `x`, under its row name, and the columns `group` (`NA` for noise),
#'   `size` and `core`. Group 1 is the largest. Like a result of [zfof()], it works with [fof_groups()],
#'   [predict()][predict.zfof] and [plot()][plot.zfof].
#' @references Ester, M., Kriegel, H.-P., Sander, J. and Xu, X. (1996). A density-based algorithm
#'   for discovering clusters in large spatial databases with noise. *KDD-96*, 226-231.
#' @examples
#' eruptions <- scale(faithful)
#' plot(zknn(eruptions, k = 4))
#' clusters <- zdbscan(eruptions, eps = 0.25, min_points = 5)
#' summary(clusters)
#' plot(clusters)
#'
#' # Each distinct row once, with its count
#' counted <- aggregate(n ~ speed + dist, cbind(cars, n = 1), sum)
#' summary(zdbscan(counted, eps = 5, min_points = 4, weights = "n"))
#' @export
zdbscan <- function(x, eps, min_points = 5, ..., weights = NULL, by = NULL, coords = NULL, period = NULL, cell = NULL,
                    lonlat = NULL, metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                    device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                    progress = interactive()) {
  check_dots(...)
  eps <- check_length(eps, "eps")
  min_points <- check_count(min_points, "min_points")
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, NULL, coords, period, lonlat, metric, na, by = by, weights = weights, cell = cell)
  eps <- length_among(eps, sets$x, "eps")
  found <- with_named_rows(sets, native(cpp_dbscan(sets$x, eps, min_points, sets$weights, run)))
  new_result(
    lapply(found, pad_omitted, sets$x), "zdbscan",
    points = kept_points(sets$x, x, run), link_length = eps, min_points = min_points, weights = sets$weights,
    .run = run, .labels = sets$labels
  )
}
