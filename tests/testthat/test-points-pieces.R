# Under a cap on GPU memory, jobs run in pieces. A cap of some tens of kB makes many pieces of a few hundred points.

# Checks that `call` gives the CPU's result on the GPU, within the cap.
expect_same_in_pieces <- function(call, cap, info = NULL) {
  call <- substitute(call)
  caller <- parent.frame()
  expected <- withr::with_options(list(zforest.device = "cpu"), eval(call, caller))
  found <- withr::with_options(list(zforest.device = "gpu", zforest.gpu_memory = cap), eval(call, caller))
  expect_true(identical(found, expected), info = paste(deparse1(call), info))
  expect_lte(zforest_last_run()$peak_bytes, cap)
}

test_that("every search gives the same result in pieces", {
  skip_without_gpu()
  n <- test_size(20000, 1200)
  cap <- 45 * n
  x <- round(clumped_points(n), 3)
  query <- 1.2 * x[seq(1, n, by = 2), 3:1]
  radius <- 0.8 * n^(-1 / 3)
  for (period in list(NULL, c(1, NA, 1))) {
    expect_same_in_pieces(zknn(x, 5, period = period), cap)
    expect_same_in_pieces(zknn(x, 3, query, period = period, shape = "wide", max_dist = 2 * radius), cap)
    expect_same_in_pieces(zknn(x, 2 * n, period = period, max_dist = radius / 4), 4 * cap)
    expect_same_in_pieces(zfof(x, radius, period = period, min_size = 2), cap)
    expect_same_in_pieces(zdbscan(x, radius, period = period), cap)
    expect_same_in_pieces(zcount(x, radius, period = period), cap)
    expect_same_in_pieces(pair_counts(x, 0:3 * radius / 2, period = period), cap)
  }
  expect_same_in_pieces(kth_distance(x, 4, self = TRUE), cap)
  expect_same_in_pieces(zradius(x, radius / 4, self = TRUE), 2 * cap)
  expect_same_in_pieces(zradius(x, radius, query, period = 1), 2 * cap)
  expect_same_in_pieces(pair_counts(x, 0:2 * radius, query), cap)
  expect_same_in_pieces(predict(ztree(x), query), cap)
})

test_that("awkward inputs give the same result in pieces", {
  skip_without_gpu()
  set.seed(1)
  n <- test_size(3000, 600)
  cap <- 50 * n
  x <- matrix(runif(3 * n), n)
  inputs <- list(
    "one point" = 0 * x, lattice = round(4 * x) / 4, outlier = rbind(x, 1e30), line = x[, 1, drop = FALSE],
    chain = cbind(sample(n) / 4, 0)
  )
  for (name in names(inputs)) {
    input <- inputs[[name]]
    expect_same_in_pieces(zknn(input, 3, self = TRUE), cap, name)
    expect_same_in_pieces(zfof(input, 0.25), cap, name)
  }
  expect_same_in_pieces(zknn(x * 2^-660, 2), cap)
  expect_same_in_pieces(zknn(x, 2, x[1:40, ] + 1000), cap)
  expect_same_in_pieces(zknn(x[1:5, ], 5, x), cap)
  expect_same_in_pieces(zknn(x[1:200, ], 150), 4e5)
  expect_same_in_pieces(zknn(matrix(x[1:1800], ncol = 12), 4), 5e4)
  expect_same_in_pieces(zknn(cbind(360 * x[, 1], 180 * x[, 2] - 90), 2, lonlat = TRUE), cap)
  expect_same_in_pieces(zradius(0 * x[1:150, ], 0), 6e4)
})

test_that("searches in many columns give the same result in pieces, by any metric", {
  skip_without_gpu()
  n <- if (gpu_is_emulated()) 1500 else 60000
  cap <- 400 * n
  x <- clumped_points(n, 14) - 0.5
  expect_same_in_pieces(zknn(x, 5, metric = "correlation"), cap)
  expect_same_in_pieces(zfof(x, 0.0005, metric = "cosine"), cap)
  expect_same_in_pieces(zradius(x, 0.01, x[1:9, ]), cap)
  expect_same_in_pieces(pair_counts(x, 0:2 / 20), cap)
  expect_same_in_pieces(zlocal(x, x[, 1], x[1:9, ], radius = 0.05, kernel = "inverse"), cap)
})

test_that("bad rows, and caps too small for any piece, are clear errors", {
  skip_without_gpu()
  x <- clumped_points(2000)
  withr::local_options(zforest.gpu_memory = 5e4)
  expect_error(zknn(replace(x, 1234, Inf), device = "gpu"), "1,?234", class = "zforest_input_error")
  expect_error(zmst(x, device = "gpu"), "zforest.gpu_memory", class = "zforest_memory_error")
  withr::local_options(zforest.gpu_memory = 1000)
  expect_error(zfof(x, 0.01, device = "gpu"), "zforest.gpu_memory", class = "zforest_memory_error")
  expect_identical(zfof(x, 0.01), zfof(x, 0.01, device = "cpu"))
})

test_that("groups, weights and radii give the same result in pieces", {
  skip_without_gpu()
  n <- test_size(20000, 1000)
  cap <- 60 * n
  x <- round(clumped_points(n), 3)
  by <- uneven_groups(n)
  query <- x[seq(1, n, by = 2), 3:1]
  both <- list(by, sample(5L, nrow(query), TRUE))
  radius <- n^(-1 / 3)
  radii <- radius * runif(n)^2
  weights <- sample(0:3, n, TRUE)
  expect_same_in_pieces(zknn(x, 4, by = by, period = 1), cap)
  expect_same_in_pieces(kth_distance(x, 3, query, by = both), cap)
  expect_same_in_pieces(zradius(x, radii / 2, by = by), 2 * cap)
  expect_same_in_pieces(zcount(x, replace(radii, 1, Inf)), cap)
  expect_same_in_pieces(pair_counts(x, 0:2 * radius, query, by = both), cap)
  expect_same_in_pieces(zlocal(x, x[, 1], k = 3, by = by), 2 * cap)
  expect_same_in_pieces(zfof(x, radius, by = by), cap)
  expect_same_in_pieces(zdbscan(x, radius, 6, weights = weights), cap)
  expect_same_in_pieces(zdbscan(x, radius, 6, weights = weights, by = by, period = 1), cap)
  expect_same_in_pieces(zknn(clumped_points(n, 14), 3, by = by, metric = "cosine"), 400 * n)
})
