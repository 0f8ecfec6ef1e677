#' The shape of each point's neighbourhood
#'
#' `zshape()` gives the principal axes and the normal of each point's neighbourhood: the `k` nearest
#' points, or all within `radius`. The point itself counts, as one of the `k`. In a laser scan, the
#' axes tell roofs and ground from wires and trees, and the normal says which way a surface faces.
#'
#' @section Axes:
#' The axes are those that [fof_groups()] gives a group: the square roots of the eigenvalues of the
#' covariance, which divides by the number of points. `m` points span at most `m - 1` axes, and the
#' rest are 0.
#'
#' In a periodic box or cell, each neighbour is taken at its image nearest to the point. On the globe there
#' are two axes, in metres, on the azimuthal equidistant map about the neighbourhood's centre. With
#' a `metric`, that chooses the neighbours, and the axes describe their rows as they were given.
#'
#' Coordinates are taken relative to the point, so a distant origin costs no digits. An axis is right
#' to about `1e-7` of the longest: one that should be 0 may be that long.
#'
#' @section Normals:
#' The normal is the unit vector along the shortest axis. Its last component that is not 0 is
#' positive, so in `x`, `y` and `z` it points upwards. On the globe its components are east and north.
#'
#' It is `NA` where no one axis is the shortest: with fewer points than columns, or where the squares
#' of the two shortest differ by at most `1e-12` of that of the longest, as along a line in 3-D.
#'
#' @section Many columns:
#' In up to 8 columns all the work is done on the device, and no list of pairs is kept. In more, the
#' device finds the neighbours of a batch of points at a time, and the CPU's threads find their axes.
#' The time for a point then grows with the cube of the lesser of its neighbours and the columns,
#' which may be at most 512. A `radius` with `by` takes this way from 8 columns on. The result is
#' `identical()` on every device, either way.
#'
#' @inheritSection zknn Distances and ties
#' @inheritParams zknn
#' @param k,radius The number of points in a neighbourhood, or their greatest distance. Give one of
#'   the two.
#' @param by Groups to keep apart: the names of one or more columns, or a vector or data frame with
#'   one value per row. A group of fewer than `k` rows is one neighbourhood.
#'
#' @return A data frame with one row per point: `axis1`, `axis2`, ..., longest first, and the matrix
#'   column `normal`, with a column for each coordinate.
#'
#' @seealso [zlocal()] for figures of other values over the same neighbourhoods.
#' @examples
#' # The slopes of a volcano, from heights on a grid of 10 m
#' ground <- data.frame(x = 10 * c(row(volcano)), y = 10 * c(col(volcano)), z = c(volcano))
#' shapes <- zshape(ground, k = 9)
#' shapes
#' summary(shapes)
#' summary(acos(shapes$normal[, "z"]) * 180 / pi)
#' plot(shapes, type = "slope")
#'
#' # Where earthquakes lie along lines
#' plot(zshape(quakes, radius = 150e3, coords = c("long", "lat"), lonlat = TRUE))
#' @export
zshape <- function(x, k = NULL, radius = NULL, ..., by = NULL, coords = NULL, period = NULL, cell = NULL,
                   lonlat = NULL, metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                   device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                   progress = interactive()) {
  check_dots(...)
  if (is.null(k) == is.null(radius)) abort_input("Give either `k` or `radius`.")
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, NULL, coords, period, lonlat, metric, na, by = by, cell = cell)
  if (is.null(k)) {
    radius <- length_among(check_length(radius, "radius"), sets$x, "radius")
  } else {
    k <- check_count(k, "k")
    check_enough_points(sets, k, self = TRUE)
  }
  directions <- if (sets$x$lonlat) c("east", "north") else own(axis_names(sets$x))
  searched <- k_within_groups(k %||% 0L, sets$x)
  found <- with_named_rows(sets, native(cpp_shape(sets$x, searched, radius %||% Inf, directions, run)))
  columns <- c(stats::setNames(found$axes, paste0("axis", seq_along(directions))), found["normal"])
  new_result(
    lapply(columns, pad_omitted, sets$x), "zshape",
    points = kept_points(sets$x, x, run), k = k, radius = radius, .labels = sets$labels
  )
}

describe_result.zshape <- function(result, info) {
  members <- if (is.null(info[["k"]])) {
    paste("points within", format_length(info$radius))
  } else {
    count_of(info$k, "nearest point")
  }
  paste0("Shapes of the ", members, " around each of ", describe_points(info$points), describe_by(info$points))
}

