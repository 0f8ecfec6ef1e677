#' Local outlier factors
#'
#' `zlof()` scores how much of an outlier each point is, by comparing the density around it with the density around its
#' `k` nearest neighbours. The score, or *factor*, is about 1 inside a cluster, however tight or loose that cluster is.
#' It is well above 1 for a point that is more isolated than its neighbours are.
#'
#' @section Definition:
#' A point's *k-distance* is the distance to its `k`-th neighbour. For each of a point's neighbours, take the distance
#' to that neighbour or the neighbour's own k-distance, whichever is greater. The mean of these is the point's *reach*,
#' which is large where points are sparse. The factor is the point's own reach divided by a neighbour's reach, averaged
#' over its neighbours. Where no distances tie, that equals `dbscan::lof(x, minPts = k + 1)`.
#'
#' **Ties.** A point has exactly `k` neighbours, which are those that [zknn()] finds. If several points tie for the last
#' place, the earliest rows are taken, whereas Breunig and others, and the dbscan package, take them all.
#'
#' **Duplicates.** If more than `k` rows lie at one place, their reach is 0. By the definition, their factors would be 0
#' / 0, and those of the points around them infinite. Instead, the duplicates get the factor 1. When the points around
#' them are scored, the duplicates count as having the smallest reach above 0 in the data (with `by`, in their own
#' group). If such piles are common, as with rounded coordinates, you get factors that are easier to compare by choosing
#' a `k` above the size of the piles, or by scoring only the `unique()` rows.
#'
#' @section Memory:
#' If the lists of neighbours fit in memory, at 12 bytes for each neighbour, one search is enough. Otherwise `zlof()`
#' searches three times, and keeps only a batch of the lists at once. The result is `identical()` either way, and on
#' every device.
#'
#' @inheritParams zknn
#' @param k The number of neighbours to compare each point with, not counting the point itself.
#' @param by Groups of rows to score separately. Give the names of one or more columns, or a vector or data frame with a
#'   value for each row. In a group of up to `k` rows, a point's neighbours are all the others.
#'
#' @return A numeric vector with the factor of each row of `x`, named by the row names. It is `NA` for a row that was
#'   omitted, and for one that is alone in its group.
#'
#' @references Breunig, Kriegel, Ng and Sander (2000). LOF: identifying density-based local outliers.
#'   *Proceedings of ACM SIGMOD*, 93-104.
#' @seealso [kth_distance()] gives the k-distance itself, and [zhdbscan()] gives another score for outliers.
#' @examples
#' factors <- zlof(faithful, k = 10)
#' faithful[order(-factors)[1:3], ]
#'
#' # Earthquakes that stand apart from the swarms around them
#' apart <- zlof(quakes, k = 20, coords = c("long", "lat"), lonlat = TRUE)
#' plot(lat ~ long, quakes, cex = apart / 2, col = ifelse(apart > 2, "red", "grey"))
#' @export
zlof <- function(x, k, ..., by = NULL, coords = NULL, period = NULL, cell = NULL, lonlat = NULL,
                 metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                 device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                 progress = interactive()) {
  check_dots(...)
  if (missing(k)) abort_input("`k` is missing, and has no default.")
  k <- check_count(k, "k")
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, NULL, coords, period, lonlat, metric, na, by = by, cell = cell)
  check_enough_points(sets, k, self = FALSE)
  found <- with_named_rows(sets, native(cpp_lof(sets$x, k_within_groups(k, sets$x), run)))
  factors <- if (is.null(found$piled)) found$factor else factors_with_piles(found, sets$x[["by"]])
  with_labels(pad_omitted(factors, sets$x), sets)
}

# The library leaves out the ratios to the neighbours that are in piles, and gives their share as `piled`.
factors_with_piles <- function(found, groups) {
  reach <- found$reach
  near <- which(found$piled > 0 & reach > 0)
  spread <- which(reach > 0)
  least <- if (is.null(groups)) {
    min(reach[spread], Inf)
  } else {
    ascending <- spread[order(reach[spread], method = "radix")]
    reach[ascending][match(groups[near], groups[ascending])]
  }
  factors <- found$factor
  factors[near] <- factors[near] + found$piled[near] * (reach[near] / least)
  replace(factors, which(reach == 0), 1)
}
