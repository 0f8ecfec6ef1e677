# Small calls that between them reach every kernel, each compared with the CPU on one thread. They are what the
# sanitizers run, for which the test suite would take too long.
#
#   Rscript tools/small-cases.R [PART PARTS]     With those, only every PARTS-th case, from the PART-th.
library(zforest)
set.seed(1)
is_emulated <- "CUDA emulator" %in% zforest_devices()$name

x <- matrix(runif(3 * 1500), ncol = 3)
x[1:200, ] <- 0.5
x[201:700, ] <- 0.3 + x[201:700, ] / 50
query <- matrix(runif(3 * 100), ncol = 3) * 3
globe <- cbind(360 * x[, 1], 180 * x[, 2] - 90)
line <- runif(8000)
third <- rep_len(1:3, 1500)
in_pieces <- function(call) {
  before <- options(zforest.gpu_memory = 3e5)
  on.exit(options(before))
  call
}
wide <- matrix(runif(20 * 200), ncol = 20)
# Enough points in many columns for several hubs.
deep <- cbind(x, x^2, sqrt(x))[151:1050, ]

tall <- data.frame(a = runif(5000), b = sample(0:1, 5000, TRUE), c = factor(sample(letters, 5000, TRUE)))
tall$d <- ifelse(runif(5000) < 0.1, NA, rnorm(5000))
signal <- 5 * tall$a + tall$b + rnorm(5000)
table <- tall[1:600, ]
# Draws cannot express the first weight, so these reach the kernels that weigh rows.
heavy <- c(50, 1 + tall$a[-1])
amount <- signal[1:600]
kind <- cut(amount, 3)
grow <- function(y, ...) gpu_forest(table, y, trees = 2, seed = 1, ...)
# Nodes of over 2,048 rows have kernels of their own.
grow_top <- function(y, ...) gpu_forest(tall, y, trees = 1, max_depth = 3, seed = 1, ...)$forest
# So have tables larger than the cache, and columns of millions of values.
delayedAssign("huge", gpu_data(data.frame(a = sample.int(3.4e6))))
coin <- runif(3.4e6)
grow_huge <- function(y) gpu_forest(huge, y, trees = 1, sample_fraction = 1e-3, max_depth = 3, seed = 1)$forest
numbers <- grow(amount, quantiles = TRUE, weights = table$a, device = "cpu")
classes <- grow(kind, min_leaf_size = 5, device = "cpu")
stumps <- gpu_forest(table, amount, trees = if (is_emulated) 5 else 70, max_depth = 2, seed = 1, device = "cpu")
several <- cbind(signal, 1e6 * tall$a, tall$b + rnorm(5000))
means <- grow(several[1:600, ], device = "cpu")
broad <- gpu_forest(t(x[1:500, ]), 1:3, trees = 9, min_node_size = 1, seed = 1, device = "cpu")

# As survival::Surv() makes them, with tied times and one or two causes.
ends <- function(rows, causes) {
  status <- floor(3 * tall$a[seq_len(rows)] + tall$b[seq_len(rows)]) %% (causes + 1)
  time <- round(abs(signal[seq_len(rows)]), 1)
  structure(cbind(time, status), type = "right", states = letters[1:causes], class = "Surv")
}
grow_causal <- function(rows, ...) {
  rows <- rep_len(1:5000, rows)
  fit <- gpu_causal_forest(tall[rows, -2], signal[rows], tall$b[rows], ...,
    propensity = 0.2 + tall$a[rows] / 2, mean_outcome = 3, trees = 2, min_leaf_size = 1, seed = 1
  )
  fit[c("forest", "oob", "importance")]
}

# Ties are settled by code of their own.
lattice <- as.matrix(expand.grid(1:8, 1:8, 1:8))
skewed <- rbind(c(1, 0, 0), c(3.3, 1, 0), c(0.2, 0.4, 1))

