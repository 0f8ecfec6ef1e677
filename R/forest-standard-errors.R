# Standard errors of predictions. The library estimates each variance without bias, as a ratio to the variance between
# the trees. With few trees those estimates are noisy, and many are negative, so here each is drawn towards the others.

#' @name forest_algorithm
#' @section Standard errors:
#' `predict(type = "se")` uses the infinitesimal jackknife of Wager, Hastie and Efron (2014). For each training row or
#' cluster, it takes the covariance across the trees between that row's draws and the trees' predictions. The variance
#' of the forest's prediction is the sum of the squares of those covariances. Without replacement, each covariance is
#' first divided by the row's chance of being left out. Each square is replaced by an unbiased estimate of it, which
#' removes the bias that comes from having only finitely many trees. The trees' predictions are rounded for this to 253
#' steps of their own range.
#'
#' The estimate is still noisy. With \eqn{n} rows and \eqn{B} trees, its noise is about \eqn{\sqrt{2 n} / B}{sqrt(2 n) /
#' B} times the variance between the trees' predictions. So each estimate is divided by that variance, and the resulting
#' ratios are drawn towards each other. The true ratios of the rows in one call are taken to be log-normal, with a
#' centre and a spread that are learnt from those rows. Each row then gets its posterior mean.
#'
#' The call warns if the noise is more than three times the mean ratio, and also more than three times the ratio that is
#' usual for so many training rows. The warning names the number of trees at which the noise would be no larger than the
#' ratio. Where all trees agree on a row, the variance between them is computed as if one tree differed by the
#' response's standard deviation, or by 1 for a probability.
NULL

standard_errors <- function(fit, table, settings) {
  require_out_of_bag(fit, "`type = \"se\"`")
  found <- native(cpp_jackknife(native_model(fit), table, native_response(fit), NROW(fit$y), fit$options, settings))
  if (table$rows == 0L) {
    return(double())
  }
  # In these units a true ratio is the share of the trees' variance that single rows explain, so it is at most 1.
  unit <- max(found$growing / 4, 1e-12)
  noise <- sqrt(found$fixed) / unit / fit$trees
  varies <- found$spreads > 0
  usual <- usual_ratio(found$fixed / 2 / unit^2)
  ratios <- rep(usual, length(varies))
  if (any(varies)) {
    ratios[varies] <- calibrate_ratios(found$ratios[varies] / unit, noise, usual, fit$trees)
    ratios[!varies] <- mean(ratios[varies])
    warn_of_few_trees(noise / max(mean(ratios), usual), fit)
  }
  if (!all(varies)) {
    found$spreads[!varies] <- rep(response_spreads(fit$target, fit) / sqrt(fit$trees), each = table$rows)[!varies]
  }
  found$spreads * sqrt(ratios * unit)
}

# The mean ratio of full-depth forests on so many rows, as simulated on Friedman's tables of 100 to 16,000. It matters
# only if a call's own rows say little.
usual_ratio <- function(rows) 0.025 * (500 / max(rows, 2))^0.3

calibrate_ratios <- function(ratios, noise, usual, trees) {
  truths <- exp(seq(log(usual / 150), log(2), length.out = 160L))
  # The last term blurs each truth into its neighbours on the grid.
  deviations <- sqrt(noise^2 + 4 * truths / trees + (0.04 * truths)^2)
  likelihoods <- function(found) {
    logs <- stats::dnorm(outer(truths, found, `-`) / deviations, log = TRUE) - log(deviations)
    exp(t(logs) - apply(logs, 2L, max))
  }
  laws <- expand.grid(centre = seq(log(usual) - 3, 0.2, by = 0.125), spread = c(0.2, 0.3, 0.45, 0.65, 0.9, 1.3))
  priors <- t(stats::dnorm(outer(laws$centre, log(truths), `-`) / laws$spread))
  priors <- sweep(priors, 2L, colSums(priors), `/`)
  # All rows share the same trees and so much of their noise. More than a hundred would overstate the evidence.
  typical <- stats::quantile(ratios, stats::ppoints(min(length(ratios), 100L)), names = FALSE, type = 1L)
  evidence <- colSums(log(likelihoods(typical) %*% priors + 1e-300))
  # Forests of large leaves lie far above the usual ratio, up to 1, so a tenth of the belief is spread evenly up there.
  offsets <- laws$centre - log(usual) + 0.2
  belief <- 0.9 * stats::dnorm(offsets, 0, 0.6) + 0.1 * (offsets > 0) / max(offsets)
  evidence <- evidence + log(belief) + stats::dnorm(log(laws$spread / 0.45), 0, 0.5, log = TRUE)
  prior <- c(priors %*% exp(evidence - max(evidence))) + 1e-12

  knots <- sort(unique(c(typical, seq(min(ratios), max(ratios), length.out = 200L))))
  moments <- likelihoods(knots) %*% cbind(prior, prior * truths)
  means <- moments[, 2L] / moments[, 1L]
  if (length(knots) == 1L) rep(means, length(ratios)) else stats::approx(knots, means, ratios, rule = 2L)$y
}

# `excess` is the noise over the mean ratio, and falls as the trees grow in number.
warn_of_few_trees <- function(excess, fit) {
  if (excess <= 3) {
    return(invisible())
  }
  enough <- excess * fit$trees
  step <- 10^floor(log10(enough))
  units <- if (is.null(fit$clusters)) count_of(NROW(fit$y), "training row") else count_of(max(fit$clusters), "cluster")
  warn(
    "With ", count_of(fit$trees, "tree"), " for ", units, ", the standard errors are mostly noise. About ",
    format_count(ceiling(enough / step) * step), " trees would do: see `add_trees()`.",
    class = "zforest_few_trees"
  )
}
