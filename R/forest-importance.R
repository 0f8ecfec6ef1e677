#' Which predictors matter
#'
#' Ranks a forest's predictors, without fitting again.
#'
#' `"impurity"` is the fall in weighted impurity at a predictor's splits, averaged over the trees. It costs nothing,
#' but flatters predictors with many distinct values.
#'
#' `"permutation"` is how much a tree's error on its out-of-bag rows rises when the predictor is shuffled among them:
#' the misclassified share or the mean squared error, over all trees. It is near 0 for noise of any kind. The shuffles
#' follow from the fit's seed, so the result is always the same.
#'
#' @param fit A forest from [gpu_forest()].
#' @param type `"impurity"` or `"permutation"`.
#' @param data For `"permutation"`, the data that the forest was fitted on, in the same order.
#' @param y The response after a fit without a formula. The fit remembers it, so it is only checked.
#' @param x A result of `forest_importance()`.
#' @param n How many predictors to draw.
#' @param ... For `plot()`, graphical parameters.
#' @inheritParams gpu_forest
#' @return A data frame of `variable` and `importance`, the most important first.
#' @examples
#' fit <- gpu_forest(mpg ~ ., mtcars, seed = 1)
#' forest_importance(fit)
#' plot(forest_importance(fit, "permutation", mtcars))
#' @export
forest_importance <- function(fit, type = c("impurity", "permutation"), data = NULL, ..., y = NULL,
                              device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                              progress = interactive()) {
  check_dots(...)
  fit <- read_forest(fit)
  type <- check_choice(type, c("impurity", "permutation"))
  settings <- run_settings(device, threads, progress)
  importance <- if (type == "impurity") {
    fit$importance / fit$trees
  } else {
    require_out_of_bag(fit, "Permutation importance")
    permutation_importance(fit, training_table(fit, data, y, settings), settings)
  }
  if (safe_unit(fit[["y"]]) != 1 && !(all(is.finite(importance)) && any(abs(importance) > 1e-300))) {
    warn("Importance is in the response's units squared, which are too small or large to rank. Rescale the response.")
  }
  ranked <- order(-importance)
  structure(
    data.frame(variable = fit$schema$names[ranked], importance = importance[ranked]),
    class = c("forest_importance", "data.frame"), type = type
  )
}

# Importance is in the response's units squared, and the square of 1e-170 rounds to 0. This gives 1 for a response that
# is safe from that, and otherwise a power of two near its size, by which it can be divided without rounding.
# A response of several columns is always safe, since each is standardised.
safe_unit <- function(y) {
  size <- if (accepts_response(new_target("mean"), y)) max(abs(without_unit(y)), 0, na.rm = TRUE) else 0
  if (size == 0 || size == Inf || abs(log10(size)) < 100) 1 else power_of_two_near(size)
}

power_of_two_near <- function(size) 2^min(floor(log2(size)), 1023)

permutation_importance <- function(fit, table, settings) {
  native(cpp_permutation_importance(native_model(fit), table, native_response(fit), fit$options, settings))
}
