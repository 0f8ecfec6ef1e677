#' Pairs by bins of distance
#'
#' `pair_counts()` makes a histogram of the distances between all pairs of points, without storing any pair. It is the
#' basis of Ripley's K, of the radial distribution function g(r) of a liquid, and of the correlation function of
#' galaxies.
#'
#' For surveys, it can also weight the pairs, and bin them a second way by how they lie relative to a line of sight.
#'
#' @section Weights:
#' The weight of a pair is the product of the weights of its two points, and the column `weight` is the sum of those in
#' each bin. Nothing is rounded on the way, so the result is the double nearest to the true sum, however much the terms
#' cancel. It is infinite only if the true sum is too large for a double. It is therefore the same on every device, and
#' may differ in its last digits from what [sum()] gives. A row of weight 0 still counts in `pairs`.
#'
#' @section The line of sight:
#' A pair's *depth* is how far apart its two points are along the line of sight, without a sign. Its *mu* is its depth
#' divided by its distance, which is the cosine of its angle to the line of sight, from 0 to 1. Astronomers write the
#' depth as pi, and the separation across the line as r_p. `sight` chooses the line:
#'
#' * `sight = "axis"` looks along the last column, as a distant observer of a simulation does. It works in open or
#'   periodic space, with 2 to 8 columns (7 with `by`). With time as the last column, the counts are those of a
#'   space-time K function.
#' * `sight = "midpoint"` looks from the origin to the middle of each pair, as in a survey with the observer at the
#'   origin. It needs 2 or 3 columns, and space that is not periodic. A pair whose middle is the origin counts as lying
#'   along its line of sight.
#'
#' Bins normally exclude their lower edge. But with `depth_breaks` or `mu_breaks`, a first edge of 0 belongs to its bin,
#' so that pairs exactly along or exactly across the line of sight are counted. Two points at the same place still count
#' only if `breaks` start below 0, and their depth and mu are 0.
#'
#' @section Time:
#' Plain counts are quick where the bins are wide, because whole blocks of points are counted at once. With weights or a
#' line of sight, the time grows with the number of pairs that the bins reach. Each pair then takes several times as
#' long in more than 3 columns, or in a `cell` whose angles are not right angles.
#'
#' @inheritParams zknn
#' @inheritParams zradius
#' @param breaks The edges of the bins of distance, in increasing order. Pairs at distance 0 are counted only if the
#'   first edge is negative. With `depth_breaks`, these edges bin the separation across the line of sight instead.
#' @param y A second set of points, to count the pairs between `x` and `y` rather than those within `x`. Its columns are
#'   matched to those of `x` as a `query` is in [zknn()].
#' @param weights,y_weights The weights of the rows of `x` and of `y`: a finite number for each row, or the name of a
#'   column. Such a column is not used as a coordinate, unless `coords` names it. If only one set has weights, those of
#'   the other are 1. With `na = "omit"`, a row whose weight is missing is left out.
#' @param depth_breaks,mu_breaks The edges of a second set of bins, in increasing order. `depth_breaks` are lengths
#'   along the line of sight, from 0 up, and `mu_breaks` are cosines of the angle to it, from 0 to 1. Give at most one
#'   of the two.
#' @param sight The line of sight for `depth_breaks` or `mu_breaks`: see "The line of sight".
#'
#' @return A data frame with a row for each bin:
#'   * `lower`, `upper`: the edges of the bin.
#'   * `depth_lower` and `depth_upper`, or `mu_lower` and `mu_upper`: the edges of the second bin, if you asked for one.
#'     These bins include their upper edges too. There is then a row for each combination of bins, and the second bin
#'     varies fastest.
#'   * `pairs`: the number of pairs with `lower < distance <= upper`.
#'   * `weight`: the total weight of those pairs, if there are weights.
#'
#'   Without `y`, each pair of two different rows counts once, not once in each direction. With `y`, each row of `x` is
#'   paired with each row of `y`. With `by`, the pairs within all the groups are added together.
#'
#' @seealso [zcount()] counts the neighbours of each point, and [zradius()] lists the pairs themselves. [zknn()] says
#'   how distances are measured.
#' @examples
#' # The pair correlation function, which is near 1 for random points
#' box <- matrix(runif(6000), ncol = 3)
#' bins <- pair_counts(box, seq(0, 0.2, by = 0.04), period = 1)
#' bins$pairs / (choose(nrow(box), 2) * 4 / 3 * pi * (bins$upper^3 - bins$lower^3))
#'
#' # The mark correlation: do earthquakes that are close together have like magnitudes?
#' marks <- quakes$mag - mean(quakes$mag)
#' bins <- pair_counts(quakes[c("long", "lat")], 1e3 * 2^(3:8), weights = marks, lonlat = TRUE)
#' bins$weight / bins$pairs / var(marks)
#'
#' # Clumps that are stretched along the line of sight, as galaxies' velocities stretch clusters
#' centres <- matrix(runif(300, 100, 200), ncol = 3)[rep(1:100, 30), ]
#' galaxies <- (centres + rnorm(9000)) * (1 + rnorm(3000, sd = 0.015))
#' plot(pair_counts(galaxies, 0:10, depth_breaks = 0:20, sight = "midpoint"))
#' pair_counts(galaxies, c(0, 5, 10), mu_breaks = 0:4 / 4, sight = "midpoint")
#' @export
pair_counts <- function(x, breaks, y = NULL, ..., weights = NULL, y_weights = NULL, depth_breaks = NULL,
                        mu_breaks = NULL, sight = c("axis", "midpoint"), by = NULL, coords = NULL, period = NULL,
                        cell = NULL, images = c("nearest", "all"), lonlat = NULL,
                        metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                        device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                        progress = interactive()) {
  check_dots(...)
  breaks <- check_lengths(breaks, "breaks", lowest = -Inf)
  run <- run_settings(device, threads, progress)
  if (is.null(y) && !is.null(y_weights)) abort_input("`y_weights` needs `y`. The weights of `x` are `weights`.")
  given <- list(x = columns_beside(weights, x, "weights", "x"), y = columns_beside(y_weights, y, "y_weights", "y"))
  taken <- list(x = given$x$names, query = given$y$names)
  sets <- resolve_points(x, y, coords, period, lonlat, metric, na, "y", by, cell = cell, taken = taken)
  bins <- pair_bins(breaks, depth_breaks, mu_breaks, sight, sets$x)
  image_reach <- reach_among_images(bins, images, sets$x)
  first <- with_pair_weights(sets$x, given$x, na, "`weights`", "x")
  second <- with_pair_weights(sets$query, given$y, na, "`y_weights`", "y")
  sets[c("x", "query")] <- list(first$points, second$points)
  weights <- list(x = first$weights, y = second$weights)
  totals <- withCallingHandlers(
    with_named_rows(sets, native(cpp_pair_counts(sets$x, sets$query, bins, weights, image_reach, run))),
    # The engine finds out that a weight is bad far sooner than R could, and this then says which.
    zforest_input_error = function(condition) {
      refuse_not_finite(weights$x, sets$x, "`weights`", "x")
      refuse_not_finite(weights$y, sets$query, "`y_weights`", "y")
    }
  )
  pair_counts_result(bins, totals, sets)
}

pair_counts_result <- function(bins, totals, sets) {
  inner <- bins[["second_breaks"]]
  each <- max(length(inner) - 1L, 1L)
  columns <- lapply(list(lower = bins$breaks[-length(bins$breaks)], upper = bins$breaks[-1L]), rep, each = each)
  if (is.null(inner)) {
    return(new_result(c(columns, totals), "pair_counts", search = describe_search(sets)))
  }
  columns[paste0(bins$second, c("_lower", "_upper"))] <-
    lapply(list(inner[-length(inner)], inner[-1L]), rep_len, length(totals$pairs))
  new_result(c(columns, totals), "pair_counts", search = describe_search(sets), sight = bins$sight)
}

# "depth" or "mu", or NULL for a result with one binning.
second_binning <- function(result) {
  own <- attr(result, "zforest")$own %||% names(result)
  Find(function(name) paste0(name, "_upper") %in% own, c("depth", "mu"))
}

has_pair_weights <- function(result) "weight" %in% (attr(result, "zforest")$own %||% names(result))

describe_sight <- function(second, sight) {
  paste0(
    if (second == "depth") ", across and along " else ", by distance and cosine to ",
    if (sight == "axis") "the last axis" else "the line of sight"
  )
}
