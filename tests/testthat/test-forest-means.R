# Three responses on different scales, for the predictors of growth_table().
three_responses <- function(data) cbind(amount = data$amount, count = 1000 * data$count, weight = data$weights / 50)

pair_table <- function(rows, seed = 1) {
  table <- messy_table(rows, seed)
  table$other <- 100 * (table$noise + table$flag)
  table
}

pair_forest <- function(table = pair_table(200), ...) messy_forest("cbind(amount, other)", table, ...)

test_on_devices("splits and leaves follow the rules, in small and large nodes, with and without weights", {
  small <- growth_table(test_size(400, 150))
  expect_tree_follows_rules(small$x, three_responses(small))
  expect_tree_follows_rules(small$x, three_responses(small), small$weights, min_leaf_size = 3)
  large <- growth_table(7000)
  expect_tree_follows_rules(large$x, three_responses(large), max_depth = 3)
  expect_tree_follows_rules(large$x, three_responses(large), large$weights, max_depth = 3)
})

test_that("both backends grow the same forest of several responses, and use it alike", {
  skip_without_gpu()
  small <- growth_table(300)
  large <- growth_table(5000)
  cases <- list(
    list(cbind(small$x, group = small$group), three_responses(small)),
    list(small$x, three_responses(small), weights = floor(3 * small$weights), max_leaves = 9),
    list(small$x, outer(small$amount, 1:64, function(amount, j) sin(amount * j)), max_depth = 3),
    list(cbind(large$x, label = large$label), three_responses(large), mtry = 4, max_depth = 4),
    list(large$x, three_responses(large)[, 1:2], weights = large$weights, max_depth = 3)
  )
  for (case in cases) {
    results <- lapply(c("gpu", "cpu"), function(device) {
      withr::local_options(zforest.device = device)
      fit <- do.call(mass_forest, c(case, trees = 2, seed = 1))
      rows <- case[[1]][1:50, ]
      list(
        fit[c("forest", "oob", "oob_error", "importance")], predict(fit, rows), predict(fit, rows, "trees"),
        forest_importance(fit, "permutation", case[[1]]), partial_dependence(fit, "smooth", rows, points = 3)
      )
    })
    expect_true(identical(results[[1]], results[[2]]))
  }
})

test_that("the backends agree for every number of responses and size of node that has a search of its own", {
  skip_without_gpu()
  for (rows in c(30, 500, 5000)) {
    data <- growth_table(rows)
    for (responses in c(2, 4, 5, 6, 33)) {
      y <- outer(data$amount, seq_len(responses), function(amount, j) (amount * j) %% 7)
      for (weights in list(NULL, data$weights)) {
        grow <- function(device) {
          mass_forest(data$x, y, trees = 1, mtry = 4, max_depth = 2, weights = weights, seed = 1, device = device)
        }
        expect_same_forest(grow("gpu"), grow("cpu"))
      }
    }
  }
})

# Only with many trees does a warp split several small nodes in turn. Importance shows the last bit of each score.
test_that("the backends agree on the importances of many small weighted trees", {
  skip_without_gpu()
  for (rows in c(30, 300)) {
    data <- growth_table(rows)
    grow <- function(device) {
      mass_forest(
        data$x, three_responses(data),
        weights = data$weights, trees = if (gpu_is_emulated()) 4 else 2000, seed = 1, device = device
      )
    }
    expect_same_forest(grow("gpu"), grow("cpu"))
  }
})

