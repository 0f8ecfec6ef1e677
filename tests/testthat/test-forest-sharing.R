# Trees grown on several devices, and on other processes.

local_workers <- function(count, env = parent.frame()) {
  skip_if_not_installed("future")
  old <- future::plan(future::multisession, workers = count)
  withr::defer(future::plan(old), env)
}

test_that("a GPU and the CPU grow the same forest together, however they share it", {
  skip_without_gpu()
  table <- messy_table(if (gpu_is_emulated()) 80 else 5000)
  for (formula in c(amount ~ . - kind, kind ~ . - amount)) {
    grow <- function(...) gpu_forest(formula, table, trees = 7, seed = 1, threads = 2, ...)
    expected <- grow(device = "cpu")
    expect_same_forest(grow(device = c("cpu", "gpu:0")), expected)
    for (share in c(0, 3, 7)) expect_same_forest(grow(device = c("gpu", "cpu"), gpu_trees = share), expected)
  }
})

test_that("devices that make no sense together are refused", {
  grow <- function(...) small_forest(mpg ~ ., mtcars, ...)
  for (device in list(c("cpu", "cpu"), c("auto", "cpu"), c("gpu", "gpu:0"))) {
    expect_input_error(grow(device = device), "each be named once")
  }
  expect_input_error(grow(device = c("cpu", NA)), "`device` must be")
  expect_input_error(grow(device = "cpu", gpu_trees = 1), "`gpu_trees` goes with")
  expect_input_error(grow(device = c("gpu", "cpu"), gpu_trees = 13), "`gpu_trees` must be at most 12")
  expect_error(grow(device = c("cpu", "gpu:99")), class = "zforest_device_error")
})

test_that("future's workers grow the forest that one process does", {
  local_workers(2)
  table <- messy_table(200)
  table$amount[5] <- NA
  grow <- function(formula, data = table, ...) small_forest(formula, data, na = "omit", weights = 1:200, ...)
  for (trees in c(1, 7)) {
    expected <- grow(amount ~ . - kind, trees = trees, quantiles = TRUE)
    expect_same_forest(grow(amount ~ . - kind, trees = trees, quantiles = TRUE, across = "future"), expected)
  }
  fit <- grow(kind ~ . - amount, gpu_data(table), trees = 3, balance = TRUE, across = "future")
  expect_same_forest(add_trees(fit, 4, table, across = "future"), grow(kind ~ . - amount, trees = 7, balance = TRUE))
  tuned <- lapply(list("future", NULL), function(across) {
    grow(kind ~ noise, trees = 5, min_node_size = "auto", clusters = rep(1:50, 4), across = across)
  })
  expect_same_forest(tuned[[1]], tuned[[2]])
  expect_identical(tuned[[1]]$tuning, tuned[[2]]$tuning)
  if (gpu_row$usable) {
    found <- grow(kind ~ smooth, trees = 5, device = c("gpu", "cpu"), gpu_trees = 2, across = "future")
    expect_same_forest(found, grow(kind ~ smooth, trees = 5))
  }
  expect_input_error(small_forest(I(-mpg) ~ ., mtcars, criterion = "poisson", across = "future"), "not negative")
  expect_same_forest(small_forest(mpg ~ ., mtcars, across = "future"), small_forest(mpg ~ ., mtcars))
})

test_that("survival and causal forests are the same on workers and on several devices", {
  skip_if_not_installed("survival")
  local_workers(2)
  cohort <- cohort_table(100)
  study <- study_table(100)
  grow <- function(...) {
    list(survival_forest(cohort, "end", trees = 5, ...), causal_forest(study, trees = 6, min_leaf_size = 2, ...))
  }
  expected <- grow()
  Map(expect_same_forest, grow(across = "future"), expected)
  if (gpu_row$usable) Map(expect_same_forest, grow(device = c("gpu", "cpu"), gpu_trees = 3), expected)
  chosen <- function(...) {
    tuned <- survival_forest(cohort, min_node_size = "auto", ...)
    list(tuned$tuning, causal_forest(study, mean_outcome = NULL, ...)$study)
  }
  expect_identical(chosen(across = "future"), chosen())
})

test_that("a worker that dies while it grows trees gives an error, not a smaller forest", {
  skip_if_not_installed("future")
  cluster <- parallel::makeCluster(2)
  old <- future::plan(future::cluster, workers = cluster)
  withr::defer({
    future::plan(old)
    for (node in cluster) try(close(node$con), silent = TRUE)
  })
  parallel::clusterEvalQ(cluster[2], {
    dies <- quote(tools::pskill(Sys.getpid(), tools::SIGKILL))
    suppressMessages(trace("cpp_fit_forest", dies, where = asNamespace("zforest"), print = FALSE))
  })
  expect_error(
    suppressWarnings(small_forest(mpg ~ ., mtcars, across = "future")), "grow trees 7 to 12 was lost",
    class = "zforest_device_error"
  )
})

test_that("a worker with another version of the package refuses", {
  expect_error(grow_range(list(version = "0.0.1")), "install the same", class = "zforest_device_error")
})
