#' Random forests
#'
#' Grows a classification, regression or survival forest, on the GPU or the CPU, with the same result on either.
#' Call it as `gpu_forest(formula, data, ...)` or `gpu_forest(x, y, ...)`.
#'
#' @section Data:
#' A factor, character or logical response classifies, and a numeric one regresses. Text sorts into levels in C order.
#' `Surv(time, status)` gives one of the [survival_forests]. For the effect of a treatment, use [gpu_causal_forest()].
#' A numeric response may have any scale down to a range of 1e-275. A smaller scale is an error.
#'
#' Predictors may be numeric, logical, factors with any number of levels, text, dates, times or integer64 (exact up to
#' 2^53), and may have missing values. They need no scaling, indicator columns or imputation. Ordered factors are split
#' by their order. Other factors are ordered by the response within each tree's own sample. Missing values go to
#' whichever side scores better.
#'
#' @section Several responses:
#' `cbind(a, b) ~ .`, or a matrix or data frame of 2 to 64 numeric columns as `y`, grows one forest that predicts them
#' all. They share its splits, which helps where they depend on the same predictors. Each is standardised for splitting,
#' so their units do not matter. A row that lacks any of them has a missing response.
#'
#' * [predict()][predict.gpu_forest], [fitted()], [residuals()] and the `prediction` of [forest_tree()] are matrices
#'   with a column for each response. `type = "trees"` gives an array of rows by trees by responses.
#' * `oob_error` is the mean, over the responses, of the mean squared error divided by the variance. Importance is such
#'   a mean too.
#' * [forest_score()] is the mean of the responses' R squared. [summary()] has each one's `r_squared` and `rmse`.
#' * [partial_dependence()] has a row for each value and `response`, and its plot a panel for each of the first six.
#'
#' The criterion is `"mse"`, and there are no quantiles and no [quantize_forest()].
#'
#' @section Formulas:
#' A formula may use `.`, `-`, `- c(a, b)` and terms such as `log(x)`. Its variables must be columns of `data`, and `.`
#' leaves out an sf table's geometry. Constants and functions that a term names are copied into the fit, which keeps no
#' other part of the formula's environment.
#'
#' Terms, the response too, keep what they learn from the training rows: the mean in `I(x - mean(x))`, the breaks of
#' `cut(x, 3)`, and the constants of `scale()`, `poly()` and splines. A term that still depends on the other rows, such
#' as `rank(x)`, gives a warning. That is found by trying it on a few training rows, so a function of your own that
#' looks at other rows only in rare cases can pass unnoticed.
#'
#' New columns enter a term in the unit, time zone and levels of training, with new levels last. Reading the code of a
#' new level, as `as.integer(g)` does, gives a warning. SPSS's missing codes enter as `NA`.
#'
#' @section Weights, counts and clusters:
#' | Argument | Use it when | The forest |
#' |---|---|---|
#' | `weights` | Rows stand for unequal parts of a population, as in a case-control study | Draws rows by weight |
#' | `counts` | A row stands for several identical observations | Is that of the repeated rows |
#' | `clusters` | Rows belong together, as a patient's visits or a map block's houses do | Draws whole clusters |
#'
#' Each takes a vector, or the name of a column of `data` or `x`, quoted or bare. Such a column is left out of `.` and
#' of `x`. A bare name that is also a variable of yours means that variable, with a warning if the two differ. For
#' `weights` the column then stays a predictor even if they agree, so quote the name.
#'
#' With `weights`, predictions, out-of-bag figures and importances describe the weighted population. Fully grown trees
#' follow strong weights only part of the way: coin flips weighted 9 to 1 are predicted near 0.16, not 0.10.
#' `min_node_size = "auto"` brings them closer. [forest_algorithm] has the rule.
#'
#' `counts` take the time and memory of the repeated table. [fitted()] still has one value for each row of yours, which
#' pools the votes of its copies. A row with a count of 0 is predicted by all the trees, so the fit keeps its
#' predictors.
#'
#' A weighted fit that was saved in format 1 or 2 (see `fit$format`) drew its rows evenly, and counted them equally out
#' of bag. It goes on doing so, also in [add_trees()]. Fit it again to draw by weight.
#'
#' @section The out-of-bag error:
#' Each row is predicted by the trees that drew neither it nor its cluster. `oob_error` is the misclassified share or
#' the mean squared error of those predictions, weighted by `weights` and `class_weights`. Rows that every tree drew are
#' left out. [forest_score()] has other measures.
#'
#' It describes new rows that are related to the training rows as those are to each other. So it flatters a forest
#' where rows share a subject, a place or a time, unless `clusters` says so. It also flatters predictors that were
#' selected on the same rows, and says nothing of a future that differs from the past.
#'
#' @section Choosing the node size:
#' Probabilities of noisy outcomes are better with larger nodes than the default. `min_node_size = "auto"` takes, of 1,
#' 2, 5, 10, 20, 50, 100 and 200, the size with the least out-of-bag Brier score or squared error. `fit$tuning` lists
#' each `min_node_size` with its `loss`, and passing the winner as a number gives the same trees.
#'
#' The trees grow once, in full, and are cut short. They grow a second time, at the chosen size, if they are shared
#' between devices or workers, or if the device lacks the memory to keep them meanwhile: about 22 bytes for each row
#' in each tree, beside that for growing.
#'
#' @section Several devices and machines:
#' `device` may name several, as in `c("gpu:0", "gpu:1", "cpu")`, which then share the trees.
#'
#' With `across = "future"` each worker gets the data once and grows an equal range of trees. `device` and `threads`
#' apply on each worker, which needs the same version of zforest. By default the workers on a machine divide the
#' cores that they may use, and take its GPUs in turn. If a worker dies, the call fails with a `zforest_device_error`.
#'
#' The forest is the same however its trees are shared out.
#'
#' @param x,y The predictors (a data frame, a matrix or [gpu_data()]) and the response. Or a formula and its data.
#' @param ... Must be empty. Arguments after it go by name.
#' @param formula,data A formula, and the data frame or [gpu_data()] that holds its variables.
#' @param trees The number of trees.
#' @param mtry How many columns compete for each split. Only columns that vary in the node count. The default is
#'   `floor(sqrt(p))`, and for regression the larger of that and `floor(p / 3)`. For survival the root is rounded up.
#' @param min_node_size A node with no more draws than this stays a leaf. The default is 1, or 5 for regression.
#'   For survival it is the square root of the rows, held between 30 and 100.
#'   `"auto"` chooses it out of bag, and does not go with `max_leaves`.
#' @param min_leaf_size The fewest draws in a leaf.
#' @param max_depth The most splits between the root and a leaf.
#' @param max_leaves The most leaves in a tree. The splits that gain most are made first.
#' @param replace Whether a tree draws its rows with replacement.
#' @param sample_fraction A tree's draws as a share of the rows, of their effective number under `weights`, or of the
#'   clusters: by default 1, or 0.632 without replacement.
#' @param weights How much each row matters. Only their ratios count, and rows of weight 0 are never drawn.
#' @param counts Whole numbers: how often each row was observed.
#' @param clusters A label for each row. Rows with the same label are drawn together.
#' @param class_weights Weights named by class, which multiply `weights`; 1 for a class not named.
#' @param balance Whether a tree draws equally from each class: `sample_fraction` times the rarest class's rows.
#' @param criterion `"gini"` (the default), `"entropy"` or `"balanced_gini"` for classes; `"mse"` (the default) or
#'   `"poisson"` for numbers; `"logrank"` for survival. [forest_algorithm] defines them.
#'   Or a function `f` of one class's share, for the impurity `sum(f(shares))`. It should be concave, and is
#'   interpolated between 4,097 shares.
#' @param quantiles Whether to keep what `predict(type = "quantile")` needs: four bytes for each row in each tree.
#' @param na What to do with rows whose response is missing: `"fail"`, or `"omit"` them. [fitted()] pads them with `NA`.
#' @param seed A whole number, by default drawn from R's generator. Within a version of the package, a seed gives the
#'   same forest on every device.
#' @param device,threads,progress Where to compute, and whether to show a bar: see [zforest_devices()].
#' @param gpu_trees With `device = c("gpu", "cpu")`, how many of the trees the GPUs grow. By default each device takes
#'   trees from one queue until none are left.
#' @param across `"future"` grows the trees on the workers of the current [future::plan()].
#' @return A list of class `gpu_forest`, which survives [saveRDS()] and works in any build of the package. Its public
#'   parts are `oob_error`, `trees`, `classes` (`NULL` for regression), `options` (the arguments, defaults filled in),
#'   `tuning` and `call`. `forest` holds the trees in a private layout: read them with [forest_tree()].
#' @references Breiman, L. (2001). Random forests. *Machine Learning* 45, 5-32.
#' @seealso [predict.gpu_forest()], [summary.gpu_forest()], [forest_score()], [forest_importance()],
#'   [partial_dependence()], [add_trees()], and [forest_arguments] if you come from ranger, randomForest or
#'   scikit-learn.
#' @examples
#' fit <- gpu_forest(Species ~ ., iris, seed = 1)
#' fit
#' predict(fit, iris[c(1, 51, 101), ], type = "prob")
#'
#' # Missing predictors stay, and rows without a response go.
#' gpu_forest(log(Ozone) ~ . - Day, airquality, na = "omit", seed = 1)
#'
#' gpu_forest(Survived ~ ., as.data.frame(Titanic), counts = Freq, min_node_size = "auto", seed = 1)
#' gpu_forest(weight ~ ., ChickWeight, clusters = Chick, seed = 1)
#'
#' both <- gpu_forest(cbind(mpg, qsec) ~ ., mtcars, seed = 1)
#' predict(both, mtcars[1:3, ])
#' @export
gpu_forest <- function(x, y, ..., formula, data, trees = 500, mtry = NULL, min_node_size = NULL, min_leaf_size = 1,
                       max_depth = Inf, max_leaves = Inf, replace = TRUE, sample_fraction = NULL, weights = NULL,
                       class_weights = NULL, balance = FALSE, criterion = NULL, quantiles = FALSE,
                       na = c("fail", "omit"), seed = NULL, device = getOption("zforest.device", "auto"),
                       threads = getOption("zforest.threads"), progress = interactive(), gpu_trees = NULL,
                       across = NULL, counts = NULL, clusters = NULL) {
  check_dots(...)
  trees <- check_count(trees, max = max_trees)
  quantiles <- check_flag(quantiles)
  na <- check_choice(na, c("fail", "omit"))
  settings <- growth_settings(device, threads, progress, trees, gpu_trees, across)
  inputs <- given_inputs(x, y, formula, data)
  roles <- input_roles(inputs)
  frame <- environment()
  fit <- as_one_warning(read_training_data(read_inputs(stats::setNames(inputs, roles), frame), na))
  if (quantiles) require_feature(fit$target, "quantiles", "`quantiles`")
  shaping <- list(
    mtry = mtry, min_node_size = min_node_size, min_leaf_size = min_leaf_size, max_depth = max_depth,
    max_leaves = max_leaves, replace = replace, sample_fraction = sample_fraction, class_weights = class_weights,
    balance = balance, criterion = criterion, seed = seed
  )
  fit$options <- forest_options(shaping, fit)
  fit$target <- learn_target(fit$target, fit)
  fit$call <- stored_call(match.call(), stats::setNames(roles, names(inputs)))
  grow_forest(fit, trees, quantiles, identical(min_node_size, "auto"), settings)
}

