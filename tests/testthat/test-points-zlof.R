# The factors from their definition, for the neighbours in a list of pairs.
brute_lof <- function(pairs) {
  each <- function(values, figure) as.vector(tapply(values, pairs$from, figure))
  reach <- each(pmax(pairs$dist, each(pairs$dist, max)[pairs$to]), mean)
  held <- pmax(reach, min(reach[reach > 0]))
  each(held[pairs$from] / held[pairs$to], mean)
}

test_on_devices("factors equal those of dbscan where no distances tie", {
  skip_if_not_installed("dbscan")
  for (dims in c(1L, 2L, 5L, 12L)) {
    x <- clumped_points(150, dims)
    for (k in c(1, 7, 40)) expect_equal(zlof(x, k), dbscan::lof(x, minPts = k + 1), tolerance = 1e-12)
  }
})

test_on_devices("factors follow their definition in every space", {
  x <- clumped_points(120, 4L)
  expect_equal(zlof(x, 5, period = 1), brute_lof(brute_knn(x, 5, period = 1)), tolerance = 1e-12)
  for (metric in c("cosine", "correlation")) {
    expect_equal(zlof(x, 5, metric = metric), brute_lof(zknn(x, 5, metric = metric)), tolerance = 1e-12)
  }
  places <- globe_points(120)
  expect_equal(zlof(places, 5, lonlat = TRUE), brute_lof(zknn(places, 5, lonlat = TRUE)), tolerance = 1e-12)
  for (unit in 2^c(-700, 700)) expect_identical(zlof(x * unit, 5), zlof(x, 5))
})

test_on_devices("ties go to the lowest rows, and piles give finite factors", {
  x <- round(clumped_points(300, 2L), 1)
  expect_equal(zlof(x, 4), brute_lof(brute_knn(x, 4)), tolerance = 1e-12)
  expect_identical(zlof(c(0, 0, 0, 1, 100), 2), c(1, 1, 1, 1, 99.5))
  expect_identical(zlof(rep(3, 6), 2), rep(1, 6))
})

test_on_devices("`by` equals a loop over the groups, piles included", {
  group <- c(rep(1:2, 100L), 3L, 4L, 4L, 4L)
  for (dims in c(2L, 9L)) {
    x <- clumped_points(204, dims) * group
    x[1:20, ] <- x[rep(21:22, 10L), ]
    found <- zlof(x, 5, by = group)
    for (g in 1:2) expect_identical(found[group == g], zlof(x[group == g, ], 5))
    expect_identical(found[group > 2L], c(NA, zlof(x[group == 4L, ], 2)))
    for (k in c(20, 1e9)) expect_identical(zlof(x[31:40, ], k, by = rep(1, 10)), zlof(x[31:40, ], 9))
  }
})

test_that("the bits are the same on every device, for any threads, and with less memory", {
  n <- if (gpu_row$usable && !gpu_is_emulated()) 20000 else 900
  x <- round(clumped_points(n, 2), 2)
  calls <- list(function(...) zlof(x, 6, period = 1, ...), function(...) zlof(x, 40, lonlat = TRUE, ...))
  expected <- every_result(calls, device = "cpu", threads = 1)
  expect_identical(every_result(calls, device = "cpu", threads = 3), expected)
  skip_without_gpu()
  expect_identical(every_result(calls, device = "gpu"), expected)
  for (cap in c(120, 550) * n) {
    found <- withr::with_options(list(zforest.gpu_memory = cap), every_result(calls, device = "gpu"))
    expect_identical(found, expected)
    expect_lte(zforest_last_run()$peak_bytes, cap)
  }
})

test_that("a GPU that holds the points but not all their lists gives the same bits", {
  skip_without_gpu()
  n <- if (gpu_is_emulated()) 2000 else 2e6
  x <- random_points(n, 2L)
  withr::local_options(zforest.gpu_memory = 550 * n)
  expect_identical(zlof(x, 60, device = "gpu"), zlof(x, 60, device = "cpu"))
})

test_that("rows may be named, omitted or none, and points may be a tree", {
  x <- random_points(30)
  rownames(x) <- paste0("p", 1:30)
  expected <- zlof(x[-4L, ], 6)
  expect_named(expected, rownames(x)[-4L])
  x[4L, 2L] <- NA
  expect_input_error(zlof(x, 6), "NA in row 4")
  expect_identical(zlof(x, 6, na = "omit"), append(expected, c(p4 = NA), 3L))
  expect_identical(zlof(ztree(x, na = "omit"), 6), zlof(x, 6, na = "omit"))
  expect_identical(zlof(matrix(0, 0L, 2L), 3), double())
})

test_that("bad arguments are refused", {
  expect_input_error(zlof(1:5), "`k` is missing")
  expect_input_error(zlof(1:5, 0), "`k`")
  expect_input_error(zlof(1:5, 5), "only 4 other points")
})

test_that("taxi pickups, with their piles, have finite factors that are mostly near 1", {
  factors <- zlof(real_table("pickups")[1:50000, ], 5, coords = c("lon", "lat"), lonlat = TRUE, device = "cpu")
  expect_true(all(is.finite(factors) & factors > 0))
  expect_gt(mean(factors < 2), 0.9)
})
