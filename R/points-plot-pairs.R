# The plot of pair_counts(): bars for one binning, and a grid of colours for two.

#' @rdname plot.zfof
#' @export
plot.pair_counts <- function(x, col = NULL, ...) {
  given <- list(...)
  log_x <- is_log_axis("x", given, is_log_spaced(c(x$lower, x$upper)))
  second <- second_binning(x)
  if (!is.null(second)) {
    plot_pair_grid(x, second, col, given, log_x)
  } else if (has_pair_weights(x)) {
    plot_pair_weights(x, col, given, log_x)
  } else {
    plot_bins(pmax(x$lower, 0), x$upper, x$pairs, list(xlab = "Distance", ylab = "Pairs"), col, given, log_x)
  }
  add_caption(not_shown(sum(x$pairs[x$upper == 0]), "pair", "at distance 0"))
  invisible(x)
}

# Unlike counts, weights may be negative, and of any size.
plot_pair_weights <- function(x, col, given, log_x) {
  log_y <- is_log_axis("y", given, all(x$weight >= 0) && is_skewed(x$weight))
  limits <- if (log_y) axis_range(c(x$weight, x$weight / 2), TRUE) else finite_range(c(0, x$weight))
  open_scaled(
    bin_limits(pmax(x$lower, 0), x$upper, log_x), limits, list(xlab = "Distance", ylab = "Weight of the pairs"), given,
    c(log_x, log_y)
  )
  draw_bins(
    x$lower, x$upper, pmin(x$weight, 0), pmax(x$weight, 0),
    col = colours_of(col)[1L], border = if (nrow(x) <= 200L) "white" else NA, lwd = 0.5
  )
}

plot_pair_grid <- function(x, second, col, given, log_x) {
  lower <- x[[paste0(second, "_lower")]]
  upper <- x[[paste0(second, "_upper")]]
  log_y <- is_log_axis("y", given, is_log_spaced(c(lower, upper)))
  labels <- if (second == "depth") {
    list(xlab = "Separation across the line of sight", ylab = "Separation along it")
  } else {
    list(xlab = "Distance", ylab = "Cosine to the line of sight")
  }
  open_scaled(
    bin_limits(pmax(x$lower, 0), x$upper, log_x), bin_limits(lower, upper, log_y),
    c(labels, xaxs = "i", yaxs = "i"), given, c(log_x, log_y)
  )
  is_weighted <- has_pair_weights(x)
  scale <- bin_colours(replace(if (is_weighted) x$weight else x$pairs, x$pairs == 0, NA), col)
  draw_bins(x$lower, x$upper, lower, upper, col = scale$fills, border = scale$fills, lwd = 0.25)
  graphics::box()
  ends <- vapply(scale$ends, format_length, "")
  ends[1L] <- paste0(if (is_weighted) "Weight" else "Pairs", if (scale$is_log) " (log scale)", ":  ", ends[1L])
  add_top_key(scale$colours, ends)
}

# Rectangles that end at the frame, so that they may be endless, or reach 0 on a logarithmic axis.
draw_bins <- function(left, right, bottom, top, ...) {
  held <- function(values, convert) {
    frame <- range(convert(0:1, from = "npc"))
    pmin(pmax(values, frame[1L]), frame[2L])
  }
  graphics::rect(
    held(pmax(left, 0), graphics::grconvertX), held(bottom, graphics::grconvertY),
    held(right, graphics::grconvertX), held(top, graphics::grconvertY), ...
  )
}

# The `fills` of some values, the `colours` that they come from, and the values at the `ends` of those. Values of both
# signs have 0 in the middle.
bin_colours <- function(values, col) {
  has_signs <- any(values < 0, na.rm = TRUE) && any(values > 0, na.rm = TRUE)
  is_log <- all(values > 0, na.rm = TRUE) && is_skewed(values)
  ends <- if (has_signs) c(-1, 1) * max(abs(finite_range(values))) else finite_range(values)
  stops <- if (is.null(col)) grDevices::hcl.colors(9L, if (has_signs) "Blue-Red" else "viridis") else colours_of(col)
  colours <- grDevices::colorRampPalette(if (length(stops) > 1L) stops else c("grey92", stops))(64L)
  place <- if (is_log) log else function(value) value / 2
  share <- (place(values) - place(ends[1L])) / max(diff(place(ends)), .Machine$double.xmin)
  list(fills = colours[1 + round(63 * pmin(pmax(share, 0), 1))], colours = colours, ends = ends, is_log = is_log)
}
