# Against the real packages. tools/test-current-r has parsnip and mlr3, which Debian lacks.

test_that("parsnip passes on mtry, trees, min_n and case weights", {
  skip_if_not_installed("parsnip")
  weights <- rep(1:2, 75)
  fit <- parsnip::rand_forest("classification", mtry = 3, trees = 20, min_n = 8) |>
    parsnip::set_engine("zforest", seed = 1) |>
    parsnip::fit(Species ~ ., iris, case_weights = parsnip::importance_weights(weights))
  expected <- small_forest(Species ~ ., iris, mtry = 3, trees = 20, min_node_size = 8, weights = weights)
  expect_same_forest(fit$fit, expected)
  expect_identical(predict(fit, iris)$.pred_class, predict(expected, iris))
  shares <- predict(fit, iris[1, ], type = "prob")
  expect_named(shares, paste0(".pred_", levels(iris$Species)))
  expect_identical(unlist(shares, use.names = FALSE), as.vector(predict(expected, iris[1, ], "prob")))
})

test_that("parsnip predicts numbers and quantiles, from factors and missing values", {
  skip_if_not_installed("parsnip")
  table <- messy_table(80)
  x <- table[messy_predictors]
  model <- parsnip::set_engine(parsnip::rand_forest(trees = 11), "zforest", seed = 1)
  expected <- messy_forest("amount", table, quantiles = TRUE)
  fit <- parsnip::fit_xy(parsnip::set_mode(model, "regression"), x, table$amount)
  expect_identical(predict(fit, x)$.pred, predict(expected, x))
  skip_if_not_installed("parsnip", "1.3.0")
  model <- parsnip::set_mode(model, "quantile regression", quantile_levels = c(0.2, 0.8))
  found <- predict(parsnip::fit_xy(model, x, table$amount), x)$.pred_quantile
  expect_identical(as.vector(as.matrix(found)), as.vector(predict(expected, x, "quantile", c(0.2, 0.8))))
})

test_that("parsnip's frequency weights are counts", {
  skip_if_not_installed("parsnip")
  people <- as.data.frame(Titanic)
  counts <- parsnip::frequency_weights(people$Freq)
  expected <- small_forest(Survived ~ ., people, counts = "Freq")
  model <- parsnip::set_engine(parsnip::rand_forest("classification", trees = 12), "zforest", seed = 1)
  expect_same_forest(parsnip::fit(model, Survived ~ ., people[1:4], case_weights = counts)$fit, expected)
  expect_same_forest(small_forest(Survived ~ ., people[1:4], weights = counts), expected)
})

test_that("parsnip's confidence intervals come from the standard errors", {
  skip_if_not_installed("parsnip")
  model <- function(mode) parsnip::set_engine(parsnip::rand_forest(mode), "zforest", seed = 1)
  fit <- parsnip::fit(model("regression"), mpg ~ ., mtcars)
  found <- predict(fit, mtcars, type = "conf_int", level = 0.9, std_error = TRUE)
  se <- predict(fit$fit, mtcars, "se")
  expect_identical(found$.std_error, se)
  expect_equal(found$.pred_upper, predict(fit$fit, mtcars) + qnorm(0.95) * se)
  expect_equal(found$.pred_lower, predict(fit$fit, mtcars) - qnorm(0.95) * se)
  found <- predict(parsnip::fit(model("classification"), Species ~ ., iris), iris, type = "conf_int")
  expect_named(found, paste0(c(".pred_lower_", ".pred_upper_"), rep(levels(iris$Species), each = 2)))
  expect_identical(range(unlist(found)), c(0, 1))
})

test_that("tune searches over the engine's arguments", {
  skip_if_not_installed("tune")
  withr::local_seed(1)
  model <- parsnip::rand_forest("regression", trees = 12, min_n = tune::tune()) |>
    parsnip::set_engine(
      "zforest", seed = 1, max_depth = tune::tune(), sample_fraction = tune::tune(), min_leaf_size = 2
    )
  ranges <- tune::extract_parameter_set_dials(model)
  expect_setequal(ranges$id, c("min_n", "max_depth", "sample_fraction"))
  expect_identical(dials::range_get(ranges$object[[match("max_depth", ranges$id)]]), list(lower = 2L, upper = 30L))
  # rsample comes with tune.
  folds <- getExportedValue("rsample", "vfold_cv")(mtcars, 2)
  found <- suppressWarnings(tune::tune_grid(model, mpg ~ ., folds, grid = 3))
  best <- tune::select_best(found, metric = "rmse")
  fit <- parsnip::fit(tune::finalize_model(model, best), mpg ~ ., mtcars)$fit
  expect_equal(
    fit$options[c("min_node_size", "min_leaf_size", "max_depth", "sample_fraction")],
    list(
      min_node_size = best$min_n, min_leaf_size = 2, max_depth = best$max_depth, sample_fraction = best$sample_fraction
    )
  )
})

test_that("mlr3 predicts standard errors, and passes on \"auto\" and clusters", {
  skip_if_not_installed("mlr3", "1.0.0")
  task <- mlr3::tsk("mtcars")
  learner <- mlr3::lrn("regr.zforest", min_node_size = "auto", clusters = "carb", seed = 1, predict_type = "se")
  expected <- gpu_forest(
    task$data(cols = task$feature_names), task$truth(), min_node_size = "auto", clusters = "carb", seed = 1
  )
  expect_identical(learner$train(task)$predict(task)$se, predict(expected, task$data(), "se"))
})

