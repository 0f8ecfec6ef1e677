# Survival forests: time, size and error beside grf's, and held-out scores beside ranger's and randomForestSRC's.

curve_times <- c(0.25, 0.5, 1, 2)

curve_error <- function(curves, new) sqrt(mean((curves - exp(-outer(true_hazard(new), curve_times)))^2))

grow_survival <- function(table, ...) gpu_forest(survival::Surv(time, status) ~ ., table, seed = 1, ...)

bench_part("forests-survival", "a cohort whose curves are known", function() {
  if (!has_peer("survival")) {
    return(message("survival is not installed: left out."))
  }
  new <- survival_table(2000, seed = 2)
  trees <- scaled(500, 10)
  at_each_scale(function(rows, device, cap_gb) {
    table <- survival_table(scaled(rows))
    timing <- time_call(function() grow_survival(table, trees = trees, device = device), budget = 3)
    fit <- timing$value
    predicted <- function(...) time_call(function() predict(fit, ..., device = device), repeats = 2)
    curves <- predicted(new, "survival", curve_times)
    record(
      device = device, rows = nrow(table), trees = trees, cap_gb = cap_gb, ms = timing$ms,
      mb = megabytes_of(fit), error = curve_error(curves$value, new), curves_ms = curves$ms,
      medians_ms = predicted(new)$ms, out_of_bag_ms = if (rows <= 1e5) predicted(type = "survival")$ms else NA
    )
  })
})

bench_part("forests-survival-grf", "the same on the CPU, beside grf at equal threads", function() {
  if (!has_peer("grf") || !has_peer("survival")) {
    return(message("grf or survival is not installed: left out."))
  }
  table <- survival_table(scaled(2e4))
  new <- survival_table(2000, seed = 2)
  trees <- scaled(500, 10)
  ours <- time_call(function() grow_survival(table, trees = trees, device = "cpu"))
  peer <- time_call(function() {
    grf::survival_forest(
      as.matrix(table[1:20]), table$time, table$status,
      num.trees = trees, fast.logrank = TRUE, compute.oob.predictions = FALSE, num.threads = all_threads(), seed = 1
    )
  })
  record(
    rows = nrow(table), trees = trees, threads = all_threads(), ms = ours$ms, grf_ms = peer$ms,
    error = curve_error(predict(ours$value, new, "survival", curve_times), new),
    grf_error = curve_error(predict(peer$value, as.matrix(new[1:20]), failure.times = curve_times)$predictions, new)
  )
})

# The complete rows of tables in the survival package, each with its number of splits.
real_cohorts <- function() {
  cohort <- function(table, time, status, dropped, splits) {
    kept <- setdiff(names(table), c(dropped, "time", "status"))
    list(table = stats::na.omit(cbind(table[kept], time = time, status = as.integer(status))), splits = splits)
  }
  rotterdam <- survival::rotterdam
  flchain <- survival::flchain
  list(
    rotterdam = cohort(rotterdam, rotterdam$dtime, rotterdam$death, c("pid", "rtime", "recur", "dtime", "death"), 4),
    pbc = cohort(survival::pbc, survival::pbc$time, survival::pbc$status == 2, "id", 30),
    flchain = cohort(flchain, flchain$futime, flchain$death, c("futime", "death", "chapter"), 3),
    veteran = cohort(survival::veteran, survival::veteran$time, survival::veteran$status, NULL, 40),
    lung = cohort(survival::lung, survival::lung$time, survival::lung$status == 2, NULL, 40)
  )
}

# The columns of step functions that jump at `jumps`, read at `times`.
steps_at <- function(curves, jumps, times, start) cbind(start, curves)[, findInterval(times, jumps) + 1]

# The package's own integrated Brier score, applied alike to every tool's `incidence(times)`.
integrated_brier <- function(incidence, time, status, causes = 1) {
  mean(zforest:::brier_by_row(incidence, cbind(time, status), rep(1, length(time)), causes))
}

