test_on_devices("a formula, a data frame, a matrix and gpu_data() give one forest, the CPU's", {
  expected <- small_forest(Species ~ ., iris, device = "cpu", threads = 1)
  expect_same_forest(small_forest(Species ~ ., iris), expected)
  expect_identical(substr(zforest_last_run()$device, 1, 3), device)
  expect_same_forest(small_forest(iris[1:4], iris$Species), expected)
  expect_same_forest(small_forest(as.matrix(iris[1:4]), as.character(iris$Species)), expected)
  expect_same_forest(small_forest(gpu_data(iris[1:4]), iris$Species), expected)
  expect_same_forest(iris |> gpu_data() |> small_forest(Species ~ .), expected)
})

test_that("the defaults follow the number of columns and the response", {
  x <- matrix(runif(20 * 30), 20)
  shown <- c("mtry", "min_node_size", "sample_fraction", "criterion")
  expect_equal(unname(small_forest(x, gl(2, 10))$options[shown]), list(5, 1, 1, "gini"))
  expect_equal(unname(small_forest(x, 1:20, replace = FALSE)$options[shown]), list(10, 5, 0.632, "mse"))
  expect_identical(gpu_forest(x[, 1:4], 1:20)$options$mtry, 2L)
})

test_that("the seed comes from R's generator, unless it is given", {
  grow <- function(seed) withr::with_seed(seed, gpu_forest(mpg ~ ., mtcars, trees = 5))
  expect_identical(grow(1)$forest, grow(1)$forest)
  expect_false(identical(grow(1)$forest, grow(2)$forest))
  withr::local_seed(3)
  state <- .Random.seed
  expect_identical(gpu_forest(mpg ~ ., mtcars, trees = 5, seed = grow(1)$options$seed)$forest, grow(1)$forest)
  expect_identical(.Random.seed, state)
})

test_on_devices("out-of-bag predictions average the trees that did not draw the row", {
  table <- messy_table(120)
  # A tree of full depth repeats the response of just those rows that it drew.
  fit <- small_forest(amount ~ . - kind, table, min_node_size = 1)
  each <- predict(fit, table, "trees")
  each[abs(each - table$amount) < 1e-9] <- NA
  expected <- rowMeans(each, na.rm = TRUE)
  expect_equal(predict(fit), replace(expected, is.nan(expected), NA))
  expect_equal(fit$oob_error, mean((expected - table$amount)^2, na.rm = TRUE))
  expect_identical(fitted(fit), predict(fit))
  expect_equal(residuals(fit), table$amount - fitted(fit))
})

test_on_devices("rows without a response are refused or omitted, and padded", {
  expect_input_error(small_forest(Ozone ~ ., airquality), "`Ozone` is missing in 37 rows, first in row 5")
  fit <- small_forest(Ozone ~ ., airquality, na = "omit")
  known <- !is.na(airquality$Ozone)
  expected <- small_forest(Ozone ~ ., airquality[known, ], device = "cpu")
  expect_same_forest(fit, expected)
  expect_identical(fitted(fit), replace(rep(NA_real_, 153), known, fitted(expected)))
  expect_identical(c(nobs(fit), length(residuals(fit))), c(116L, 153L))
})

test_on_devices("the size arguments bound the trees", {
  table <- messy_table(200)
  grow <- function(...) small_forest(amount ~ . - kind, table, ..., trees = 2, replace = FALSE, sample_fraction = 1)
  expect_identical(leaf_counts(grow(max_depth = 2)), c(4, 4))
  expect_identical(leaf_counts(grow(max_leaves = 7)), c(7, 7))
  expect_identical(leaf_counts(grow(min_node_size = 200)), c(1, 1))
  expect_gte(min(table(predict(grow(min_leaf_size = 15), table, "leaf")[, 1])), 15)
})

test_on_devices("max_leaves makes the best splits first", {
  x <- data.frame(x = 1:80)
  # After the middle, the step of 10 on the right gains more than the step of 1 on the left.
  y <- rep(c(0, 1, 100, 110), each = 20)
  fit <- small_forest(x, y, trees = 1, max_leaves = 3, replace = FALSE, sample_fraction = 1)
  expect_equal(predict(fit, x), rep(c(0.5, 0.5, 100, 110), each = 20))
})

test_on_devices("each criterion makes the split that it scores best", {
  best_threshold <- function(x, y, impurity) {
    which.min(vapply(x[-1] - 1, function(at) impurity(y[x <= at]) + impurity(y[x > at]), 0)) + 0.5
  }
  by_shares <- function(f) function(y) length(y) * sum(f(prop.table(table(as.character(y)))))
  withr::local_seed(4)
  x <- 1:90
  counts <- rpois(90, (x / 20)^3)
  classes <- cut(x + rnorm(90, sd = 25), 3)
  root_of_spread <- function(p) sqrt(p * (1 - p))
  cases <- list(
    list("mse", counts, function(y) sum((y - mean(y))^2)),
    list("poisson", counts, function(y) if (any(y > 0)) -sum(y) * log(mean(y)) else 0),
    list("gini", classes, by_shares(function(p) p * (1 - p))),
    list("entropy", classes, by_shares(function(p) -p * log(p))),
    list(root_of_spread, classes, by_shares(root_of_spread))
  )
  for (case in cases) {
    fit <- small_forest(
      data.frame(x), case[[2]],
      criterion = case[[1]], trees = 1, max_depth = 1, replace = FALSE, sample_fraction = 1
    )
    expect_identical(forest_tree(fit)$threshold[1], best_threshold(x, case[[2]], case[[3]]))
  }
})

