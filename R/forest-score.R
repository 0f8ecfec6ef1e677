#' How good a forest is
#'
#' Measures how well a forest predicts, as one number. Give it rows that the forest has not seen, with their response.
#' Without them it scores the out-of-bag predictions, in which each training row is predicted by the trees that were
#' grown without it. A causal forest has no score, because no row's own effect is ever observed.
#'
#' @section Metrics:
#' | `metric` | Response | Better is | Meaning |
#' |---|---|---|---|
#' | `"accuracy"` | Classes | Higher | The share of rows that are classified rightly. The default. |
#' | `"brier"` | Classes | Lower | The mean squared error of the probabilities, summed over the classes: from 0 to 2. |
#' | `"log_loss"` | Classes | Lower | The mean of minus the logarithm of the true class's probability. |
#' | `"auc"` | Classes | Higher | The area under the ROC curve. |
#' | `"r2"` | Numbers | Higher | R squared: the share of the response's variance that is explained. The default. |
#' | `"rmse"` | Numbers | Lower | The root mean squared error. |
#' | `"mae"` | Numbers | Lower | The mean absolute error. |
#' | `"c_index"` | Survival | Higher | Harrell's C, as from `survival::concordance()`. The default. |
#' | `"integrated_brier"` | Survival | Lower | The squared error of the predicted curves, averaged over time. |
#'
#' For two classes the Brier score is twice the mean of `(p - y)^2`, and so twice what ranger reports. In the log loss,
#' a probability counts as at least 1e-15. With more than two classes, the area under the curve is averaged over all
#' pairs of them (Hand and Till 2001). For a constant response, R squared is 1 if it is predicted exactly, and
#' otherwise 0. A forest of several responses gets the mean of their scores.
#'
#' Harrell's C looks at the pairs of rows in which one is known to have had its event first. It is the share of those
#' pairs in which that row has the higher predicted risk, so guessing gives 0.5.
#'
#' The integrated Brier score covers the time from 0 to the 90th percentile of the scored rows' times, in 100 equal
#' steps. At each step it uses the rows that have not been censored by then. To make up for the others, each is weighted
#' by the inverse of its chance of that, which comes from a Kaplan-Meier curve of the censoring in the scored rows.
#'
#' @param fit A forest from [gpu_forest()].
#' @param newdata The rows to score, as a data frame, a matrix or [gpu_data()]. After a fit with a formula, it must hold
#'   the response too. Without it, the score is out of bag.
#' @param y The response of `newdata`, if the forest was fitted without a formula.
#' @param metric The name of a metric from the table below.
#' @param weights How much each row counts, as a vector or the name of a column of `newdata`. If the fit took its
#'   `weights` or `counts` from a column, and `newdata` has that column, it is used by default. Otherwise new rows count
#'   equally. Out of bag, the default is the fit's `weights` times its `class_weights`.
#' @param cause With competing risks, the name or number of the cause to score. By default C is that of the first cause,
#'   and the Brier score is the sum over all causes.
#' @inheritParams gpu_forest
#' @return One number, computed from the rows that have both a response and a prediction. It is `NA` if there are no
#'   such rows. `"auc"` is also `NA` if they all have one class, and `"c_index"` if no event comes before another row's
#'   time.
#' @seealso [summary.gpu_forest()] for a fuller report, and [forest_importance()] for what each predictor adds to the
#'   score.
#' @references Hand, D. J. and Till, R. J. (2001). A simple generalisation of the area under the ROC curve for multiple
#'   class classification problems. *Machine Learning* 45, 171-186.
#' @examples
#' fit <- gpu_forest(Species ~ ., iris[c(TRUE, FALSE), ], seed = 1)
#'
#' # Out of bag, and then on the other half of the flowers.
#' forest_score(fit, metric = "brier")
#' forest_score(fit, iris[c(FALSE, TRUE), ], metric = "brier")
#' @export
forest_score <- function(fit, newdata, ..., y = NULL, device = getOption("zforest.device", "auto"),
                         threads = getOption("zforest.threads"), progress = interactive(), metric = NULL,
                         weights = NULL, cause = NULL) {
  check_dots(...)
  fit <- read_forest(fit)
  require_feature(fit$target, "scores", "forest_score()")
  metrics <- names(target_metrics(fit$target))
  metric <- read_metric(metric %||% metrics[[1L]], metrics, fit, "metric")
  cause <- read_cause(cause, fit$target)
  settings <- run_settings(device, threads, progress)
  if (missing(newdata)) {
    require_out_of_bag(fit, "Scoring without `newdata`")
    given <- row_arguments(environment(), NULL, arguments = "weights")
    weights <- given$weights %||% given$counts
    weights <- if (is.null(weights)) scoring_weights(fit) else training_weights(fit, weights)
    return(score_table(fit$target, fit, NULL, fit$y, weights, metric, cause, settings))
  }
  table <- fit_table(fit, newdata, "newdata")
  observed <- new_response(fit, newdata, y, table$rows, "newdata")$y
  weights <- new_weights(scoring_arguments(fit, environment(), newdata), table$rows, incomplete_rows(observed))
  score_table(fit$target, fit, table, observed, weights, metric, cause, settings)
}

