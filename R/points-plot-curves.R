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
  given <- list(...)
  open_scaled(
    range(1, runs$values, 10), range(1, at_least, 10), list(xlab = "Group size", ylab = "Groups of at least this size"),
    given, c(is_log_axis("x", given, TRUE), is_log_axis("y", given, TRUE)), counts = 1:2
  )
  graphics::lines(runs$values, at_least, type = "s", lwd = 2, col = colours_of(col)[1L])
  if (length(at_least) <= 100L) {
    graphics::points(runs$values, at_least, pch = 16L, cex = 0.7, col = colours_of(col)[1L])
  }
}

#' @rdname plot.zfof
#' @export
plot.zknn <- function(x, col = NULL, ...) {
  k <- result_info(x, "zknn", "x")$k
  dist <- sort(if (is.matrix(x$dist)) x$dist[, k] else x$dist[x$rank == k])
  given <- list(...)
  is_log <- c(is_log_axis("x", given, FALSE), is_log_axis("y", given, is_skewed(dist)))
  # Duplicates that differ by rounding would stretch a logarithmic axis over many empty decades.
  least <- if (is_log[2L]) max(0, stats::median(positive(dist)) / 1e4, na.rm = TRUE) else 0
  open_scaled(
    c(1, max(2L, length(dist))), axis_range(c(0, dist[dist >= least]), is_log[2L]),
    list(xlab = "Points, sorted by distance", ylab = paste("Distance to neighbour", k)), given, is_log, counts = 1L
  )
  zeros <- if (is_log[2L]) sum(dist == 0) else 0L
  # A sorted curve loses nothing visible if it keeps only the points where it has risen by a small part of the plot.
  level <- floor(2000 * graphics::grconvertY(utils::tail(dist, length(dist) - zeros), to = "npc"))
  shown <- zeros + which(!duplicated(level) | !duplicated(level, fromLast = TRUE))
  graphics::lines(shown, dist[shown], lwd = 2, col = colours_of(col)[1L])
  tiny <- if (is.null(given[["ylim"]])) sum(dist > 0 & dist < least) else 0L
  add_caption(c(
    not_shown(zeros, "point", "at distance 0"), not_shown(tiny, "point", paste("under", format_length(least)))
  ))
  invisible(x)
}

#' @rdname plot.zfof
#' @export
plot.fof_sweep <- function(x, col = NULL, ...) {
  n <- max(result_info(x, "fof_sweep", "x")$n, 1L)
  given <- list(...)
  is_log <- c(is_log_axis("x", given, is_log_spaced(x$link_length)), is_log_axis("y", given, FALSE))
  sorted <- order(x$link_length)
  if (is_log[1L]) sorted <- sorted[x$link_length[sorted] > 0]
  lengths <- x$link_length[sorted]
  open_scaled(
    axis_range(lengths, is_log[1L]), c(if (is_log[2L]) 1 / n else 0, 1),
    list(xlab = "Linking length", ylab = paste("Share of the", count_of(n, "point"))), given, is_log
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
  label <- paste("Neighbours within", if (length(info$radius) == 1L) format_length(info$radius) else "the radii")
  plot_histogram(as.integer(neighbour_counts(x, info$search)), label, col, list(...))
  invisible(x)
}

# How many points have each value. Integers get bins of whole numbers, and by default a linear axis, since their zeros
# are worth seeing.
plot_histogram <- function(values, label, col, given) {
  values <- values[is.finite(values)]
  log_x <- is_log_axis("x", given, is.double(values) && all(values >= 0) && is_skewed(values))
  limits <- range(given[["xlim"]] %||% if (log_x) axis_range(values, TRUE) else bulk_range(values))
  breaks <- histogram_breaks(limits, is.integer(values), log_x)
  heights <- tabulate(findInterval(values, breaks, rightmost.closed = TRUE), length(breaks) - 1L)
  plot_bins(utils::head(breaks, -1L), breaks[-1L], heights, list(xlab = label, ylab = "Points"), col, given, log_x)
  zeros <- if (log_x) sum(values == 0) else 0L
  add_caption(c(
    not_shown(zeros, "point", "at 0"), not_shown(length(values) - sum(heights) - zeros, "point", "beyond the axis")
  ))
}

histogram_breaks <- function(limits, is_whole, is_log) {
  if (is_log) {
    breaks <- exp(seq(log(limits[1L]) - 0.01, log(limits[2L]) + 0.01, length.out = 41L))
    if (is_whole) unique(pmax(c(floor(breaks), ceiling(limits[2L]) + 1), 1)) - 0.5 else breaks
  } else if (is_whole) {
    width <- ceiling((diff(limits) + 1) / 80)
    seq(floor(limits[1L]), limits[2L] + width, by = width) - 0.5
  } else {
    breaks <- pretty(limits, 40L)
    if (length(breaks) == 1L) breaks + 0:1 else breaks
  }
}

plot_bins <- function(lower, upper, heights, labels, col, given, log_x = is_log_axis("x", given, FALSE)) {
  # Most bars would be too low to see. Bins that grow in width grow as fast in height, so there the lowest counts.
  low <- stats::quantile(positive(heights), if (log_x) 0 else 0.5, names = FALSE)
  is_steep <- isTRUE(low < max(0, heights) / 50)
  log_y <- is_log_axis("y", given, is_steep)
  limits <- bin_limits(lower, upper, log_x)
  lowest <- if (log_y) min(positive(heights), max(1, heights)) / 2 else 0
  open_scaled(limits, c(lowest, max(1, heights)), labels, given, c(log_x, log_y), counts = 2L)
  # Bars start at the frame where the axis is logarithmic, and end there if a bin has no end.
  frame_x <- range(graphics::grconvertX(0:1, from = "npc"))
  floor <- max(0, graphics::grconvertY(0, from = "npc"))
  shown <- which(heights > floor & upper > frame_x[1L] & lower < frame_x[2L])
  if (length(shown) > 0L) {
    graphics::rect(
      pmax(lower[shown], frame_x[1L]), floor, pmin(upper[shown], frame_x[2L]), heights[shown],
      col = colours_of(col)[1L], border = if (length(shown) <= 200L) "white" else NA, lwd = 0.5
    )
  }
}

# A bin that has no end on its axis gets a tenth of it.
bin_limits <- function(lower, upper, is_log) {
  limits <- axis_range(c(lower, upper), is_log)
  room <- 0.1 * c(-(is_log && any(lower <= 0 & upper > 0)), any(upper == Inf))
  if (is_log) limits * (limits[2L] / limits[1L])^room else limits + diff(limits) * room
}