test_on_devices("predictions are the means of the leaves that forest_tree() shows", {
  table <- pair_table(30, seed = 2)
  fit <- pair_forest(trees = 3)
  each <- predict(fit, table, "trees")
  expect_identical(dimnames(each), list(NULL, NULL, c("amount", "other")))
  for (tree in 1:3) {
    nodes <- forest_tree(fit, tree)
    expect_identical(predict(fit, table, "leaf")[, tree], walk_nodes(nodes, table))
    expect_equal(each[, tree, ], nodes$prediction[walk_nodes(nodes, table), ])
  }
  expect_equal(predict(fit, table), apply(each, c(1, 3), mean))
  expect_identical(predict(fit, table[7, ]), predict(fit, table)[7, , drop = FALSE])
  expect_identical(dim(predict(fit, table[0, ])), c(0L, 2L))
  expect_identical(dim(predict(fit, table[0, ], "trees")), c(0L, 3L, 2L))
  expect_match(forest_dot(fit, max_depth = Inf), "amount: [0-9.]+\\\\nother: ")
})

test_that("the out-of-bag error is the mean standardised squared error, after every tree", {
  withr::local_pdf(NULL)
  table <- pair_table(200)
  y <- cbind(amount = table$amount, other = table$other)
  fit <- pair_forest(table, trees = 5)
  votes <- predict(fit, table, "trees") * c(ifelse(plain_out_of_bag(fit), 1, NA))
  after <- function(trees) apply(votes[, seq_len(trees), , drop = FALSE], c(1, 3), mean, na.rm = TRUE)
  error <- function(trees) mean(colMeans((after(trees) - y)^2, na.rm = TRUE) / apply(y, 2, var))
  expect_equal(fitted(fit), after(5))
  expect_equal(residuals(fit), y - after(5))
  expect_equal(fit$oob_error, error(5), tolerance = 1e-6)
  expect_equal(plot(fit)$error, vapply(1:5, error, 0), tolerance = 1e-6)
})

test_on_devices("importance is in standardised units", {
  y <- cbind(mtcars$mpg, mtcars$disp)
  fit <- small_forest(mtcars[4:7], y, replace = FALSE, sample_fraction = 1)
  left <- apply((predict(fit, mtcars, "trees") - c(y[, rep(1:2, each = fit$trees)]))^2, 3, sum) / fit$trees
  expect_equal(sum(forest_importance(fit)$importance), mean(31 - left / apply(y, 2, var)), tolerance = 1e-5)

  table <- pair_table(test_size(1000, 300))
  fit <- pair_forest(table, trees = test_size(30, 10))
  loss <- function(data) {
    each <- predict(fit, data, "trees", device = "cpu")
    part <- function(name) mean(((each[, , name] - table[[name]])^2)[plain_out_of_bag(fit)]) / var(table[[name]])
    (part("amount") + part("other")) / 2
  }
  withr::local_seed(1)
  rise <- mean(replicate(5, loss(transform(table, noise = sample(noise))))) - loss(table)
  found <- forest_importance(fit, "permutation", table)
  expect_equal(found$importance[found$variable == "noise"], rise, tolerance = 0.15)
})

test_on_devices("the responses' units do not matter, however far apart", {
  data <- growth_table(test_size(400, 120))
  y <- three_responses(data)
  fit <- small_forest(data$x, y, min_leaf_size = 5)
  in_units <- function(values, units) t(t(values) * units)
  powers <- 2^c(-700, 40, 700)
  exact <- small_forest(data$x, in_units(y, powers), min_leaf_size = 5)
  expect_same_forest(exact, fit)
  expect_identical(predict(exact, data$x), in_units(predict(fit, data$x), powers))
  expect_equal(summary(exact)$rmse / powers, summary(fit)$rmse)
  expect_silent(forest_importance(exact))

  units <- c(1e-12, 1e12, -3)
  mixed <- small_forest(data$x, in_units(y, units), min_leaf_size = 5)
  expect_equal(in_units(predict(mixed, data$x), 1 / units) / predict(fit, data$x), y^0, tolerance = 1e-6)
  expect_equal(mixed$oob_error, fit$oob_error, tolerance = 1e-6)
})

