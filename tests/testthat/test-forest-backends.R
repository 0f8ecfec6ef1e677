grown_parts <- function(..., weights = NULL) {
  fit <- if (is.null(weights)) gpu_forest(...) else mass_forest(..., weights = weights)
  fit[c("forest", "oob", "oob_error", "importance")]
}

# Between them these reach every size of node and kind of sum.
backend_cases <- function() {
  small <- growth_table(700)
  large <- growth_table(7000)
  factors <- function(data) cbind(data$x, group = data$group, label = data$label)
  wide <- matrix(floor(fixed_uniform(90 * 300, 1) * rep(c(1.02, 3, 1000), each = 90)), 90)
  list(
    two_classes = list(large$x, large$two), classes = list(factors(large), large$five, mtry = 3),
    regression = list(factors(large), large$amount, mtry = 5, min_leaf_size = 5),
    weighted_classes = list(large$x, large$five, weights = large$weights, min_leaf_size = 20),
    weighted_regression = list(large$x, large$amount, weights = floor(3 * large$weights), max_depth = 6),
    many_classes = list(large$x, large$classes(70), max_depth = 5),
    hundreds_of_classes = list(large$x, large$classes(300), mtry = 1, max_depth = 2),
    entropy = list(small$x, small$five, criterion = "entropy"),
    poisson = list(small$x, small$count, criterion = "poisson"),
    tabulated = list(small$x, small$five, criterion = function(p) p * (1 - p * p)),
    best_first = list(large$x, large$amount, max_leaves = 9),
    balanced = list(small$x, factor(small$count > 4), balance = TRUE, replace = FALSE),
    wide = list(wide, factor(wide[, 3] > 500), mtry = 40)
  )
}

# The bytes of one tree as format 1 had them. The draws come last, and byte 14 of the header is the width of each.
without_draws <- function(tree) {
  counts <- stats::setNames(readBin(tree, "integer", 3), c("splits", "extras", "order_words"))
  round_up <- function(bytes, unit) unit * ceiling(bytes / unit)
  nodes <- 16 + 16 * counts[["splits"]] + as.integer(tree[13]) * (counts[["splits"]] + 1)
  kept <- round_up(nodes, 8) + 8 * counts[["extras"]] + 4 * counts[["order_words"]]
  c(replace(tree[seq_len(kept)], 14, as.raw(0)), raw(round_up(kept, 16) - kept))
}

test_on_devices("a seed gives the stored forests", {
  path <- withr::local_tempfile()
  settings <- growth_settings(device, NULL, FALSE, 1, NULL, NULL)
  digests <- vapply(backend_cases(), function(case) {
    # A fit does not keep the trace, so its tree is grown again, on the device under test.
    fit <- do.call(mass_forest, c(case, trees = 1, seed = 3, device = "cpu"))
    tree <- grow_trees(fit_table(fit, case[[1]], "x"), native_response(fit), fit$options, 0L, 1L, settings)
    sums <- writeBin(c(tree$votes, tree$voters, tree$trace, tree$importance), raw())
    writeBin(c(without_draws(tree$forest), sums), path)
    unname(tools::md5sum(path))
  }, "")
  stored <- utils::read.csv(test_path("fixtures", "forest-digests.csv"))
  expect_identical(digests, stats::setNames(stored$md5, stored$case))
})

test_that("the processor's vector instructions do not change a forest", {
  for (case in backend_cases()) {
    grow <- function() do.call(grown_parts, c(case, trees = 2, seed = 1, device = "cpu"))
    expect_identical(withr::with_envvar(c(ZFOREST_SIMD = "baseline"), grow()), grow())
  }
})

test_that("the number of threads does not change a forest", {
  for (case in backend_cases()[c("classes", "weighted_regression")]) {
    grow <- function(threads) do.call(grown_parts, c(case, trees = 5, seed = 1, device = "cpu", threads = threads))
    expect_identical(grow(3), grow(1))
  }
})