score_table.forest_target <- function(target, fit, table, observed, weights, metric, cause, settings) {
  with_shares <- metric %in% share_metrics
  if (is.null(table)) {
    return(score_of(target, scored_rows(fit, with_shares, settings, weights), metric))
  }
  predicted <- predict_table(fit, table, if (with_shares) "prob" else "response", NULL, settings)
  rows <- if (with_shares) {
    rows_to_score(NULL, matrix(predicted, table$rows), observed, weights)
  } else {
    rows_to_score(decode_predictions(target, predicted), NULL, observed, weights)
  }
  score_of(target, rows, metric)
}

# The metrics that judge probabilities.
share_metrics <- c("brier", "log_loss", "auc")

# `value` is one of the `metrics` that suit the fit.
read_metric <- function(value, metrics, fit, name) {
  if (is_string(value) && is.na(pmatch(value, metrics))) {
    abort_input(
      "`", name, " = ", encodeString(value, quote = "\""), "` does not fit a response of ",
      target_traits(fit$target)$holds, ". Use one of ", toString(encodeString(metrics, quote = "\"")), "."
    )
  }
  if (!is_string(value)) abort_argument(name, "one name", value)
  check_choice(value, metrics, name)
}

# The weights of the training rows, from some that were given for the user's table.
training_weights <- function(fit, weights) {
  weights <- read_row_numbers(weights, "weights", count_sources(fit), fit$omitted)
  if (!any(weights > 0)) abort_input("`weights` must not all be 0.")
  if (is.null(fit$counts)) weights else rep.int(weights, fit$counts)
}

# What each new row counts for, which is its weight times its count, or NULL if they count equally.
new_weights <- function(given, rows, unscored) {
  factors <- Filter(Negate(is.null), given[c("weights", "counts")])
  if (length(factors) == 0L) {
    return(NULL)
  }
  weights <- Reduce(`*`, Map(read_row_numbers, factors, names(factors), rows, list(unscored)))
  if (length(weights) > 0L && !any(weights > 0)) abort_input("`weights` must not all be 0.")
  replace(pad_rows(weights, unscored), unscored, 0)
}

# What a metric takes: decoded predictions, the classes' shares, the rows of `y` and their weights, for the rows that
# count. Either of the first two may be NULL. The weights are NULL if they are equal.
rows_to_score <- function(predicted, shares, observed, weights) {
  unscored <- c(incomplete_rows(predicted %||% shares), incomplete_rows(observed), which(weights == 0))
  rows <- list(predicted = predicted, shares = shares, observed = observed, weights = weights)
  rows <- lapply(rows, drop_rows, unscored)
  rows["weights"] <- list(if (are_uneven(rows$weights)) rows$weights)
  rows
}

score_of <- function(target, rows, metric = 1L) {
  if (length(rows$observed) == 0L) NA_real_ else target_metrics(target)[[metric]](rows)
}
