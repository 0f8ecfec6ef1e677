# Offsets past 2^31.

test_that("the last rows of a wide result past 2^31 cells are right", {
  skip_unless_large()
  # On a line of whole numbers the answer is known without a search.
  n <- 140000000L
  found <- zknn(as.double(n:1), 16, shape = "wide", device = "gpu")
  expect_identical(found$to[n - 20L, ], n - 20L + c(rbind(-(1:8), 1:8)))
  expect_identical(found$to[n, ], n - 1:16)
  expect_identical(found$dist[n, ], as.double(1:16))
})

test_that("the last rows of predictions past 2^31 cells are right", {
  skip_unless_large()
  x <- random_points(2.2e6, 2)
  fit <- gpu_forest(x[1:500, ], x[1:500, 1], trees = 1000, seed = 1)
  last <- nrow(x) - 0:9
  expect_identical(predict(fit, x, "leaf", device = "gpu")[last, ], predict(fit, x[last, ], "leaf", device = "cpu"))
})
