test_on_devices("adding trees gives the forest that growing them at once does", {
  table <- messy_table(100)
  table$amount[1:3] <- table$kind[1:3] <- NA
  weights <- rep(1:4, 25)
  for (formula in c(amount ~ . - kind, kind ~ . - amount)) {
    grow <- function(trees) {
      small_forest(
        formula, table,
        trees = trees, na = "omit", weights = weights, quantiles = formula[[2]] == "amount", device = "cpu"
      )
    }
    expect_same_forest(add_trees(grow(4), 3, table), grow(7))
  }
})

test_that("other data is refused unless it is called a new batch", {
  fit <- small_forest(Species ~ ., iris)
  for (data in list(iris[-1, ], iris[150:1, ], transform(iris, Sepal.Width = replace(Sepal.Width, 77, 0)))) {
    expect_input_error(add_trees(fit, 1, data), "new_batch = TRUE")
  }
  expect_input_error(add_trees(fit, 1, iris, weights = 1:150), "`weights` must be those")
  expect_input_error(add_trees(fit, 0, iris), "`trees`")
})

test_on_devices("a new batch may lack a class, and bring a class and a level", {
  first <- data.frame(f = rep(c("m", "n"), 20), y = rep(c("b", "c"), 20))
  second <- data.frame(f = rep(c("a", "n"), 20), y = rep(c("a", "c"), 20))
  fit <- small_forest(y ~ f, first, trees = 2)
  more <- add_trees(fit, 3, second, new_batch = TRUE)
  expect_identical(predict(more, first, "trees")[, 1:2], predict(fit, first, "trees"))
  expect_identical(predict(more, second, "leaf")[1, 1:2], predict(fit, data.frame(f = NA), "leaf")[1, ])
  expect_identical(as.character(expect_silent(predict(more, second))), second$y)
  expect_identical(colnames(predict(more, second, "prob")), c("b", "c", "a"))
  expect_identical(c(more$oob_error, more$trees, nobs(more)), c(NA, 5, 80))
  expect_identical(predict(more, first, "leaf"), sapply(1:5, function(n) walk_nodes(forest_tree(more, n), first)))
  expect_input_error(fitted(more), "new_batch")
})

test_that("a new level of an ordered factor takes its place among the old", {
  grades <- function(levels) data.frame(g = ordered(rep(levels, 20), levels))
  fit <- small_forest(grades(c("low", "top")), rep(c(1, 3), 20), trees = 1)
  batch <- grades(c("low", "mid", "top"))
  more <- add_trees(fit, 1, batch, y = rep(1:3, 20), new_batch = TRUE)
  expect_equal(predict(more, batch[1:3, , drop = FALSE], "trees"), cbind(c(1, 1, 3), 1:3))
  expect_input_error(add_trees(fit, 1, data.frame(g = "mid"), y = 2, new_batch = TRUE), "must be an ordered factor")
})

test_on_devices("quantiles cover the rows of every batch", {
  x <- data.frame(x = 1:20)
  fit <- small_forest(x, rep(5, 20), trees = 3, quantiles = TRUE)
  more <- add_trees(fit, 1, x, y = rep(1, 20), weights = 1:20, new_batch = TRUE)
  expect_equal(unname(predict(more, x[1, , drop = FALSE], "quantile", c(0.24, 0.26))), cbind(1, 5))
})

test_on_devices("a new batch with a tiny response is learnt as a large one is, or refused", {
  x <- data.frame(x = 1:40)
  y <- 1 + sin(x$x)
  fit <- small_forest(x, rep(0, 40), trees = 2)
  with_batch <- function(y, ...) add_trees(fit, 2, x, y = y, new_batch = TRUE, ...)
  expect_equal(predict(with_batch(y * 2^-910), x) * 2^910, predict(with_batch(y), x))
  for (tiny in list(y * 1e-280, rep(1e-300, 40))) expect_input_error(with_batch(tiny), "too small to compute with")
  expect_input_error(with_batch(c(1, y[-1] * 1e-300), weights = c(0, rep(1, 39))), "too small to compute with")
})
