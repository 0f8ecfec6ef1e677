#' Look at a forest
#'
#' `print()` shows the out-of-bag error beside that of always guessing the commonest class or the mean, and for classes
#' the Brier score and each one's recall. `summary()` adds the sizes of the trees, the confusion matrix or the spread of
#' the residuals, and the most important predictors. `plot()` shows whether more trees would help. All of them weigh
#' the rows as the fit does.
#'
#' `summary()` warns if a factor of over 50 levels is in the upper half by impurity importance, which flatters such
#' factors: see [forest_importance()].
#'
#' `plot()` follows the out-of-bag error of at most 2,048 evenly spaced training rows. For a larger table its curve
#' therefore ends near `oob_error`, which is the dashed line, rather than on it.
#'
#' @param x,object A forest from [gpu_forest()].
#' @param formula. Changes to the formula, as for [stats::update.formula()].
#' @param evaluate Whether to fit again, or only return the new call.
#' @param ... For `plot()`, graphical parameters. For `update()`, arguments of [gpu_forest()] to change.
#' @return `summary()`: a list with `oob_error`, `baseline`, `leaves` (for each tree) and `importance`, and either
#'   `confusion`, `recall` and `brier` or `r_squared` and `residuals`.
#'
#'   `plot()`: a data frame of `trees` and `error`, invisibly.
#'
#'   `fitted()`: the out-of-bag predictions. `residuals()`: the response less those, or for classes 1 less the
#'   out-of-bag probability of the true class. Both are `NA` for omitted rows and for rows that every tree drew.
#'
#'   `nobs()`: the number of rows fitted, by their `counts`. `update()`: a new forest.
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
    "  ", count_of(found$trees, "tree"), ", with a mean of ", format_count(mean(found$leaves)), " leaves\n"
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
