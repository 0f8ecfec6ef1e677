# Weights and second binnings. Plain counts are tested with zradius().

# Each pair's rows, its distance, and its separations across and along the line of sight.
brute_sight <- function(x, y = NULL, period = NULL, sight = "axis") {
  other <- y %||% x
  pairs <- expand.grid(i = seq_len(nrow(x)), j = seq_len(nrow(other)))
  if (is.null(y)) pairs <- pairs[pairs$i < pairs$j, ]
  squares <- function(axes) {
    box <- if (!is.null(period)) rep_len(period, ncol(x))[axes]
    brute_squares(x[, axes, drop = FALSE], other[, axes, drop = FALSE], box)[cbind(pairs$j, pairs$i)]
  }
  pairs$dist <- sqrt(squares(seq_len(ncol(x))))
  if (sight == "axis") {
    return(cbind(pairs, across = sqrt(squares(seq_len(ncol(x) - 1L))), depth = sqrt(squares(ncol(x)))))
  }
  a <- cbind(x, 0)[pairs$i, 1:3]
  b <- cbind(other, 0)[pairs$j, 1:3]
  dot <- function(u, v) u[, 1] * v[, 1] + u[, 2] * v[, 2] + u[, 3] * v[, 3]
  apart <- b - a
  line <- a + b
  line[dot(line, line) == 0, ] <- apart[dot(line, line) == 0, ]
  line[dot(line, line) == 0, ] <- 1
  cross <- apart[, c(2, 3, 1)] * line[, c(3, 1, 2)] - apart[, c(3, 1, 2)] * line[, c(2, 3, 1)]
  cbind(pairs, across = sqrt(dot(cross, cross) / dot(line, line)), depth = sqrt(dot(apart, line)^2 / dot(line, line)))
}

brute_bins <- function(pairs, breaks, weights = NULL, y_weights = weights, depth_breaks = NULL, mu_breaks = NULL) {
  inner <- depth_breaks %||% mu_breaks
  bin_of <- function(values, edges) {
    if (!is.null(inner) && edges[1] == 0) edges[1] <- -1
    factor(findInterval(values, edges, left.open = TRUE), seq_len(length(edges) - 1L))
  }
  if (breaks[1] >= 0) pairs <- pairs[pairs$dist > 0, ]
  bin <- bin_of(if (is.null(depth_breaks)) pairs$dist else pairs$across, breaks)
  if (!is.null(inner)) {
    mu <- ifelse(pairs$dist == 0, 0, pmin(pairs$depth / pairs$dist, 1))
    bin <- interaction(bin_of(if (is.null(depth_breaks)) mu else pairs$depth, inner), bin)
  }
  totals <- list(pairs = as.double(table(bin)))
  if (!is.null(weights)) totals$weight <- unname(vapply(split(weights[pairs$i] * y_weights[pairs$j], bin), sum, 0))
  totals
}

totals_of <- function(result) as.list(result)[intersect(c("pairs", "weight"), names(result))]

# Weights in several bands, with so few digits that R sums their products exactly too.
short_weights <- function(n) sample(-7:7, n, TRUE) * 2^sample(c(0, 0, 0, -12), n, TRUE)

expect_brute_bins <- function(x, breaks, ..., y = NULL, period = NULL, sight = "axis", info = NULL) {
  found <- pair_counts(x, breaks, y, ..., period = period, sight = sight)
  expect_identical(totals_of(found), brute_bins(brute_sight(x, y, period, sight), breaks, ...), info = info)
}

test_on_devices("both binnings equal brute force, by either line of sight", {
  n <- test_size(500, 260)
  for (dims in 2:3) {
    x <- clumped_points(n, dims) + 0.5
    y <- random_points(90, dims, seed = 2) + 0.5
    w <- short_weights(n)
    for (sight in c("axis", "midpoint")) {
      expect_brute_bins(x, 0:5 / 20, depth_breaks = 0:4 / 10, sight = sight)
      expect_brute_bins(x, 2^(-6:-2), weights = w, mu_breaks = 0:5 / 5, sight = sight)
      expect_brute_bins(x, 1:3 / 9, y = y, weights = w, y_weights = w[1:90], depth_breaks = 1:3 / 7, sight = sight)
    }
  }
  x <- clumped_points(n) %% 1
  at_nearest_images(expect_brute_bins(x, 0:6 / 10, weights = w, depth_breaks = 0:3 / 5, period = c(1, NA, 1)))
  expect_brute_bins(x, 0:3 / 30, mu_breaks = c(0.1, 0.5, 0.9), period = 1)
  expect_brute_bins(x, c(0, 0.1, Inf), weights = w, depth_breaks = c(0, Inf))
  expect_brute_bins(random_points(n, 5), 0:4 / 8, weights = w, depth_breaks = 0:2 / 4)
})

