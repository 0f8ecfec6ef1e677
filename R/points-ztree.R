#' A search tree to use many times
#'
#' Every spatial function builds a tree of its points. `ztree()` builds one that stays on its
#' device, and can be given as `x` to any of them, so that later calls skip the upload and the
#' build.
#'
#' The object holds the coordinates and their geometry; the built tree is a cache. It is rebuilt
#' unseen when the object is used on another device, read back with [readRDS()], or evicted to make
#' room, so a saved tree works on any machine. `period`, `cell`, `lonlat` and `metric` are fixed when
#' the tree is made. In later calls, `coords` and `na` apply to the query.
#'
#' @inheritParams zknn
#' @return `ztree()` returns an object of class `ztree`. `predict(tree, newdata, k)` is
#'   `zknn(tree, k, newdata)`, and `summary()` summarises its coordinates.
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

check_stored_points <- function(points, arg) {
  is_sound <- is.list(points) && has_sound_columns(points) && has_sound_rows(points) && has_sound_metric(points) &&
    has_sound_groups(points) && is_sound_cell(points[["cell"]], points$period)
  if (!is_sound) {
    abort_damaged_points(arg)
  }
  points
}

has_sound_columns <- function(points) {
  columns <- points[["columns"]]
  period <- points[["period"]]
  doubles <- if (is.list(columns)) {
    all(vapply(columns, is.double, TRUE)) && length(unique(lengths(columns))) == 1L
  } else {
    is.double(columns) && is.matrix(columns) && ncol(columns) > 0L
  }
  is_flag <- function(value) isTRUE(value) || isFALSE(value)
  all(doubles, is.double(period), is_flag(points[["lonlat"]]), is_flag(points[["from_sf"]])) &&
    length(period) == count_columns(columns) && are_sound_units(points[["units"]], length(period)) &&
    isTRUE(all(period > 0)) && (!points$lonlat || identical(period, c(Inf, Inf)))
}

has_sound_metric <- function(points) {
  metric <- points[["metric"]]
  is.null(metric) || (is.character(metric) && isTRUE(metric %in% metrics[-1L]) && !is_periodic(points))
}

has_sound_rows <- function(points) {
  n <- points[["n"]]
  rows <- points[["rows"]]
  stored <- count_rows(points$columns)
  if (is.null(rows)) {
    identical(n, stored)
  } else {
    is.integer(rows) && length(rows) == stored && is.integer(n) && isTRUE(n >= stored) &&
      identical(points[["omitted"]] %||% (n - stored), n - stored)
  }
}

#' @rdname ztree
#' @param object A `ztree`.
#' @param newdata Points to search from, in any form that `x` takes. Without it, the tree's own.
#' @param ... For `predict()`, further arguments of [zknn()]. Otherwise must be empty.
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
