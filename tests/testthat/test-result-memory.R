# Results of 32 MB and more lie outside R's heap, and must not show it.

large_result <- function() zknn(matrix(seq_len(2100)), 2000, shape = "wide", device = "cpu")$dist

test_that("a large result reads, copies and saves as a plain vector", {
  found <- large_result()
  expect_gt(cpp_bytes_outside_heap(), 32e6)
  expect_identical(found[1, ], as.double(1:2000))
  expect_identical(found[[2100 * 2000]], 2000)
  changed <- found
  changed[1, 1] <- -1
  expect_identical(c(found[1, 1], changed[1, 1]), c(1, -1))
  expect_true(identical(unserialize(serialize(found, NULL)), found))
})

test_that("a large result is freed with its last reference", {
  gc()
  before <- cpp_bytes_outside_heap()
  found <- large_result()
  expect_gt(cpp_bytes_outside_heap(), before)
  rm(found)
  gc()
  expect_identical(cpp_bytes_outside_heap(), before)
})

test_that("results that are dropped in a loop do not pile up", {
  skip_on_cran()
  x <- matrix(0, 5000)
  held <- vapply(1:14, function(round) {
    zknn(x, 2500, device = "cpu")
    cpp_bytes_outside_heap()
  }, 0)
  expect_lt(max(held), 1.5e9)
})
