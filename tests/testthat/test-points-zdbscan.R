test_on_devices("groups, cores and borders equal brute force", {
  for (dims in c(1, 2, 3, 6)) {
    x <- clumped_points(500, dims, seed = dims)
    eps <- 0.5 * 500^(-1 / dims)
    for (min_points in c(1, 2, 5, 40)) {
      expect_rows(zdbscan(x, eps, min_points), brute_dbscan(x, eps, min_points))
    }
    expect_rows(zdbscan(x, eps, period = 1), brute_dbscan(x, eps, 5, period = 1))
  }
})

test_on_devices("a border point joins its nearest core point, or the first on a tie", {
  left <- c(-14, -13, -12, -8)
  right <- c(8, 12, 13, 14)
  expect_identical(zdbscan(c(left, right, 0.5), 9, 4)$group, rep(2:1, 4:5))
  expect_identical(zdbscan(c(left, right, 0), 9, 4)$group, rep(c(1L, 2L, 1L), c(4, 4, 1)))
  expect_identical(zdbscan(c(right, left, 0), 9, 4)$group, rep(c(1L, 2L, 1L), c(4, 4, 1)))
  expect_identical(zdbscan(c(left, right, 0), 9, 4)$core, rep(c(TRUE, FALSE), c(8, 1)))
  expect_identical(zdbscan(left, 9, 5)$group, rep(NA_integer_, 4))
})

test_on_devices("core points and their groups equal the dbscan package's", {
  skip_if_not_installed("dbscan")
  x <- clumped_points(test_size(10000, 2000))
  eps <- 0.4 * nrow(x)^(-1 / 3)
  found <- zdbscan(x, eps, 8)
  peer <- dbscan::dbscan(x, eps, minPts = 8)$cluster
  expect_identical(found$core, dbscan::is.corepoint(x, eps, minPts = 8))
  expect_identical(canonical_groups(found$group[found$core]), canonical_groups(peer[found$core]))
  expect_identical(is.na(found$group), peer == 0L)
})

test_on_devices("predict() treats new points as border points", {
  x <- clumped_points(400, 2)
  found <- zdbscan(x, 0.03)
  expect_identical(predict(found, x), found$group)
  expect_identical(predict(zdbscan(c(NA, 0, 1, 2), 1, 3, na = "omit"), c(2, 2.5)), c(1L, NA))
  expect_identical(predict(zdbscan(x, 0.03, 400), x[1:2, ]), c(NA_integer_, NA))
})

# From 512 on, one point's count may settle whether those near it are cores.
test_on_devices("a large min_points gives the groups of brute force", {
  n <- test_size(2500, 1300)
  for (dims in 1:3) {
    x <- clumped_points(n, dims, seed = dims)
    for (period in list(NULL, 1)) {
      eps <- median(kth_distance(x, 520, period = period, device = "cpu"))
      expect_rows(zdbscan(x, eps, 520, period = period), brute_dbscan(x, eps, 520, period))
    }
  }
  for (eps in c(0, 1e-3, 9, Inf)) {
    x <- c(rep(0.5, 600), 1:100 / 100)
    for (min_points in c(601, 602, 700, 701)) {
      expect_rows(zdbscan(x, eps, min_points), brute_dbscan(x, eps, min_points))
    }
  }
})

test_on_devices("a large min_points is exact where a triangle is flat and rounding decides", {
  # On a line of repeated tenths, an anchor's bounds fall on other points.
  x <- rep(1:40 / 10, each = 32)
  for (scale in c(1, 2^-600, 2^600)) {
    for (min_points in 32 * 16:17) {
      expect_rows(zdbscan(x * scale, 0.8 * scale, min_points), brute_dbscan(x, 0.8, min_points))
    }
  }
  expect_rows(zdbscan(x, 0.8, 544, period = 4), brute_dbscan(x, 0.8, 544, 4))
})

test_on_devices("the cores of many dense points are those that zcount() finds", {
  n <- test_size(60000, 3000)
  min_points <- max(n / 40, 512)
  expect_cores <- function(x, ...) {
    eps <- median(kth_distance(x, min_points, x[1:99, ], ..., device = "cpu"))
    expect_identical(zdbscan(x, eps, min_points, ...)$core, zcount(x, eps, ..., device = "cpu") + 1 >= min_points)
  }
  expect_cores(clumped_points(n, 2))
  expect_cores(round(clumped_points(n, 3), 2), period = c(1, NA, 1))
  expect_cores(clumped_points(n, 6))
  expect_cores(clumped_points(n, 2) * 170 - 85, lonlat = TRUE)
})
