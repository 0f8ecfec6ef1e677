#' The average effect of a treatment
#'
#' Estimates the average effect of the treatment over the training rows of a causal forest, or over groups of them, with
#' a confidence interval. Use it instead of averaging the forest's predictions, whose mean has their bias.
#'
#' Each row's out-of-bag effect is corrected by the part of its outcome that the forest did not explain. The correction
#' is larger for a row whose treatment was unlikely. The result is *doubly robust*: it is right if either the chances of
#' treatment (the propensities) or the outcomes are modelled well. [forest_algorithm] has the formulas. The fit's
#' `weights` and `clusters` are taken into account, and the interval comes from Student's t distribution.
#'
#' Choose any groups before you look at the results, and define them only by what was known before the treatment.
#' Otherwise the intervals do not hold.
#'
#' @param fit A forest from [gpu_causal_forest()].
#' @param target Which rows to average over:
#'   * `"all"`: every row.
#'   * `"treated"`: the rows that were treated. The treatment must be binary.
#'   * `"overlap"`: every row, weighted by how uncertain its treatment was. Choose this if some propensities are near 0
#'     or 1, which makes the other two unstable.
#' @param by The groups to average within. Give a predictor's name, quoted or bare, or a vector with a value for each
#'   row of the training data. Each distinct value is a group, and so are the missing values.
#' @param x A result of `average_effect()`.
#' @param ... Graphical parameters.
#' @return A data frame with one row, or with `by` one row for each group:
#'   * With `by`, the first column holds the group's value.
#'   * `estimate`, `se`: the average effect and its standard error.
#'   * `lower`, `upper`: the ends of its 95% confidence interval.
#'
#'   A group in which all rows had the same treatment gets `NA`. `plot()` draws each estimate with its interval.
#' @seealso [predict.gpu_causal_forest()] for the effects of single rows.
#' @examples
#' # Guinea pigs' teeth grew less with ascorbic acid (VC) than with orange juice (OJ),
#' # except at the highest dose.
#' fit <- gpu_causal_forest(len ~ dose, ToothGrowth, supp, propensity = 0.5, seed = 1)
#' average_effect(fit)
#' plot(average_effect(fit, by = dose))
#' @export
average_effect <- function(fit, target = c("all", "treated", "overlap"), by = NULL) {
  fit <- read_forest(fit)
  require_feature(fit$target, "effects", "average_effect()")
  target <- check_choice(target, c("all", "treated", "overlap"))
  if (target == "treated" && is.null(fit$target$arms)) abort_input("`target = \"treated\"` needs a binary treatment.")
  group <- if (!missing(by)) read_effect_groups(fit, environment())
  if (target != "overlap") warn_of_poor_overlap(fit, c(target == "all", TRUE))
  weights <- training_shares(fit)
  scores <- effect_scores(fit, target, weights)
  counted <- which(weights > 0)
  values <- if (!is.null(group)) sort(unique(group[[1L]][counted]), na.last = TRUE, method = "radix")
  parts <- if (is.null(group)) list(counted) else split(counted, match(group[[1L]][counted], values))
  found <- data.table::rbindlist(lapply(parts, function(rows) {
    has_both_arms <- any(fit$study$treatment[rows] != fit$study$treatment[[rows[[1L]]]])
    ratio_estimate(scores$above[rows], scores$below[rows] * has_both_arms, weights[rows], fit$clusters[rows])
  }))
  reach <- stats::qt(0.975, found$freedom) * found$se
  estimate <- found$estimate
  columns <- list(estimate = estimate, se = found$se, lower = estimate - reach, upper = estimate + reach)
  if (!is.null(group)) columns <- c(stats::setNames(list(values), names(group)), columns)
  structure(list2DF(columns), class = c("average_effect", "data.frame"), response = own(fit$response))
}

# A list of one named vector, with a value for each training row, or NULL.
read_effect_groups <- function(fit, frame) {
  predictors <- decode_table(fit$training, fit$schema, NULL)
  given <- tryCatch(row_argument(frame, "by", predictors), zforest_input_error = function(error) {
    abort_input(conditionMessage(error), " A fit keeps only its predictors, so give any other column as a vector.")
  })
  if (is.null(given$values)) {
    return(NULL)
  }
  values <- response_column(given$values)
  if (column_kind(values) == "" || !is.null(dim(values)) || !length(values) %in% c(count_sources(fit), length(fit$y))) {
    wanted <- paste("a predictor's name, or", count_of(count_sources(fit), "value"), "(one for each row)")
    abort_argument("by", wanted, given$values)
  }
  name <- setdiff(given$column, c("estimate", "se", "lower", "upper"))
  stats::setNames(list(if (length(values) > length(fit$y)) values[-fit$omitted] else values), c(name, "group")[[1L]])
}

# The out-of-bag effects. Their mean stands in for any that is missing, which the correction by residuals allows.
known_effects <- function(fit) {
  effects <- decode_predictions(fit$target, out_of_bag(fit))
  replace(effects, is.na(effects), if (all(is.na(effects))) 0 else mean(effects, na.rm = TRUE))
}

# An average effect is the weighted sum of the scores `above` over that of those `below`.
effect_scores <- function(fit, target, weights) {
  study <- centred(fit)
  if (target == "overlap") {
    return(list(above = study$w * study$y, below = study$w^2))
  }
  effects <- known_effects(fit)
  residuals <- study$y - effects * study$w
  ones <- rep(1, length(effects))
  if (is.null(fit$target$arms)) {
    variance <- pmax(fit$study$variance, mean_by(study$w^2, weights) / 50, .Machine$double.xmin)
    return(list(above = effects + study$w / variance * residuals, below = ones))
  }
  treated <- fit$study$treatment
  chance <- fit$study$propensity
  if (fit$target$estimated) {
    # A forest can estimate a chance as 0 or 1, which has no inverse.
    share <- mean_by(treated, weights)
    chance <- pmin(pmax(chance, share / 50), 1 - (1 - share) / 50)
  }
  corrections <- (treated - chance) / (1 - chance) * residuals
  if (target == "all") {
    list(above = effects + corrections / chance, below = ones)
  } else {
    list(above = treated * effects + corrections, below = treated)
  }
}

# The ratio of two weighted sums, with a standard error that takes only the clusters to be independent.
ratio_estimate <- function(above, below, weights, clusters) {
  total <- sum(weights * below)
  estimate <- if (total > 0) sum(weights * above) / total else NA_real_
  errors <- (weights * (above - estimate * below) / total)[weights > 0]
  if (!is.null(clusters)) errors <- c(rowsum(errors, clusters[weights > 0], reorder = FALSE))
  freedom <- if (length(errors) > 1L) length(errors) - 1 else NA_real_
  list(estimate = estimate, se = sqrt(sum(errors^2) * length(errors) / freedom), freedom = freedom)
}

#' @rdname average_effect
#' @export
plot.average_effect <- function(x, ...) {
  require_plottable(x, 4L)
  labels <- if (names(x)[[1L]] == "estimate") rep("All", nrow(x)) else paste(x[[1L]])
  label <- paste(c("Average effect", attr(x, "response")), collapse = " on ")
  old <- open_dot_chart(labels, finite_range(c(0, x$estimate, x$lower, x$upper)), label, list(...))
  on.exit(graphics::par(old))
  at <- rev(seq_len(nrow(x)))
  graphics::abline(v = 0, col = "grey50")
  graphics::segments(x$lower, at, x$upper, at, lwd = 2, col = group_colours[1L])
  graphics::points(x$estimate, at, pch = 16L, col = group_colours[1L])
  add_caption("Lines: 95% intervals")
  invisible(x)
}
