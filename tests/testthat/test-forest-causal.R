withr::local_options(zforest.device = "cpu")

test_on_devices("a tree splits on one half of its sample by the rules, and its leaves hold the other half's slope", {
  for (case in list(list(600, FALSE), list(600, TRUE), list(9000, TRUE))) {
    rows <- case[[1]]
    table <- study_table(rows, columns = 3)
    table$x3[seq(1, rows, 7)] <- NA
    chances <- if (case[[2]]) 0.1 + 0.8 * fixed_uniform(rows, 1) else 0.5
    table$w <- table$treated - chances
    weights <- if (case[[2]]) 0.1 + fixed_uniform(rows, 2) else rep(1, rows)
    fit <- causal_forest(table[1:5],
      trees = 2, propensity = chances, weights = weights, min_leaf_size = 2, max_depth = if (rows > 2048) 3 else Inf,
      device = device
    )
    halves <- honest_halves(fit, 1)
    expect_equal(lengths(halves, FALSE), c(rows, rows) / 4)
    labels_of <- function(rows) plain_causal_labels(table$w[rows], table$y[rows], weights[rows])
    expect_identical(label_faults(fit, table[1:3], halves$splitting, labels_of, least_of_arm = 2), character())

    leaves <- predict(fit, table, "leaf")
    for (row in which(!is.na(fitted(fit)))[1:5]) {
      shares <- rowSums(vapply(1:2, FUN.VALUE = weights, function(tree) {
        mates <- seq_len(rows) %in% honest_halves(fit, tree)$filling & leaves[, tree] == leaves[row, tree]
        mates / max(sum(mates), 1)
      }))
      expect_equal(fitted(fit)[[row]], coef(lm(y ~ w, table, weights = weights * shares))[[2]], tolerance = 1e-8)
    }
  }
})

test_that("the outcomes that fill the leaves have no say in the splits, and clusters stay whole", {
  table <- cbind(study_table(400), group = factor(rep(letters[1:8], 50)))
  clusters <- rep(1:100, each = 4)
  fit <- causal_forest(table, trees = 2, clusters = clusters)
  halves <- honest_halves(fit, 1)
  expect_identical(unique(c(table(clusters[halves$splitting]), table(clusters[halves$filling]))), 4L)
  expect_false(identical(halves, honest_halves(fit, 2)))
  table$y[halves$filling] <- rev(table$y[halves$filling])
  splits <- function(fit) forest_tree(fit)[c("variable", "threshold", "levels")]
  expect_identical(splits(causal_forest(table, trees = 2, clusters = clusters)), splits(fit))
})

test_that("the backends grow the same causal forests", {
  expect_backends_agree(function(seed, device) {
    withr::local_seed(seed)
    rows <- if (seed %% 8 == 0) 9000 else pick(8, 30, 120, 500, 2000)
    table <- messy_table(rows, seed)
    # A dose needs one more forest, which would take the emulator minutes.
    treatment <- pick(seq_len(rows) %% 2, if (gpu_is_emulated()) seq_len(rows) %% 3 == 0 else 1e9 + table$noise)
    outcome <- pick(table$amount, 1e30 * table$amount, table$flag)
    fit <- gpu_causal_forest(table[messy_predictors[-4]], outcome, treatment,
      propensity = pick(0.5, runif(rows, 0.1, 0.9)), mean_outcome = 0, trees = 3, mtry = pick(1, 5),
      min_leaf_size = pick(1, 3), seed = seed,
      max_depth = if (rows > 600 && gpu_is_emulated()) 4 else Inf, device = device,
      weights = pick(NULL, c(0, 2^runif(rows - 1, -9, 9))), clusters = pick(NULL, seq_len(rows) %% 7)
    )
    list(fit[c("forest", "oob", "oob_error", "importance")], predict(fit, table[1:8, ], device = device))
  })
})

fit_study <- function(table, ..., trees = 200) {
  gpu_causal_forest(y ~ ., table, "treated", ..., trees = trees, seed = 1, device = "cpu")
}

test_that("the forest finds known effects under confounding, and what they vary with", {
  table <- study_table(3000)
  fit <- fit_study(table, trees = 600)
  new <- study_table(500, 2)
  truth <- 2 * (new$x1 > 0)
  expect_lt(rmse(predict(fit, new), truth), 0.3)
  expect_gt(mean(abs(predict(fit, new) - truth) < 1.96 * predict(fit, new, "se")), 0.85)
  expect_lt(rmse(fit$study$propensity, 0.3 + 0.4 * (table$x2 > 0)), 0.08)
  expect_lt(summary(fit)$heterogeneity$p_value, 1e-6)
  expect_identical(forest_importance(fit)$variable[[1]], "x1")
  shuffled <- forest_importance(fit, "permutation", se = TRUE)
  expect_true(shuffled$variable[[1]] == "x1" && shuffled$importance[[1]] > 20 * max(abs(shuffled$importance[-1])))
  curve <- partial_dependence(fit, "x1", new, grid = c(-1, 1))
  expect_equal(curve$prediction, c(0, 2), tolerance = 0.15)
  curves <- partial_dependence(fit, "x1", new[1:3, ], grid = c(-1, 1), ice = TRUE)
  expect_equal(curves$prediction[curves$x1 == 1], predict(fit, replace(new[1:3, ], "x1", 1)))
  groups <- average_effect(fit, by = table$x1 > 0)
  expect_true(all(groups$group == c(FALSE, TRUE), groups$lower < c(0, 2), groups$upper > c(0, 2)))
})

