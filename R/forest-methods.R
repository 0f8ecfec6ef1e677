#' Look at a forest
#'
#' These methods show how well a forest fits. They use its out-of-bag predictions, in which each training row is
#' predicted by the trees that were grown without it. Rows count by the weights of the fit.
#'
#' `print()` shows the out-of-bag error beside the error of always guessing the commonest class or the mean. For classes
#' it adds the Brier score (see [forest_score()]) and each class's *recall*, which is the share of its rows that are
#' classified rightly.
#'
#' `summary()` adds the sizes of the trees, the most important predictors, and either a table of the observed against
#' the predicted classes or the quartiles of the residuals. It ranks predictors by impurity importance, which favours
#' factors with many levels. So it warns if a factor of over 50 levels is in the upper half of the ranking: see
#' [forest_importance()].
#'
#' `plot()` draws the out-of-bag error against the number of trees. If the curve is still falling at its end, more trees
#' would help: see [add_trees()]. The curve uses at most 2,048 evenly spaced training rows. For a larger table it
#' therefore ends near the dashed line, which marks `oob_error`, rather than on it.
#'
#' `update()` fits the forest again with another formula or other arguments.
#'
#' Survival and causal forests have other plots and no residuals: see [survival_forests] and
#' [predict.gpu_causal_forest()].
#'
#' @param x,object A forest from [gpu_forest()].
#' @param formula. Changes to the formula, as for [stats::update.formula()].
#' @param evaluate Whether to fit again. `FALSE` only returns the changed call.
#' @param ... For `plot()`, graphical parameters. For `update()`, the arguments of [gpu_forest()] to change, by name.
#'   For `fitted()`, arguments of [predict.gpu_forest()], such as `type = "prob"`.
#' @return `summary()` gives a list. Its main parts are:
#'   * `oob_error`, and the `baseline` error of always guessing the commonest class or the mean;
#'   * `leaves`, the number of leaves in each tree;
#'   * `importance`, as from [forest_importance()];
#'   * for classes, the `confusion` table, each class's `recall` and the `brier` score;
#'   * for numbers, `r_squared` and the extremes and quartiles of the `residuals`.
#'
#'   `plot()` invisibly gives its curve, as a data frame of `trees` and `error`.
#'
#'   `fitted()` gives the out-of-bag predictions. `residuals()` gives the response minus those, or for classes 1 minus
#'   the out-of-bag probability of the true class. Both are `NA` for omitted rows, and for rows that every tree used.
#'
#'   `nobs()` gives the number of rows that were fitted, each repeated by its `counts`. `update()` gives a new forest.
#' @examples
#' fit <- gpu_forest(Species ~ ., iris, seed = 1)
#' summary(fit)
#' plot(fit)
#' table(fitted(fit), iris$Species)
#' update(fit, . ~ . - Petal.Width, trees = 100)
#' @export
summary.gpu_forest <- function(object, ...) {
  object <- read_forest(object, "object")
  found <- describe_fit(object, detailed = TRUE)
  found$importance <- forest_importance(object)
  warn_of_flattered_factors(object)
  found$bytes <- length(object$forest)
  found$target <- own(object$target)
  structure(found, class = "summary.gpu_forest")
}

describe_growth <- function(fit) {
  found <- own(fit[c("response", "classes", "trees", "rows", "quantized", "options", "oob_error")])
  found$tuning <- own(fit[["tuning"]])
  found$clusters <- if (!is.null(fit$clusters)) max(fit$clusters)
  found$weighted <- !is.null(fit[["oob"]]) && are_uneven(scoring_weights(fit))
  found$omitted <- length(fit$omitted)
  found$predictors <- length(fit$schema$names)
  found$leaves <- native(cpp_leaf_counts(native_model(fit)))
  found
}

describe_fit <- function(fit, detailed = FALSE) {
  found <- describe_growth(fit)
  # Where every tree drew every row there is no error, and the details describe no rows.
  has_errors <- !is.na(fit$oob_error) || (detailed && !is.null(fit[["oob"]]))
  c(found, if (has_errors) describe_errors(fit$target, scored_rows(fit, !is.null(fit$classes)), detailed))
}

#' @rdname summary.gpu_forest
#' @export
print.gpu_forest <- function(x, ...) {
  fit <- read_forest(x, "x")
  print_fit(describe_fit(fit), fit$target)
  invisible(x)
}

