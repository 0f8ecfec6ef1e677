#' Predict with a forest
#'
#' Gives one result for each row of `newdata`. [forest_score()] says how good the results are.
#' [Survival][survival_forests] and [causal][predict.gpu_causal_forest] forests have methods of their own.
#'
#' Columns and factor levels are matched by name, so their order does not matter, text may stand for a factor, and
#' other columns are ignored. A level that was not seen in training counts as missing, with one warning. Columns
#' without names are matched by position.
#'
#' Probabilities average the class shares of the leaves that a row reaches. The response is the likeliest class, ties
#' going to the first level, or the average of the leaves' means. Quantiles are those of the training responses, each
#' weighted by its share of the leaves that the row reaches (Meinshausen 2006).
#'
#' A GPU keeps its copy of the forest between calls. To keep the rows there too, use [gpu_data()].
#'
#' @section Standard errors:
#' `type = "se"` says how much a prediction would vary if the forest were fitted to other training rows, or to other
#' clusters. It leaves out the forest's bias, and the noise in a new response: for that, use quantiles.
#'
#' It needs many trees: at least 500, and as many as there are training rows. With too few it warns, and says
#' how many would do. The rows of one call are calibrated together, so a row's value depends a little on the others, and
#' more when the trees are few. [forest_algorithm] has the method. The time grows as the new rows times the training
#' rows times the trees.
#'
#' @param object A forest from [gpu_forest()].
#' @param newdata A data frame, a matrix or [gpu_data()]. Without it, `predict()` gives out-of-bag results for the
#'   training rows, `NA` where every tree drew the row.
#' @param type What to return:
#'   * `"response"`: a factor, or a numeric vector.
#'   * `"prob"`: a matrix with a column for each class.
#'   * `"quantile"`: a matrix with a column for each of `probs`. The fit needs `quantiles = TRUE`.
#'   * `"leaf"`: a matrix with a column for each tree, holding the leaf's `node` in [forest_tree()].
#'   * `"trees"`: a matrix with a column for each tree, holding its own class, as text, or its mean.
#'   * `"se"`: the standard errors of a numeric `"response"`, or of `"prob"`, in the same shape.
#' @param probs Probabilities from 0 to 1, for quantiles.
#' @inheritParams gpu_forest
#' @return See `type`.
#' @references Meinshausen, N. (2006). Quantile regression forests. *Journal of Machine Learning Research* 7, 983-999.
#' @examples
#' train <- mtcars[-(1:6), ]
#' test <- mtcars[1:6, ]
#' fit <- gpu_forest(mpg ~ ., train, quantiles = TRUE, seed = 1)
#' predict(fit, test)
#' predict(fit, test, type = "quantile", probs = c(0.05, 0.95))
#' predict(fit, test, type = "se")
#' @export
predict.gpu_forest <- function(object, newdata, type = c("response", "prob", "quantile", "leaf", "trees", "se"),
                               probs = c(0.1, 0.5, 0.9), ..., device = getOption("zforest.device", "auto"),
                               threads = getOption("zforest.threads"), progress = interactive()) {
  check_dots(...)
  object <- read_forest(object, "object")
  # A script's own wrapper may have copied the default as it was without "se".
  usual_types <- c("response", "prob", "quantile", "leaf", "trees")
  if (identical(type, "class") || identical(type, usual_types)) type <- "response"
  type <- check_choice(type, c(usual_types, "se"))
  settings <- run_settings(device, threads, progress)
  if (type == "prob") require_feature(object$target, "shares", "`type = \"prob\"`")
  if (type == "quantile") {
    check_quantile_request(object, probs)
  } else if (!missing(probs)) {
    abort_input("`probs` goes with `type = \"quantile\"`.")
  }
  if (missing(newdata)) {
    return(predict_out_of_bag(object, type, probs, settings))
  }
  table <- fit_table(object, newdata, "newdata")
  if (type == "trees") {
    # The library counts only its own result, and not what decoding makes from it, such as text from codes.
    require_memory(target_traits(object$target)$tree_bytes * table$rows * object$trees, "Predict fewer rows at a time.")
  }
  # The result is passed on without a name, so that R reshapes it in place and makes no copy.
  shape_predictions(predict_table(object, table, type, probs, settings), object, type, probs, table$rows)
}

check_quantile_request <- function(fit, probs) {
  if (is.null(fit$leaf_lists)) {
    abort_input(
      "`type = \"quantile\"` needs a regression forest of one response, fitted with `quantiles = TRUE`",
      if (fit$quantized) ", as it was before quantize_forest()", "."
    )
  }
  if (!is.numeric(probs) || length(probs) == 0L || anyNA(probs) || any(probs < 0 | probs > 1)) {
    abort_argument("probs", "numbers from 0 to 1", probs)
  }
}

# The library's predictions for an encoded table.
predict_table <- function(fit, table, type, probs, settings) {
  if (type == "se") {
    return(standard_errors(fit, table, settings))
  }
  model <- native_model(fit)
  native(switch(type,
    quantile = cpp_predict_quantiles(model, table, probs, settings),
    cpp_predict_forest(model, table, type, settings)
  ))
}

predict_out_of_bag <- function(fit, type, probs, settings) {
  if (type %in% c("leaf", "trees", "se")) abort_input("`type = \"", type, "\"` needs `newdata`.")
  require_out_of_bag(fit, "Predicting without `newdata`")
  values <- fitted_values(fit, type, probs, settings)
  rows <- count_sources(fit) - length(fit$omitted)
  if (length(fit$omitted) > 0L) {
    require_memory(8 * length(values) * count_sources(fit) / rows, "Fit without the rows that have no response.")
  }
  pad_rows(shape_predictions(values, fit, type, probs, rows), fit$omitted)
}

shape_predictions <- function(values, fit, type, probs, rows) {
  # A standard error has the shape and the unit of what it belongs to.
  if (type == "se") type <- if (is.null(fit$classes)) "response" else "prob"
  if (type %in% c("response", "trees")) values <- decode_predictions(fit$target, values, type)
  if (type == "response") {
    return(values)
  }
  names <- switch(type, prob = fit$classes, quantile = paste0(signif(100 * probs, 7L), "%"))
  # Each column of the trees' decoded predictions becomes a layer of an array.
  layers <- dimnames(values)[2L]
  dim(values) <- c(rows, if (is.null(names)) fit$trees else length(names), lengths(layers))
  if (!is.null(c(names, layers))) dimnames(values) <- c(list(NULL, names), layers)
  values
}
