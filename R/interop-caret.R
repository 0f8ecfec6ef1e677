#' Forests in caret
#'
#' Lets the package caret fit and tune a zforest forest, for classification or regression. Pass the result as the
#' `method` of `caret::train()`, which then tunes `mtry` and `min_node_size`. The default grid varies only `mtry`, so to
#' tune both, give `train()` a `tuneGrid` or use a random search.
#'
#' Give any other argument of [gpu_forest()], such as `trees`, to `train()`. It is better to call `train()` with `x` and
#' `y` than with a formula, because caret expands a formula's factors into indicator columns, which a forest does not
#' need. Case weights, class probabilities, `varImp()` and `trainControl(method = "oob")` all work.
#'
#' @return A list that describes the model to caret.
#' @seealso [zforest_parsnip], [zforest_mlr3]
#' @examplesIf requireNamespace("caret", quietly = TRUE)
#' \donttest{
#' caret::train(iris[1:4], iris$Species,
#'   method = zforest_caret(), trees = 100,
#'   trControl = caret::trainControl(method = "oob")
#' )
#' }
#' @export
zforest_caret <- function() {
  list(
    label = "Random Forest (zforest)",
    library = "zforest",
    type = c("Classification", "Regression"),
    parameters = data.frame(
      parameter = c("mtry", "min_node_size"), class = "numeric",
      label = c("Predictors tried per split", "Largest node left unsplit")
    ),
    grid = caret_grid,
    fit = caret_fit,
    predict = caret_predict,
    prob = caret_prob,
    oob = caret_out_of_bag,
    varImp = caret_importance,
    predictors = function(x, ...) x$schema$names,
    levels = function(x) x$classes,
    sort = function(x) x[order(x$mtry, -x$min_node_size), ],
    tags = c("Random Forest", "Ensemble Model", "Bagging", "Accepts Case Weights")
  )
}

caret_grid <- function(x, y, len = 3L, search = "grid") {
  if (search != "grid") {
    return(unique(data.frame(
      mtry = sample.int(ncol(x), len, replace = TRUE),
      min_node_size = sample.int(20L, len, replace = TRUE)
    )))
  }
  target <- new_target(if (is.numeric(y)) "mean" else "classes")
  mtry <- if (len == 1L) default_mtry(ncol(x), target) else round(ncol(x)^(seq_len(len) / len))
  data.frame(mtry = unique(mtry), min_node_size = target_traits(target)$node_size)
}

# nolint start: object_name_linter. caret passes these arguments by its own names.
caret_fit <- function(x, y, wts, param, lev, last, classProbs, ...) {
  gpu_forest(x, y,
    mtry = min(param$mtry, ncol(x)), min_node_size = param$min_node_size, weights = wts, ...
  )
}

caret_predict <- function(modelFit, newdata, submodels = NULL) {
  stats::predict(modelFit, newdata)
}

caret_prob <- function(modelFit, newdata, submodels = NULL) {
  as.data.frame(stats::predict(modelFit, newdata, type = "prob"))
}
# nolint end

caret_out_of_bag <- function(x) {
  caret::postResample(stats::fitted(x), observed_response(x))
}

# The training response in the form of the predictions.
observed_response <- function(fit) {
  fit <- read_forest(fit)
  y <- source_response(fit)
  pad_rows(if (is.null(fit$classes)) y else decode_predictions(fit$target, y), fit$omitted)
}

caret_importance <- function(object, ...) {
  importance <- forest_importance(object)
  data.frame(Overall = importance$importance, row.names = importance$variable)
}