test_on_devices("long thin bins and short wide ones lose no pair, near the observer or far from it", {
  for (shift in c(-0.3, 0.2, 5)) {
    x <- random_points(test_size(1200, 600), 2 + (shift > 0)) + shift
    pairs <- brute_sight(x, sight = "midpoint")
    for (reach in list(c(0.02, 0.6), c(0.6, 0.02))) {
      found <- pair_counts(x, 0:2 * reach[1] / 2, depth_breaks = 0:2 * reach[2] / 2, sight = "midpoint")
      expect_identical(totals_of(found), brute_bins(pairs, 0:2 * reach[1] / 2, depth_breaks = 0:2 * reach[2] / 2))
    }
  }
})

test_on_devices("in a skewed cell, the nearest image is binned", {
  cell <- rbind(c(1, 0, 0), c(0.4, 0.9, 0), c(-0.3, 0.35, 0.8))
  x <- random_points(150) %*% cell
  w <- short_weights(150)
  pairs <- brute_sight(x)
  for (shift in asplit(as.matrix(expand.grid(-1:1, -1:1, -1:1)) %*% cell, 1L)) {
    apart <- x[pairs$j, ] - x[pairs$i, ] + rep(shift, each = nrow(pairs))
    parts <- sqrt(cbind(rowSums(apart^2), rowSums(apart[, 1:2]^2), apart[, 3]^2))
    nearer <- parts[, 1] < pairs$dist
    pairs[nearer, c("dist", "across", "depth")] <- parts[nearer, ]
  }
  for (bins in list(list(), list(depth_breaks = 0:2 / 9), list(mu_breaks = 0:3 / 3))) {
    found <- do.call(pair_counts, c(list(ztree(x, cell = cell), 0:3 / 10, weights = w), bins))
    expect_identical(totals_of(found), do.call(brute_bins, c(list(pairs, 0:3 / 10, w), bins)))
  }
  expect_input_error(pair_counts(ztree(x, cell = cell), 0:1, mu_breaks = 0:1, sight = "midpoint"), "no origin")
})

test_on_devices("pairs on edges, in line and in one place go where the help says", {
  lattice <- as.matrix(expand.grid(-2:3, -2:2, -2:3)) + 0
  x <- rbind(lattice, lattice[1:9, ], 0)
  for (sight in c("axis", "midpoint")) {
    for (first in c(0, -1)) {
      expect_brute_bins(x, c(first, 1:5), depth_breaks = 0:4, sight = sight)
      expect_brute_bins(x, c(first, 1:5), mu_breaks = 0:5 / 5, sight = sight)
      all <- pair_counts(x, c(first, 9))$pairs
      expect_identical(sum(pair_counts(x, c(first, 9), depth_breaks = 0:9, sight = sight)$pairs), all)
      expect_identical(sum(pair_counts(x, c(first, 9), mu_breaks = 0:2 / 2, sight = sight)$pairs), all)
    }
    expect_brute_bins(x, c(-1, 0, 2), depth_breaks = 1:3, sight = sight)
  }
  opposite <- rbind(c(1, 2, 2), -c(1, 2, 2))
  expect_identical(pair_counts(opposite, 0:1, depth_breaks = c(0, 5, 6), sight = "midpoint")$pairs, c(0, 1))
  expect_identical(pair_counts(rbind(0, c(4, 3)), c(0, 5), mu_breaks = c(0, 0.6, 1))$pairs, c(1, 0))
})

test_on_devices("pairs just beside an edge are told apart", {
  set.seed(1)
  n <- 200
  for (origin in c(3, 1e6)) {
    centres <- origin + matrix(runif(3 * n), n)
    angle <- runif(n, 0, 2 * pi)
    beside <- function(edge) edge * (1 + sample(c(-1, 1), n, TRUE) * 10^runif(n, -8, -3))
    x <- rbind(centres, centres + cbind(beside(0.1) * cbind(cos(angle), sin(angle)), beside(0.1)))
    expect_brute_bins(x, 0:2 / 10, depth_breaks = 0:2 / 10)
    expect_brute_bins(x, c(0, sqrt(0.02), 0.2), mu_breaks = c(0, sqrt(0.5), 1))
  }
})

