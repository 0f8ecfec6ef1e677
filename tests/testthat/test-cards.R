# Every launch fits its card. The emulator plays other cards, and a real one is held to the tightest limits.

tightest_card <- c(
  ZFOREST_EMULATOR_CARD = "tightest", ZFOREST_GPU_LIMITS = "shared_kb=64 multiprocessors=2 pools=0 watchdog=1"
)

# The calls that give another result on the card than on the CPU, or an error, in a process with that environment.
differing_calls <- function(calls, given, env) {
  skip_without_gpu()
  in_new_process(given = c(given, calls = list(calls)), env = env, {
    outcomes <- vapply(calls, function(call) {
      results <- lapply(c("gpu", "cpu"), function(device) {
        options(zforest.device = device)
        tryCatch(eval(call), error = conditionMessage)
      })
      if (is.character(results[[1]])) results[[1]] else if (identical(results[[1]], results[[2]])) "" else "differs"
    }, "")
    paste(vapply(calls, deparse1, ""), outcomes)[nzchar(outcomes)]
  })
}

# A call for each combination of the values.
sweep_calls <- function(call, ...) {
  .mapply(function(...) do.call(substitute, list(call, list(...))), expand.grid(...), NULL)
}

test_that("any k, in any number of dimensions, fits the tightest card", {
  calls <- c(
    sweep_calls(quote(zknn(x[1:130, 1:dims], k)), k = c(1, 16, 17, 32, 33, 37, 64, 65), dims = c(2:4, 6, 8, 9, 40)),
    sweep_calls(quote(zknn(x[, 1:dims], k, x[1:9, 1:dims])), k = c(300, 320, 500), dims = c(3, 8, 40))
  )
  expect_identical(differing_calls(calls, list(x = clumped_points(600, 40)), tightest_card), character())
})

test_that("any classes and mtry fit the tightest card", {
  x <- random_points(2100, 40)
  call <- quote(gpu_forest(
    x, cut(x[, 1], classes),
    weights = if (weighted) x[, 2], mtry = mtry, trees = 1, max_depth = 2, replace = FALSE, sample_fraction = 1,
    seed = 1
  )$forest)
  # Around 28 weighted and 57 unweighted classes, one column's histogram stops fitting shared memory.
  calls <- c(
    sweep_calls(call, classes = c(2, 9), mtry = c(1, 9, 40), weighted = c(FALSE, TRUE)),
    sweep_calls(call, classes = c(27, 28), mtry = 3, weighted = TRUE),
    sweep_calls(call, classes = c(56, 57, 300), mtry = 3, weighted = FALSE),
    sweep_calls(quote(gpu_forest(x, x[, 1], mtry = mtry, trees = 1, max_depth = 3, seed = 1)$forest), mtry = c(1, 40)),
    quote(gpu_forest(x[1:9, ], factor(1:9, 1:4096), trees = 2, seed = 1)$forest)
  )
  expect_identical(differing_calls(calls, list(x = x), tightest_card), character())
})

test_that("under a watchdog, work that is cut into short launches gives the same results", {
  x <- clumped_points(if (gpu_is_emulated()) 2200 else 3e5, 9)
  wide <- clumped_points(if (gpu_is_emulated()) 300 else 3e4, 300)
  table <- messy_table(if (gpu_is_emulated()) 400 else 1e5)
  given <- list(x = x, wide = wide, table = table, fit = messy_forest("amount", table, quantiles = TRUE))
  calls <- alist(
    zknn(x[, 1:3], 4), zfof(x[, 1:3], 0.003), zmst(x[, 1:2]), zradius(x[1:500, 1:3], 0.1), zdbscan(x[, 1:4], 0.02),
    zcount(x[, 1:4], 0.3, x[1:200, 1:4]), pair_counts(x[, 1:2], 0:4 / 400, period = 1),
    pair_counts(x[, 1:3], 0:300 / 200, x[1:40, 1:3]), zknn(wide, 5, wide[1:200, ]),
    zknn(wide, 5, wide[1:200, ], period = 1), zknn(wide[, 1:40], 3, self = TRUE, period = 2),
    zknn(x, 20), zdbscan(x[1:2200, ], 0.05), zmst(x[1:900, ]), zradius(wide, 1, wide[1:9, ]),
    zlocal(x, x[, 1], x[1:200, ], radius = 1.2), pair_counts(x, 0:3, x[1:200, ]),
    kth_distance(wide, 80, wide[1:9, ]), zknn(wide, 70, wide[1:9, ], max_dist = 1),
    gpu_forest(kind ~ ., table, trees = 70, max_depth = 1, seed = 1)[c("forest", "oob")],
    gpu_forest(flag ~ ., table, trees = 300, mtry = 7, max_depth = 2, min_node_size = "auto", seed = 1)[
      c("forest", "oob", "importance", "tuning")
    ],
    predict(fit, table, "quantile", 1:9 / 10), forest_importance(fit, "permutation", table),
    forest_importance(fit, data = table, loss = "mse"), forest_proximity(fit, table, 2),
    suppressWarnings(predict(fit, table[seq_len(nrow(table) / 4), ], "se"))
  )
  expect_identical(differing_calls(calls, given, tightest_card), character())
})

test_that("under a watchdog, a list too long for one launch is refused by name", {
  n <- if (gpu_is_emulated()) 600 else 6e5
  refusals <- differing_calls(alist(zknn(1:n, n - 1, 0), zradius(1:n, n, 0)), list(n = n), tightest_card)
  expect_length(refusals, 2)
  expect_match(refusals, "drives a display")
})

test_that("each emulated card runs every kind of launch", {
  skip_if_not(gpu_is_emulated(), "needs the emulator's cards")
  multiprocessors <- c(t4 = 40, v100 = 80, l4 = 58, rtx5090 = 170, no_pools = 12)
  for (card in names(multiprocessors)) {
    # So many queries get a lane each, and the most shared memory.
    given <- list(x = clumped_points(3600, 9), query = random_points(64 * multiprocessors[[card]], 9))
    calls <- alist(
      kth_distance(x[1:64, 1:8], 64, query[, 1:8]), kth_distance(x[1:64, ], 64, query),
      zknn(x[, 1:3], 400, x[1:4, 1:3]), zfof(x[, 1:3], 0.02),
      zlocal(do.call(cbind, rep(list(x[1:200, ]), 9)), 1:200, k = 3),
      gpu_forest(x, cut(x[, 1], 40), trees = 1, max_depth = 2, seed = 1)$forest
    )
    expect_identical(differing_calls(calls, given, c(ZFOREST_EMULATOR_CARD = card)), character(), label = card)
  }
})

test_that("a card without pools reuses its memory, keeps to a cap, and leaks nothing", {
  skip_without_gpu()
  found <- in_new_process(given = list(x = runif(8000)), env = tightest_card, {
    options(zforest.device = "gpu")
    whole <- zfof(x, 1e-4)
    same <- identical(zfof(x, 1e-4), whole)
    options(zforest.gpu_memory = 3e5)
    same <- c(same, identical(zfof(x, 1e-4), whole))
    c(same, zforest_last_run()$peak_bytes <= 3e5, zforest:::cpp_gpu_bytes_in_use() == 0)
  })
  expect_identical(found, rep(TRUE, 4))
})
