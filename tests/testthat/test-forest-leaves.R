# forest_weights() and forest_proximity(), against the leaves that predict() gives.

test_on_devices("the weights are the draws' shares of the leaves", {
  skip_if_not_installed("Matrix")
  table <- messy_table(60)
  rows <- messy_table(7, seed = 2)
  fit <- messy_forest("amount", table)
  leaves <- predict(fit, table, "leaf", device = "cpu")
  expected <- apply(predict(fit, rows, "leaf", device = "cpu"), 1, function(reached) {
    rowMeans(prop.table(sweep(leaves, 2, reached, `==`) * forest_inbag(fit), 2))
  })
  found <- forest_weights(fit, rows, data = table)
  expect_s4_class(found, "dgCMatrix")
  expect_equal(as.matrix(found), t(expected))
  expect_identical(dim(forest_weights(fit, rows[0, ], data = table)), c(0L, 60L))
})

test_that("their product with the response is the prediction, or out of bag the fitted value", {
  skip_if_not_installed("Matrix")
  withr::local_options(zforest.device = "cpu")
  table <- messy_table(60)
  table$amount[7] <- NA
  response <- replace(table$amount, 7, 0)
  ways <- list(
    list(weights = exp(1:60 / 6)), list(counts = rep(0:3, 15)), list(clusters = rep(1:12, 5), weights = 1:60),
    list(weights = 1e300 * 1:60, replace = FALSE, sample_fraction = 0.9)
  )
  for (way in ways) {
    fit <- do.call(messy_forest, c(list("amount", table, na = "omit", trees = 300), way))
    expect_equal(as.vector(forest_weights(fit, table[1:9, ], data = table) %*% response), predict(fit, table[1:9, ]))
    expect_equal(as.vector(forest_weights(fit, data = table) %*% response)[-7], fitted(fit)[-7])
  }
  fit <- messy_forest("kind", table[-7, ], class_weights = c(small = 4), balance = TRUE, min_node_size = 9)
  shares <- forest_weights(fit, table, data = table[-7, ]) %*% outer(table$kind[-7], fit$classes, `==`)
  expect_equal(as.matrix(shares), predict(fit, table, "prob"), ignore_attr = TRUE)
  expect_input_error(forest_weights(fit, table), "`data` must be the data")
})

plain_proximities <- function(fit, data, k) {
  leaves <- t(predict(fit, data, "leaf", device = "cpu"))
  data.table::setDF(data.table::rbindlist(lapply(seq_len(ncol(leaves)), function(from) {
    shared <- replace(colSums(leaves == leaves[, from]), from, -1)
    to <- order(-shared)[seq_len(k)]
    list(from = from, to = to, rank = seq_len(k), proximity = shared[to] / fit$trees)
  })))
}

test_on_devices("proximities are the shares of trees with the same leaf, in small and large leaves", {
  # The table has more rows than a GPU counts at once.
  table <- messy_table(if (device == "gpu" && !gpu_is_emulated()) 9000 else 600)
  small <- messy_forest("amount", table, trees = 4, min_node_size = 1)
  for (fit in list(small, messy_forest("kind", table, trees = 3, max_depth = 2))) {
    expect_identical(
      forest_proximity(fit, table, k = test_size(12, 2)), plain_proximities(fit, table, test_size(12, 2))
    )
  }
  fit <- quantize_forest(messy_forest("kind", trees = 300))
  expect_identical(forest_proximity(fit, table[1:12, ], k = 11), plain_proximities(fit, table[1:12, ], 11))
})

test_that("proximities need more rows than `k`, and bags need the training rows", {
  fit <- cpu_forest(mpg ~ ., mtcars)
  expect_input_error(forest_proximity(fit, mtcars, k = 32), "`k` must be below.*32")
  expect_input_error(forest_proximity(fit, mtcars, k = 0), "`k`")
  expect_input_error(forest_proximity(fit), "`data`")
  expect_input_error(forest_inbag(quantize_forest(fit)), "quantize_forest")
})
