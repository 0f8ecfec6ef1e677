#' Survival forests
#'
#' A survival forest predicts the time until an event, such as a death or a failure, from data in which some rows were
#' *censored*: they were followed for a while, and had no event by then. To grow one, give [gpu_forest()] a response
#' from [survival::Surv()]. `predict()` then gives each row's survival curve, median time or risk, and `plot()` draws
#' curves.
#'
#' The times must be right-censored, as from `Surv(time, status)`. They may be tied, but not negative, and at least one
#' row must have an event. Start-stop and interval-censored data are refused. Weights, counts, clusters, factors and
#' missing predictors work as in any forest.
#'
#' If a row can end in one of several ways, which are called *competing risks*, make the status a factor. Its first
#' level means censored, and up to 8 other levels are the *causes*.
#'
#' Each leaf keeps its training rows, which give it a curve. A new row's curve is the mean of the curves of the leaves
#' that it reaches: see [forest_algorithm]. A leaf's curve is flat after its last event. So do not trust a curve at late
#' times, when few similar rows were still being followed.
#'
#' The fit takes about 4 bytes for each row in each tree, however many distinct times there are, and it also keeps a
#' copy of the predictors. In predicting curves, a GPU only finds the leaves, and the CPU's threads add the curves up.
#'
#' @section With other functions:
#' * `oob_error` is 1 minus Harrell's C of the out-of-bag risks, so guessing gives 0.5. With competing risks it is for
#'   the first cause, and the others are treated as censoring.
#' * [forest_score()] defines C and the integrated Brier score. Either can also be the `loss` of [forest_importance()].
#' * `min_node_size = "auto"` grows a whole forest for each of its eight sizes, and keeps the one with the least
#'   integrated Brier score.
#' * [partial_dependence()], [forest_shap()] and [forest_tree()] describe the risk, and not survival at a given time.
#'   With competing risks they describe the risk of each cause.
#' * A survival forest has no residuals, standard errors or quantiles. [quantize_forest()] does not take it, and
#'   [add_trees()] takes no new batch for it.
#'
#' @param object,x A survival forest from [gpu_forest()].
#' @param newdata The rows to predict or draw, as a data frame, a matrix or [gpu_data()]. Without it, each training row
#'   is predicted out of bag, that is, by the trees that were grown without it.
#' @param type What to return. The choices are listed under Value. `plot()` takes `"survival"`, `"hazard"` or
#'   `"incidence"`. Its default is the first, or the last with competing risks.
#' @param times The times at which to compute curves, in any order. The default is the distinct event times of the
#'   training rows, or 100 quantiles of them if there are more than 100.
#' @param cause With competing risks, the cause whose risk is predicted or whose incidence is drawn. Give its name, or
#'   its number among the causes. The default is the first.
#' @param ... For `plot()`, graphical parameters. Otherwise it must be empty.
#' @inheritParams gpu_forest
#' @return What `predict()` gives depends on `type`:
#'   * `"response"`: each row's median time, which is the first time at which its survival is a half or less. It is `NA`
#'     if the curve never falls so far.
#'   * `"survival"`: the chance of having had no event, as a matrix of rows by `times`, with the times as column names.
#'   * `"hazard"`: the cumulative hazard of any event, in the same shape.
#'   * `"incidence"`: the chance of having had an event of each cause, as an array of rows by `times` by causes. These
#'     chances and survival add up to 1.
#'   * `"risk"`: one number for each row, which is higher where the event is likely to come sooner. It is the cumulative
#'     hazard, averaged over the default `times`. With competing risks it is the incidence of `cause`, averaged in the
#'     same way.
#'   * `"leaf"`, `"trees"`: each tree's leaf or risk, as in [predict.gpu_forest()].
#'
#'   `plot()` draws the curves of the first 11 rows of `newdata`. Without `newdata` it shows how well the forest fits:
#'   it divides the training rows into quarters by their risk, and draws each quarter's mean out-of-bag curve beside the
#'   curve that was observed in it. It invisibly returns the predicted curves, as a matrix with a column for each time.
#' @references Ishwaran, H., Kogalur, U. B., Blackstone, E. H. and Lauer, M. S. (2008). Random survival forests. *Annals
#'   of Applied Statistics* 2, 841-860.
#' @seealso `vignette("survival", "zforest")` for a worked example.
#' @examplesIf requireNamespace("survival", quietly = TRUE)
#' library(survival)
#' fit <- gpu_forest(Surv(time, status) ~ ., veteran, seed = 1)
#' fit
#' predict(fit, veteran[1:3, ], type = "survival", times = c(30, 90, 365))
#' plot(fit)
#'
#' # Competing risks: the chances of a transplant and of death within five years.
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
