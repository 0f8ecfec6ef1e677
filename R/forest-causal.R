#' Causal forests
#'
#' Estimates how the effect of a treatment on an outcome varies with the predictors. [average_effect()] gives its mean,
#' overall or by group, and `summary()` tests whether it varies at all.
#'
#' The effect is causal only if the predictors hold everything that influences both the treatment and the outcome, and
#' nothing that the treatment has changed. A randomised experiment ensures the first. No figure here can check either.
#'
#' The outcome and the treatment are first centred: each row's expected value is taken off. Unless you give those
#' values, they are the out-of-bag predictions of two regression forests, which have a quarter as many trees, and at
#' least 200. Each tree of the causal forest then splits on one quarter of the rows, and estimates with another quarter.
#' [forest_algorithm] has the method. The fit keeps a copy of the predictors.
#'
#' Where nearly everyone is treated, or nearly no one, the data say little about the effect. So a propensity below 0.05
#' or above 0.95 gives a warning.
#'
#' @section With other functions:
#' * [forest_importance()] ranks the predictors by how much the effect varies with them. With `type = "permutation"`,
#'   it gives the rise in the out-of-bag squared error of the centred outcome, which is also `oob_error`.
#' * [partial_dependence()] and [forest_tree()] describe the effect. [add_trees()] leaves the centring as it is.
#' * No row's own effect is ever observed, so there is no [forest_score()] and there are no residuals. An effect is no
#'   mean of the trees' effects, so there are no SHAP values.
#'
#' @param formula,data A formula with the outcome on its left, and the data frame or [gpu_data()] that holds its
#'   variables. The outcome is numeric, or has two values, of which the second counts as 1.
#' @param treatment A column's name, quoted or bare, or a vector. It is binary if it is logical, holds 0 and 1, or is a
#'   factor or text with two values, of which the second is the treated one. Other numbers are a dose, and the effect is
#'   that of one more unit. The treatment is never among the predictors, even if the formula names it.
#' @param x,y The predictors and the outcome, in place of `formula` and `data`.
#' @param ... For `plot()`, graphical parameters. Otherwise it must be empty.
#' @param trees The number of trees. Standard errors need many more than the effects do.
#' @param propensity Each row's chance of treatment, or its expected dose, where that is known, as in an experiment. One
#'   number, a vector, or the name of a column, which is then no predictor.
#' @param mean_outcome Each row's expected outcome, whatever its treatment, given in the same ways.
#' @param mtry How many columns compete for each split. The default is `sqrt(p) + 20`, or all if there are fewer.
#' @param min_leaf_size The fewest rows of each arm that a tree splits on in each leaf.
#' @param weights How much each row matters, as in [gpu_forest()]. Rows are drawn evenly, and count by their weights.
#' @param clusters A label for each row. Rows with the same label are drawn together, and standard errors allow for it.
#' @param na What to do with rows whose outcome or treatment is missing: `"fail"`, or `"omit"` them.
#' @inheritParams gpu_forest
#' @return A list of the classes `gpu_causal_forest` and `gpu_forest`. Besides the public parts of any forest, it has
#'   `study`, a list with the `treatment`, `propensity` and `mean_outcome` of each row that was not omitted.
#' @references Athey, S., Tibshirani, J. and Wager, S. (2019). Generalized random forests. *Annals of Statistics* 47(2).
#' @seealso [predict.gpu_causal_forest()], `vignette("causal", "zforest")`
#' @examples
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
