# The first copy of each row among the repeated ones, with NA for a row that has none.
repeated_dbscan <- function(x, weights, ..., by = NULL) {
  rows <- rep(seq_along(weights), weights)
  found <- as.data.frame(zdbscan(x[rows, , drop = FALSE], ..., by = by[rows], device = "cpu"))
  renumber_rows(found[match(seq_along(weights), rows), ])
}

test_on_devices("weights give the clusters of repeated rows", {
  n <- test_size(500L, 120L)
  cases <- list(
    list(clumped_points(n, 1L)), list(round(clumped_points(n, 2L), 2)), list(clumped_points(n), period = 1),
    list(clumped_points(n, 8L)), list(clumped_points(n, 20L)), list(globe_points(n), lonlat = TRUE),
    list(clumped_points(n, 5L) - 0.5, metric = "cosine")
  )
  for (case in cases) {
    weights <- sample(c(0, 1, 2, 3, 12), n, TRUE, c(2, 10, 4, 2, 1))
    eps <- stats::median(do.call(kth_distance, c(case, k = 4, device = "cpu")))
    for (by in list(NULL, uneven_groups(n))) {
      arguments <- c(case, list(eps = eps, min_points = 9, weights = weights, by = by))
      expect_rows(do.call(zdbscan, arguments), do.call(repeated_dbscan, arguments))
    }
  }
})

test_on_devices("weights may add up to the largest integer", {
  most <- .Machine$integer.max
  found <- zdbscan(c(1, 2, 9), 1, most - 1, weights = c(most - 2, 1, 1))
  expect_rows(found, data.frame(group = c(1L, 1L, NA), size = c(most - 1L, most - 1L, NA), core = c(TRUE, TRUE, FALSE)))
  expect_input_error(zdbscan(1:2, 1, weights = c(most, 1L)), "add up to 2,147,483,648")
})

test_that("weights can be a column, and count in summaries and predictions", {
  table <- data.frame(n = c(3, 1, 0, 1, 2, 6), at = c(1, 2, 2.5, 3, 10, 20))
  found <- zdbscan(table, 1, 5, weights = "n")
  repeated <- zdbscan(rep(table$at, table$n), 1, 5)
  expect_identical(attr(found, "zforest")$weights, c(3L, 1L, 1L, 2L, 6L))
  expect_identical(c(summary(found)), c(summary(repeated)))
  expect_identical(attr(summary(found), "lines")[-1L], attr(summary(repeated), "lines")[-1L])
  expect_identical(predict(found, table), predict(repeated, table$at))
  expect_output(print(found), "weighted to 13")
  expect_identical(zdbscan(1:3, 1, weights = numeric(3))$core, rep(NA, 3))
})

test_that("a row of weight 0 needs neither coordinates nor a group, and a missing weight follows `na`", {
  expect_identical(zdbscan(c(1, NA, 2), 1, 3, weights = c(2, 0, 1), by = c(1, NA, 1))$size, c(3L, NA, 3L))
  expect_identical(zdbscan(c(NA, 1, 2, 2), 1, 2, weights = c(5, 1, NA, 1), na = "omit")$size, c(NA, 2L, NA, 2L))
  expect_input_error(zdbscan(1:3, 1, weights = c(1, NA, 1)), "`weights` is missing in row 2")
})

test_that("bad weights are an error that names the cause", {
  for (bad in c(-1, 0.5, Inf)) {
    expect_input_error(zdbscan(c(NA, 1, 2), 1, weights = c(1, 1, bad), na = "omit"), paste("row 3 has", bad))
  }
  expect_input_error(zdbscan(1:3, 1, weights = 2), "each of the 3 rows of `x`, not 1")
  expect_input_error(zdbscan(1:3, 1, weights = factor(1:3)), "must be numeric, not factor")
  expect_input_error(zdbscan(cars, 1, weights = "n"), "names the column `n`")
  expect_input_error(zdbscan(iris[1:4], 1, weights = names(iris)[1:2]), "one column or one vector")
})
