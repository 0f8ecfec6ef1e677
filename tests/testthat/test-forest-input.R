test_on_devices("each type of predictor is split by its values", {
  y <- gl(2, 20)
  columns <- list(
    1:40, y == 2, as.character(y), factor(y, 2:1), ordered(y), as.Date("2020-01-01") + 1:40,
    as.POSIXct("2020-01-01", "UTC") + 1:40 / 1000, as.difftime(1:40, units = "mins"), ifelse(y == 1, NA, 1)
  )
  for (column in columns) {
    fit <- small_forest(data.frame(column), y, trees = 1, replace = FALSE, sample_fraction = 1)
    expect_identical(predict(fit, data.frame(column)), y)
    expect_identical(leaf_counts(fit), 2)
  }
})

test_that("integer64 counts by its values, and times whatever their zone or unit", {
  skip_if_not_installed("bit64")
  values <- c(-2^40, -3, NA, 0, 7, 2^33, 2^52)[rep(1:7, 4)]
  y <- seq_along(values) %% 7
  expected <- small_forest(data.frame(x = values), y)
  expect_same_forest(small_forest(data.frame(x = bit64::as.integer64(values)), bit64::as.integer64(y)), expected)

  x <- data.frame(at = as.POSIXct("2020-01-01", "UTC") + 3600 * 1:28, gap = as.difftime(1:28, units = "hours"))
  fit <- small_forest(x, 1:28)
  moved <- x
  attr(moved$at, "tzone") <- "Asia/Tokyo"
  units(moved$gap) <- "mins"
  expect_identical(predict(fit, moved), predict(fit, x))
  expect_input_error(predict(fit, transform(x, at = as.Date(at))), "`at` of `newdata` holds dates")
})

test_that("responses keep their sort, and text sorts in C order", {
  x <- data.frame(x = 1:30)
  expect_identical(levels(predict(small_forest(x, rep(c("b", "B", "a"), 10)), x)), c("B", "a", "b"))
  expect_identical(levels(predict(small_forest(x, x$x > 9), x)), c("FALSE", "TRUE"))
  expect_s3_class(predict(small_forest(x, ordered(x$x > 9)), x), "ordered")
  expect_input_error(small_forest(x, Sys.Date() + 1:30), "`y` must be one vector")
  expect_input_error(small_forest(data.frame(z = I(as.list(1:30))), 1:30), "Column `z` is of type list")
})

test_that("NA as a level is a level, in a predictor and in the response", {
  x <- data.frame(f = addNA(factor(rep(c("a", "b", NA), 10))))
  y <- rep(c(1, 2, 3), 10)
  expect_equal(predict(small_forest(x, y, min_node_size = 1), x[3:1, , drop = FALSE]), c(3, 2, 1))
  expect_identical(predict(small_forest(data.frame(y), x$f), data.frame(y)), x$f)
})

test_that("formulas take `.`, `-` and computed terms", {
  predictors <- function(formula) sort(forest_importance(small_forest(formula, mtcars[1:5]))$variable)
  expect_identical(predictors(mpg ~ . - hp - (cyl + disp)), "drat")
  expect_identical(predictors(log(mpg) ~ cyl * hp + log(disp) - 1), c("cyl", "hp", "log(disp)"))
  expect_identical(predictors(mpg ~ poly(hp, 2)), c("poly(hp, 2).1", "poly(hp, 2).2"))
  expect_input_error(predictors(mpg ~ cyl:hp), "cannot use the term `cyl:hp`")
  expect_input_error(predictors(mpg ~ . - weight), "no column `weight`")
  expect_input_error(predictors(~cyl), "needs a response")
  expect_input_error(predictors(mpg ~ mpg), "no predictors")
})

test_that("terms keep what they learnt, and the constants and functions that they name", {
  fit <- local({
    shift <- 3
    bend <- function(x) sqrt(x + shift)
    small_forest(mpg ~ scale(wt) + poly(disp, 2) + bend(hp) + cut(qsec, c(0, 6 * shift, Inf)), mtcars)
  })
  expect_identical(predict(through_rds(fit), mtcars[3:4, ]), predict(fit, mtcars)[3:4])
})

test_that("a data.table is not changed, and changing it does not change the fit", {
  table <- data.table::as.data.table(mtcars)
  fit <- small_forest(mpg ~ ., table, weights = table$wt)
  kept <- gpu_data(table)
  expect_identical(table, data.table::as.data.table(mtcars))
  data.table::set(table, 1:32, c("mpg", "wt"), 0)
  expect_identical(residuals(fit), residuals(small_forest(mpg ~ ., mtcars, weights = mtcars$wt)))
  expect_identical(predict(fit, kept), predict(fit, mtcars))
  expect_same_forest(add_trees(fit, 1, mtcars), small_forest(mpg ~ ., mtcars, weights = mtcars$wt, trees = 13))
})

test_that("plain columns reach the library without a copy", {
  table <- data.frame(a = runif(10), b = 1:10 + 0L, f = gl(2, 5))
  source <- as_source(table, "x")
  cells <- encode_table(source, learn_schema(source, "x"), "x")$cells
  expect_identical(lapply(cells, data.table::address), lapply(table, data.table::address))
})

test_on_devices("gpu_data() predicts as its table does, also after release and readRDS()", {
  table <- messy_table(100)
  fit <- messy_forest("kind")
  expected <- predict(fit, table, "prob", device = "cpu")
  for (kept in list(gpu_data(table), gpu_data(table[messy_predictors]))) {
    expect_identical(predict(fit, kept, "prob"), expected)
    expect_identical(predict(fit, kept, "prob"), expected)
    expect_identical(zforest_last_run()$seconds[["upload"]], 0)
    zforest_release()
    expect_identical(predict(fit, kept, "prob"), expected)
    expect_identical(predict(fit, through_rds(kept), "prob"), expected)
  }
  expect_identical(as.data.frame(kept), table[messy_predictors])
  expect_output(print(kept), "100 rows, 6 columns")
})

test_on_devices("one gpu_data() serves fits with different formulas and omitted rows", {
  kept <- gpu_data(airquality)
  for (formula in c(Ozone ~ ., Solar.R ~ Wind + Temp, Ozone ~ .)) {
    expected <- small_forest(formula, airquality, na = "omit", device = "cpu")
    expect_same_forest(small_forest(formula, kept, na = "omit"), expected)
  }
})
