test_on_devices("gpu_scale() finds base R's means and deviations", {
  withr::local_seed(1)
  x <- data.frame(a = 1e9 + rnorm(1300), b = c(NA, rpois(1299, 4)), f = gl(2, 650), one = 0.1)
  x$huge <- 1e300 * runif(1300)
  scaler <- gpu_scale(x)
  expect_identical(scaler, gpu_scale(x, device = "cpu", threads = 1))
  expect_equal(as.list(scaler$mean), lapply(x[-3], mean, na.rm = TRUE))
  expect_equal(as.list(scaler$sd), list(a = sd(x$a), b = sd(x$b, TRUE), one = 0, huge = sd(x$huge / 1e300) * 1e300))
  found <- predict(scaler, rev(x))
  expect_equal(found$b, as.vector(scale(x$b)))
  expect_identical(found[c("f", "one")], data.frame(f = x$f, one = 0))
  numbers <- as.matrix(iris[1:4])
  expect_equal(predict(gpu_scale(numbers), numbers), scale(numbers)[, ])
  expect_input_error(gpu_scale(data.frame(a = c(1, Inf, 2))), "`a` holds infinite")
  expect_input_error(predict(scaler, x[-1]), "no column `a`")
})

test_on_devices("select_features() finds an XOR pair among noise", {
  skip_on_emulator()
  withr::local_seed(1)
  x <- as.data.frame(matrix(runif(1500 * 30), ncol = 30))
  chosen <- select_features(x, xor(x$V4 > 0.5, x$V21 > 0.5), 2, trees = 60, seed = 1)
  expect_setequal(chosen$selected, c("V4", "V21"))
  expect_identical(predict(chosen, rev(x)), x[chosen$selected])
  expect_identical(predict(chosen, unname(as.matrix(x))), unname(as.matrix(x[chosen$selected])))
  expect_output(print(chosen), "2 of 30 columns")
  expect_input_error(select_features(x, x$V1, 31), "`n` must be at most 30")
})

test_that("lag_features() goes by group and time, and keeps the rows' order", {
  data <- data.frame(id = c("b", "a", "a", "b", "a", "a"), t = c(2, 4, 1, 1, 3, 2), v = c(20, 4, 1, 10, 3, 2))
  expected <- cbind(data, v_lag1 = c(10, 3, NA, NA, 2, 1), v_mean2 = c(NA, 2.5, NA, NA, 1.5, NA))
  expect_identical(lag_features(data, "v", 1, 2, by = "id", order_by = "t"), expected)
  table <- data.table::as.data.table(data)
  expect_equal(lag_features(table, "v", 1, 2, by = "id", order_by = "t"), data.table::as.data.table(expected))
  expect_named(table, names(data))
  expect_named(lag_features(data[0, ], "v", 1, 2, by = "id", order_by = "t"), names(expected))
  expect_input_error(lag_features(data, "v", 0), "only the past")
  expect_input_error(lag_features(data, "v", 1, order_by = "t"), "same time")
  expect_input_error(lag_features(data, "w", 1), "no column `w`")
})

test_that("no lagged feature sees its own row, a later one or another group", {
  withr::local_seed(1)
  data <- data.frame(id = sample(c(1:3, NA), 200, TRUE), t = sample(200), v = rnorm(200))
  features <- function(data) lag_features(data, "v", c(1, 4), c(1, 7), by = "id", order_by = "t")[-(1:3)]
  expected <- features(data)
  for (row in sample(200, 25)) {
    hidden <- data$t >= data$t[row] | !data$id %in% data$id[row]
    expect_identical(features(transform(data, v = ifelse(hidden, Inf, v)))[row, ], expected[row, ])
  }
})
