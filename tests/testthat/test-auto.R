# What device = "auto" chooses, in new processes, since that depends on the calls before. It goes by estimates, not by
# the clock, so none of this depends on the machine's speed.

test_that("a loop moves to the GPU once it has lost as much time as CUDA's start takes", {
  skip_without_gpu()
  runs <- in_new_process({
    set.seed(1)
    x <- matrix(runif(6e4), ncol = 3)
    runs <- list()
    while (sum(vapply(runs, function(run) run$device != "cpu", NA)) < 2 && length(runs) < 500) {
      same <- identical(zfof(x, 0.01, threads = 1, device = "cpu"), zfof(x, 0.01, threads = 1))
      runs <- c(runs, list(data.frame(zforest_last_run()[c("device", "reason")], same)))
    }
    zfof(1:9, 1)
    rbind(do.call(rbind, runs), data.frame(zforest_last_run()[c("device", "reason")], same = TRUE))
  })
  expect_identical(rle(runs$device)$values, c("cpu", "gpu:0", "cpu"))
  expect_identical(rle(runs$device)$lengths[-1], 2:1)
  # Each turn loses about 7 ms, and the start takes 0.4 s.
  expect_true(rle(runs$device)$lengths[1] %in% 30:120)
  expect_match(runs$reason[1], "would not repay")
  expect_identical(tail(runs$reason, 2), c(NA, "The CPU was expected to finish first."))
  expect_true(all(runs$same))
})

# The reasons that "auto" gives for some calls, on an emulated card that has started and then refuses every launch.
# That shows the choice without the wait for the emulator.
reasons_on <- function(card, calls, given = list()) {
  skip_if_not(gpu_is_emulated(), "needs the emulator's cards")
  in_new_process(given = c(given, calls = list(calls)), env = c(ZFOREST_EMULATOR_CARD = card), {
    zknn(1:9, device = "gpu")
    Sys.setenv(ZFOREST_EMULATOR_FAULT = "failed_launch")
    vapply(calls, function(call) {
      eval(call)
      zforest_last_run()$reason
    }, "")
  })
}

tried_gpu <- function(reasons) startsWith(reasons, "CUDA failed")

test_that("a card is costed by its own multiprocessors and its own doubles", {
  x <- random_points(3e5)
  given <- list(x = x, table = x[1:9000, ], y = cut(x[1:9000, 1], 30))
  calls <- alist(
    zfof(x, 1e-3, threads = 64), gpu_forest(table, y, trees = 64, threads = 8),
    gpu_forest(table, y, trees = 64, threads = 16, criterion = "balanced_gini")
  )
  expect_identical(tried_gpu(reasons_on("v100", calls, given)), c(TRUE, TRUE, TRUE))
  # An L4 is as quick as a V100 but for its doubles, in which this criterion scores every cut.
  expect_identical(tried_gpu(reasons_on("l4", calls, given)), c(TRUE, TRUE, FALSE))
  expect_identical(tried_gpu(reasons_on("tightest", calls, given)), c(FALSE, FALSE, FALSE))
})

test_that("a kept tree goes to the GPU once its queries have lost as much time as building it there takes", {
  x <- random_points(3e5)
  calls <- rep(alist(predict(tree, query, threads = 1)), 20)
  reasons <- reasons_on("small", calls, list(tree = ztree(x, device = "cpu"), query = x[1:5000, ]))
  # The first call has to build the tree on either device.
  expect_match(reasons[2], "would not repay")
  expect_true(any(tried_gpu(reasons[-(1:2)])))
})

test_that("a job that fails on the GPU gives the CPU's result, and the reason", {
  skip_if_not(gpu_is_emulated(), "needs the emulator's faults")
  x <- random_points(3e4)
  calls <- list(
    function(...) zradius(x, 0.02, ...),
    function(...) gpu_forest(x, x[, 1], trees = 3, seed = 1, ...)[c("forest", "oob")]
  )
  zknn(1:9, device = "gpu")
  withr::local_envvar(ZFOREST_EMULATOR_FAULT = "failed_launch")
  for (call in calls) {
    expect_error(call(device = "gpu"), "CUDA failed", class = "zforest_device_error")
    expect_identical(call(device = "cpu"), call(device = "auto", threads = 1))
    expect_identical(zforest_last_run()$device, "cpu")
    expect_match(zforest_last_run()$reason, "CUDA failed")
  }
})
