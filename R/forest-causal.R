#' Causal forests
#'
#' Estimates the effect of a treatment on an outcome, and how that effect varies with the predictors. Use it to learn
#' whom a treatment helps most, where [gpu_forest()] would only predict the outcome.
#' [predict()][predict.gpu_causal_forest] gives the effect for each row, [average_effect()] gives its mean, overall or
#' by group, and `summary()` tests whether it varies at all.
#'
#' The estimates are causal only on two conditions. The predictors must include everything that influences both the
#' treatment and the outcome, which a randomised experiment ensures. And they must include nothing that the treatment
#' has changed. No result of the forest can check either condition.
#'
#' A row's *propensity* is its chance of being treated, given its predictors. Where nearly everyone is treated, or
#' nearly no one, the data say little about the effect. So a propensity below 0.05 or above 0.95 gives a warning.
#'
#' @section How it works:
#' The treatment and the outcome are first *centred*: each row's propensity is subtracted from its treatment, and its
#' expected outcome from its outcome. Unless you give these values, they are the out-of-bag predictions of two
#' regression forests. Each of those has a quarter as many trees as the causal forest, but at least 200.
#'
#' Each tree of the causal forest then chooses its splits on one quarter of the rows, and estimates the effects in its
#' leaves from another quarter. With a small table the trees may therefore not split at all, and every row then gets
#' about the same effect. `print()` shows the mean number of leaves. [forest_algorithm] has the full method. The fit
#' keeps a copy of the predictors.
#'
#' @section With other functions:
#' * `oob_error` is the out-of-bag mean squared error in predicting the centred outcome from the effect and the centred
#'   treatment.
#' * [forest_importance()] ranks the predictors by how much the effect varies with them. With `type = "permutation"`, it
#'   gives the rise in `oob_error`.
#' * [partial_dependence()] and [forest_tree()] describe the effect.
#' * [add_trees()] adds trees on the training data, and does not estimate the propensities or expected outcomes again.
#' * No row's own effect is ever observed, so there is no [forest_score()] and there are no residuals. The forest's
#'   effect is not a mean of its trees' effects, so there are no SHAP values.
#'
#' @param formula,data A formula with the outcome on its left, and the data frame or [gpu_data()] that holds its
#'   variables. The outcome must be numeric or have two values. Of two values, the second level counts as 1 and the
#'   first as 0.
#' @param treatment The treatment, as a vector or as the name of a column, quoted or bare. It is *binary* if it is
#'   logical, holds only 0 and 1, or is a factor or text with two values. The treated rows are then those with `TRUE`, 1
#'   or the second level. Any other numbers are taken as a dose, and the effect is that of one more unit. The treatment
#'   is never used as a predictor, even if the formula names it.
#' @param x,y The predictors and the outcome, in place of `formula` and `data`.
#' @param ... Must be empty. The arguments after it must be given by their full names.
#' @param trees The number of trees. Standard errors need many more than the effects themselves do.
#' @param propensity Each row's chance of being treated, or its expected dose. Give it if you know it, as in an
#'   experiment, and otherwise it is estimated. It may be one number, a vector, or the name of a column, which is then
#'   not used as a predictor.
#' @param mean_outcome Each row's expected outcome, given its predictors but not its treatment. It may be given in the
#'   same ways as `propensity`, and is otherwise estimated.
#' @param mtry How many predictors, picked at random, are tried at each split. With `p` predictors the default is
#'   `ceiling(sqrt(p)) + 20`, or all of them if there are fewer.
#' @param min_leaf_size A split must leave at least this many treated rows, and this many untreated rows, on each side.
#'   Only the rows that choose the splits are counted. For a dose, the rows above and below the node's mean centred dose
#'   take their places.
#' @param weights How much each row matters, as a vector or a column's name. Unlike in [gpu_forest()], all rows of
#'   positive weight are drawn equally often, and then count by their weights.
#' @param clusters The group that each row belongs to, as a vector of labels or a column's name. Rows with the same
#'   label are drawn together, and the standard errors allow for that.
#' @param na What to do with rows whose outcome or treatment is missing: `"fail"` with an error, or `"omit"` them.
#' @inheritParams gpu_forest
#' @return A list of the classes `gpu_causal_forest` and `gpu_forest`, with the parts that [gpu_forest()] describes. It
#'   also has `study`, a list with the `treatment`, `propensity` and `mean_outcome` of each row that was not omitted.
#' @references Athey, S., Tibshirani, J. and Wager, S. (2019). Generalized random forests. *Annals of Statistics* 47(2).
#' @seealso `vignette("causal", "zforest")` for a worked example.
#' @examples
#' # A simulated trial, in which the effect is 1 for people over 50 and 0 for the others.
#' set.seed(1)
#' trial <- data.frame(age = runif(1000, 20, 80), weight = rnorm(1000, 75, 10))
#' trial$treated <- rbinom(1000, 1, 0.5)
#' trial$change <- trial$treated * (trial$age > 50) + trial$weight / 20 + rnorm(1000)
#' fit <- gpu_causal_forest(change ~ ., trial, treated, propensity = 0.5, trees = 500, seed = 1)
#' summary(fit)
#' average_effect(fit, by = trial$age > 50)
#' @export
gpu_causal_forest <- function(formula, data, treatment, ..., trees = 2000, x, y, propensity = NULL,
                              mean_outcome = NULL, mtry = NULL, min_leaf_size = 5, max_depth = Inf, weights = NULL,
                              clusters = NULL, na = c("fail", "omit"), seed = NULL,
                              device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                              progress = interactive(), gpu_trees = NULL, across = NULL) {
  check_dots(...)
  trees <- check_count(trees, max = max_trees)
  na <- check_choice(na, c("fail", "omit"))
  settings <- growth_settings(device, threads, progress, trees, gpu_trees, across)
  inputs <- given_inputs(x, y, formula, data)
  roles <- causal_roles(inputs)
  if (missing(treatment)) abort_input("`treatment` must name the column that holds the treatment.")
  frame <- environment()
  fit <- as_one_warning(read_study(stats::setNames(inputs, roles), frame, na))
  fit$options <- forest_options(fit = fit, list(
    mtry = mtry, min_leaf_size = min_leaf_size, max_depth = max_depth, max_leaves = Inf, replace = FALSE,
    sample_fraction = 0.5, balance = FALSE, seed = seed
  ))
  fit$call <- stored_call(match.call(), stats::setNames(roles, names(inputs)), quote(zforest::gpu_causal_forest))
  # With a handle, a device encodes the table once for all the forests.
  fit$table$handle <- fit$table$handle %||% new_handle()
  fit$study <- with_centring(fit, trees, settings)
  fit$target <- as_one_warning({
    warn_of_poor_overlap(fit)
    learn_target(fit$target, fit)
  })
  grow_forest(fit, trees, FALSE, FALSE, settings)
}

