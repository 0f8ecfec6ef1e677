# The catalogue from its definition, for points in an open box.
brute_catalogue <- function(x, group, weights = rep(1, length(group))) {
  x <- as.matrix(x)
  rows <- lapply(split(seq_along(group), group), function(members) {
    moments <- cov.wt(x[members, , drop = FALSE], weights[members], method = "ML")
    squares <- colSums((t(x[members, , drop = FALSE]) - moments$center)^2)
    variances <- pmax(eigen(moments$cov, symmetric = TRUE, only.values = TRUE)$values, 0)
    c(length(members), sum(weights[members]), moments$center, sqrt(c(sum(variances), max(squares), variances)))
  })
  unname(cbind(seq_along(rows), do.call(rbind, rows)))
}

# An axis is the root of an eigenvalue, so where it should be 0 it has only half the digits.
expect_catalogue <- function(found, expected) {
  errors <- abs(unname(as.matrix(found)) - expected)
  is_axis <- startsWith(names(found), "axis")
  expect_lt(max(errors[, !is_axis]), 1e-10)
  expect_lt(max(errors[, is_axis]), 1e-7)
}

test_on_devices("the catalogue equals its definition in every dimension", {
  for (dims in c(1, 2, 3, 4, 8)) {
    x <- clumped_points(400, dims, seed = dims)
    weights <- rexp(400)
    groups <- zfof(x, 0.3 * 400^(-1 / dims), min_size = 1 + dims %% 2)
    expect_catalogue(fof_groups(groups), brute_catalogue(x, groups$group))
    expect_catalogue(fof_groups(groups, weights), brute_catalogue(x, groups$group, weights))
  }
  clusters <- zdbscan(x, 0.15)
  expect_catalogue(fof_groups(clusters), brute_catalogue(x, clusters$group))
})

test_on_devices("groups of thousands of points are summed whole", {
  sizes <- c(3072, 2500, 1025, 1024, 1023, 2, 1)
  x <- random_points(sum(sizes), 2) + 10 * sample(rep(seq_along(sizes), sizes))
  groups <- zfof(x, 2, period = 100)
  expect_catalogue(fof_groups(groups, x[, 1] %% 1), brute_catalogue(x, groups$group, x[, 1] %% 1))
})

test_on_devices("values get their weighted mean and deviation", {
  x <- clumped_points(300)
  groups <- zfof(x, 0.05)
  weights <- runif(300)
  values <- data.frame(vx = 1e9 + rnorm(300), n = 1:300)
  found <- fof_groups(groups, weights, values)
  expect_named(found, c(
    "group", "size", "mass", "x", "y", "z", "r_rms", "r_max", "axis1", "axis2", "axis3", "vx_mean", "vx_sd", "n_mean",
    "n_sd"
  ))
  expect_equal(found$vx_sd, brute_catalogue(values$vx - 1e9, groups$group, weights)[, 5], tolerance = 1e-12)
  expect_equal(found$n_mean, brute_catalogue(values$n, groups$group, weights)[, 4], tolerance = 1e-12)
  expect_identical(fof_groups(groups, weights, as.matrix(values)), found)
  expect_identical(fof_groups(groups, weights, values$n)$value_sd, found$n_sd)
})

test_on_devices("what has no value is NA", {
  groups <- zfof(c(1, 2, 3, 10, 11, 20, 21, 30, 40), 1)
  found <- fof_groups(groups, c(0, 1, 1, 0, 0, 1, 1, 0, 1), c(NA, 4, 6, 1, 1, NaN, 1, 1, NA))
  expect_identical(found$mass, c(2, 0, 2, 0, 1))
  expect_true(identical(found$x, c(2.5, NA, 20.5, NA, 40)))
  expect_true(identical(found$r_max, c(1.5, NA, 0.5, NA, 0)))
  expect_true(identical(found$axis1, c(0.5, NA, 0.5, NA, 0)))
  expect_true(identical(found$value_mean, c(5, NA, NA, NA, NA)))
  expect_true(identical(found$value_sd, c(1, NA, NA, NA, NA)))
  expect_identical(nrow(fof_groups(zfof(1:5, 0.5, min_size = 2), values = 1:5)), 0L)
})

