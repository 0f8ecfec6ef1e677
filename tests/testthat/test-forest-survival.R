skip_if_not_installed("survival")
withr::local_options(zforest.device = "cpu")

# survival::survfit() at `times`: a matrix of the survival, the cumulative hazard, and each cause's incidence.
fitted_curves <- function(table, status, weights, times) {
  table <- cbind(table, weight = weights)[weights > 0, ]
  at <- function(fit, values, start) rbind(start, as.matrix(values))[findInterval(times, fit$time) + 1, , drop = FALSE]
  any <- survival::survfit(survival::Surv(time, status) ~ 1, table, weights = table$weight)
  each <- if (status == "end") survival::survfit(survival::Surv(time, end) ~ 1, table, weights = table$weight)
  incidence <- if (is.null(each)) 1 - at(any, any$surv, 1) else at(each, each$pstate[, -1, drop = FALSE], 0)
  unname(cbind(at(any, any$surv, 1), at(any, any$cumhaz, 0), incidence))
}

predicted_curves <- function(fit, times, ..., row = 1) {
  curve <- function(type) matrix(take_first(predict(fit, ..., type = type, times = times), row), length(times))
  cbind(curve("survival"), curve("hazard"), curve("incidence"))
}

take_first <- function(values, row) if (is.matrix(values)) values[row, ] else values[row, , ]

test_on_devices("every cut is the best by the log-rank score", {
  cases <- data.frame(rows = rep(c(300, 3600), each = 2), status = c("status", "end"), weighted = 1:4 %in% 2:3)
  for (case in split(cases, 1:4)) {
    table <- cohort_table(case$rows)
    x <- table[c("smooth", "count", "noise")]
    weights <- if (case$weighted) 0.1 + fixed_uniform(case$rows, 1)
    fit <- mass_forest(survival_formula(case$status, names(x)), table,
      trees = 1, mtry = 3, weights = weights, seed = 7, min_node_size = 3, min_leaf_size = if (case$weighted) 2 else 1,
      max_depth = if (case$rows > 2048) 3 else Inf
    )
    draws <- plain_bootstrap(case$rows, 7, 1)
    cause <- if (case$status == "end") as.integer(table$end) - 1 else table$status
    mass <- draws * (weights %||% 1)
    labels_of <- function(own) plain_survival_labels(table$time[own], cause[own], max(cause), draws[own], mass[own])
    expect_identical(label_faults(fit, x, which(draws > 0), labels_of), character())
  }
})

test_that("the backends grow the same survival forests", {
  expect_backends_agree(function(seed, device) {
    withr::local_seed(seed)
    rows <- if (seed %% 8 == 0) 3500 else pick(2, 9, 40, 150, 700)
    table <- cohort_table(rows, seed)
    table$time <- pick(table$time, table$time + runif(rows), round(table$time), 0)
    table[1, c("status", "end")] <- list(1, "death")
    fit <- gpu_forest(survival_formula(pick("status", "end")), table,
      trees = 2, mtry = pick(1, 3, 6), min_node_size = pick(1, 10), min_leaf_size = pick(1, 4), seed = seed,
      max_leaves = pick(Inf, Inf, 6), max_depth = if (rows > 200 && gpu_is_emulated()) 4 else Inf, device = device,
      weights = pick(NULL, 2^runif(rows, -9, 9)), clusters = pick(NULL, seq_len(rows) %% 7), replace = pick(TRUE, FALSE)
    )
    list(fit[c("forest", "oob", "oob_error", "importance")], predict(fit, type = "incidence", device = device))
  })
})

test_on_devices("with constant predictors and every row in each tree, the curves are survfit()'s", {
  table <- cbind(cohort_table(120), same = 1)
  times <- c(-1, 0, 0.1, 0.55, 2, 1e9)
  for (status in c("status", "end")) {
    for (weights in list(rep(1, 120), c(0, 2^seq(-6, 6, length.out = 119)))) {
      fit <- gpu_forest(survival_formula(status, "same"), table,
        trees = 2, replace = FALSE, sample_fraction = 1, weights = weights
      )
      expect_equal(predicted_curves(fit, times, table), fitted_curves(table, status, weights, times), tolerance = 1e-12)
    }
  }
})

