# For what must hold of every function: one call of each, and ways to run them under strain.

# Each takes `device` and `threads`. The inputs are small enough for the emulator to run a call many times.
every_call <- function() {
  x <- clumped_points(50)
  groups <- zfof(x, 0.1, device = "cpu")
  dense <- zdbscan(x[1:9, ], 0.3, 2, by = rep(1:3, 3), device = "cpu")
  hierarchy <- zhdbscan(x[1:8, ], 2, device = "cpu")
  tree <- zmst(x[1:6, ], device = "cpu")
  nearest <- zknn(x, 3, device = "cpu")
  table <- messy_table(40)
  predictors <- table[messy_predictors]
  numbers <- messy_forest("amount", table, trees = 2, quantiles = TRUE)
  classes <- messy_forest("kind", table, trees = 2)
  steadier <- messy_forest("amount", table, trees = 5)
  times <- event_times(abs(table$amount), table$noise > -1)
  lasting <- gpu_forest(predictors, times, trees = 3, min_node_size = 10, seed = 1, device = "cpu")
  study <- function(...) {
    gpu_causal_forest(predictors[-3], table$amount, table$flag, ...,
      propensity = 0.3, mean_outcome = 6, trees = 4, min_leaf_size = 1, max_depth = 1, seed = 1
    )
  }
  effects <- study(device = "cpu")
  old <- readRDS(test_path("fixtures", "forest-format-1.rds"))
  grow <- function(x, y, ...) gpu_forest(x, y, trees = 2, max_leaves = 3, seed = 1, ...)[c("forest", "oob")]
  calls <- list(
    zknn = function(...) zknn(x, 3, ...),
    zknn_query = function(...) zknn(x, 40, x[1:9, ], shape = "wide", ...),
    zknn_limited = function(...) zknn(x, 3, max_dist = 0.1, ...),
    zknn_scan = function(...) zknn(cbind(x, x, x), 9, ...),
    zknn_by = function(...) zknn(x[1:9, ], 3, by = rep(1:3, 3), ...),
    zdbscan_wide = function(...) zdbscan(cbind(x, x, x)[1:9, ], 0.01, 2, metric = "cosine", ...),
    zradius_wide = function(...) zradius(cbind(x, x, x)[1:9, ], 0.2, rep(x[1, ], 3), ...),
    shared_neighbours = function(...) shared_neighbours(nearest, ...),
    ztree = function(...) zknn(ztree(x, ...), 2, ...),
    kth_distance = function(...) kth_distance(x, 2, ...),
    zradius = function(...) zradius(x, x[, 1] / 5, ...),
    zcount = function(...) zcount(x, 0.1, ...),
    all_images = function(...) {
      zradius(x[1:3, 1:2], 0.9, half = TRUE, vectors = TRUE, cell = rbind(1:2, 2:1) / 2, images = "all", ...)
    },
    skewed_cell = function(...) zknn(x[1:9, ], 2, vectors = TRUE, cell = 1 - diag(3), ...),
    zlocal = function(...) zlocal(x, x[, 1], k = 3, kernel = "inverse", ...),
    zlocal_radius = function(...) zlocal(x[, 1:2], x[, 3] > 0.5, radius = x[, 3] / 5, stat = c("sd", "mode"), ...),
    pair_counts = function(...) pair_counts(x, 0:1, ...),
    pair_counts_weighted = function(...) pair_counts(x, 0:2 / 8, weights = x[, 1], mu_breaks = 0:2 / 2, ...),
    pair_counts_images = function(...) {
      pair_counts(x[1:3, ], 0:2, depth_breaks = 0:1, cell = 1 - diag(3), images = "all", ...)
    },
    zfield = function(...) zfield(x, x[, 1], x[1:9, ], softening = 0.1, ...),
    zfof = function(...) zfof(x, 0.1, ...),
    predict_groups = function(...) predict(groups, x[1:9, ], ...),
    zdbscan = function(...) zdbscan(x, 0.1, ...),
    zdbscan_weighted = function(...) zdbscan(x[1:9, ], 0.1, weights = 1:9, ...),
    predict_dense = function(...) predict(dense, x[1:3, ], by = 3:1, ...),
    zmst = function(...) zmst(x[1:12, ], ...),
    as_hclust = function(...) as.hclust(tree, ...),
    fof_sweep = function(...) fof_sweep(tree, 0.1, ...),
    zhdbscan = function(...) zhdbscan(x[1:6, ], 3, weights = c(1:3, 1:3), by = rep(1:2, 3), ...),
    predict_hierarchy = function(...) predict(hierarchy, x[1:9, ], ...),
    hierarchy_hclust = function(...) as.hclust(hierarchy, ...),
    zshape = function(...) zshape(x, 4, ...),
    zshape_radius = function(...) zshape(x[1:9, ], radius = 0.5, ...),
    zlof = function(...) zlof(x, 3, ...),
    fof_groups = function(...) fof_groups(groups, x[, 1], x[, 2], ...),
    gpu_forest = function(...) grow(predictors, table$kind, ...),
    gpu_data = function(...) grow(gpu_data(predictors[1:2], ...), table$amount, weights = 1:40, ...),
    tuned = function(...) {
      gpu_forest(
        predictors[1], table$kind,
        weights = 1:40, clusters = rep(1:20, 2), replace = FALSE, trees = 2, max_depth = 1, min_node_size = "auto",
        seed = 1, ...
      )[c("forest", "oob", "tuning")]
    },
    several_responses = function(...) {
      fit <- gpu_forest(predictors, cbind(table$amount, table$noise), trees = 2, max_leaves = 3, seed = 1, ...)
      list(fit$forest, fit$oob, predict(fit, table, ...))
    },
    survival = function(...) grow(predictors[1:2], times, min_node_size = 15, ...),
    survival_curves = function(...) list(predict(lasting, type = "survival", ...), predict(lasting, table[1:3, ], ...)),
    causal = function(...) study(...)[c("forest", "oob")],
    effects = function(...) predict(effects, table[1:3, ], ...),
    effect_errors = function(...) predict(effects, table[1:3, ], "se", ...),
    add_trees = function(...) add_trees(numbers, 1, table[1:9, ], new_batch = TRUE, ...)[c("forest", "leaf_lists")],
    predict = function(...) predict(classes, table, "prob", ...),
    predict_quantized = function(...) predict(quantize_forest(numbers), table, ...),
    predict_quantiles = function(...) predict(numbers, table[1:3, ], "quantile", ...),
    forest_score = function(...) forest_score(classes, table[1:9, ], metric = "brier", weights = 1:9, ...),
    select_features = function(...) {
      select_features(x[1:9, 1:2], 1:9, 1, counts = rep(1:3, 3), trees = 1, max_depth = 1, seed = 1, ...)$importance
    },
    forest_importance = function(...) forest_importance(classes, "permutation", table, ...),
    held_out_importance = function(...) forest_importance(numbers, newdata = table[1:3, ], se = TRUE, ...),
    standard_errors = function(...) {
      suppressWarnings(predict(steadier, table[1:3, ], "se", ...), classes = "zforest_few_trees")
    },
    forest_proximity = function(...) forest_proximity(classes, table[1:6, ], k = 2, ...),
    forest_shap = function(...) forest_shap(classes, table[1:3, ], ...),
    recovered_draws = function(...) forest_shap(old$numbers, old$table[1, ], TRUE, old$table, ...),
    partial_dependence = function(...) partial_dependence(numbers, "smooth", table, points = 2, ...),
    dependence_by_row = function(...) {
      partial_dependence(numbers, c("smooth", "colour"), table[1:3, ], points = 2, ice = TRUE, ...)
    },
    gpu_scale = function(...) predict(gpu_scale(x, ...), x)
  )
  if (nzchar(system.file(package = "Matrix"))) {
    calls$forest_weights <- function(...) forest_weights(numbers, table[1:3, ], table, ...)
  }
  calls
}

