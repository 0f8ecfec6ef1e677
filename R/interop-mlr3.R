#' Forests in mlr3
#'
#' Once zforest is loaded, mlr3 has two more learners: `"classif.zforest"` for classification and `"regr.zforest"` for
#' regression. Make one with `mlr3::lrn()`, and then train, resample or tune it like any other.
#'
#' Their parameters are named after the arguments of [gpu_forest()], with these differences:
#'
#' * `mtry_ratio` gives `mtry` as a share of the features. Set only one of the two.
#' * `criterion` must be a name, and not a function.
#' * `counts` and `clusters` take the name of a feature, which is then not used as a predictor. Weights come from the
#'   task.
#' * If `device` names several devices, all of them grow trees, and the first one predicts.
#'
#' Both learners take features of every type, with missing values. `$importance()` gives the impurity importance of
#' [forest_importance()], and `$oob_error()` gives the out-of-bag error. The measure `"oob_error"` works even if the
#' models are not stored.
#'
#' The classifier has the predict types `"response"` and `"prob"`. The regression learner has `"response"`,
#' `"quantiles"` and `"se"`. For quantiles, set the predict type before training.
#'
#' @name zforest_mlr3
#' @seealso [zforest_parsnip], [zforest_caret()]
#' @examplesIf requireNamespace("mlr3", quietly = TRUE)
#' learner <- mlr3::lrn("classif.zforest", trees = 100, predict_type = "prob")
#' learner$train(mlr3::tsk("penguins"))
#' learner$oob_error()
#' learner$importance()
NULL

# R6 binds these in the methods below.
utils::globalVariables(c("self", "private", "super"))

register_mlr3 <- function(...) {
  learners <- mlr3::mlr_learners
  learners$add("classif.zforest", mlr3_generator("classif"))
  learners$add("regr.zforest", mlr3_generator("regr"))
}

# Made on demand, because R6 and mlr3 need not be installed.
mlr3_generator <- function(task_type) {
  classifies <- task_type == "classif"
  R6::R6Class(
    if (classifies) "LearnerClassifZforest" else "LearnerRegrZforest",
    inherit = if (classifies) mlr3::LearnerClassif else mlr3::LearnerRegr,
    public = list(
      initialize = function() {
        types <- c("logical", "integer", "numeric", "character", "factor", "ordered", "POSIXct", "Date")
        super$initialize(
          id = paste0(task_type, ".zforest"),
          param_set = mlr3_parameters(classifies),
          predict_types = c("response", if (classifies) "prob" else c("quantiles", "se")),
          feature_types = intersect(types, mlr3::mlr_reflections$task_feature_types),
          properties = c(
            "weights", "missings", "importance", "oob_error",
            if (classifies) c("twoclass", "multiclass")
          ),
          packages = "zforest", label = "Random Forest", man = "zforest::zforest_mlr3"
        )
      },
      importance = function() {
        importance <- forest_importance(mlr3_model(self))
        stats::setNames(importance$importance, importance$variable)
      },
      oob_error = function() (self$model %||% self$state)[["oob_error"]] %||% mlr3_model(self)$oob_error
    ),
    private = list(
      .train = function(task) mlr3_train(self, task, private$.get_weights(task)),
      .predict = function(task) mlr3_predict(self, task),
      # mlr3 keeps this in the learner's state, where it outlasts a model that is not stored.
      .extract_oob_error = function() mlr3_model(self)$oob_error
    )
  )
}

mlr3_parameters <- function(classifies) {
  traits <- target_traits(new_target(if (classifies) "classes" else "mean"))
  count <- function(lower = 1L, ...) paradox::p_int(lower, ..., tags = "train")
  shared <- list(
    trees = count(default = 500L),
    mtry = count(),
    mtry_ratio = paradox::p_dbl(0, 1, tags = "train"),
    min_node_size = count(default = traits$node_size, special_vals = list("auto")),
    min_leaf_size = count(default = 1L),
    max_depth = count(default = Inf, special_vals = list(Inf)),
    max_leaves = count(default = Inf, special_vals = list(Inf)),
    replace = paradox::p_lgl(default = TRUE, tags = "train"),
    sample_fraction = paradox::p_dbl(0, 1, tags = "train"),
    criterion = paradox::p_fct(traits$criteria, tags = "train"),
    counts = paradox::p_uty(tags = "train"),
    clusters = paradox::p_uty(tags = "train"),
    seed = count(-Inf),
    device = paradox::p_uty(default = "auto", tags = c("train", "predict")),
    threads = paradox::p_int(1L, tags = c("train", "predict", "threads")),
    progress = paradox::p_lgl(tags = c("train", "predict")),
    gpu_trees = count(0L),
    across = paradox::p_fct("future", tags = "train")
  )
  for_classes <- list(
    class_weights = paradox::p_uty(tags = "train"),
    balance = paradox::p_lgl(default = FALSE, tags = "train")
  )
  do.call(paradox::ps, c(shared, if (classifies) for_classes))
}

mlr3_model <- function(learner) {
  learner$model %||% abort_input("The learner has no model yet: call `$train()` first.")
}

mlr3_train <- function(learner, task, weights) {
  values <- learner$param_set$get_values(tags = "train")
  if (!is.null(values[["mtry_ratio"]])) {
    if (!is.null(values[["mtry"]])) abort_input("Set `mtry` or `mtry_ratio`, not both.")
    values$mtry <- max(1, ceiling(values$mtry_ratio * length(task$feature_names)))
    values$mtry_ratio <- NULL
  }
  data <- list(
    x = task$data(cols = task$feature_names), y = task$truth(),
    weights = weights, quantiles = learner$predict_type == "quantiles"
  )
  do.call(gpu_forest, c(data, values))
}

mlr3_predict <- function(learner, task) {
  features <- task$data(cols = task$feature_names)
  values <- learner$param_set$get_values(tags = "predict")
  # Several devices can grow a forest, but one predicts.
  values$device <- values[["device"]][1L]
  run <- function(...) do.call(stats::predict, c(list(learner$model, features, ...), values))
  switch(learner$predict_type,
    response = list(response = run()),
    se = list(response = run(), se = run(type = "se")),
    prob = {
      prob <- run(type = "prob")
      list(prob = prob, response = colnames(prob)[max.col(prob, "first")])
    },
    quantiles = list(quantiles = structure(
      run(type = "quantile", probs = learner$quantiles),
      probs = learner$quantiles, response = learner$quantile_response
    ))
  )
}