grow_forest <- function(fit, trees, quantiles, tunes, settings) {
  table <- fit$table
  fit$table <- NULL
  if (quantiles) check_quantile_memory(table$rows, trees)
  response <- native_response(fit)
  require_several_clusters(response)
  class(fit) <- c(target_traits(fit$target)$class, class(fit))
  if (keeps_training(fit$target)) fit$training <- own(replace(table, "handle", list(NULL)), settings$threads)
  if (tunes) {
    grown <- if (keeps_training(fit$target)) {
      tune_by_refitting(fit, table, response, trees, settings)
    } else {
      grow_best_size(table, response, fit$options, trees, settings)
    }
    fit$options$min_node_size <- grown$tuning$best
    fit$tuning <- list2DF(grown$tuning[c("min_node_size", "loss")])
  } else {
    grown <- grow_trees(table, response, fit$options, 0L, trees, settings)
  }
  fit <- with_out_of_bag(with_trees(fit, grown, trees), grown, NULL, response, settings)
  fit$fingerprint <- fit$fingerprint %||% native(cpp_fingerprint(table, settings))
  if (quantiles) fit$leaf_lists <- list_leaves(fit, table, response, settings)
  fit
}

# The call, for print() and update(). do.call() puts whole objects into a call, and the fit must not keep those.
stored_call <- function(call, roles, callee = quote(zforest::gpu_forest)) {
  renamed <- names(call) %in% names(roles)
  names(call)[renamed] <- roles[names(call)[renamed]]
  if (is.function(call[[1L]])) call[[1L]] <- callee
  for (name in names(call)[-1L]) {
    value <- call[[name]]
    if (inherits(value, "formula")) {
      attributes(value) <- NULL
    } else if (!is.language(value) && !is.null(value) && !(is.atomic(value) && length(value) <= 20L)) {
      value <- as.name(paste0("<", name, ">"))
    }
    call[name] <- list(if (is.language(value)) without_source(value) else own(value))
  }
  call
}

# A function written in the call holds the text of its whole file.
without_source <- function(value) {
  if (!is_call_to(value, c("function", "{"))) {
    return(value)
  }
  parts <- as.list(value)
  as.call(lapply(if (is_call_to(value, "function")) parts[1:3] else parts, without_source))
}
