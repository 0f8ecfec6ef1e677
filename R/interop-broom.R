#' Forests as tidy tables
#'
#' Methods for the generics of broom, which need the package tibble.
#'
#' @param x A forest from [gpu_forest()].
#' @param data The training data, whose rows get out-of-bag predictions. A table with another number of rows is taken
#'   for `newdata`.
#' @param newdata Other rows to predict.
#' @param se_fit Whether to add standard errors, for `newdata`.
#' @param ... For `tidy()`, arguments of [forest_importance()]. Otherwise `device`, `threads` and `progress`.
#' @return A tibble.
#'
#'   `tidy()`: a row for each predictor, with `term`, `importance`, and `std.error` if `se = TRUE`.
#'
#'   `glance()`: one row, with `trees`, `mtry`, `min_node_size`, `nobs`, `oob_error`, and each metric of
#'   [forest_score()] out of bag.
#'
#'   `augment()`: the table with `.fitted`, and with `.resid` where it has the response. Classes add a `.prob_` column
#'   each. Standard errors are `.se.fit`. Where there are several responses or probabilities, their names follow an
#'   underscore.
#' @seealso [zforest_explainers]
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
