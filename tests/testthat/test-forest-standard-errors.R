# predict(type = "se"), against the jackknife written out and against the spread over training sets.

raw_jackknife <- function(fit, rows, ...) {
  cpp_jackknife(
    native_model(fit), fit_table(fit, rows, "rows"), native_response(fit), NROW(fit$y), fit$options, run_settings(...)
  )
}

# The unbiased estimate of the squared covariances, as an average over pairs of distinct trees.
plain_jackknife <- function(each, draws) {
  trees <- ncol(each)
  products <- crossprod(draws)
  diag(products) <- 0
  sums <- rowSums(products)
  centred <- products - outer(sums, sums, `+`) / (trees - 2) + sum(sums) / (trees - 1) / (trees - 2)
  diag(centred) <- 0
  rowSums((each %*% centred) * each) / (trees * (trees - 3))
}

test_on_devices("the raw variances are the jackknife's, over rows or clusters, with or without replacement", {
  table <- messy_table(70)
  rows <- messy_table(test_size(70, 9), seed = 2)
  cluster <- rep(1:14, 5)
  for (case in list(list(), list(replace = FALSE), list(weights = rep(1:2, 35)), list(clusters = cluster))) {
    fit <- do.call(messy_forest, c(list("amount", table, trees = 150), case))
    found <- raw_jackknife(fit, rows)
    expect_identical(found, raw_jackknife(fit, rows, "cpu", threads = 1))
    expect_identical(found, withr::with_envvar(c(ZFOREST_SIMD = "baseline"), raw_jackknife(fit, rows, "cpu")))
    each <- predict(fit, rows, "trees", device = "cpu")
    draws <- forest_inbag(fit)[if (is.null(case$clusters)) 1:70 else 1:14, ]
    if (!fit$options$replace) draws <- draws / (1 - mean(draws))
    expect_equal(found$spreads, apply(each, 1, sd))
    expect_equal(found$ratios * found$spreads^2, plain_jackknife(each, draws), tolerance = 0.03)
  }
})

test_on_devices("standard errors are positive, and have the shape and unit of the predictions", {
  table <- messy_table(70)
  se_of <- function(formula, rows = table[1:9, ]) predict(cpu_forest(formula, table, trees = 300), rows, "se")
  numbers <- se_of(amount ~ smooth + colour)
  expect_true(is.null(dim(numbers)) && all(numbers > 0))
  expect_equal(se_of(I(1e170 * amount) ~ smooth + colour) / 1e170, numbers, tolerance = 0.05)
  both <- se_of(cbind(amount, large = 1e6 * amount) ~ smooth + colour)
  expect_equal(both[, "large"], 1e6 * both[, "amount"], tolerance = 0.01)
  expect_identical(dimnames(se_of(kind ~ amount)), list(NULL, levels(table$kind)))
  expect_true(all(se_of(kind ~ amount) > 0))
  two <- se_of(flag ~ amount, table[1, ])
  expect_identical(two[[1]], two[[2]])
  expect_identical(dim(se_of(kind ~ amount, table[0, ])), c(0L, 3L))
  expect_identical(se_of(I(0 * amount) ~ smooth), rep(0, 9))
})

test_that("a class's standard error is that of its indicator's regression", {
  table <- messy_table(150)
  se_of <- function(formula) {
    predict(cpu_forest(formula, table, trees = 1500, mtry = 1, min_node_size = 10), table, "se", device = "cpu")
  }
  expect_equal(se_of(amount > 6 ~ smooth)[, "TRUE"], se_of(as.double(amount > 6) ~ smooth), tolerance = 0.05)
})

test_that("their mean is within 35% of the spread over training sets, also by clusters", {
  new <- friedman(100, 0)
  ratio <- function(make, ...) {
    runs <- lapply(1:10, function(seed) {
      fit <- gpu_forest(y ~ ., make(seed), trees = 2000, seed = seed, device = "cpu", ...)
      cbind(predict(fit, new, device = "cpu"), expect_silent(predict(fit, new, "se", device = "cpu")))
    })
    mean(sapply(runs, `[`, , 2)) / mean(apply(sapply(runs, `[`, , 1), 1, sd))
  }
  expect_equal(ratio(function(seed) friedman(500, seed)), 1, tolerance = 0.35)
  expect_equal(
    ratio(function(seed) friedman(100, seed)[rep(1:100, 3), ], clusters = rep(1:100, 3)), 1, tolerance = 0.35
  )
})

test_that("a cell of a table of counts has the standard error of a proportion, alone or among others", {
  people <- as.data.frame(Titanic)
  fit <- cpu_forest(Survived ~ ., people, counts = "Freq", trees = 2000)
  for (rows in list(people[10, ], people[c(10, 1:32), ])) {
    expect_equal(predict(fit, rows, "se", device = "cpu")[[1]] / sqrt(14 * 154 / 168^3), 1, tolerance = 0.15)
  }
})

test_that("too few trees give a warning that names enough of them", {
  table <- friedman(1500, 1)
  se_with <- function(trees) predict(cpu_forest(y ~ ., table, trees = trees), table[1:50, ], "se", device = "cpu")
  warning <- expect_warning(se_with(100), "100 trees for 1,500 training rows", class = "zforest_few_trees")
  expect_true(all(suppressWarnings(se_with(100)) > 0))
  enough <- as.integer(gsub("\\D", "", sub(".*About", "", conditionMessage(warning))))
  expect_silent(se_with(enough))
})

test_that("a GPU with little memory takes the product in parts", {
  skip_without_gpu()
  table <- friedman(300, 1)
  fit <- cpu_forest(y ~ x1, table, trees = 130, max_depth = 1)
  zforest_release()
  found <- withr::with_options(list(zforest.gpu_memory = 8e4), raw_jackknife(fit, table, "gpu"))
  expect_identical(found, raw_jackknife(fit, table, "cpu"))
})

test_that("the types without \"se\" still mean the first, and a few of them are refused", {
  fit <- cpu_forest(mpg ~ ., mtcars)
  expect_identical(predict(fit, mtcars, c("response", "prob", "quantile", "leaf", "trees")), predict(fit, mtcars))
  expect_input_error(predict(fit, mtcars, c("response", "prob")), "`type` must be one of")
  expect_input_error(cpu_forest(Species ~ ., iris, criterion = c("gini", "entropy")), "`criterion` must be one of")
})

test_that("where there is no standard error, the error says why", {
  fit <- cpu_forest(mpg ~ ., mtcars)
  expect_input_error(predict(fit, type = "se"), "needs `newdata`")
  expect_input_error(predict(quantize_forest(fit), mtcars, "se"), "quantize_forest")
  expect_input_error(predict(add_trees(fit, 1, mtcars, new_batch = TRUE), mtcars, "se"), "new_batch")
  expect_input_error(predict(cpu_forest(mpg ~ ., mtcars, trees = 3), mtcars, "se"), "at least 4 `trees`")
  expect_input_error(
    predict(cpu_forest(mpg ~ ., mtcars, replace = FALSE, sample_fraction = 1), mtcars, "se"), "`sample_fraction`"
  )
})
