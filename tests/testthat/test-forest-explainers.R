# Against the real packages. tools/test-current-r has those that Debian lacks.
withr::local_options(zforest.device = "cpu")

test_that("loading zforest loads none of the packages that it works with", {
  others <- c("broom", "butcher", "DALEX", "generics", "marginaleffects", "Matrix", "mlr3", "parsnip", "tibble", "vip")
  expect_identical(intersect(in_new_process(loadedNamespaces()), others), character())
})

test_that("broom tidies, glances and augments", {
  skip_if_not_installed("broom")
  fit <- cpu_forest(Ozone ~ ., airquality, na = "omit", trees = 200)
  expected <- forest_importance(fit, data = airquality, se = TRUE)
  found <- broom::tidy(fit, data = airquality, se = TRUE)
  expect_identical(
    as.list(found), list(term = expected$variable, importance = expected$importance, std.error = expected$se)
  )
  expect_identical(broom::glance(fit)[c("nobs", "r2")], tibble::tibble(nobs = 116L, r2 = forest_score(fit)))
  expect_identical(broom::glance(quantize_forest(fit))$rmse, NA_real_)

  expect_identical(
    broom::augment(fit, airquality), tibble::tibble(airquality, .fitted = fitted(fit), .resid = residuals(fit))
  )
  expect_named(broom::augment(fit), c(".fitted", ".resid"))
  expect_input_error(broom::augment(fit, airquality[153:1, ]), "`newdata`")
  rows <- airquality[1:6, ]
  found <- broom::augment(fit, newdata = rows, se_fit = TRUE)
  expect_identical(found$.resid, rows$Ozone - predict(fit, rows))
  expect_identical(found$.se.fit, predict(fit, rows, "se"))
  expect_named(broom::augment(fit, rows[-1]), c(names(rows)[-1], ".fitted"))

  classes <- cpu_forest(Species ~ ., iris)
  expect_identical(broom::glance(classes)$brier, forest_score(classes, metric = "brier"))
  found <- broom::augment(classes, newdata = iris)
  expect_identical(found$.prob_virginica, predict(classes, iris, "prob")[, 3])
  expect_identical(found$.resid[101:150], 1 - found$.prob_virginica[101:150])
  both <- broom::augment(cpu_forest(cbind(mpg, qsec) ~ wt, mtcars), mtcars)
  expect_identical(both$.resid_qsec, mtcars$qsec - both$.fitted_qsec)
})

test_that("vip shows the importance", {
  skip_if_not_installed("vip")
  fit <- cpu_forest(mpg ~ ., mtcars)
  expect_identical(vip::vi(fit)$Importance, forest_importance(fit)$importance)
  expect_identical(
    vip::vi(fit, type = "permutation", data = mtcars)$Variable, forest_importance(fit, "permutation", mtcars)$variable
  )
  expect_identical(nrow(vip::vip(fit, num_features = 4)$data), 4L)
})

test_that("DALEX knows the task, and gets probabilities from a classifier", {
  skip_if_not_installed("DALEX")
  explain <- function(fit, y, ...) DALEX::explain(fit, iris, y, verbose = FALSE, ...)
  three <- cpu_forest(Species ~ ., iris)
  found <- explain(three, iris$Species)
  expect_identical(found$model_info$type, "multiclass")
  expect_identical(found$y_hat, predict(three, iris, "prob"))
  found <- explain(three, iris$Species == "setosa", predict_function_target_column = "setosa")
  expect_identical(list(found$model_info$type, found$y_hat), list("classification", predict(three, iris, "prob")[, 1]))

  two <- cpu_forest(Sepal.Width > 3 ~ ., iris, min_node_size = 30)
  found <- explain(two, as.double(iris$Sepal.Width > 3))
  expect_equal(DALEX::model_performance(found)$measures$auc, forest_score(two, iris, metric = "auc"))
  found <- explain(cpu_forest(Petal.Width ~ ., iris), iris$Petal.Width)
  expect_identical(found$model_info$type, "regression")
  expect_equal(DALEX::model_performance(found)$measures$r2, forest_score(found$model, iris))
})

test_that("marginaleffects predicts and compares", {
  skip_if_not_installed("marginaleffects")
  fit <- gpu_forest(mpg ~ wt + am, mtcars, trees = 20, seed = 1)
  expect_equal(marginaleffects::predictions(fit)$estimate, predict(fit, mtcars))
  found <- expect_silent(marginaleffects::avg_comparisons(fit, variables = list(wt = c(2, 4)), newdata = mtcars))
  expect_equal(found$estimate, diff(partial_dependence(fit, "wt", mtcars, grid = c(2, 4))$prediction))
  expect_setequal(marginaleffects::avg_comparisons(fit)$term, c("wt", "am"))

  for (classes in list(gpu_forest(Species ~ ., iris, trees = 20, seed = 1), cpu_forest(iris[1:4], iris$Species))) {
    found <- marginaleffects::avg_predictions(classes, newdata = iris)
    expect_equal(stats::setNames(found$estimate, found$group), colMeans(predict(classes, iris, "prob")))
  }
})

test_that("butcher drops the training rows and the call, and leaves the predictions", {
  skip_if_not_installed("butcher")
  fit <- cpu_forest(mpg ~ ., mtcars, weights = 1:32, quantiles = TRUE)
  small <- butcher::butcher(fit)
  expect_lt(length(serialize(small, NULL)), length(serialize(fit, NULL)) - 1000)
  for (type in c("response", "quantile")) expect_identical(predict(small, mtcars, type), predict(fit, mtcars, type))
  expect_output(print(small), "No out-of-bag error")
  expect_input_error(fitted(small), "butcher")
  expect_input_error(update(small), "give it again")
})
