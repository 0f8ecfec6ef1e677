# Importance by a loss, by groups, on new rows and with standard errors. test-forest-explain.R has the plain forms.

by_variable <- function(found, column = "importance") {
  stats::setNames(found[[column]], found$variable)[sort(found$variable)]
}

test_on_devices("on new rows it is the rise in the forest's score", {
  withr::local_seed(1)
  train <- messy_table(400)
  test <- messy_table(test_size(600, 100), seed = 2)
  metrics <- c(mse = "rmse", error = "accuracy", brier = "brier", log_loss = "log_loss")
  for (loss in if (device == "gpu" && gpu_is_emulated()) c("mse", "log_loss") else names(metrics)) {
    fit <- messy_forest(if (loss == "mse") "amount" else "kind", train, trees = test_size(40, 4), min_leaf_size = 30)
    weights <- if (loss == "brier") rep_len(c(1, 0, 4), nrow(test))
    groups <- list(pair = c("smooth", "colour"), smooth = "smooth", noise = "noise")
    found <- forest_importance(fit, newdata = test, loss = loss, groups = groups, weights = weights, se = TRUE)
    expect_identical(
      found,
      forest_importance(
        fit, newdata = test, loss = loss, groups = groups, weights = weights, se = TRUE, device = "cpu", threads = 1
      )
    )
    score <- function(rows) {
      value <- forest_score(fit, rows, metric = metrics[[loss]], weights = weights, device = "cpu")
      switch(loss, mse = value^2, error = 1 - value, value)
    }
    shuffled <- function(columns) {
      replace(test, columns, test[sample(nrow(test), replace = TRUE, prob = weights), columns, drop = FALSE])
    }
    expected <- vapply(groups, function(columns) mean(replicate(30, score(shuffled(columns)))) - score(test), 0)
    expect_equal(by_variable(found), expected[sort(names(groups))], tolerance = test_size(0.04, 0.25))
  }
})

test_on_devices("out of bag it is the rise in the out-of-bag score", {
  withr::local_seed(1)
  table <- messy_table(test_size(1000, 100))
  fit <- messy_forest("amount", table, trees = test_size(30, 4), clusters = seq_len(nrow(table)) %/% 2)
  found <- forest_importance(fit, data = table, loss = "mse")
  expect_identical(found, forest_importance(fit, data = table, loss = "mse", device = "cpu", threads = 1))
  out <- forest_inbag(fit) == 0
  score <- function(rows) {
    mean((rowSums(predict(fit, rows, "trees", device = "cpu") * out) / rowSums(out) - table$amount)^2, na.rm = TRUE)
  }
  rise <- function(column) {
    mean(replicate(20, score(replace(table, column, list(sample(table[[column]])))))) - score(table)
  }
  expect_equal(by_variable(found), vapply(sort(messy_predictors), rise, 0), tolerance = test_size(0.04, 0.2))
})

test_on_devices("groups of one and standard errors leave the importance as it is", {
  table <- messy_table(test_size(300, 100))
  for (weights in list(NULL, seq_len(nrow(table)))) {
    fit <- messy_forest("amount", table, weights = weights, trees = test_size(11, 3))
    plain <- forest_importance(fit, "permutation", table)
    found <- forest_importance(fit, data = table, groups = as.list(stats::setNames(nm = messy_predictors)), se = TRUE)
    expect_identical(by_variable(found), by_variable(plain))
    expect_identical(found, forest_importance(fit, data = table, se = TRUE, device = "cpu", threads = 1))
  }
})

test_that("twins look weak alone and strong as a group", {
  withr::local_seed(1)
  table <- data.frame(a = runif(400), other = runif(400))
  table <- transform(table, b = a + 1e-6, y = 1.3 * a + other)
  fit <- cpu_forest(y ~ ., table, trees = 100)
  groups <- list(twins = c("a", "b"), a = "a", other = "other")
  expect_identical(
    forest_importance(fit, data = table, groups = groups, device = "cpu")$variable, c("twins", "other", "a")
  )
  each <- by_variable(forest_importance(fit))
  expect_identical(by_variable(forest_importance(fit, groups = groups))[["twins"]], each[["a"]] + each[["b"]])
})

test_that("the standard error is the spread over samples of rows", {
  fit <- cpu_forest(y ~ ., friedman(300, 1), trees = 20)
  runs <- lapply(
    1:60, function(seed) forest_importance(fit, newdata = friedman(300, 100 + seed), se = TRUE, device = "cpu")
  )
  spreads <- apply(sapply(runs, by_variable), 1, sd)
  ratios <- rowMeans(sapply(runs, by_variable, "se")) / spreads
  expect_true(all(ratios > 0.55 & ratios < 1.3))
  withr::local_pdf(NULL)
  expect_silent(plot(runs[[1]]))
})

test_that("arguments that do not fit are refused by name", {
  fit <- cpu_forest(mpg ~ ., mtcars)
  expect_input_error(forest_importance(fit, data = mtcars, loss = "brier"), "`loss = \"brier\"` does not fit")
  expect_input_error(forest_importance(fit, "impurity", se = TRUE), "`se` goes with")
  expect_input_error(forest_importance(fit, groups = list("wt")), "`groups` must be")
  expect_input_error(forest_importance(fit, groups = list(size = c("wt", "length"))), "`groups` names `length`")
  expect_input_error(forest_importance(fit, data = mtcars, weights = 1:32), "`weights` goes with `newdata`")
  expect_input_error(forest_importance(fit, newdata = mtcars[0, ]), "`newdata` has no row")
})

test_that("summary() warns where impurity importance flatters a factor of many levels", {
  withr::local_seed(1)
  table <- data.frame(tag = factor(sample(300, 1000, TRUE)), a = runif(1000) < 0.5, b = runif(1000) < 0.5)
  table$y <- table$a + rnorm(1000)
  with_one_warning(summary(cpu_forest(y ~ ., table)), c("`tag`", "permutation"))
  table$tag <- factor(sample(9, 1000, TRUE))
  expect_silent(summary(cpu_forest(y ~ ., table)))
  flights <- real_table("flights")
  with_one_warning(summary(cpu_forest(arr_delay ~ ., flights, na = "omit", trees = 4)), "`tailnum`")
})
