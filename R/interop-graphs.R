#' Neighbours for igraph and uwot
#'
#' These functions hand neighbours to other packages. `as_igraph()` turns a list of pairs into a graph, on which igraph
#' can find communities, paths and components. `as_nn()` puts nearest neighbours into the form that `uwot::umap()` takes
#' as its `nn_method`, so that UMAP uses them in place of its own approximate search.
#'
#' @param result For `as_igraph()`, a result of [zknn()], [zradius()], [zmst()] or [shared_neighbours()], from a search
#'   without `query`. If you give `n`, it can be any data frame with the columns `from`, `to` and either `dist` or
#'   `share`. For `as_nn()`, a result of [zknn()] in which every point has all its `k` neighbours.
#' @param n The number of points. Give it if `result` is a plain data frame, such as a result whose rows you have
#'   filtered.
#' @return `as_igraph()` returns a graph with a vertex for each point, in the order of the rows, including the points
#'   that have no edge. Row names become the names of the vertices.
#'
#'   The graph is directed if being a neighbour need not be mutual: for [zknn()], for [zradius()] with a radius for each
#'   point, and for a plain data frame with a `dist` column. Otherwise it is undirected, with one edge for each pair.
#'
#'   The edges have the attribute `dist`, or `share` for shared neighbours. A share is also stored as `weight`, which
#'   igraph's clustering reads as the strength of a link. A distance is not stored as `weight`, since a larger distance
#'   means a weaker link.
#'
#'   `as_nn()` returns a list of two matrices with a row for each point, under its row name: `idx` holds the rows of its
#'   neighbours, and `dist` their distances. The first column is the point itself, at distance 0, so a search for `k`
#'   other points corresponds to uwot's `n_neighbors = k + 1`. After a search with `query` there is no such column,
#'   which is what `uwot::umap_transform()` expects.
#' @seealso `vignette("images")`, [as_listw()] for spdep, and [as_sparse()] for Matrix.
#' @examples
#' nearest <- zknn(scale(USArrests), k = 7)
#' head(as_nn(nearest)$idx)
#'
#' if (requireNamespace("igraph", quietly = TRUE)) {
#'   graph <- as_igraph(shared_neighbours(nearest))
#'   igraph::cluster_leiden(graph, objective_function = "modularity")
#' }
#' @export
as_igraph <- function(result, n = NULL) {
  links <- as_links(result, n)
  if (links$has_query) {
    abort_input("A graph holds neighbours among one set of points: search without `query`.")
  }
  require_package("igraph", "`as_igraph()`")
  # While igraph builds it, a directed edge takes up to 128 bytes, and one without a direction up to 160. A pair that is
  # listed twice makes one edge.
  bytes_per_link <- c(directed = 128, once = 160, twice = 80)[[links$listing]]
  require_memory(16 * links$dims[1L] + bytes_per_link * length(links$from), "Keep fewer pairs.")
  kept <- if (links$listing == "twice") which(links$from <= links$to) else seq_along(links$from)
  graph <- igraph::make_empty_graph(links$dims[1L], directed = links$listing == "directed")
  graph <- igraph::add_edges(graph, c(rbind(links$from[kept], links$to[kept])))
  for (name in c(links$measure, if (links$measure == "share") "weight")) {
    graph <- igraph::set_edge_attr(graph, name, value = links$dist[kept])
  }
  if (is.null(links$labels)) graph else igraph::set_vertex_attr(graph, "name", value = own(links$labels))
}

#' @rdname as_igraph
#' @export
as_nn <- function(result) {
  info <- result_info(result, "zknn")
  refuse_across(info, "`as_nn()`")
  dims <- stored_search_dims(info[["search"]])
  check_stored_links(result, "dist", dims)
  if (!is_stored_count(info[["k"]])) abort_damaged_points("result")
  n <- dims[1L]
  if (length(result$to) != as.double(n) * info$k || anyNA(result$to)) {
    abort_input(
      "uwot needs all ", count_of(info$k, "neighbour"), " of every point, but some are missing. ",
      "Search without `max_dist`, and leave out rows with missing coordinates, and groups of `by` that are too small."
    )
  }
  as_matrix <- function(cells) matrix(cells, n, info$k, byrow = !is.matrix(cells))
  nn <- list(idx = as_matrix(result$to), dist = as_matrix(result$dist))
  if (is.null(info$search$queries) && !identical(nn$idx[, 1L], seq_len(n))) {
    nn <- list(idx = cbind(seq_len(n), nn$idx), dist = cbind(0, nn$dist))
  }
  lapply(nn, `rownames<-`, own(info$search[["labels"]]))
}
