# Fields in plain R, and the inputs that they are tested on.

# The potential and the field at some `rows` of the queries, as a matrix of four columns.
plain_field <- function(x, charges, query = NULL, softening = 0, rows = seq_len(nrow(query %||% x))) {
  by_column <- t(x)
  t(vapply(rows, function(row) {
    offsets <- (query %||% x)[row, ] - by_column
    inverse <- 1 / sqrt(colSums(offsets^2) + softening^2)
    if (is.null(query)) inverse[row] <- 0
    c(sum(charges * inverse), offsets %*% (charges * inverse^3))
  }, numeric(4)))
}

field_table <- function(result) unname(cbind(result$potential, result$field))

relative_error <- function(found, exact) sqrt(sum((found - exact)^2) / sum(exact^2))

# Against `exact`, which has the given `rows`.
expect_field_within <- function(result, exact, tolerance, rows = seq_len(nrow(result)), label = "the error") {
  expect_lt(relative_error(result$field[rows, ], exact[, 2:4]), tolerance, label = label)
}

uses_expansions <- function(result) !is.null(attr(result, "zforest")[["error"]])

plummer_sphere <- function(n) {
  set.seed(1)
  direction <- matrix(rnorm(3 * n), n)
  direction * ((runif(n, 1e-9, 0.99)^(-2 / 3) - 1)^-0.5 / sqrt(rowSums(direction^2)))
}

# Molecules of water in nanometres, turned at random, on a shaken grid at the liquid's density.
water_box <- function(side) {
  set.seed(1)
  oxygen <- 0.31 * (as.matrix(expand.grid(1:side, 1:side, 1:side)) + runif(3 * side^3, -0.1, 0.1))
  unit <- function(vectors) vectors / sqrt(rowSums(vectors^2))
  along <- unit(matrix(rnorm(3 * side^3), ncol = 3))
  across <- matrix(rnorm(3 * side^3), ncol = 3)
  across <- unit(across - along * rowSums(across * along))
  list(
    x = unname(rbind(oxygen, oxygen + 0.0586 * along + 0.0757 * across, oxygen + 0.0586 * along - 0.0757 * across)),
    charges = rep(c(-0.834, 0.417, 0.417), each = side^3)
  )
}

salt_grain <- function(side) {
  x <- unname(as.matrix(expand.grid(1:side, 1:side, 1:side))) + 0
  list(x = x, charges = (-1)^rowSums(x))
}

# About `n` charges of each kind that the tolerance is promised for.
field_inputs <- function(n) {
  list(
    plummer = list(x = plummer_sphere(n), charges = 1 / n),
    uniform = list(x = random_points(n), charges = 1),
    haloes = list(x = clumped_points(n), charges = 1),
    plane = list(x = cbind(random_points(n, 2), 0), charges = 1),
    water = water_box(round((n / 3)^(1 / 3)))
  )
}
