# The speed of growing forests. Times are of the whole call, from a data frame to the model with its out-of-bag error.
# Where `timed_trees` is below `trees`, the time is scaled up and the score is of the fewer.

# The CPU grows at most `cpu_rounds` trees on each thread, which with 16 threads is all of them, and a peer at most
# `peer_rounds`. With `node_size`, ranger's trees have as many leaves as ours.
speed_job <- function(name) {
  job <- function(task, trees, cpu_rounds = Inf, peer_rounds = Inf, node_size = NULL) {
    if (!is.null(task)) as.list(environment())
  }
  switch(name,
    iris = job(forest_task("iris", datasets::iris, "Species"), 500),
    diabetes = job(real_task(name), 500),
    digits = job(real_task(name, mtry = 8), 500),
    covtype7_subset = job(real_task(name, mtry = 7), 500, 32, 6),
    covtype_binary = job(real_task(name, mtry = 7), 500, 32, 2),
    Friedman = job(friedman_task(1e6, mtry = 9, min_leaf_size = 5), 100, 7, 1, node_size = 12)
  )
}

on_all_threads <- function(job, rounds) min(job$trees, rounds * all_threads())

time_on_cpu <- function(job) {
  remember(paste(job$task$name, "on the CPU"), {
    timing <- time_task(job$task, "cpu", job$trees, on_all_threads(job, job$cpu_rounds), budget = 0.3)
    c(timing, fit_columns(job$task, timing$value))
  })
}

bench_part("forests-fit", "full-depth forests on both devices; the GPU must grow the CPU's trees", function() {
  for (name in c("iris", "diabetes", "digits", "covtype7_subset", "covtype_binary", "Friedman")) {
    job <- speed_job(name)
    if (is.null(job)) next
    on_cpu <- time_on_cpu(job)
    if (has_gpu()) {
      on_gpu <- time_task(job$task, "gpu", job$trees, budget = 1.5)
      again <- grow_task(job$task, trees = on_cpu$timed_trees, device = "gpu")
      parts <- c("forest", "oob", "importance")
      record(
        task_columns(job$task), figures(on_gpu), fit_columns(job$task, on_gpu$value),
        speed_up = on_cpu$ms / on_gpu$ms,
        correct = identical(again[parts], on_cpu$value[parts])
      )
    }
    record(task_columns(job$task), figures(on_cpu), speed_up = 1)
  }
})

compare_with_peers <- function(name, peers) {
  job <- speed_job(name)
  installed <- c("scikit-learn" = has_python_module("sklearn"), ranger = has_peer("ranger"))
  for (peer in if (!is.null(job)) peers[installed[peers]]) {
    ours <- time_on_cpu(job)
    timed <- on_all_threads(job, job$peer_rounds)
    run <- if (peer == "ranger") {
      run_ranger(job$task, timed, mtry = ours$value$options$mtry, min.node.size = job$node_size)
    } else {
      run_sklearn(job$task, timed, ours$value$options)
    }
    run$ms <- run$ms * job$trees / timed
    record(
      task_columns(job$task),
      peer = peer, threads = all_threads(), trees = job$trees, timed_trees = timed, run, cpu_ms = ours$ms,
      cpu_timed_trees = ours$timed_trees, cpu_score = ours$score, cpu_speed_up = run$ms / ours$ms
    )
  }
}

bench_part("forests-peers", "scikit-learn and ranger beside the CPU, at equal threads", function() {
  for (name in c("digits", "covtype7_subset", "covtype_binary")) compare_with_peers(name, c("scikit-learn", "ranger"))
})

bench_part("forests-peers-friedman", "the same on the Friedman table, where one tree takes a peer long", function() {
  compare_with_peers("Friedman", c("scikit-learn", "ranger"))
})

# ranger is timed on `rounds` trees for each thread and on `share` of the rows. Its time is scaled up in proportion to
# both, set-up and all; scaling by the rows favours it.
time_ranger <- function(task, trees, mtry, rounds = 1, share = 1) {
  if (!has_peer("ranger")) {
    return(list(ranger_ms = NA_real_))
  }
  timed <- min(trees, rounds * all_threads())
  if (share < 1) task$train <- utils::head(task$train, share * nrow(task$train))
  ms <- fit_ranger(as_numbers(task), timed, mtry = mtry)$ms * trees / timed / share
  list(ranger_ms = ms, ranger_trees = timed, ranger_rows = nrow(task$train))
}

