# Which rows the trees draw: by weight, by count and by cluster.

bag_table <- function(n = 300) {
  data <- growth_table(n)
  c(
    data,
    list(skewed = ifelse(seq_len(n) %% 10 == 0, 0, exp(5 * data$weights)), cluster = floor(60 * fixed_uniform(n, 11)))
  )
}

# Every way to draw.
bag_cases <- function(data = bag_table()) {
  ways <- expand.grid(
    weighted = c(FALSE, TRUE), clustered = c(FALSE, TRUE), replace = c(TRUE, FALSE), balance = c(FALSE, TRUE)
  )
  .mapply(dots = ways, MoreArgs = NULL, function(weighted, clustered, replace, balance) {
    list(
      data$x, factor(data$count > 3), weights = if (weighted) data$skewed, clusters = if (clustered) data$cluster,
      replace = replace, balance = balance, seed = 1
    )
  })
}

test_on_devices("forest_inbag() has the draws that the trees grew on, and its zeros are the out-of-bag rows", {
  for (case in bag_cases()) {
    fit <- do.call(gpu_forest, c(case, trees = 3, max_depth = 2))
    expect_same_forest(fit, do.call(gpu_forest, c(case, trees = 3, max_depth = 2, device = "cpu", threads = 1)))
    draws <- forest_inbag(fit)
    leaves <- predict(fit, case[[1]], "leaf", device = "cpu")
    nodes <- forest_tree(fit, 3)
    expect_identical(c(rowsum(draws[, 3], leaves[, 3])), nodes$draws[is.na(nodes$left)])
    units <- case$clusters %||% seq_len(nrow(draws))
    out <- (rowsum(draws, units) == 0)[as.character(units), ]
    expect_equal(fit$oob$voters, unname(rowSums(out)))
  }
})

test_that("unweighted rows are the bootstrap of ?forest_algorithm", {
  fit <- cpu_forest(mpg ~ ., mtcars, trees = 3)
  expect_identical(forest_inbag(fit), vapply(1:3, plain_bootstrap, integer(32), n = 32, seed = 1))
})

test_that("rows are drawn in proportion to their weights, as often as their effective number", {
  weights <- rep(c(0, 1, 2, 4), 100)
  size <- sum(weights)^2 / sum(weights^2)
  for (replace in c(TRUE, FALSE)) {
    draws <- forest_inbag(cpu_forest(
      1:400, 1:400, weights = weights, replace = replace, sample_fraction = 0.5, trees = 2000, max_depth = 1
    ))
    expect_identical(unique(colSums(draws)), round(size / 2))
    expected <- round(size / 2) * weights / sum(weights)
    expect_lt(max(abs(rowMeans(draws) - expected) / sqrt(pmax(expected, 1e-9) / 2000)), 4.5)
    expect_identical(max(draws) == 1L, !replace)
  }
})

test_that("draws and mass together give every row its weight, however they are drawn", {
  data <- bag_table()
  for (case in Filter(function(case) !is.null(case$weights), bag_cases(data))) {
    case[[1]] <- data.frame(constant = rep(1, 300))
    case$weights[1:2] <- c(3000, 900)
    # Each tree is one leaf, so a row's share of a prediction is its share of the mass.
    fit <- do.call(gpu_forest, c(case, trees = 3000, device = "cpu"))
    shares <- predict(fit, case[[1]][1, , drop = FALSE], "prob", device = "cpu")
    totals <- if (case$balance) {
      tapply(case$weights[case$weights > 0], case[[2]][case$weights > 0], mean)
    } else {
      tapply(case$weights, case[[2]], sum)
    }
    expect_equal(c(shares), c(unname(totals / sum(totals))), tolerance = 0.06)
  }
})

test_that("balance equalises the classes' draws, with clusters on average", {
  for (case in Filter(function(case) case$balance, bag_cases())) {
    draws <- rowsum(forest_inbag(do.call(gpu_forest, c(case, trees = 400, max_depth = 1, device = "cpu"))), case[[2]])
    if (is.null(case$clusters)) {
      expect_identical(draws[1, ], draws[2, ])
    } else {
      expect_equal(sum(draws[1, ]), sum(draws[2, ]), tolerance = 0.06)
    }
  }
})