test_on_devices("a constant response is predicted, and leaves the splits to the others", {
  data <- growth_table(120)
  fit <- small_forest(data$x, cbind(a = data$amount, b = 7, c = 0), min_leaf_size = 5)
  alone <- small_forest(data$x, data$amount, min_leaf_size = 5)
  expect_equal(predict(fit, data$x), cbind(a = predict(alone, data$x), b = 7, c = 0))
  expect_equal(fit$oob_error, alone$oob_error / var(data$amount) / 3, tolerance = 1e-6)
  expect_identical(summary(fit)$r_squared[-1], c(b = 1, c = 1))

  flat <- small_forest(data$x, cbind(a = rep(2, 120), b = 7))
  expect_identical(c(flat$oob_error, unique(leaf_counts(flat))), c(0, 1))
  expect_output(print(small_forest(data$x[1, ], cbind(1, 2))), "No out-of-bag error")
})

test_that("a row that lacks one response is a missing row, and a row of weight 0 has no say", {
  formula <- cbind(Ozone, Solar.R) ~ .
  expect_input_error(cpu_forest(formula, airquality), "missing in 42 rows, first in row 5")
  fit <- cpu_forest(formula, airquality, na = "omit")
  complete <- complete.cases(airquality)
  expect_same_forest(fit, cpu_forest(formula, airquality[complete, ]))
  expect_identical(complete.cases(residuals(fit)), complete)
  expect_identical(forest_score(fit, airquality), forest_score(fit, airquality[complete, ]))
  expect_same_forest(add_trees(fit, 2, airquality), cpu_forest(formula, airquality, na = "omit", trees = 22))

  weigh <- function(table) pair_forest(table, weights = c(0, rep(1:2, length.out = 199)))
  table <- pair_table(200)
  expect_same_forest(weigh(transform(table, amount = replace(amount, 1, 1e200))), weigh(table))
})

test_that("responses are named by their columns or their terms, and matched by name", {
  names_of <- function(...) colnames(predict(cpu_forest(...), mtcars))
  x <- mtcars[2:4]
  expect_identical(names_of(cbind(log(mpg), time = qsec, wt) ~ hp, mtcars), c("log(mpg)", "time", "wt"))
  expect_identical(names_of(x, cbind(mtcars$mpg, mtcars$wt)), c("y1", "y2"))
  expect_identical(names_of(x, cbind(a = mtcars$mpg, a = mtcars$wt)), c("a", "a.1"))
  expect_identical(predict(cpu_forest(cbind(mpg) ~ hp, mtcars), x), predict(cpu_forest(mpg ~ hp, mtcars), x))

  first <- gpu_forest(cbind(mpg, wt) ~ hp, mtcars, trees = 2, device = "cpu")
  expect_identical(colnames(fitted(update(first, cbind(qsec, wt) ~ . + cyl))), c("qsec", "wt"))

  y <- mtcars[c("mpg", "wt")]
  fit <- cpu_forest(x, y)
  expect_same_forest(fit, cpu_forest(x, as.matrix(y)))
  expect_same_forest(fit, cpu_forest(x, data.table::as.data.table(y)))
  expect_same_forest(fit, cpu_forest(cbind(mpg, wt) ~ cyl + disp + hp, gpu_data(mtcars, device = "cpu")))
  expected <- mean(1 - colSums((predict(fit, x) - y)^2) / (31 * sapply(y, var)))
  for (given in list(y, mtcars[11:1], as.matrix(y)[, 2:1], unname(as.matrix(y)))) {
    expect_equal(forest_score(fit, x, y = given), expected)
  }
})

test_that("each response keeps its unit", {
  skip_if_not_installed("units")
  y <- data.frame(mpg = mtcars$mpg, weight = units::set_units(mtcars$wt, "t", mode = "standard"))
  fit <- cpu_forest(mtcars[2:4], y)
  in_kilograms <- transform(y, weight = units::set_units(weight, "kg", mode = "standard"))
  expect_equal(forest_score(fit, mtcars, y = in_kilograms), forest_score(fit, mtcars, y = y))
  bound <- cpu_forest(cbind(mpg, weight) ~ ., cbind(y, mtcars[2:4]))
  expect_equal(forest_score(bound, cbind(in_kilograms, mtcars[2:4])), forest_score(fit, mtcars, y = y))
})

