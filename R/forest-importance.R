#' Which predictors matter
#'
#' Ranks a forest's predictors, without fitting again.
#'
#' `"impurity"` is the fall in impurity at a predictor's splits, averaged over the trees. It costs nothing, but flatters
#' predictors with many distinct values, above all factors with many levels.
#'
#' `"permutation"` is how much an error rises when the predictor is shuffled among the rows. It is near 0 for noise of
#' any kind. The shuffles follow from the fit's seed, so the result is always the same. There are two forms:
#'
#' * By default, the error is each *tree's* on its out-of-bag rows: the misclassified share or the mean squared error.
#' * With `loss` or `newdata`, it is the *forest's*, out of bag or on the new rows. A table of up to 10,000 rows is
#'   shuffled several times, at most 20.
#'
#' Survival and causal forests have only the second form, with one shuffle and 20 folds, and need no `data`.
#'
#' Rows count as in [forest_score()]. With unequal weights or with clusters, a row does not swap its values but borrows
#' them from any row, picked by weight.
#'
#' Predictors that say the same stand in for each other, so each looks weak alone. Shuffle them as one of the `groups`.
#'
#' `"shap"` is the mean absolute value from [forest_shap()], over the rows of `newdata` or else of `data`. It says how
#' far a predictor moves the predictions, whether or not that makes them better. Classes are averaged, and so are
#' several responses, each divided by its standard deviation. A group's values are added before their size is taken.
#'
#' `se` is the standard error over rows, or over clusters if the fit has them. For shuffles it comes from 101 folds. It
#' describes the importance in this forest, and leaves out that other training rows would give another forest.
#'
#' @param fit A forest from [gpu_forest()].
#' @param type `"impurity"`, `"permutation"` or `"shap"`. The second is the default with `loss`, `se` or `newdata`, and
#'   with both `groups` and `data`.
#' @param data For `"permutation"` out of bag, the data that the forest was fitted on, in the same order. For
#'   `"shap"`, that data if the fit has weights, counts or clusters, and otherwise any rows.
#' @param y The response after a fit without a formula. That of `data` is only checked, since the fit remembers it.
#' @param loss For classes, `"brier"`, `"log_loss"` or `"error"`, the misclassified share. For numbers, `"mse"`. With
#'   `newdata` the default is the last of these. For survival, `"c_index"` (the default) for the fall in C, or
#'   `"integrated_brier"`.
#' @param groups A named list, each element the names of some predictors. The result then has a row for each group.
#'   Impurity importance adds up its predictors'.
#' @param se Whether to add standard errors.
#' @param newdata Rows that the forest has not seen, to measure on.
#' @param weights The weights of those rows, as in [forest_score()].
#' @param x A result of `forest_importance()`.
#' @param n How many predictors to draw.
#' @param ... For `plot()`, graphical parameters.
#' @inheritParams gpu_forest
#' @return A data frame of `variable`, `importance` and perhaps `se`, the most important first. `plot()` draws two
#'   standard errors to each side.
#' @examples
#' fit <- gpu_forest(mpg ~ ., mtcars, seed = 1)
#' forest_importance(fit)
#' plot(forest_importance(fit, "permutation", mtcars, se = TRUE))
#' forest_importance(fit, "shap", mtcars)
#'
#' flowers <- gpu_forest(Species ~ ., iris[c(TRUE, FALSE), ], seed = 1)
#' parts <- list(sepal = c("Sepal.Length", "Sepal.Width"), petal = c("Petal.Length", "Petal.Width"))
#' forest_importance(flowers, newdata = iris[c(FALSE, TRUE), ], loss = "brier", groups = parts)
#' @export
forest_importance <- function(fit, type = c("impurity", "permutation", "shap"), data = NULL, ..., y = NULL,
                              device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                              progress = interactive(), loss = NULL, groups = NULL, se = FALSE, newdata = NULL,
                              weights = NULL) {
  check_dots(...)
  fit <- read_forest(fit)
  se <- check_flag(se)
  for_rows <- c(loss = !is.null(loss), se = se, newdata = !is.null(newdata))
  if (missing(type) && (any(for_rows) || (!is.null(groups) && !is.null(data)))) type <- "permutation"
  # A script's own wrapper may have copied the default as it was without "shap".
  if (identical(type, c("impurity", "permutation"))) type <- "impurity"
  type <- check_choice(type, c("impurity", "permutation", "shap"))
  settings <- run_settings(device, threads, progress)
  members <- read_groups(groups, fit$schema$names)
  if (is.null(newdata) && !is.null(row_argument(environment(), "weights", data)$values)) {
    abort_input("`weights` goes with `newdata`. Out of bag, the fit's own are used.")
  }
  refused <- for_rows & switch(type, impurity = TRUE, permutation = FALSE, shap = names(for_rows) == "loss")
  if (any(refused)) abort_input("`", names(which(refused))[[1L]], "` goes with `type = \"permutation\"`.")
  if (type == "impurity") {
    importance <- fit$importance / fit$trees
    found <- list(importance = if (is.null(members)) importance else vapply(members, function(j) sum(importance[j]), 0))
  } else if (type == "shap") {
    require_feature(fit$target, "draws", "`type = \"shap\"`")
    fit <- with_draws(fit, data, settings, "`type = \"shap\"`")
    found <- shap_importance(fit, shap_rows(fit, data, newdata, y, environment(), settings), settings, members, se)
  } else {
    losses <- target_traits(fit$target)$losses
    if (!is.null(loss) || !is.null(newdata)) {
      loss <- read_metric(loss %||% names(losses)[[1L]], names(losses), fit, "loss")
    }
    rows <- if (is.null(newdata)) {
      require_out_of_bag(fit, "Permutation importance without `newdata`")
      table <- (if (is.null(data)) fit[["training"]]) %||% training_table(fit, data, y, settings)
      out_of_bag_rows(fit, table, is.null(loss))
    } else {
      require_feature(fit$target, "scores", "`newdata`")
      held_out_rows(fit, newdata, y, scoring_arguments(fit, environment(), newdata))
    }
    found <- permutation_importance(fit, rows, settings, loss, members, se)
  }
  if (type != "shap") warn_of_unsafe_unit(fit, found$importance)
  ranked <- order(-found$importance)
  columns <- c(list(variable = names(members) %||% fit$schema$names), found[c("importance", if (se) "se")])
  structure(
    list2DF(lapply(columns, function(column) unname(column[ranked]))),
    class = c("forest_importance", "data.frame"), type = type, loss = loss, held_out = if (!is.null(newdata)) TRUE
  )
}

