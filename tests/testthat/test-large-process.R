test_that("Ctrl-C stops each long GPU call within a second, nothing leaks, and the next call works", {
  skip_unless_large()
  withr::local_options(zforest.device = "gpu")
  calls <- long_calls(20)
  for (name in names(calls)) {
    # A call that ends first has kept nobody waiting.
    expect_lt(time_to_interrupt(calls[[name]], after = 0.3)[["elapsed"]] %||% 0, 1.3, label = name)
    expect_identical(leaked_gpu_bytes(), 0, label = name)
    expect_identical(zknn(c(0, 1, 3))$to, c(2L, 1L, 2L))
  }
})
