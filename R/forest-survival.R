#' Survival forests
#'
#' A response from [survival::Surv()] makes [gpu_forest()] grow a survival forest. `predict()` gives each row's curve at
#' any times, its median time or its risk, and `plot()` draws curves.
#'
#' Times are right-censored, not negative, and may be tied. Start-stop and interval data are refused, and so is a table
#' without any event. A status that is a factor gives competing risks: its first level is censoring, and up to 8 others
#' are causes. Weights, counts, clusters, factors and missing predictors work as in any forest.
#'
#' Each leaf keeps its rows, and a curve is the mean of the curves of the leaves that a row reaches. So the fit does not
#' grow with the number of distinct times. It takes about 4 bytes for each row in each tree, and keeps a copy of the
#' predictors. The device finds the leaves, and the CPU's threads add up the curves. [forest_algorithm] defines them.
#'
#' Curves are flat after the last event in each leaf. Do not read them at times when few such rows are still followed.
#'
#' @section With other functions:
#' * `oob_error` is 1 minus Harrell's C of the out-of-bag risks. With competing risks it is that of the first cause,
#'   with the others taken as censoring.
#' * [forest_score()] and the `loss` of [forest_importance()] take `"c_index"` and `"integrated_brier"`.
#' * `min_node_size = "auto"` grows a forest for each size, and keeps the one with the least integrated Brier score.
#' * [partial_dependence()], [forest_shap()] and [forest_tree()] describe the risk, of each cause if there are several.
#' * There are no residuals, standard errors, quantiles, [quantize_forest()] or new batches in [add_trees()].
#'
#' @param object,x A survival forest from [gpu_forest()].
#' @param newdata A data frame, a matrix or [gpu_data()]. Without it, results are out of bag, for the training rows.
#' @param type What to return or draw:
#'   * `"response"`: the median time, which is the first at which survival is a half or less. `NA` if there is none.
#'   * `"survival"`, `"hazard"`: a matrix of rows by `times`, with the chance to be free of any event, or the cumulative
#'     hazard of any event.
#'   * `"incidence"`: an array of rows by `times` by causes, with the chance to have had each. These and survival add up
#'     to 1.
#'   * `"risk"`: the cumulative hazard, averaged over the default times. With competing risks, the incidence of `cause`,
#'     averaged likewise.
#'   * `"leaf"`, `"trees"`: each tree's leaf or risk, as in [predict.gpu_forest()].
#' @param times Where to compute curves, in any order. The default is the distinct event times of the training rows, or
#'   100 of their quantiles if there are more. The columns are named by them.
#' @param cause The name of a cause, or its number among them. The default is the first.
#' @param ... For `plot()`, graphical parameters.
#' @inheritParams gpu_forest
#' @return `predict()`: see `type`. `plot()` draws the curves of up to 11 rows of `newdata`. Without `newdata` it draws
#'   the mean out-of-bag curve of each quarter of the rows by risk, beside the curve that was observed in that quarter.
#'   It returns the forest's curves invisibly, as a matrix of lines by times.
#' @references Ishwaran, H., Kogalur, U. B., Blackstone, E. H. and Lauer, M. S. (2008). Random survival forests.
#'   *Annals of Applied Statistics* 2, 841-860.
#' @seealso `vignette("survival", "zforest")`
#' @examplesIf requireNamespace("survival", quietly = TRUE)
#' library(survival)
#' fit <- gpu_forest(Surv(time, status) ~ ., veteran, seed = 1)
#' fit
#' predict(fit, veteran[1:3, ], type = "survival", times = c(30, 90, 365))
#' plot(fit)
#'
#' pbc$end <- factor(pbc$status, 0:2, c("censored", "transplant", "death"))
#' risks <- gpu_forest(Surv(time, end) ~ age + bili + albumin + edema, pbc, seed = 1)
#' predict(risks, pbc[1:2, ], type = "incidence", times = 1826)
#' @name survival_forests
#' @export
predict.gpu_survival_forest <- function(object, newdata,
                                        type = c(
                                          "response", "survival", "hazard", "incidence", "risk", "leaf", "trees"
                                        ),
                                        times = NULL, ..., cause = NULL, device = getOption("zforest.device", "auto"),
                                        threads = getOption("zforest.threads"), progress = interactive()) {
  check_dots(...)
  fit <- read_forest(object, "object")
  type <- check_choice(type, eval(formals(predict.gpu_survival_forest)$type))
  is_curve <- type %in% names(curve_codes)
  if (!is.null(times) && !is_curve) abort_input("`times` goes with `type = \"survival\"`, \"hazard\" or \"incidence\".")
  if (!is.null(cause) && type != "risk") abort_input("`cause` goes with `type = \"risk\"`.")
  if (type %in% c("leaf", "trees")) {
    return(predict.gpu_forest(fit, newdata, type, device = device, threads = threads, progress = progress))
  }
  settings <- run_settings(device, threads, progress)
  if (is_curve) {
    return(predict_curves(fit, newdata, type, read_curve_times(times, fit), settings))
  }
  if (type == "response") {
    return(c(predict_rows(fit, newdata, function(table) native(cpp_median_times(leaf_query(fit, table), settings)))))
  }
  cause <- read_cause(cause, fit$target) %||% 1L
  risks <- predict.gpu_forest(fit, newdata, device = device, threads = threads, progress = progress)
  if (is.matrix(risks)) unname(risks[, cause]) else risks
}

