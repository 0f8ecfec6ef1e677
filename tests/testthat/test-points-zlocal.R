number_stats <- c("mean", "sum", "min", "max", "sd")

flat <- function(dist) rep(1, length(dist))
inverse <- function(power) function(dist) if (any(dist == 0)) as.double(dist == 0) else dist^-power
gaussian <- function(bandwidth) function(dist) exp(-dist^2 / (2 * bandwidth^2))

# The figures of each query's rows in a list of pairs, from their definitions.
brute_local <- function(pairs, queries, values, weight_of = flat) {
  figures <- vapply(split(pairs, factor(pairs$from, seq_len(queries))), function(own) {
    if (nrow(own) == 0L) {
      return(c(0, NA, 0, NA, NA, NA))
    }
    v <- values[own$to]
    w <- weight_of(own$dist)
    mean <- sum(w * v) / sum(w)
    c(nrow(own), mean, sum(w * v), min(v), max(v), sqrt(sum(w * (v - mean)^2) / sum(w)))
  }, numeric(6L))
  stats::setNames(as.data.frame(t(unname(figures))), c("n", paste0("value_", number_stats)))
}

brute_vote <- function(pairs, queries, values, weight_of = flat) {
  winners <- vapply(split(pairs, factor(pairs$from, seq_len(queries))), function(own) {
    if (nrow(own) == 0L) NA_integer_ else unname(which.max(tapply(weight_of(own$dist), values[own$to], sum)))
  }, 0L)
  factor(levels(values)[winners], levels(values))
}

expect_figures <- function(found, expected) expect_equal(as.data.frame(found), expected, tolerance = 1e-12)

test_on_devices("every figure and kernel equals brute force", {
  x <- clumped_points(150)
  x[1:6, ] <- x[7:9, ]
  v <- rnorm(150)
  query <- rbind(random_points(30, seed = 2), x[7:12, ])
  kernels <- list(
    list(flat), list(inverse(2), kernel = "inverse"), list(inverse(0.7), kernel = "inverse", power = 0.7),
    list(gaussian(0.2), kernel = "gaussian", bandwidth = 0.2)
  )
  for (kernel in kernels) {
    run <- function(...) do.call(zlocal, c(list(x, v, ..., stat = number_stats), kernel[-1L]))
    brute <- function(pairs, queries) brute_local(pairs, queries, v, kernel[[1L]])
    expect_figures(run(k = 5), brute(brute_knn(x, 5), 150))
    expect_figures(run(radius = 0.12, self = TRUE), brute(brute_radius(x, 0.12, self = TRUE), 150))
    expect_figures(run(query, k = 70, period = 1), brute(brute_knn(x, 70, query, 1), 36))
    expect_figures(run(query, radius = 0.2, period = 1), brute(brute_radius(x, 0.2, query, 1), 36))
  }
})

test_on_devices("every number of axes works, with a radius for each query too", {
  for (dims in 1:8) {
    x <- random_points(90, dims)
    v <- rnorm(90)
    period <- if (dims %% 2 == 0) c(1, rep(NA, dims - 1))
    radius <- c(0, Inf, runif(88) * sqrt(dims) / 3)
    pairs <- brute_pairs(x, period = period)
    found <- zlocal(x, v, radius = radius, stat = number_stats, period = period)
    expect_figures(found, brute_local(pairs[pairs$dist <= radius[pairs$from], ], 90, v))
    found <- zlocal(x, v, k = 3, self = TRUE, stat = number_stats, period = period)
    expect_figures(found, brute_local(brute_knn(x, 3, period = period, self = TRUE), 90, v))
  }
})

test_on_devices("on the globe, weights and radii go by metres", {
  x <- globe_points(120)
  v <- rnorm(120)
  found <- zlocal(x, v, radius = 3e6, stat = number_stats, kernel = "gaussian", bandwidth = 1e6, lonlat = TRUE)
  expect_figures(found, brute_local(zradius(x, 3e6, lonlat = TRUE), 120, v, gaussian(1e6)))
  tree <- ztree(x, lonlat = TRUE)
  run <- function(...) as.data.frame(zlocal(tree, v, ..., stat = number_stats, kernel = "inverse"))
  expect_identical(run(radius = kth_distance(tree, 4)), run(k = 4))
})

test_on_devices("lists that take several batches are folded whole", {
  n <- test_size(6000, 1500)
  k <- test_size(400, 30)
  x <- clumped_points(n)
  v <- as.double(sample.int(1000, n, TRUE))
  expect_identical(zlocal(x, v, k = k, stat = "sum")$value_sum, colSums(matrix(v[zknn(x, k)$to], k)))
  expect_identical(zlocal(x, v, k = 70, stat = "sum")$value_sum, colSums(matrix(v[zknn(x, 70)$to], 70)))
})

