# What is done with a forest once it is grown. Each result on the GPU is checked against the CPU's.

# A default forest on a real table, with its `train` and `test` rows. NULL if the table is missing.
real_forest <- function(name) {
  table <- real_table(name)
  if (is.null(table)) {
    return(NULL)
  }
  remember(paste(name, "forest"), {
    table <- table[seq_len(scaled(nrow(table))), ]
    held <- held_out(nrow(table))
    train <- table[!held, ]
    formula <- stats::reformulate(".", forest_responses[[name]])
    fit <- gpu_forest(formula, train, seed = 1, device = bench_devices()[1])
    list(fit = fit, train = train, test = table[held, ])
  })
}

record_on_devices <- function(labels, call) {
  timings <- lapply(bench_devices(), function(device) time_zforest(function() call(device), budget = 0.3))
  for (index in seq_along(timings)) {
    correct <- identical(timings[[index]]$value, timings[[length(timings)]]$value)
    record(labels, device = bench_devices()[index], figures(timings[[index]]), correct = correct)
  }
}

bench_part("predictions-covtype", "using the 500-tree forest of covtype_binary", function() {
  case <- real_forest("covtype_binary")
  if (is.null(case)) {
    return()
  }
  fit <- case$fit
  test <- case$test
  task <- function(name, rows) list(task = name, rows = rows)
  record_on_devices(task("predict", nrow(test)), function(device) predict(fit, test, device = device))
  expected <- predict(fit, test)
  device <- bench_devices()[1]
  record_once <- function(labels, call, check, device = bench_devices()[1], ...) {
    timing <- time_zforest(call, ...)
    record(labels, device = device, figures(timing), correct = check(timing$value))
  }
  is_expected <- function(found) identical(found, expected)
  kept <- gpu_data(test, device = device)
  record_once(task("predict gpu_data()", nrow(test)), function() predict(fit, kept, device = device), is_expected)

  path <- tempfile()
  saveRDS(fit, path, compress = FALSE)
  loaded <- readRDS(path)
  unlink(path)
  zforest_release()
  record_once(
    task("first predict after readRDS()", nrow(test)), function() predict(loaded, test, device = device),
    is_expected,
    repeats = 0
  )

  # Another row each time, so that its paths are not in the processor's cache.
  rows <- lapply(1:51, function(row) test[row, ])
  for (each in c("auto", bench_devices())) {
    row <- 0
    record_once(
      task("predict one row", 1), function() predict(fit, rows[[row <<- row + 1]], device = each),
      function(found) identical(found, expected[row]), each,
      repeats = 50
    )
  }

  some <- utils::head(test, 1e4)
  record_once(
    task("partial dependence, 20 points", nrow(some)),
    function() partial_dependence(fit, "Elevation", some, device = device),
    function(found) {
      ends <- partial_dependence(fit, "Elevation", some, grid = range(found$Elevation), device = "cpu")
      identical(ends$prediction, found$prediction[found$Elevation %in% ends$Elevation])
    },
    budget = 0.3
  )
  few <- gpu_forest(lodgepole ~ ., case$train, trees = 16, seed = 1, device = device)
  permute <- function(fit, device) forest_importance(fit, "permutation", case$train, device = device)
  record_once(
    task("permutation importance", nrow(case$train)), function() permute(fit, device),
    function(found) found$variable[1] == "Elevation" && identical(permute(few, device), permute(few, "cpu")),
    budget = 0.5
  )
})

bench_part("predictions-quantiles", "three quantiles from 100 trees on the Friedman table", function() {
  train <- friedman_table(scaled(1e6))
  test <- friedman_table(scaled(1e5), seed = 2)
  fit <- gpu_forest(y ~ ., train, trees = 100, mtry = 9, min_leaf_size = 5, quantiles = TRUE, seed = 1)
  zforest_release()
  first <- time_zforest(function() predict(fit, test, "quantile", device = bench_devices()[1]), repeats = 0)
  covered <- mean(test$y >= first$value[, 1] & test$y <= first$value[, 3])
  labels <- list(rows = nrow(test), covered = covered)
  record(call = "first", labels, device = bench_devices()[1], figures(first))
  record_on_devices(c(call = "repeated", labels), function(device) predict(fit, test, "quantile", device = device))
})

bench_part("predictions-quantized", "the size, speed and accuracy of quantize_forest()", function() {
  for (name in c("covtype_binary", "covtype7_subset", "digits")) {
    case <- real_forest(name)
    if (is.null(case)) next
    fits <- list(full = case$fit, quantized = quantize_forest(case$fit))
    for (form in names(fits)) {
      fit <- fits[[form]]
      labels <- list(
        table = name, form = form, model_mb = as.numeric(utils::object.size(fit)) / 1e6,
        accuracy = forest_score(fit, case$test)
      )
      record_on_devices(labels, function(device) predict(fit, case$test, device = device))
    }
  }
})

bench_part("predictions-auto", "the device that \"auto\" takes once CUDA has started, beside both", function() {
  cases <- list(
    iris = list(fit = gpu_forest(Species ~ ., iris, seed = 1), test = iris), digits = real_forest("digits"),
    covtype_binary = real_forest("covtype_binary")
  )
  for (name in names(Filter(length, cases))) {
    fit <- cases[[name]]$fit
    for (rows in unique(vapply(c(10, 100, 1000, 1e4), scaled, 0, least = 10))) {
      test <- cases[[name]]$test[rep_len(seq_len(nrow(cases[[name]]$test)), rows), ]
      for (model in c("new", "kept")) {
        ms <- vapply(c(bench_devices(), "auto"), function(device) {
          call <- function() {
            if (model == "new") fit$handle <- zforest:::new_handle()
            predict(fit, test, device = device)
          }
          time_call(call, repeats = 3, budget = 0.08)$ms
        }, 0)
        record(
          table = name, rows = rows, model = model, as.list(stats::setNames(ms, paste0(names(ms), "_ms"))),
          chosen = zforest_last_run()$device, is_near_best = is_near_best(ms[["auto"]], min(ms))
        )
      }
    }
  }
})
