#' Forests in tidymodels
#'
#' Once zforest is loaded, `parsnip::rand_forest()` has the engine `"zforest"`, for classification, regression and
#' quantile regression. Choose it with `set_engine("zforest")`, and then fit or tune the model like any other. Factors
#' and missing predictors need no recipe steps.
#'
#' parsnip's `mtry` and `trees` are the arguments of [gpu_forest()] with those names, and its `min_n` is
#' `min_node_size`. Give any other argument of [gpu_forest()] to `set_engine()`. Of those, `min_leaf_size`, `max_depth`,
#' `max_leaves` and `sample_fraction` have default ranges, so you can mark them with `tune()`. Among case weights,
#' importance weights become `weights`, and frequency weights become `counts`.
#'
#' `predict(type = "conf_int")` gives normal confidence intervals, from the standard errors that [predict.gpu_forest()]
#' describes. Intervals for probabilities are cut off at 0 and 1.
#'
#' @param x,y,weights,... The predictors, response, case weights and engine arguments that parsnip passes to
#'   `zforest_parsnip_fit()`. That function is exported only so that parsnip can call it.
#' @return `zforest_parsnip_fit()` gives a forest, as from [gpu_forest()].
#' @name zforest_parsnip
#' @seealso [zforest_mlr3], [zforest_caret()]
#' @examplesIf requireNamespace("parsnip", quietly = TRUE)
#' model <- parsnip::rand_forest(mode = "classification", trees = 100, min_n = 2) |>
#'   parsnip::set_engine("zforest", criterion = "entropy") |>
#'   parsnip::fit(Species ~ ., data = iris)
#' predict(model, head(iris), type = "prob")
NULL

#' @rdname zforest_parsnip
#' @export
zforest_parsnip_fit <- function(x, y, weights = NULL, ...) {
  # parsnip strips the class of case weights, and leaves only frequency weights as integers. The brackets keep a
  # predictor called `weights` from being taken for them.
  if (is.integer(weights)) gpu_forest(x, y, counts = (weights), ...) else gpu_forest(x, y, weights = (weights), ...)
}

# The engine's arguments that can be tuned, with the function of dials and the range for each.
parsnip_ranges <- list(
  min_leaf_size = list(fun = "min_n", range = c(1L, 20L)),
  max_depth = list(fun = "tree_depth", range = c(2L, 30L)),
  max_leaves = list(fun = "num_leaves", range = c(10L, 1000L)),
  sample_fraction = list(fun = "sample_prop", range = c(0.2, 1))
)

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
  register_parsnip_intervals("classification", "prob")
  register_parsnip_intervals("regression", "response")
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
  # parsnip takes an `original` name out of set_engine(), so these go under one that no argument has.
  for (name in names(parsnip_ranges)) {
    parsnip::set_model_arg("rand_forest", "zforest",
      parsnip = name, original = paste0("engine_", name),
      func = c(list(pkg = "dials"), parsnip_ranges[[name]]), has_submodel = FALSE
    )
  }
}

register_parsnip_intervals <- function(mode, type) {
  parsnip::set_pred("rand_forest", mode, "zforest", "conf_int", list(
    pre = NULL, post = parsnip_intervals, func = c(pkg = "base", fun = "list"),
    args = list(
      values = bquote(stats::predict(object$fit, new_data, type = .(type))),
      se = quote(stats::predict(object$fit, new_data, type = "se"))
    )
  ))
}

parsnip_intervals <- function(found, object) {
  asked <- object$spec$method$pred$conf_int$extras
  reach <- stats::qnorm((1 + asked$level) / 2) * found$se
  limits <- if (is.null(object$fit$classes)) c(-Inf, Inf) else c(0, 1)
  ends <- list(
    suffixed(".pred_lower", pmax(found$values - reach, limits[[1L]])),
    suffixed(".pred_upper", pmin(found$values + reach, limits[[2L]]))
  )
  # Each class has its two ends side by side.
  columns <- do.call(c, ends)[order(sequence(lengths(ends)))]
  list2DF(c(columns, if (isTRUE(asked$std_error)) suffixed(".std_error", found$se)))
}

register_parsnip_mode <- function(mode, ...) {
  parsnip::set_model_engine("rand_forest", mode, "zforest")
  parsnip::set_dependency("rand_forest", "zforest", "zforest", mode = mode)
  parsnip::set_fit("rand_forest", mode, "zforest", list(
    interface = "data.frame", protect = c("x", "y", "weights"),
    func = c(pkg = "zforest", fun = "zforest_parsnip_fit"), defaults = list(...)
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
