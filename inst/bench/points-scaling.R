# How the spatial functions' time and memory change with the size and the kind of input.

bench_part("points-size", "time against the number of points, beside the peers", function() {
  workload <- "kNN, uniform, k = 16"
  for (n in 10^(3:7)) {
    x <- uniform_input(n)
    per_point <- function(timing, device) list(compute_ns_per_point = 1e6 * timing$compute_ms / nrow(x))
    ours <- run_job(knn_job(x, 16), workload = workload, check = FALSE, extra = per_point)
    run_job(fof_job(x, 0.7 * spacing(x), 1), workload = "FoF, uniform, b = 0.7", check = FALSE, extra = per_point)
    if (n <= 1e5 && has_peer("RANN")) {
      run_peer(function() RANN::nn2(x, k = 16), ours$cpu, "RANN", workload = workload, n = nrow(x))
    }
  }
  if (has_python_module("scipy")) {
    run_python_peer("scipy", lapply(10^(3:6), function(n) list(workload = workload, x = uniform_input(n), k = 16)))
  }
})

degenerate_inputs <- function(x) {
  n <- nrow(x)
  side <- ceiling(n^(1 / 3) - 1e-9)
  list(
    uniform = x,
    "all one point" = x * 0,
    "a tenth one point" = one_tenth_duplicated(x),
    "rounded to 1 decimal" = round(x, 1),
    "an outlier at 1e30" = rbind(x[-1, ], 1e30),
    "500 nested scales" = x * 2^-(seq_len(n) %% 500),
    line = cbind(x[, 1], 2 * x[, 1], 1 - x[, 1]),
    plane = cbind(x[, 1:2], x[, 1] + x[, 2]),
    lattice = unname(as.matrix(expand.grid(1:side, 1:side, 1:side)))[seq_len(n), ] / side
  )
}

bench_part("points-degenerate", "awkward inputs of 10^6 points, beside uniform ones", function() {
  x <- uniform_input(1e6)
  inputs <- degenerate_inputs(x)
  few <- x[seq_len(max(16, nrow(x) / 1000)), ]
  knn <- c(lapply(inputs, knn_job, k = 16, sampled = 2), list(
    "far queries" = knn_job(x, 16, uniform_input(1e6, seed = 2) + 1000, sampled = 2),
    "1,000 times more queries" = knn_job(few, 16, x),
    "1,000 times fewer queries" = knn_job(x, 16, few)
  ))
  fof <- lapply(inputs, function(input) plain_job(input, function(...) zfof(input, 0.7 * spacing(x), ...)))
  for (workload in c("kNN, k = 16", "FoF, b = 0.7")) {
    jobs <- if (startsWith(workload, "kNN")) knn else fof
    uniform <- run_job(jobs$uniform, workload = workload, input = "uniform", check = FALSE)
    relative <- function(timing, device) list(times_uniform = timing$compute_ms / uniform[[device]]$compute_ms)
    for (input in names(jobs)[-1]) {
      run_job(jobs[[input]], workload = workload, input = input, extra = relative)
    }
  }
})

record_choice <- function(workload, n, ms, chosen) {
  best <- min(ms[names(ms) != "auto"])
  record(
    workload = workload, n = n, as.list(stats::setNames(ms, paste0(names(ms), "_ms"))), chosen = chosen,
    times_best = ms[["auto"]] / best, is_near_best = is_near_best(ms[["auto"]], best)
  )
}

bench_part("points-auto", "device = \"auto\" against the better device, once CUDA has started", function() {
  for (n in c(10, 100, 1e3, 1e4, 3e4, 1e5, 3e5, 1e6)) {
    x <- uniform_points(scaled(n))
    jobs <- list("kNN, k = 8" = knn_job(x, 8), "FoF, b = 0.7" = fof_job(x, 0.7 * spacing(x)))
    for (workload in names(jobs)) {
      ms <- vapply(c(bench_devices(), "auto"), function(device) {
        time_call(function() jobs[[workload]]$call(device = device), repeats = 3, budget = 0.15)$ms
      }, 0)
      record_choice(workload, nrow(x), ms, zforest_last_run()$device)
    }
  }
})

bench_part("points-cold", "device = \"auto\" against the better device, in a new process", function() {
  for (n in vapply(c(1e4, 1e6, 1e7), scaled, 0)) {
    runs <- lapply(stats::setNames(nm = c(bench_devices(), "auto")), function(device) {
      in_new_process(n = n, device = device, {
        x <- uniform_points(n)
        list(ms = 1000 * system.time(zknn(x, 16, device = device))[["elapsed"]], device = zforest_last_run()$device)
      })
    })
    record_choice("kNN, k = 16", n, vapply(runs, `[[`, 0, "ms"), runs$auto$device)
  }
})

# Each figure has a process of its own, since a call may reuse memory that an earlier one freed.
bench_part("points-memory", "peak memory beyond the input and the result, for 10^7 points", function() {
  n <- scaled(1e7)
  calls <- list(
    "kNN, uniform, k = 16" = quote(zknn(x, 16, self = TRUE)),
    "FoF, uniform, b = 0.7" = quote(zfof(x, b = 0.7, period = 1))
  )
  result_bytes <- c(16 * 12, 8)
  for (device in bench_devices()) {
    for (i in seq_along(calls)) {
      peak <- in_new_process(n = n, device = device, call = calls[[i]], {
        options(zforest.device = device)
        # This starts CUDA, whose own memory is no part of the call's.
        x <- uniform_points(100)
        eval(call)
        x <- uniform_points(n)
        c(host_mb = with_host_peak(eval(call))$host_mb, bytes = zforest_last_run()$peak_bytes)
      })
      # The input is on the host already, but counts in the GPU's peak.
      record(
        workload = names(calls)[i], n = n, device = device,
        gpu_extra_bytes_per_point = if (device == "gpu") peak[["bytes"]] / n - 24 - result_bytes[i] else NA,
        host_extra_mb = peak[["host_mb"]] - result_bytes[i] * n / 1e6
      )
    }
  }
})

bench_part("points-pieces", "5 x 10^7 points in 512 MB of GPU memory, beside the same without a cap", function() {
  if (!has_gpu()) {
    return(message("This part needs a GPU: left out."))
  }
  x <- uniform_points(scaled(5e7))
  jobs <- list("FoF, uniform, b = 0.7" = fof_job(x, 0.7 * spacing(x), 1), "kNN, uniform, k = 16" = knn_job(x, 16))
  for (workload in names(jobs)) {
    call <- function() jobs[[workload]]$call(device = "gpu")
    whole <- time_zforest(call, repeats = 2)
    zforest_release()
    before <- options(zforest.gpu_memory = 512e6 * nrow(x) / 5e7)
    capped <- tryCatch(time_zforest(call, repeats = 2), finally = options(before))
    record(
      workload = workload, n = nrow(x), figures(capped), uncapped_ms = whole$ms, times_uncapped = capped$ms / whole$ms,
      correct = same_bits(whole$value, capped$value)
    )
    rm(whole, capped)
  }
})
