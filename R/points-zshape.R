#' The shape of each point's neighbourhood
#'
#' `zshape()` tells whether the points around each point lie along a line, on a surface or in a cloud, and which way
#' that surface faces. It runs a principal component analysis on each neighbourhood, which is either the `k` nearest
#' points or all those within `radius`, always including the point itself. In a laser scan, this tells roofs and ground
#' from wires and trees.
#'
#' @section Axes:
#' An *axis* here is the standard deviation of a neighbourhood along one of its principal directions. One long axis
#' means a line, two mean a flat patch, and three mean a cloud. As in [fof_groups()], the axes are the square roots of
#' the eigenvalues of the covariance matrix, which is divided by the number of points. A neighbourhood of `m` points has
#' at most `m - 1` axes above 0.
#'
#' In a periodic box or cell, each neighbour is taken at its image (its periodic copy) nearest to the point. With
#' longitude and latitude there are two axes, in metres, measured on the azimuthal equidistant map about the
#' neighbourhood's centre. A cosine or correlation `metric` only chooses the neighbours: the axes describe their rows as
#' you gave them.
#'
#' Coordinates are taken relative to the point, so no precision is lost when the origin is far away. An axis is accurate
#' to about `1e-7` times the longest, so one that should be 0 may come out that long.
#'
#' @section Normals:
#' The *normal* is the unit vector along the shortest axis, and so is at right angles to a surface. Of its two possible
#' signs, it has the one that makes its last non-zero component positive, so with the coordinates `x`, `y` and `z` it
#' points upwards. With longitude and latitude, its components are east and north.
#'
#' The normal is `NA` where no single axis is the shortest, as along a line in three dimensions. That is the case if the
#' neighbourhood has fewer points than columns, or if the squares of the two shortest axes differ by at most `1e-12`
#' times the square of the longest.
#'
#' @section Many columns:
#' With up to 8 columns (7 for a `radius` with `by`), all the work is done on the device, and no list of neighbours is
#' kept. With more, the device finds the neighbours of a batch of points at a time, and the CPU finds their axes. The
#' time for a point then grows with the cube of the number of its neighbours or of the columns, whichever is smaller,
#' and that number may be at most 512. The result is `identical()` on every device, either way.
#'
#' @inheritParams zknn
#' @param k,radius Give one of these: the number of points in a neighbourhood, including the point itself, or their
#'   greatest distance from it.
#' @param by Groups of rows to keep apart. Give the names of one or more columns, or a vector or data frame with a value
#'   for each row. In a group of fewer than `k` rows, each point's neighbourhood is the whole group.
#'
#' @return A data frame with a row for each point. The columns `axis1`, `axis2` and so on are the lengths of the axes,
#'   longest first. `normal` is a matrix with a column for each coordinate.
#'
#' @seealso [plot()][plot.zshape] maps the flatness, linearity or slope. [zlocal()] summarises other values over each
#'   point's neighbours, and [zknn()] says how distances are measured.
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
#' `plot()` maps a result of [zshape()], and colours each point by one measure of the shape of its neighbourhood. A
#' point whose measure is `NA` is grey. Where points in three dimensions lie over each other, you see the one that is
#' highest along the coordinate that is not shown.
#'
#' @inheritParams plot.zfof
#' @param x A result of [zshape()].
#' @param type The measure to show. The default is `"scatter"`, or `"linearity"` for points in two columns. The first
#'   three add up to 1:
#'   * `"scatter"` is `axis3 / axis1`, which is high in a cloud and low on any surface.
#'   * `"flatness"` is `(axis2 - axis3) / axis1`, which is high on a surface.
#'   * `"linearity"` is `(axis1 - axis2) / axis1`, which is high along a line.
#'   * `"slope"` is the angle in degrees between the normal and the last coordinate, which is 0 on level ground.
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
  add_top_key(colours, c(0, top))
  invisible(x)
}
