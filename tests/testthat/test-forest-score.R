# forest_score(), against its definitions written out, and against pROC.
withr::local_options(zforest.device = "cpu")

plain_class_scores <- function(shares, y, weights) {
  truth <- outer(y, colnames(shares), `==`)
  beats <- function(first, second) {
    wins <- outer(shares[y == first, first], shares[y == second, first], function(a, b) (a > b) + (a == b) / 2)
    weighted.mean(wins, outer(weights[y == first], weights[y == second]))
  }
  pairs <- subset(
    expand.grid(first = colnames(shares), second = colnames(shares), stringsAsFactors = FALSE), first != second
  )
  c(
    accuracy = weighted.mean(colnames(shares)[max.col(shares, "first")] == y, weights),
    brier = weighted.mean(rowSums((shares - truth)^2), weights),
    log_loss = weighted.mean(-log(pmax(rowSums(shares * truth), 1e-15)), weights),
    auc = mean(mapply(beats, pairs$first, pairs$second))
  )
}

plain_number_scores <- function(predicted, y, weights) {
  mse <- weighted.mean((predicted - y)^2, weights)
  c(
    r2 = 1 - mse / weighted.mean((y - weighted.mean(y, weights))^2, weights), rmse = sqrt(mse),
    mae = weighted.mean(abs(predicted - y), weights)
  )
}

expect_scores <- function(expected, ...) {
  expect_equal(
    unlist(Map(
      function(metric, given) do.call(forest_score, c(given, metric = metric)), names(expected), list(list(...))
    )),
    expected
  )
}

test_that("every metric is its definition, out of bag and on new rows, with and without weights", {
  train <- messy_table(150)
  test <- messy_table(90, seed = 2)
  for (weights in list(rep(1, 150), rep(c(1, 0, 2.5), 50))) {
    classes <- messy_forest("kind", train, weights = weights, trees = 80)
    expect_scores(plain_class_scores(predict(classes, type = "prob"), train$kind, weights), classes)
    expect_scores(
      plain_class_scores(predict(classes, test, "prob"), test$kind, weights[1:90]), classes, test,
      weights = weights[1:90]
    )
    expect_scores(plain_class_scores(predict(classes, type = "prob"), train$kind, 1:150), classes, weights = 1:150)
    numbers <- messy_forest("amount", train, weights = weights, trees = 80)
    expect_scores(plain_number_scores(fitted(numbers), train$amount, weights), numbers)
    expect_scores(plain_number_scores(predict(numbers, test), test$amount, rep(1, 90)), numbers, test)
  }
  both <- cpu_forest(cbind(amount, noise) ~ smooth + colour, train)
  each <- lapply(
    c("amount", "noise"), function(name) plain_number_scores(predict(both, test)[, name], test[[name]], 1:90)
  )
  expect_scores((each[[1]] + each[[2]]) / 2, both, test, weights = 1:90)
})

test_that("the area under the curve is pROC's", {
  skip_if_not_installed("pROC")
  table <- messy_table(200)
  fit <- cpu_forest(kind ~ smooth, table, trees = 40)
  expect_equal(forest_score(fit, metric = "auc"), c(pROC::multiclass.roc(table$kind, predict(fit, type = "prob"))$auc))
  fit <- cpu_forest(amount > 6 ~ smooth, table, trees = 40)
  expected <- pROC::auc(table$amount > 6, predict(fit, type = "prob")[, 2], levels = c(FALSE, TRUE), direction = "<")
  expect_equal(forest_score(fit, metric = "auc"), c(expected))
})

test_that("an unknown class has no probability, a missing one is left out, and one class has no curve", {
  fit <- cpu_forest(Species ~ ., droplevels(iris[1:100, ]))
  rows <- iris[c(1, 2, 150), ]
  rows$Species[2] <- NA
  shares <- predict(fit, rows, "prob")
  expect_equal(forest_score(fit, rows, metric = "brier"), (2 * shares[[1, 2]]^2 + 1 + sum(shares[3, ]^2)) / 2)
  expect_equal(forest_score(fit, rows, metric = "log_loss", weights = c(0, NA, 1)), -log(1e-15))
  expect_identical(forest_score(fit, iris[1:5, ], metric = "auc"), NA_real_)
  for (metric in c("accuracy", "brier")) expect_identical(forest_score(fit, iris[0, ], metric = metric), NA_real_)
})

test_that("print() shows the Brier score beside that of the classes' shares", {
  fit <- cpu_forest(Species ~ ., iris, trees = 50)
  score <- format(forest_score(fit, metric = "brier"), digits = 3)
  expect_output(print(fit), paste("Brier score", score, "(always giving the classes' shares: 0.667)"), fixed = TRUE)
})

test_that("a metric that does not fit the response, and bad weights, are refused by name", {
  numbers <- cpu_forest(mpg ~ ., mtcars)
  for (metric in c("auc", "c_index", "integrated_brier")) {
    expect_input_error(
      forest_score(numbers, metric = metric), paste0("`metric = \"", metric, "\"` does not fit.*\"rmse\"")
    )
  }
  expect_input_error(forest_score(cpu_forest(Species ~ ., iris), iris, metric = "rmse"), "`metric.*classes")
  expect_input_error(forest_score(numbers, metric = c("r2", "rmse")), "`metric` must be one name")
  expect_input_error(forest_score(numbers, mtcars, weights = -mtcars$wt), "`weights` must be finite")
  expect_input_error(forest_score(numbers, weights = 1:3), "`weights` must be 32 numbers")
  expect_input_error(forest_score(numbers, mtcars, weights = 0 * mtcars$wt), "`weights` must not all be 0")
})
