# The objects in fixtures/forest-format-1.rds and forest-format-2.rds, with what they gave when they were saved.
stored_objects <- function() {
  table <- messy_table(60)
  numbers <- messy_forest("amount", table, trees = 2, quantiles = TRUE)
  classes <- messy_forest("kind", table, trees = 2, min_leaf_size = 3)
  objects <- list(
    table = table, numbers = numbers, classes = classes, quantized = quantize_forest(classes), data = gpu_data(table),
    scaler = gpu_scale(table), chosen = select_features(table[messy_predictors], table$amount, 2, trees = 5, seed = 1)
  )
  c(objects, list(results = stored_results(objects)))
}

stored_results <- function(saved) {
  with(saved, list(
    predict(numbers, data), predict(numbers, table, "quantile"), predict(classes, table, "prob"), fitted(classes),
    predict(quantized, table, "prob"), forest_importance(numbers, "permutation", table), predict(scaler, table[1, ]),
    predict(chosen, table[1, ])
  ))
}

test_on_devices("objects saved in each format give what they gave then", {
  for (format in 1:2) {
    saved <- readRDS(test_path("fixtures", sprintf("forest-format-%d.rds", format)))
    expect_identical(saved$numbers$format, format)
    expect_identical(stored_results(saved), saved$results)
  }
})

# fixtures/forest-bags.rds has weighted fits of format 2, fits of format 3 for each way to draw rows, and these views of
# them when they were saved.
bag_views <- function(fit, table = messy_table(40)) {
  more <- add_trees(fit, 2, table)
  list(fitted(fit), forest_score(fit), forest_importance(fit, "permutation", table), more$forest, more$oob_error)
}

test_on_devices("weighted fits of each format keep their bags, their figures and their way of adding trees", {
  saved <- readRDS(test_path("fixtures", "forest-bags.rds"))
  expect_setequal(vapply(saved$fits, `[[`, 0L, "format"), 2:3)
  expect_identical(lapply(saved$fits, bag_views), saved$views)
  expect_identical(predict(saved$chosen, messy_table(40)), messy_table(40)[saved$chosen$selected])
})

test_that("a fit keeps nothing that grows with rows times trees", {
  people <- as.data.frame(Titanic)
  people <- people[rep(seq_len(nrow(people)), people$Freq), 1:4]
  expect_lt(length(serialize(gpu_forest(Survived ~ ., people, seed = 1, device = "cpu"), NULL)), 1e6)
})

# A fit to two responses of messy_table(60), with its `predictions` for that table when it was saved.
stored_means <- function() readRDS(test_path("fixtures", "forest-format-2-means.rds"))

test_on_devices("a saved forest of several responses gives what it gave then", {
  saved <- stored_means()
  expect_identical(predict(saved$fit, messy_table(60)), saved$predictions)
})

# Fits to cohort_table(60) and study_table(60), with these views of them when they were saved.
stored_studies <- function() readRDS(test_path("fixtures", "forest-format-3-studies.rds"))

study_views <- function(fits) {
  cohort <- cohort_table(60)[1:5, ]
  list(
    predict(fits$survival, cohort, "survival", 1:2), fitted(fits$survival), predict(fits$causes, type = "incidence"),
    predict(fits$causal, study_table(5)), predict(fits$causal, type = "se"), average_effect(fits$causal)
  )
}

test_on_devices("saved survival and causal forests give what they gave then", {
  saved <- stored_studies()
  expect_equal(study_views(saved$fits), saved$views, tolerance = 1e-12)
  expect_identical(study_views(through_rds(saved$fits)), study_views(saved$fits))
})

