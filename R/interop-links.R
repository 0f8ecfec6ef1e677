# Any result that lists pairs of points, or a plain data frame of them, as the links that as_nb(), as_listw(),
# as_sparse() and as_igraph() all start from.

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
  search <- if (inherits(result, "zmst")) tree_search(result, info) else info[["search"]]
  dims <- stored_search_dims(search)
  check_stored_links(result, measure, dims)
  if (isTRUE(info[["all_images"]])) refuse_repeated_images(result, is_among_points = is.null(search$queries))
  c(long_links(result, measure), list(
    dims = dims, has_query = !is.null(search$queries), measure = measure, listing = listing,
    labels = search[["labels"]]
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

# A spanning tree keeps its points where a list of neighbours describes its search.
tree_search <- function(edges, info) {
  points <- check_stored_points(info[["points"]], "result")
  labels <- kept_labels(edges, points)
  list(points = points$n, labels = if (!is.null(labels)) pad_omitted(labels, points))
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