#' @export
print.zshape <- function(x, ...) {
  if (!is_intact(x) || ncol(x$normal) <= 8L) {
    return(NextMethod())
  }
  shown <- plain_frame(x)[paste0("axis", 1:6)]
  writeLines(strwrap(headline(x), exdent = 2L))
  print.zforest_result(shown, ...)
  writeLines(paste0("Not shown: ", count_of(ncol(x) - 7L, "more column"), " and `normal`"))
  invisible(x)
}

shape_measures <- c("scatter", "flatness", "linearity", "slope")

# Each is NA where all the points of a neighbourhood are at one place, and NULL in too few columns.
shape_measure <- function(result, type) {
  axes <- ncol(result$normal)
  values <- switch(type,
    scatter = if (axes >= 3L) result$axis3 / result$axis1,
    flatness = if (axes >= 3L) (result$axis2 - result$axis3) / result$axis1,
    linearity = if (axes >= 2L) (result$axis1 - result$axis2) / result$axis1,
    slope = if (axes >= 2L) acos(pmin(result$normal[, axes], 1)) * 180 / pi
  )
  if (!is.null(values)) replace(values, is.nan(values), NA)
}

summarise_result.zshape <- function(result, info) {
  axes <- utils::head(setdiff(info$own, "normal"), 3L)
  measures <- sapply(setdiff(shape_measures, "slope"), shape_measure, result = result, simplify = FALSE)
  spreads <- lapply(c(.subset(result, axes), Filter(Negate(is.null), measures)), spread_of)
  no_normal <- sum(is.na(result$normal[, 1L])) - count_omitted(info$points)
  new_summary(c(spreads, list(no_normal = no_normal)), result, c(
    unlist(Map(spread_line, names(spreads), spreads), use.names = FALSE),
    if (no_normal > 0L) paste("Without a normal:", format_count(no_normal))
  ))
}

#' Map the shapes of neighbourhoods
#'
#' Colours each point by one measure of its neighbourhood, and in grey where that is `NA`. Where
#' points lie over each other in 3-D, the highest along the third coordinate is seen.
#'
#' @inheritParams plot.zfof
#' @param x A result of [zshape()].
#' @param type `"scatter"` is `axis3 / axis1`, `"flatness"` is `(axis2 - axis3) / axis1`, and
#'   `"linearity"` is `(axis1 - axis2) / axis1`. The three add up to 1. `"slope"` is the angle
#'   between the normal and the last coordinate, in degrees. By default the scatter, which is low on
#'   any surface, or in two columns the linearity.
#' @param col The colours, from the lowest values to the highest.
#' @return `x`, invisibly.
#' @examples
#' ground <- data.frame(x = 10 * c(row(volcano)), y = 10 * c(col(volcano)), z = c(volcano))
#' plot(zshape(ground, radius = 25), type = "slope", pch = 15, cex = 0.8)
#' @export
plot.zshape <- function(x, type = NULL, dims = c(1, 2), col = NULL, ...) {
  points <- result_points(x, "zshape", "x")
  axes <- ncol(x$normal)
  type <- check_choice(type %||% if (axes >= 3L) "scatter" else "linearity", shape_measures, "type")
  values <- shape_measure(x, type) %||%
    abort_input("The ", type, " needs more coordinates than the ", axes, " that `x` has.")
  colours <- colours_of(col %||% grDevices::hcl.colors(30L, "viridis"))
  top <- if (type == "slope") 90 else 1
  shade <- pmin(floor(without_omitted(values, points) / top * length(colours)), length(colours) - 1L) + 2L
  shade[is.na(shade)] <- 1L
  map <- open_map(points, dims, list(...))
  hidden <- setdiff(seq_len(axes), if (is.character(dims)) match(dims, axis_names(points)) else dims)
  layered <- order(if (axes == 3L) map_axis(points, hidden[[1L]])$at else shade > 1L, method = "radix")
  draw_points(map$x[layered], map$y[layered], shade[layered], c(quiet_colour, colours), ...)
  add_caption(c(paste0(toupper(substr(type, 1L, 1L)), substring(type, 2L)), map$caption))
  add_colour_scale(top, colours)
  invisible(x)
}

# A strip from 0 to `top` above the plot.
add_colour_scale <- function(top, colours) {
  edges <- graphics::grconvertX(seq(0.6, 0.93, length.out = length(colours) + 1L), from = "npc")
  inches <- graphics::grconvertY(1, "npc", "inches") + c(0.4, 0.7, 1) * graphics::par("csi")
  heights <- graphics::grconvertY(inches, from = "inches")
  graphics::rect(edges[-length(edges)], heights[1L], edges[-1L], heights[3L], col = colours, border = colours, xpd = NA)
  graphics::text(edges[c(1L, length(edges))], heights[2L], c(0, top), pos = c(2L, 4L), cex = 0.85, xpd = NA)
}
