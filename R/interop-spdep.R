#' Neighbours for spdep and Matrix
#'
#' These functions hand neighbours to other packages. `as_nb()` makes the list of neighbours, of class `nb`, that the
#' spdep package works with. `as_sparse()` makes a sparse matrix of the distances between neighbours, for the Matrix
#' package.
#'
#' @param result A result of [zknn()], [zradius()], [zmst()] or [shared_neighbours()]. Where a result lists each pair
#'   only once, as the last two do, the pair counts in both directions. Only `as_sparse()` takes the result of a search
#'   with `query`. If you give `n`, `result` can be any data frame with the columns `from`, `to` and either `dist` or
#'   `share`, such as a result whose rows you have filtered.
#' @param n The number of points. Give it if `result` is a plain data frame. For `as_sparse()` it may be two numbers:
#'   that of the queries, and that of the points.
#' @return `as_nb()` returns a list of class `nb`. For each point it holds the rows of its neighbours in increasing
#'   order, or `0L` if it has none. Its `region.id` is the row numbers; `as_listw(result)$neighbours` is the same list
#'   with the row names instead.
#'
#'   `as_sparse()` returns a `dgCMatrix` of the distances or shares, with a row for each query and a column for each
#'   point. A neighbour at distance 0 is stored as an explicit zero. The rows of the matrix have the row names of the
#'   queries, and without `query` its columns have them too.
#' @seealso [as_listw()] for spdep's spatial weights, and [as_igraph()] for a graph.
#' @examples
#' centres <- cbind(state.center$x, state.center$y)
#' nearest <- zknn(centres, k = 4, lonlat = TRUE)
#' neighbours <- as_nb(nearest)
#' state.name[neighbours[[match("Utah", state.name)]]]
#'
#' if (requireNamespace("Matrix", quietly = TRUE)) {
#'   as_sparse(nearest)[1:5, 1:5]
#' }
#' @export
as_nb <- function(result, n = NULL) {
  links <- sorted_links(result, n)
  new_nb(links, as.character(seq_len(links$n)), match.call())
}

# The links among `n` points in the order of an `nb` list. If every link has one that leads back, `back` says which.
sorted_links <- function(result, n) {
  links <- directed_links(result, n)
  if (links$has_query) {
    abort_input("An `nb` list holds neighbours among one set of points: search without `query`.")
  }
  n <- links$dims[1L]
  # Each point has a vector of its own, which takes 64 bytes in a list. The rest is for sorting.
  require_memory(90 * n + 32 * length(links$from), "An `nb` list has an entry for every point, linked or not.")
  sorted <- order(links$from, links$to, method = "radix")
  from <- links$from[sorted]
  to <- links$to[sorted]
  back <- order(to, method = "radix")
  list(
    from = from, to = to, dist = links$dist[sorted], n = n, measure = links$measure, labels = links$labels,
    back = if (identical(from, to[back]) && identical(to, from[back])) back
  )
}

# A list of the `values` that have each of the `numbers` from 1 to `n`, with `none` for a number that is absent.
split_by_number <- function(values, numbers, n, none = values[0L]) {
  parts <- unname(split(values, structure(numbers, levels = as.character(seq_len(n)), class = "factor")))
  parts[lengths(parts) == 0L] <- list(none)
  parts
}

new_nb <- function(links, ids, call) {
  structure(
    split_by_number(links$to, links$from, links$n, none = 0L),
    class = "nb", region.id = ids, call = call, sym = !is.null(links$back),
    self.included = if (any(links$from == links$to)) TRUE
  )
}

#' @rdname as_nb
#' @export
as_sparse <- function(result, n = NULL) {
  links <- directed_links(result, n)
  require_package("Matrix", "`as_sparse()`")
  require_memory(
    8 * sum(as.double(links$dims)) + 24 * length(links$from), "A sparse matrix indexes every point, linked or not."
  )
  labels <- list(own(links$labels), if (!links$has_query) own(links$labels))
  Matrix::sparseMatrix(i = links$from, j = links$to, x = links$dist, dims = links$dims, dimnames = labels)
}
