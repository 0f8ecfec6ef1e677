#' Each row's effect
#'
#' `predict()` estimates the effect of the treatment for rows with given predictors. `summary()` adds to the average
#' effect a test of whether effects differ at all, and `plot()` draws a histogram of the out-of-bag effects.
#'
#' An estimate plus or minus 1.96 standard errors is a 95% interval for what the forest would find on average. It leaves
#' out the forest's bias, which draws strong and weak effects towards the mean. In a study of a few thousand rows that
#' can be the larger error, and such intervals then miss the true effect more often. With few trees the standard errors
#' are too large, because chance in the trees cannot be told from chance in the data.
#'
#' The test regresses the centred outcome on the centred treatment, alone and times the out-of-bag effect's distance
#' from its mean (Chernozhukov and others 2017). The second coefficient is near 1 if the forest's differences are real
#' and of the right size, and the p-value is that of its being above 0. A large p-value does not show that all effects
#' are equal.
#'
#' @param object,x A forest from [gpu_causal_forest()].
#' @param newdata A data frame, a matrix or [gpu_data()], which needs no treatment. Without it, results are out of bag,
#'   for the training rows.
#' @param type `"response"` for the effects, `"se"` for their standard errors, or `"leaf"` as in [predict.gpu_forest()].
#' @inheritParams gpu_causal_forest
#' @return `predict()` gives a number for each row, which is `NA` if the row's leaves hold only one arm, or if it is in
#'   every tree's sample. `summary()` gives a list, whose `average` is from [average_effect()], and whose
#'   `heterogeneity` has the test's `estimate`, `se` and `p_value`.
#' @references Chernozhukov, V., Demirer, M., Duflo, E. and Fernandez-Val, I. (2017). Generic machine learning inference
#'   on heterogeneous treatment effects in randomized experiments. arXiv 1712.04802.
#' @examples
#' fit <- gpu_causal_forest(len ~ dose, ToothGrowth, supp, propensity = 0.5, min_leaf_size = 2)
#' doses <- data.frame(dose = c(0.5, 1, 2))
#' cbind(doses, effect = predict(fit, doses), se = predict(fit, doses, type = "se"))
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
