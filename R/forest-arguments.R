#' Coming from ranger, randomForest or scikit-learn
#'
#' What other packages' arguments and functions are called here, and where the defaults differ. Giving [gpu_forest()]
#' one of their arguments is an error that names ours.
#'
#' @section Arguments:
#' | zforest | ranger | randomForest | scikit-learn |
#' |---|---|---|---|
#' | `trees` | `num.trees` | `ntree` | `n_estimators` |
#' | `mtry` | `mtry` | `mtry` | `max_features` |
#' | `min_node_size` | `min.node.size` | `nodesize` | `min_samples_split`, less 1 |
#' | `min_leaf_size` | `min.bucket` | | `min_samples_leaf` |
#' | `max_depth` | `max.depth` | | `max_depth` |
#' | `max_leaves` | | `maxnodes` | `max_leaf_nodes` |
#' | `replace` | `replace` | `replace` | `bootstrap` |
#' | `sample_fraction` | `sample.fraction` | `sampsize`, over the rows | `max_samples` |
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
#' * **500 trees**, where scikit-learn grows 100. More trees only steady a forest, and they cost little here.
#' * **`mtry` for regression** is the larger of ranger's `sqrt(p)` and randomForest's `p / 3`; scikit-learn tries all
#'   `p`. The first is too few for a wide table, and the second for a narrow one.
#' * **`min_node_size` for regression** is 5, as in R's packages, where scikit-learn splits down to single rows. Smaller
#'   nodes make a much larger model and mostly fit noise. Sizes count draws, not distinct rows.
#' * **Columns that are constant in a node** do not count towards `mtry`. Where they count, trees on sparse or indicator
#'   columns split badly, or stop before their leaves are pure.
#' * **`weights`** decide how often rows are drawn, as in ranger and randomForest. Those make a draw for every row, so
#'   heavy rows are seldom out of bag. Here a tree makes only as many draws as the effective number of rows, and the
#'   out-of-bag figures are weighted. `class_weights` work the same way, where ranger's act on splits and votes.
#' * **Probabilities** come from the same fit as classes, so the two always agree. ranger grows another forest for them,
#'   with `min.node.size = 10`, which is better than our default on noisy outcomes. Use `min_node_size = "auto"`.
#' * **The Brier score** is summed over the classes. For two classes, ranger's is half of it.
#' * **Standard errors and bags** need no argument at the fit, since the bags are made again from the seed.
#' * **Unordered factors** are ordered by the response within each tree's sample, which allows any number of levels and
#'   keeps the out-of-bag error honest. By default ranger takes the levels' own order; randomForest allows 53 levels.
#' * **Missing predictors** go to the side that scores better, because that a value is missing often says something.
#' * **Impurity importance** keeps the impurity's units, so that fits compare. scikit-learn scales it to sum to 1.
#'
#' @name forest_arguments
#' @examples
#' # In ranger these are num.trees, mtry, min.node.size and quantreg.
#' gpu_forest(mpg ~ ., mtcars, trees = 200, mtry = 3, min_node_size = 5, quantiles = TRUE)
#'
#' try(gpu_forest(mpg ~ ., mtcars, num.trees = 200))
NULL