cases <- alist(
  zknn(lattice, 9), zfof(lattice, 1, period = 8), zknn(cbind(lattice, lattice, lattice), 3, period = 8),
  zknn(x, 5), zknn(x, 16, period = 1, shape = "wide"), zknn(x, 100, query), zknn(rbind(x, 1e30), 30, max_dist = 0.1),
  kth_distance(globe, 3, lonlat = TRUE), zknn(wide[, 1:8], 4), zknn(wide, 15), predict(ztree(x), query),
  zfof(x, 0.05, min_size = 3), zfof(x, b = 0.7, period = 1), zdbscan(x, 0.05), zmst(x),
  zknn(x, 2000, max_dist = 0.005), zknn(query, 200, max_dist = 1, shape = "wide"), zdbscan(x[, 1:2], 0.2, 600),
  zradius(x, 0.002), zradius(x, 0.3, query, period = 1), zcount(x, 0.2), pair_counts(x, 0:5 / 10),
  zlocal(x, x[, 1] > 0.4, k = 30, stat = c("sd", "mode"), kernel = "inverse", period = 1),
  zlocal(x[, 1:2], x[, 3] > 0.4, query[, 1:2], radius = query[, 3] / 9, stat = c("sd", "mode")),
  zlocal(wide[, 1:5], wide[, 6] > 0.4, radius = 0.5, stat = c("sum", "mode"), kernel = "gaussian", bandwidth = 0.2),
  zlocal(deep, deep[, 1], k = 5), zdbscan(deep, 0.2), zmst(deep[1:300, ]),
  zradius(deep, 0.01, deep[1:150, ], metric = "cosine"),
  pair_counts(wide, 0:3, period = 1, images = "nearest"),
  zlocal(wide, wide[, 6] > 0.4, radius = 1.4, stat = c("sum", "mode")),
  pair_counts(x, 0:5 / 20, weights = x[, 1] - 0.5, depth_breaks = 0:3 / 9, sight = "midpoint"),
  pair_counts(round(x[, 1:2], 1), 0:3 / 10, query[, 1:2], mu_breaks = 0:2 / 2, period = 1),
  pair_counts(wide[, 1:5], 0:3 / 4, weights = 10^(30 * wide[, 6])), pair_counts(wide, 0:3, weights = wide[, 1] - 0.5),
  zknn(wide, 70), zknn(x, 5, cell = skewed),
  zradius(query, 0.9, half = TRUE, vectors = TRUE, cell = skewed, images = "all"),
  zradius(query, 0.4, vectors = TRUE, cell = skewed), zhdbscan(query, 5, cell = skewed),
  zshape(query, radius = 0.4, cell = skewed), fof_groups(zdbscan(x, 0.05, cell = skewed)),
  pair_counts(query, 0:3 / 3, weights = query[, 1], cell = skewed, images = "all"),
  zcount(query, 0.9, period = 1, images = "all"), zknn(query, 3, vectors = TRUE, by = third[1:100], cell = skewed),
  zlocal(query, query[, 1], radius = 0.4, cell = skewed), zlof(query, 4, by = third[1:100]),
  predict(zhdbscan(query, 5), 1.1 * query), as.hclust(zhdbscan(query, 5)),
  zlocal(t(wide), 1:20, k = 2, metric = "correlation"), shared_neighbours(zknn(x, 5)),
  zhdbscan(x, 10, 5), zhdbscan(round(x[1:600, ], 1), 5, 40, weights = third[1:600], by = rep(1:2, 300)),
  zhdbscan(deep[1:200, ], 5), as.hclust(zmst(x[1:600, ])), fof_sweep(query, 0:3 / 5), zknn(x, 3, by = 1:1500 %/% 3),
  zdbscan(x, 0.05, weights = third), zdbscan(wide, 1.2, weights = third[1:200], by = rep(1:2, 100)),
  zradius(query, query[, 1] / 4), zshape(x, 8), zshape(query, radius = 1), zshape(wide[, 1:5], radius = 0.6),
  zshape(wide[, 1:5], 8), zshape(globe, 5, lonlat = TRUE), zlof(x, 5),
  zfield(x, third - 2, query, softening = 0.01), zfield(x, third, rbind(x, 9 * x), softening = 1e-5, tolerance = 0.01),
  zfield(cbind(line[1:2200], 0, 0), 1, softening = 1e-4, tolerance = 1e-6),
  in_pieces(zlocal(line, line, radius = 2e-4)),
  fof_groups(zfof(x, 0.05, period = 1), x[, 1], x), fof_groups(zfof(globe, 3e5, lonlat = TRUE)),
  grow(abs(amount), criterion = "poisson")$forest,
  grow(kind)$forest, grow(amount)$forest, grow(kind, weights = heavy[1:600], criterion = "entropy")$forest,
  grow(kind == kind[1], max_leaves = 9)$forest, grow_top(signal), grow_top(signal > 3), grow_top(cut(signal, 70)),
  grow_top(cut(signal, 5), weights = heavy), grow_huge(coin), grow_huge(coin > 0.5),
  grow(several[1:600, ])$oob, grow(several[1:600, ], weights = heavy[1:600])$forest, grow_top(several),
  grow_top(several, weights = heavy), predict(means, table), predict(means, table, type = "trees"),
  forest_importance(means, "permutation", table), partial_dependence(means, "a", table[1:100, ], points = 3),
  grow(ends(600, 1), min_node_size = 1)$forest, grow(ends(600, 2), weights = heavy[1:600], max_leaves = 9)$forest,
  grow_top(ends(5000, 2), weights = heavy), grow_causal(900), grow_causal(9000, max_depth = 2, weights = 1:9000),
  predict(grow(ends(600, 2), max_depth = 2), table[1:40, ], "incidence"),
  grow(ends(600, 1), min_node_size = "auto", max_depth = 2)$tuning, grow(amount, counts = table$b, max_depth = 2)$oob,
  forest_score(classes, table, y = kind, metric = "log_loss"),
  partial_dependence(numbers, c("a", "c"), table[1:5, ], points = 2, ice = TRUE),
  if (requireNamespace("Matrix", quietly = TRUE)) forest_weights(stumps, table[1:5, ], table),
  in_pieces(zknn(line, 2)), in_pieces(zfof(line, 1e-4)),
  predict(classes, table, type = "prob"), predict(numbers, table), predict(classes, table, type = "trees"),
  predict(numbers, table[1:40, ], type = "quantile"), predict(quantize_forest(numbers), gpu_data(table)),
  predict(quantize_forest(classes), table), predict(broad, t(x[1:500, ]), type = "leaf"),
  forest_importance(numbers, "permutation", table), forest_importance(classes, "permutation", table),
  partial_dependence(classes, "a", table[1:100, ], points = 3), gpu_scale(table),
  grow(kind, weights = table$a, clusters = table$c, replace = FALSE)$oob,
  grow(kind, weights = table$a, replace = FALSE)$oob,
  grow(amount, min_node_size = "auto")$tuning,
  grow(kind, min_node_size = "auto", weights = table$a)[c("forest", "tuning")],
  forest_importance(classes, newdata = table[1:30, ], y = kind[1:30], loss = "brier", groups = list(ab = c("a", "b"))),
  forest_importance(numbers, data = table, se = TRUE), forest_importance(stumps, data = table, loss = "mse"),
  suppressWarnings(predict(stumps, table[1:70, ], "se")), forest_proximity(stumps, table[1:100, ], 3),
  forest_shap(classes, table[1:40, ]), forest_shap(means, table[1:3, ], interactions = TRUE),
  forest_proximity(classes, tall[rep_len(1:5000, if (is_emulated) 600 else 8300), ], 2)
)

part <- as.integer(c(commandArgs(TRUE), 1, 1))
cases <- cases[seq(part[1], length(cases), by = part[2])]
for (case in cases) {
  options(zforest.device = "gpu", zforest.threads = 3)
  seconds <- system.time(found <- eval(case), gcFirst = FALSE)[["elapsed"]]
  message(sprintf("%5.1f s  %s", seconds, deparse1(case)))
  options(zforest.device = "cpu", zforest.threads = 1)
  if (!identical(found, eval(case))) stop("The results differ: ", deparse1(case), call. = FALSE)
}
cat(length(cases), "small cases agree\n")
