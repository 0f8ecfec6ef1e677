#' Each row's effect
#'
#' `predict()` estimates the effect of the treatment for rows with given predictors, from a forest grown by
#' [gpu_causal_forest()]. `summary()` reports the average effect, and tests whether effects differ between rows at all.
#' `plot()` draws a histogram of the effects of the training rows.
#'
#' @section Standard errors:
#' An estimate plus or minus 1.96 standard errors is a 95% interval for what the forest would find on average, over many
#' such studies. It leaves out the forest's bias, which pulls strong and weak effects towards the mean. In a study of a
#' few thousand rows the bias can be the larger error, and the intervals then miss the true effect more than 5% of the
#' time.
#'
#' With few trees the standard errors are too large, because the randomness of the trees cannot be told from that of the
#' data.
#'
#' @section The test of whether effects differ:
#' The test asks whether the rows that were predicted to gain more really did (Chernozhukov and others 2017). It
#' regresses the centred outcome on two terms. The first is the centred treatment. The second is the centred treatment
#' times the difference between the row's out-of-bag effect and the mean effect. [gpu_causal_forest()] explains
#' centring.
#'
#' The coefficient of the second term is near 1 if the differences that the forest finds are real and of the right size.
#' The p-value is for a one-sided test that it is above 0. A large p-value does not show that all effects are equal. If
#' the forest finds no differences, the coefficient can be far below 0, and its size then means nothing.
#'
#' @param object,x A forest from [gpu_causal_forest()].
#' @param newdata The rows to predict, as a data frame, a matrix or [gpu_data()]. It need not hold the treatment.
#'   Without it, each training row is predicted out of bag, that is, by the trees that were grown without it.
#' @param type `"response"` for the effects, `"se"` for their standard errors, or `"leaf"` for the leaf that each row
#'   reaches in each tree, as in [predict.gpu_forest()].
#' @param ... For `plot()`, graphical parameters. For `predict()` it must be empty.
#' @inheritParams gpu_causal_forest
#' @return `predict()` gives an effect or a standard error for each row. It is `NA` if the row's leaves hold only
#'   treated or only untreated rows. Out of bag it is also `NA` for a row that is in every tree's sample.
#'
#'   `summary()` gives a list. Its main parts are:
#'   * `average`: the result of [average_effect()].
#'   * `effects`: the extremes and quartiles of the out-of-bag effects.
#'   * `heterogeneity`: the test, as a data frame with the coefficient's `estimate`, its `se` and the `p_value`.
#'   * `importance`: the result of [forest_importance()].
#' @references Chernozhukov, V., Demirer, M., Duflo, E. and Fernandez-Val, I. (2017). Generic machine learning inference
#'   on heterogeneous treatment effects in randomized experiments. arXiv 1712.04802.
#' @examples
#' # A simulated trial, in which the effect is 1 for people over 50 and 0 for the others.
#' set.seed(1)
#' trial <- data.frame(age = runif(1000, 20, 80), treated = rbinom(1000, 1, 0.5))
#' trial$change <- trial$treated * (trial$age > 50) + rnorm(1000, sd = 0.5)
#' fit <- gpu_causal_forest(change ~ age, trial, treated, propensity = 0.5, seed = 1)
#'
#' people <- data.frame(age = c(30, 40, 60, 70))
#' cbind(people, effect = predict(fit, people), se = predict(fit, people, type = "se"))
#' plot(fit)
#' @export
predict.gpu_causal_forest <- function(object, newdata, type = c("response", "se", "leaf"), ...,
                                      device = getOption("zforest.device", "auto"),
                                      threads = getOption("zforest.threads"), progress = interactive()) {
  check_dots(...)
  fit <- read_forest(object, "object")
  type <- check_choice(type, c("response", "se", "leaf"))
  if (type != "se") {
    return(predict.gpu_forest(fit, newdata, type, device = device, threads = threads, progress = progress))
  }
  settings <- run_settings(device, threads, progress)
  c(predict_rows(fit, newdata, function(table) effect_errors(fit, leaf_query(fit, table), settings)))
}

# Two trees that share a half-sample differ by chance alone, so the mean product of their scores is the variance that
# is due to the sample. That mean is noisy and may be negative, so this takes its expectation given that it is not.
effect_errors <- function(fit, query, settings) {
  local <- solve_moments(leaf_means(fit, query, settings))
  intercept <- local$y - local$slope * local$w
  # A leaf's score is its mean of (w - mean w) (y - intercept - slope w), multiplied out.
  query$coefficients <- c(
    local$w * intercept, local$slope * local$w - intercept, -local$w, -local$slope, rep(1, length(intercept))
  ) / local$spread
  sums <- matrix(native(cpp_twin_products(query, settings)), ncol = 3L)
  pairs <- replace(sums[, 1L], sums[, 1L] < 2, NA)
  variance <- sums[, 2L] / pairs
  noise <- sqrt(pmax(sums[, 3L] / pairs - variance^2, 0) / (pairs - 1))
  ratio <- variance / noise
  lift <- noise * exp(stats::dnorm(ratio, log = TRUE) - stats::pnorm(ratio, log.p = TRUE))
  errors <- sqrt(pmax(variance + ifelse(noise > 0, lift, 0), 0)) * effect_unit(fit$target)
  replace(errors, is.na(errors), NA)
}

