#' A smaller forest for prediction
#'
#' Rewrites a forest with 8-bit thresholds and leaf values, in about a third of the bytes.
#'
#' A column with few distinct thresholds keeps them exactly. In other columns each tree rounds to a grid of its own, so
#' the errors of many trees cancel. Leaf means are rounded to 256 values, and class shares to 256ths. Check the cost on
#' your own data with [forest_score()]. Each value to predict from is first ranked among its column's thresholds, so on
#' the CPU a forest of only tens of trees predicts more slowly than before.
#'
#' The result predicts on any device, and works with [forest_tree()], [partial_dependence()] and impurity importance.
#' It drops all that came from the training rows, so it has no out-of-bag figures or quantiles, and takes no more trees.
#'
#' @param fit A forest from [gpu_forest()].
#' @param threads The number of threads: see [zforest_devices()].
#' @inheritParams gpu_forest
#' @return A `gpu_forest`.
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
