# What every function does when the GPU refuses memory.

test_that("each GPU allocation may fail: a memory error or the right result, no leak, and the next call works", {
  skip_without_gpu()
  withr::defer(cpp_fail_gpu_allocation_after(-1))
  # A failure that the call under test did not reach is met by this one, which cannot recover.
  failure_is_pending <- function() is.null(result_or_null(function(...) gpu_scale(1:2, ...)))
  calls <- every_call()
  for (name in names(calls)) {
    expected <- calls[[name]](device = "cpu")
    zforest_release()
    outcomes <- character()
    repeat {
      cpp_fail_gpu_allocation_after(length(outcomes))
      found <- result_or_null(calls[[name]])
      if (failure_is_pending() || length(outcomes) == 1000) break
      wrong <- !is.null(found) && !identical(found, expected)
      outcomes <- c(outcomes, if (leaked_gpu_bytes() > 0) "leak" else if (wrong) "wrong" else "fine")
    }
    expect_identical(unique(outcomes), "fine", label = name)
    expect_lt(length(outcomes), 1000, label = name)
    expect_identical(found, expected, label = name)
  }
})

test_that("with no room on the GPU, \"gpu\" gives a memory error and the next call works", {
  skip_without_gpu()
  for (call in every_call()) {
    zforest_release()
    withr::with_options(list(zforest.gpu_memory = 100), {
      expect_error(call(device = "gpu"), "zforest.gpu_memory", class = "zforest_memory_error")
      fallen_back <- call(device = "auto")
    })
    expect_identical(call(device = "gpu"), fallen_back)
  }
})

test_that("on a card that others have filled, \"auto\" falls back and \"gpu\" gives a memory error", {
  skip_if_not(gpu_is_emulated(), "needs the emulator's faults")
  calls <- every_call()
  x <- random_points(1e5)
  calls$worth_a_gpu <- function(...) zknn(x, 8, ..., threads = 1)
  expected <- every_result(calls, device = "cpu")
  zforest_release()
  withr::with_envvar(c(ZFOREST_EMULATOR_FAULT = "full_card"), {
    for (call in calls) expect_error(call(device = "gpu"), class = "zforest_memory_error")
    expect_identical(every_result(calls, device = "auto"), expected)
  })
  expect_identical(calls$zknn(device = "gpu"), expected$zknn)
})
