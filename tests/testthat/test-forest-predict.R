test_on_devices("walking forest_tree() in R reproduces every type of prediction", {
  table <- messy_table(70, seed = 2)
  numbers <- messy_forest("amount")
  classes <- messy_forest("kind", min_leaf_size = 4)
  for (fit in list(numbers, classes, quantize_forest(numbers), quantize_forest(classes))) {
    classifies <- !is.null(fit$classes)
    trees <- lapply(seq_len(fit$trees), forest_tree, fit = fit, shares = classifies)
    leaves <- sapply(trees, walk_nodes, table)
    expect_identical(predict(fit, table, "leaf"), leaves)
    reached <- lapply(seq_along(trees), function(tree) trees[[tree]][leaves[, tree], ])
    each <- sapply(reached, function(nodes) as.vector(nodes$prediction))
    expect_identical(predict(fit, table, "trees"), each)
    if (classifies) {
      shares <- Reduce(`+`, lapply(reached, `[[`, "shares")) / fit$trees
      expect_equal(predict(fit, table, "prob"), shares)
      expect_identical(predict(fit, table), factor(fit$classes[max.col(shares, "first")], fit$classes))
    } else {
      expect_equal(predict(fit, table), rowMeans(each), tolerance = 1e-14)
    }
  }
})

test_on_devices("a tie goes to the first level", {
  x <- data.frame(x = c(1, 1))
  fit <- small_forest(x, factor(c("a", "b"), c("b", "a")), replace = FALSE, sample_fraction = 1)
  expect_identical(as.character(predict(fit, x)), c("b", "b"))
})

# Meinshausen's weights, written out. `counted` says which trees count for each row.
reference_quantiles <- function(fit, train, test, probs, weights, counted = NULL) {
  leaves <- predict(fit, train, "leaf", device = "cpu")
  reached <- predict(fit, test, "leaf", device = "cpu")
  order <- order(train$amount)
  t(vapply(seq_len(nrow(test)), function(row) {
    mass <- sweep(leaves, 2, reached[row, ], `==`) * weights
    if (!is.null(counted)) mass <- replace(mass, row(mass) == row, 0)[, counted[row, ], drop = FALSE]
    running <- cumsum(rowMeans(prop.table(mass, 2))[order])
    vapply(probs, function(p) train$amount[order][match(TRUE, running >= max(p - 1e-8, 1e-12))], 0)
  }, probs))
}

test_on_devices("quantiles are those of the leaves' weighted responses", {
  train <- messy_table(150)
  test <- messy_table(test_size(40, 4), seed = 2)
  probs <- c(0, 0.1, 0.5, 0.93, 1)
  for (case in list(list(7, rep(1, 150)), list(40, rep(c(1, 0, 2.5), 50)), list(test_size(1100, 2), rep(1, 150)))) {
    fit <- messy_forest("amount", train, trees = case[[1]], weights = case[[2]], quantiles = TRUE)
    found <- predict(fit, test, "quantile", probs)
    expect_identical(colnames(found), c("0%", "10%", "50%", "93%", "100%"))
    expect_identical(unname(found), reference_quantiles(fit, train, test, probs, case[[2]]))
  }
})

test_that("out-of-bag quantiles leave out the row, and the trees that drew it", {
  train <- messy_table(80)
  fit <- messy_forest("amount", train, trees = 9, quantiles = TRUE)
  expected <- reference_quantiles(fit, train, train, c(0.2, 0.7), 1, plain_out_of_bag(fit))
  expect_identical(unname(predict(fit, type = "quantile", probs = c(0.2, 0.7))), expected)
})

