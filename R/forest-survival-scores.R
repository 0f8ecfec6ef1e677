# Harrell's C and the integrated Brier score.

target_metrics.survival_target <- function(target) list(c_index = NULL, integrated_brier = NULL)

score_table.survival_target <- function(target, fit, table, observed, weights, metric, cause, settings) {
  weights <- replace(unit_weights(weights, nrow(observed)), incomplete_rows(observed), 0)
  loss <- loss_by_weights(target, fit, leaf_query(fit, table), observed, weights, metric, cause, settings)(weights)
  if (metric == "c_index") 1 - loss else loss
}

loss_by_weights.survival_target <- function(target, fit, query, observed, weights, loss, cause = NULL, settings) {
  if (!identical(loss, "integrated_brier")) {
    risks <- matrix(leaf_means(fit, query, settings), ncol = count_causes(target))[, cause %||% 1L]
    concordance <- concordance_by_weights(observed, risks, cause %||% 1L)
    return(function(weights) 1 - concordance(weights))
  }
  incidence <- function(times) mean_curves(query, "incidence", times, settings)
  mean_by_weights(brier_by_row(incidence, observed, weights, cause %||% seq_len(count_causes(target))))
}

# A function of the rows' weights. Other causes count as censoring, and rows that lack a value are left out.
concordance_by_weights <- function(observed, risks, cause) {
  known <- which(!is.na(risks + observed[, 1L] + observed[, 2L]))
  rows <- known[order(observed[known, 1L])]
  outcomes <- list(
    times = observed[rows, 1L], events = as.integer(observed[rows, 2L] == cause),
    risks = as.integer(data.table::frankv(risks[rows], ties.method = "dense"))
  )
  function(weights) native(cpp_concordance(c(outcomes, list(weights = weights[rows]))))
}

# Each row's squared error in the `incidence(times)` of some `causes`, averaged over the time from 0 to the 90th
# percentile of the observed times. A row counts while its state is known, by the inverse of the chance of that (Graf
# and others 1999). It is NA for a row of weight 0.
brier_by_row <- function(incidence, observed, weights, causes) {
  count <- nrow(observed)
  scored <- which(weights > 0)
  if (length(scored) == 0L) {
    return(rep(NA_real_, count))
  }
  time <- observed[scored, 1L]
  status <- observed[scored, 2L]
  table <- life_table(cbind(time, status), weights[scored])
  # An event comes before a censoring at the same time.
  followed <- cumprod(c(1, 1 - share_of(table$censored, table$at_risk - table$events)))
  inverse <- ifelse(followed > 0, 1 / followed, 0)
  horizon <- table$time[[sum(table$at_risk > table$at_risk[[1L]] * (0.1 + 1e-12))]]
  steps <- 100L
  times <- (seq_len(steps) - 0.5) / steps * horizon
  predicted <- incidence(times)
  dim(predicted) <- c(count, length(predicted) / count)
  once_ended <- inverse[table$line] * (status > 0)
  until_then <- inverse[findInterval(times, table$time) + 1L]
  sums <- 0
  for (step in seq_len(steps)) {
    ended <- time <= times[[step]]
    counted <- ended * once_ended + (!ended) * until_then[[step]]
    for (cause in causes) {
      sums <- sums + counted * ((ended & status == cause) - predicted[scored, (cause - 1L) * steps + step])^2
    }
  }
  replace(rep(NA_real_, count), scored, sums / steps)
}
