# The limits of ?zforest_limits. R holds a sequence such as 1:2^30 in a few bytes, so a refusal can be seen to come
# before the allocation.

past_limits <- list(
  "2,147,483,647" = alist(
    zknn(1:2^31), zfof(1:2^31, 1), ztree(1:2^31), zmst(1:2^31), zcount(1:3, 1, 1:2^31), pair_counts(1:3, 0:1, 1:2^31),
    zhdbscan(1:2^31, 2), zlocal(1:2^31, 1:2^31, k = 1), zshape(1:2^31, 2), zlof(1:2^31, 1), zfield(1:2^31, 1),
    zknn(1:2^31, by = 1:2^31), zdbscan(1:2, 1, weights = c(2^30, 2^30)), zhdbscan(1:2, 2, weights = c(2^30, 2^30)),
    zcount(diag(3), 1e4, cell = 1 - diag(3), images = "all"), zradius(diag(3), 1e4, period = 1, images = "all"),
    pair_counts(diag(3), c(0, 1e4), period = 1, images = "all"),
    forest_proximity(gpu_forest(1:9, 1:9, trees = 1), 1:1e5, 3e4)
  ),
  "limit is 4096" = alist(
    zfof(matrix(0, 2, 4097), 1), zradius(matrix(0, 2, 4097), 1), zmst(matrix(0, 2, 4097)), ztree(matrix(0, 2, 4097)),
    zknn(matrix(0, 2, 4097)), kth_distance(matrix(0, 2, 4097), 1), zhdbscan(matrix(0, 2, 4097), 2),
    zlocal(matrix(0, 2, 4097), 1:2, k = 1), zshape(matrix(0, 2, 4097), 2), zlof(matrix(0, 2, 4097), 1)
  ),
  "2 or 3" = alist(zknn(diag(4), cell = 1 - diag(4))),
  "512" = alist(zshape(diag(513), 513)),
  "`k`" = alist(zknn(1:9, 9), zknn(1:9, 2^31), kth_distance(1:9, 1e9), zlof(1:9, 1e9), zshape(1:9, 1e9)),
  "kth_distance" = alist(
    zknn(1:1e6, 5000), zknn(1:1e6, 9e5, shape = "wide"), zknn(1:1e6, 9e5, max_dist = 1e6)
  ),
  "zcount" = alist(zradius(1:1e6, Inf)),
  "1,073,741,823" = alist(
    gpu_forest(1:2^30, 1:2^30), gpu_forest(y ~ x, data.frame(x = 1:2^30, y = 1:2^30)), gpu_data(1:2^30),
    select_features(1:2^30, 1:2^30, 1), gpu_forest(1:2, 1:2, counts = c(2^29, 2^29)),
    select_features(1:2, 1:2, counts = c(2^29, 2^29)), gpu_causal_forest(1:2^30, 1:2^30, 1:2^30)
  ),
  "16,777,216" = alist(
    gpu_forest(matrix(TRUE, 1, 2^24 + 1), 1), gpu_data(matrix(TRUE, 1, 2^24 + 1)),
    pair_counts(diag(3), 0:4097, depth_breaks = 0:4096)
  ),
  "can have 64" = alist(gpu_forest(1:65, diag(65))),
  "have 8" = alist(gpu_forest(1:9, structure(cbind(1:9, 1:9), type = "mright", states = letters[1:9], class = "Surv"))),
  "131,072" = alist(predict(gpu_forest(1:2, 1:2, trees = 2^17 + 1), 1, "se")),
  "4,096" = alist(gpu_forest(1:4097, factor(1:4097))),
  "4194304|4194303" = alist(gpu_forest(1:9, 1:9, trees = 2^22 + 1), add_trees(gpu_forest(1, 1, trees = 1), 2^22, 1)),
  "of memory" = alist(
    predict(gpu_forest(1, 1, trees = 1e5), 1:2e6, "trees"), gpu_forest(1:1e6, 1:1e6, trees = 1e6, quantiles = TRUE)
  ),
  "8.0 TB" = alist(forest_shap(gpu_forest(t(1:1e5), 1, trees = 1), matrix(0L, 84, 1e5), interactions = TRUE))
)