test_on_devices("a curve is the mean of its leaves' curves, out of bag too", {
  table <- cohort_table(150)
  times <- c(0.2, 1, 3)
  for (status in c("status", "end")) {
    fit <- survival_forest(table, status, max_leaves = if (status == "end") 5 else Inf, clusters = rep(1:75, 2))
    leaves <- predict(fit, table, "leaf")
    draws <- forest_inbag(fit)
    for (row in which(rowSums(draws == 0) > 0)[1:2]) {
      in_leaf <- draws * t(t(leaves) == leaves[row, ])
      by_tree <- lapply(1:7, function(tree) fitted_curves(table, status, in_leaf[, tree], times))
      mean_of <- function(curves) Reduce(`+`, curves) / length(curves)
      expect_equal(predicted_curves(fit, times, table, row = row), mean_of(by_tree), tolerance = 1e-12)
      expect_equal(predicted_curves(fit, times, row = row), mean_of(by_tree[draws[row, ] == 0]), tolerance = 1e-12)
    }
  }
})

test_that("curves start at 1 and never rise, incidences make up the rest, and risks and medians follow from them", {
  table <- cohort_table(900)
  table$time <- table$time + fixed_uniform(900, 2)
  for (status in c("status", "end")) {
    fit <- survival_forest(table, status, weights = 1:900)
    times <- c(-1, sort(table$time))
    survival <- predict(fit, table, "survival", times)
    expect_true(all(survival[, 1] == 1, survival >= 0, apply(survival, 1, diff) <= 0))
    expect_lt(max(abs(survival + rowSums(predict(fit, table, "incidence", times), dims = 2) - 1)), 1e-12)
    expect_identical(predict(fit, table), apply(survival, 1, function(curve) times[which(curve <= 0.5 + 1e-10)[1]]))
    expect_identical(dim(predict(fit, table[1:2, ], "hazard")), c(2L, 100L))
    by_time <- if (status == "end") predict(fit, type = "incidence")[, , "death"] else predict(fit, type = "hazard")
    expect_equal(predict(fit, type = "risk", cause = if (status == "end") "death"), rowMeans(by_time))
  }
  expect_identical(predict(fit, table, "incidence", c(2, 1, 2)), predict(fit, table, "incidence", 1:2)[, c(2, 1, 2), ])
  expect_identical(dim(predict(fit, table[0, ], "incidence", 1:2)), c(0L, 2L, 3L))
  expect_identical(predict(fit, table[0, ]), double())
})

test_that("a fit does not grow with the number of distinct times", {
  table <- cohort_table(2000)
  size <- function(times) length(serialize(survival_forest(replace(table, "time", list(times)), max_depth = 4), NULL))
  expect_lt(size(table$time + fixed_uniform(2000, 1)), 1.02 * size(round(table$time)))
})

test_that("C is survival::concordance()'s, with ties, weights and several causes", {
  table <- cohort_table(400)
  new <- cohort_table(200, 2)
  c_of <- function(table, event, risk, weights) {
    survival::concordance(survival::Surv(table$time, event) ~ risk, weights = weights, reverse = TRUE)$concordance
  }
  fit <- survival_forest(table, trees = 3, max_depth = 2, weights = 1:400)
  expect_equal(1 - fit$oob_error, c_of(table, table$status, predict(fit, type = "risk"), 1:400))
  expect_equal(forest_score(fit), 1 - fit$oob_error)
  expect_equal(forest_score(fit, new), c_of(new, new$status, predict(fit, new, "risk"), NULL))
  fit <- survival_forest(table, "end")
  expect_equal(1 - fit$oob_error, c_of(table, table$end == "relapse", predict(fit, type = "risk"), NULL))
  expected <- c_of(new, new$end == "moved", predict(fit, new, "risk", cause = 3), 200:1)
  expect_equal(forest_score(fit, new, cause = "moved", weights = 200:1), expected)
  expect_identical(forest_score(fit, new[new$status == 0, ]), NA_real_)
})

test_that("the integrated Brier score undoes censoring, and weighs rows as if they were repeated", {
  withr::local_seed(1)
  simulate <- function(rows) {
    x <- runif(rows, -1, 1)
    truth <- rexp(rows, exp(x))
    censoring <- rexp(rows, 0.4)
    data.frame(x, truth, time = pmin(truth, censoring), status = truth <= censoring)
  }
  fit <- cpu_forest(survival::Surv(time, status) ~ x, simulate(1000), min_node_size = 200)
  new <- simulate(20000)
  times <- (1:100 - 0.5) / 100 * quantile(new$time, 0.9)
  uncensored <- mean((outer(new$truth, times, `>`) - predict(fit, new, "survival", times))^2)
  expect_equal(forest_score(fit, new, metric = "integrated_brier"), uncensored, tolerance = 0.015)

  new <- cohort_table(90, 2)
  fit <- survival_forest(cohort_table(200), "end")
  score <- function(...) forest_score(fit, ..., metric = "integrated_brier")
  expect_equal(score(new, weights = rep(0:2, 30)), score(new[rep(1:90, rep(0:2, 30)), ]))
  expect_equal(score(new), sum(vapply(1:3, function(cause) score(new, cause = cause), 0)))
  expect_identical(score(rbind(new, replace(new[1, ], "time", NA))), score(new))
})

