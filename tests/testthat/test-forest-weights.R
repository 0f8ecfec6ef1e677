# Weights, against populations whose truth is known. The bags are the same on every device: see test-forest-bags.R.
withr::local_options(zforest.device = "cpu")

coin_flips <- function(n = 2000) {
  withr::local_seed(1)
  y <- stats::rbinom(n, 1, 0.5)
  list(
    x = matrix(stats::runif(4 * n), n), y = y, weights = ifelse(y == 0, 9, 1),
    new = matrix(stats::runif(4000), ncol = 4)
  )
}

test_that("coin flips with the zeros weighted 9 are predicted near a tenth, however rows are drawn", {
  flips <- coin_flips()
  grow <- function(y, ...) gpu_forest(flips$x, y, weights = flips$weights, trees = 40, seed = 1, ...)
  for (way in list(list(), list(replace = FALSE), list(clusters = rep(1:200, 10)))) {
    means <- c(
      mean(predict(do.call(grow, c(list(flips$y), way)), flips$new)),
      mean(predict(do.call(grow, c(list(factor(flips$y)), way)), flips$new, "prob")[, "1"])
    )
    expect_true(all(means > 0.08 & means < 0.19))
  }
  expect_lt(mean(predict(grow(flips$y, min_node_size = "auto"), flips$new)), 0.12)
  whole <- gpu_forest(0 * flips$x, flips$y, weights = flips$weights, replace = FALSE, sample_fraction = 1, trees = 1)
  expect_equal(predict(whole, flips$new[1, ]), stats::weighted.mean(flips$y, flips$weights))
})

test_that("mislabelled rows of a tiny weight do no harm, and no out-of-bag figure sees them", {
  withr::local_seed(1)
  x <- matrix(runif(2000 * 3), ncol = 3)
  new <- matrix(runif(2000 * 3), ncol = 3)
  wrong <- runif(2000) < 0.5
  y <- ifelse(wrong, x[, 3] > 0.5, x[, 1] + x[, 2] > 1)
  fit <- gpu_forest(x, y, weights = ifelse(wrong, 1e-6, 1), trees = 60, seed = 1)
  expect_gt(forest_score(fit, new, y = new[, 1] + new[, 2] > 1), 0.97)
  expect_lt(fit$oob_error, 0.04)
  for (loss in list(NULL, "brier")) {
    found <- forest_importance(fit, "permutation", x, loss = loss)
    expect_lt(abs(found$importance[found$variable == "V3"]), found$importance[1] / 20)
  }
})

test_that("a heavier class is called more often, and its rows stay out of bag", {
  withr::local_seed(1)
  x <- matrix(runif(2000 * 3), ncol = 3)
  for (rare in c(20, 100)) {
    y <- factor(rank(x[, 1] + rnorm(2000, sd = 0.2)) <= rare, labels = c("usual", "rare"))
    fits <- lapply(
      c(1, 10, 100), function(weight) gpu_forest(x, y, class_weights = c(rare = weight), trees = 200, seed = 1)
    )
    calls <- vapply(fits, function(fit) sum(fitted(fit) == "rare"), 0L)
    expect_true(all(diff(calls) > 0))
  }
})

test_that("no weight starves the trees, or a class that is alone in its region", {
  withr::local_seed(1)
  x <- matrix(runif(1000 * 2), ncol = 2)
  y <- x[, 1] + x[, 2]
  for (heavy in c(1e3, 1e12, 1e300)) {
    fit <- gpu_forest(x, y, weights = rep(c(heavy, 1), c(3, 997)), trees = 200, seed = 1)
    expect_gt(forest_score(fit, x, y = y), 0.98)
    expect_false(anyNA(fitted(fit)))
  }
  fit <- gpu_forest(Species ~ ., iris, class_weights = c(virginica = 1e6), trees = 100, seed = 1)
  expect_true(all(fitted(fit)[1:50] == "setosa"))
})

test_that("a case-control sample of flchain gives the cohort's risk", {
  skip_if_not_installed("survival")
  cohort <- subset(survival::flchain, death == 1 | futime >= 5 * 365.25)
  cohort$dead <- cohort$death == 1 & cohort$futime < 5 * 365.25
  found <- rowMeans(vapply(1:5, FUN.VALUE = c(0, 0), function(seed) {
    withr::local_seed(seed)
    held <- runif(nrow(cohort)) < 0.3
    sample <- cohort[!held & (cohort$dead | runif(nrow(cohort)) < 0.15), ]
    fit <- gpu_forest(dead ~ age + sex + kappa + lambda, sample, weights = ifelse(sample$dead, 1, 1 / 0.15))
    risk <- predict(fit, cohort[held, ], "prob")[, "TRUE"]
    c(mean(risk), mean((risk - cohort$dead[held])^2))
  }))
  expect_lt(found[1], 0.19)
  expect_lt(found[2], 0.095)
})