test_that("each term of cbind() is read as it would be alone", {
  skip_if_not_installed("bit64")
  plain <- data.frame(x = 1:40, a = sin(1:40), b = 40:1)
  expected <- cpu_forest(cbind(a, b) ~ x, plain)
  wide <- transform(plain, b = bit64::as.integer64(b))
  expect_same_forest(cpu_forest(cbind(a, b) ~ x, wide), expected)
  expect_same_forest(cpu_forest(base::cbind(a, b, deparse.level = 2) ~ x, wide), expected)
  expect_identical(forest_score(expected, wide), forest_score(expected, plain))

  coded <- plain
  coded$b <- structure(replace(plain$b, 3, -9L), na_values = -9L, class = "haven_labelled_spss")
  expect_input_error(cpu_forest(cbind(a, b) ~ x, coded), "missing in 1 row, first in row 3")

  plain$both <- cbind(u = plain$a, v = plain$b)
  expect_identical(colnames(fitted(cpu_forest(cbind(both, w = -a) ~ x, plain))), c("u", "v", "w"))
  expect_input_error(cpu_forest(cbind(a, factor(b)) ~ x, plain), "factor\\(b\\)\"\\]` must hold numbers")
  expect_input_error(cpu_forest(cbind(a, text = paste("no.", b)) ~ x, plain), "\"text\"\\]` must hold numbers")
  expect_input_error(cpu_forest(cbind(a, 1:4) ~ x, plain), "`1:4` must give one value for each")
  expect_input_error(cpu_forest(cbind(a, typo) ~ x, plain), "no column `typo`")
})

test_that("the terms of cbind() keep what they learnt from the training rows", {
  fit <- cpu_forest(cbind(a = scale(mpg), wt, c = qsec - mean(qsec)) ~ hp, mtcars)
  y <- with(mtcars, cbind(a = c(scale(mpg)), wt, c = qsec - mean(qsec)))
  expect_equal(forest_score(through_rds(fit), mtcars[1:9, ]), forest_score(fit, mtcars[1:9, ], y = y[1:9, ]))
  expect_warning(cpu_forest(cbind(mpg, rank(wt)) ~ hp, mtcars), "`rank\\(wt\\)` in one row depends")
})

test_that("bad responses, and what several responses do not support, get an error that says so", {
  x <- mtcars[2:4]
  y <- cbind(a = mtcars$mpg, b = mtcars$wt)
  expect_input_error(cpu_forest(x, y[-1, ]), "31 rows for 32 rows")
  expect_input_error(cpu_forest(x, replace(y, 35, Inf)), "\"b\"\\]` is infinite in row 3")
  expect_input_error(cpu_forest(x, matrix(1, 32, 65)), "65 responses")
  expect_input_error(cpu_forest(x, array(1, c(32, 2, 2))), "a matrix of numbers")
  expect_input_error(cpu_forest(x, cbind(y, "text")), "must hold numbers")
  expect_input_error(cpu_forest(iris[1:2], iris[4:5]), "Species.* must hold numbers")
  expect_input_error(cpu_forest(cbind(Petal.Width, Species) ~ ., iris), "\"Species\"\\]` must hold numbers")
  expect_input_error(cpu_forest(x, y, criterion = "poisson"), "`criterion` must be one of \"mse\"")
  expect_input_error(cpu_forest(x, y, quantiles = TRUE), "of one column")
  expect_input_error(cpu_forest(x, y, balance = TRUE), "with classes")

  fit <- cpu_forest(x, y)
  expect_input_error(quantize_forest(fit), "of one column")
  expect_input_error(predict(fit, x, "prob"), "classifies")
  expect_input_error(predict(fit, x, "quantile"), "of one response")
  expect_input_error(forest_tree(fit, shares = TRUE), "classifies")
  for (other in list(mtcars$mpg, matrix(1, 32, 3))) {
    expect_input_error(forest_score(fit, x, y = other), "2 columns of numbers")
  }
  expect_input_error(forest_score(fit, x, y = mtcars[1:2]), "no column `a`, `b`")
  expect_input_error(forest_score(cpu_forest(x, y[, 1]), x, y = y), "must hold numbers")
})

