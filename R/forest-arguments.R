#' Coming from ranger, randomForest or scikit-learn
#'
#' If you know one of these packages, this page shows what its arguments and functions are called in zforest, and where
#' zforest behaves differently. If you give [gpu_forest()] one of their arguments by mistake, the error suggests the
#' name to use.
#'
#' @section Arguments:
#' | zforest | ranger | randomForest | scikit-learn |
#' |---|---|---|---|
#' | `trees` | `num.trees` | `ntree` | `n_estimators` |
#' | `mtry` | `mtry` | `mtry` | `max_features` |
#' | `min_node_size` | `min.node.size` | `nodesize` | `min_samples_split` minus 1 |
#' | `min_leaf_size` | `min.bucket` | | `min_samples_leaf` |
#' | `max_depth` | `max.depth` | | `max_depth` |
#' | `max_leaves` | | `maxnodes` | `max_leaf_nodes` |
#' | `replace` | `replace` | `replace` | `bootstrap` |
#' | `sample_fraction` | `sample.fraction` | `sampsize` divided by the rows | `max_samples` |
#' | `weights` | `case.weights` | `weights` | `sample_weight` |
#' | `clusters` | by hand, through `inbag` | | |
#' | `class_weights` | `class.weights` | `classwt` | `class_weight` |
#' | `balance` | `sample.fraction` by class | `sampsize` by class | |
#' | `criterion` | `splitrule` | | `criterion` |
#' | `quantiles` | `quantreg` | | |
#' | `na` | `na.action` | `na.action` | |
#' | `seed` | `seed` | `set.seed()` | `random_state` |
#' | `threads` | `num.threads` | | `n_jobs` |
#' | `progress` | `verbose` | `do.trace` | `verbose` |
#'
#' @section Results:
#' | zforest | ranger | randomForest | scikit-learn |
#' |---|---|---|---|
#' | `fit$oob_error` | `prediction.error` | `err.rate`, `mse` | `oob_score_` |
#' | `predict(type = "prob")` | `probability = TRUE` | `type = "prob"` | `predict_proba()` |
#' | `predict(type = "quantile")` | `type = "quantiles"` | | |
#' | `predict(type = "leaf")` | `type = "terminalNodes"` | `nodes = TRUE` | `apply()` |
#' | `predict(type = "trees")` | `predict.all = TRUE` | `predict.all = TRUE` | `estimators_` |
#' | `predict(type = "se")` | `type = "se"` | | |
#' | [forest_score()] | | | `score()` |
#' | [forest_importance()] | `importance()` | `importance()` | `feature_importances_` |
#' | [forest_inbag()] | `keep.inbag = TRUE` | `keep.inbag = TRUE` | `estimators_samples_` |
#' | [forest_proximity()] | | `proximity = TRUE` | |
#' | [partial_dependence()] | | `partialPlot()` | `partial_dependence()` |
#' | [forest_tree()] | `treeInfo()` | `getTree()` | `tree_` |
#' | [forest_dot()] | | | `export_graphviz()` |
#' | [add_trees()] | | `grow()` | `warm_start` |
#'
#' @section Where zforest differs, and why:
#' * **The number of trees** is 500 by default, where scikit-learn grows 100. More trees only make a forest steadier,
#'   and they cost little here.
#' * **`mtry` for regression** is the larger of ranger's `sqrt(p)` and randomForest's `p / 3`, for `p` predictors. The
#'   first is too few for a wide table, and the second for a narrow one. scikit-learn tries all `p`.
#' * **`min_node_size` for regression** is 5, as in the two R packages, where scikit-learn splits down to single rows.
#'   Smaller nodes make a much larger model and mostly fit noise. In these sizes, a row that a tree drew twice counts
#'   twice.
#' * **Columns that are constant in a node** do not count towards `mtry`. If they did, trees on sparse or indicator
#'   columns would split badly, or stop before their leaves are pure.
#' * **`weights`** decide how often rows are drawn, as in ranger and randomForest. Those packages make as many draws as
#'   there are rows, so a heavy row is in nearly every tree and seldom has an out-of-bag prediction. zforest makes fewer
#'   draws when the weights are unequal (see [forest_algorithm]), and weights the out-of-bag error too. `class_weights`
#'   work in the same way, where ranger's act on splits and votes.
#' * **Probabilities** come from the same fit as the classes, so the two always agree. ranger grows a separate forest
#'   for them, with `min.node.size = 10`, which does better than our default on noisy outcomes. For such outcomes, use
#'   `min_node_size = "auto"`.
#' * **The Brier score** is summed over the classes. For two classes, ranger's is half of it.
#' * **Standard errors and [forest_inbag()]** need no argument when you fit, because each tree's sample can be made
#'   again from the seed.
#' * **Unordered factors** have their levels ordered by the response within each tree's own sample. That allows any
#'   number of levels, and does not leak the out-of-bag rows' responses into the tree. By default ranger uses the
#'   levels' own order, and randomForest allows at most 53 levels.
#' * **Missing predictors** go to whichever side of a split scores better, because the fact that a value is missing is
#'   often informative.
#' * **Impurity importance** is in the units of the impurity, so that different fits can be compared. scikit-learn
#'   scales it to add up to 1.
#'
#' @name forest_arguments
#' @examples
#' # In ranger these are num.trees, mtry, min.node.size and quantreg.
#' gpu_forest(mpg ~ ., mtcars, trees = 200, mtry = 3, min_node_size = 5, quantiles = TRUE)
#'
#' try(gpu_forest(mpg ~ ., mtcars, num.trees = 200))
NULL
