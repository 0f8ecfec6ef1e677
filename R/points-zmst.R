#' The minimum spanning tree, and groups at every length
#'
#' `zmst()` finds the shortest set of edges that connects all points, exactly. It holds the
#' friends-of-friends groups of every linking length: keeping its edges up to a length gives the
#' groups of [zfof()]. `fof_sweep()` reads off their number and the largest for many lengths at
#' once, and `as.hclust()` turns the tree into a single-linkage dendrogram without a distance
#' matrix.
#'
#' Edges of equal length are ordered by their rows, so the tree is unique.
#'
#' @inheritParams zknn
#' @param x Points, one per row: a numeric vector, matrix or data frame, sf points, or a [ztree()].
#'   `fof_sweep()` also takes a result of `zmst()`, and `as.hclust()` only that.
#' @return `zmst()` returns a data frame with one row per edge and the columns `from`, `to` (rows of
#'   `x`, with `from < to`) and `dist`, in ascending order of length.
#'
#'   `fof_sweep()` returns a data frame with one row per length and the columns `link_length`,
#'   `groups` (single points included) and `largest` (the size of the largest group).
#'
#'   `as.hclust()` returns an object for [stats::cutree()] and `plot()`. If rows were omitted, its
#'   labels are the rows that were kept.
#' @examples
#' tree <- zmst(quakes, coords = c("long", "lat"), lonlat = TRUE)
#' plot(tree)
#' table(cutree(as.hclust(tree), h = 200e3))
#'
#' sweep <- fof_sweep(tree, seq(10e3, 300e3, by = 10e3))
#' sweep
#' plot(sweep)
#' @export
zmst <- function(x, ..., coords = NULL, period = NULL, lonlat = NULL,
                 metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                 device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                 progress = interactive()) {
  check_dots(...)
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, NULL, coords, period, lonlat, metric, na)
  edges <- with_named_rows(sets, native(cpp_mst(sets$x, run)))
  labels <- if (!is.matrix(sets$x$columns) && !is.null(sets$labels)) own(without_omitted(sets$labels, sets$x))
  new_result(input_pairs(edges, sets), "zmst", points = kept_points(sets$x, x, run), labels = labels, .run = run)
}

#' @rdname zmst
#' @param link_lengths The linking lengths to report, in any order.
#' @export
fof_sweep <- function(x, link_lengths, ..., coords = NULL, period = NULL, lonlat = NULL,
                      metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                      device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                      progress = interactive()) {
  check_dots(...)
  link_lengths <- check_lengths(link_lengths, "link_lengths")
  edges <- if (inherits(x, "zmst")) {
    x
  } else {
    zmst(
      x, coords = coords, period = period, lonlat = lonlat, metric = metric, na = na,
      device = device, threads = threads, progress = progress
    )
  }
  points <- spanned_points(edges)
  check_same_geometry(points, period, lonlat, metric)
  link_lengths <- length_among(link_lengths, points, "link_lengths")
  n <- count_rows(points$columns)
  largest <- native(cpp_largest_groups(edges$from, edges$to, points$n))
  linked <- findInterval(link_lengths, edges$dist)
  new_result(
    list(link_length = link_lengths, groups = n - linked, largest = pmin(n, largest[linked + 1L])),
    "fof_sweep",
    n = n, space = describe_space(points)
  )
}

#' @rdname zmst
#' @importFrom stats as.hclust
#' @export
as.hclust.zmst <- function(x, ...) {
  points <- spanned_points(x)
  n <- count_rows(points$columns)
  if (n < 2L) {
    abort_input("A dendrogram needs at least 2 points, but `x` has ", n, ".")
  }
  leaf <- pad_omitted(seq_len(n), points)
  dendrogram <- native(cpp_dendrogram(leaf[x$from], leaf[x$to], n))
  structure(
    list(
      merge = dendrogram$merge, height = own(x$dist), order = dendrogram$order,
      labels = kept_labels(x, points) %||% if (!is.null(points$rows)) as.character(points$rows),
      method = "single", call = call("as.hclust", substitute(x)),
      dist.method = if (points$lonlat) "great circle" else metric_of(points)
    ),
    class = "hclust"
  )
}

# The row names of a spanning tree's points, without those that were omitted.
kept_labels <- function(edges, points) {
  if (is.matrix(points$columns)) rownames(points$columns) else attr(edges, "zforest")[["labels"]]
}

# The points of a spanning tree that may have come from a file. The library finds cycles.
spanned_points <- function(edges) {
  points <- result_points(edges, "zmst", "x")
  count <- max(count_rows(points$columns) - 1L, 0L)
  is_rows <- function(rows) is.integer(rows) && length(rows) == count && isTRUE(min(rows, 1L) == 1L)
  is_lengths <- is.double(edges$dist) && length(edges$dist) == count && isFALSE(is.unsorted(edges$dist))
  if (!is_rows(edges$from) || !is_rows(edges$to) || !is_lengths) {
    abort_input("`x` is damaged: its edges are not those of a spanning tree.")
  }
  points
}
