#' Local outlier factors
#'
#' `zlof()` says how much sparser each point's surroundings are than those of its `k` nearest other
#' points. The factor is about 1 inside a cluster, whatever its density, and well above 1 for an outlier.
#'
#' @section Definition:
#' A point's *k-distance* is the distance to its `k`-th neighbour. Its *reach* is the mean, over its
#' neighbours, of the greater of the distance to one and that one's k-distance. Its factor is the
#' mean ratio of its own reach to a neighbour's. Where no distances tie, that equals
#' `dbscan::lof(x, minPts = k + 1)`.
#'
#' **Ties.** A point has exactly `k` neighbours: of several at the k-distance, those of the lowest
#' rows. Breunig and others, and dbscan, take them all.
#'
#' **Piles.** More than `k` copies of a point have a reach of 0, which would make their factors 0 / 0
#' and those of the points around them infinite. Here the copies have the factor 1. To the points
#' around it, a pile counts as being as dense as the densest place that is no pile: it is given the
#' least reach above 0 in the data, or with `by` in its group. If piles are common, as in rounded
#' coordinates, a `k` above their size or `unique()` rows give factors that are easier to compare.
#'
#' @section Memory:
#' One search is enough if the lists of neighbours fit, at 12 bytes for each. Otherwise there are
#' three, which keep only a batch of lists. The result is `identical()` on every device, either way.
#'
#' @inheritSection zknn Distances and ties
#' @inheritParams zknn
#' @param k The number of neighbours, without the point itself.
#' @param by Groups to keep apart: the names of one or more columns, or a vector or data frame with
#'   one value per row. In a group of up to `k` rows, a point's neighbours are all the others.
#'
#' @return A numeric vector with one value per row, under the rows' names. It is `NA` for an omitted
#'   row, and for one that is alone in its group.
#'
#' @references Breunig, Kriegel, Ng and Sander (2000). LOF: identifying density-based local outliers.
#'   *Proceedings of ACM SIGMOD*, 93-104.
#' @seealso [kth_distance()] for the k-distance.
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
