test_on_devices("pairs and counts within a radius equal brute force", {
  for (dims in c(1, 2, 3, 5, 8)) {
    x <- clumped_points(300, dims, seed = dims)
    query <- random_points(70, dims, seed = 9)
    radius <- 1.5 * 300^(-1 / dims)
    for (case in list(list(), list(self = TRUE), list(query = query), list(period = 1))) {
      expected <- do.call(brute_radius, c(list(x, radius), case))
      case$images <- "nearest"
      expect_rows(do.call(zradius, c(list(x, radius), case)), expected)
      expect_identical(
        do.call(zcount, c(list(x, radius), case)), tabulate(expected$from, nrow(case$query %||% x))
      )
    }
  }
})

test_on_devices("a point comes before its duplicates in its own list", {
  expect_identical(zradius(c(0, 0, 0), 0, self = TRUE)$to, c(1:3, 2L, 1L, 3L, 3L, 1:2))
})

test_on_devices("counting is exact when the radius takes in whole nodes", {
  x <- clumped_points(1500, 2)
  dist <- sqrt(brute_squares(x, period = 1))
  for (radius in c(0.2, 0.45, 0.6)) {
    counts <- zcount(x, radius, self = TRUE, period = 1, images = "nearest")
    expect_identical(counts, as.integer(rowSums(dist <= radius)))
  }
})

test_on_devices("pair counts fill bins that are open below and closed above", {
  x <- round(clumped_points(700, 2) * 40)
  y <- round(random_points(200, 2, seed = 2) * 40)
  binned <- function(dist, breaks) as.double(table(cut(dist, breaks)))
  for (breaks in list(c(0, 1, sqrt(2), 5, 13, 30), c(-1, 0, 2), c(3, Inf), 0:300 / 10)) {
    counts <- pair_counts(x, breaks)
    expect_named(counts, c("lower", "upper", "pairs"))
    expect_identical(c(counts$lower[1], counts$upper), breaks)
    expect_identical(counts$pairs, binned(dist(x), breaks))
    expect_identical(
      pair_counts(x, breaks, y, period = 32, images = "nearest")$pairs, binned(sqrt(brute_squares(x, y, 32)), breaks)
    )
  }
})

test_that("breaks must increase", {
  for (breaks in list(1, c(2, 1), c(1, 1), c(0, NA), c(-2, -1), c("0", "1"))) {
    expect_input_error(pair_counts(1:5, breaks), "`breaks`")
  }
})

test_on_devices("neighbour lists equal those of the dbscan package", {
  skip_if_not_installed("dbscan")
  x <- clumped_points(2000)
  peer <- dbscan::frNN(x, 0.03)
  found <- zradius(x, 0.03)
  expect_identical(found$to, unlist(peer$id))
  expect_equal(found$dist, unlist(peer$dist), tolerance = 1e-14)
})

test_that("a list that is far too long is refused from samples, with nearly its size", {
  x <- random_points(4e5)
  error <- expect_error(zradius(x, 0.3, period = 1), "from samples.*zcount", class = "zforest_memory_error")
  rows <- as.numeric(gsub("^[^0-9]*| rows.*|,", "", conditionMessage(error)))
  expect_equal(rows, 4e5^2 * 4 / 3 * pi * 0.3^3, tolerance = 0.15)
  expect_input_error(zradius(replace(x, 1:4e5 > 6, NA), 0.3), "NA in row 7")
})

test_that("a few queries that see every point do not get a short list refused", {
  x <- matrix(0, 1e5, 1)
  query <- matrix(rep(c(0, rep(5, 4999)), 10))
  expect_identical(nrow(zradius(x, 1, query)), 1000000L)
})