test_that("a cluster's rows are drawn together, whatever its label is", {
  data <- bag_table()
  fit <- cpu_forest(data$x, data$amount, clusters = data$cluster)
  draws <- forest_inbag(fit)
  expect_identical(draws, draws[match(data$cluster, data$cluster), ])
  expect_equal(unique(colSums(draws[!duplicated(data$cluster), ])), length(unique(data$cluster)))
  labels <- list(paste("block", data$cluster), factor(data$cluster, 70:0), as.Date("2020-01-01") + data$cluster)
  if (requireNamespace("bit64", quietly = TRUE)) labels$long <- bit64::as.integer64(2^60) + as.integer(data$cluster)
  for (clusters in labels) expect_same_forest(cpu_forest(data$x, data$amount, clusters = clusters), fit)
  expect_same_forest(cpu_forest(data$x, data$amount, clusters = 300:1), cpu_forest(data$x, data$amount))
  expect_same_forest(
    add_trees(fit, 5, data$x, device = "cpu"), cpu_forest(data$x, data$amount, clusters = data$cluster, trees = 25)
  )
})

test_that("with clusters, out-of-bag figures do not recognise a subject", {
  withr::local_seed(1)
  subject <- rep(1:300, each = 5)
  table <- data.frame(subject, a = rnorm(300)[subject], b = rnorm(300)[subject], y = rnorm(300)[subject])
  expect_lt(cpu_forest(y > 0 ~ a + b, table, trees = 50)$oob_error, 0.01)
  fit <- cpu_forest(y > 0 ~ ., table, clusters = "subject", trees = 50)
  expect_equal(fit$oob_error, 0.5, tolerance = 0.15)
  found <- forest_importance(fit, data = table, se = TRUE, device = "cpu")
  expect_true(all(abs(found$importance) < 3 * found$se))
  ends <- predict(
    cpu_forest(y ~ ., table, clusters = "subject", quantiles = TRUE, trees = 100), type = "quantile", probs = 0:1
  )
  expect_false(any(ends == table$y))
})

test_that("the out-of-bag error by map blocks is that of cross-validation by them", {
  houses <- real_table("california")
  houses$ocean_proximity <- as.integer(houses$ocean_proximity)
  block <- as.integer(factor(paste(floor(2 * houses$longitude), floor(2 * houses$latitude))))
  fold <- withr::with_seed(1, sample(rep_len(1:10, max(block))))[block]
  errors <- lapply(1:10, function(held) {
    fit <- cpu_forest(median_house_value ~ ., houses[fold != held, ], trees = 30)
    predict(fit, houses[fold == held, ], device = "cpu") - houses$median_house_value[fold == held]
  })
  fit <- cpu_forest(median_house_value ~ ., houses, clusters = block, trees = 100)
  expect_equal(fit$oob_error, mean(unlist(errors)^2), tolerance = 0.1)
})

test_on_devices("counts give the forest of the repeated rows", {
  table <- messy_table(60)
  table$amount[7] <- NA
  counts <- rep(c(2, 0, 1, 5), 15)
  repeated <- rep(1:60, counts)
  for (extra in list(list(), list(weights = 1:60), list(clusters = rep(1:20, 3), replace = FALSE))) {
    grow <- function(rows, ...) {
      given <- lapply(extra, function(value) if (length(value) == 60) value[rows] else value)
      do.call(small_forest, c(list(amount ~ . - kind, table[rows, ], na = "omit", quantiles = TRUE, ...), given))
    }
    fit <- grow(1:60, counts = counts)
    expected <- grow(repeated)
    expect_same_forest(fit, expected)
    expect_identical(nobs(fit), nobs(expected))
    expect_same_forest(add_trees(fit, 1, table, counts = counts), add_trees(expected, 1, table[repeated, ]))
    expect_identical(
      forest_importance(fit, "permutation", table), forest_importance(expected, "permutation", table[repeated, ])
    )
    expect_identical(forest_inbag(fit)[counts > 0, ], unname(rowsum(forest_inbag(expected), repeated)))
  }
})

