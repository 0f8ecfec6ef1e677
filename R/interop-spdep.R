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

# The links of any neighbour list, and the numbers of queries and points. `dist` holds the column that `measure` names.
# `listing` is "directed", or says that the pairs have no direction and stand "once" or "twice".
as_links <- function(result, n) {
  if (!is.null(n)) {
    return(plain_links(result, n))
  }
  if (is.data.frame(result) && !inherits(result, "zforest_result")) {
    abort_input("`result` is a plain data frame, so give `n`, the number of points.")
  }
  info <- result_info(result, c("zknn", "zradius", "zmst", "shared_neighbours"))
  refuse_across(info, "A list of all neighbours")
  measure <- if (inherits(result, "shared_neighbours")) "share" else "dist"
  # With a radius for each point, one may reach another that does not reach it.
  has_direction <- inherits(result, "zknn") || isTRUE(info[["directed"]])
  is_doubled <- inherits(result, "zradius") && !isTRUE(info[["half"]])
  listing <- if (has_direction) "directed" else if (is_doubled) "twice" else "once"
  if (isTRUE(info[["all_images"]])) refuse_repeated_images(result, is_among_points = is.null(info$search$queries))
  search <- info[["search"]] %||% list(points = info$points$n, labels = tree_labels(result, info$points))
  c(long_links(result, measure), list(
    dims = c(search$queries %||% search$points, search$points), has_query = !is.null(search$queries),
    measure = measure, listing = listing, labels = search[["labels"]]
  ))
}

# A matrix would add up the distances to several images of one point, and a list or graph would hide them.
refuse_repeated_images <- function(pairs, is_among_points) {
  sorted <- order(pairs$from, pairs$to, method = "radix")
  is_repeated <- diff(pairs$from[sorted]) == 0L & diff(pairs$to[sorted]) == 0L
  if (any(is_repeated) || is_among_points && any(pairs$from == pairs$to & !is_itself(pairs))) {
    abort_input(
      "`result` pairs some rows at several periodic images, but here two points have at most one link. ",
      "Search with `images = \"nearest\"`."
    )
  }
}

directed_links <- function(result, n) {
  links <- as_links(result, n)
  if (links$listing == "once") {
    back <- which(links$from != links$to)
    links[c("from", "to", "dist")] <-
      list(c(links$from, links$to[back]), c(links$to, links$from[back]), c(links$dist, links$dist[back]))
  }
  links
}

tree_labels <- function(edges, points) {
  labels <- kept_labels(edges, points)
  if (!is.null(labels)) pad_omitted(labels, points)
}

long_links <- function(result, measure) {
  if (!is.matrix(result$to)) {
    return(list(from = result$from, to = result$to, dist = result[[measure]]))
  }
  found <- !is.na(result$to)
  list(from = row(found)[found], to = result$to[found], dist = result$dist[found])
}

plain_links <- function(result, n) {
  measure <- intersect(c("dist", "share"), names(result))[1L]
  if (!is.data.frame(result) || !all(c("from", "to", measure) %in% names(result))) {
    abort_input("`result` must be a data frame with the columns `from`, `to` and `dist` or `share`.")
  }
  if (!length(n) %in% 1:2) {
    abort_input("`n` must be the number of points, or the numbers of queries and points.")
  }
  dims <- rep_len(vapply(n, check_count, 0L, "n"), 2L)
  list(
    from = row_numbers(result$from, dims[1L]), to = row_numbers(result$to, dims[2L]),
    dist = without_unit(plain_column(result[[measure]])),
    dims = dims, has_query = length(n) == 2L, measure = measure,
    listing = if (measure == "share") "once" else "directed"
  )
}

# Text and factors count by their labels, as they come back from igraph.
row_numbers <- function(column, n) {
  rows <- plain_column(column)
  if (is.character(rows) || is.factor(rows)) rows <- text_numbers(rows)
  rows <- without_unit(rows)
  if (!is.numeric(rows) || !isTRUE(all(rows >= 1 & rows <= n & rows == trunc(rows)))) {
    abort_input("`from` and `to` must be row numbers of at most `n`.")
  }
  as.integer(rows)
}