test_on_devices("random cases equal brute force", {
  for (seed in seq_len(test_size(40, 14))) {
    set.seed(seed)
    pick <- function(...) sample(list(...), 1L)[[1L]]
    dims <- pick(2, 3, 3, 3, 4, 7)
    sight <- if (dims < 4) pick("axis", "midpoint") else "axis"
    digits <- pick(1, 2, 15)
    shift <- pick(0, -0.5, 40)
    n <- pick(3, 70, 200)
    x <- round(clumped_points(n, dims, seed) %% 1, digits) + shift
    y <- pick(NULL, round(random_points(50, dims, seed + 1), digits) + shift)
    edges <- function(top) unique(c(pick(NULL, 0), sort(round(runif(pick(2, 9), 0, top), digits + 2)), top))
    bins <- pick(list(depth_breaks = edges(pick(0.01, 0.3, 2))), list(mu_breaks = edges(1)))
    weights <- pick(NULL, list(weights = short_weights(n), y_weights = if (!is.null(y)) short_weights(50)))
    space <- list(y = y, period = if (sight == "axis" && shift == 0) pick(NULL, 1), sight = sight, info = seed)
    at_nearest_images(
      do.call(expect_brute_bins, c(list(x, edges(pick(0.02, 0.3, 2))), bins, Filter(length, weights), space))
    )
  }
})

test_on_devices("weights equal brute force in any number of columns, and in any space", {
  w <- short_weights(200)
  for (dims in c(1, 3, 6, 12)) {
    x <- clumped_points(200, dims)
    pairs <- brute_sight(cbind(x, 0))
    for (breaks in list(0:4 * sqrt(dims) / 10, 0:300 / 200)) {
      expect_identical(totals_of(pair_counts(x, breaks, weights = w)), brute_bins(pairs, breaks, w))
    }
    crossed <- brute_sight(cbind(x, 0), cbind(x[1:40, ], 0))
    expect_identical(
      totals_of(pair_counts(x, c(-1, 0, 1), x[1:40, , drop = FALSE], y_weights = w[1:40])),
      brute_bins(crossed, c(-1, 0, 1), rep(1, 200), w)
    )
  }
  from_list <- function(x, breaks, ...) {
    pairs <- as.data.frame(zradius(x, max(breaks), ...))
    expected <- brute_bins(stats::setNames(pairs[pairs$from < pairs$to, ], c("i", "j", "dist")), breaks, w)
    expect_identical(totals_of(pair_counts(x, breaks, weights = w, ...)), expected)
  }
  from_list(quakes[1:200, c("long", "lat")], 0:4 * 1e5, lonlat = TRUE)
  from_list(random_points(200) - 0.5, 0:4 / 10, metric = "cosine")
})

test_on_devices("the sum of the products is exact, and rounded once", {
  total <- function(weights, y_weights = 1) {
    x <- matrix(seq_along(weights) + 0, ncol = 1L)
    pair_counts(x, c(0, Inf), matrix(0, length(y_weights)), weights = weights, y_weights = y_weights)$weight
  }
  expect_identical(total(c(1e300, 1e-300, -1e300)), 1e-300)
  expect_identical(total(c(1e300, 3, -1e300), c(1e300, 0.5, -1e300)), 1.5)
  expect_identical(total(c(1 + 2^-52, -1), c(1 + 2^-52, -1)), 2^-104)
  expect_identical(total(c(1, 2^-53)), 1)
  expect_identical(total(c(1, 2^-53, 2^-900)), 1 + 2^-52)
  expect_identical(total(-c(1 + 2^-52, 2^-53)), -1 - 2^-51)
  expect_identical(total(c(2^-1074, 2^-1073), 2^1000), 3 * 2^-74)
  expect_identical(total(c(2^-1074, 2^-1074, 2^-1074), 0.5), 2^-1073)
  expect_identical(c(total(1e-200, 1e-200), total(-1e200, 1e200), total(c(0, 0))), c(0, -Inf, 0))

  # Each point has a twin of the opposite weight, so only the pair of the last two points is left.
  x <- random_points(150)
  for (w in list(runif(150, 1, 2), rnorm(150) * 10^runif(150, -40, 40))) {
    found <- pair_counts(rbind(x, x, 0.5, 0.6), c(0, 0.2, 2), weights = c(w, -w, 0.1, 0.3), mu_breaks = 0:1)
    expect_identical(found$weight, c(0.1 * 0.3, 0))
  }
  # The largest digits that there are, often enough to carry into the highest words.
  w <- rep(2 - 2^-52, 256)
  expect_identical(total(w, -w), -2^16 * w[1]^2)
})

