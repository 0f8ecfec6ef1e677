# Failures, interrupts and forks in the middle of spatial calls.

spatial_calls <- function(x) {
  groups <- zfof(x, 0.1, device = "cpu")
  list(
    function(...) zknn(x, 3, x[1:9, ], shape = "wide", ...), function(...) zfof(x, 0.1, ...),
    function(...) zradius(x, 0.1, ...), function(...) zdbscan(x, 0.1, ...), function(...) pair_counts(x, 0:1, ...),
    function(...) zmst(x, ...), function(...) fof_groups(groups, x[, 1], x[, 2], ...)
  )
}

test_that("each GPU allocation may fail, and nothing leaks", {
  skip_without_gpu()
  withr::defer(cpp_fail_gpu_allocation_after(-1))
  zforest_release()
  for (call in spatial_calls(clumped_points(70))) {
    failures <- 0
    repeat {
      cpp_fail_gpu_allocation_after(failures)
      found <- tryCatch(call(device = "gpu"), zforest_memory_error = function(error) NULL)
      if (!is.null(found) || cpp_gpu_bytes_in_use() > 0) break
      failures <- failures + 1
    }
    cpp_fail_gpu_allocation_after(-1)
    expect_gt(failures, 2)
    expect_identical(cpp_gpu_bytes_in_use(), 0)
    expect_identical(found, call(device = "cpu"))
  }
})

test_that("trees that are never collected do not fill the GPU", {
  skip_without_gpu()
  x <- random_points(100)
  trees <- lapply(1:20, function(i) ztree(x, device = "gpu"))
  held <- cpp_gpu_bytes_in_use()
  trees <- c(trees, lapply(seq_len(if (gpu_is_emulated()) 20 else 1000), function(i) ztree(x, device = "gpu")))
  expect_lte(cpp_gpu_bytes_in_use(), held)
  expect_identical(zknn(trees[[1]], 2, device = "gpu"), zknn(x, 2, device = "cpu"))
})

test_on_devices("an interrupt stops a long search, and the next call works", {
  skip_on_os("windows")
  skip_on_cran()
  skip_if(device == "gpu" && gpu_is_emulated(), "the emulator cannot leave a kernel")
  # Fine bins over all distances make every pair be visited, which takes many seconds at these sizes.
  x <- random_points(if (device == "gpu") 1.5e6 else 8e4)
  zforest_release()
  zknn(1:3)
  system(sprintf("(sleep 0.5; kill -INT %d)", Sys.getpid()), wait = FALSE)
  seconds <- system.time(gcFirst = FALSE, tryCatch(
    {
      pair_counts(x, 0:1000 / 500, threads = 2)
      Sys.sleep(5)
      fail("The call ended before the interrupt.")
    },
    interrupt = identity
  ))
  expect_lt(seconds[["elapsed"]], 2.5)
  expect_identical(cpp_gpu_bytes_in_use(), 0)
  expect_identical(zknn(c(0, 1, 3))$to, c(2L, 1L, 2L))
})

test_on_devices("forked children search on the CPU, with the parent's trees", {
  skip_on_os("windows")
  tree <- ztree(clumped_points(test_size(5000, 300)))
  expected <- zknn(tree, 3)
  found <- parallel::mclapply(1:2, function(i) zknn(tree, 3, device = "auto", threads = 2), mc.cores = 2)
  expect_identical(found, list(expected, expected))
  expect_identical(zknn(tree, 3), expected)
})

test_that("a forked child that asks for the GPU is told why it cannot have it", {
  skip_on_os("windows")
  skip_without_gpu()
  zknn(1:3, device = "gpu")
  found <- parallel::mclapply(1:2, function(i) tryCatch(zfof(1:3, 1, device = "gpu"), error = identity), mc.cores = 2)
  expect_s3_class(found[[1]], "zforest_device_error")
  expect_match(conditionMessage(found[[2]]), "fork")
})

test_that("with no room on the GPU, \"gpu\" gives a memory error and the next call works", {
  skip_without_gpu()
  for (call in spatial_calls(clumped_points(70))) {
    withr::with_options(list(zforest.gpu_memory = 100), {
      expect_error(call(device = "gpu"), class = "zforest_memory_error")
      fallen_back <- call(device = "auto")
    })
    expect_identical(call(device = "gpu"), fallen_back)
  }
})

test_on_devices("many calls leave no memory behind", {
  zforest_release()
  for (call in spatial_calls(clumped_points(40))) {
    call()
    first <- zforest_last_run()$peak_bytes
    for (i in seq_len(test_size(150, 3))) call()
    # The peak counts all that is held, so a leak would raise it.
    expect_lte(zforest_last_run()$peak_bytes, 1.5 * first)
  }
  expect_identical(cpp_gpu_bytes_in_use(), 0)
})

test_on_devices("R quits in silence with a tree alive", {
  code <- sprintf("tree <- zforest::ztree(1:99, device = '%s'); found <- zforest::zknn(tree, threads = 2)", device)
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), R_TESTS = "")
  output <- system2(file.path(R.home("bin"), "Rscript"), c("-e", shQuote(code)), stdout = TRUE, stderr = TRUE)
  expect_identical(output, character())
})

test_that("results are the same when R collects garbage at every chance", {
  skip_on_cran()
  x <- clumped_points(40)
  points <- resolve_points(x, NULL, NULL, NULL, NULL, "fail")$x
  run <- run_settings("cpu")
  group <- zfof(x, 0.1)$group
  values <- list(x[, 1])
  calls <- alist(
    cpp_knn(points, NULL, 2L, FALSE, Inf, "long", run), cpp_knn(points, NULL, 2L, FALSE, 0.1, "long", run),
    cpp_radius(points, NULL, 0.1, FALSE, run), cpp_catalogue(points, group, NULL, values, run)
  )
  for (call in calls) {
    gctorture(TRUE)
    tortured <- eval(call)
    gctorture(FALSE)
    expect_identical(tortured, eval(call))
  }
})

test_on_devices("the last rows of a result past 2^31 cells are right", {
  skip_if_not(identical(Sys.getenv("ZFOREST_TEST_LARGE"), device), "needs 45 GB: set ZFOREST_TEST_LARGE to gpu or cpu")
  # On a line of whole numbers the answer is known without a search.
  n <- 140000000L
  found <- zknn(as.double(n:1), 16, shape = "wide")
  expect_identical(found$to[n - 20L, ], n - 20L + c(rbind(-(1:8), 1:8)))
  expect_identical(found$to[n, ], n - 1:16)
  expect_identical(found$dist[n, ], as.double(1:16))
})
