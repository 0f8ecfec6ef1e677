# Interrupts, forks, long sessions and the collector, for every function.

test_that("every function that takes a device or threads is among the calls that these tests make", {
  public <- mget(c(getNamespaceExports("zforest"), registered_methods()), asNamespace("zforest"))
  missed <- Filter(function(f) "threads" %in% names(formals(f)), public)
  calls <- c(every_call(), every_host_call())
  plain <- native
  withr::defer(utils::assignInNamespace("native", plain, "zforest"))
  utils::assignInNamespace(ns = "zforest", x = "native", value = function(call) {
    callers <- lapply(seq_len(sys.nframe()), sys.function)
    missed <<- Filter(function(f) !any(vapply(callers, identical, NA, f)), missed)
    plain(call)
  })
  every_result(calls, device = "cpu")
  needs_matrix <- if (is.null(calls$forest_weights)) "forest_weights"
  expect_identical(setdiff(names(missed), needs_matrix), character())
})

test_that("Ctrl-C stops each long call within a second, and the next call works", {
  skip_on_os("windows")
  skip_on_cran()
  withr::local_options(zforest.device = "cpu", zforest.threads = 2)
  calls <- long_calls(1)
  for (name in names(calls)) {
    times <- time_to_interrupt(calls[[name]], after = 0.3)
    expect_false(is.null(times), label = paste(name, "ended before the interrupt"))
    # The time of the two threads, which a busy machine does not lengthen.
    expect_lt(times[["user.self"]], 2 * 1.3, label = name)
  }
  expect_identical(zknn(c(0, 1, 3))$to, c(2L, 1L, 2L))
})

test_on_devices("forked children give the parent's results on the CPU", {
  skip_on_os("windows")
  tree <- ztree(clumped_points(test_size(5000, 300)))
  calls <- c(every_call(), every_host_call(), cached_tree = function(...) zknn(tree, 3, ...))
  expected <- every_result(calls, threads = 2)
  found <- parallel::mclapply(1:2, function(i) every_result(calls, device = "auto", threads = 2), mc.cores = 2)
  expect_identical(found, list(expected, expected))
  expect_identical(calls$cached_tree(), expected$cached_tree)
})

test_that("a forked child that asks for the GPU is told why it cannot have it", {
  skip_on_os("windows")
  skip_without_gpu()
  refusal <- function(call) tryCatch(call(device = "gpu"), zforest_device_error = conditionMessage)
  for (message in parallel::mclapply(every_call(), refusal, mc.cores = 2)) expect_match(message, "fork")
})

test_on_devices("many calls leave no memory behind", {
  calls <- every_call()
  peak_after <- function(call, times) {
    for (i in seq_len(times)) call(threads = 1)
    zforest_release()
    call(threads = 1)
    # The peak counts all that is held, so a leak would raise it.
    zforest_last_run()$peak_bytes
  }
  first <- lapply(calls, peak_after, 0)
  expect_identical(lapply(calls, peak_after, test_size(50, 1)), first)
  expect_identical(leaked_gpu_bytes(), 0)
})

test_on_devices("objects that are never collected do not fill the device", {
  x <- random_points(40)
  fit <- gpu_forest(x, x[, 1], trees = 1, device = "cpu")
  keep <- function(i) {
    copy <- through_rds(fit)
    predict(copy, x)
    list(copy, gpu_data(x), ztree(x))
  }
  zforest_release()
  kept <- lapply(1:20, keep)
  held <- zforest_last_run()$peak_bytes
  kept <- c(kept, lapply(seq_len(test_size(330, 10)), keep))
  expect_lte(zforest_last_run()$peak_bytes, held)
  expect_identical(zknn(kept[[1]][[3]], 2), zknn(x, 2, device = "cpu"))
})

test_on_devices("R quits in silence with live objects", {
  expect_true(in_new_process(env = c(DEVICE = device), {
    options(zforest.device = Sys.getenv("DEVICE"), zforest.threads = 2)
    tree <<- ztree(1:99)
    kept <<- gpu_data(iris[1:4])
    fit <<- gpu_forest(kept, iris$Species, trees = 2)
    length(predict(fit, kept)) == 150 && nrow(zknn(tree)) == 99
  }))
})

test_on_devices("results are the same when R collects garbage at every chance", {
  skip_on_cran()
  helpers <- normalizePath(test_path(paste0("helper-", c("spatial", "forest", "labels", "saved", "calls"), ".R")))
  # A collection takes longer with each package that is loaded, so this has a process of its own.
  differing <- in_new_process(given = list(helpers = helpers, device = device), {
    options(zforest.device = device)
    test_path <- function(...) file.path(dirname(helpers[[1L]]), ...)
    for (helper in helpers) source(helper, local = TRUE)
    calls <- c(trees = function() list(as.hclust(zmst(1:9))[1:3], fof_sweep(1:9, 1)), every_host_call(), every_call())
    # Only compiled code can forget to protect an object. The rest, its arguments included, would take minutes.
    is_tortured <- FALSE
    torture <- compiler::cmpfun(function(plain) {
      plain <- compiler::cmpfun(plain)
      function(...) {
        list(...)
        gctorture(is_tortured)
        on.exit(gctorture(FALSE))
        plain(...)
      }
    })
    for (name in ls(asNamespace("zforest"), pattern = "^cpp_")) {
      utils::assignInNamespace(name, torture(asNamespace("zforest")[[name]]), "zforest")
    }
    Filter(x = names(calls), function(name) {
      is_tortured <<- FALSE
      expected <- calls[[name]]()
      is_tortured <<- TRUE
      !identical(calls[[name]](), expected)
    })
  })
  expect_identical(differing, character())
})