test_on_devices("groups, scales, trees and very many bins change nothing", {
  x <- clumped_points(300) + 1
  w <- short_weights(300)
  for (sight in c("axis", "midpoint")) {
    for (dims in 2:3) {
      group <- if (dims == 2) rep(1:30, 10) else rep(1:2, 150)
      pairs <- brute_sight(x[, 1:dims], sight = sight)
      edges <- c(0, 0.1, Inf)
      found <- pair_counts(x[, 1:dims], edges, weights = w, depth_breaks = edges, sight = sight, by = group)
      within <- pairs[group[pairs$i] == group[pairs$j], ]
      expect_identical(totals_of(found), brute_bins(within, edges, w, depth_breaks = edges))
    }
    count <- function(x, scale = 1) {
      totals_of(pair_counts(x, scale * 0:3 / 10, weights = w, depth_breaks = scale * 0:2 / 8, sight = sight))
    }
    for (scale in 2^c(-900, -300, 400, 900)) expect_identical(count(x * scale, scale), count(x))
    expect_identical(count(ztree(x)), count(x))
  }
  expect_brute_bins(x, 0:120 / 200, weights = w, mu_breaks = 0:100 / 100)
  expect_brute_bins(x, 0:5000 / 9000, depth_breaks = 0:2 / 4)
  nothing <- list(pairs = 0, weight = 0)
  expect_identical(totals_of(pair_counts(x[0, ], 0:1, weights = numeric(), mu_breaks = 0:1)), nothing)
  expect_identical(totals_of(pair_counts(x, 0:1, x[0, ], weights = w)), nothing)
})

test_that("threads, vector instructions and the GPU's memory change no bit", {
  n <- if (gpu_is_emulated()) 1500 else 20000
  x <- clumped_points(n) + 0.5
  w <- rnorm(n) * 10^rnorm(n)
  breaks <- 0:4 * n^(-1 / 3) / 2
  counts <- function(...) {
    list(
      pair_counts(x, breaks, weights = w, period = 1, ...),
      pair_counts(x, breaks, weights = w, depth_breaks = breaks, by = w > 0, ...),
      pair_counts(x, breaks, x[1:500, 3:1], y_weights = w[1:500], mu_breaks = 0:4 / 4, sight = "midpoint", ...)
    )
  }
  expected <- counts(device = "cpu", threads = 1)
  expect_identical(counts(device = "cpu", threads = 3), expected)
  expect_identical(withr::with_envvar(c(ZFOREST_SIMD = "baseline"), counts(device = "cpu")), expected)
  skip_without_gpu()
  expect_identical(counts(device = "gpu"), expected)
  cap <- 60 * n + 3e4
  expect_identical(withr::with_options(list(zforest.gpu_memory = cap), counts(device = "gpu")), expected)
  expect_lte(zforest_last_run()$peak_bytes, cap)
})

test_that("weights may be columns, and may be missing", {
  x <- random_points(60)
  w <- runif(60)
  table <- data.frame(x, mass = w)
  count <- function(x, ...) totals_of(pair_counts(x, 0:3 / 4, ..., mu_breaks = 0:2 / 2))
  expect_identical(count(table, weights = "mass"), count(x, weights = w))
  expect_identical(count(as.matrix(table), weights = "mass"), count(x, weights = w))
  expect_identical(count(table, table, weights = "mass", y_weights = "mass"), count(x, x, weights = w, y_weights = w))
  expect_identical(count(table[1:3], table, y_weights = "mass"), count(x, x, weights = rep(1L, 60), y_weights = w))
  table[3, 1] <- table[c(3, 8), 4] <- NA
  group <- rep(1:2, 30)
  expect_identical(
    count(table, weights = "mass", by = group, na = "omit"),
    count(x[-c(3, 8), ], weights = w[-c(3, 8)], by = group[-c(3, 8)])
  )
  expect_output(print(pair_counts(table, 0:1, weights = "mass", na = "omit")), "58 points.*2 rows omitted")
  expect_input_error(count(x, weights = table$mass), "`weights` is missing in row 3")
})

