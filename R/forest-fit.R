#' Random forests
#'
#' Grows a random forest: many decision trees, each fitted to a random sample of the rows, whose predictions are
#' averaged. Use it to predict a class, a number, several numbers or a survival curve from a table of predictors. It
#' runs on a GPU or on the CPU, and gives the same forest on either.
#'
#' Call it as `gpu_forest(formula, data, ...)` or as `gpu_forest(x, y, ...)`. To estimate the effect of a treatment, use
#' [gpu_causal_forest()] instead.
#'
#' @section Data:
#' The response decides the kind of forest:
#'
#' * A factor, text or logical values give a forest that classifies. Text becomes classes in C order, where capitals
#'   come before small letters.
#' * Numbers give a regression forest. They may have any scale, except that a range below 1e-275 is an error.
#' * Several columns of numbers give one forest that predicts them all: see "Several responses" below.
#' * `Surv(time, status)` gives a survival forest: see [survival_forests].
#'
#' Predictors may be numbers, logical values, factors with any number of levels, text, dates, times or integer64 (exact
#' up to 2^53). They need no scaling and no indicator columns. An ordered factor is split by its order. For any other
#' factor, each tree first orders the levels by the response in its own sample. Predictors may also have missing values,
#' which each split sends to the side where they fit better. [zforest_data] says how each kind of column is read.
#'
#' @section The out-of-bag error:
#' Each tree picks its rows at random. One such pick is called a *draw*, so a row that is picked twice has two draws. A
#' row that a tree did not draw is *out of bag* for that tree. Predicting each row from only the trees for which it is
#' out of bag shows how the forest does on rows that it has not seen, without setting any aside.
#'
#' `fit$oob_error` is the error of those predictions: the share of rows that are misclassified, or the mean squared
#' error. Rows count by their `weights` and `class_weights`, and rows that every tree drew are left out.
#' [forest_score()] offers other measures.
#'
#' This error holds for new rows that are related to the training rows as those are to each other. It is therefore too
#' low where rows share a subject, a place or a time, unless you name those groups in `clusters`. It is also too low if
#' the predictors were selected on the same rows, and it says nothing of a future that differs from the past.
#'
#' @section Choosing the node size:
#' By default a forest that classifies splits its nodes until each holds one class. Where the outcome is noisy, larger
#' nodes give better probabilities. `min_node_size = "auto"` tries the sizes 1, 2, 5, 10, 20, 50, 100 and 200, and keeps
#' the one with the least out-of-bag loss. The loss is the Brier score for classes (see [forest_score()]) and the
#' squared error for numbers. `fit$tuning` lists each `min_node_size` with its `loss`. Passing the best size as a number
#' gives the same trees.
#'
#' This is much quicker than eight fits, because the trees are grown once, in full, and then cut short. Meanwhile they
#' are kept on the device, in about 22 bytes for each row in each tree, beside the memory for growing them. If that does
#' not fit, or if several devices or workers share the trees, they are grown a second time at the chosen size.
#'
#' @section Weights, counts and clusters:
#' * Use `weights` when rows stand for unequal parts of a population, as in a case-control study. Trees then draw heavy
#'   rows more often.
#' * Use `counts` when a row stands for several identical observations. The forest is that of the table with each row
#'   repeated so many times.
#' * Use `clusters` when rows belong together, as one patient's visits do, or the houses in one block of a map. Trees
#'   then draw whole clusters, and leave whole clusters out of bag.
#'
#' Each of the three takes a vector, or the name of a column of `data` or `x`. A column that is named in this way is not
#' used as a predictor: it is left out of `.` and of `x`.
#'
#' The name may be quoted or bare, but quoting is safer. If you also have a variable of that name, the bare name means
#' your variable, and you get a warning if it differs from the column. With `weights`, the column then stays among the
#' predictors even if the two agree.
#'
#' With `weights`, the predictions, out-of-bag errors and importances describe the weighted population. Fully grown
#' trees follow very unequal weights only part of the way. For example, if coin flips are weighted 9 to 1, the lighter
#' side is given a probability near 0.15 instead of 0.10. `min_node_size = "auto"` comes closer.
#'
#' `counts` take the time and memory that the repeated table would. [fitted()] still gives one value for each of your
#' rows, by pooling the out-of-bag predictions of its copies. A row with a count of 0 is predicted by all the trees, so
#' the fit keeps its predictors.
#'
#' A weighted fit saved by zforest 0.1.0 (more exactly, one whose `fit$format` is 1 or 2) drew all rows equally often,
#' and counts them equally in its out-of-bag error. It goes on doing so, also in [add_trees()]. Fit it again to draw by
#' weight.
#'
#' @section Formulas:
#' A formula may use `.` for all other columns, `- a` or `- c(a, b)` to leave some out, and terms such as `log(x)`.
#' Trees find interactions by themselves, so `a * b` means `a + b`, and `a:b` is an error. `.` leaves out the geometry
#' of an sf table.
#'
#' The formula's variables must be columns of `data`. Any constants and functions that a term names are copied into the
#' fit, which keeps no other part of the formula's environment.
#'
#' A term remembers what it learnt from the training rows, and uses that on new rows: the mean in `I(x - mean(x))`, the
#' breaks of `cut(x, 3)`, and the constants of `scale()`, `poly()` and splines. The same holds for the response. A term
#' whose value in one row still depends on the other rows, such as `rank(x)`, gives a warning. zforest finds such terms
#' by computing them on a few training rows alone, so it can miss a function of your own that looks at other rows only
#' in rare cases.
#'
#' Before a term is computed on new rows, their columns are given the units, time zone and factor levels that they had
#' in training, and any new levels come last. A term that reads the code of a new level, as `as.integer(g)` does, gives
#' a warning. Terms see SPSS's codes for missing values as `NA`.
#'
#' @section Several responses:
#' To predict 2 to 64 numeric responses with one forest, write `cbind(a, b) ~ .`, or give a matrix or data frame as `y`.
#' The responses share every split, which helps where they depend on the same predictors. Each is standardised for
#' splitting, so their units do not matter. A row that lacks any one of them counts as having no response.
#'
#' * [predict()][predict.gpu_forest], [fitted()], [residuals()] and the `prediction` of [forest_tree()] are matrices
#'   with a column for each response. `predict(type = "trees")` gives an array of rows by trees by responses.
#' * `oob_error` divides each response's mean squared error by its variance, and averages the results. Importance is
#'   averaged in the same way.
#' * [forest_score()] gives the mean of the responses' scores. [summary()] has each one's `r_squared` and `rmse`.
#' * [partial_dependence()] has a column `response`, and its plot has a panel for each of the first six.
#'
#' Such a forest always uses `criterion = "mse"`. It has no quantiles, and [quantize_forest()] does not take it.
#'
#' @section Several devices and machines:
#' To share the trees between the devices of one machine, name them all, as in `device = c("gpu:0", "gpu:1", "cpu")`.
#'
#' To share them between processes or machines, set a [future::plan()] and use `across = "future"`. Each worker gets the
#' data once and grows an equal share of the trees. Every worker needs the same version of zforest, and `device` and
#' `threads` apply on each. By default the workers on one machine divide its cores between them, and take its GPUs in
#' turn. If a worker dies, the call fails with an error of class `zforest_device_error`.
#'
#' The forest is the same however its trees are shared out. `vignette("scaling", "zforest")` has examples.
#'
#' @param x,y The predictors, as a data frame, a matrix or [gpu_data()], and the response. A formula and its data may
#'   stand in these two places instead.
#' @param ... Must be empty. The arguments after it must be given by their full names.
#' @param formula,data A formula with the response on its left, and the data frame or [gpu_data()] that holds its
#'   variables.
#' @param trees The number of trees. More trees make the predictions steadier, and take more time and memory.
#' @param mtry How many predictors, picked at random, are tried at each split. Those that are constant in the node do
#'   not count. With `p` predictors, the default is `floor(sqrt(p))` for classes, and the larger of that and
#'   `floor(p / 3)` for numbers. For survival it is as for numbers, but with the root rounded up.
#' @param min_node_size A node is split only if it holds more draws than this, where a draw is one pick of a row for the
#'   tree's sample. The default is 1 for classes and 5 for numbers. For survival it is the square root of the number of
#'   rows, but at least 30 and at most 100. `"auto"` chooses the size that predicts best, and cannot be combined with
#'   `max_leaves`.
#' @param min_leaf_size The fewest draws that a split may leave on either side.
#' @param max_depth The largest number of splits between a tree's root and any of its leaves.
#' @param max_leaves The largest number of leaves in a tree. The splits that gain most are made first.
#' @param replace Whether a tree draws its rows with replacement.
#' @param sample_fraction How many draws a tree makes, as a share of the number of rows. The default is 1 with
#'   replacement, and 0.632 without. With `clusters` it is a share of the clusters. With `weights` it is a share of the
#'   effective number of rows, which is about `sum(weights)^2 / sum(weights^2)`.
#' @param weights How much each row matters, as a vector or a column's name. Only the ratios of the weights count, and a
#'   row of weight 0 is never drawn.
#' @param counts How often each row was observed, as a vector of whole numbers or a column's name.
#' @param clusters The group that each row belongs to, as a vector of labels or a column's name. Rows with the same
#'   label are drawn together.
#' @param class_weights A weight for each class, as in `c(yes = 5)`. A class that is not named gets 1. These multiply
#'   `weights`.
#' @param balance Whether a tree draws equally often from each class, which helps where one class is rare. Each class
#'   then gets `sample_fraction` times as many draws as the rarest class has rows.
#' @param criterion How splits are compared. For classes it is `"gini"` (the default), `"entropy"` or `"balanced_gini"`.
#'   For numbers it is `"mse"` (the default), or `"poisson"` for counts and other responses that are never negative. For
#'   survival it is `"logrank"`. [forest_algorithm] defines them.
#'
#'   For classes it may also be a function `f` that takes one class's share of a node, from 0 to 1. The node's impurity
#'   is then `sum(f(shares))`. The function should be concave. It is evaluated at 4,097 evenly spaced shares, and
#'   interpolated between them.
#' @param quantiles Whether to keep what `predict(type = "quantile")` needs, for one numeric response. That adds four
#'   bytes to the fit for each row in each tree.
#' @param na What to do with rows whose response is missing: `"fail"` with an error, or `"omit"` them. [fitted()] gives
#'   `NA` for omitted rows.
#' @param seed A whole number that decides every random choice. By default it is drawn from R's generator, so
#'   [set.seed()] works too. Within a version of the package, a seed gives the same forest on every device.
#' @param device,threads,progress Where to compute, how many CPU threads to use, and whether to show a progress bar. See
#'   [zforest_devices()].
#' @param gpu_trees With `device = c("gpu", "cpu")`, how many of the trees the GPUs grow. By default each device takes
#'   more trees whenever it is free, until none are left.
#' @param across `"future"` grows the trees on the workers of the current [future::plan()]. By default they grow in this
#'   R session.
#' @return A list of class `gpu_forest`. You can save it with [saveRDS()] and use it on any machine that has zforest,
#'   with or without a GPU. These parts are for you to read:
#'   * `oob_error`: the out-of-bag error.
#'   * `trees`: the number of trees.
#'   * `classes`: the names of the classes, or `NULL` if the forest does not classify.
#'   * `options`: the arguments that shape the trees, with their defaults filled in.
#'   * `tuning`: the sizes that `min_node_size = "auto"` tried, and otherwise `NULL`.
#'   * `call`: the call, which [update()] uses.
#'
#'   The other parts are private. To read a tree, use [forest_tree()].
#' @references Breiman, L. (2001). Random forests. *Machine Learning* 45, 5-32.
#' @seealso `vignette("forests", "zforest")` for a worked example, [forest_algorithm] for the exact rules, and
#'   [forest_arguments] if you come from ranger, randomForest or scikit-learn.
#'
#'   To use a forest: [predict.gpu_forest()], [summary.gpu_forest()], [forest_score()] and [add_trees()]. To explain it:
#'   [forest_importance()], [partial_dependence()] and [forest_shap()].
#' @examples
#' fit <- gpu_forest(Species ~ ., iris, seed = 1)
#' fit
#' predict(fit, iris[c(1, 51, 101), ], type = "prob")
#'
#' # Rows that lack a predictor are used. Those that lack the response are left out.
#' gpu_forest(log(Ozone) ~ . - Day, airquality, na = "omit", seed = 1)
#'
#' # Each row stands for `Freq` people.
#' people <- as.data.frame(Titanic)
#' gpu_forest(Survived ~ ., people, counts = "Freq", min_node_size = "auto", seed = 1)
#'
#' # Each chick was weighed many times. Only the second error holds for a new chick.
#' gpu_forest(weight ~ ., ChickWeight, seed = 1)$oob_error
#' gpu_forest(weight ~ ., ChickWeight, clusters = "Chick", seed = 1)$oob_error
#'
#' # Two responses at once.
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