test_that("over repeated studies, intervals cover the average effect, and no effect is found where there is none", {
  found <- vapply(1:60, FUN.VALUE = double(5), function(seed) {
    fit <- suppressWarnings(fit_study(study_table(500, seed, function(x1) 0, columns = 2), trees = 100))
    scores <- vapply(c("all", "treated", "overlap"), FUN.VALUE = 0, function(target) {
      with(suppressWarnings(average_effect(fit, target)), estimate / se)
    })
    c(scores, summary(fit)$heterogeneity$p_value, coef(lm(fit$y ~ fit$study$treatment))[[2]])
  })
  expect_true(all(rowMeans(abs(found[1:3, ]) < 1.96) >= 0.88, abs(apply(found[1:3, ], 1, sd) - 1) < 0.25))
  expect_lt(mean(found[4, ] < 0.05), 0.12)
  # What ignoring the confounder would have found.
  expect_gt(mean(found[5, ]), 0.5)
})

test_that("a row's standard error is how much its effect varies between studies", {
  new <- data.frame(x1 = c(-1, 0, 1), x2 = c(1, 0.5, 1))
  found <- vapply(1:40, FUN.VALUE = double(6), function(seed) {
    fit <- causal_forest(study_table(400, seed, function(x1) 1, columns = 2), trees = 1000)
    c(predict(fit, new), predict(fit, new, "se"))
  })
  expect_equal(sqrt(mean(found[4:6, ]^2)), sqrt(mean(apply(found[1:3, ], 1, var))), tolerance = 0.25)
})

test_that("each target averages over its own rows, by weight, and clusters widen the interval", {
  table <- study_table(4000, effect = function(x1) 0)
  table$y <- table$y + 2 * table$treated * (table$x2 > 0)
  chances <- 0.3 + 0.4 * (table$x2 > 0)
  expect_covers <- function(found, truth) expect_true(abs(found$estimate - truth) < 3 * found$se && found$se < 0.06)
  fit <- fit_study(table, propensity = chances, trees = 50)
  expect_covers(average_effect(fit), 1)
  expect_covers(average_effect(fit, "treated"), 1.4)
  expect_covers(average_effect(fit, "overlap"), 1)
  expect_covers(average_effect(fit_study(table, weights = 1 + 3 * (table$x2 > 0), trees = 50)), 1.6)

  expected <- fit$study$mean_outcome + (table$treated - chances) * fitted(fit)
  scores <- fitted(fit) + (table$y - expected) / (chances - 1 + table$treated)
  expect_equal(unlist(average_effect(fit)[3:4], use.names = FALSE), c(t.test(scores)$conf.int))
  copies <- rep(1:1000, 4)
  copied <- fit_study(table[copies, ], propensity = chances[copies], clusters = copies, trees = 50)
  expect_equal(average_effect(copied)$se, 2 * average_effect(fit)$se, tolerance = 0.2)
})

test_that("a dose has an effect for each unit, whatever the scales", {
  table <- study_table(2000)
  table$treated <- table$x2 + rev(table$x3)
  table$y <- 0.5 * table$treated + 2 * table$x2 + rev(table$x4)
  fit <- fit_study(table)
  expect_equal(c(average_effect(fit)$estimate, average_effect(fit, "overlap")$estimate), c(0.5, 0.5), tolerance = 0.15)
  expect_input_error(average_effect(fit, "treated"), "binary treatment")
  scaled <- fit_study(transform(table, treated = treated * 2^-40, y = y * 2^60))
  expect_equal(fitted(scaled), fitted(fit) * 2^100)
  expect_equal(predict(scaled, type = "se"), predict(fit, type = "se") * 2^100)
})