test_on_devices("centres are right across a periodic edge, even for a group longer than half the box", {
  filament <- cbind(seq(0.5, 1.4, by = 0.01), 0.995 + 0:90 / 9000, 0.3)
  x <- rbind(filament, 0.02 * random_points(50) + rep(c(0.99, 0.5, 0.985), each = 50))
  expected <- brute_catalogue(x, rep(1:2, c(91, 50)))
  expected[, 4:6] <- expected[, 4:6] %% 1
  expect_catalogue(fof_groups(zfof(x %% 1, 0.02, period = 1)), expected)
  expect_catalogue(fof_groups(zfof(x[141:1, ] - 3, 0.02, period = 1)), expected)
  ring <- fof_groups(zfof(0:199 / 200, 0.01, period = 1))
  expect_equal(ring$x, 0.4975)
})

test_on_devices("on the globe, centres cross the date line and radii are metres", {
  across <- data.frame(lon = c(179, -179, 180, 180, 10), lat = c(0, 0, 0.5, -0.5, 20))
  found <- fof_groups(zfof(across, 2e5, lonlat = TRUE))
  degree <- earth_radius * pi / 180
  expect_equal(abs(found$lon), c(180, 10))
  expect_equal(found$lat, c(0, 20))
  expect_equal(unlist(found[1, 6:9]) / degree, sqrt(c(r_rms = 5 / 8, r_max = 1, axis1 = 1 / 2, axis2 = 1 / 8)))
  expect_identical(unlist(found[2, 6:9], use.names = FALSE), double(4))

  cap <- cbind(random_points(200, 1) * 360, 90 - 70 * runif(200))
  found <- fof_groups(zfof(cap, Inf, lonlat = TRUE))
  arcs <- brute_arcs(cap, cbind(found$lon, found$lat))
  expect_gt(found$lat, 80)
  expect_equal(c(found$r_rms, found$r_max), c(sqrt(mean(arcs^2)), max(arcs)), tolerance = 1e-12)
  expect_equal(found$axis1^2 + found$axis2^2, found$r_rms^2, tolerance = 1e-12)
})

test_on_devices("huge, tiny and far-off coordinates keep their digits", {
  x <- round(clumped_points(200) * 2^20) / 2^20
  lengths <- function(groups) as.matrix(fof_groups(groups)[c("r_rms", "r_max", "axis1", "axis3")])
  expected <- lengths(zfof(x, 0.1))
  expect_identical(lengths(zfof(x + 2^30, 0.1)), expected)
  for (scale in 2^c(660, -660)) {
    expect_identical(lengths(zfof(x * scale, 0.1 * scale)), expected * scale)
  }
})

test_that("the centre takes the coordinates' names, unless the catalogue needs them", {
  x <- data.frame(east = 1:3, size = c(7, 7, 7))
  expect_identical(unlist(fof_groups(zfof(x, 1))[2:5]), c(size = 3, mass = 3, east = 2, size.1 = 7))
})

test_that("bad weights and values are named", {
  groups <- zfof(1:4, 1)
  expect_input_error(fof_groups(groups, 1:3), "`weights` must have one row for each of the 4 points")
  expect_input_error(fof_groups(groups, c(1, 1, -1, 1)), "row 3 has -1")
  expect_input_error(fof_groups(groups, c(1, NA, 1, 1)), "row 2 has NA")
  expect_input_error(fof_groups(groups, letters[1:4]), "`weights` must be numeric")
  expect_input_error(fof_groups(groups, values = data.frame(v = 1:5)), "`values` must have one row")
  expect_input_error(fof_groups(groups, values = data.frame(v = letters[1:4])), "column `v`")
  expect_input_error(fof_groups(zknn(1:4)), "`zfof\\(\\)` or `zdbscan\\(\\)`")
})

