test_that("the last column of a table past 2^31 cells is read", {
  skip_unless_large()
  rows <- 2.2e6
  x <- logical(rows * 1000)
  dim(x) <- c(rows, 1000)
  y <- seq_len(rows) %% 3 == 0
  x[, 1000] <- y
  for (device in c("gpu", "cpu")) {
    fit <- gpu_forest(x, y, trees = 2, device = device)
    expect_identical(forest_tree(fit)$variable, c("V1000", NA, NA))
    expect_true(identical(as.logical(predict(fit, x, device = device)), y))
  }
})