test_that("out-of-bag figures are weighted", {
  withr::local_pdf(NULL)
  table <- messy_table(200)
  weights <- rep(c(0, 1, 2, 7), 50)
  numbers <- messy_forest("amount", table, weights = weights, trees = 150)
  expect_equal(numbers$oob_error, weighted.mean(residuals(numbers)^2, weights))
  expect_equal(plot(numbers)$error[150], numbers$oob_error)
  expect_equal(summary(numbers)$baseline, c(cov.wt(table["amount"], weights, method = "ML")$cov))
  expect_equal(forest_score(numbers), 1 - numbers$oob_error / summary(numbers)$baseline)

  classes <- messy_forest("kind", table, weights = weights, class_weights = c(small = 3), trees = 150)
  weights <- weights * ifelse(table$kind == "small", 3, 1)
  expect_equal(classes$oob_error, weighted.mean(fitted(classes) != table$kind, weights))
  expect_equal(c(summary(classes)$confusion), c(xtabs(weights ~ table$kind + fitted(classes))))
  expect_output(print(classes), "200 rows with weights")
})

test_that("the unit of the weights does not matter", {
  table <- messy_table(200)
  weights <- rep(c(1, 3, 9, 200), c(100, 60, 38, 2))
  expected <- messy_forest("amount", table, weights = weights)
  for (unit in c(0.1, 1e-200, 1e200)) {
    expect_identical(messy_forest("amount", table, weights = unit * weights)$forest, expected$forest)
  }
})

test_that("a column gives weights, counts or clusters, by its bare or quoted name, and is then no predictor", {
  table <- cbind(mtcars[1:4], share = rep(1:4, 8))
  for (name in c("weights", "counts", "clusters")) {
    grow <- function(value, ...) eval(as.call(c(quote(small_forest), list(...), stats::setNames(list(value), name))))
    expected <- grow(table$share, mpg ~ ., mtcars[1:4])
    for (value in list(quote(share), "share")) {
      expect_same_forest(grow(value, mpg ~ ., table), expected)
      expect_same_forest(grow(value, mpg ~ ., gpu_data(table)), expected)
      expect_same_forest(grow(value, as.matrix(table[-1]), table$mpg), expected)
    }
    expect_input_error(grow("shares", mpg ~ ., table), paste0("`", name, "` names no column.*`shares`"))
    expect_input_error(grow(quote(shares), mpg ~ ., table), paste0("`", name, "` cannot be read.*shares"))
    expect_input_error(grow(quote(2 * share), mpg ~ ., table), "Only a name by itself")
  }
  fit <- small_forest(mpg ~ wt + share, cbind(mtcars, table["share"]), weights = share)
  expect_identical(fit$schema$names, c("wt", "share"))
  # A function of that name is not what was meant.
  names(table)[5] <- "weights"
  expect_identical(small_forest(mpg ~ ., table, weights = weights)$weights, as.double(table$weights))
})

test_that("a bare name that the caller has too is the caller's, with a warning if they differ", {
  table <- cbind(mtcars[1:4], share = rep(1:4, 8))
  share <- table$share
  expect_same_forest(
    expect_silent(small_forest(mpg ~ ., table, weights = share)), small_forest(mpg ~ ., table, weights = c(share))
  )
  expect_false("share" %in% small_forest(mpg ~ ., table, clusters = share)$schema$names)
  share <- rev(share)
  fit <- with_one_warning(small_forest(mpg ~ ., table, weights = share), "`weights = \"share\"`")
  expect_same_forest(fit, small_forest(mpg ~ ., table, weights = c(share)))
})

test_that("new rows and a new batch take their weights from the fit's column", {
  table <- cbind(mtcars[1:4], share = rep(1:4, 8))
  fit <- small_forest(mpg ~ ., table, weights = share)
  errors <- abs(predict(fit, table) - table$mpg)
  expect_equal(forest_score(fit, table, metric = "mae"), weighted.mean(errors, table$share))
  expect_equal(forest_score(fit, table[1:4], metric = "mae"), mean(errors))
  expect_equal(forest_score(fit, table, metric = "mae", weights = cyl), weighted.mean(errors, table$cyl))
  expect_identical(
    add_trees(fit, 3, table, new_batch = TRUE)$forest, small_forest(mpg ~ ., table, weights = share, trees = 15)$forest
  )
})

test_that("weighted house values are within 3% of the error that weights as mass give", {
  houses <- real_table("california")
  held <- seq_len(nrow(houses)) %% 5 == 0
  errors <- vapply(list(gpu_forest, mass_forest), FUN.VALUE = 0, function(grow) {
    fit <- grow(median_house_value ~ ., houses[!held, ], weights = houses$households[!held], trees = 200, seed = 1)
    forest_score(fit, houses[held, ], metric = "rmse", weights = "households")
  })
  expect_lt(errors[1], 1.03 * errors[2])
})
