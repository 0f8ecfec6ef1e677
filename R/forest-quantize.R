#' A smaller forest for prediction
#'
#' Shrinks a forest's trees to about a third of their size, by rounding their thresholds and leaf values to 8 bits. Use
#' it when a finished model must be stored or shipped, and will only be used to predict. The predictions change
#' slightly, so check the cost on your own data with [forest_score()].
#'
#' A predictor with few distinct thresholds keeps them exactly. For other predictors, each tree rounds to a grid of its
#' own, so that the errors of many trees cancel. The means in leaves are rounded to 256 values, and the shares of
#' classes to 256ths.
#'
#' A smaller forest is not always a faster one. Each value of a new row must first be looked up among its predictor's
#' thresholds, so on the CPU a forest of only tens of trees predicts more slowly than the original.
#'
#' The result predicts on any device. It works with [forest_score()] on new rows, [forest_tree()],
#' [partial_dependence()] and impurity importance. It keeps nothing about the training rows. So it has no out-of-bag
#' results, quantiles, standard errors, permutation importance or SHAP values, and [add_trees()] does not take it.
#'
#' @param fit A forest from [gpu_forest()] that predicts classes or one numeric response.
#' @param threads The number of CPU threads to use. See [zforest_devices()].
#' @inheritParams gpu_forest
#' @return The smaller forest, which is still of class `gpu_forest`.
#' @examples
#' fit <- gpu_forest(mag ~ ., quakes[1:800, ], trees = 100, seed = 1)
#' small <- quantize_forest(fit)
#' c(object.size(fit), object.size(small))
#' c(forest_score(fit, quakes[801:1000, ]), forest_score(small, quakes[801:1000, ]))
#' @export
quantize_forest <- function(fit, ..., threads = getOption("zforest.threads")) {
  check_dots(...)
  fit <- read_forest(fit)
  require_feature(fit$target, "response", "quantize_forest()")
  require_feature(fit$target, "quantize", "quantize_forest()")
  if (fit$quantized) {
    return(fit)
  }
  fit$forest <- native(cpp_quantize_forest(native_model(fit), run_settings("cpu", threads)))
  fit$quantized <- TRUE
  fit$has_draws <- FALSE
  fit$leaf_lists <- NULL
  fit$handle <- new_handle()
  without_out_of_bag(fit)
}
