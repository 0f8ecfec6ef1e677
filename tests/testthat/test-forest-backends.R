grown_parts <- function(...) gpu_forest(...)[c("forest", "oob", "oob_error", "importance")]

# Between them these reach every size of node, width of key and kind of sum.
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

test_on_devices("a seed gives the stored forests", {
  path <- withr::local_tempfile()
  digests <- vapply(backend_cases(), function(case) {
    fit <- do.call(grown_parts, c(case, trees = 1, seed = 3))
    writeBin(c(fit$forest, writeBin(c(fit$oob$votes, fit$oob$voters, fit$oob$trace, fit$importance), raw())), path)
    unname(tools::md5sum(path))
  }, "")
  stored <- utils::read.csv(test_path("fixtures", "forest-digests.csv"))
  expect_identical(digests, stats::setNames(stored$md5, stored$case))
})

test_that("the number of threads does not change a forest", {
  for (case in backend_cases()[c("classes", "weighted_regression")]) {
    grow <- function(threads) do.call(grown_parts, c(case, trees = 5, seed = 1, device = "cpu", threads = threads))
    expect_identical(grow(3), grow(1))
  }
})

# A seeded table and arguments, of sizes on either side of those at which the GPU changes its ways.
random_growth_case <- function(seed, sizes) {
  withr::local_seed(seed)
  pick <- function(...) sample(list(...), 1)[[1]]
  n <- sample(sizes, 1) + sample(-1:1, 1)
  x <- list2DF(replicate(pick(1, 3, 9, 40), simplify = FALSE, {
    values <- pick(stats::runif(n), sample(2, n, TRUE), sample(300, n, TRUE), stats::runif(n) < 0.02, rep(1, n))
    values[stats::runif(n) < pick(0, 0, 0.1, 0.9)] <- NA
    if (!is.double(values) && pick(TRUE, FALSE, FALSE)) factor(values) else values
  }))
  names(x) <- paste0("x", seq_along(x))
  amount <- rank(x[[1]]) / n + stats::runif(n)^pick(1, 20)
  classes <- pick(0, 0, 2, 2, 3, 7, 40)
  whole <- pick(TRUE, FALSE)
  list(
    x, if (classes == 0) amount else factor(floor(amount * classes / 2)),
    mtry = sample(length(x), 1), weights = pick(NULL, NULL, c(1, stats::rexp(n - 1)^3 * (stats::runif(n - 1) < 0.9))),
    criterion = if (classes == 0) pick("mse", "mse", "poisson") else pick("gini", "gini", "entropy", "balanced_gini"),
    min_leaf_size = pick(1, 1, 4), min_node_size = pick(1, 5, 30), max_depth = pick(Inf, Inf, 3),
    max_leaves = pick(Inf, Inf, 12), replace = !whole, sample_fraction = 1, trees = 2, seed = seed
  )
}

test_that("the GPU grows the CPU's forest on random tables", {
  skip_without_gpu()
  sizes <- c(3, 8, 16, 32, 64, 128, 256, if (!gpu_is_emulated()) c(512, 1024, 2048, 4096, 16384, 40000))
  for (seed in seq_len(if (gpu_is_emulated()) 25 else 150)) {
    case <- random_growth_case(seed, sizes)
    grow <- function(device) do.call(grown_parts, c(case, device = device))
    expect_identical(grow("gpu"), grow("cpu"), label = paste("the GPU's forest for seed", seed))
  }
})

test_that("the GPU grows the CPU's forest from nodes of many rows", {
  skip_without_gpu()
  # Over 2^21 distinct values need keys of 64 bits.
  data <- growth_table(if (gpu_is_emulated()) 30000 else 2200000)
  for (y in data[c("two", "amount")]) {
    grow <- function(device) {
      depth <- if (gpu_is_emulated()) 2 else 14
      grown_parts(cbind(data$x, group = data$group), y, trees = 2, max_depth = depth, seed = 1, device = device)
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
})

test_that("after any failed allocation a fit recovers or reports it, and leaks nothing", {
  skip_without_gpu()
  data <- growth_table(40)
  x <- cbind(data$x, group = data$group)
  grow <- function(device) grown_parts(x, data$five, trees = 2, max_leaves = 3, seed = 1, device = device)
  expected <- grow("cpu")
  zforest_release()
  withr::defer(cpp_fail_gpu_allocation_after(-1L))
  outcomes <- vapply(0:90, function(count) {
    cpp_fail_gpu_allocation_after(count)
    found <- tryCatch(grow("gpu"), zforest_memory_error = function(error) NULL)
    if (cpp_gpu_bytes_in_use() > 0) "leak" else if (is.null(found)) "error" else toString(identical(found, expected))
  }, "")
  expect_setequal(outcomes, c("TRUE", "error"))
})
