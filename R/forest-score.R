#' How good a forest is
#'
#' Scores a forest's predictions, on new rows or out of bag.
#'
#' | `metric` | Response | Meaning |
#' |---|---|---|
#' | `"accuracy"` | Classes | The share that is classified rightly. The default. |
#' | `"brier"` | Classes | The squared error of the probabilities, summed over the classes: from 0 to 2. |
#' | `"log_loss"` | Classes | Minus the logarithm of the true class's probability, which counts as at least 1e-15. |
#' | `"auc"` | Classes | The area under the ROC curve, averaged over all pairs of classes (Hand and Till 2001). |
#' | `"r2"` | Numbers | R squared. The default. For a constant response, 1 if it is predicted exactly, or else 0. |
#' | `"rmse"`, `"mae"` | Numbers | The root mean squared error, and the mean absolute error. |
#' | `"c_index"` | Survival | Harrell's C of the risks, as from `survival::concordance()`. The default. |
#' | `"integrated_brier"` | Survival | The squared error of the curves, averaged over time. |
#'
#' The last runs from 0 to the 90th percentile of the scored rows' times, in 100 equal steps. At each, a row whose state
#' is known counts by the inverse of the chance of that, from the Kaplan-Meier curve of those rows' censoring.
#'
#' For two classes the Brier score is twice the mean of `(p - y)^2`, which is what ranger reports. Several responses
#' give the mean of their scores.
#'
#' Out of bag, a row counts by its weight times its class's. New rows count by `weights`. If that is not given and the
#' fit took its `weights` or `counts` from a column that `newdata` has too, they count by that column.
#'
#' @param fit A forest from [gpu_forest()].
#' @param newdata A data frame, a matrix or [gpu_data()]. Without it, the score is out of bag.
#' @param y The response, if the forest was fitted without a formula.
#' @param metric One of those below.
#' @param weights One weight for each row, or the name of a column of `newdata`. Out of bag they replace the fit's own.
#' @param cause With competing risks, the name or number of the cause to score. By default C is that of the first, and
#'   the Brier score is the sum over all.
#' @inheritParams gpu_forest
#' @return One number, over the rows that have a response and a prediction. It is `NA` if there are none, and for
#'   `"auc"` if they have only one class, and for `"c_index"` if no event comes before another row's time.
#' @references Hand, D. J. and Till, R. J. (2001). A simple generalisation of the area under the ROC curve for multiple
#'   class classification problems. *Machine Learning* 45, 171-186.
#' @examples
#' fit <- gpu_forest(Species ~ ., iris[c(TRUE, FALSE), ], seed = 1)
#' forest_score(fit, metric = "brier")
#' forest_score(fit, iris[c(FALSE, TRUE), ], metric = "auc")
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
