# Cells and points whose values have few binary digits. All sums and squares of those are exact, so brute force must
# give the very same bits, ties included.

mild_cells <- list(
  triclinic = rbind(c(8, 0, 0), c(3, 7, 0), c(-2, 3, 9)) / 8,
  fcc = rbind(c(0, 1, 1), c(1, 0, 1), c(1, 1, 0)) * 0.75,
  bcc = rbind(c(-1, 1, 1), c(1, -1, 1), c(1, 1, -1)) * 0.625,
  thin = rbind(c(1, 0, 0), c(0.5, 16, 0), c(-0.25, 7, 15)) / 16,
  slab = rbind(c(8, 0, 0), c(-4, 7, 0), NA) / 8,
  "slanted slab" = rbind(c(4, 1, 3), NA, c(-1, 5, 2)) / 8,
  wire = rbind(NA, c(2, 1, -2), NA) / 4,
  plane = rbind(c(8, 1), c(3, 7)) / 8,
  strip = rbind(c(3, 4), NA) / 8
)

# Another cell with the same images, in which multiples of each vector have been added to the others.
sheared <- function(cell, times = 5) {
  rows <- which(!is.na(cell[, 1L]))
  for (to in rows) for (from in setdiff(rows, to)) cell[to, ] <- cell[to, ] + sample(-times:times, 1L) * cell[from, ]
  cell
}

binary_points <- function(n, dims = 3L, seed = 1L, digits = 10) {
  round((3 * clumped_points(n, dims, seed) - 1) * 2^digits) / 2^digits
}

# Every image within the radius, in the order of zradius() but for ties between the images of one point.
brute_images <- function(x, radius, cell, most, query = NULL, self = FALSE) {
  direct <- brute_offsets(x, query %||% x, cell)
  pairs <- do.call(rbind, lapply(brute_translations(cell, most), function(by) {
    offsets <- Map(`+`, direct, by)
    dist <- sqrt(Reduce(`+`, lapply(offsets, `^`, 2)))
    is_self <- is.null(query) & all(by == 0) & row(dist) == col(dist)
    kept <- which(dist <= radius & (self | !is_self))
    cbind(row(dist)[kept], !is_self[kept], dist[kept], col(dist)[kept], do.call(cbind, lapply(offsets, `[`, kept)))
  }))
  pairs <- pairs[do.call(order, asplit(pairs, 2L)), , drop = FALSE]
  list(from = as.integer(pairs[, 1L]), to = as.integer(pairs[, 4L]), dist = pairs[, 3L], vector = pairs[, -(1:4)])
}

# The rows of a result with vectors as a matrix, in an order that leaves no ties.
sorted_pairs <- function(pairs) {
  cells <- unname(cbind(pairs$from, pairs$to, pairs$dist, matrix(pairs$vector, length(pairs$from))))
  cells[do.call(order, asplit(cells, 2L)), , drop = FALSE]
}
