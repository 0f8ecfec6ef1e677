#' Predict with a forest
#'
#' Predicts a class or a number for each row of `newdata`. It can also give the probability of each class, quantiles of
#' the response, standard errors, and the results of the single trees. For other kinds of forest, see [survival_forests]
#' and [predict.gpu_causal_forest()].
#'
#' Each tree sends a row to one of its leaves. The predicted number is the average of those leaves' mean responses. A
#' class's probability is the average of its shares in those leaves, and the predicted class is the likeliest one, or
#' the first level in a tie.
#'
#' Quantiles describe the range in which a new response is likely to lie. They are quantiles of the training responses,
#' in which a training row counts by how often it shares a leaf with the new row, and counts for more in a small leaf
#' (Meinshausen 2006).
#'
#' Columns and factor levels are matched by name. So their order does not matter, text may stand for a factor, and other
#' columns are ignored. Columns without names are matched by position. A level that was not seen in training is treated
#' as a missing value, with a warning.
#'
#' A GPU keeps its copy of the forest between calls. To keep the rows there too, use [gpu_data()].
#'
#' @section Standard errors:
#' `type = "se"` estimates how much a prediction would vary if the forest were fitted to another sample of training
#' rows, or of clusters. It leaves out the forest's bias. It also leaves out the noise in a new response, so for a
#' prediction interval use quantiles instead.
#'
#' Standard errors need many trees: at least 500, and about as many as there are training rows. With too few, the call
#' warns and says how many would do. The time grows with the number of new rows times the training rows times the trees.
#'
#' To reduce their noise, the estimates of all the rows in one call are drawn towards each other. So a row's standard
#' error depends a little on the rows that are predicted with it, and more when the trees are few. [forest_algorithm]
#' has the method.
#'
#' @param object A forest from [gpu_forest()].
#' @param newdata The rows to predict, as a data frame, a matrix or [gpu_data()]. Without it, each training row is
#'   predicted out of bag, that is, by the trees that were grown without it. A row that every tree used then gets `NA`.
#'   The types `"leaf"`, `"trees"` and `"se"` always need `newdata`.
#' @param type What to return. The choices are listed under Value.
#' @param probs For `type = "quantile"`, the probabilities of the quantiles, from 0 to 1.
#' @inheritParams gpu_forest
#' @return A vector with a value for each row, or a matrix with a row for each, according to `type`:
#'   * `"response"`: the predicted classes as a factor, or the predicted numbers. Several responses give a matrix with a
#'     column for each.
#'   * `"prob"`: a matrix of probabilities, with a column for each class.
#'   * `"quantile"`: a matrix with a column for each of `probs`. The forest must have been fitted with
#'     `quantiles = TRUE`.
#'   * `"leaf"`: a matrix with a column for each tree. It holds the leaf that the row reaches, numbered as the column
#'     `node` of [forest_tree()] is.
#'   * `"trees"`: a matrix with a column for each tree. It holds that tree's own prediction, which for classes is text.
#'   * `"se"`: standard errors, in the shape of `"response"` for numbers, and of `"prob"` for classes.
#' @seealso [forest_score()] to measure how good the predictions are, and [forest_shap()] to explain them.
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
