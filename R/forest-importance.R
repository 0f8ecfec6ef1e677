#' Which predictors matter
#'
#' Ranks a forest's predictors by how much they matter, without fitting it again. There are three measures:
#'
#' * `"impurity"` is instant and needs no data, but it is biased. Use it for a first look.
#' * `"permutation"` says how much a predictor improves the predictions. Use it to decide what to keep.
#' * `"shap"` says how far a predictor moves the predictions, whether or not that makes them better.
#'
#' @section Impurity importance:
#' Each split leaves the responses in its two parts more alike, or less *impure*, than they were together. This measure
#' adds up that fall in impurity over a predictor's splits, and averages it over the trees. It favours predictors with
#' many distinct values, and above all factors with many levels, even if they are pure noise.
#'
#' @section Permutation importance:
#' This is how much the error rises when a predictor's values are shuffled among the rows. It is near 0 for noise of any
#' kind, and may be negative. The shuffles follow from the fit's seed, so the result is the same every time. The error
#' is measured in one of two ways:
#'
#' * By default, each *tree* is judged on its out-of-bag rows, which are the training rows that it was grown without.
#'   The error is the misclassified share or the mean squared error, and its rise is averaged over the trees.
#' * With `loss` or `newdata`, the predictions of the whole *forest* are judged, out of bag or on the new rows. A table
#'   of up to 10,000 rows is shuffled several times, at most 20, to steady the result.
#'
#' Survival and causal forests are always judged in the second way, with one shuffle. They keep their training rows, and
#' so need no `data`.
#'
#' Rows are weighted as in [forest_score()]. With unequal weights or with clusters, rows do not swap their values.
#' Instead each takes the value of a row that is picked at random, by weight.
#'
#' Predictors that carry the same information can stand in for each other, so each looks weak when it is shuffled alone.
#' Use `groups` to shuffle them together.
#'
#' @section SHAP importance:
#' This is the mean size of a predictor's values from [forest_shap()], over the rows of `newdata`, or else of `data`.
#' For classes it is averaged over the classes. Several responses are averaged too, after each is divided by its
#' standard deviation. For one of the `groups`, the values of its predictors are added before their size is taken.
#' Causal forests do not have this measure.
#'
#' @section Standard errors:
#' A standard error says how much the importance would vary if this same forest were measured on other rows, or on other
#' clusters if the fit has them. It leaves out that other training rows would give another forest. For permutation
#' importance it comes from dividing the rows or clusters into 101 parts, or into 20 for survival and causal forests.
#'
#' @param fit A forest from [gpu_forest()] or [gpu_causal_forest()]. After [quantize_forest()] it has only impurity
#'   importance.
#' @param type The measure: `"impurity"`, `"permutation"` or `"shap"`. The default is `"permutation"` if you give
#'   `loss`, `se`, `newdata`, or both `groups` and `data`. Otherwise it is `"impurity"`, even if you give `data`.
#' @param data For `"permutation"` without `newdata`, the data that the forest was fitted on, in the same order. For
#'   `"shap"` it may be any rows, unless the fit has weights, counts or clusters, when it must be the training data too.
#' @param y The response of `newdata`, if the forest was fitted without a formula. With `data` it may be left out, since
#'   the fit remembers it.
#' @param loss The error whose rise is measured, as [forest_score()] defines it. For classes it is `"error"` (the
#'   misclassified share, and the default), `"brier"` or `"log_loss"`. For numbers it is `"mse"`, the mean squared
#'   error. For survival it is `"c_index"` (the fall in C, and the default) or `"integrated_brier"`.
#' @param groups Sets of predictors to measure together, as a named list of character vectors. The result then has a row
#'   for each group. A group's impurity importance is the sum of its predictors'.
#' @param se Whether to add standard errors, for `"permutation"` or `"shap"`.
#' @param newdata Rows that the forest has not seen, to measure on instead of the training rows. A causal forest does
#'   not take them.
#' @param weights The weights of the rows of `newdata`, as in [forest_score()].
#' @param x A result of `forest_importance()`.
#' @param n How many of the most important predictors to draw.
#' @param ... For `plot()`, graphical parameters. Otherwise it must be empty.
#' @inheritParams gpu_forest
#' @return A data frame with a row for each predictor or group, the most important first. Its columns are the name as
#'   `variable`, the `importance`, and with `se = TRUE` its standard error `se`. `plot()` draws the importances as dots,
#'   with a line of two standard errors to each side if there are any.
#' @seealso [select_features()] to choose predictors, and [partial_dependence()] to see how one of them acts.
#' @examples
#' fit <- gpu_forest(mpg ~ ., mtcars, seed = 1)
#' forest_importance(fit)
#' plot(forest_importance(fit, "permutation", mtcars, se = TRUE))
#' forest_importance(fit, "shap", mtcars)
#'
#' # Two groups of predictors, measured on flowers that the forest has not seen.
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
