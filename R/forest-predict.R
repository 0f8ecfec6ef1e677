#' Predict with a forest
#'
#' `predict()` gives one result for each row of `newdata`, and `forest_score()` says how good the results are.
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
#' @param object,fit A forest from [gpu_forest()].
#' @param newdata A data frame, a matrix or [gpu_data()]. Without it, `predict()` gives out-of-bag results for the
#'   training rows, `NA` where every tree drew the row.
#' @param type What to return:
#'   * `"response"`: a factor, or a numeric vector.
#'   * `"prob"`: a matrix with a column for each class.
#'   * `"quantile"`: a matrix with a column for each of `probs`. The fit needs `quantiles = TRUE`.
#'   * `"leaf"`: a matrix with a column for each tree, holding the leaf's `node` in [forest_tree()].
#'   * `"trees"`: a matrix with a column for each tree, holding its own class, as text, or its mean.
#' @param probs Probabilities from 0 to 1, for quantiles.
#' @param y The response, if the forest was fitted without a formula.
#' @inheritParams gpu_forest
#' @return `predict()`: see `type`. `forest_score()`: the accuracy or R squared over the rows that have a response. A
#'   constant response has R squared 1 if it is predicted exactly, and otherwise 0.
#' @references Meinshausen, N. (2006). Quantile regression forests. *Journal of Machine Learning Research* 7, 983-999.
#' @examples
#' train <- mtcars[-(1:6), ]
#' test <- mtcars[1:6, ]
#' fit <- gpu_forest(mpg ~ ., train, quantiles = TRUE, seed = 1)
#' predict(fit, test)
#' predict(fit, test, type = "quantile", probs = c(0.05, 0.95))
#' forest_score(fit, test)
#' @export
predict.gpu_forest <- function(object, newdata, type = c("response", "prob", "quantile", "leaf", "trees"),
                               probs = c(0.1, 0.5, 0.9), ..., device = getOption("zforest.device", "auto"),
                               threads = getOption("zforest.threads"), progress = interactive()) {
  check_dots(...)
  object <- read_forest(object, "object")
  if (identical(type, "class")) type <- "response"
  type <- check_choice(type, c("response", "prob", "quantile", "leaf", "trees"))
  settings <- run_settings(device, threads, progress)
  if (type == "prob") require_feature(object$target, "shares", "`type = \"prob\"`")
  if (type == "quantile") {
    check_quantile_request(object, probs)
  } else if (!missing(probs)) {
    abort_input("`probs` goes with `type = \"quantile\"`.")
  }
  if (missing(newdata)) {
    values <- predict_out_of_bag(object, type, probs, settings)
    if (length(object$omitted) > 0L) {
      padded <- length(values) * (1 + length(object$omitted) / NROW(object$y))
      require_memory(8 * padded, "Fit without the rows that have no response.")
    }
    return(pad_rows(shape_predictions(values, object, type, probs, NROW(object$y)), object$omitted))
  }
  table <- fit_table(object, newdata, "newdata")
  if (type == "trees") {
    # The library counts only its own result, and not what decoding makes from it, such as text from codes.
    require_memory(target_traits(object$target)$tree_bytes * table$rows * object$trees, "Predict fewer rows at a time.")
  }
  model <- native_model(object)
  # The result is passed on without a name, so that R reshapes it in place and makes no copy.
  shape_predictions(
    native(switch(type,
      quantile = cpp_predict_quantiles(model, table, probs, settings),
      cpp_predict_forest(model, table, type, settings)
    )),
    object, type, probs, table$rows
  )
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

predict_out_of_bag <- function(fit, type, probs, settings) {
  if (type %in% c("leaf", "trees")) abort_input("`type = \"", type, "\"` needs `newdata`.")
  require_out_of_bag(fit, "Predicting without `newdata`")
  if (type != "quantile") {
    return(out_of_bag(fit, type, settings))
  }
  response <- native_response(fit)
  native(cpp_out_of_bag_quantiles(native_model(fit), response, fit$options, order(fit$y), probs, settings))
}

shape_predictions <- function(values, fit, type, probs, rows) {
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

#' @rdname predict.gpu_forest
#' @export
forest_score <- function(fit, newdata, ..., y = NULL, device = getOption("zforest.device", "auto"),
                         threads = getOption("zforest.threads"), progress = interactive()) {
  check_dots(...)
  fit <- read_forest(fit)
  if (missing(newdata)) {
    require_out_of_bag(fit, "Scoring without `newdata`")
    return(score_of(fit$target, scored_rows(fit)))
  }
  predicted <- stats::predict(fit, newdata, device = device, threads = threads, progress = progress)
  observed <- new_response(fit, newdata, y, NROW(predicted), "newdata")$y
  score_of(fit$target, lapply(list(predicted = predicted, observed = observed), drop_rows, incomplete_rows(observed)))
}

score_of <- function(target, rows) if (length(rows$observed) == 0L) NA_real_ else score_rows(target, rows)