test_that("with counts, fitted values pool a row's copies, and a row without any is predicted", {
  table <- messy_table(60)
  table$amount[7] <- NA
  counts <- rep(c(2, 0, 1, 5), 15)
  repeated <- setdiff(1:60, 7)[rep(1:59, counts[-7])]
  for (formula in c(amount ~ smooth + colour, cbind(amount, noise) ~ smooth + colour)) {
    fit <- cpu_forest(formula, table, counts = counts, na = "omit", trees = 60)
    copies <- cpu_forest(formula, table[repeated, ], trees = 60)
    expected <- as.matrix(predict(fit, table, device = "cpu"))
    expected[7, ] <- NA
    expected[unique(repeated), ] <- rowsum(fitted(copies) * copies$oob$voters, repeated) / c(
      rowsum(copies$oob$voters, repeated)
    )
    expect_equal(as.matrix(fitted(fit)), expected)
    expect_equal(as.matrix(residuals(fit))[, 1], table$amount - expected[, 1])
  }
  fit <- cpu_forest(amount ~ smooth, table, counts = counts, na = "omit", quantiles = TRUE, trees = 60)
  expect_identical(which(!complete.cases(predict(fit, type = "quantile"))), 7L)
})

test_that("the Titanic's table of counts gives its passengers' error and risks", {
  people <- as.data.frame(Titanic)
  fit <- gpu_forest(Survived ~ ., people, counts = Freq, seed = 1, device = "cpu")
  expect_equal(fit$oob_error, 0.21, tolerance = 0.03)
  men <- data.frame(Class = "2nd", Sex = "Male", Age = "Adult")
  expect_equal(predict(fit, men, "prob", device = "cpu")[[2]], 14 / 168, tolerance = 0.05)
  expect_identical(dim(predict(fit, type = "prob", device = "cpu")), c(32L, 2L))
  expect_false(anyNA(fitted(fit)))
})

test_that("impossible counts and clusters are refused by name", {
  grow <- function(...) cpu_forest(1:4, 1:4, ...)
  expect_input_error(grow(counts = c(1, 1.5, 1, 1)), "`counts` must be whole numbers, but is 1.5 in row 2")
  expect_input_error(grow(counts = c(1, 1, -1, 1)), "`counts` must be finite and not negative.*row 3")
  expect_input_error(grow(counts = c(1, 1, 1, NA)), "`counts`.*NA in row 4")
  expect_input_error(grow(counts = rep(0, 4)), "`counts` must not all be 0")
  expect_input_error(grow(counts = rep(1e9, 4)), "`counts` add up to over")
  expect_input_error(grow(counts = 1:4 > 1), "`counts` must be 4 numbers.*not logical values")
  expect_input_error(grow(counts = 1:3), "`counts` must be 4 numbers")
  expect_input_error(grow(clusters = rep("a", 4)), "`clusters` must have at least two")
  expect_input_error(grow(clusters = c(1, 1, 2, 2), weights = c(1, 1, 0, 0)), "`clusters` must have at least two")
  expect_input_error(grow(clusters = c(1, 1, 2, 2), counts = c(1, 1, 0, 0)), "`clusters` must have at least two")
  expect_input_error(grow(clusters = c("a", NA, "b", "b")), "`clusters` must be known.*row 2")
  expect_input_error(grow(clusters = as.list(1:4)), "`clusters` must be 4 labels")
  expect_input_error(add_trees(grow(clusters = c(1, 1, 2, 2)), 1, 1:4, clusters = 1:4), "`clusters` must be those")
  expect_input_error(add_trees(grow(), 1, 1:4, counts = 4:1), "`counts` must be those")
})
