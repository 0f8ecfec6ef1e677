# The plots of forests and of what is learnt from them.

#' @rdname summary.gpu_forest
#' @export
plot.gpu_forest <- function(x, ...) {
  x <- read_forest(x, "x")
  require_out_of_bag(x, "plot()")
  error <- error_curve(x)
  curve <- data.frame(trees = seq_along(error), error = replace(error, is.nan(error), NA))
  label <- paste("Out-of-bag", target_traits(x$target)$error)
  open_plot(
    c(1, max(x$trees, 2L)), finite_range(c(error, x$oob_error)), list(xlab = "Trees", ylab = label, las = 0L), list(...)
  )
  graphics::abline(h = x$oob_error, lty = 2L, col = "grey50")
  graphics::lines(curve, type = if (x$trees > 1L) "l" else "p", lwd = 2, col = group_colours[1L])
  if (x$rows > 2048L) add_caption(paste("Line: 2,048 rows. Dashed: all", format_count(x$rows), "rows, with all trees."))
  invisible(curve)
}

#' @rdname forest_importance
#' @export
plot.forest_importance <- function(x, n = 25, ...) {
  shown <- utils::head(x, check_count(n, infinite = TRUE))
  at <- rev(seq_len(nrow(shown)))
  label <- switch(attr(x, "type") %||% "",
    impurity = "Mean fall in impurity",
    permutation = paste(
      "Rise in", if (is.null(attr(x, "held_out"))) "out-of-bag" else "held-out",
      switch(attr(x, "loss") %||% "",
        brier = "Brier score", log_loss = "log loss", integrated_brier = "integrated Brier score", "error"
      ),
      "when shuffled"
    ),
    shap = "Mean absolute SHAP value",
    "Importance"
  )
  reach <- 2 * shown[["se"]]
  ends <- c(0, shown$importance, shown$importance - reach, shown$importance + reach)
  old <- open_dot_chart(shown$variable, finite_range(ends), label, list(...))
  on.exit(graphics::par(old))
  graphics::abline(v = 0, col = "grey50")
  if (length(reach) == 0L) {
    graphics::segments(0, at, shown$importance, at, lwd = 2, col = group_colours[1L])
  } else {
    graphics::segments(shown$importance - reach, at, shown$importance + reach, at, lwd = 2, col = group_colours[1L])
  }
  graphics::points(shown$importance, at, pch = 16L, col = group_colours[1L])
  notes <- c(
    if (nrow(shown) < nrow(x)) paste("The first", nrow(shown), "of", count_of(nrow(x), "predictor")),
    if (length(reach) > 0L) "Lines: two standard errors to each side"
  )
  if (length(notes) > 0L) add_caption(paste(notes, collapse = ". "))
  invisible(x)
}

# A plot with one line for each label, from the top down. Returns the margins to restore.
open_dot_chart <- function(labels, xlim, xlab, given) {
  labels <- shorten(encodeString(labels), 32L)
  size <- min(0.9, graphics::par("pin")[2L] / graphics::par("csi") / length(labels))
  margins <- graphics::par("mai")
  margins[2L] <- min(max(0, graphics::strwidth(labels, "inches", size)) + 0.3, graphics::par("fin")[1L] / 2)
  old <- graphics::par(mai = margins)
  open_plot(xlim, c(0.5, length(labels) + 0.5), list(xlab = xlab, ylab = "", yaxt = "n"), given)
  at <- rev(seq_along(labels))
  graphics::abline(h = at, col = "grey92")
  graphics::mtext(labels, side = 2L, line = 0.5, at = at, las = 1L, cex = size * graphics::par("cex"))
  old
}