test_that("survival times are not taken for two responses", {
  skip_if_not_installed("survival")
  expect_s3_class(cpu_forest(survival::Surv(time, status) ~ age, survival::lung), "gpu_survival_forest")
  expect_input_error(cpu_forest(cbind(survival::Surv(time, status), sex) ~ age, survival::lung), "must hold numbers")
  visits <- survival::lung
  visits$visit <- survival::Surv2(visits$time, visits$status - 1)
  expect_input_error(cpu_forest(cbind(visit, sex) ~ age, visits), "must hold numbers")
})

test_on_devices("trees are added on the training data, or on a batch of a like size", {
  table <- pair_table(100)
  fit <- pair_forest(table, trees = 3)
  expect_same_forest(add_trees(through_rds(fit), 2, table), pair_forest(table, trees = 5))
  expect_input_error(add_trees(fit, 1, transform(table, other = -other)), "was fitted on")

  batch <- transform(table, amount = 50, other = 3000)
  more <- add_trees(fit, 1, batch, new_batch = TRUE)
  expect_equal(predict(more, table), t(3 * t(predict(fit, table)) + c(50, 3000)) / 4)
  expect_input_error(add_trees(fit, 1, transform(table, amount = 1e12), new_batch = TRUE), "`amount` is a million")
})

test_that("workers grow the same forest of several responses", {
  skip_if_not_installed("future")
  old <- future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(old))
  expect_same_forest(pair_forest(across = "future"), pair_forest())
})

test_that("print() and summary() describe each response, in one screen", {
  fit <- pair_forest()
  found <- summary(fit)
  expect_equal(found$rmse, sqrt(colMeans(residuals(fit)^2, na.rm = TRUE)))
  expect_equal(mean(found$r_squared), forest_score(fit))
  expect_equal(found$baseline, 1, tolerance = 0.02)
  expect_output(print(found), "regression of 2 responses.*standardised squared error.*amount.*other.*residuals")
  expect_lt(length(capture.output(print(cpu_forest(mtcars, outer(mtcars$mpg, 1:64, `%%`))))), 24)
})

test_that("responses that share a signal are learnt better together than apart", {
  withr::local_seed(1)
  x <- matrix(runif(2000 * 8), ncol = 8)
  truth <- outer(sign(x[, 1] - 0.5) + sign(x[, 2] - 0.3), c(1, -1, 10, 1000))
  y <- truth + rnorm(length(truth)) * rep(2 * c(1, 1, 10, 1000), each = 2000)
  train <- 1:600
  grow <- function(y) gpu_forest(x[train, ], y, trees = 100, mtry = 4, min_leaf_size = 10, seed = 1, device = "cpu")
  misfit <- function(predicted) colMeans((predicted - truth[-train, ])^2) / apply(truth, 2, var)
  together <- misfit(predict(grow(y[train, ]), x[-train, ], device = "cpu"))
  apart <- misfit(sapply(1:4, function(j) predict(grow(y[train, j]), x[-train, ], device = "cpu")))
  expect_lt(max(together), 0.15)
  expect_lt(mean(together), mean(apart))
  chosen <- select_features(x[train, ], y[train, ], 2, trees = 50, seed = 1, device = "cpu")
  expect_setequal(chosen$selected, c("V1", "V2"))
})