score_on_split <- function(table, seed) {
  set.seed(seed)
  held <- sample(nrow(table), nrow(table) / 4)
  train <- table[-held, ]
  test <- table[held, ]
  new <- test[setdiff(names(test), c("time", "status"))]
  score <- function(risk, survival) {
    c(
      c = survival::concordance(survival::Surv(test$time, test$status) ~ risk, reverse = TRUE)$concordance,
      brier = integrated_brier(function(times) 1 - survival(times), test$time, test$status)
    )
  }
  formula <- stats::as.formula("Surv(time, status) ~ .", asNamespace("survival"))
  fit <- gpu_forest(formula, train, seed = seed)
  ranger <- ranger::ranger(
    x = train[names(new)], y = survival::Surv(train$time, train$status),
    time.interest = 100, oob.error = FALSE, seed = seed, verbose = FALSE
  )
  ranger <- predict(ranger, new)
  src <- predict(randomForestSRC::rfsrc(formula, train, seed = -seed, perf.type = "none"), new)
  c(
    zforest = score(predict(fit, new, "risk"), function(times) predict(fit, new, "survival", times)),
    ranger = score(rowSums(ranger$chf), function(times) steps_at(ranger$survival, ranger$unique.death.times, times, 1)),
    src = score(src$predicted, function(times) steps_at(src$survival, src$time.interest, times, 1))
  )
}

bench_part("forests-survival-real", "scores on real cohorts, beside ranger's and randomForestSRC's", function() {
  if (!has_peer("ranger") || !has_peer("randomForestSRC")) {
    return(message("ranger or randomForestSRC is not installed: left out."))
  }
  cohorts <- real_cohorts()
  for (name in names(cohorts)) {
    table <- cohorts[[name]]$table
    splits <- scaled(cohorts[[name]]$splits, 1)
    means <- as.list(rowMeans(vapply(seq_len(splits), score_on_split, double(6), table = table)))
    correct <- with(means, {
      zforest.c >= max(ranger.c, src.c) - 0.01 && zforest.brier <= 1.03 * min(ranger.brier, src.brier)
    })
    record(table = name, rows = nrow(table), splits = splits, means, correct = correct)
  }
})

bench_part("forests-survival-causes", "held-out incidences on mgus2, beside randomForestSRC's", function() {
  if (!has_peer("randomForestSRC")) {
    return(message("randomForestSRC is not installed: left out."))
  }
  table <- stats::na.omit(with(survival::mgus2, data.frame(
    age, sex, hgb, creat, mspike, time = ifelse(pstat == 1, ptime, futime), status = ifelse(pstat == 1, 1, 2 * death)
  )))
  figures <- vapply(seq_len(scaled(10, 1)), FUN.VALUE = double(8), function(seed) {
    set.seed(seed)
    held <- sample(nrow(table), nrow(table) / 4)
    test <- table[held, ]
    fit <- gpu_forest(survival::Surv(time, factor(status)) ~ ., table[-held, ], seed = seed)
    formula <- stats::as.formula("Surv(time, status) ~ .", asNamespace("survival"))
    src <- predict(randomForestSRC::rfsrc(formula, table[-held, ], seed = -seed, perf.type = "none"), test[1:5])
    ours <- function(times) predict(fit, test, "incidence", times)
    theirs <- function(times) sapply(1:2, function(k) steps_at(src$cif[, , k], src$time.interest, times, 0))
    gaps <- matrix(abs(c(ours(120)) - c(theirs(120))), ncol = 2)
    agreement <- diag(stats::cor(matrix(ours(120), ncol = 2), theirs(120)))
    brier <- function(incidence) vapply(1:2, function(k) integrated_brier(incidence, test$time, test$status, k), 0)
    c(brier(ours), brier(theirs), colMeans(gaps), agreement)
  })
  means <- matrix(rowMeans(figures), 2, dimnames = list(NULL, c("brier", "src_brier", "gap", "correlation")))
  for (k in 1:2) record(cause = c("progression", "death")[[k]], splits = ncol(figures), as.list(means[k, ]))
})