test_on_devices("damaged groups are an error", {
  groups <- zfof(1:4, 1)
  for (group in list(c(1L, 2L, 2L, 2L), c(2L, 2L, 2L, 2L), c(1L, 1L, 3L, 3L), c(1L, 1L, 1L, 3L), 0:3, 2:5, -1:2, 1:3)) {
    damaged <- damage_column(groups, "group", group)
    expect_input_error(fof_groups(damaged), "damaged")
  }
})

test_that("the catalogue is the same in batches, also where one group alone is too large for the GPU", {
  skip_without_gpu()
  n <- test_size(40000, 1500)
  x <- clumped_points(n)
  weights <- runif(n)
  withr::local_options(zforest.gpu_memory = 40 * n)
  for (b in c(0, 0.4, 0.9)) {
    groups <- zfof(x, b = b, period = 1, min_size = 1 + (b > 0.5), device = "cpu")
    expected <- fof_groups(groups, weights, x[, 1:2], device = "cpu")
    found <- fof_groups(groups, weights, x[, 1:2], device = "gpu")
    expect_identical(found, expected)
    expect_lte(zforest_last_run()$peak_bytes, 40 * n)
  }
})

test_that("dates and times come back in their class", {
  skip_if_not_installed("hms")
  groups <- zfof(c(1, 2, 3, NA, 9, 10), 1, na = "omit")
  steps <- c(0, 1, 5, 7, 2, 4)
  spread <- c(sqrt(14 / 3), 1)
  time <- as.POSIXct("2024-03-31 01:59:58", tz = "Europe/Oslo") + steps
  values <- data.frame(
    day = as.Date("2024-02-28") + steps, time = time, wait = as.difftime(steps, units = "mins"),
    clock = hms::hms(steps), whole = data.table::as.IDate("2024-02-28") + steps, n = steps
  )
  found <- fof_groups(groups, values = values)
  expect_equal(found$day_mean, as.Date(c("2024-03-01", "2024-03-02")))
  expect_equal(found$day_sd, as.difftime(spread, units = "days"))
  expect_identical(format(found$time_mean, usetz = TRUE), c("2024-03-31 03:00:00 CEST", "2024-03-31 03:00:01 CEST"))
  expect_equal(found$time_sd, as.difftime(spread, units = "secs"))
  expect_equal(found$wait_mean, as.difftime(c(2, 3), units = "mins"))
  expect_equal(found$wait_sd, as.difftime(spread, units = "mins"))
  expect_equal(found$clock_mean, hms::hms(c(2, 3)))
  expect_identical(found$whole_mean, found$day_mean)
  expect_equal(found$n_sd, spread)
  for (bare in list(time, as.POSIXlt(time))) expect_equal(fof_groups(groups, values = bare)$value_mean, found$time_mean)
  waits <- .difftime(cbind(a = steps, b = 1), "mins")
  expect_identical(fof_groups(groups, values = waits)$a_mean, found$wait_mean)
  expect_identical(is.na(fof_groups(groups, values = replace(values$day, 1, NA))$value_mean), c(TRUE, FALSE))
  expect_output(print(found), "2024-03-01")
})

test_that("the catalogue of weighted rows is that of the repeated rows", {
  for (dims in c(2, 9)) {
    x <- rbind(NA, clumped_points(80, dims))
    repeats <- rep_len(c(2L, 1L, 4L), 81)
    rows <- rep(1:81, repeats)
    mass <- runif(81)
    for (cluster in list(function(...) zdbscan(..., eps = 0.02 * dims), function(...) zhdbscan(..., min_size = 8))) {
      repeated <- cluster(x[rows, ], na = "omit")
      weighted <- cluster(x, weights = repeats, na = "omit")
      figures <- function(...) as.data.frame(fof_groups(...))
      expect_gt(nrow(figures(weighted)), 1)
      expect_equal(figures(weighted), figures(repeated), tolerance = 1e-6)
      expect_equal(figures(weighted, mass, x[, 1]), figures(repeated, mass[rows], x[rows, 1]), tolerance = 1e-6)
    }
  }
  attr(weighted, "zforest")$weights <- 1:3
  expect_input_error(fof_groups(weighted), "damaged")
})