test_that("the GPU grows the CPU's forest from nodes of many rows", {
  skip_without_gpu()
  rows <- if (gpu_is_emulated()) 30000 else 2200000
  data <- withr::with_seed(1, growth_table(rows, function(stream) runif(rows)))
  for (y in data[c("two", "amount")]) {
    grow <- function(device) {
      depth <- if (gpu_is_emulated()) 2 else 14
      grown_parts(cbind(data$x, group = data$group), y, trees = 2, max_depth = depth, seed = 1, device = device)
    }
    expect_identical(grow("gpu"), grow("cpu"))
  }
})

test_that("the GPU's rough scores never pass over the best cut, however near the others are", {
  skip_without_gpu()
  withr::local_seed(1)
  rows <- if (gpu_is_emulated()) 2200 else 20000
  x <- matrix(runif(4 * rows), rows)
  x[sample(length(x), rows / 10)] <- NA
  # Cuts gain next to nothing where the response hardly varies, or where classes alternate under nearly equal weights.
  cases <- list(
    list(y = 1000 + runif(rows), criterion = "poisson"),
    list(y = rpois(rows, 0.05) * 1e6, criterion = "poisson"),
    list(y = factor(rank(x[, 1]) %% 2), weights = 1 + 1e-6 * runif(rows), criterion = "entropy"),
    list(y = factor(sample(9, rows, TRUE)), criterion = "entropy")
  )
  for (case in cases) {
    for (kept in list(seq_len(rows), 1:100)) {
      depth <- if (gpu_is_emulated() && length(kept) > 100) 3 else Inf
      grow <- function(device) {
        grown_parts(
          x[kept, ], case$y[kept],
          weights = case$weights[kept], criterion = case$criterion, trees = 1, mtry = 4, max_depth = depth,
          replace = FALSE, sample_fraction = 1, seed = 1, device = device
        )
      }
      expect_identical(grow("gpu"), grow("cpu"))
    }
  }
})

test_that("the GPU tells apart neighbours among millions of values", {
  skip_without_gpu()
  withr::local_seed(1)
  # Past 2^21 values, a rank and a row's place in its node do not fit one sorting key.
  rows <- 3000 + if (gpu_is_emulated()) 2^21 else 2^23
  # Only the highest rows are drawn, so that a node holds adjacent values, a run of equal ones and missing ones.
  highest <- rows - sample(c(1:1750, rep(500, 100), rep(NA, 50)))
  drawn <- rep(0:1, c(rows - length(highest), length(highest)))
  x <- data.frame(value = c(seq_len(sum(drawn == 0)), highest))
  if (!gpu_is_emulated()) x$coarse <- rep_len(sample(9, 1000, TRUE), rows)
  noise <- rep_len(runif(2000), rows)
  for (y in if (gpu_is_emulated()) list(noise) else list(noise, noise > 0.5)) {
    grow <- function(device) {
      depth <- if (gpu_is_emulated()) 3 else Inf
      grown_parts(x, y, trees = 4, mtry = ncol(x), weights = drawn, max_depth = depth, seed = 1, device = device)
    }
    expect_identical(grow("gpu"), grow("cpu"))
  }
})

test_that("trees grow in batches under a memory cap, to the same forest", {
  skip_without_gpu()
  data <- growth_table(3000)
  grow <- function() grown_parts(data$x, data$five, trees = 24, max_depth = 2, seed = 1, device = "gpu")
  zforest_release()
  at_once <- grow()
  cap <- zforest_last_run()$peak_bytes / 2.5
  withr::local_options(zforest.gpu_memory = cap)
  expect_identical(grow(), at_once)
  expect_lte(zforest_last_run()$peak_bytes, cap)
})

test_that("a table that does not fit the GPU is an error with the sizes, or goes to the CPU", {
  skip_without_gpu()
  data <- growth_table(20000)
  withr::local_options(zforest.gpu_memory = 1e5)
  grow <- function(device) gpu_forest(data$x, data$two, trees = 40, max_depth = 8, threads = 1, device = device)
  expect_error(grow("gpu"), "kB is needed, and 100.0 kB is allowed", class = "zforest_memory_error")
  grow("auto")
  expect_identical(zforest_last_run()$device, "cpu")
  expect_match(zforest_last_run()$reason, "100.0 kB is allowed")
})
