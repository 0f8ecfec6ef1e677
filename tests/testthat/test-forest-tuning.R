# min_node_size = "auto".

tuning_cases <- function(data = growth_table(test_size(700, 260))) {
  list(
    list(cbind(data$x, group = data$group), data$count, quantiles = TRUE),
    list(data$x, factor(data$count > 3), weights = exp(6 * data$weights), min_leaf_size = 2),
    list(data$x, factor(data$count), clusters = data$label, max_depth = 7),
    list(data$x, cbind(data$count, data$weights), replace = FALSE)
  )
}

test_on_devices("each size's loss is that of a fit of that size, and the best is that very fit", {
  chosen <- vapply(tuning_cases(), FUN.VALUE = 0L, function(case) {
    grow <- function(size, ...) {
      do.call(gpu_forest, c(case, trees = test_size(20, 3), min_node_size = size, seed = 1, ...))
    }
    fit <- grow("auto")
    expect_identical(fit$tuning$min_node_size, c(1L, 2L, 5L, 10L, 20L, 50L, 100L, 200L))
    plain <- lapply(fit$tuning$min_node_size, grow, device = "cpu")
    losses <- vapply(
      plain, function(fit) if (is.null(fit$classes)) fit$oob_error else forest_score(fit, metric = "brier"), 0
    )
    expect_equal(fit$tuning$loss, losses, tolerance = 1e-12)
    expect_same_forest(fit, plain[[which.min(losses)]])
    expect_identical(fit$options, plain[[which.min(losses)]]$options)
    expect_identical(fit$tuning, grow("auto", device = "cpu", threads = 1)$tuning)
    fit$options$min_node_size
  })
  expect_true(all(chosen > 1))
})

test_that("a clean signal gets small nodes and noise large ones, at any scale", {
  withr::local_seed(1)
  x <- matrix(runif(1000), ncol = 1)
  size_for <- function(y) cpu_forest(x, y, min_node_size = "auto", trees = 60)$options$min_node_size
  for (scale in c(1, 1e-170, 1e170)) {
    expect_lte(size_for(scale * sin(40 * x[, 1])), 2)
    expect_identical(size_for(scale * rnorm(1000)), 200L)
  }
})

test_that("added trees keep the size, and print() says how it was found", {
  fit <- cpu_forest(mpg > 20 ~ qsec, mtcars, min_node_size = "auto")
  size <- fit$options$min_node_size
  expect_same_forest(add_trees(fit, 5, mtcars), cpu_forest(mpg > 20 ~ qsec, mtcars, min_node_size = size, trees = 25))
  expect_output(print(fit), paste("min_node_size", size, "(auto)"), fixed = TRUE)
})

test_that("trees that do not fit the GPU at once, or are shared out, give the same choice and forest", {
  skip_without_gpu()
  data <- growth_table(600)
  grow <- function(...) gpu_forest(data$x, data$count, trees = 6, max_depth = 5, min_node_size = "auto", seed = 1, ...)
  expected <- grow(device = "cpu")
  zforest_release()
  grow(device = "gpu")
  capped <- withr::with_options(list(zforest.gpu_memory = 0.8 * zforest_last_run()$peak_bytes), grow(device = "gpu"))
  for (fit in list(capped, grow(device = c("gpu", "cpu"), gpu_trees = 2))) {
    expect_same_forest(fit, expected)
    expect_identical(fit$tuning, expected$tuning)
  }
})

test_that("\"auto\" is refused where it cannot work", {
  grow <- function(...) cpu_forest(mpg ~ ., mtcars, min_node_size = "auto", ...)
  expect_input_error(grow(max_leaves = 10), "`min_node_size.*`max_leaves`")
  expect_input_error(grow(replace = FALSE, sample_fraction = 1), "`min_node_size.*out of bag")
  expect_input_error(cpu_forest(1, 1, min_node_size = "auto"), "`min_node_size.*out of bag")
  expect_input_error(
    cpu_forest(mpg ~ ., mtcars, min_node_size = "best"), "`min_node_size` must be a whole number or \"auto\""
  )
})