test_that("the treatment may come in any form, and is never a predictor", {
  table <- study_table(200)
  expected <- causal_forest(table)
  grow <- function(...) gpu_causal_forest(..., trees = 8, propensity = 0.5, mean_outcome = 0, seed = 1, device = "cpu")
  arm <- c("control", "drug")[table$treated + 1]
  fits <- list(
    grow(y ~ ., table, treated), grow(y ~ ., table, table$treated),
    grow(y ~ treated + x1 + x2 + x3 + x4, table, "treated"),
    grow(table[1:5], table$y, "treated"), grow(x = as.matrix(table[1:4]), y = table$y, treatment = arm),
    grow(y ~ ., gpu_data(table), "treated"), grow(y ~ ., replace(table, "treated", table$treated == 1), "treated"),
    grow(y ~ ., replace(table, "treated", factor(arm, c("unused", "control", "drug"))), "treated"),
    causal_forest(cbind(table, chance = 0.5), propensity = "chance"),
    update(gpu_causal_forest(y ~ ., table, treated, propensity = 0.5, mean_outcome = 0, seed = 1), trees = 8),
    add_trees(causal_forest(table, trees = 3), 5, table)
  )
  for (fit in fits) {
    expect_identical(fit$schema$names, paste0("x", 1:4))
    expect_same_forest(fit, expected)
  }
  expect_output(print(fits[[5]]), "effect of treatment \\(drug against control\\) on y")
  expect_input_error(grow(y ~ x1 + I(x2 * treated), table, "treated"), "reads the treatment")
  expect_input_error(grow(unname(as.matrix(table[1:5])), table$y, table$treated), "Column 5 of `x` is the treatment")
})

test_that("rows that are omitted or weigh nothing have no part", {
  table <- study_table(200)
  gappy <- rbind(replace(table[1, ], "treated", NA), replace(table[1, ], "y", NA), table)
  expect_input_error(causal_forest(gappy[-2, ]), "`treated` is missing in 1 row")
  fit <- causal_forest(gappy, na = "omit", trees = 40)
  expected <- causal_forest(table, trees = 40)
  expect_identical(predict(fit, type = "se"), c(NA, NA, predict(expected, type = "se")))
  expect_identical(average_effect(fit, by = gappy$x1 > 0), average_effect(expected, by = table$x1 > 0))
  for (clusters in list(NULL, rep(1:50, 4))) {
    grow <- function(first) causal_forest(within(table, y[1] <- first), weights = pmin(0:199, 1), clusters = clusters)
    expect_identical(grow(1e60)$forest, grow(0)$forest)
  }
})

test_that("a study that cannot say much warns, and one that can say nothing is an error", {
  table <- study_table(400)
  split <- replace(table, "treated", as.integer(table$x2 > 0))
  expect_warning(fit <- fit_study(split), "near 0 or 1", class = "zforest_warning")
  expect_warning(average_effect(fit), "overlap")
  expect_warning(causal_forest(table, propensity = 0.01), "0.010 to 0.010")
  expect_warning(causal_forest(within(table, y[1] <- 1e15)), "`y` has a value that is over")
  expect_input_error(causal_forest(table, propensity = c(1, rep(0.5, 399))), "below 1, but is 1 in row 1")
  expect_input_error(causal_forest(table, propensity = c(0.5, 0.5)), "`propensity` must be one number")
  expect_input_error(causal_forest(replace(table, "treated", 1)), "is constant")
  expect_input_error(causal_forest(table, weights = table$treated), "is constant")
  expect_input_error(causal_forest(replace(table, "treated", list(rep_len(letters[1:3], 400)))), "have two values")
  expect_input_error(causal_forest(table, clusters = rep(1:2, 200)), "at least 4 clusters")
  expect_input_error(causal_forest(table[-5]), "names no column")
  expect_input_error(gpu_causal_forest(y ~ ., table), "`treatment` must name")
  one_arm <- average_effect(causal_forest(table), by = ifelse(table$treated == 1 & table$x1 > 0, "treated", NA))
  expect_identical(is.na(one_arm$estimate), c(TRUE, FALSE))
})

test_that("what does not apply to a causal forest says so, and the rest shows", {
  withr::local_pdf(NULL)
  table <- cbind(study_table(200), site = c("a", "b"))
  fit <- causal_forest(within(table, y <- ifelse(y > 0, "well", "ill")), trees = 40)
  expect_input_error(forest_score(fit), "no row's effect is ever observed")
  expect_input_error(forest_importance(fit, newdata = table), "no row's effect is ever observed")
  expect_input_error(residuals(fit), "not a survival or causal one")
  expect_input_error(quantize_forest(fit), "not a survival or causal one")
  expect_input_error(forest_shap(fit, table), "causal forest is not")
  expect_input_error(forest_weights(fit, data = table), "causal forest is not")
  expect_input_error(forest_inbag(fit), "causal forest is not")
  expect_input_error(predict(fit, table, "trees"), "`type` must be one of")
  expect_output(print(summary(fit)), "P\\(y = well\\).*Average effect.*whether effects differ: p")
  by_site <- average_effect(fit, by = site)
  expect_named(by_site, c("site", "estimate", "se", "lower", "upper"))
  expect_identical(plot(by_site), by_site)
  expect_identical(plot(fit), fit)
})