# The same for what the library does on the host, whatever the device.
every_host_call <- function() {
  fit <- messy_forest("kind", trees = 2)
  numbers <- messy_forest("amount", messy_table(40), trees = 2, quantiles = TRUE)
  study <- causal_forest(study_table(60))
  list(
    forest_inbag = function(...) forest_inbag(fit, ...),
    out_of_bag_quantiles = function(...) predict(numbers, type = "quantile", ...),
    views = function(...) list(forest_tree(fit), summary(fit), average_effect(study)),
    quantize_forest = function(...) quantize_forest(fit)$forest
  )
}

every_result <- function(calls, ...) lapply(calls, function(call) call(...))

# A call's result on the GPU, or NULL if that has too little memory.
result_or_null <- function(call) tryCatch(call(device = "gpu"), zforest_memory_error = function(error) NULL)

# The value of `code` in a new R process that has the package and the variables `given`, after the shell command
# `prelude`. The process must print nothing.
in_new_process <- function(code, given = list(), env = character(), prelude = "true") {
  skip_on_os("windows")
  job <- withr::local_tempfile()
  saveRDS(list(substitute(code), given), job)
  script <- "library(zforest); path <- commandArgs(TRUE); saveRDS(do.call(eval, readRDS(path), TRUE), path)"
  # A build that has only PTX for the card says so in every process.
  script <- paste0("suppressMessages(classes = 'zforest_message', {", script, "})")
  command <- paste(shQuote(c(file.path(R.home("bin"), "Rscript"), "-e", script, job)), collapse = " ")
  withr::local_envvar(R_LIBS = paste(.libPaths(), collapse = ":"), R_TESTS = "")
  withr::local_envvar(env)
  expect_identical(system(paste(prelude, "&&", command, "2>&1"), intern = TRUE), character())
  readRDS(job)
}

