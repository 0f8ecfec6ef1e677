test_on_devices("neighbours equal brute force in every dimension of the tree", {
  for (dims in 1:8) {
    x <- clumped_points(300, dims, seed = dims)
    expect_rows(zknn(x, 7), brute_knn(x, 7))
  }
})

test_on_devices("neighbours stay exact above 8 dimensions", {
  for (dims in c(9, 50, 131)) {
    x <- round(random_points(150, dims), 1)
    query <- random_points(33, dims, seed = 2)
    expect_rows(zknn(x, 15), brute_knn(x, 15))
    expect_rows(zknn(x, 70, query, period = 1), brute_knn(x, 70, query, period = 1))
    expect_rows(zknn(x, 3, self = TRUE), brute_knn(x, 3, self = TRUE))
  }
})

test_on_devices("separate queries may be few, many or far away", {
  x <- clumped_points(400)
  queries <- list(random_points(1, seed = 2), random_points(900, seed = 3), x[1:50, ] + 1e6, x)
  for (query in queries) {
    expect_rows(zknn(x, 5, query), brute_knn(x, 5, query))
  }
  expect_rows(zknn(x[1:3, ], 3, x), brute_knn(x[1:3, ], 3, x))
  expect_identical(zknn(x, 2, x, self = TRUE), zknn(x, 2, x))
})

test_on_devices("a point is left out of its own neighbours by row, not by distance", {
  expect_rows(
    zknn(c(0, 0, 5, 9)),
    data.frame(from = 1:4, to = c(2L, 1L, 4L, 3L), rank = rep(1L, 4), dist = c(0, 0, 4, 4))
  )
  expect_identical(zknn(c(0, 0, 0), 2, self = TRUE)$to, c(1L, 2L, 2L, 1L, 3L, 1L))
  expect_identical(zknn(c(0, 0, 0), 1, self = TRUE)$to, 1:3)
})

test_on_devices("periodic boxes wrap on all axes or some", {
  x <- clumped_points(350) %*% diag(c(1, 2, 4))
  query <- random_points(60, seed = 2) * 12 - 4
  for (period in list(4, c(1, 2, 4), c(NA, 2, NA))) {
    expect_rows(zknn(x, 9, period = period), brute_knn(x, 9, period = period))
    expect_rows(zknn(x, 9, query, period = period), brute_knn(x, 9, query, period = period))
  }
})

test_on_devices("the wide shape and kth_distance() hold the long result's values", {
  x <- clumped_points(300, 2)
  long <- brute_knn(x, 6)
  wide <- zknn(x, 6, shape = "wide")
  expect_named(wide, c("to", "dist"))
  expect_identical(wide$to, matrix(long$to, ncol = 6, byrow = TRUE))
  expect_identical(wide$dist, matrix(long$dist, ncol = 6, byrow = TRUE))
  expect_identical(kth_distance(x, 6), wide$dist[, 6])
  expect_identical(kth_distance(x, 7, self = TRUE), wide$dist[, 6])
  expect_identical(kth_distance(x, 7, x[1:9, ]), wide$dist[1:9, 6])
  expect_identical(dim(zknn(x, 1, shape = "wide")$to), c(300L, 1L))
})

test_on_devices("max_dist keeps neighbours at exactly that distance", {
  x <- round(random_points(300, 2) * 30)
  for (max_dist in c(0, sqrt(2), 2)) {
    expected <- brute_knn(x, 4, max_dist = max_dist)
    expect_rows(zknn(x, 4, max_dist = max_dist), expected)
    to <- matrix(NA_integer_, 300, 4)
    to[cbind(expected$from, expected$rank)] <- expected$to
    wide <- zknn(x, 4, max_dist = max_dist, shape = "wide")
    expect_identical(wide$to, to)
    expect_identical(wide$dist[is.na(to)], rep(NA_real_, sum(is.na(to))))
  }
})

