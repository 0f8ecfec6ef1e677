# How a result of zfield() is described, summarised and drawn.

describe_result.zfield <- function(result, info) {
  paste0(
    "Potential and field ", if (!is.null(info[["charges"]])) paste0("of ", count_of(info$charges, "charge"), " "),
    "at ", describe_points(info$points),
    if (info$softening > 0) paste(", with softening", format_length(info$softening)),
    if (is.null(info[["error"]])) ", from every pair" else paste(", to a tolerance of", format(info$tolerance))
  )
}

# Scaled first, since the squares of a field in SI units may overflow or vanish.
field_strength <- function(result) {
  field <- unname(result$field)
  largest <- pmax(abs(field[, 1L]), abs(field[, 2L]), abs(field[, 3L]))
  ifelse(largest > 0 & largest < Inf, largest * sqrt(rowSums((field / largest)^2)), largest)
}

summarise_result.zfield <- function(result, info) {
  figures <- list(
    potential = spread_of(result$potential), strength = spread_of(field_strength(result)),
    error = info[["error"]] %||% 0
  )
  new_summary(figures, result, c(
    spread_line("Potential", figures$potential),
    spread_line("Strength of the field", figures$strength),
    if (!is.null(info[["error"]])) paste("Relative error of the field, in a sample:", format(info$error, digits = 2L))
  ))
}

#' Map a potential or a field
#'
#' `plot()` maps a result of [zfield()], and colours each point by its potential or by the strength of its field. The
#' colours show percentiles, because the few huge values near a charge would take up the whole of a linear scale. Where
#' points lie over each other, you see the one with the highest value.
#'
#' @inheritParams plot.zshape
#' @param x A result of [zfield()].
#' @param type `"potential"` or `"field"`. The field also gets arrows, at up to 500 points, that show its direction in
#'   the plane of the map.
#' @return `x`, invisibly.
#' @examples
#' ring <- cbind(x = cospi(1:40 / 20), y = sinpi(1:40 / 20), z = 0)
#' plane <- expand.grid(x = seq(-2, 2, 0.1), y = 0, z = seq(-2, 2, 0.1))
#' plot(zfield(ring, 1, plane, softening = 0.1), dims = c("x", "z"), pch = 15, cex = 1.2)
#' @export
plot.zfield <- function(x, type = c("potential", "field"), dims = c(1, 2), col = NULL, ...) {
  points <- result_points(x, "zfield", "x")
  type <- check_choice(type, c("potential", "field"), "type")
  values <- without_omitted(if (type == "field") field_strength(x) else x$potential, points)
  colours <- colours_of(col %||% grDevices::hcl.colors(30L, "viridis"))
  layered <- order(values, method = "radix")
  shade <- ceiling(findInterval(values[layered], values[layered]) / length(values) * length(colours))
  map <- open_map(points, dims, list(...))
  draw_points(map$x[layered], map$y[layered], shade, colours, ...)
  if (type == "field") add_directions(map, x$field[input_rows(seq_along(values), points), dims, drop = FALSE])
  add_caption(c(if (type == "field") "Strength, percentile" else "Potential, percentile", map$caption))
  add_top_key(colours, c(0, 100))
  invisible(x)
}

# Arrows of one length along the rows of `vectors`, from some of the points of a map.
add_directions <- function(map, vectors) {
  rows <- round(seq(1, nrow(vectors), length.out = min(nrow(vectors), 500L)))
  rows <- rows[vectors[rows, 1L] != 0 | vectors[rows, 2L] != 0]
  angle <- atan2(vectors[rows, 2L], vectors[rows, 1L])
  step <- 0.025 * abs(diff(graphics::par("usr")[1:2]))
  x <- map$x[rows]
  y <- map$y[rows]
  graphics::arrows(x, y, x + step * cos(angle), y + step * sin(angle), length = 0.03, col = "grey25")
}
