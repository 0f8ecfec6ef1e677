#' Look at a forest
#'
#' `print()` shows the out-of-bag error beside that of always guessing the commonest class or the mean, and the recall
#' of each class. `summary()` adds the sizes of the trees, the confusion matrix or the spread of the residuals, and the
#' most important predictors. `plot()` shows whether more trees would help.
#'
#' `plot()` follows the out-of-bag error of at most 2,048 evenly spaced training rows. For a larger table its curve
#' therefore ends near `oob_error`, which is the dashed line, rather than on it.
#'
#' @param x,object A forest from [gpu_forest()].
#' @param formula. Changes to the formula, as for [stats::update.formula()].
#' @param evaluate Whether to fit again, or only return the new call.
#' @param ... For `plot()`, graphical parameters. For `update()`, arguments of [gpu_forest()] to change.
#' @return `summary()`: a list with `oob_error`, `baseline`, `leaves` (for each tree) and `importance`, and either
#'   `confusion` and `recall` or `r_squared` and `residuals`.
#'
#'   `plot()`: a data frame of `trees` and `error`, invisibly.
#'
#'   `fitted()`: the out-of-bag predictions. `residuals()`: the response less those, or for classes 1 less the
#'   out-of-bag probability of the true class. Both are `NA` for omitted rows and for rows that every tree drew.
#'
#'   `nobs()`: the number of rows fitted. `update()`: a new forest.
#' @examples
#' fit <- gpu_forest(Species ~ ., iris, seed = 1)
#' summary(fit)
#' plot(fit)
#' table(fitted(fit), iris$Species)
#' update(fit, . ~ . - Petal.Width, trees = 100)
#' @export
summary.gpu_forest <- function(object, ...) {
  check_forest(object, "object")
  found <- describe_fit(object)
  if (!is.null(object[["oob"]])) {
    rows <- scored_rows(object)
    if (is.null(object$classes)) {
      found$residuals <- stats::quantile(rows$observed - rows$predicted)
    } else {
      found$confusion <- table(lapply(rows[c("observed", "predicted")], as_classes, object))
    }
  }
  found$importance <- forest_importance(object)
  found$bytes <- length(object$forest)
  structure(found, class = "summary.gpu_forest")
}

describe_fit <- function(fit) {
  found <- fit[c("response", "classes", "trees", "rows", "quantized", "options", "oob_error")]
  found$omitted <- length(fit$omitted)
  found$predictors <- length(fit$schema$names)
  found$leaves <- native(cpp_leaf_counts(native_model(fit)))
  if (is.na(fit$oob_error)) {
    return(found)
  }
  rows <- scored_rows(fit)
  if (is.null(fit$classes)) {
    return(c(found, list(baseline = mean((rows$observed - mean(rows$observed))^2), r_squared = score_of(rows, fit))))
  }
  counts <- tabulate(rows$observed, length(fit$classes))
  hits <- tabulate(rows$observed[rows$observed == rows$predicted], length(fit$classes))
  c(found, list(
    baseline = 1 - max(counts) / sum(counts), commonest = fit$classes[[which.max(counts)]],
    recall = stats::setNames(ifelse(counts > 0L, hits / counts, NA_real_), fit$classes)
  ))
}

#' @rdname summary.gpu_forest
#' @export
print.gpu_forest <- function(x, ...) {
  check_forest(x, "x")
  print_fit(describe_fit(x))
  invisible(x)
}

print_fit <- function(found) {
  options <- found$options
  limits <- unlist(options[c("min_leaf_size", "max_depth", "max_leaves")])
  limits <- paste0(", ", names(limits), " ", limits)[limits != c(1L, .Machine$integer.max, .Machine$integer.max)]
  cat(
    if (found$quantized) "Quantised random" else "Random", " forest for ", cli::ansi_strtrim(found$response, 40L), ": ",
    if (is.null(found$classes)) "regression" else paste(format_count(length(found$classes)), "classes"), "\n",
    "  ", count_of(found$rows, "row"), if (found$omitted > 0L) paste0(" (", format_count(found$omitted), " omitted)"),
    ", ", count_of(found$predictors, "predictor"), "\n",
    "  ", count_of(found$trees, "tree"), ", with a mean of ", format_count(mean(found$leaves)), " leaves\n",
    "  mtry ", options$mtry, ", min_node_size ", options$min_node_size, limits, ", ", options$criterion, " criterion",
    if (options$balance) ", balanced", "\n",
    sep = ""
  )
  if (is.na(found$oob_error)) {
    cat("No out-of-bag error: use forest_score() on other rows.\n")
  } else if (is.null(found$classes)) {
    cat(
      "Out-of-bag mean squared error: ", format_length(found$oob_error), " (always guessing the mean: ",
      format_length(found$baseline), ")\n",
      "  RMSE ", format_length(sqrt(found$oob_error)), ", R squared ", format(found$r_squared, digits = 3L), "\n",
      sep = ""
    )
  } else {
    cat(
      "Out-of-bag error: ", format_share(found$oob_error), " (always guessing ",
      encodeString(found$commonest, quote = "\""), ": ", format_share(found$baseline), ")\n",
      sep = ""
    )
    print_recall(found$recall)
  }
}

print_recall <- function(recall, most = 12L) {
  cat("Recall by class", if (length(recall) > most) paste0(", the lowest ", most), ":\n", sep = "")
  if (length(recall) > most) recall <- recall[order(recall)[seq_len(most)]]
  shown <- ifelse(is.na(recall), "-", format_share(recall))
  print(stats::setNames(shown, cli::ansi_strtrim(encodeString(names(recall)), 24L)), quote = FALSE, right = TRUE)
}

#' @export
print.summary.gpu_forest <- function(x, ...) {
  print_fit(x)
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
  check_forest(object, "object")
  require_out_of_bag(object, "fitted()")
  stats::predict(object, ...)
}

#' @rdname summary.gpu_forest
#' @export
residuals.gpu_forest <- function(object, ...) {
  check_dots(...)
  check_forest(object, "object")
  require_out_of_bag(object, "residuals()")
  rows <- length(object$y)
  residuals <- if (is.null(object$classes)) {
    object$y - out_of_bag(object)
  } else {
    1 - out_of_bag(object, "prob")[seq_len(rows) + (object$y - 1) * rows]
  }
  pad_rows(residuals, object$omitted)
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
