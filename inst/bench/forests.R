# The speed of growing forests. Times are of the whole call, from a data frame to the model with its out-of-bag error.
# `target_ms` is for an H100. Where `timed_trees` is below `trees`, the time is scaled up and the score is of the fewer.

# One row for each device. The CPU grows `cpu_rounds` trees on each thread, which the GPU must reproduce.
compare_devices <- function(task, trees, cpu_rounds = Inf, target_ms = NA_real_) {
  if (is.null(task)) {
    return()
  }
  on_cpu <- time_task(task, "cpu", trees, min(trees, cpu_rounds * all_threads()), budget = 0.3)
  if (has_gpu()) {
    on_gpu <- time_task(task, "gpu", trees, budget = 1.5)
    again <- grow_task(task, trees = on_cpu$timed_trees, device = "gpu")
    parts <- c("forest", "oob", "importance")
    record(
      task_columns(task), figures(on_gpu), fit_columns(task, on_gpu$value),
      speed_up = on_cpu$ms / on_gpu$ms, target_ms = target_ms, correct = identical(again[parts], on_cpu$value[parts])
    )
  }
  record(task_columns(task), figures(on_cpu), fit_columns(task, on_cpu$value), speed_up = 1)
}

bench_part("forests-fit", "full-depth forests on both devices", function() {
  compare_devices(forest_task("iris", datasets::iris, "Species"), 500)
  compare_devices(real_task("diabetes"), 500)
  compare_devices(real_task("digits", mtry = 8), 500, target_ms = 30)
  compare_devices(real_task("covtype7_subset", mtry = 7), 500, 10, target_ms = 400)
  compare_devices(real_task("covtype_binary", mtry = 7), 500, 6, target_ms = 860)
  compare_devices(friedman_task(1e6, mtry = 9, min_leaf_size = 5), 100, 1, target_ms = 750)
})

bench_part("forests-peers", "scikit-learn and ranger on all threads, scaled up from a few trees", function() {
  jobs <- list(
    list(task = real_task("digits", mtry = 8), trees = 500, rounds = Inf),
    list(task = real_task("covtype7_subset", mtry = 7), trees = 500, rounds = 4),
    list(task = real_task("covtype_binary", mtry = 7), trees = 500, rounds = 2),
    # With this node size ranger's trees have as many leaves as ours.
    list(task = friedman_task(1e6, mtry = 9, min_leaf_size = 5), trees = 100, rounds = 1, node_size = 12)
  )
  for (job in Filter(function(job) !is.null(job$task), jobs)) {
    timed <- min(job$trees, job$rounds * all_threads())
    options <- grow_task(job$task, trees = 1, max_depth = 1)$options
    runs <- list(
      "scikit-learn" = if (has_python_module("sklearn")) run_sklearn(job$task, timed, options),
      ranger = if (has_peer("ranger")) run_ranger(job$task, timed, mtry = options$mtry, min.node.size = job$node_size)
    )
    for (peer in names(Filter(length, runs))) {
      runs[[peer]]$ms <- runs[[peer]]$ms * job$trees / timed
      record(task_columns(job$task), peer = peer, trees = job$trees, timed_trees = timed, runs[[peer]])
    }
  }
})

# ranger is timed on a tree or two for each thread. Where even that is too slow it gets `ranger_share` of the rows, and
# its time is scaled up in proportion, which favours it.
compare_with_ranger <- function(task, trees, ranger_rounds = 1, ranger_share = 1) {
  if (is.null(task)) {
    return()
  }
  ours <- time_task(task, bench_devices()[1], trees, repeats = 2, budget = 1)
  row <- c(task_columns(task), figures(ours), fit_columns(task, ours$value))
  if (has_peer("ranger")) {
    timed <- min(trees, ranger_rounds * all_threads())
    task$train <- utils::head(task$train, ranger_share * nrow(task$train))
    task$test <- utils::head(task$test, 100)
    ms <- run_ranger(task, timed, mtry = ours$value$options$mtry)$ms * trees / timed / ranger_share
    row <- c(row, ranger_ms = ms, ranger_trees = timed, ranger_rows = nrow(task$train), speed_up = ms / ours$ms)
  }
  record(row)
}

bench_part("forests-shapes", "tables of other shapes, beside ranger", function() {
  wide <- as.data.frame(uniform_points(2500, scaled(20000, 50)))
  wide$y <- factor(rowSums(wide[1:5]) > 2.5)
  compare_with_ranger(forest_task("wide", wide, "y"), 500, ranger_rounds = Inf)
  many <- friedman_table(scaled(1e5))
  many$y <- cut(rank(many$y), 100)
  compare_with_ranger(forest_task("100 classes", many, "y"), 100)
  compare_with_ranger(friedman_task(1e5, name = "mtry = p", mtry = 28), 100)
  compare_with_ranger(real_task("flights"), 500)
})

bench_part("forests-tall", "ten times the rows, up to 10^7 by 20; needs 16 GB of memory", function() {
  for (rows in c(1e5, 1e6, 1e7)) {
    task <- forest_task("tall", friedman_table(scaled(1.25 * rows), 20), "y")
    task$test <- utils::head(task$test, 1e5)
    compare_with_ranger(task, 32, ranger_share = 1e5 / rows)
  }
})

bench_part("forests-memory", "Covertype on the GPU and CPU together, from gpu_data(), and under a cap", function() {
  task <- real_task("covtype_binary", mtry = 7)
  if (is.null(task) || !has_gpu()) {
    return()
  }
  data_mb <- as.numeric(utils::object.size(task$train)) / 1e6
  alone <- time_task(task, "gpu", 500, repeats = 2)
  measure <- function(setting, task, device = "gpu") {
    timing <- time_task(task, device, 500, repeats = 2)
    correct <- identical(timing$value$forest, alone$value$forest) && identical(timing$value$oob, alone$value$oob)
    timing$value <- NULL
    peak <- with_host_peak(grow_task(task, trees = 500, device = device))
    record(
      setting = setting, timing, ratio = timing$ms / alone$ms, data_mb = data_mb,
      model_mb = as.numeric(utils::object.size(peak$value)) / 1e6, host_mb = peak$host_mb, correct = correct
    )
  }
  measure("GPU alone", task)
  measure("GPU and CPU", task, c("gpu", "cpu"))
  measure("gpu_data()", replace(task, "train", list(gpu_data(task$train, device = "gpu"))))
  zforest_release()
  before <- options(zforest.gpu_memory = 512e6)
  on.exit(options(before))
  measure("512 MB cap", task)
})

bench_part("forests-auto", "the device that \"auto\" grows on once CUDA has started, beside both", function() {
  if (!has_gpu()) {
    return()
  }
  tasks <- c(
    list(forest_task("iris", datasets::iris, "Species")), lapply(c("diabetes", "digits", "letter"), real_task),
    lapply(c(1e3, 1e4), friedman_task), list(friedman_task(1e4, name = "stumps", max_depth = 1))
  )
  for (task in Filter(length, tasks)) {
    for (trees in c(1, 20, 500)) {
      time_on <- function(device) time_task(task, device, trees, repeats = 3, budget = 0.1)$ms
      ms <- vapply(c(cpu_ms = "cpu", gpu_ms = "gpu", auto_ms = "auto"), time_on, 0)
      best <- min(ms[1:2])
      record(
        task_columns(task),
        trees = trees, as.list(ms), chosen = zforest_last_run()$device, close = ms[[3]] <= max(1.5 * best, best + 5)
      )
    }
  }
})
