#' Pairs by bins of distance
#'
#' Counts all pairs by bins of distance, and stores none.
#'
#' @inheritSection zknn Distances and ties
#' @inheritParams zknn
#' @param breaks The edges of the bins, increasing. Pairs at distance 0 are counted only if the
#'   first edge is negative.
#' @param y A second set of points, matched to `x` as `query` is, or `NULL`.
#' @return A data frame with one row per bin and the columns `lower`, `upper` and
#'   `pairs`, the number of pairs with `lower < distance <= upper`. Without `y` each unordered pair
#'   of distinct rows counts once; with it, each row of `x` is paired with each row of `y`. With `by`, the
#'   pairs within all groups are added up.
#'
#' @examples
#' box <- matrix(runif(4000), ncol = 2)
#'
#' # The pair correlation function, which is near 1 for random points
#' bins <- pair_counts(box, seq(0, 0.1, by = 0.02), period = 1)
#' bins$pairs / (choose(nrow(box), 2) * pi * (bins$upper^2 - bins$lower^2))
#' @export
pair_counts <- function(x, breaks, y = NULL, ..., by = NULL, coords = NULL, period = NULL, lonlat = NULL,
                        metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                        device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                        progress = interactive()) {
  check_dots(...)
  breaks <- check_lengths(breaks, "breaks", lowest = -Inf)
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, y, coords, period, lonlat, metric, na, "y", by)
  breaks <- length_among(breaks, sets$x, "breaks")
  if (length(breaks) < 2L || is.unsorted(breaks, strictly = TRUE) || breaks[2L] < 0) {
    abort_input("`breaks` must be two or more increasing lengths; only the first may be negative.")
  }
  pairs <- with_named_rows(sets, native(cpp_pair_counts(sets$x, sets$query, breaks, run)))
  new_result(
    list(lower = breaks[-length(breaks)], upper = breaks[-1L], pairs = pairs), "pair_counts",
    search = describe_search(sets)
  )
}
