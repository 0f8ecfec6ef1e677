#' Forests in tidymodels
#'
#' Loading zforest adds the engine `"zforest"` to `parsnip::rand_forest()`, for
#' classification, regression and quantile regression.
#'
#' `mtry` and `trees` keep their names, and `min_n` is `min_node_size`. Case
#' weights become `weights`. Give any other argument of [gpu_forest()] to
#' `set_engine()`. Factors and missing predictors need no recipe steps.
#'
#' @name zforest_parsnip
#' @seealso [zforest_mlr3], [zforest_caret()]
#' @examplesIf requireNamespace("parsnip", quietly = TRUE)
#' model <- parsnip::rand_forest(mode = "classification", trees = 100, min_n = 2) |>
#'   parsnip::set_engine("zforest", criterion = "entropy") |>
#'   parsnip::fit(Species ~ ., data = iris)
#' predict(model, head(iris), type = "prob")
NULL

register_parsnip <- function(...) {
  if ("zforest" %in% parsnip::get_from_env("rand_forest")$engine) {
    return(invisible())
  }
  register_parsnip_mode("classification")
  register_parsnip_prediction("classification", "class", type = "response")
  register_parsnip_prediction("classification", "prob",
    type = "prob", post = function(x, object) as.data.frame(x)
  )
  register_parsnip_mode("regression")
  register_parsnip_prediction("regression", "numeric", type = "response")
  if ("quantile regression" %in% parsnip::get_from_env("rand_forest_modes")) {
    register_parsnip_mode("quantile regression", quantiles = TRUE)
    register_parsnip_prediction("quantile regression", "quantile",
      type = "quantile", probs = quote(object$spec$quantile_levels),
      post = parsnip::matrix_to_quantile_pred
    )
  }
  ours <- c(mtry = "mtry", trees = "trees", min_n = "min_node_size")
  for (name in names(ours)) {
    parsnip::set_model_arg("rand_forest", "zforest",
      parsnip = name, original = ours[[name]],
      func = list(pkg = "dials", fun = name), has_submodel = FALSE
    )
  }
}

register_parsnip_mode <- function(mode, ...) {
  parsnip::set_model_engine("rand_forest", mode, "zforest")
  parsnip::set_dependency("rand_forest", "zforest", "zforest", mode = mode)
  parsnip::set_fit("rand_forest", mode, "zforest", list(
    interface = "data.frame", protect = c("x", "y", "weights"),
    func = c(pkg = "zforest", fun = "gpu_forest"), defaults = list(...)
  ))
  parsnip::set_encoding("rand_forest", mode, "zforest", list(
    predictor_indicators = "none", compute_intercept = FALSE,
    remove_intercept = FALSE, allow_sparse_x = FALSE
  ))
  register_parsnip_prediction(mode, "raw")
}

register_parsnip_prediction <- function(mode, kind, ..., post = NULL) {
  parsnip::set_pred("rand_forest", mode, "zforest", kind, list(
    pre = NULL, post = post, func = c(fun = "predict"),
    args = list(object = quote(object$fit), newdata = quote(new_data), ...)
  ))
}
