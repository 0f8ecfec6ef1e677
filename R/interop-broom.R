#' Forests as tidy tables
#'
#' These methods let the package broom turn a forest into tibbles. `tidy()` gives the importance of each predictor,
#' `glance()` sums up the fit in one row, and `augment()` adds predictions to a table. They need the package tibble.
#'
#' @param x A forest from [gpu_forest()]. `augment()` does not take survival or causal forests.
#' @param data The training data. Each of its rows is predicted out of bag, that is, by the trees that were grown
#'   without it. A table with another number of rows is treated as `newdata`.
#' @param newdata Other rows to predict, with all the trees.
#' @param se_fit Whether to add standard errors, which need `newdata`. See [predict.gpu_forest()].
#' @param ... For `tidy()`, arguments of [forest_importance()]. For the other two, `device`, `threads` and `progress`.
#' @return `tidy()` gives a row for each predictor, with its name as `term`, its `importance`, and with `se = TRUE` its
#'   `std.error`.
#'
#'   `glance()` gives one row, with `trees`, `mtry`, `min_node_size`, the number of rows `nobs`, and `oob_error`. It
#'   also has a column for each metric of [forest_score()] that suits the forest, measured out of bag.
#'
#'   `augment()` gives the table with these columns added:
#'   * `.fitted`: the prediction.
#'   * For classes, the probability of each, as in `.prob_setosa`.
#'   * `.resid`, where the response is known: the residual, as [residuals()][summary.gpu_forest] defines it.
#'   * `.se.fit`, with `se_fit = TRUE`: the standard error.
#'
#'   Where there is one such column for each response or class, its name follows an underscore, as in `.fitted_mpg`.
#' @seealso [zforest_explainers] for other packages that work with a forest.
#' @examplesIf requireNamespace("broom", quietly = TRUE)
#' fit <- gpu_forest(mpg ~ ., mtcars, seed = 1)
#' broom::tidy(fit)
#' broom::glance(fit)
#' broom::augment(fit, mtcars)
#' @name zforest_broom
NULL

#' @rdname zforest_broom
#' @exportS3Method generics::tidy
tidy.gpu_forest <- function(x, ...) {
  found <- forest_importance(x, ...)
  columns <- stats::setNames(lapply(found, identity), c("term", "importance", "std.error")[seq_along(found)])
  tibble::as_tibble(columns)
}

#' @rdname zforest_broom
#' @exportS3Method generics::glance
glance.gpu_forest <- function(x, ...) {
  fit <- read_forest(x, "x")
  settings <- run_settings(...)
  score <- if (is.null(fit[["oob"]])) {
    function(metric) NA_real_
  } else if (keeps_training(fit$target)) {
    function(metric) score_table(fit$target, fit, NULL, fit$y, scoring_weights(fit), metric, NULL, settings)
  } else {
    rows <- scored_rows(fit, !is.null(fit$classes), settings)
    function(metric) score_of(fit$target, rows, metric)
  }
  metrics <- stats::setNames(nm = as.character(names(target_metrics(fit$target))))
  tibble::as_tibble(c(
    own(c(fit["trees"], fit$options[c("mtry", "min_node_size")], list(nobs = fit$rows), fit["oob_error"])),
    lapply(metrics, score)
  ))
}

#' @rdname zforest_broom
#' @exportS3Method generics::augment
augment.gpu_forest <- function(x, data = NULL, newdata = NULL, se_fit = FALSE, ...) {
  fit <- read_forest(x, "x")
  require_feature(fit$target, "response", "augment()")
  settings <- run_settings(...)
  is_training <- is.null(newdata) && (is.null(data) || (!is.null(fit[["oob"]]) && NROW(data) == count_sources(fit)))
  if (check_flag(se_fit) && is_training) abort_input("`se_fit` needs `newdata`.")
  shown <- newdata %||% data
  if (is_training) {
    require_out_of_bag(fit, "augment() without `newdata`")
    if (!is.null(data)) training_table(fit, data, NULL, settings, " Give other rows as `newdata`.")
    predictions <- function(type) predict_out_of_bag(fit, type, NULL, settings)
    residuals <- stats::residuals(fit)
  } else {
    table <- fit_table(fit, shown, "newdata")
    types <- stats::setNames(nm = c("response", if (!is.null(fit$classes)) "prob", if (se_fit) "se"))
    predicted <- lapply(types, function(type) predict_table(fit, table, type, NULL, settings))
    values <- function(type) predicted[[type]]
    predictions <- function(type) shape_predictions(values(type), fit, type, NULL, table$rows)
    needed <- intersect(all.vars(fit$design$response), fit$design$inputs)
    residuals <- if (!is.null(fit$design) && all(needed %in% colnames(shown))) {
      residuals_of(fit$target, new_response(fit, shown, NULL, table$rows, "newdata")$y, values)
    }
  }
  added <- c(
    suffixed(".fitted", predictions("response")), if (!is.null(fit$classes)) suffixed(".prob", predictions("prob")),
    suffixed(".resid", residuals, fit$target$names), if (se_fit) suffixed(".se.fit", predictions("se"))
  )
  given <- if (!is.null(shown)) own(as.list(as.data.frame(shown)))
  tibble::as_tibble(c(given[!names(given) %in% names(added)], added), .name_repair = "minimal")
}

# A vector as one named column, or a matrix as one for each of its own.
suffixed <- function(prefix, values, names = NULL) {
  if (!is.matrix(values)) {
    return(if (!is.null(values)) stats::setNames(list(values), prefix))
  }
  stats::setNames(matrix_columns(unname(values)), paste0(prefix, "_", colnames(values) %||% names))
}
