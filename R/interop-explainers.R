#' Forests in vip, DALEX, marginaleffects and butcher
#'
#' You can pass a forest from [gpu_forest()] straight to these four packages. There is nothing to set up, and it does
#' not matter whether you load them before or after zforest.
#'
#' * **vip** ranks and plots predictors. Its `vi()` and `vip()` show the result of [forest_importance()], and pass their
#'   other arguments on to that.
#' * **DALEX** explains models of any kind. Its `explain()` uses the probability of the second class if the forest has
#'   two, and treats a forest of more classes as a multiclass model. To explain another class, or one of several
#'   responses, set its `predict_function_target_column`.
#' * **marginaleffects** compares predictions as the predictors change. For classes it gets the probability of each. A
#'   forest has no coefficients, so there are no standard errors by the delta method. Its predictions change in steps,
#'   so use `comparisons()` over a change of a realistic size rather than `slopes()`.
#' * **butcher** makes a saved model smaller. `axe_data()` and `axe_fitted()` drop the training responses and the
#'   out-of-bag predictions, after which the forest has no out-of-bag results or standard errors. They leave survival
#'   and causal forests unchanged. `axe_call()` drops the call, which [update()] needs. Most of a forest's size is in
#'   its trees, which only [quantize_forest()] shrinks.
#'
#' @seealso [zforest_broom], [zforest_parsnip], [zforest_mlr3]
#' @examplesIf requireNamespace("vip", quietly = TRUE)
#' fit <- gpu_forest(mpg ~ ., mtcars, seed = 1)
#' vip::vi(fit, type = "permutation", data = mtcars)
#' @name zforest_explainers
NULL

#' @exportS3Method vip::vi_model
vi_model.gpu_forest <- function(object, ...) {
  found <- forest_importance(object, ...)
  table <- tibble::tibble(Variable = found$variable, Importance = found$importance, StDev = found[["se"]])
  structure(table, type = attr(found, "type"), class = c("vi", class(table)))
}

# Probabilities for classes, and otherwise the response.
numeric_predictions <- function(fit, newdata) {
  stats::predict(fit, newdata, type = if (is.null(fit$classes)) "response" else "prob")
}

#' @exportS3Method DALEX::yhat
yhat.gpu_forest <- function(X.model, newdata, ...) {
  values <- numeric_predictions(X.model, newdata)
  column <- attr(X.model, "predict_function_target_column") %||% if (length(X.model$classes) == 2L) 2L
  if (is.matrix(values) && !is.null(column)) unname(values[, column]) else values
}

#' @exportS3Method DALEX::model_info
model_info.gpu_forest <- function(model, is_multiclass = FALSE, ...) {
  has_one_column <- length(model$classes) == 2L || !is.null(attr(model, "predict_function_target_column"))
  type <- if (is.null(model$classes)) "regression" else if (has_one_column) "classification" else "multiclass"
  structure(list(package = "zforest", ver = unname(getNamespaceVersion("zforest")), type = type), class = "model_info")
}

# marginaleffects takes only the classes of model that it or this option names.
register_marginaleffects <- function(...) {
  options(marginaleffects_model_classes = union(getOption("marginaleffects_model_classes"), "gpu_forest"))
}

#' @exportS3Method marginaleffects::get_predict
get_predict.gpu_forest <- function(model, newdata, type = "response", ...) {
  check_choice(type %||% "response", c("response", "prob", "probs"), "type")
  values <- numeric_predictions(model, newdata)
  rows <- newdata[["rowid"]] %||% seq_len(NROW(values))
  if (!is.matrix(values)) {
    return(data.frame(rowid = rows, estimate = values))
  }
  groups <- factor(rep(colnames(values), each = nrow(values)), colnames(values))
  data.frame(rowid = rep(rows, ncol(values)), group = groups, estimate = c(values))
}

#' @exportS3Method marginaleffects::get_vcov
get_vcov.gpu_forest <- function(model, ...) NULL

#' @exportS3Method marginaleffects::get_coef
get_coef.gpu_forest <- function(model, ...) NULL

#' @exportS3Method marginaleffects::set_coef
set_coef.gpu_forest <- function(model, coefs, ...) model

#' @exportS3Method butcher::axe_call
axe_call.gpu_forest <- function(x, verbose = FALSE, ...) {
  x$call <- quote(zforest::gpu_forest(x = `<x>`))
  with_disabled(x, "update()")
}

#' @exportS3Method butcher::axe_data
axe_data.gpu_forest <- function(x, verbose = FALSE, ...) {
  disabled <- c("fitted()", "residuals()", "plot()", "predict(type = \"se\")")
  fit <- read_forest(x, "x")
  if (keeps_training(fit$target)) fit else with_disabled(without_out_of_bag(fit), disabled)
}

#' @exportS3Method butcher::axe_fitted
axe_fitted.gpu_forest <- axe_data.gpu_forest

# butcher reports what a model can no longer do from this attribute.
with_disabled <- function(fit, calls) structure(fit, butcher_disabled = union(attr(fit, "butcher_disabled"), calls))