test_that("the forest finds known curves, and the predictors behind them", {
  withr::local_seed(1)
  simulate <- function(rows) {
    table <- data.frame(a = rnorm(rows), b = factor(sample(letters[1:6], rows, TRUE)), noise = rnorm(rows))
    rates <- cbind(exp(table$a) / 2, ifelse(table$b %in% c("a", "d", "e"), 1, 0.2))
    ends <- cbind(rexp(rows, 0.3), rexp(rows, rates[, 1]), rexp(rows, rates[, 2]))
    table$truth <- rates / rowSums(rates) * (1 - exp(-rowSums(rates)))
    cbind(table, time = apply(ends, 1, min), end = factor(max.col(-ends), 1:3, c("no", "one", "two")))
  }
  table <- simulate(4000)
  new <- simulate(500)
  fit <- cpu_forest(survival_formula("end", c("a", "b", "noise")), table, trees = 60, mtry = 2, min_node_size = "auto")
  expect_gte(fit$options$min_node_size, 100)
  expect_lt(rmse(predict(fit, new, "incidence", 1)[, 1, ], new$truth), 0.05)
  for (loss in c("c_index", "integrated_brier")) {
    for (rows in list(NULL, new)) {
      found <- forest_importance(fit, loss = loss, se = TRUE, newdata = rows)
      expect_identical(found$variable[[1]], "a")
      expect_true(found$importance[[1]] > 5 * found$se[[1]] && abs(found$importance[found$variable == "noise"]) < 0.01)
    }
  }
  curve <- partial_dependence(fit, "a", new, grid = c(-1, 1))
  expect_equal(curve$prediction[curve$response == "risk of one"][[2]], mean(predict(fit, replace(new, "a", 1), "risk")))
  shap <- forest_shap(fit, new[1:3, ])
  sums <- unname(rowSums(shap$values[, , "two"])) + shap$baseline[[2]]
  expect_equal(sums, predict(fit, new[1:3, ], "risk", cause = 2))
  expect_identical(select_features(survival::Surv(time, end != "no") ~ a + noise, table, 1, trees = 20)$selected, "a")
})

test_that("\"auto\" reports each size's score, and gives the trees of the best", {
  table <- cohort_table(200)
  fit <- survival_forest(table, min_node_size = "auto")
  plain <- survival_forest(table, min_node_size = fit$options$min_node_size)
  expect_same_forest(fit, plain)
  expect_identical(min(fit$tuning$loss), forest_score(plain, metric = "integrated_brier"))
  expect_identical(fit$tuning$loss[[1]], summary(survival_forest(table, min_node_size = 1))$integrated_brier)
})

test_that("odd cohorts give the right curve, or an error that names the cause", {
  grow <- function(y, ...) cpu_forest(data.frame(x = rep(1, 4)), y, replace = FALSE, sample_fraction = 1, ...)
  curve <- function(fit) unname(predict(fit, data.frame(x = 1), "survival", c(-1, 0, 1, 2, 9))[1, ])
  one_event <- grow(survival::Surv(1:4, c(0, 1, 0, 0)))
  expect_equal(curve(one_event), c(1, 1, 1, 2 / 3, 2 / 3))
  expect_identical(predict(one_event, data.frame(x = 1)), NA_real_)
  expect_equal(curve(grow(survival::Surv(c(0, 0, 1, 2), c(1, 0, 1, 1)))), c(1, 0.75, 0.375, 0, 0))
  expect_identical(predict(grow(survival::Surv(1:4)), data.frame(x = 1)), 2)
  expect_equal(curve(grow(survival::Surv(c(1, 1.1 - 0.1 - 2e-16, 2, 2), c(1, 0, 0, 0))))[[3]], 0.75)
  expect_input_error(grow(survival::Surv(1:4, rep(0, 4))), "no events")
  expect_input_error(grow(survival::Surv(1:4, c(1, 0, 0, 0)), weights = c(0, 1, 1, 1)), "no events")
  expect_input_error(grow(survival::Surv(c(1, -2, 3, 4))), "negative time -2 in row 2")
  expect_input_error(grow(survival::Surv(c(1, 2, Inf, 4))), "infinite in row 3")
  expect_input_error(grow(survival::Surv(c(1, 2, NA, 4))), "missing in 1 row")
  expect_input_error(grow(survival::Surv(0:3, 1:4, rep(1, 4))), "start-stop")
  expect_input_error(grow(survival::Surv(0:3, 1:4, type = "interval2")), "interval-censored")
  expect_input_error(grow(survival::Surv(1:4, rep(1, 4), type = "left")), "left-censored")
  expect_input_error(grow(survival::Surv(1:4, factor(1:4, 0:9))), "9 causes")
  expect_input_error(cpu_forest(survival::Surv(time, status) ~ age, survival::pbc), "`status == 2`.*factor")
})

