#' A search tree to use many times
#'
#' Before it can search, a spatial function has to sort its points into a search tree, and on a GPU to copy them there.
#' If you will search the same points many times, do that once with `ztree()`, and give the result as `x` to any of the
#' spatial functions.
#'
#' The object holds the coordinates, while the built tree is kept for it in a cache on the device. The tree is built
#' again automatically when it is not there: on another device, after [readRDS()], or after it was dropped to make room.
#' So a saved `ztree` works on any machine.
#'
#' `period`, `cell`, `lonlat` and `metric` are fixed when the tree is made, so later calls need not repeat them. In
#' those calls, `coords` and `na` apply to the query.
#'
#' @inheritParams zknn
#' @return `ztree()` returns an object of class `ztree`, whose `summary()` summarises the coordinates.
#'   `predict(tree, newdata, k)` finds nearest neighbours, and is the same as `zknn(tree, k, newdata)`.
#' @seealso [zforest_devices()] for the cache, and for how to empty it.
#' @examples
#' tree <- ztree(quakes, coords = c("long", "lat"), lonlat = TRUE)
#' tree
#' suva <- data.frame(long = 178.44, lat = -18.14)
#' predict(tree, suva, k = 3)
#' zcount(tree, 300e3, suva)
#' @export
ztree <- function(x, ..., coords = NULL, period = NULL, cell = NULL, lonlat = NULL,
                  metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                  device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                  progress = interactive()) {
  check_dots(...)
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, NULL, coords, period, lonlat, metric, na, cell = cell)
  points <- kept_points(sets$x, x, run)
  points$handle <- new_handle()
  with_named_rows(sets, native(cpp_build_tree(points, run)))
  tree <- new_ztree(points)
  tree$labels <- own(sets$labels)
  tree
}

new_ztree <- function(points) {
  structure(list(format = format_of(points), points = points), class = "ztree")
}

# The point set of a tree that may have come from a file.
tree_points <- function(tree, arg) {
  check_format(if (is.list(tree)) tree[["format"]], arg)
  check_stored_points(tree[["points"]], arg)
}

#' @rdname ztree
#' @param object A `ztree`.
#' @param newdata The points whose neighbours you want, in any form that `x` takes. By default they are the tree's own.
#' @param ... For `predict()`, further arguments of [zknn()]. For `ztree()` it must be empty.
#' @export
predict.ztree <- function(object, newdata = NULL, k = 1, ...) {
  zknn(object, k, newdata, ...)
}

#' @export
print.ztree <- function(x, ...) {
  points <- tree_points(x, "x")
  cat(sep = "", "A ztree of ", describe_points(points), "\n")
  if (!is.null(usable_names(points$columns))) {
    cat(sep = "", "Coordinates: ", toString(usable_names(points$columns), width = 200L), "\n")
  }
  invisible(x)
}

#' @export
summary.ztree <- function(object, ...) {
  points <- tree_points(object, "object")
  summary(stats::setNames(as.data.frame(points$columns), axis_names(points)), ...)
}