test_on_devices("votes equal brute force, however many levels there are", {
  x <- clumped_points(130, 2)
  for (levels in c(3, 8, 9, 60)) {
    v <- factor(sample.int(levels, 130, TRUE), levels:1)
    expect_identical(zlocal(x, v, k = 20, stat = "mode")$value_mode, brute_vote(brute_knn(x, 20), 130, v))
    found <- zlocal(x, v, radius = 0.1, stat = "mode", kernel = "inverse")
    expect_identical(found$value_mode, brute_vote(brute_radius(x, 0.1), 130, v, inverse(2)))
    expect_identical(found$n, zcount(x, 0.1))
  }
})

test_on_devices("inverse-distance means equal gstat's", {
  skip_if_not_installed("gstat")
  known <- data.frame(random_points(200, 2), z = rnorm(200))
  new <- rbind(data.frame(random_points(50, 2, seed = 2)), known[1:3, 1:2])
  theirs <- function(...) gstat::idw(z ~ 1, ~ X1 + X2, known, new, ..., debug.level = 0)$var1.pred
  ours <- function(...) zlocal(known[1:2], known$z, new, ..., kernel = "inverse")$value_mean
  expect_equal(ours(k = 16), theirs(nmax = 16), tolerance = 1e-12)
  expect_equal(ours(radius = 0.05, power = 3), theirs(maxdist = 0.05, idp = 3), tolerance = 1e-12)
  expect_equal(ours(radius = Inf, power = 1.5), theirs(idp = 1.5), tolerance = 1e-12)
})

test_on_devices("sums are exact, and nothing overflows or vanishes on the way", {
  figure <- function(v, stat, ..., x = seq_along(v)) zlocal(x, v, 0, radius = Inf, stat = stat, ...)[[2L]]
  expect_identical(figure(c(2^60, 1, -2^60), "sum"), 1)
  expect_identical(figure(-c(1, 2^-53, 2^-80), "sum"), -(1 + 2^-52))
  expect_identical(figure(c(1, 2^-53), "sum"), 1)
  expect_identical(figure(c(5e-324, 5e-324), "sum"), 1e-323)
  expect_identical(figure(c(1.5e308, 1.5e308), "mean"), 1.5e308)
  expect_identical(figure(c(1.5e308, 1.5e308), "sum"), Inf)
  expect_identical(figure(1e15 + c(-1, 1), "sd"), 1)
  expect_identical(figure(c(-1e300, 1e300), "sd"), 1e300)
  expect_identical(figure(rep(0.1, 7), "sd", kernel = "inverse"), 0)
  expect_identical(figure(c(3, 9), "mean", kernel = "gaussian", bandwidth = 1e-3), 3)
  for (scale in 2^c(-700, 700)) expect_equal(figure(c(0, 5), "mean", kernel = "inverse", x = 1:2 * scale), 1)
})

test_on_devices("missing and infinite values spoil only the figures that they have a part in", {
  found <- zlocal(1:7, c(NA, 1, 2, 3, Inf, 4, -Inf), radius = 1, stat = number_stats)
  expect_identical(found$value_mean, c(1, NA, 2, Inf, 3.5, NA, 4))
  expect_identical(found$value_min, c(1, NA, 1, 2, 3, -Inf, 4))
  expect_identical(found$value_sd, c(0, NA, 1, NA, 0.5, NA, 0))
  expect_identical(zlocal(1:2, c(NA, 5), 2, k = 2, kernel = "inverse")$value_mean, 5)
  expect_identical(zlocal(1:4, c(NA, "b", "a", "b"), radius = 1, stat = "mode")$value_mode, c("b", NA, "b", "a"))

  x <- c(1, NA, 2, 4)
  found <- zlocal(x, c(10, 20, 30, 40), radius = kth_distance(x, 1, na = "omit"), na = "omit")
  expect_rows(found, data.frame(n = c(1L, NA, 1L, 1L), value_mean = c(30, NA, 10, 30)))
  expect_input_error(zlocal(x, 1:4, k = 1), "row 2")
  expect_rows(zlocal(numeric(), numeric(), 1, radius = 1), data.frame(n = 0L, value_mean = NA_real_))
  expect_identical(nrow(zlocal(1:3, 1:3, numeric(), k = 2, stat = "sd")), 0L)
})

test_that("the bits are the same on every device, for any threads, and in pieces", {
  n <- if (gpu_is_emulated()) 900 else 20000
  x <- round(clumped_points(n, 2), 2)
  values <- data.frame(a = rnorm(n) * 10^runif(n, -20, 20), b = factor(sample.int(12, n, TRUE)))
  radius <- runif(n) / sqrt(n)
  stat <- c(number_stats, "mode")
  calls <- list(
    function(...) zlocal(x, values, k = 6, stat = stat, kernel = "gaussian", bandwidth = 0.02, period = 1, ...),
    function(...) zlocal(x, values, k = 1, stat = stat, self = TRUE, ...),
    function(...) zlocal(x, values, radius = radius, stat = stat, kernel = "inverse", power = 1, period = 1, ...),
    function(...) zlocal(x, values, 1.1 * x, radius = 6e4 * radius, stat = stat, kernel = "inverse", lonlat = TRUE, ...)
  )
  expected <- every_result(calls, device = "cpu", threads = 1)
  expect_identical(every_result(calls, device = "cpu", threads = 3), expected)
  skip_without_gpu()
  expect_identical(every_result(calls, device = "gpu"), expected)
  caps <- c(100, 80, 160, 160) * n
  for (i in seq_along(calls)) {
    expect_identical(withr::with_options(list(zforest.gpu_memory = caps[i]), calls[[i]](device = "gpu")), expected[[i]])
    expect_lte(zforest_last_run()$peak_bytes, caps[i])
  }
})