test_that("a status means in new rows what it meant in training", {
  lung <- survival::lung
  fit <- expect_silent(cpu_forest(survival::Surv(time, status) ~ age + sex, lung))
  # By itself, Surv() would take a column of nothing but 1 for deaths.
  expect_identical(forest_score(fit, lung[lung$status == 1, ]), NA_real_)
  pbc <- survival::pbc
  fit <- expect_silent(cpu_forest(survival::Surv(time, factor(status)) ~ age + bili, pbc))
  expect_same_forest(expect_silent(cpu_forest(survival::Surv(time, status, type = "mstate") ~ age + bili, pbc)), fit)
  ended <- pbc[pbc$status > 0, ]
  expected <- forest_score(fit, ended, y = survival::Surv(ended$time, factor(ended$status, 0:2)), cause = "2")
  expect_identical(forest_score(fit, ended, cause = "2"), expected)
  expect_input_error(forest_score(fit, replace(ended, "status", 7)), "unknown cause `7`")
  expect_input_error(forest_score(fit, ended, y = survival::Surv(ended$time)), "must be a factor")
})

test_on_devices("omitted and counted rows, gpu_data() and more trees work as in any forest", {
  table <- cohort_table(90)
  fit <- survival_forest(table, trees = 5)
  expect_same_forest(add_trees(survival_forest(gpu_data(table), trees = 3), 2, table), fit)
  gappy <- survival_forest(rbind(replace(table[1, ], "time", NA), table), trees = 5, na = "omit")
  expect_identical(predict(gappy, type = "hazard"), rbind(NA, predict(fit, type = "hazard")))
  counts <- rep(c(2, 0, 1), 30)
  counted <- survival_forest(table, counts = counts)
  expect_same_forest(counted, survival_forest(table[rep(1:90, counts), ]))
  expect_identical(predict(counted, type = "survival")[2, ], predict(counted, table[2, ], "survival")[1, ])
  expect_length(fitted(counted), 90)
})

test_that("a fit keeps its own copy of the predictors", {
  table <- data.table::as.data.table(cohort_table(90))
  fit <- survival_forest(table)
  before <- predict(fit, type = "survival")
  data.table::setorderv(table, "noise")
  expect_identical(predict(fit, type = "survival"), before)
})

test_that("what does not apply to a survival forest says so", {
  table <- cohort_table(60)
  fit <- survival_forest(table)
  expect_input_error(residuals(fit), "not a survival or causal one")
  expect_input_error(quantize_forest(fit), "not a survival or causal one")
  expect_input_error(add_trees(fit, 1, table, new_batch = TRUE), "not a survival or causal one")
  expect_input_error(predict(fit, table, "se"), "`type` must be one of")
  expect_input_error(predict(fit, table, times = 1), "`times` goes with")
  expect_input_error(predict(fit, table, "survival", NA), "`times` must be numbers")
  expect_input_error(predict(fit, table, "risk", cause = 1), "needs competing risks")
  expect_input_error(forest_score(fit, metric = "rmse"), "survival times")
  expect_input_error(average_effect(fit), "gpu_causal_forest")
  expect_input_error(survival_forest(table, quantiles = TRUE), "numeric response")
  expect_input_error(predict(survival_forest(table, "end"), table, "risk", cause = "censored"), "`relapse`")
})

test_that("a fit prints, and its plots draw the curves that predict() gives", {
  withr::local_pdf(NULL)
  table <- cohort_table(200)
  fit <- survival_forest(table, "end", trees = 30)
  expect_output(print(summary(fit)), "3 competing risks.*Events: \\d+ \\(relapse.*C for relapse.*one curve for all")
  expect_identical(colnames(forest_tree(fit)$prediction), c("relapse", "death", "moved"))
  drawn <- plot(fit, table, times = 1:2, cause = 2)
  expect_equal(unname(drawn), unname(predict(fit, table[1:11, ], "incidence", 1:2)[, , 2]))
  for (type in c("survival", "hazard", "incidence")) expect_identical(dim(plot(fit, type = type, times = 1:3)), 4:3)
  quarters <- plot(survival_forest(table, trees = 30), times = 1)
  expect_true(all(diff(quarters) < 0))
})
