# Causal forests: time, size and error beside grf's, and how often their intervals and their test are right.

grow_causal <- function(table, ...) gpu_causal_forest(y ~ ., table, "treated", ...)

run_causal_grf <- function(table, ...) {
  grf::causal_forest(as.matrix(table[setdiff(names(table), c("y", "treated"))]), table$y, table$treated,
    num.threads = all_threads(), ...
  )
}

# The error of the effects, and the share of 95% intervals that hold the true ones.
effect_figures <- function(effects, errors, truth) {
  list(error = sqrt(mean((effects - truth)^2)), coverage = mean(abs(effects - truth) < 1.96 * errors))
}

grf_figures <- function(fit, new, truth) {
  found <- predict(fit, as.matrix(new[colnames(fit$X.orig)]), estimate.variance = TRUE, num.threads = all_threads())
  figures <- effect_figures(found$predictions, sqrt(found$variance.estimates), truth)
  stats::setNames(figures, paste0("grf_", names(figures)))
}

bench_part("forests-causal", "a confounded study whose effects are known", function() {
  new <- study_table(2000, seed = 2)
  trees <- scaled(2000, 20)
  at_each_scale(function(rows, device, cap_gb) {
    table <- study_table(scaled(rows))
    timing <- time_call(function() grow_causal(table, trees = trees, seed = 1, device = device), budget = 4)
    fit <- timing$value
    errors <- time_call(function() predict(fit, new, "se", device = device), repeats = 2)
    record(
      device = device, rows = nrow(table), trees = trees, cap_gb = cap_gb, ms = timing$ms,
      mb = megabytes_of(fit), effect_figures(predict(fit, new, device = device), errors$value, true_effect(new)),
      se_ms = errors$ms
    )
  })
})

bench_part("forests-causal-grf", "the same on the CPU, beside grf at equal threads", function() {
  if (!has_peer("grf")) {
    return(message("grf is not installed: left out."))
  }
  new <- study_table(2000, seed = 2)
  trees <- scaled(2000, 20)
  for (case in list(c(rows = 1000, studies = 10), c(rows = 4000, studies = 3), c(rows = 1e4, studies = 1))) {
    runs <- lapply(seq_len(scaled(case[["studies"]], 1)), function(seed) {
      table <- study_table(scaled(case[["rows"]]), seed = 100 + seed)
      ours <- time_call(function() grow_causal(table, trees = trees, seed = seed, device = "cpu"), budget = 0)
      peer <- time_call(function() run_causal_grf(table, num.trees = trees, seed = seed), budget = 0)
      c(
        list(ms = ours$ms, grf_ms = peer$ms),
        effect_figures(predict(ours$value, new), predict(ours$value, new, "se"), true_effect(new)),
        grf_figures(peer$value, new, true_effect(new))
      )
    })
    means <- as.list(colMeans(data.table::rbindlist(runs)))
    record(
      rows = scaled(case[["rows"]]), studies = length(runs), trees = trees, threads = all_threads(), means,
      correct = means$error <= 1.1 * means$grf_error
    )
  }
})

# Studies of 2,000 rows in which x3 raises both the treatment and the outcome. Each has its `mean` effect.
simulated_studies <- list(
  "varying effect" = list(mean = 1 / sqrt(2 * pi), make = function(seed) study_table(2000, 10, seed)),
  "no effect" = list(mean = 0, make = function(seed) {
    table <- study_table(2000, 10, seed)
    transform(table, y = y - treated * true_effect(table))
  }),
  "a dose, equal effects" = list(mean = 0.5, make = function(seed) {
    table <- study_table(2000, 10, seed)
    table$treated <- 0.5 * (table$x3 > 0) + stats::rnorm(2000)
    transform(table, y = 0.5 * treated + x2 + pmin(x3, 0) + stats::rnorm(2000))
  })
)

bench_part("forests-causal-coverage", "how often the average effect's interval and the test are right", function() {
  runs <- scaled(400, 2)
  for (name in names(simulated_studies)) {
    study <- simulated_studies[[name]]
    found <- vapply(seq_len(runs), FUN.VALUE = double(4), function(seed) {
      summary <- summary(suppressWarnings(grow_causal(study$make(seed), trees = scaled(2000, 20), seed = seed)))
      average <- summary$average
      c(
        bias = average$estimate - study$mean, se = average$se,
        coverage = average$lower < study$mean && study$mean < average$upper,
        rejected = summary$heterogeneity$p_value < 0.05
      )
    })
    record(study = name, runs = runs, as.list(rowMeans(found)), sd = stats::sd(found[1, ]))
  }
})