test_that("each column gets the figures that suit it, under its name", {
  table <- data.frame(a = 1:4, b = ordered(c("y", "x", "y", "x"), c("y", "x")), c = c(TRUE, TRUE, FALSE, TRUE))
  found <- zlocal(1:4, table, radius = 1, self = TRUE, stat = c("max", "mode", "mean"))
  expect_named(found, c("n", "a_max", "a_mean", "b_mode", "c_max", "c_mode", "c_mean"))
  expect_identical(found$b_mode, table$b[c(1, 1, 2, 1)])
  expect_identical(found$c_mode, c(TRUE, TRUE, TRUE, FALSE))
  expect_identical(found$c_mean, c(1, 2 / 3, 2 / 3, 1 / 2))
  expect_named(zlocal(1:4, cbind(1:4, 4:1), k = 1, stat = "sd"), c("n", "value1_sd", "value2_sd"))
  expect_output(print(found), "Figures over the neighbours within 1 of 4 points")
  expect_output(print(summary(found)), "b_mode: most often y \\(3\\)")
  expect_identical(summary(found)$a_max[["max"]], 4)
  withr::local_pdf(NULL)
  for (column in names(found)) expect_identical(plot(found, column), found)
  expect_invisible(plot(zlocal(1:3, c(NA, 2, NA), radius = 1)))
  expect_invisible(plot(zlocal(1:3, letters[1:3], radius = 0, stat = "mode")))
})

test_that("lengths may have units", {
  skip_if_not_installed("units")
  x <- units::as_units(c(0, 100, 300), "m")
  smooth <- function(radius, bandwidth) zlocal(x, 1:3, radius = radius, kernel = "gaussian", bandwidth = bandwidth)
  km <- function(length) units::as_units(length, "km")
  expect_equal(smooth(km(c(0.25, 1, 0.25)), km(0.1)), smooth(c(250, 1e3, 250), 100))
})

test_that("bad arguments are errors that say what is wrong", {
  x <- random_points(5)
  expect_input_error(zlocal(x, k = 1), "`values` is missing")
  expect_input_error(zlocal(x, 1:5), "either `k` or `radius`")
  expect_input_error(zlocal(x, 1:5, k = 1, radius = 1), "either `k` or `radius`")
  expect_input_error(zlocal(x, 1:5, k = 5), "only 4 other points")
  expect_input_error(zlocal(x, 1:4, k = 1), "one row for each of the 5 points")
  expect_input_error(zlocal(x, NULL, k = 1), "`values`")
  expect_input_error(zlocal(x, data.frame(), k = 1), "no columns")
  expect_input_error(zlocal(x, 1:5, radius = 1:2), "one for each of the 5")
  expect_input_error(zlocal(x, 1:5, radius = c(1:4, -1)), "neither negative nor missing")
  expect_input_error(zlocal(x, 1:5, k = 1, stat = "median"), "`stat` must be one of")
  expect_input_error(zlocal(x, 1:5, k = 1, stat = "mode"), "Make it a factor")
  expect_input_error(zlocal(x, 1:5, k = 1, stat = c("mean", "mode")), "needs a factor")
  expect_input_error(zlocal(x, data.frame(a = 1:5, b = "x"), k = 1), "column `b` holds categories")
  expect_input_error(zlocal(x, Sys.Date() + 1:5, k = 1), "must be numeric, not Date")
  expect_input_error(zlocal(x, 1:5, k = 1, kernel = "gaussian"), "needs a `bandwidth`")
  expect_input_error(zlocal(x, 1:5, k = 1, kernel = "gaussian", bandwidth = 0), "above 0")
  expect_input_error(zlocal(x, 1:5, k = 1, bandwidth = 1), "applies only")
  expect_input_error(zlocal(x, 1:5, k = 1, power = 1), "applies only")
  expect_input_error(zlocal(x, 1:5, k = 1, kernel = "inverse", power = -1), "`power`")
  expect_input_error(zlocal(x, 1:5, k = 1, across = "mpi"), "no argument `across`")
  expect_input_error(zlocal(matrix(0, 5, 4097), 1:5, k = 1), "limit is 4096")
})

test_on_devices("houses are worth about what their neighbours are", {
  houses <- real_table("california")[seq_len(test_size(20000, 1000)), ]
  price <- houses$median_house_value
  near <- zlocal(houses[c("longitude", "latitude")], price, k = 8, lonlat = TRUE)
  expect_gt(cor(near$value_mean, price), 0.8)
})
