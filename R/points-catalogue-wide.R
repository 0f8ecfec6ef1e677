# The catalogue of groups in more columns than the library takes at once. It gives the centres, some columns at a time,
# and a decomposition of each group's deviations gives the rest.

max_catalogue_columns <- 8L

wide_catalogue <- function(points, group, weights, values, run) {
  axes <- seq_along(points$period)
  require_memory(16 * length(axes) * max(0, group, na.rm = TRUE), "Leave out small groups with `min_size`.")
  parts <- lapply(unname(split(axes, (axes - 1L) %/% max_catalogue_columns)), function(some) {
    part <- points
    part[c("columns", "period")] <- list(select_columns(points$columns, some, "x"), points$period[some])
    native(cpp_catalogue(part, group, weights, if (some[1L] == 1L) values else list(), run))
  })
  found <- parts[[1L]]
  found$centre <- do.call(c, lapply(parts, `[[`, "centre"))
  coordinates <- if (is.list(points$columns)) do.call(cbind, unname(points$columns)) else points$columns
  centres <- do.call(cbind, found$centre)
  # A single point's figures are all 0, or NA without mass, as its radius is already.
  figures <- matrix(found$r_rms, length(found$size), length(axes) + 2L)
  spread <- which(found$size > 1L & found$mass > 0)
  members <- split(seq_along(group), factor(group, spread))
  for (i in seq_along(spread)) {
    rows <- members[[i]]
    shares <- (if (is.null(weights)) 1 else weights[rows]) / found$mass[spread[i]]
    deviations <- deviations_from(centres[spread[i], ], coordinates[rows, , drop = FALSE], points$period)
    figures[spread[i], ] <- describe_spread(deviations, shares)
  }
  found[c("r_rms", "r_max", "axes")] <-
    list(figures[, 1L], figures[, 2L], lapply(axes, function(axis) figures[, axis + 2L]))
  found
}

# Each point counts at its image nearest to the centre.
deviations_from <- function(centre, coordinates, period) {
  deviations <- coordinates - rep(centre, each = nrow(coordinates))
  for (axis in which(is.finite(period))) {
    deviations[, axis] <- deviations[, axis] - period[axis] * round(deviations[, axis] / period[axis])
  }
  deviations
}

# `r_rms`, `r_max` and the axes of points that have these shares of the mass.
describe_spread <- function(deviations, shares) {
  # Squares of the deviations themselves could overflow or vanish.
  unit <- max(abs(deviations), .Machine$double.xmin)
  deviations <- deviations / unit
  squares <- rowSums(deviations^2)
  # m points span at most m - 1 axes.
  spanned <- utils::head(svd(deviations * sqrt(shares), 0L, 0L)$d, nrow(deviations) - 1L)
  unit * c(sqrt(sum(shares * squares)), sqrt(max(squares)), spanned, double(ncol(deviations) - length(spanned)))
}
