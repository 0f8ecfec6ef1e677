#' @rdname survival_forests
#' @export
plot.gpu_survival_forest <- function(x, newdata, type = NULL, times = NULL, ..., cause = NULL) {
  fit <- read_forest(x, "x")
  type <- check_choice(type %||% if (count_causes(fit$target) > 1L) "incidence" else "survival", names(curve_codes))
  cause <- read_cause(cause, fit$target) %||% 1L
  times <- sort(unique(if (is.null(times)) c(0, fit$target$times) else read_curve_times(times, fit)))
  curves_of <- function(table) {
    curves <- mean_curves(leaf_query(fit, table), type, times, run_settings())
    rows <- (table %||% fit$training)$rows
    layer <- if (type == "incidence") cause - 1L else 0L
    matrix(curves, rows)[, layer * length(times) + seq_along(times), drop = FALSE]
  }
  lines <- if (missing(newdata)) {
    curves_by_quarter(fit, curves_of(NULL), type, times, cause)
  } else {
    curves_of_rows(fit, newdata, curves_of)
  }
  label <- switch(type,
    survival = "Survival", hazard = "Cumulative hazard",
    paste(c("Cumulative incidence", fit$target$causes[cause]), collapse = " of ")
  )
  limits <- if (type == "survival") c(0, 1) else finite_range(c(0, lines$predicted, lines$observed))
  open_plot(finite_range(times), limits, list(xlab = "Time", ylab = label), list(...))
  colours <- group_colours[seq_len(nrow(lines$predicted))]
  if (!is.null(lines$observed)) graphics::matlines(times, t(lines$observed), type = "s", lty = 3L, col = colours)
  graphics::matlines(times, t(lines$predicted), type = "s", lty = 1L, lwd = 2, col = colours)
  add_curve_legend(times, lines$predicted, colours)
  if (!is.null(lines$note)) add_caption(lines$note)
  invisible(`colnames<-`(lines$predicted, as.character(times)))
}

# In the corner that the curves cross least.
add_curve_legend <- function(times, curves, colours) {
  legend <- function(corner, ...) {
    graphics::legend(corner, rownames(curves), col = colours, lwd = 2, bty = "n", cex = 0.85, ...)
  }
  corners <- c("topright", "bottomleft", "topleft", "bottomright")
  crossings <- vapply(corners, FUN.VALUE = 0, function(corner) {
    box <- legend(corner, plot = FALSE)$rect
    heights <- curves[, findInterval(box$left + box$w * 0:20 / 20, times)]
    sum(heights <= box$top & heights >= box$top - box$h, na.rm = TRUE)
  })
  legend(corners[[which.min(crossings)]])
}

curves_of_rows <- function(fit, newdata, curves_of) {
  table <- fit_table(fit, newdata, "newdata")
  if (table$rows == 0L) abort_input("`newdata` has no rows to draw.")
  shown <- seq_len(min(table$rows, length(group_colours)))
  names <- given_row_names(newdata)[shown] %||% paste("Row", shown)
  list(
    predicted = `rownames<-`(curves_of(take_table_rows(table, shown)), shorten(printable(names), 32L)),
    note = if (table$rows > length(shown)) paste("The first", length(shown), "of", count_of(table$rows, "row"))
  )
}

curves_by_quarter <- function(fit, curves, type, times, cause) {
  risks <- matrix(out_of_bag(fit), nrow(fit$y))[, cause]
  weights <- training_shares(fit)
  scored <- which(!is.na(risks) & weights > 0)
  if (length(scored) == 0L) abort_input("No row is out of bag, so give the rows to draw as `newdata`.")
  quartiles <- five_numbers(risks[scored], weights[scored])[2:4]
  quarter <- factor(findInterval(risks[scored], quartiles, left.open = TRUE), 0:3)
  levels(quarter) <- c("Lowest risk", "Second quarter", "Third quarter", "Highest risk")
  by_quarter <- function(curve) do.call(rbind, lapply(split(scored, quarter, drop = TRUE), curve))
  observed <- function(rows) {
    y <- fit$y[rows, , drop = FALSE]
    if (type == "hazard") {
      table <- life_table(y, weights[rows])
      return(cumsum(c(0, share_of(table$events, table$at_risk)))[findInterval(times, table$time) + 1L])
    }
    incidence <- observed_incidence(y, weights[rows], times, fit$target)
    if (type == "survival") 1 - rowSums(incidence) else incidence[, cause]
  }
  list(
    predicted = by_quarter(function(rows) colSums(curves[rows, , drop = FALSE] * proportions(weights[rows]))),
    observed = by_quarter(observed), note = "Solid: predicted out of bag. Dotted: observed."
  )
}
