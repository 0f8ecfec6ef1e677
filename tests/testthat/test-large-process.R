test_that("Ctrl-C stops each long GPU call within a second, nothing leaks, and the next call works", {
  skip_unless_large()
  withr::local_options(zforest.device = "gpu")
  calls <- long_calls(20)
  for (name in names(calls)) {
    seconds <- time_to_interrupt(calls[[name]], after = 0.3)[["elapsed"]]
    cat(name, if (is.null(seconds)) "ended before Ctrl-C\n" else sprintf("stopped after %.2f s\n", seconds - 0.3))
    expect_lt(seconds %||% 0, 1.3, label = name)
    expect_identical(leaked_gpu_bytes(), 0, label = name)
    expect_identical(zknn(c(0, 1, 3))$to, c(2L, 1L, 2L))
  }
})
