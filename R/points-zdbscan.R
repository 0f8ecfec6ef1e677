#' Density-based clusters (DBSCAN)
#'
#' `zdbscan()` finds clusters as the regions where points are dense, and labels the points between them as noise. Unlike
#' [zfof()], it does not let a thin chain of points join two clusters. It uses one density for all the data, so if some
#' clusters are much tighter than others, use [zhdbscan()].
#'
#' A point is a *core point* if at least `min_points` points, itself included, lie within `eps` of it. Core points
#' within `eps` of each other belong to the same group. Any other point within `eps` of a core point is a *border
#' point*, and the rest are *noise*.
#'
#' The core points and their groups are the same as those of `dbscan::dbscan()`. A border point joins the group of its
#' nearest core point, so the result does not depend on the order in which points are visited. "Distances and ties" in
#' [zknn()] says which point is the nearest when several are equally near.
#'
#' The memory needed grows only in proportion to the number of points, however dense they are.
#'
#' @inheritParams zknn
#' @param eps The radius of a point's neighbourhood. A common choice is the distance at which the curve of
#'   `plot(zknn(x, min_points - 1))` bends sharply upwards.
#' @param min_points How many points must lie within `eps` of a point, itself included, to make it a core point.
#' @param weights How many points each row stands for, as the name of a column or a whole number for each row. The
#'   result, including `size`, is the same as if each row were repeated that many times. A row of weight 0 is left out,
#'   and has `NA` in every column.
#'
#' @return A data frame with a row for each row of `x`, under the same row name:
#'   * `group`: the number of the point's group, or `NA` for noise. Group 1 is the largest.
#'   * `size`: the number of points in that group, or `NA` for noise.
#'   * `core`: whether the point is a core point.
#' @seealso [fof_groups()] describes each group in one row, [predict()][predict.zfof] assigns new points to the groups,
#'   and [plot()][plot.zfof] maps them.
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
