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
