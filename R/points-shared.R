#' Shared nearest neighbours
#'
#' `shared_neighbours()` takes a result of [zknn()], and measures for each pair of neighbours how much their
#' neighbourhoods overlap. Two points in one cluster share most of their neighbours, while a chance pair between two
#' clusters shares few. The result is the graph on which single cells are usually clustered, and [as_igraph()] hands it
#' to igraph for that.
#'
#' A point's neighbourhood is the point itself and its neighbours in `result`. It therefore has `k + 1` points, or `k`
#' if the search had `self = TRUE`, or fewer if `max_dist` or `by` left the point with fewer neighbours. Two points are
#' a pair if either is a neighbour of the other.
#'
#' @inheritParams zknn
#' @param result A result of [zknn()] without `query`, in either shape.
#' @param min_share Pairs whose `share` is less than this are left out.
#' @return A data frame with a row for each pair, sorted by `from` and then by `to`:
#'   * `from`, `to`: the rows of the two points, with `from < to`.
#'   * `share`: the number of points that are in both neighbourhoods, divided by the number that are in either (the
#'     Jaccard index).
#' @references Jarvis, R. A. and Patrick, E. A. (1973). Clustering using a similarity measure based on shared near
#'   neighbors. *IEEE Transactions on Computers*, C-22, 1025-1034.
#' @seealso `vignette("images")`
#' @examples
#' shared <- shared_neighbours(zknn(iris[1:4], k = 15))
#' summary(shared)
#'
#' # Pairs within a species share more than pairs across species
#' tapply(shared$share, iris$Species[shared$from] == iris$Species[shared$to], mean)
#' @export
shared_neighbours <- function(result, min_share = 0, ..., device = getOption("zforest.device", "auto"),
                              threads = getOption("zforest.threads"), progress = interactive()) {
  check_dots(...)
  info <- result_info(result, "zknn")
  refuse_across(info, "`shared_neighbours()`")
  n <- stored_search_dims(info[["search"]])[2L]
  if (!is.null(info$search$queries)) {
    abort_input("Neighbourhoods are shared among one set of points: search without `query`.")
  }
  min_share <- check_number(min_share, "min_share", max = 1)
  run <- run_settings(device, threads, progress)
  require_memory(24 * n, "The overlaps are indexed by every point, linked or not.")
  from <- if (!is.matrix(result$to)) result$from
  found <- native(cpp_shared_neighbours(from, result$to, n, min_share, run))
  new_result(
    stats::setNames(found, c("from", "to", "share")), "shared_neighbours",
    search = info$search, k = info$k, min_share = min_share
  )
}

summarise_result.shared_neighbours <- function(result, info) {
  n <- info$search$points
  isolated <- sum(tabulate(result$from, n) + tabulate(result$to, n) == 0L) - info$search$omitted
  figures <- list(pairs = nrow(result), isolated = isolated, share = spread_of(result$share))
  new_summary(figures, result, c(
    count_of(figures$pairs, "pair"),
    if (isolated > 0L) paste("In no pair:", format_count(isolated)),
    spread_line("Share", figures$share)
  ))
}

#' @rdname plot.zfof
#' @export
plot.shared_neighbours <- function(x, col = NULL, ...) {
  result_info(x, "shared_neighbours", "x")
  # Shares take few values, which even bins would comb.
  shares <- sort(unique(x$share))
  edges <- if (length(shares) %in% 2:60) {
    middles <- (shares[-1L] + shares[-length(shares)]) / 2
    c(2 * shares[1L] - middles[1L], middles, 2 * shares[length(shares)] - middles[length(middles)])
  } else {
    0:40 / 40
  }
  heights <- tabulate(findInterval(x$share, edges, rightmost.closed = TRUE), length(edges) - 1L)
  plot_bins(edges[-length(edges)], edges[-1L], heights, list(xlab = "Share", ylab = "Pairs"), col, list(...))
  invisible(x)
}
