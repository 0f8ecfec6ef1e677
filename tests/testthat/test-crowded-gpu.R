# This fills the card, so tools/test-gpu runs it on its own.

# Another program that takes all but `spare` bytes of the GPU's memory, until the connection is closed.
hold_gpu_memory <- function(spare) {
  ready <- tempfile()
  holder <- pipe(open = "w", paste("python3 -c", shQuote(paste(
    sep = "; ", "import sys", "from ctypes import *", "cuda = CDLL('libcuda.so.1')", "cuda.cuInit(0)",
    "context, free, total, data = c_void_p(), c_size_t(), c_size_t(), c_void_p()",
    "cuda.cuDevicePrimaryCtxRetain(byref(context), 0)", "cuda.cuCtxSetCurrent(context)",
    "cuda.cuMemGetInfo_v2(byref(free), byref(total))",
    "assert cuda.cuMemAlloc_v2(byref(data), c_size_t(free.value - int(float(sys.argv[1])))) == 0",
    "open(sys.argv[2], 'w')", "sys.stdin.read()"
  )), spare, ready))
  for (i in 1:200) if (!file.exists(ready)) Sys.sleep(0.05)
  expect_true(file.exists(ready))
  holder
}

test_that("when another process holds most of the GPU, calls run in pieces, fall back or refuse", {
  skip_unless_large()
  skip_if_not(nzchar(Sys.which("python3")), "needs Python")
  x <- random_points(3e6)
  calls <- list(
    function(...) zknn(x, 8, ...), function(...) zfof(x, 0.004, ...),
    function(...) gpu_forest(x, x[, 1] > x[, 2], trees = 8, max_depth = 6, seed = 1, ...)$forest
  )
  expected <- every_result(calls, device = "gpu")
  zforest_release()
  holder <- hold_gpu_memory(2.5e8)
  expect_true(identical(every_result(calls, device = "auto"), expected))
  for (i in seq_along(calls)) {
    found <- result_or_null(calls[[i]])
    expect_true(is.null(found) || identical(found, expected[[i]]))
  }
  close(holder)
  expect_true(identical(every_result(calls, device = "gpu"), expected))
})
