# The plots of spatial results that are not maps.

#' @rdname plot.zfof
#' @export
plot.fof_groups <- function(x, col = NULL, ...) {
  plot_sizes(x$size, col, ...)
  invisible(x)
}

plot_sizes <- function(sizes, col, ...) {
  runs <- rle(sort(sizes, decreasing = TRUE))
  at_least <- cumsum(runs$lengths)
  open_plot(
    range(1, runs$values, 10), range(1, at_least, 10),
    list(log = "xy", xlab = "Group size", ylab = "Groups of at least this size", axes = FALSE),
    list(...)
  )
  add_count_axes()
  graphics::lines(runs$values, at_least, type = "s", lwd = 2, col = colours_of(col)[1L])
  if (length(at_least) <= 100L) {
    graphics::points(runs$values, at_least, pch = 16L, cex = 0.7, col = colours_of(col)[1L])
  }
}

# Counts read better as 10,000 than as 1e+04.
add_count_axes <- function(sides = 1:2) {
  for (side in sides) {
    at <- graphics::axTicks(side)
    at <- at[at == round(at)]
    graphics::axis(side, at, format_count(at))
  }
  graphics::box()
}

#' @rdname plot.zfof
#' @export
plot.zknn <- function(x, col = NULL, ...) {
  k <- result_info(x, "zknn", "x")$k
  dist <- sort(if (is.matrix(x$dist)) x$dist[, k] else x$dist[x$rank == k])
  # A sorted curve loses nothing visible when thinned.
  shown <- unique(round(seq(min(1L, length(dist)), length(dist), length.out = 5000L)))
  shown <- shown[shown > 0]
  given <- list(...)
  visible <- if (grepl("y", given$log %||% "")) dist[dist > 0] else c(0, dist)
  open_plot(
    c(1, max(2L, length(dist))), finite_range(visible, c(1, 10)),
    list(
      xlab = "Points, sorted by distance", ylab = paste("Distance to neighbour", k), xaxt = "n",
      las = 0L
    ),
    given
  )
  add_count_axes(1L)
  graphics::lines(shown, dist[shown], lwd = 2, col = colours_of(col)[1L])
  invisible(x)
}

#' @rdname plot.zfof
#' @export
plot.fof_sweep <- function(x, col = NULL, ...) {
  n <- max(result_info(x, "fof_sweep", "x")$n, 1L)
  sorted <- order(x$link_length)
  if (grepl("x", list(...)[["log"]] %||% "")) sorted <- sorted[x$link_length[sorted] > 0]
  lengths <- x$link_length[sorted]
  open_plot(
    finite_range(lengths, c(1, 10)), c(if (grepl("y", list(...)[["log"]] %||% "")) 1 / n else 0, 1),
    list(xlab = "Linking length", ylab = paste("Share of the", count_of(n, "point"))), list(...)
  )
  colours <- rep_len(colours_of(col), 2L)
  type <- if (nrow(x) <= 60L) "o" else "l"
  graphics::matlines(
    lengths, cbind(x$groups, x$largest)[sorted, , drop = FALSE] / n,
    type = type, pch = 16:17, cex = 0.7, lty = 1L, lwd = 2, col = colours
  )
  graphics::legend(
    "bottomleft", c("Number of groups     ", "Size of the largest"),
    col = colours, pch = if (type == "o") 16:17, lwd = 2, bty = "n", cex = 0.85,
    horiz = TRUE, inset = c(0, 1), xpd = NA
  )
  invisible(x)
}

#' @rdname plot.zfof
#' @export
plot.zradius <- function(x, col = NULL, ...) {
  info <- result_info(x, "zradius", "x")
  counts <- neighbour_counts(x, info$search)
  width <- ceiling((max(0L, counts) + 1) / 80)
  heights <- tabulate(counts %/% width + 1L)
  lower <- (seq_along(heights) - 1L) * width - 0.5
  label <- paste("Neighbours within", format_length(info$radius))
  plot_bins(lower, lower + width, heights, list(xlab = label, ylab = "Points"), col, list(...))
  invisible(x)
}

#' @rdname plot.zfof
#' @export
plot.pair_counts <- function(x, col = NULL, ...) {
  plot_bins(pmax(x$lower, 0), x$upper, x$pairs, list(xlab = "Distance", ylab = "Pairs"), col, list(...))
  invisible(x)
}

plot_bins <- function(lower, upper, heights, labels, col, given) {
  limits <- function(values, axis) {
    finite_range(if (grepl(axis, given$log %||% "")) values[values > 0] else values, c(1, 10))
  }
  open_plot(
    limits(c(lower, upper), "x"), limits(c(0, 1, heights), "y"), c(labels, yaxt = "n"), given
  )
  add_count_axes(2L)
  # Bars start at the frame where the axis is logarithmic, and end there if a bin has no end.
  frame_x <- graphics::grconvertX(0:1, from = "npc")
  floor <- max(0, graphics::grconvertY(0, from = "npc"))
  graphics::rect(
    pmax(lower, frame_x[1L]), floor, pmin(upper, frame_x[2L]), pmax(heights, floor),
    col = colours_of(col)[1L], border = "white", lwd = 0.5
  )
}