test_on_devices("with a finite max_dist, k may pass the number of points", {
  expect_rows(
    zknn(1:3, 5, max_dist = 1),
    data.frame(from = c(1L, 2L, 2L, 3L), to = c(2L, 1L, 3L, 2L), rank = c(1L, 1L, 2L, 1L), dist = 1)
  )
  expect_both_shapes <- function(x, ...) {
    expected <- brute_knn(x, 50, ..., max_dist = 0.7)
    expect_rows(zknn(x, .Machine$integer.max, ..., max_dist = 0.7), expected)
    wide <- zknn(x, 50, ..., max_dist = 0.7, shape = "wide")
    cells <- cbind(expected$from, expected$rank)
    expect_identical(wide$to, replace(matrix(NA_integer_, nrow(wide), 50), cells, expected$to))
    expect_identical(wide$dist, replace(matrix(NA_real_, nrow(wide), 50), cells, expected$dist))
  }
  for (dims in c(2, 9)) {
    x <- random_points(20, dims)
    expect_both_shapes(x)
    expect_both_shapes(x, self = TRUE, period = 1)
    expect_both_shapes(x, query = random_points(30, dims, seed = 2))
    expect_both_shapes(x[1, , drop = FALSE])
    expect_identical(nrow(zknn(x[0, ], 5, x, max_dist = 1)), 0L)
    expect_identical(zknn(x[0, ], 5, x, max_dist = 1, shape = "wide")$to, matrix(NA_integer_, 20, 5))
  }
  globe <- globe_points(20)
  expect_identical(zknn(globe, 50, max_dist = 5e6, lonlat = TRUE)$dist, zradius(globe, 5e6, lonlat = TRUE)$dist)
  expect_identical(zknn(c(1, NA, 2), 5, max_dist = 1, na = "omit")$to, c(3L, 1L))
  expect_identical(
    zknn(c(1, NA, 2), 3, max_dist = 1, na = "omit", shape = "wide")$to, cbind(c(3L, NA, 1L), NA, NA)
  )
  expect_input_error(zknn(c(1, NA, 2), 5, max_dist = 1), "missing")
  expect_input_error(zknn(1:3, 5), "only 2 other points")
})

test_on_devices("a few long lists among many short ones are whole, up to k", {
  for (dims in c(2, 9)) {
    # A clump, and more duplicates than the first search has room for.
    x <- random_points(700, dims)
    x[sample(700, 130), ] <- 0.5
    x[1:190, ] <- 0.5 + x[1:190, ] / 200
    for (k in c(110, 1000)) {
      expect_rows(zknn(x, k, max_dist = 0.02), brute_knn(x, k, max_dist = 0.02))
    }
    expect_rows(zknn(x, 250, max_dist = 0.02, self = TRUE), brute_knn(x, 250, max_dist = 0.02, self = TRUE))
    query <- x[700:1, ] + 1
    expect_rows(zknn(x, 250, query, max_dist = 0.02, period = 1), brute_knn(x, 250, query, 1, max_dist = 0.02))
  }
  x <- c(rep(0, 200), 1:500)
  for (self in c(FALSE, TRUE)) {
    expect_rows(zknn(x, 110, max_dist = 0, self = self), brute_knn(x, 110, max_dist = 0, self = self))
  }
})

test_on_devices("a huge k takes memory by the neighbours that are within max_dist", {
  n <- test_size(2e5, 3000)
  x <- random_points(n, 2)
  x[1:300, ] <- x[1:300, ] / 1000
  found <- zknn(x, 5e4, max_dist = 0.001)
  expect_lt(zforest_last_run()$peak_bytes, 1000 * n)
  expect_identical(as.data.frame(found)[-3L], as.data.frame(zradius(x, 0.001, device = "cpu")))
})

test_on_devices("n and k around powers of two are exact", {
  for (n in c(2, 3, 31, 32, 33, 63, 64, 65, 127, 128, 129, 255, 256, 257)) {
    x <- random_points(n, seed = n)
    expect_rows(zknn(x, n - 1), brute_knn(x, n - 1))
  }
  x <- random_points(300)
  pairs <- brute_pairs(x)
  for (k in c(outer(-1:1, 2^(1:8), "+"))) {
    expect_rows(zknn(x, k), renumber_rows(pairs[pairs$rank <= k, ]))
  }
  for (n in c(outer(-1:1, 2^c(10, 12), "+"))) {
    expect_sampled_knn(random_points(n), 5)
  }
})

test_on_devices("half of the points can be neighbours", {
  n <- test_size(3000, 400)
  expect_sampled_knn(random_points(n), n / 2)
})

test_on_devices("distances and neighbours equal RANN's", {
  skip_if_not_installed("RANN")
  x <- clumped_points(test_size(20000, 2000))
  peer <- RANN::nn2(x, k = 16)
  found <- zknn(x, 16, self = TRUE, shape = "wide")
  expect_identical(found$to, peer$nn.idx)
  expect_equal(found$dist, peer$nn.dists, tolerance = 1e-14)
})
