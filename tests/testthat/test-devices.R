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

# In a process whose GPU cannot be used, work that "auto" would give to one runs on the CPU, and the rest says why.
expect_runs_without_gpu <- function(env, reason) {
  found <- in_new_process(env = env, {
    set.seed(1)
    kth_distance(matrix(runif(6e5), ncol = 3), 64, threads = 1)
    run <- zforest_last_run()
    refusal <- function(call) tryCatch(call, zforest_device_error = conditionMessage)
    list(device = run$device, reasons = c(
      run$reason, zforest_devices()$reason[2], refusal(zfof(1:3, 1, device = "gpu")),
      refusal(gpu_forest(1:3, 1:3, device = "gpu")), refusal(gpu_forest(1:3, 1:3, device = c("gpu", "cpu")))
    ))
  })
  expect_identical(found$device, "cpu")
  expect_identical(grepl(reason, found$reasons), rep(TRUE, 5), info = toString(found$reasons))
}

test_that("without a toolkit, a driver or a visible card, the reason is given", {
  expect_runs_without_gpu(
    c(CUDA_VISIBLE_DEVICES = "-1", ZFOREST_EMULATOR_FAULT = "no_card"),
    "without its CUDA backend|No NVIDIA driver|CUDA_VISIBLE_DEVICES"
  )
})

test_that("a missing or old driver, and a card that was not built for, are told apart", {
  skip_if_not(gpu_is_emulated(), "needs the emulator's faults")
  reasons <- c(
    no_driver = "No NVIDIA driver", old_driver = "supports CUDA 11, but", stub_driver = "stub",
    other_card = "ZFOREST_CUDA_ARCH=90", taken_card = "exclusive mode"
  )
  for (fault in names(reasons)) expect_runs_without_gpu(c(ZFOREST_EMULATOR_FAULT = fault), reasons[[fault]])
  expect_runs_without_gpu(c(ZFOREST_EMULATOR_FAULT = "other_card", ZFOREST_EMULATOR_CARD = "v100"), "needs CUDA 12")
})

test_that("a mistake in the limits to impose on a card is named", {
  skip_without_gpu()
  expect_runs_without_gpu(c(ZFOREST_GPU_LIMITS = "pools=0 shared=64"), "ZFOREST_GPU_LIMITS cannot be read at 'shared'")
})

test_that("a build without machine code for the card says so once, and only when the card is used", {
  skip_if_not(gpu_is_emulated(), "needs the emulator's faults")
  said <- lapply(c(ptx = "ptx_only", code = "none"), function(fault) {
    in_new_process(env = c(ZFOREST_EMULATOR_FAULT = fault), lapply(c("cpu", "gpu", "gpu"), function(device) {
      testthat::capture_messages(zknn(1:9, device = device))
    }))
  })
  expect_identical(lapply(said, lengths), list(ptx = c(0L, 1L, 0L), code = c(0L, 0L, 0L)))
  expect_match(said$ptx[[2]], "no machine code for this GPU.*ZFOREST_CUDA_ARCH=90")
})

test_that("zforest_devices() leaves no context that it opened, and closes none that is in use", {
  skip_without_gpu()
  mark <- withr::local_tempfile()
  # A context takes hundreds of megabytes of a real card, which it maps into the process.
  has_context <- if (gpu_is_emulated()) {
    quote(file.exists(Sys.getenv("ZFOREST_EMULATOR_CONTEXT")))
  } else {
    quote(any(grepl("/dev/nvidia-uvm", readLines("/proc/self/maps"), fixed = TRUE)))
  }
  found <- in_new_process(given = list(has_context = has_context), env = c(ZFOREST_EMULATOR_CONTEXT = mark), {
    after_listing <- c(zforest_devices()$usable[2], eval(has_context))
    tree <- ztree(c(0, 1, 3), device = "gpu")
    list(after_listing, c(zforest_devices()$usable[2], eval(has_context)), zknn(tree, device = "gpu")$to)
  })
  expect_identical(found, list(c(TRUE, FALSE), c(TRUE, TRUE), c(2L, 1L, 2L)))
})

test_that("the toolkit's stub of the driver is named", {
  skip_if(gpu_is_emulated() || grepl("without its CUDA backend", gpu_row$reason), "needs a build with nvcc")
  stub <- file.path(dirname(normalizePath(Sys.which("nvcc"), mustWork = FALSE)), "..", "lib64", "stubs", "libcuda.so")
  skip_if_not(file.exists(stub), "needs the toolkit's stub")
  folder <- withr::local_tempdir()
  file.symlink(stub, file.path(folder, "libcuda.so.1"))
  expect_runs_without_gpu(c(LD_LIBRARY_PATH = paste0(folder, ":", Sys.getenv("LD_LIBRARY_PATH"))), "stub")
})

test_that("what a GPU made works where there is none", {
  skip_without_gpu()
  table <- messy_table(60)
  kept <- gpu_data(table[messy_predictors], device = "gpu")
  saved <- list(
    kept = kept, tree = ztree(clumped_points(60), device = "gpu"),
    fit = gpu_forest(kept, table$amount, trees = 2, quantiles = TRUE, device = "gpu")
  )
  uses <- quote(list(predict(fit, kept), predict(fit, kept, "quantile"), zknn(tree, 3)))
  # ZFOREST_CPU_LIBRARY may name a library with a CPU-only build.
  libraries <- paste(c(Sys.getenv("ZFOREST_CPU_LIBRARY"), .libPaths()), collapse = ":")
  found <- in_new_process(
    list(zforest_devices()$usable[2], eval(uses)), c(saved, uses = uses),
    c(R_LIBS = libraries, CUDA_VISIBLE_DEVICES = "-1", ZFOREST_EMULATOR_FAULT = "no_card")
  )
  withr::local_options(zforest.device = "gpu")
  expect_identical(found, list(FALSE, eval(uses, saved)))
})