#' @export
print.gpu_causal_forest <- function(x, ...) {
  print_study(describe_study(read_forest(x, "x")))
  invisible(x)
}

describe_study <- function(fit) {
  average <- suppressWarnings(average_effect(fit), classes = "zforest_poor_overlap")
  c(describe_growth(fit), list(target = own(fit$target), average = average))
}

print_study <- function(found) {
  target <- found$target
  shown <- function(text) shorten(printable(text), 24L)
  outcome <- shown(found$response)
  if (!is.null(target$outcomes)) outcome <- c("P(", outcome, " = ", shown(target$outcomes[[2L]]), ")")
  cat(
    "Causal forest: the effect of ", shown(target$treatment), " (",
    if (is.null(target$arms)) "one more unit" else paste(shown(rev(target$arms)), collapse = " against "), ") on ",
    outcome, "\n",
    extent_lines(found), "  mtry ", found$options$mtry, ", min_leaf_size ", found$options$min_leaf_size, ", ",
    if (target$estimated) "estimated" else "known", " propensity\n",
    "Average effect: ", format_length(found$average$estimate), " (95% interval: ", format_length(found$average$lower),
    " to ", format_length(found$average$upper), ")\n",
    sep = ""
  )
}

#' @rdname predict.gpu_causal_forest
#' @export
summary.gpu_causal_forest <- function(object, ...) {
  fit <- read_forest(object, "object")
  effects <- known_effects(fit)
  weights <- training_shares(fit)
  found <- c(describe_study(fit), list(
    effects = five_numbers(effects[weights > 0], weights[weights > 0]),
    propensity = range(fit$study$propensity[weights > 0]),
    heterogeneity = test_heterogeneity(centred(fit), effects, weights, fit$clusters),
    importance = forest_importance(fit)
  ))
  structure(found, class = "summary.gpu_causal_forest")
}

# The coefficient of the second regressor is that of its part which the first does not explain.
test_heterogeneity <- function(study, effects, weights, clusters) {
  without_treatment <- function(values) values - study$w * sum(weights * study$w * values) / sum(weights * study$w^2)
  varying <- without_treatment(study$w * (effects - mean_by(effects, weights)))
  found <- ratio_estimate(varying * without_treatment(study$y), varying^2, weights, clusters)
  found$p_value <- stats::pt(found$estimate / found$se, found$freedom, lower.tail = FALSE)
  list2DF(found[c("estimate", "se", "p_value")])
}

#' @export
print.summary.gpu_causal_forest <- function(x, ...) {
  print_study(x)
  cat("Propensities: ", paste(vapply(x$propensity, format_length, ""), collapse = " to "), "\n", sep = "")
  cat("\nOut-of-bag effects:\n")
  print(x$effects, digits = 3L)
  test <- x$heterogeneity
  cat(
    "\nTest of whether effects differ: p ", sub("^([^<])", "= \\1", format.pval(test$p_value, 2L, 1e-4)),
    " (coefficient ", format_length(test$estimate), ", standard error ", format_length(test$se), ")\n",
    "\nPredictors that the effect varies most with:\n",
    sep = ""
  )
  print(utils::head(as.data.frame(x$importance), 5L), digits = 4L, row.names = FALSE)
  invisible(x)
}

#' @rdname predict.gpu_causal_forest
#' @export
plot.gpu_causal_forest <- function(x, ...) {
  fit <- read_forest(x, "x")
  found <- describe_study(fit)
  bins <- graphics::hist(drawable_responses(fit, known_effects(fit)), breaks = 30L, plot = FALSE)
  interval <- c(found$average$lower, found$average$upper)
  defaults <- list(xlab = paste("Estimated effect on", shorten(printable(fit$response), 32L)), ylab = "Rows")
  open_plot(finite_range(c(bins$breaks, interval)), c(0, max(bins$counts)), defaults, list(...))
  limits <- graphics::par("usr")
  graphics::rect(interval[[1L]], limits[[3L]], interval[[2L]], limits[[4L]], col = "#00000018", border = NA)
  graphics::lines(bins, col = group_colours[1L], border = "white")
  graphics::abline(v = found$average$estimate, lwd = 2)
  add_caption("Line and band: the average effect, with its 95% interval")
  invisible(x)
}