time_shape <- function(task, trees) {
  ours <- time_task(task, bench_devices()[1], trees, repeats = 3, budget = 3)
  c(task_columns(task), mtry = ours$value$options$mtry, figures(ours), fit_columns(task, ours$value))
}

bench_part("forests-shapes", "tables of other shapes, beside ranger", function() {
  compare <- function(task, trees, ...) {
    ours <- time_shape(task, trees)
    peer <- time_ranger(task, trees, ours$mtry, ...)
    record(ours, peer, speed_up = peer$ranger_ms / ours$ms)
  }
  wide <- as.data.frame(uniform_points(2500, scaled(20000, 50)))
  wide$y <- factor(rowSums(wide[1:5]) > 2.5)
  compare(forest_task("wide", wide, "y"), 500, rounds = Inf)
  many <- friedman_table(scaled(1e5))
  many$y <- cut(rank(many$y), 100)
  compare(forest_task("100 classes", many, "y"), 100, share = 0.5)
  compare(friedman_task(1e5, name = "mtry = p", mtry = 28), 100, share = 0.5)
  if (!is.null(real_task("flights"))) compare(real_task("flights"), 500)
})

# `growth` is the time over that of the row before, and `n_log_n` what it would be for n log n.
bench_part("forests-tall", "ten times the rows, up to 10^7 by 20; needs 16 GB of memory", function() {
  table <- friedman_table(scaled(1e7), 20)
  task <- list(name = "tall", response = "y", test = friedman_table(scaled(1e5), 20, seed = 2), options = list())
  before <- list(ms = NA_real_, rows = NA_real_)
  for (share in c(0.01, 0.1, 1)) {
    task$train <- if (share < 1) list2DF(lapply(table, utils::head, share * nrow(table))) else table
    ours <- time_shape(task, 32)
    if (share == 0.01) peer <- time_ranger(task, 32, ours$mtry)
    peer_ms <- peer$ranger_ms * share / 0.01
    record(
      ours, replace(peer, "ranger_ms", peer_ms),
      speed_up = peer_ms / ours$ms, growth = ours$ms / before$ms, n_log_n = 10 * log(ours$rows) / log(before$rows)
    )
    before <- ours
  }
})

# `host_mb` is the data and the rise of the process's memory at its peak.
bench_part("forests-memory", "Covertype on the GPU and CPU together, from gpu_data(), and under a cap", function() {
  task <- real_task("covtype_binary", mtry = 7)
  if (is.null(task) || !has_gpu()) {
    return()
  }
  data_mb <- as.numeric(utils::object.size(task$train)) / 1e6
  alone <- time_task(task, "gpu", 500, repeats = 2)
  measure <- function(setting, task, device = "gpu", timing = time_task(task, device, 500, repeats = 2)) {
    correct <- identical(timing$value$forest, alone$value$forest) && identical(timing$value$oob, alone$value$oob)
    # Earlier fits may take two collections to go.
    gc()
    peak <- with_host_peak(grow_task(task, trees = 500, device = device))
    model_mb <- as.numeric(utils::object.size(peak$value)) / 1e6
    record(
      setting = setting, figures(timing), ratio = timing$ms / alone$ms, data_mb = data_mb, model_mb = model_mb,
      host_mb = data_mb + peak$host_mb, correct = correct
    )
  }
  measure("GPU alone", task, timing = alone)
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
    lapply(c(1e3, 1e4), friedman_task), list(friedman_task(1e5, name = "stumps", max_depth = 1))
  )
  for (task in Filter(length, tasks)) {
    for (trees in c(1, 20, 500)) {
      time_on <- function(device) time_task(task, device, trees, repeats = 3, budget = 0.1)$ms
      ms <- vapply(c(cpu_ms = "cpu", gpu_ms = "gpu", auto_ms = "auto"), time_on, 0)
      record(
        task_columns(task),
        trees = trees, as.list(ms), chosen = zforest_last_run()$device,
        is_near_best = is_near_best(ms[[3]], min(ms[1:2]))
      )
    }
  }
})