test_on_devices("p * (1 - p) as a function scores as Gini does", {
  skip_on_emulator()
  table <- messy_table(1500)
  gini <- small_forest(kind ~ . - amount, table, trees = 100)
  own <- small_forest(kind ~ . - amount, table, trees = 100, criterion = function(p) p * (1 - p))
  expect_lt(abs(own$oob_error - gini$oob_error), 0.01)
  expect_equal(forest_importance(own), forest_importance(gini), tolerance = 0.02)
})

test_on_devices("balance and class weights raise the recall of a 2% class by 15 points", {
  skip_on_emulator()
  withr::local_seed(1)
  y <- factor(ifelse(runif(20000) < 0.02, "rare", "usual"))
  x <- matrix(rnorm(20000 * 6), ncol = 6) + outer(y == "rare", c(1.5, 1.2, 1, 0, 0, 0))
  train <- seq_len(10000)
  recall <- function(...) {
    mean(predict(small_forest(x[train, ], y[train], trees = 60, ...), x[-train, ][y[-train] == "rare", ]) == "rare")
  }
  plain <- recall()
  expect_gt(recall(balance = TRUE), plain + 0.15)
  expect_gt(recall(class_weights = c(usual = 1, rare = 49), min_leaf_size = 10), plain + 0.15)
})

test_on_devices("class weights go by name, and multiply the rows' weights", {
  weights <- rep(1:2, 75)
  fit <- small_forest(Species ~ ., iris, weights = weights, class_weights = c(virginica = 4, setosa = 2))
  expect_same_forest(fit, small_forest(Species ~ ., iris, weights = weights * rep(c(2, 1, 4), each = 50)))
})

test_that("bad arguments are named", {
  grow <- function(...) gpu_forest(Species ~ ., iris, ...)
  for (name in c("ntree", "num.trees", "n_estimators")) {
    expect_input_error(do.call(grow, stats::setNames(list(5), name)), "Did you mean `trees`")
  }
  bad <- list(
    trees = 0, trees = 1e7, mtry = 5, mtry = 1.5, min_node_size = NA, min_leaf_size = 0, max_depth = -1, max_leaves = 0,
    replace = NA, sample_fraction = 0, sample_fraction = 2, weights = 1:2, class_weights = 1:3, balance = "yes",
    class_weights = c(rose = 2), criterion = "mse", criterion = log, criterion = function(p) stop("no"),
    quantiles = TRUE, na = "drop", seed = 0.5, device = "tpu", threads = 0, across = "mpi", gpu_trees = -1
  )
  for (index in seq_along(bad)) expect_input_error(do.call(grow, bad[index]), names(bad)[index])
  expect_input_error(gpu_forest(mpg ~ ., mtcars, balance = TRUE), "`balance` needs a response with classes")
  expect_input_error(gpu_forest(I(-mpg) ~ ., mtcars, criterion = "poisson"), "not negative")
  expect_input_error(gpu_forest(iris), "Give a formula and its data")
  expect_input_error(gpu_forest(Species ~ ., iris[0, ]), "no row")
})

test_that("print() and summary() set the error beside guessing", {
  fit <- gpu_forest(Species ~ ., iris[1:140, ], trees = 50, seed = 1)
  expect_output(print(fit), "Out-of-bag error: [0-9.]+% \\(always guessing \"setosa\": 64.3%\\).*Recall by class")
  found <- summary(fit)
  confusion <- table(observed = iris$Species[1:140], predicted = fitted(fit))
  expect_identical(found$confusion, confusion)
  expect_equal(found$recall, diag(confusion) / rowSums(confusion))
  expect_output(print(found), "confusion matrix.*Petal")
  expect_equal(residuals(fit), 1 - predict(fit, type = "prob")[cbind(1:140, iris$Species[1:140])])

  fit <- gpu_forest(mpg ~ ., mtcars, trees = 50, seed = 1)
  expect_output(print(summary(fit)), "always guessing the mean: 35.19.*residuals")
  expect_equal(forest_score(fit), 1 - fit$oob_error / mean((mtcars$mpg - mean(mtcars$mpg))^2))
})

test_that("update() fits again with other arguments or terms", {
  fit <- gpu_forest(mpg ~ ., mtcars, trees = 5, seed = 1)
  expect_same_forest(update(fit, mtry = 1), gpu_forest(mpg ~ ., mtcars, trees = 5, seed = 1, mtry = 1))
  expect_same_forest(update(fit, log(.) ~ . - wt), gpu_forest(log(mpg) ~ . - wt, mtcars, trees = 5, seed = 1))
  anonymous <- do.call(gpu_forest, list(mpg ~ ., mtcars, trees = 5))
  expect_input_error(update(anonymous, mtry = 1), "`data` came from")
})

test_that("the progress bar opens after two seconds, and closes with the call", {
  report <- progress_reporter()
  report(0.1)
  expect_null(progress_state$bar)
  environment(report)$started <- -10
  suppressMessages(native({
    report(0.5)
    expect_identical(cli::cli_progress_num(), 1L)
  }))
  expect_identical(cli::cli_progress_num(), 0L)
})