test_on_devices("predictions do not depend on the device, the threads or the memory", {
  withr::local_seed(1)
  for (case in seq_len(test_size(12, 4))) {
    # The widest rows do not fit a block's shared memory.
    columns <- c(1, 7, 70, 500)[case %% 4 + 1]
    x <- matrix(round(rnorm(120 * columns), sample(0:3, 1)), 120)
    x[runif(length(x)) < 0.05] <- NA
    y <- if (case %% 2 == 0) rnorm(120) else factor(sample(sample(c(2, 5, 300), 1), 120, TRUE))
    fit <- gpu_forest(x, y, trees = sample(40, 1), min_leaf_size = sample(3, 1), seed = case, device = "cpu")
    newdata <- x[sample(120, sample(c(1, 31, 33, 200), 1), TRUE), , drop = FALSE]
    for (model in list(fit, quantize_forest(fit))) {
      for (type in c("response", if (is.factor(y)) "prob", "leaf", "trees")) {
        expected <- predict(model, newdata, type, device = "cpu", threads = 1)
        expect_identical(predict(model, newdata, type, threads = 3), expected)
      }
    }
  }
})

test_that("rows go in batches when they do not fit the GPU", {
  skip_without_gpu()
  table <- messy_table(if (gpu_is_emulated()) 600 else 1e5)
  fit <- messy_forest("amount", quantiles = TRUE, trees = 3)
  zforest_release()
  cap <- 3e4 + 25 * nrow(table)
  withr::local_options(zforest.gpu_memory = cap)
  for (type in c("response", "trees", "quantile")) {
    expect_identical(predict(fit, table, type, device = "gpu"), predict(fit, table, type, device = "cpu"))
  }
  expect_identical(gpu_scale(table, device = "gpu"), gpu_scale(table, device = "cpu"))
})

test_that("a small prediction stays on the CPU", {
  predict(messy_forest("kind"), messy_table(5), device = "auto")
  expect_identical(zforest_last_run()$device, "cpu")
})

test_that("forest_score() is the accuracy or R squared", {
  table <- messy_table(100, seed = 2)
  fit <- messy_forest("kind")
  expect_equal(forest_score(fit, table), mean(predict(fit, table) == table$kind))
  reversed <- transform(table, kind = factor(kind, rev(levels(kind))))
  expect_identical(forest_score(fit, reversed), forest_score(fit, table))
  expect_identical(with_one_warning(forest_score(fit, table, y = rep("other", 100)), "`other`"), 0)
  fit <- small_forest(mtcars[-1], mtcars$mpg)
  expected <- 1 - sum((predict(fit, mtcars) - mtcars$mpg)^2) / sum((mtcars$mpg - mean(mtcars$mpg))^2)
  expect_equal(forest_score(fit, mtcars, y = mtcars$mpg), expected)
  expect_input_error(forest_score(fit, mtcars), "`y =`")
})

test_that("a type that the forest cannot give is refused", {
  fit <- small_forest(mpg ~ ., mtcars)
  expect_input_error(predict(fit, mtcars, "prob"), "needs a forest that classifies")
  expect_input_error(predict(fit, mtcars, "quantile"), "`quantiles = TRUE`")
  expect_input_error(predict(small_forest(mpg ~ ., mtcars, quantiles = TRUE), mtcars, "quantile", 2), "`probs`")
  expect_input_error(predict(fit, type = "leaf"), "needs `newdata`")
  expect_input_error(predict(fit, data = mtcars), "Did you mean `newdata`")
  expect_input_error(predict(fit, NULL), "`newdata` must be a data frame")
})

test_on_devices("a quantised forest is under half the size, and predicts nearly the same", {
  train <- messy_table(2000)
  test <- messy_table(test_size(2000, 100), seed = 2)
  for (response in c("amount", "kind")) {
    fit <- messy_forest(response, train, trees = 30)
    small <- quantize_forest(fit)
    expect_lt(length(small$forest), length(fit$forest) / 2)
    expect_lt(abs(forest_score(small, test) - forest_score(fit, test)), 0.011)
    expect_identical(forest_importance(small), forest_importance(fit))
  }
  expect_output(print(small), "Quantised")
  expect_input_error(predict(small), "quantize_forest")
  expect_input_error(add_trees(small, 1, train), "quantize_forest")
})
