# The marks on a map: symbols and lines while they are few, and otherwise one image.

most_symbols <- 20000L

in_view <- function(x, y) {
  x <- graphics::grconvertX(x, to = "npc")
  y <- graphics::grconvertY(y, to = "npc")
  x >= 0 & x <= 1 & y >= 0 & y <= 1
}

# Each point has the colour that its `shade` picks. Without shades, all have the one colour.
draw_points <- function(x, y, shade, colours, ..., pch = 16L, cex = NULL) {
  shown <- which(in_view(x, y))
  if (length(shown) > most_symbols) {
    return(if (is.null(shade)) draw_density(x, y, colours) else draw_pixels(x, y, shade, colours))
  }
  cex <- cex %||% min(1, max(0.25, 3.5 / max(length(shown), 1L)^0.25))
  graphics::points(x[shown], y[shown], col = colours[shade[shown] %||% 1L], pch = pch, cex = cex)
}

draw_edges <- function(x, y, dx, dy, colour) {
  shown <- if (length(x) > most_symbols) which(in_view(x, y) | in_view(x + dx, y + dy)) else seq_along(x)
  if (length(shown) <= most_symbols) {
    return(graphics::segments(x[shown], y[shown], x[shown] + dx[shown], y[shown] + dy[shown], col = colour))
  }
  per_unit <- plot_pixels() / abs(diff(graphics::par("usr"))[c(1L, 3L)])
  steps <- pmin(ceiling(pmax(abs(dx[shown]) * per_unit[1L], abs(dy[shown]) * per_unit[2L], 1)), 2000)
  edge <- rep.int(shown, steps)
  along <- (sequence(steps) - 0.5) / rep.int(steps, steps)
  draw_density(x[edge] + along * dx[edge], y[edge] + along * dy[edge], colour)
}

# The columns and rows of an image. A lone point must stay visible on a device of high resolution.
plot_pixels <- function() {
  per_inch <- grDevices::dev.size("px") / grDevices::dev.size("in")
  pmax(1, floor(graphics::par("pin") * per_inch / ceiling(per_inch / 150)))
}

# Each point's cell of the image, or NA outside it.
pixel_of <- function(x, y, size) {
  column <- floor(graphics::grconvertX(x, to = "npc") * size[1L])
  row <- floor((1 - graphics::grconvertY(y, to = "npc")) * size[2L])
  replace(column * size[2L] + row + 1, column < 0 | column >= size[1L] | row < 0 | row >= size[2L], NA)
}

# Later points cover earlier ones, as symbols would.
draw_pixels <- function(x, y, shade, colours) {
  size <- plot_pixels()
  pixel <- pixel_of(x, y, size)
  image <- rep(NA_integer_, prod(size))
  image[pixel[!is.na(pixel)]] <- shade[!is.na(pixel)]
  draw_image(colours[image], size)
}

# In one flat colour, a million points would be a solid square. The shade goes by the logarithm of a pixel's count.
draw_density <- function(x, y, colour) {
  size <- plot_pixels()
  counts <- tabulate(pixel_of(x, y, size), prod(size))
  counts[counts == 0L] <- NA
  darkest <- max(2, stats::quantile(counts, 0.995, na.rm = TRUE), na.rm = TRUE)
  shades <- grDevices::colorRampPalette(c("white", colour, "black"))(100L)
  # The more of the map is covered, the paler a lone point can be.
  palest <- 45 - 40 * min(1, 2 * mean(!is.na(counts)))
  draw_image(shades[palest + (80 - palest) * pmin(1, log(counts, darkest))^2], size)
}

draw_image <- function(colours, size) {
  left_right <- graphics::grconvertX(0:1, from = "npc")
  bottom_top <- graphics::grconvertY(0:1, from = "npc")
  graphics::rasterImage(
    matrix(colours, size[2L]), left_right[1L], bottom_top[1L], left_right[2L], bottom_top[2L],
    interpolate = FALSE
  )
}