# Calls that take many seconds each, on a CPU for `scale` 1 and on a large GPU for `scale` 20.
long_calls <- function(scale) {
  x <- random_points(3e5 * scale, 8)
  radius <- 0.3 * scale^(-1 / 16)
  broad <- random_points(2e5 * scale, 24)
  # No linking length makes zfof() slow, so it needs more points than the others to outlast a wait for Ctrl-C.
  many <- random_points(max(2e6, 1e6 * scale), 8)
  table <- x[seq_len(1e5 * scale), ]
  y <- rowSums(table)
  rows <- seq_len(300 * scale)
  fit <- gpu_forest(table[rows, ], y[rows], trees = 1000, quantiles = TRUE, seed = 1)
  stumps <- gpu_forest(table[rows, ], y[rows], trees = 20, max_depth = 1, seed = 1)
  times <- event_times(y, 1)
  lasting <- gpu_forest(table[rows, ], event_times(y[rows], 1), trees = 2000)
  skewed <- rbind(c(1, 0, 0), c(0.3, 1, 0), c(0.2, 0.4, 1))
  crowded <- zknn(x[seq_len(2000 * scale), 1], 1500, shape = "wide")
  calls <- list(
    zknn_scan = function(...) zknn(broad, 15, period = 1, ...),
    zknn_atlas = function(...) zknn(broad, 15, ...),
    zcount_crowds = function(...) zcount(broad, 2, ...),
    kth_distance = function(...) kth_distance(x, 500, ...),
    skewed_cell_by = function(...) kth_distance(x[, 1:3], 2000, by = x[, 4] > 0.5, cell = skewed, ...),
    all_images = function(...) pair_counts(x[, 1:3], 0:600 / 1000, cell = skewed, images = "all", ...),
    shared_neighbours = function(...) shared_neighbours(crowded, 0.999, ...),
    zcount = function(...) zcount(x, 2 * radius, ...),
    zlocal = function(...) zlocal(x, x[, 1], radius = 2 * radius, ...),
    zfield = function(...) zfield(x[, 1:3], x[, 4] - 0.5, tolerance = 1e-7, ...),
    zfield_every_pair = function(...) zfield(x[, 1:3], 1, tolerance = 0, ...),
    zradius = function(...) zradius(x, 1.2 * nrow(x)^(-1 / 8), ...),
    pair_counts = function(...) pair_counts(x, 0:1000 / 500, ...),
    pair_counts_weighted = function(...) pair_counts(x, 0:2, weights = x[, 1], ...),
    zdbscan = function(...) zdbscan(x, 2 * radius, 2e4, ...),
    zmst = function(...) zmst(x, ...),
    zhdbscan = function(...) zhdbscan(x, 20, ...),
    zshape = function(...) zshape(x, radius = 2 * radius, ...),
    zlof = function(...) zlof(x, 500, ...),
    zfof = function(...) zfof(many, 1.2 * nrow(many)^(-1 / 8), ...),
    gpu_forest = function(...) gpu_forest(table, y, trees = 1000, mtry = 8, min_node_size = 200, ...),
    tuned_means = function(...) gpu_forest(table, cbind(y, y^2), trees = 1000, min_node_size = "auto", ...),
    select_features = function(...) select_features(table, y, ...),
    standard_errors = function(...) predict(fit, table, "se", ...),
    survival = function(...) gpu_forest(table, times, trees = 500, mtry = 8, min_node_size = 200, ...),
    median_times = function(...) predict(lasting, table, ...),
    causal = function(...) gpu_causal_forest(table, y, seq_along(y) %% 2, propensity = 0.5, mean_outcome = 4, ...),
    predict_quantiles = function(...) predict(fit, table, "quantile", 1:19 / 20, ...),
    forest_proximity = function(...) forest_proximity(stumps, table, ...),
    held_out_importance = function(...) forest_importance(fit, newdata = x, y = rowSums(x), ...),
    forest_shap = function(...) forest_shap(fit, table, ...),
    shap_interactions = function(...) forest_shap(fit, table, TRUE, ...),
    partial_dependence = function(...) partial_dependence(fit, "V1", table, points = 200, ...)
  )
  if (requireNamespace("Matrix", quietly = TRUE)) {
    calls$forest_weights <- function(...) forest_weights(fit, table[1:1e5, ], table[rows, ], ...)
  }
  calls
}

