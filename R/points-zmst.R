#' The minimum spanning tree, and groups at every length
#'
#' `zmst()` finds the minimum spanning tree: the set of edges between points that connects them all with the least total
#' length. The tree is exact. It is useful for clustering because it holds the groups of [zfof()] for every linking
#' length: keep only the edges up to some length, and the parts that stay connected are the groups at that length.
#'
#' `fof_sweep()` uses that to help you choose a linking length. For many lengths at once, it gives the number of groups
#' and the size of the largest. `as.hclust()` turns the tree into a single-linkage dendrogram, as [stats::hclust()]
#' makes, without needing a matrix of all distances.
#'
#' Where edges are equally long, those between earlier rows are preferred, so the tree is always the same. With `by`,
#' each set of rows has its own tree, and `as.hclust()` cannot be used.
#'
#' On a GPU, all the points must fit in its memory at once. If they do not, `device = "auto"` uses the CPU.
#'
#' @inheritParams zknn
#' @param x The points, one in each row, in any form that [zknn()] takes. `fof_sweep()` also takes a result of `zmst()`,
#'   which saves finding the tree again. `as.hclust()` takes only such a result.
#' @param by Sets of rows to keep apart, so that each has its own tree. Give the names of one or more columns, or a
#'   vector or data frame with a value for each row.
#' @return `zmst()` returns a data frame with a row for each edge, shortest first. `from` and `to` are the rows of `x`
#'   that the edge joins, with `from < to`, and `dist` is its length.
#'
#'   `fof_sweep()` returns a data frame with a row for each of `link_lengths`. `link_length` is that length, `groups` is
#'   the number of groups, single points included, and `largest` is the size of the largest group.
#'
#'   `as.hclust()` returns an `hclust` object for [stats::cutree()] and `plot()`. Its labels are the row names of `x`.
#'   If there are none and some rows were omitted, the labels are the numbers of the rows that were kept.
#' @seealso [plot()][plot.zfof] draws the tree and the sweep, and [as_igraph()] turns the tree into a graph.
#' @examples
#' tree <- zmst(quakes, coords = c("long", "lat"), lonlat = TRUE)
#' plot(tree)
#' table(cutree(as.hclust(tree), h = 200e3))
#'
#' sweep <- fof_sweep(tree, seq(10e3, 300e3, by = 10e3))
#' sweep
#' plot(sweep)
#' @export
zmst <- function(x, ..., by = NULL, coords = NULL, period = NULL, cell = NULL, lonlat = NULL,
                 metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                 device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                 progress = interactive()) {
  check_dots(...)
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, NULL, coords, period, lonlat, metric, na, by = by, cell = cell)
  edges <- spanning_edges(sets, run)
  labels <- if (!is.matrix(sets$x$columns) && !is.null(sets$labels)) own(without_omitted(sets$labels, sets$x))
  new_result(input_pairs(edges, sets), "zmst", points = kept_points(sets$x, x, run), labels = labels, .run = run)
}

# By the engine's rows. No edge is shorter than the distance from either end to its `min_points`-th nearest point.
spanning_edges <- function(sets, run, min_points = 1L, weights = NULL) {
  with_named_rows(sets, native(cpp_mst(sets$x, min_points, weights, run)))
}

#' @rdname zmst
#' @param link_lengths The linking lengths to report, in any order.
#' @export
fof_sweep <- function(x, link_lengths, ..., by = NULL, coords = NULL, period = NULL, cell = NULL, lonlat = NULL,
                      metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                      device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                      progress = interactive()) {
  check_dots(...)
  link_lengths <- check_lengths(link_lengths, "link_lengths")
  run <- run_settings(device, threads, progress)
  if (inherits(x, "zmst")) {
    if (!is.null(by)) abort_input("The groups of a spanning tree are fixed: give `by` to `zmst()`.")
    points <- spanned_points(x)
    check_same_geometry(points, period, cell, lonlat, metric)
    edges <- x
  } else {
    sets <- resolve_points(x, NULL, coords, period, lonlat, metric, na, by = by, cell = cell)
    points <- sets$x
    edges <- spanning_edges(sets, run)
  }
  link_lengths <- length_among(link_lengths, points, "link_lengths")
  n <- count_rows(points$columns)
  linked <- native(cpp_edges_within(edges$dist, link_lengths))
  cuts <- sort(unique(linked))
  largest <- native(cpp_largest_groups(edges$from, edges$to, points$n, cuts, run))[match(linked, cuts)]
  new_result(
    list(link_length = link_lengths, groups = n - linked, largest = pmin(n, largest)), "fof_sweep",
    n = n, space = paste0(describe_space(points), describe_by(points))
  )
}

#' @rdname zmst
#' @importFrom stats as.hclust
#' @export
as.hclust.zmst <- function(x, ..., device = getOption("zforest.device", "auto"),
                           threads = getOption("zforest.threads"), progress = interactive()) {
  run <- run_settings(device, threads, progress)
  points <- check_one_tree(spanned_points(x))
  edges <- list(from = x$from, to = x$to, dist = own(x$dist, run$threads))
  if (!is.null(points$rows)) {
    # A damaged row that is negative must not drop a value.
    leaf <- c(NA, pad_omitted(seq_along(points$rows), points))
    edges[c("from", "to")] <- lapply(edges[c("from", "to")], function(rows) leaf[pmax(rows, 0L) + 1])
  }
  new_hclust(edges, points, kept_labels(x, points), call("as.hclust", substitute(x)), run)
}

# The dendrogram of mutual reachability.
linkage_tree <- function(points, min_points, weights, labels, call, run) {
  edges <- spanning_edges(list(x = check_one_tree(points)), run, min_points, weights)
  new_hclust(edges, points, labels, call, run)
}

check_one_tree <- function(points) {
  if (!is.null(points[["by"]])) {
    abort_input("A dendrogram joins all its points, but `x` was made with `by`. Take one group at a time.")
  }
  n <- count_rows(points$columns)
  if (n < 2L) {
    abort_input("A dendrogram needs at least 2 points, but `x` has ", n, ".")
  }
  points
}

new_hclust <- function(edges, points, labels, call, run) {
  dendrogram <- native(cpp_dendrogram(edges$from, edges$to, count_rows(points$columns), run))
  structure(
    list(
      merge = dendrogram$merge, height = edges$dist, order = dendrogram$order,
      labels = labels %||% if (!is.null(points$rows)) as.character(points$rows),
      method = "single", call = call, dist.method = if (points$lonlat) "great circle" else metric_of(points)
    ),
    class = "hclust"
  )
}

# The row names of a spanning tree's points, without those that were omitted.
kept_labels <- function(edges, points) {
  if (is.matrix(points$columns)) rownames(points$columns) else attr(edges, "zforest")[["labels"]]
}

# The points of a spanning tree that may have come from a file. The library finds bad rows and cycles.
spanned_points <- function(edges) {
  points <- result_points(edges, "zmst", "x")
  trees <- if (is.null(points[["by"]])) 1L else sum(tabulate(points$by) > 0L)
  count <- max(count_rows(points$columns) - trees, 0L)
  is_rows <- function(rows) is.integer(rows) && length(rows) == count
  # result_points() has checked the order of a tree that has a seal.
  is_in_order <- !is.null(attr(edges, "zforest")[["seal"]]) || ascends(edges$dist)
  if (!is_rows(edges$from) || !is_rows(edges$to) || length(edges$dist) != count || !is_in_order) {
    abort_input("`x` is damaged: its edges are not those of a spanning tree.")
  }
  points
}