# Each call's message, and the most memory that the process had by its end.
refusals <- function(calls, prelude) {
  skip_if_not(file.exists("/proc/self/status"), "needs Linux")
  skip_on_cran()
  in_new_process(given = list(calls = calls), prelude = prelude, env = c(OPENBLAS_NUM_THREADS = "1"), {
    options(zforest.device = "cpu", zforest.threads = 2)
    lapply(calls, function(call) {
      setTimeLimit(cpu = 20)
      error <- tryCatch(eval(call), error = identity)
      peak <- grep("^VmHWM", readLines("/proc/self/status"), value = TRUE)
      list(message = if (inherits(error, "zforest_error")) error$message, kb = as.numeric(gsub("\\D", "", peak)))
    })
  })
}

test_that("past a limit the refusal comes before any large allocation, also under ulimit -v", {
  calls <- unlist(past_limits, use.names = FALSE)
  patterns <- rep(names(past_limits), lengths(past_limits))
  for (prelude in c("ulimit -v 1500000", "true")) {
    found <- refusals(calls, prelude)
    for (i in seq_along(calls)) {
      expect_match(toString(found[[i]]$message), patterns[i], label = deparse1(calls[[i]]))
      expect_lt(found[[i]]$kb, 4e5, label = deparse1(calls[[i]]))
    }
  }
})

test_that("under ulimit -v, what does not fit is a memory error and the next call works", {
  calls <- alist(
    zknn(1:1e6, 200), zknn(1:1e6, 200, shape = "wide"), zradius(1:1e4, Inf), zfof(1:3e7, 1), zmst(1:2e7),
    gpu_forest(1:1e6, gl(4000, 250)), gpu_forest(1:1e4, 1:1e4, trees = 1e6),
    if (identical(zknn(c(0, 1, 3))$to, c(2L, 1L, 2L))) zknn(1:2, 0)
  )
  messages <- vapply(refusals(calls, "ulimit -v 1000000"), function(found) toString(found$message), "")
  for (i in seq_along(calls)) {
    expect_match(messages[i], if (i < length(calls)) "memory" else "`k`", label = deparse1(calls[[i]]))
  }
})

test_that("results that R itself builds are refused before they are allocated", {
  skip_if_not_installed("Matrix")
  link <- data.frame(from = 1, to = 2, dist = 1)
  calls <- c(bquote(as_nb(.(link), n = 2e9)), bquote(as_sparse(.(link), n = 2e9)), alist(
    predict(gpu_forest(1:2, c("a", "b"), trees = 1000), 1:2e5, "trees"),
    predict(gpu_forest(1:1e5, gl(4000, 25)[c(1:9, rep(NA, 1e5 - 9))], trees = 1, na = "omit"), type = "prob"),
    forest_tree(gpu_forest(ordered(1:4e4), 1:4e4, trees = 1, min_node_size = 1)),
    lag_features(data.frame(v = 1:1e6), "v", 1:1000)
  ))
  vast <- zknn(1:9, 2, device = "cpu")
  attr(vast, "zforest")$search$points <- .Machine$integer.max
  calls <- c(calls, bquote(shared_neighbours(.(vast))), bquote(as_listw(.(vast))))
  found <- refusals(calls, "ulimit -v 1500000")
  for (i in seq_along(calls)) {
    expect_match(toString(found[[i]]$message), "of memory", label = deparse1(calls[[i]]))
    expect_lt(found[[i]]$kb, 4e5, label = deparse1(calls[[i]]))
  }
})

test_that("a graph allows 160 bytes for each pair that is listed once, and 128 for each with a direction", {
  skip_if_not_installed("igraph")
  calls <- alist(as_igraph(data.frame(from = rep(1L, 1e7), to = 2L, share = 1), n = 2), as_igraph(zknn(1:1e6, 10)))
  found <- refusals(calls, "ulimit -v 1500000")
  expect_match(toString(found[[1]]$message), "1.6 GB of memory")
  expect_match(toString(found[[2]]$message), "1.3 GB of memory")
})

test_on_devices("at a limit the call works", {
  x <- diag(4096)[1:3, ] * c(1, 2, 4)
  expect_identical(kth_distance(x, 2), sqrt(c(17, 20, 20)))
  fit <- gpu_forest(1:4096, factor(1:4096), trees = 1, replace = FALSE, sample_fraction = 1, max_depth = 1)
  expect_equal(rowSums(predict(fit, c(1, 4096), "prob")), c(1, 1))
})
