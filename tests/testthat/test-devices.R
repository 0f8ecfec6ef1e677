test_that("zforest_devices() lists the CPU, and each GPU or the reason for none", {
  devices <- zforest_devices()
  expect_named(devices, c("device", "name", "memory", "usable", "reason"))
  expect_identical(devices$device[[1]], "cpu")
  expect_match(devices$device[-1], "^gpu")
  expect_identical(is.na(devices$reason), devices$usable)
})

test_that("the shared arguments are checked", {
  expect_identical(run_settings("gpu:3")$device, 3L)
  expect_error(run_settings("cuda"), "`device` must be", class = "zforest_input_error")
  expect_error(run_settings(threads = 0), "`threads` must be", class = "zforest_input_error")
  withr::local_options(zforest.gpu_memory = "2GB")
  expect_error(run_settings(), "zforest.gpu_memory", class = "zforest_input_error")
})

test_that("an unknown argument is refused, with a suggestion where there is one", {
  fit <- function(x, ..., trees = 1, min_leaf_size = 1) check_dots(...)
  expect_null(fit(1))
  expect_error(fit(1, ntree = 5), "no argument `ntree`. Did you mean `trees`?", fixed = TRUE)
  expect_error(fit(1, min.leaf.size = 5), "Did you mean `min_leaf_size`?", fixed = TRUE)
  expect_error(fit(1, colour = stop("never evaluated")), "no argument `colour`.$", class = "zforest_input_error")
  expect_error(fit(1, 2), "unnamed", class = "zforest_input_error")
})
