# Without a time zone, loading lubridate asks the system for one, and warns where there is no answer.
withr::local_envvar(TZ = "UTC")

selection_table <- function() {
  withr::local_seed(1)
  x <- as.data.frame(matrix(runif(300 * 8), ncol = 8))
  list(x = x, y = 3 * x$V7 + 2 * x$V5 + rnorm(300, sd = 0.1))
}

select_on_cpu <- function(x, y, n, ...) select_features(x, y, n, ..., trees = 20, seed = 1, device = "cpu")

test_that("select_features() picks the same at any scale of the response", {
  table <- selection_table()
  expected <- select_on_cpu(table$x, table$y, 2)
  expect_identical(expected$selected, c("V7", "V5"))
  for (scale in c(1e-310, 1e-170, 1e170, -1e307)) {
    expect_identical(select_on_cpu(table$x, table$y * scale, 2)$selected, expected$selected)
  }
  expect_identical(select_on_cpu(table$x, table$y * 2^400, 2)$importance, expected$importance * 2^800)
  holed <- data.frame(y = replace(table$y, 1, NA) * 1e-170)
  expect_identical(select_on_cpu(table$x, holed, 2, na = "omit")$selected, expected$selected)
  expect_input_error(select_on_cpu(table$x, replace(table$y, 3, Inf), 2), "infinite in row 3")
})

test_that("forest_importance() warns where squares of the response cannot be ranked", {
  table <- selection_table()
  fit_at <- function(scale) gpu_forest(table$x, table$y * scale, trees = 5, seed = 1, device = "cpu")
  for (scale in c(1e-170, 1e170)) expect_warning(forest_importance(fit_at(scale)), "Rescale", class = "zforest_warning")
  expect_identical(forest_importance(fit_at(2^-400))$variable, forest_importance(fit_at(1))$variable)
})

test_that("select_features() warns of the data once", {
  table <- selection_table()
  for (name in c("V1", "V7")) table$x[[name]] <- replace(as.character(round(table$x[[name]], 1)), 5, "n/a")
  warnings <- capture_warnings(select_on_cpu(table$x, table$y, 1))
  expect_length(warnings, 1)
  expect_match(warnings, "`V1`.*`V7`")
})

test_that("the selected columns come back as they were given, in storage of their own", {
  for (package in c("bit64", "haven", "lubridate", "units")) skip_if_not_installed(package)
  make <- function() {
    list2DF(list(
      coded = haven::labelled_spss(c(-99, 2:20), na_values = -99), long = bit64::as.integer64(20:1),
      length = units::set_units(1:20 / 2, "km"), period = lubridate::minutes(1:20), plain = 20:1 / 2
    ))
  }
  x <- make()
  chosen <- select_on_cpu(x, 1:20, 5)
  expect_identical(predict(chosen, x), x[chosen$selected])
  expect_identical(predict(chosen, gpu_data(x, device = "cpu")), x[chosen$selected])
  found <- predict(select_on_cpu(x[-4], 1:20, 4), x)
  data.table::setorderv(found, "plain")
  expect_identical(x, make())
})

test_that("without `n`, pure noise is dropped in 19 of 20 runs", {
  kept <- vapply(1:20, FUN.VALUE = 0L, function(seed) {
    withr::local_seed(seed)
    x <- data.frame(matrix(runif(150 * 8), 150), flag = runif(150) < 0.2, tag = factor(sample(30, 150, TRUE)))
    length(select_features(x, if (seed %% 2 == 0) rnorm(150) else runif(150) < 0.5, device = "cpu")$selected)
  })
  expect_lte(sum(kept > 0), 1)
})

test_that("without `n`, Friedman's five columns are found among 100", {
  chosen <- select_features(y ~ ., friedman(500, 1, 100), seed = 1, device = "cpu")
  expect_setequal(chosen$selected, paste0("x", 1:5))
  expect_identical(chosen$tests$variable[chosen$tests$p_value < 0.05], chosen$selected)
  expect_identical(nrow(chosen$tests), 100L)
  expect_output(print(chosen), "5 of 100 columns beat their shuffled copies")
})

test_that("counts select as the repeated rows do", {
  people <- as.data.frame(Titanic)
  chosen <- select_on_cpu(Survived ~ ., people, NULL, counts = Freq)
  expect_identical(chosen$tests, select_on_cpu(Survived ~ ., people[rep(1:32, people$Freq), 1:4], NULL)$tests)
  expect_identical(chosen$selected[1:2], c("Sex", "Class"))
})

test_that("a seed fixes the selection, and leaves R's generator as it was", {
  table <- selection_table()
  expected <- select_on_cpu(table$x, table$y, NULL)
  withr::local_seed(1, .rng_kind = "L'Ecuyer-CMRG")
  state <- .Random.seed
  expect_identical(select_on_cpu(table$x, table$y, NULL), expected)
  expect_identical(.Random.seed, state)
})

test_that("a formula's terms are selected and computed, and a column of clusters is no candidate", {
  table <- selection_table()
  data <- cbind(table$x, y = table$y, pair = 1:150)
  chosen <- select_on_cpu(y ~ . - V7 + log(V7), data, NULL, clusters = pair)
  expect_false("pair" %in% chosen$tests$variable)
  expect_equal(
    predict(through_rds(chosen), data[1:3, ]),
    data.frame("log(V7)" = log(data$V7[1:3]), V5 = data$V5[1:3], check.names = FALSE)
  )
  nothing <- select_on_cpu(V1 ~ V2, data, NULL)
  expect_identical(dim(predict(nothing, data)), c(300L, 0L))
  expect_output(print(nothing), "0 of 1 column beat")
})
