# What an analysis asks of a fit: weights, standard errors, proximities and importances.

# Times call(device) on each device, and checks that they agree.
time_on_devices <- function(task, call_name, rows, trees, call) {
  timings <- lapply(
    stats::setNames(nm = bench_devices()), function(device) time_call(function() call(device), budget = 1.5)
  )
  record(
    workload = task$name, call = call_name, rows = rows, trees = trees, gpu_ms = c(timings$gpu$ms, NA)[[1]],
    cpu_ms = timings$cpu$ms, correct = identical(timings[[1]]$value, timings$cpu$value)
  )
}

time_proximities <- function(task) {
  rows <- task$train[seq_len(min(scaled(1e5), nrow(task$train))), ]
  fit <- grow_task(replace(task, "train", list(rows)), trees = scaled(500, 10))
  call <- function(device) forest_proximity(fit, rows, device = device)
  time_on_devices(task, "forest_proximity()", nrow(rows), fit$trees, call)
}

bench_part("forests-inference", "standard errors, proximities and importances", function() {
  task <- real_task("california") %||% friedman_task(20000, 10)
  for (trees in c(scaled(500, 10), if (has_gpu()) 10000)) {
    fit <- grow_task(task, trees = trees)
    se <- function(device) suppressWarnings(predict(fit, task$test, "se", device = device))
    time_on_devices(task, "predict(type = \"se\")", nrow(task$test), trees, se)
  }
  fit <- grow_task(task, trees = scaled(500, 10))
  if (has_peer("Matrix")) {
    weights <- function(device) suppressWarnings(forest_weights(fit, task$test, data = task$train, device = device))
    time_on_devices(task, "forest_weights()", nrow(task$test), fit$trees, weights)
  }
  held_out <- function(device) suppressWarnings(forest_importance(fit, newdata = task$test, se = TRUE, device = device))
  time_on_devices(task, "forest_importance(newdata)", nrow(task$test), fit$trees, held_out)

  # Small leaves, middling ones, and those of two classes that one cut parts.
  time_proximities(friedman_task(1e6))
  if (!is.null(real_task("covtype_binary"))) time_proximities(real_task("covtype_binary"))
  table <- friedman_table(scaled(37500), 5)
  time_proximities(forest_task("one clean cut", transform(table, y = x1 > 0.5), "y"))
})

bench_part("forests-weights", "fits with weights and clusters, beside a plain one", function() {
  task <- real_task("covtype_binary") %||% friedman_task(1e5)
  device <- bench_devices()[[1]]
  trees <- if (device == "gpu") 500 else 2 * all_threads()
  set.seed(1)
  rows <- nrow(task$train)
  ways <- list(
    "neither" = list(), "weights of 1 or 3" = list(weights = sample(c(1, 3), rows, TRUE)),
    "log-normal weights" = list(weights = exp(stats::rnorm(rows))),
    "the same, without replacement" = list(weights = exp(stats::rnorm(rows)), replace = FALSE),
    "clusters of 10 rows" = list(clusters = seq_len(rows) %/% 10)
  )
  for (name in names(ways)) {
    timing <- time_call(function() grow_task(replace(task, "options", ways[name]), trees = trees, device = device))
    record(workload = task$name, device = device, trees = trees, with = name, ms = timing$ms)
  }
})
