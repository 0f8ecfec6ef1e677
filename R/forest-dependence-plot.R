# The plots of partial_dependence().

most_curves <- 200L
most_panels <- 6L

#' @rdname partial_dependence
#' @export
plot.partial_dependence <- function(x, ...) {
  variables <- 1L + inherits(x, "partial_dependence_surface")
  keys <- variables + inherits(x, "partial_dependence_ice")
  require_plottable(x, keys + 1L)
  draw <- function(part, label) {
    if (variables == 2L) plot_surface(part, label, list(...)) else plot_curve(part, label, list(...))
  }
  if (ncol(x) == keys + 1L) {
    draw(x, paste("Mean predicted", attr(x, "response") %||% "response"))
    return(invisible(x))
  }
  classes <- split_by_column(x, names(x)[[keys + 1L]])
  # One of two classes is the mirror of the other.
  if (length(classes) == 2L && nlevels(x[[keys + 1L]]) == 2L) classes <- classes[2L]
  in_one_plot <- keys == 1L && length(classes) > 1L
  changes <- vapply(classes, function(part) diff(finite_range(grid_means(part, variables)$means)), 0)
  shown <- sort(utils::head(order(-changes), if (in_one_plot) length(group_colours) else most_panels))
  note <- paste("The", length(shown), "of", length(classes), "classes that change most")
  if (length(shown) == length(classes)) note <- NULL
  if (in_one_plot) {
    grid <- grid_means(x[x[[2L]] %in% names(classes)[shown], ], 2L)
    plot_series(grid$values, grid$means, "Mean probability", list(...), note = note)
  } else {
    plot_in_panels(classes[shown], note, function(part, name) draw(part, paste("Mean probability of", name)))
  }
  invisible(x)
}

# The responses may differ in scale, so each gets a panel of its own.
#' @export
plot.partial_dependence_by_response <- function(x, ...) {
  require_plottable(x, 3L)
  responses <- split_by_column(x, "response")
  note <- if (length(responses) > most_panels) paste("The first", most_panels, "of", length(responses), "responses")
  plot_in_panels(utils::head(responses, most_panels), note, function(part, name) {
    plot.partial_dependence(structure(part, response = name), ...)
  })
  invisible(x)
}

require_plottable <- function(x, columns) {
  if (nrow(x) == 0L || ncol(x) < columns) abort_input("`x` must have all its columns, and at least one row.")
}

# The rows of a result for each value of one of its columns, without that column.
split_by_column <- function(x, name) {
  lapply(split(seq_len(nrow(x)), x[[name]], drop = TRUE), function(rows) {
    structure(list2DF(lapply(.subset(x, names(x) != name), `[`, rows)), class = class(x))
  })
}

plot_in_panels <- function(parts, note, draw) {
  if (length(parts) > 1L) {
    old <- graphics::par(c("mfrow", "oma", "mar", "cex"))
    on.exit(graphics::par(old))
    graphics::par(mfrow = grDevices::n2mfrow(length(parts), asp = 2), mar = pmin(old$mar, c(4.1, Inf, 3.1, 1.1)))
    if (!is.null(note)) graphics::par(oma = pmax(old$oma, c(0, 0, 1.5, 0)))
  }
  Map(draw, parts, names(parts))
  if (!is.null(note)) graphics::mtext(note, side = 3L, adj = 0.02, outer = TRUE, cex = 0.85)
}

# The distinct `values` of the first `variables` columns, the `cell` of each row among them, and the `means` of the
# predictions as a matrix.
grid_means <- function(x, variables) {
  keys <- .subset(x, seq_len(variables))
  values <- lapply(keys, function(key) if (is_discrete(key)) unique(key) else sort(unique(key), na.last = TRUE))
  at <- Map(function(key, distinct) match(unclass(key), unclass(distinct)), keys, values)
  cell <- if (variables == 2L) at[[1L]] + (at[[2L]] - 1L) * length(values[[1L]]) else at[[1L]]
  means <- matrix(NA_real_, length(values[[1L]]), prod(lengths(values[-1L])))
  counts <- tabulate(cell, length(means))
  means[counts > 0L] <- rowsum(x[[ncol(x)]], cell) / counts[counts > 0L]
  list(values = values, cell = cell, means = means)
}

plot_curve <- function(x, label, given) {
  grid <- grid_means(x, 1L)
  if (!inherits(x, "partial_dependence_ice")) {
    return(plot_series(grid$values, grid$means, label, given))
  }
  rows <- unique(x[[2L]])
  shown <- rows[spread_rows(length(rows), most_curves)]
  kept <- which(x[[2L]] %in% shown)
  curves <- matrix(NA_real_, nrow(grid$means), length(shown))
  curves[cbind(grid$cell[kept], match(x[[2L]][kept], shown))] <- x[[3L]][kept]
  note <- paste0(
    "Thin: ", if (length(shown) < length(rows)) paste(length(shown), "of "), count_of(length(rows), "row"),
    ". Thick: the mean."
  )
  plot_series(grid$values, grid$means, sub("^Mean p", "P", label), given, behind = curves, note = note)
}

plot_surface <- function(x, label, given) {
  grid <- grid_means(x, 2L)
  discrete <- vapply(grid$values, is_discrete, NA)
  # Names of levels are easier to read on the upright axis, or in a legend.
  if (discrete[[1L]] && (!discrete[[2L]] || nrow(grid$means) > ncol(grid$means))) {
    grid <- list(values = rev(grid$values), means = t(grid$means))
  }
  if (sum(discrete) == 1L && ncol(grid$means) <= length(group_colours)) {
    plot_series(grid$values, grid$means, label, given)
  } else {
    plot_heat_map(grid$values, grid$means, label, given)
  }
}
