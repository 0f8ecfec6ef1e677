# Forests of several numeric responses: their time beside that of one response, and their error beside grf's.

# Four responses of a Friedman table that share some of its predictors, on different scales.
four_responses <- function(table) {
  set.seed(2)
  noise <- matrix(stats::rnorm(3 * nrow(table)), ncol = 3)
  cbind(
    a = table$y, b = 100 * (10 * table$x1 * table$x4 + noise[, 1]),
    c = (5 * (table$x2 > 0.5) + 5 * table$x6 + noise[, 2]) / 100, d = 5 * sin(6 * table$x3) + noise[, 3]
  )
}

bench_part("forests-means", "the time of four responses, beside that of one", function() {
  for (device in bench_devices()) {
    table <- friedman_table(scaled(if (device == "gpu") 1e6 else 1e5))
    y <- four_responses(table)
    trees <- if (device == "gpu") 100 else 2 * all_threads()
    ms <- vapply(list(one_ms = y[, 1], four_ms = y), function(y) {
      time_call(function() gpu_forest(table[1:28], y, trees = trees, min_leaf_size = 5, seed = 1, device = device))$ms
    }, 0)
    record(device = device, rows = nrow(table), trees = trees, as.list(ms), ratio = ms[[2]] / ms[[1]])
  }
})

# Each figure is the held-out mean squared error over the variance, averaged over the responses. grf splits on the
# responses as they come, so it gets them standardised. Its default trees are honest, and `grf_adaptive` is without.
compare_with_grf <- function(name, x, y, trees = 200) {
  held <- held_out(nrow(x))
  y <- scale(y)
  error <- function(predicted) mean((predicted - y[held, ])^2)
  run_ours <- function(...) error(predict(gpu_forest(x[!held, ], y[!held, ], trees = trees, seed = 1, ...), x[held, ]))
  run_grf <- function(...) {
    fit <- grf::multi_regression_forest(
      x[!held, ], y[!held, ],
      num.trees = trees, num.threads = all_threads(), seed = 1, compute.oob.predictions = FALSE, ...
    )
    error(predict(fit, x[held, ], num.threads = all_threads())$predictions)
  }
  ours <- run_ours()
  peers <- c(grf = run_grf(), grf_adaptive = run_grf(honesty = FALSE))
  # These are grf's defaults for the sample, the columns and the leaves.
  alike <- run_ours(
    replace = FALSE, sample_fraction = 0.5, mtry = min(ceiling(sqrt(ncol(x)) + 20), ncol(x)), min_leaf_size = 5
  )
  record(
    workload = name, rows = sum(!held), responses = ncol(y), trees = trees, error = ours, error_alike = alike,
    as.list(peers), correct = ours <= 1.02 * peers[["grf"]]
  )
}

bench_part("forests-means-grf", "held-out error of several responses, beside grf's", function() {
  if (!has_peer("grf")) {
    return(message("grf is not installed: left out."))
  }
  table <- friedman_table(scaled(5000), 10)
  compare_with_grf("Friedman", as.matrix(table[1:10]), four_responses(table))
  houses <- real_table("california")
  if (!is.null(houses)) {
    responses <- c("median_house_value", "median_income", "housing_median_age")
    compare_with_grf("california", data.matrix(houses[setdiff(names(houses), responses)]), as.matrix(houses[responses]))
  }
})
