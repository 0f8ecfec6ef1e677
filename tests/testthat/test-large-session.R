test_that("1,000 calls with no gc() leave GPU and host memory flat", {
  skip_unless_large()
  withr::local_options(zforest.device = "gpu")
  x <- random_points(1e5)
  use_after <- function(rounds) {
    for (round in seq_len(rounds)) {
      kept <- gpu_data(x)
      zfof(ztree(x), 0.01)
      predict(gpu_forest(kept, x[, 1], trees = 1, max_depth = 4), kept)
    }
    resident <- grep("^VmRSS", readLines("/proc/self/status"), value = TRUE)
    c(gpu = cpp_gpu_bytes_in_use(), host = 1024 * as.numeric(gsub("\\D", "", resident)))
  }
  early <- use_after(30)
  # Each round makes over 10 MB on either side.
  expect_lt(max(use_after(200) - early), 1e8)
})
