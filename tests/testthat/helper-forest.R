# A table with a predictor of each common sort, missing values, the numeric response `amount` and the classes `kind`.
messy_table <- function(rows, seed = 1) {
  withr::local_seed(seed)
  table <- data.frame(
    smooth = runif(rows), count = rpois(rows, 3), flag = runif(rows) < 0.3, noise = rnorm(rows),
    colour = factor(sample(c("red", "green", "blue", "grey"), rows, TRUE), c("red", "green", "blue", "grey")),
    grade = ordered(sample(c("low", "mid", "top"), rows, TRUE), c("low", "mid", "top"))
  )
  table$amount <- with(table, 6 * smooth + 3 * (colour %in% c("red", "blue")) + flag + as.integer(grade) / 2) +
    rnorm(rows, sd = 0.5)
  table$kind <- cut(table$amount, c(-Inf, 4.5, 7, Inf), c("small", "medium", "large"))
  for (column in c("smooth", "count", "colour", "grade")) table[[column]][runif(rows) < 0.05] <- NA
  table
}

messy_predictors <- c("smooth", "count", "flag", "noise", "colour", "grade")

# A few trees on the default device.
small_forest <- function(..., trees = test_size(12, 3), seed = 1) gpu_forest(..., trees = trees, seed = seed)

# For the tests of what is done with a forest, which need not wait for the emulator to grow it.
messy_forest <- function(response, table = messy_table(300), ..., trees = 11) {
  gpu_forest(reformulate(messy_predictors, response), table, ..., trees = trees, seed = 1, device = "cpu")
}

# A fit whose weights only multiply mass, as up to format 2. Drawing by weight leaves so little to the mass that the
# tests of weighted sums would hardly reach them.
mass_forest <- function(x, y, ..., trees, device = getOption("zforest.device", "auto"), threads = NULL) {
  fit <- gpu_forest(x, y, ..., trees = 1, device = "cpu")
  quantiles <- !is.null(fit$leaf_lists)
  fit$draws_by_weight <- FALSE
  fit$oob <- NULL
  fit$table <- fit_table(fit, if (inherits(x, "formula")) y else x, "x", index_in(fit))
  grow_forest(fit, as.integer(trees), quantiles, FALSE, growth_settings(device, threads, FALSE, trees, NULL, NULL))
}

# Friedman's first problem: five of the predictors matter.
friedman <- function(n, seed, columns = 10) {
  withr::local_seed(seed)
  x <- matrix(runif(n * columns), n, dimnames = list(NULL, paste0("x", seq_len(columns))))
  data.frame(x, y = 10 * sin(pi * x[, 1] * x[, 2]) + 20 * (x[, 3] - 0.5)^2 + 10 * x[, 4] + 5 * x[, 5] + rnorm(n))
}

skip_on_emulator <- function() skip_if(test_size(FALSE, TRUE), "too large for the emulator")

rmse <- function(predicted, observed) sqrt(mean((predicted - observed)^2))

# The node at which each row ends, by the rules in the help of forest_tree().
walk_nodes <- function(nodes, data) {
  vapply(seq_len(nrow(data)), function(row) {
    node <- 1L
    while (!is.na(nodes$left[node])) {
      value <- data[[nodes$variable[node]]][row]
      levels <- nodes$levels[[node]]
      left <- if (is.null(levels)) as.numeric(value) <= nodes$threshold[node] else value %in% levels
      node <- if (is.na(value)) nodes$missing[node] else if (left) nodes$left[node] else nodes$right[node]
    }
    node
  }, 0L)
}

leaf_counts <- function(fit) summary(fit)$leaves

# All that must not depend on where or how a forest was grown.
expect_same_forest <- function(found, expected) {
  parts <- c("forest", "oob", "oob_error", "importance", "leaf_lists")
  expect_true(identical(found[parts], expected[parts]))
}

through_rds <- function(object) {
  path <- withr::local_tempfile()
  saveRDS(object, path)
  readRDS(path)
}
