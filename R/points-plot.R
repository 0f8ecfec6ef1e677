#' Plot spatial results
#'
#' `plot()` draws the picture that helps most in judging each kind of result:
#' * [zfof()] and [zdbscan()]: a map of the groups, with small groups and noise in grey, or the distribution of their
#'   sizes.
#' * [fof_groups()]: the distribution of the groups' sizes.
#' * [zknn()]: each point's distance to its `k`-th neighbour, sorted. The distance at which this curve bends sharply
#'   upwards is a good length for clustering.
#' * [fof_sweep()]: the number of groups and the size of the largest, against the linking length.
#' * [zmst()] and [ztree()]: a map of the edges, or of the points.
#' * [zradius()]: a histogram of the number of neighbours.
#' * [zlocal()]: a histogram of one column.
#' * [shared_neighbours()]: a histogram of the shares.
#' * [pair_counts()]: the number or the weight of the pairs in each bin, as bars, or as a grid of colours if there are
#'   two sets of bins.
#'
#' A map of more than 20,000 points is drawn as one image rather than as symbols, so that it is quick to draw and small
#' in a file. For a [ztree()] or [zmst()], that image is darker where the points are denser. Colours repeat when there
#' are many groups.
#'
#' An axis is made logarithmic if most values would be squeezed into one end of a linear axis, or if you spaced the bins
#' or lengths logarithmically. A map or histogram leaves out the most extreme half percent of the values at each end, if
#' they would squeeze the rest into a third of the plot. A caption counts whatever is not shown, such as distances of 0
#' on a logarithmic axis. Your own `log`, `xlim` and `ylim` override all this; for example, `log = ""` gives linear
#' axes.
#'
#' @param x A result of one of the functions above.
#' @param type `"map"` for a map of the groups, or `"sizes"` for the distribution of their sizes.
#' @param dims The two coordinates to show on a map, by name or position.
#' @param min_size Groups smaller than this are grey. By default it is 10, or 2 if no group is that large.
#' @param col The colours of the groups, largest group first, or the colour of the points, curves or bars. For pair
#'   counts with two sets of bins, the colours of a scale from low to high.
#' @param ... Arguments of [plot.default()], such as `main`, `xlim` or `log`.
#' @seealso [plot.zhdbscan()], [plot.zshape()] and [plot.zfield()] for the results that have plots of their own.
#' @return `x`, invisibly.
#' @examples
#' swarms <- zfof(quakes, 50e3, coords = c("long", "lat"), lonlat = TRUE)
#' plot(swarms)
#' plot(swarms, type = "sizes")
#' plot(zknn(quakes, k = 4, coords = c("long", "lat"), lonlat = TRUE))
#' @export
plot.zfof <- function(x, type = c("map", "sizes"), dims = c(1, 2), min_size = NULL, col = NULL, ...) {
  points <- result_points(x, group_classes, "x")
  if (check_choice(type, c("map", "sizes"), "type") == "sizes") {
    plot_sizes(group_sizes(x), col, ...)
    return(invisible(x))
  }
  group <- without_omitted(x$group, points)
  sizes <- group_sizes(x)
  min_size <- check_count(min_size %||% least_coloured(x, sizes), "min_size")
  group[which(without_omitted(x$size, points) < min_size)] <- NA
  map <- open_map(points, dims, list(...))
  # Small groups are drawn first, so that they never hide large ones.
  layered <- order(group, decreasing = TRUE, na.last = FALSE, method = "radix")
  colours <- colours_of(col)
  shade <- (group[layered] - 1L) %% length(colours) + 2L
  shade[is.na(shade)] <- 1L
  draw_points(map$x[layered], map$y[layered], shade, c(quiet_colour, colours), ...)
  coloured <- paste(count_of(sum(sizes >= min_size), "group"), "of", format_count(min_size), "or more in colour")
  add_caption(c(coloured, map$caption))
  invisible(x)
}

least_coloured <- function(result, sizes) {
  if (inherits(result, "zhdbscan")) attr(result, "zforest")$min_size else if (any(sizes >= 10L)) 10L else 2L
}

#' @rdname plot.zfof
#' @export
plot.zdbscan <- plot.zfof

#' @rdname plot.zfof
#' @export
plot.ztree <- function(x, dims = c(1, 2), col = NULL, ...) {
  map <- open_map(tree_points(x, "x"), dims, list(...))
  draw_points(map$x, map$y, NULL, colours_of(col)[1L], ...)
  add_caption(map$caption)
  invisible(x)
}

#' @rdname plot.zfof
#' @export
plot.zmst <- function(x, dims = c(1, 2), col = NULL, ...) {
  points <- result_points(x, "zmst", "x")
  map <- open_map(points, dims, list(...))
  position <- pad_omitted(seq_along(map$x), points)
  from <- position[x$from]
  to <- position[x$to]
  dx <- map$x[to] - map$x[from]
  dy <- map$y[to] - map$y[from]
  # An edge that leaves by one side and returns by the other would be drawn across the whole map.
  is_direct <- if (is.null(points[["cell"]])) TRUE else sqrt(dx^2 + dy^2) <= x$dist * (1 + 1e-6)
  inside <- which(is_direct & abs(dx) <= map$period[1L] / 2 & abs(dy) <= map$period[2L] / 2)
  draw_edges(map$x[from[inside]], map$y[from[inside]], dx[inside], dy[inside], colours_of(col)[1L])
  if (length(map$x) <= most_symbols / 10) {
    graphics::points(map$x, map$y, pch = 16L, cex = 0.35, col = "grey20")
  }
  add_caption(map$caption)
  invisible(x)
}