test_on_devices("saved SHAP values show as they did, and are those of their forest", {
  withr::local_pdf(NULL)
  saved <- readRDS(test_path("fixtures", "forest-shap-format-1.rds"))
  expect_identical(saved$shap$format, 1L)
  expect_identical(as.data.frame(saved$shap), saved$long)
  expect_output(print(saved$shap), "3 class probabilities.*4 rows")
  expect_setequal(plot(saved$shap)$variables, messy_predictors)
  fit <- readRDS(test_path("fixtures", "forest-format-2.rds"))$classes
  expect_equal(forest_shap(fit, messy_table(60)[1:4, ], interactions = TRUE), saved$shap, tolerance = 1e-12)
  expect_input_error(print(replace(saved$shap, "format", 2L)), "newer zforest")
  expect_input_error(plot(replace(saved$shap, "baseline", 0)), "`baseline`")
  with_values <- function(values) replace(saved$shap, "values", list(values))
  expect_input_error(summary(with_values(replace(saved$shap$values, 1, NA))), "`values`")
  expect_input_error(as.data.frame(with_values(unname(saved$shap$values))), "`names`")
})

test_on_devices("objects survive saveRDS()", {
  saved <- through_rds(stored_objects())
  expect_identical(stored_results(saved), saved$results)
})

test_that("classes that a script renames in the fit are the ones predicted", {
  fit <- messy_forest("kind")
  fit$classes <- toupper(fit$classes)
  expect_identical(levels(predict(fit, messy_table(3))), c("SMALL", "MEDIUM", "LARGE"))
})

test_that("a newer format is refused", {
  fit <- messy_forest("kind")
  fit$format <- fit$format + 1L
  expect_input_error(predict(fit, messy_table(1)), "newer zforest")
  expect_input_error(forest_tree(list()), "`fit` must be a result of gpu_forest")
})

test_on_devices("a damaged child, column or length is an error, never a cached copy", {
  table <- messy_table(20)
  fit <- messy_forest("amount")
  expected <- predict(fit, table)
  with_word <- function(index, value) {
    fit$forest[4 * index + 1:4] <- writeBin(as.integer(value), raw())
    fit
  }
  # The words of the first tree: 0 counts its splits, 6 is the root's column, and 7 sizes the root's left subtree.
  # A size of -1 would lead back to the root.
  damaged <- list(
    with_word(7, 1e6), with_word(7, -1), with_word(6, 4 * 6), with_word(0, 1e9), with_word(0, 1),
    replace(fit, "forest", list(fit$forest[1:400])), replace(fit, "forest", list(c(fit$forest, raw(16)))),
    replace(fit, "trees", 12L), replace(fit, "classes", "a"), replace(fit, "forest", list(1:8))
  )
  for (bad in damaged) {
    expect_input_error(predict(bad, table), "damaged")
    expect_input_error(forest_tree(bad), "damaged")
    expect_identical(predict(fit, table), expected)
  }
  fit$forest[29:32] <- as.raw(255)
  expect_input_error(predict(fit, table), "damaged")
})

# Each use of a damaged fit may give a result or an input error, and nothing else.
expect_no_other_failure <- function(fit, table) {
  uses <- alist(
    predict(fit, table), predict(fit, table, "trees"), predict(fit, table[1:2, ], "quantile"), fitted(fit),
    predict(fit, type = "quantile"), forest_importance(fit, "permutation", table), forest_tree(fit, 2), summary(fit),
    partial_dependence(fit, "smooth", table[1:5, ], points = 2), predict(quantize_forest(fit), table), plot(fit),
    add_trees(fit, 1, table, device = "cpu"), predict(fit, table[1:2, ], "se"), forest_inbag(fit), residuals(fit),
    forest_proximity(fit, table[1:4, ], 1), forest_importance(fit, newdata = table[1:2, ]), forest_score(fit),
    forest_shap(fit, table[1:2, ], TRUE, table), forest_importance(fit, "shap", table),
    if (requireNamespace("Matrix", quietly = TRUE)) forest_weights(fit, data = table)
  )
  if (inherits(fit, "gpu_survival_forest")) {
    uses <- c(uses, alist(predict(fit, table, "incidence"), forest_score(fit, metric = "integrated_brier")))
  }
  if (inherits(fit, "gpu_causal_forest")) {
    uses <- c(uses, alist(predict(fit, type = "se"), average_effect(fit, by = "x1")))
  }
  failures <- lapply(uses, function(use) {
    tryCatch(
      {
        suppressWarnings(eval(use))
        NULL
      },
      zforest_input_error = function(error) NULL,
      error = function(error) paste0(deparse1(use), ": ", conditionMessage(error))
    )
  })
  expect_null(unlist(failures))
}

