# Real workers. tools/test-current-r runs these with a newer future, which differs in all that they touch.

skip_if_not_installed("future")
skip_on_cran()
withr::local_options(zforest.threads = NULL, zforest.device = "auto")
withr::local_envvar(OMP_NUM_THREADS = NA, OMP_THREAD_LIMIT = NA)
cluster <- parallel::makeCluster(2)
old_plan <- future::plan(future::cluster, workers = cluster)
withr::defer({
  future::plan(old_plan)
  parallel::stopCluster(cluster)
})

settings_in_futures <- function(...) {
  arguments <- list(...)
  future::value(lapply(1:2, function(i) future::future(do.call(zforest:::run_settings, arguments))))
}

expect_turns_in_a_row <- function(settings) {
  skip_if_not(Sys.info()[["sysname"]] == "Linux", "only Linux has the GPU backend")
  expect_setequal(vapply(settings, `[[`, 0L, "gpu_turn"), 0:1)
}

# Workers count within their job, so this keeps them apart from those of tests that run at the same time.
invisible(parallel::clusterCall(cluster, Sys.setenv, SLURM_JOB_ID = Sys.getpid()))

test_that("a user's own futures get the one core that they are allowed, and keep different GPUs", {
  expect_turns_in_a_row(settings_in_futures())
  withr::local_envvar(SLURM_JOB_ID = -Sys.getpid())
  future::plan(future::multisession, workers = 2)
  withr::defer(future::plan(future::cluster, workers = cluster))
  found <- settings_in_futures()
  expect_identical(lapply(found, `[[`, "threads"), list(1L, 1L))
  expect_identical(lapply(settings_in_futures(threads = 3), `[[`, "threads"), list(3L, 3L))
  expect_turns_in_a_row(found)
  expect_turns_in_a_row(settings_in_futures())
})

test_that("so do forked futures, but `mc.cores` leaves the session's own threads alone", {
  expect_identical(withr::with_options(list(mc.cores = 1), run_settings()), run_settings())
  skip_if_not(future::supportsMulticore())
  future::plan(future::multicore, workers = 2)
  withr::defer(future::plan(future::cluster, workers = cluster))
  expect_identical(lapply(settings_in_futures(), `[[`, "threads"), list(1L, 1L))
})

test_that("the workers of a forest divide what the session may use, and take different GPUs", {
  parallel::clusterEvalQ(cluster, {
    record <- quote(assign("settings", settings, asNamespace("zforest")$progress_state))
    suppressMessages(trace("cpp_fit_forest", record, where = asNamespace("zforest"), print = FALSE))
  })
  settings_of_fit <- function(...) {
    gpu_forest(mpg ~ ., mtcars, trees = 2, across = "future", ...)
    parallel::clusterEvalQ(cluster, zforest:::progress_state$settings)
  }
  expect_identical(lapply(settings_of_fit(threads = 3), `[[`, "threads"), list(3L, 3L))
  withr::local_options(mc.cores = 2)
  found <- settings_of_fit()
  expect_identical(lapply(found, `[[`, "threads"), list(1L, 1L))
  expect_turns_in_a_row(found)
})

test_that("a worker on another machine divides its cores with the others there, within the scheduler's grant", {
  skip_if(cpp_usable_cores() < 2, "needs two cores")
  own <- own_cores()
  elsewhere <- replace(own, "host", paste0("not-", own$host))
  threads_among <- function(...) worker_threads(list(count = 99, workers = list(...), session = elsewhere))
  withr::local_options(mc.cores = 1)
  expect_gt(threads_among(own, elsewhere), 1)
  expect_identical(do.call(threads_among, rep(list(own), cpp_usable_cores())), 1L)
  # future reads a scheduler's variables once only, so the grant comes by the option for other schedulers.
  withr::local_options(parallelly.availableCores.custom = function() 1L)
  expect_identical(threads_among(own, elsewhere), 1L)
})

test_that("a limit on the size of globals is lifted or named, and the workers live on", {
  x <- random_points(2e4)
  grow <- function(...) gpu_forest(x, x[, 1], trees = 2, max_depth = 2, seed = 1, device = "cpu", ...)$forest
  withr::with_options(list(future.globals.maxSize = 2e5), {
    future::plan(future::sequential)
    future::plan(future::cluster, workers = cluster)
    if (exists("FutureBackend", asNamespace("future"))) {
      expect_error(
        grow(across = "future"), "^Each worker needs about .* kB .*future.globals.maxSize",
        class = "zforest_device_error"
      )
    } else {
      expect_identical(grow(across = "future"), grow())
    }
  })
  future::plan(future::sequential)
  future::plan(future::cluster, workers = cluster)
  expect_identical(grow(across = "future"), grow())
})