test_that("depths take the units of the coordinates", {
  skip_if_not_installed("units")
  x <- random_points(60)
  found <- pair_counts(units::set_units(x, "km"), 0:2 / 4, depth_breaks = units::set_units(0:2 * 250, "m"))
  expect_identical(as.list(found), as.list(pair_counts(x, 0:2 / 4, depth_breaks = 0:2 / 4)))
})

test_that("the result names its bins, and prints, sums up and plots", {
  x <- random_points(80)
  found <- pair_counts(x, 0:2 / 2, weights = rep(2, 80), depth_breaks = 0:3 / 3)
  expect_named(found, c("lower", "upper", "depth_lower", "depth_upper", "pairs", "weight"))
  expect_identical(found$upper, rep(1:2 / 2, each = 3))
  expect_identical(found$depth_lower, rep(0:2 / 3, 2))
  expect_identical(attr(found, "zforest")$format, 4L)
  expect_identical(attr(pair_counts(x, 0:1), "zforest")$format, 1L)
  expect_output(print(found), "Weighted pair counts of 80 points.*across and along")
  expect_identical(summary(found)$weight, 4 * sum(found$pairs))
  expect_output(print(summary(found)), "with depth from 0 to 1")
  withr::local_pdf(NULL)
  for (breaks in list(0:4 / 4, c(-1, 0, 2^(-5:0), Inf), c(7, 8))) {
    for (weights in list(NULL, rnorm(80), rep(0, 80), 10^runif(80, -200, 200))) {
      expect_silent(plot(pair_counts(x, breaks, weights = weights)))
      expect_silent(plot(pair_counts(x, breaks, weights = weights, mu_breaks = 0:3 / 3), col = "red"))
      expect_silent(plot(pair_counts(x, breaks, weights = weights, depth_breaks = c(0, 10^(-2:0), Inf))))
    }
  }
})

test_that("what has no meaning is refused", {
  x <- random_points(20)
  refused <- function(pattern, ..., points = x) expect_input_error(pair_counts(points, 0:1, ...), pattern)
  refused("one value for each of the 20 rows", weights = 1:3)
  refused("must be finite, but row 2 has -Inf", weights = c(1, -Inf, 3:20))
  refused("`y_weights` is missing in row 20 of `y`", y = x, y_weights = c(1:19, NaN))
  refused("one column or one vector", weights = x)
  refused("`weights`", weights = factor(1:20))
  refused("has none of that name", weights = "mass", points = data.frame(x))
  refused("`y_weights` needs `y`", y_weights = 1:20)
  refused("not both", depth_breaks = 0:1, mu_breaks = 0:1)
  refused("neither negative nor missing", depth_breaks = -1:1)
  refused("two or more increasing lengths", depth_breaks = 1)
  for (bad in list(-1:1, 0:2, c(0, NA), 1:0, "a")) refused("from 0 to 1", mu_breaks = bad)
  refused("applies only with", sight = "midpoint")
  refused("one of", sight = "up", mu_breaks = 0:1)
  refused("no origin", sight = "midpoint", mu_breaks = 0:1, period = c(NA, 1, NA))
  refused("on the globe", mu_breaks = 0:1, lonlat = TRUE, points = x[, 1:2])
  refused("in a cosine distance", depth_breaks = 0:1, metric = "cosine")
  refused("needs 2 to 8 columns, and `x` has 1", mu_breaks = 0:1, points = x[, 1, drop = FALSE])
  refused("needs 2 to 7 columns", mu_breaks = 0:1, by = rep(1, 20), points = random_points(20, 8))
  refused("needs 2 to 3 columns", mu_breaks = 0:1, sight = "midpoint", points = cbind(x, 1))
  expect_input_error(pair_counts(x, 0:5000, mu_breaks = 0:5000 / 5000), "25,000,000 bins")
  expect_error(pair_counts(x, 0:3e5, weights = 10^seq(-300, 300, length.out = 20)), "fewer orders of magnitude")
})