test_that("the learners pass mlr3's own checks", {
  skip_if_not_installed("mlr3", "1.0.0")
  for (package in c("mlr3", "mlr3misc", "checkmate", "data.table", "lgr", "withr")) withr::local_package(package)
  helpers <- list.files(system.file("testthat", package = "mlr3"), "^helper_(autotest|expectations)", full.names = TRUE)
  # They use data.table's `[`, which is off inside a package that does not import it.
  checks <- new.env(parent = globalenv())
  for (file in helpers) source(file, local = checks)
  get_logger("mlr3")$set_threshold("warn")
  withr::local_seed(1)
  for (id in c("classif.zforest", "regr.zforest")) {
    learner <- lrn(id, trees = 30)
    checks$expect_learner(learner)
    result <- suppressWarnings(checks$run_autotest(learner), classes = "zforest_few_trees")
    expect_true(result, info = result$error)
  }
})

test_that("mlr3's learners are gpu_forest()", {
  skip_if_not_installed("mlr3", "1.0.0")
  task <- mlr3::tsk("penguins")
  learner <- mlr3::lrn("classif.zforest", trees = 12, mtry_ratio = 0.5, seed = 1, predict_type = "prob")$train(task)
  expected <- small_forest(task$data(cols = task$feature_names), task$truth(), mtry = 4)
  expect_identical(learner$predict(task)$prob, predict(expected, task$data(), "prob"))
  expect_identical(learner$oob_error(), expected$oob_error)
  expect_named(learner$importance(), forest_importance(expected)$variable)
})

test_that("mlr3 has the out-of-bag error of models that it does not store", {
  skip_if_not_installed("mlr3", "1.1.0")
  withr::local_package("lgr")
  get_logger("mlr3")$set_threshold("warn")
  for (task in mlr3::tsks(c("iris", "mtcars"))) {
    learner <- mlr3::lrn(paste0(task$task_type, ".zforest"), trees = 12, seed = 1)
    expect_input_error(learner$oob_error(), "no model yet")
    result <- mlr3::resample(task, learner, mlr3::rsmp("insample"), store_models = FALSE)
    expected <- small_forest(task$data(cols = task$feature_names), task$truth())$oob_error
    expect_equal(result$aggregate(mlr3::msr("oob_error")), c(oob_error = expected))
    expect_identical(result$learners[[1]]$oob_error(), expected)
  }
})

test_that("mlr3 takes every criterion, and every argument that is not the task's to give", {
  skip_if_not_installed("mlr3", "1.0.0")
  task <- mlr3::tsk("iris")
  learner <- mlr3::lrn("classif.zforest", trees = 12, seed = 1, criterion = "balanced_gini")$train(task)
  expected <- small_forest(task$data(cols = task$feature_names), task$truth(), criterion = "balanced_gini")
  expect_identical(learner$model$forest, expected$forest)
  expect_identical(learner$param_set$levels$criterion, c("gini", "entropy", "balanced_gini"))
  expect_identical(mlr3::lrn("regr.zforest")$param_set$levels$criterion, c("mse", "poisson"))
  expect_setequal(
    setdiff(names(formals(gpu_forest)), learner$param_set$ids()),
    c("x", "y", "...", "formula", "data", "weights", "quantiles", "na")
  )
  learner$param_set$set_values(device = c("cpu", "gpu"))
  expect_identical(learner$predict(task)$response, predict(expected, task$data()))
})

test_that("parsnip passes on a criterion, by name or as a function", {
  skip_if_not_installed("parsnip")
  for (criterion in list("balanced_gini", function(share) sqrt(share * (1 - share)))) {
    model <- parsnip::rand_forest("classification", trees = 12)
    fit <- parsnip::fit(parsnip::set_engine(model, "zforest", seed = 1, criterion = !!criterion), Species ~ ., iris)
    expect_same_forest(fit$fit, small_forest(Species ~ ., iris, criterion = criterion))
  }
})

test_that("caret tunes, predicts and ranks", {
  # caret's dependencies ask for the time zone as they load, which warns in a container.
  withr::local_envvar(TZ = "UTC")
  skip_if_not_installed("caret")
  withr::local_seed(1)
  table <- messy_table(90)
  x <- table[messy_predictors]
  train <- function(y, ...) {
    suppressMessages(caret::train(x, y, method = zforest_caret(), trees = 12, seed = 1, tuneLength = 2, ...))
  }
  control <- caret::trainControl("cv", 2, classProbs = TRUE)
  model <- train(table$kind, weights = 1:90, criterion = "balanced_gini", trControl = control)
  expected <- small_forest(x, table$kind, mtry = model$bestTune$mtry, weights = 1:90, criterion = "balanced_gini")
  expect_identical(predict(model, x), predict(expected, x))
  expect_equal(as.matrix(predict(model, x, type = "prob")), predict(expected, x, "prob"), ignore_attr = TRUE)
  expect_identical(rownames(caret::varImp(model)$importance), forest_importance(expected)$variable)

  model <- train(table$amount, trControl = caret::trainControl("oob"))
  expect_equal(model$results$RMSE[1], sqrt(small_forest(x, table$amount, mtry = model$results$mtry[1])$oob_error))
})
