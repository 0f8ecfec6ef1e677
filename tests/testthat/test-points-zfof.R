test_on_devices("groups equal brute force in every dimension", {
  for (dims in 1:8) {
    x <- clumped_points(400, dims, seed = dims)
    for (link_length in c(0.1, 0.6) * 400^(-1 / dims)) {
      expect_rows(zfof(x, link_length), brute_fof(x, link_length))
      expect_rows(zfof(x, link_length, period = 1), brute_fof(x, link_length, period = 1))
    }
  }
})

test_on_devices("groups are numbered by size, then by first row", {
  x <- c(50, 10, 20, 21, 11, 30, 31, 32, 60)
  expect_rows(
    zfof(x, 1),
    data.frame(
      group = c(4L, 2L, 3L, 3L, 2L, 1L, 1L, 1L, 5L), size = c(1L, 2L, 2L, 2L, 2L, 3L, 3L, 3L, 1L)
    )
  )
  expect_identical(zfof(x, 1, min_size = 3)$group, rep(c(NA, 1L, NA), c(5, 3, 1)))
  expect_identical(zfof(x, 1, min_size = 3)$size, zfof(x, 1)$size)
  expect_identical(zfof(x, 1, min_size = 4)$group, rep(NA_integer_, 9))
})

test_on_devices("a length of 0 joins duplicates, and one of Inf joins everything", {
  x <- round(random_points(500, 2), 1)
  expect_rows(zfof(x, 0), canonical_groups(paste(x[, 1], x[, 2])))
  expect_identical(zfof(x, Inf)$size, rep(500L, 500))
})

test_on_devices("b is the length in mean spacings", {
  x <- clumped_points(512) %*% diag(c(1, 2, 4))
  period <- c(1, 2, 4)
  expect_rows(zfof(x, b = 0.4, period = period), brute_fof(x, 0.4 * 2 / 8, period))
})

test_on_devices("groups equal those of the dbscan package with one point to a core", {
  skip_if_not_installed("dbscan")
  x <- clumped_points(test_size(20000, 2000))
  link_length <- 0.3 * nrow(x)^(-1 / 3)
  peer <- dbscan::dbscan(x, link_length, minPts = 1)$cluster
  expect_rows(zfof(x, link_length), canonical_groups(peer))
})

test_on_devices("predict() gives the group of the nearest point within the length", {
  x <- clumped_points(400, 2)
  newdata <- random_points(300, 2, seed = 2) * 3 - 1
  groups <- zfof(x, 0.03, period = 1, min_size = 3)
  nearest <- brute_knn(x, 1, newdata, period = 1)
  expected <- replace(groups$group[nearest$to], nearest$dist > 0.03, NA)
  expect_true(anyNA(expected) && !all(is.na(expected)))
  expect_identical(predict(groups, newdata), expected)
  expect_identical(predict(groups, x), groups$group)
  expect_identical(predict(groups), groups$group)
  expect_identical(predict(groups, newdata[0, ]), integer())
  expect_identical(predict(zfof(x[0, ], 1), newdata[1:2, ]), c(NA_integer_, NA))
})

test_that("zfof() needs one length", {
  x <- random_points(10)
  expect_input_error(zfof(x), "either `link_length` or `b`")
  expect_input_error(zfof(x, 1, b = 0.2, period = 1), "not both")
  expect_input_error(zfof(x, b = 0.2), "`b` needs a `period`")
  expect_input_error(zfof(x, b = 0.2, period = c(1, NA, 1)), "every axis")
  expect_input_error(zfof(x, 1, min_size = 0), "`min_size`")
  expect_input_error(zfof(x, eps = 1), "link_length")
  expect_input_error(zfof(x, 1, boxsize = 1), "period")
})