# Predictors and an outcome may stand in the places of the formula and its data.
causal_roles <- function(inputs) {
  has_formula <- any(vapply(inputs, inherits, NA, "formula"))
  if (!has_formula && identical(names(inputs), c("formula", "data"))) names(inputs) <- c("x", "y")
  if (!has_formula && identical(names(inputs), c("y", "formula"))) {
    return(c("y", "x"))
  }
  input_roles(inputs, "gpu_causal_forest(y ~ ., data, treatment)")
}

# The study, with what the user did not give filled in.
with_centring <- function(fit, trees, settings) {
  count <- as.integer(max(trees %/% 4L, 200L))
  if (!is.null(settings$gpu_trees)) settings$gpu_trees <- as.integer(round(settings$gpu_trees / trees * count))
  expected <- function(values, number) {
    # Each forest has trees of its own, so that their errors are not alike.
    expected_values(fit, values, count, fit$options$seed %% 2^52 + number, settings)
  }
  study <- fit$study
  study$propensity <- study$propensity %||% expected(study$treatment, 1)
  study$mean_outcome <- study$mean_outcome %||% expected(fit$y, 2)
  if (is.null(fit$target$arms)) study$variance <- expected((study$treatment - study$propensity)^2, 3)
  study
}

# The out-of-bag predictions of a regression forest on the fit's rows, with the node size that predicts best.
expected_values <- function(fit, values, trees, seed, settings) {
  fit[c("target", "y")] <- list(new_target("mean"), values)
  fit$options <- forest_options(fit = fit, list(
    min_leaf_size = 5, max_depth = Inf, max_leaves = Inf, replace = TRUE, balance = FALSE, seed = seed
  ))
  grown <- grow_best_size(fit$table, native_response(fit), fit$options, trees, settings)
  predicted <- out_of_bag(with_trees(fit, grown, trees), settings = settings, oob = grown)
  replace(predicted, is.na(predicted), mean_by(values, fit$weights))
}

# `ends` says which of the two extremes matter.
warn_of_poor_overlap <- function(fit, ends = c(TRUE, TRUE)) {
  chances <- if (!is.null(fit$target$arms)) drawable_responses(fit, fit$study$propensity)
  extreme <- sum(ends[[1L]] & chances < 0.05, ends[[2L]] & chances > 0.95)
  if (extreme > 0L) {
    warn(
      "The propensity of `", fit$target$treatment, "` is near 0 or 1 in ", count_of(extreme, "row"), ": it runs from ",
      sprintf("%.3f to %.3f", min(chances), max(chances)), ". Such rows have few like them in the other arm, so their ",
      "effects are guesses. `average_effect(target = \"overlap\")` gives them little weight.",
      class = "zforest_poor_overlap"
    )
  }
}