warn_of_unsafe_unit <- function(fit, importance) {
  if (safe_unit(fit[["y"]]) != 1 && !(all(is.finite(importance)) && any(abs(importance) > 1e-300))) {
    warn("Importance is in the response's units squared, which are too small or large to rank. Rescale the response.")
  }
}

# Importance is in the response's units squared, and the square of 1e-170 rounds to 0. This gives 1 for a response that
# is safe from that, and otherwise a power of two near its size, by which it can be divided without rounding.
# A response of several columns is always safe, since each is standardised.
safe_unit <- function(y) {
  size <- if (accepts_response(new_target("mean"), y)) max(abs(without_unit(y)), 0, na.rm = TRUE) else 0
  if (size == 0 || size == Inf || abs(log10(size)) < 100) 1 else power_of_two_near(size)
}

power_of_two_near <- function(size) 2^min(floor(log2(size)), 1023)

# A factor with many levels offers so many cuts that some of them fit noise, and each adds to its impurity importance.
warn_of_flattered_factors <- function(fit) {
  levels <- level_counts(fit$schema)
  flattered <- which(levels > 50L & fit$importance >= stats::median(fit$importance) & fit$importance > 0)
  if (length(flattered) > 0L && length(levels) > 1L) {
    flattered <- flattered[order(-levels[flattered])]
    warn(
      "Impurity importance favours factors with many levels, and ranks ", quote_names(fit$schema$names[flattered]),
      " high (", if (length(flattered) > 1L) "up to ", format_count(max(levels[flattered])), " levels). Check with ",
      "`forest_importance(fit, \"permutation\", data)`.",
      class = "zforest_many_levels"
    )
  }
}