curve_codes <- c(survival = 0L, hazard = 1L, incidence = 2L)

read_curve_times <- function(times, fit) {
  if (is.null(times)) {
    return(fit$target$times)
  }
  if (!is.numeric(times) || length(times) == 0L || anyNA(times)) {
    abort_argument("times", "numbers, in the unit of the response's times", times)
  }
  as.double(times)
}

# Its number, or NULL if none is given.
read_cause <- function(cause, target) {
  if (is.null(cause)) {
    return(NULL)
  }
  if (is.null(target$causes)) abort_input("`cause` needs competing risks, from a status that is a factor.")
  number <- if (is_string(cause)) match_text(cause, target$causes) else if (is_number(cause)) cause
  if (!isTRUE(number %in% seq_along(target$causes))) {
    abort_argument("cause", paste0("one of ", quote_names(target$causes, max_causes), ", or its number"), cause)
  }
  as.integer(number)
}

# The cells of an array of rows by ascending `times`, and for incidences by causes.
mean_curves <- function(query, type, times, settings) {
  native(cpp_mean_curves(query, curve_codes[[type]], times, settings))
}

predict_curves <- function(fit, newdata, type, times, settings) {
  causes <- if (type == "incidence") list(own(fit$target$causes) %||% "event")
  ascending <- sort(unique(times))
  values <- predict_rows(fit, newdata, function(table) mean_curves(leaf_query(fit, table), type, ascending, settings))
  if (!identical(ascending, times)) {
    layers <- rep(seq_len(max(lengths(causes), 1L)) - 1L, each = length(times))
    values <- values[, match(times, ascending) + layers * length(ascending), drop = FALSE]
  }
  dim(values) <- c(nrow(values), length(times), lengths(causes))
  dimnames(values) <- c(list(NULL, as.character(times)), causes)
  values
}

#' @export
summary.gpu_survival_forest <- function(object, ...) {
  found <- NextMethod()
  fit <- read_forest(object, "object")
  weights <- training_shares(fit)
  found$integrated_brier <- out_of_bag_loss(fit, native_response(fit), run_settings(), "integrated_brier")
  same_for_all <- function(times) rep(observed_incidence(fit$y, weights, times, fit$target), each = nrow(fit$y))
  found$baseline <- mean_by(brier_by_row(same_for_all, fit$y, weights, seq_len(count_causes(fit$target))), weights)
  found
}

# The Aalen-Johansen estimate, as a matrix of times by causes.
observed_incidence <- function(y, weights, times, target) {
  table <- life_table(y, weights)
  before <- cumprod(c(1, 1 - share_of(table$events, table$at_risk)))[seq_along(table$time)]
  reached <- findInterval(times, table$time) + 1L
  matrix(nrow = length(times), vapply(seq_len(count_causes(target)), FUN.VALUE = times, function(cause) {
    events <- c(rowsum(weights * (y[, 2L] == cause), table$line))
    cumsum(c(0, before * share_of(events, table$at_risk)))[reached]
  }))
}