extent_lines <- function(found) {
  c(
    "  ", count_of(found$rows, "row"), if (found$omitted > 0L) paste0(" (", format_count(found$omitted), " omitted)"),
    if (isTRUE(found$weighted)) " with weights",
    if (!is.null(found$clusters)) c(" in ", count_of(found$clusters, "cluster")),
    ", ", count_of(found$predictors, "predictor"), "\n",
    "  ", count_of(found$trees, "tree"), ", with a mean of ", format_count(mean(found$leaves)),
    if (round(mean(found$leaves)) == 1) " leaf\n" else " leaves\n"
  )
}

print_fit <- function(found, target) {
  traits <- target_traits(target)
  options <- found$options
  limits <- unlist(options[c("min_leaf_size", "max_depth", "max_leaves")])
  limits <- paste0(", ", names(limits), " ", limits)[limits != c(1L, .Machine$integer.max, .Machine$integer.max)]
  cat(
    if (found$quantized) "Quantised random" else "Random", " forest for ", cli::ansi_strtrim(found$response, 40L), ": ",
    sub("%s", format_count(traits$outputs), traits$title, fixed = TRUE), "\n",
    extent_lines(found),
    "  mtry ", options$mtry, ", min_node_size ", options$min_node_size, if (!is.null(found$tuning)) " (auto)", limits,
    ", ", options$criterion, " criterion", if (options$balance) ", balanced", "\n",
    sep = ""
  )
  if (is.na(found$oob_error)) {
    cat("No out-of-bag error: use forest_score() on other rows.\n")
  } else {
    print_errors(target, found)
  }
}

#' @export
print.summary.gpu_forest <- function(x, ...) {
  # A summary that was saved from a fit of format 1 has no target.
  print_fit(x, x$target %||% format_1_target(x))
  cat(
    "\nLeaves in a tree: ", format_count(min(x$leaves)), " to ", format_count(max(x$leaves)), ". The trees take ",
    format(structure(x$bytes, class = "object_size"), units = "auto", standard = "SI"), ".\n",
    sep = ""
  )
  if (!is.null(x$confusion) && nrow(x$confusion) <= 12L) {
    cat("\nOut-of-bag confusion matrix:\n")
    print(x$confusion)
  }
  if (!is.null(x$residuals)) {
    cat("\nOut-of-bag residuals:\n")
    print(x$residuals, digits = 4L)
  }
  cat("\nMost important predictors, by impurity:\n")
  print(utils::head(as.data.frame(x$importance), 10L), digits = 4L, row.names = FALSE)
  invisible(x)
}

#' @rdname summary.gpu_forest
#' @export
fitted.gpu_forest <- function(object, ...) {
  object <- read_forest(object, "object")
  require_out_of_bag(object, "fitted()")
  stats::predict(object, ...)
}

#' @rdname summary.gpu_forest
#' @export
residuals.gpu_forest <- function(object, ...) {
  check_dots(...)
  object <- read_forest(object, "object")
  require_feature(object$target, "response", "residuals()")
  require_out_of_bag(object, "residuals()")
  found <- residuals_of(object$target, source_response(object), function(type) fitted_values(object, type))
  pad_rows(found, object$omitted)
}

#' @rdname summary.gpu_forest
#' @importFrom stats nobs
#' @export
nobs.gpu_forest <- function(object, ...) object$rows

#' @export
formula.gpu_forest <- function(x, ...) {
  if (is.null(x$design)) abort_input("The forest was fitted without a formula.")
  design_formula(x$design)
}

#' @rdname summary.gpu_forest
#' @export
update.gpu_forest <- function(object, formula., ..., evaluate = TRUE) {
  call <- object$call
  changes <- match.call(expand.dots = FALSE)$...
  if (length(changes) > sum(nzchar(names(changes)))) abort_input("The arguments to change go by name.")
  for (name in names(changes)) call[name] <- changes[name]
  if (!missing(formula.)) {
    old <- stats::formula(object)
    new <- stats::as.formula(formula.)
    fill <- function(side, value) do.call(substitute, list(side, list(. = value)))
    response <- if (length(new) == 3L) fill(new[[2L]], old[[2L]]) else old[[2L]]
    call$formula <- call("~", response, fill(new[[length(new)]], old[[3L]]))
  }
  is_lost <- function(value) is.name(value) && grepl("^(<.*>|[.]{2}[0-9]+)$", value)
  lost <- names(call)[vapply(as.list(call), is_lost, NA)]
  if (length(lost) > 0L) abort_input("The forest does not know where ", quote_names(lost), " came from: give it again.")
  if (evaluate) eval(call, refit_scope(object$design$outside, parent.frame())) else call
}

# The caller's objects come first. The fit's copies stand in for those that the caller cannot see.
refit_scope <- function(outside, caller) {
  unseen <- outside[!vapply(as.character(names(outside)), exists, NA, envir = caller)]
  if (length(unseen) == 0L) caller else list2env(unseen, parent = caller)
}
