# What the plots of points and of forests share: colours, the frame, and what is written above it.

quiet_colour <- "#CCCCCC"

group_colours <- c(
  "#0B62A4", "#E06000", "#1B9E56", "#C8203C", "#7B4FB5", "#8C5A2B", "#E060B0", "#00A5B8",
  "#C9A400", "#23307A", "#6B8E00"
)

colours_of <- function(col) {
  if (is.null(col)) {
    return(group_colours)
  }
  colours <- tryCatch(grDevices::adjustcolor(col), error = function(error) NULL)
  if (length(colours) == 0L) abort_argument("col", "one or more colours", col)
  colours
}

open_plot <- function(xlim, ylim, defaults, given) {
  given[c("pch", "cex")] <- NULL
  frame <- c(list(x = xlim, y = ylim, type = "n", las = 1L), defaults)
  do.call(graphics::plot.default, utils::modifyList(frame, given))
}

add_caption <- function(parts) {
  if (length(parts) > 0L) {
    graphics::mtext(paste(parts, collapse = "; "), side = 3L, line = 0.3, adj = 0, cex = 0.85 * graphics::par("cex"))
  }
}

# A strip of `colours`, with the two `labels` at its ends. It stands above the right half of the frame, where it needs
# no wider margin and leaves the left half to the caption.
add_top_key <- function(colours, labels) {
  y <- graphics::grconvertY(graphics::grconvertY(1, "npc", "inches") + c(0.3, 0.9, 0.6) * line_inches(), "inches")
  x <- graphics::grconvertX(seq(0.65, 0.88, length.out = length(colours) + 1L), "npc")
  graphics::rect(x[-length(x)], y[1L], x[-1L], y[2L], col = colours, border = colours, xpd = NA)
  graphics::text(x[c(1L, length(x))], y[3L], labels, pos = c(2L, 4L), offset = 0.3, cex = 0.85, xpd = NA)
}

finite_range <- function(values, empty = c(0, 1)) {
  values <- values[is.finite(values)]
  if (length(values) > 0L) range(values) else empty
}