# Presses Ctrl-C a little way into a call. Returns its times, or NULL if it ended first.
time_to_interrupt <- function(call, after) {
  started <- proc.time()
  outcome <- NULL
  times <- tryCatch(interrupt = function(signal) proc.time() - started, {
    system(sprintf("(sleep %f; kill -INT %d)", after, Sys.getpid()), wait = FALSE)
    # Even a call that fails must wait for the signal, which would otherwise stop the tests.
    outcome <- tryCatch(list(call()), error = identity)
    Sys.sleep(60)
  })
  if (inherits(outcome, "error")) stop(outcome)
  if (is.null(outcome)) times
}

# The GPU's memory that no cached object accounts for.
leaked_gpu_bytes <- function() {
  zforest_release()
  cpp_gpu_bytes_in_use()
}

# The test-large files need a GPU of 40 GB and 100 GB of host memory.
skip_unless_large <- function() {
  skip_if_not(nzchar(Sys.getenv("ZFOREST_TEST_LARGE")), "needs a large GPU host: run tools/test-gpu large")
}

# The seeds up to `count` for which found(seed) and expected(seed) differ. Processes that share a GPU take turns
# at every step, so only the expected values are spread over the cores.
failing_seeds <- function(count, found, expected) {
  cores <- if (nzchar(Sys.getenv("ZFOREST_PROPERTY_CASES"))) default_threads() else 1
  unlist(use.names = FALSE, lapply(split(seq_len(count), seq_len(count) %/% 2501), function(seeds) {
    results <- lapply(seeds, found)
    same <- parallel::mclapply(seq_along(seeds), mc.cores = cores, function(i) {
      identical(results[[i]], expected(seeds[i]))
    })
    seeds[!vapply(same, isTRUE, NA)]
  }))
}

property_cases <- function(usual) {
  count <- as.integer(Sys.getenv("ZFOREST_PROPERTY_CASES", usual))
  beside_card <- gpu_row$usable && !gpu_is_emulated() && getOption("zforest.device") == "cpu"
  skip_if(beside_card && count > usual, "where there is a card, a long run is for it alone")
  count
}

pick <- function(...) ...elt(sample.int(...length(), 1L))