expect_parts_are_checked <- function(fit, table) {
  lists <- c("target", "schema", "options", "oob", "leaf_lists", "design", "uncounted", "training", "study")
  nested <- lapply(lists, function(name) lapply(names(fit[[name]]), function(part) c(name, part)))
  for (part in c(as.list(setdiff(names(fit), "call")), unlist(nested, recursive = FALSE))) {
    original <- fit[[part]]
    for (value in list(NULL, "text", if (is.vector(original)) original[-1])) {
      bad <- fit
      bad[[part]] <- value
      expect_no_other_failure(bad, table)
    }
  }
}

# Tiny calls are slow on a GPU that other test files are using too.
fuzz_rounds <- function(device) {
  as.integer(Sys.getenv("ZFOREST_FUZZ_ROUNDS", test_size(if (device == "gpu") 36 else 150, 15)))
}

test_on_devices("random damage to the trees and lists never crashes or hangs", {
  withr::local_pdf(NULL)
  saved <- stored_objects()
  fits <- c(saved[c("numbers", "classes", "quantized")], list(quantize_forest(saved$numbers), stored_means()$fit))
  lists <- list(c("leaf_lists", "ends"), c("leaf_lists", "members"), c("oob", "curve"), c("oob", "voters"))
  withr::local_seed(1)
  for (round in seq_len(fuzz_rounds(device))) {
    fit <- fits[[round %% length(fits) + 1]]
    at <- sample(if (round %% 3 == 0) 48 else length(fit$forest), sample(4, 1))
    fit$forest[at] <- as.raw(sample(c(0, 1, 127, 128, 255, sample(255, 3)), length(at), TRUE))
    expect_no_other_failure(fit, saved$table)

    fit <- saved$numbers
    part <- lists[[sample(4, 1)]]
    fit[[part]][sample(length(fit[[part]]), 1)] <- sample(c(NA, -1L, 0L, 59L, 60L, .Machine$integer.max), 1)
    expect_no_other_failure(fit, saved$table)
  }
})

test_that("nor does it to those of survival and causal forests", {
  skip_if_not_installed("survival")
  withr::local_pdf(NULL)
  withr::local_options(zforest.device = "cpu")
  fits <- stored_studies()$fits
  table <- cbind(cohort_table(60), study_table(60))
  withr::local_seed(1)
  for (round in seq_len(fuzz_rounds("gpu"))) {
    fit <- fits[[round %% 3 + 1]]
    at <- sample(length(fit$forest), 4)
    fit$forest[at] <- as.raw(sample(c(0, 1, 127, 128, 255), 4, TRUE))
    expect_no_other_failure(fit, table)
  }
  for (fit in fits[c("causes", "causal")]) expect_parts_are_checked(fit, table)
})

test_that("a part of the wrong type or length never crashes", {
  withr::local_pdf(NULL)
  saved <- stored_objects()
  old <- readRDS(test_path("fixtures", "forest-format-1.rds"))
  repeated <- messy_forest(
    "kind", saved$table, trees = 4, counts = rep(0:2, 20), clusters = rep(1:30, 2), min_node_size = "auto"
  )
  for (fit in c(saved[c("numbers", "classes")], old["classes"], stored_means()["fit"], list(repeated))) {
    expect_parts_are_checked(fit, saved$table)
  }
})
