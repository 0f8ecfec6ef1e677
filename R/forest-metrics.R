# The metrics of forest_score(). Each takes a result of rows_to_score() with at least one row.

# Dividing by the heaviest keeps sums of weights finite.
unit_weights <- function(weights, rows) if (is.null(weights)) rep(1, rows) else weights / max(weights, 0)

relative_weights <- function(rows) unit_weights(rows$weights, NROW(rows$observed))

# The mean of the `losses` that are known, as a function of the rows' weights.
mean_by_weights <- function(losses) {
  function(weights) {
    counted <- which(!is.na(losses) & weights > 0)
    if (length(counted) == 0L) NA_real_ else mean_by(losses[counted], weights[counted])
  }
}

mean_by <- function(values, weights) {
  if (is.null(weights)) mean(values) else stats::weighted.mean(values, weights / max(weights))
}

# A class that the forest does not know has the probability 0.
share_of_truth <- function(rows) {
  known <- which(rows$observed <= ncol(rows$shares))
  replace(double(length(rows$observed)), known, rows$shares[cbind(known, rows$observed[known])])
}

brier_score <- function(rows) {
  truth <- share_of_truth(rows)
  mean_by((rowSums(rows$shares^2) - truth^2) + (1 - truth)^2, rows$weights)
}

log_loss <- function(rows) mean_by(-log(pmax(share_of_truth(rows), 1e-15)), rows$weights)

# For each ordered pair of classes, the chance that a row of the first has a higher share of the first than a row of the
# second has. Ties count half.
area_under_curve <- function(rows) {
  present <- sort(unique(rows$observed))
  if (length(present) < 2L) {
    return(NA_real_)
  }
  weights <- relative_weights(rows)
  totals <- c(rowsum(weights, rows$observed))
  mean(vapply(seq_along(present), function(first) {
    class <- present[[first]]
    share <- if (class <= ncol(rows$shares)) rows$shares[, class] else double(length(weights))
    level <- data.table::frank(-share, ties.method = "dense")
    at_level <- c(rowsum(weights * (rows$observed == class), level))
    beaten <- (cumsum(at_level) - at_level / 2)[level] / totals[[first]]
    mean((c(rowsum(weights * beaten, rows$observed)) / totals)[-first])
  }, 0))
}

# Dividing by the largest deviation keeps the squares from overflowing or vanishing.
r_squared <- function(rows) {
  observed <- rows$observed
  if (all(observed == observed[[1L]])) {
    return(as.double(all(rows$predicted == observed)))
  }
  deviations <- observed - mean_by(observed, rows$weights)
  unit <- max(abs(deviations))
  weights <- relative_weights(rows)
  1 - sum(weights * ((rows$predicted - observed) / unit)^2) / sum(weights * (deviations / unit)^2)
}

root_mean_square_error <- function(rows) {
  errors <- rows$predicted - rows$observed
  unit <- max(abs(errors))
  if (unit %in% c(0, Inf)) unit else unit * sqrt(mean_by((errors / unit)^2, rows$weights))
}

mean_absolute_error <- function(rows) mean_by(abs(rows$predicted - rows$observed), rows$weights)

# The extremes and quartiles.
five_numbers <- function(values, weights) {
  found <- stats::quantile(values)
  if (!is.null(weights)) {
    sorted <- order(values)
    reached <- cumsum(weights[sorted] / max(weights))
    found[2:4] <- values[sorted][findInterval(1:3 / 4 * max(reached), reached, left.open = TRUE) + 1L]
  }
  found
}
