# What all benchmark files share. A file declares its parts with bench_part(), and does nothing else when it is sourced.

bench <- new.env()
bench$parts <- list()
bench$inputs <- list()
bench$scale <- as.numeric(Sys.getenv("ZFOREST_BENCH_SCALE", "1"))

bench_part <- function(name, about, run) bench$parts[[name]] <- list(about = about, run = run)

# FALSE if the part fails, or records a row whose `correct` is FALSE. The other parts run regardless.
run_part <- function(name) {
  bench$part <- name
  bench$rows <- list()
  cat("\n== ", name, ": ", bench$parts[[name]]$about, "\n", sep = "")
  started <- now()
  failure <- tryCatch(
    {
      bench$parts[[name]]$run()
      NULL
    },
    error = conditionMessage
  )
  table <- recorded_rows()
  if (nrow(table) > 0) print(table, digits = 4, row.names = FALSE)
  if (any(table[["correct"]] %in% FALSE)) failure <- c(failure, "a result is wrong")
  cat(sprintf("FAILED: %s\n", failure), sprintf("(%.1f s)\n", now() - started), sep = "")
  is.null(failure)
}

recorded_rows <- function() as.data.frame(data.table::rbindlist(bench$rows, fill = TRUE))

# Adds a row of named values, or lists of them, to the part's table. It is saved at once, in case the run is cut short.
record <- function(...) {
  row <- do.call(c, lapply(list(...), function(value) if (is.list(value)) value else list(value)))
  bench$rows <- c(bench$rows, list(lapply(row, function(value) if (is.double(value)) signif(value, 5) else value)))
  utils::write.csv(recorded_rows(), file.path(bench$out, paste0(bench$part, ".csv")), row.names = FALSE, na = "")
}

record_hardware <- function() {
  devices <- zforest_devices()
  hardware <- cbind(
    devices[devices$usable, c("device", "name", "memory")],
    date = format(Sys.Date()), r = format(getRversion()), zforest = format(utils::packageVersion("zforest"))
  )
  print(hardware, row.names = FALSE)
  utils::write.csv(hardware, file.path(bench$out, "hardware.csv"), row.names = FALSE)
}

`%||%` <- zforest:::`%||%`

now <- function() as.numeric(Sys.time())

has_gpu <- function() any(zforest_devices()$usable[-1])

# The GPU where there is one, and then the CPU.
bench_devices <- function() c(if (has_gpu()) "gpu", "cpu")

all_threads <- function() zforest:::default_threads()

scaled <- function(n, least = 1000) max(min(n, least), round(n * bench$scale))

has_peer <- function(package) requireNamespace(package, quietly = TRUE)

# Evaluates `make` the first time that `key` is asked for, so that parts share their inputs.
remember <- function(key, make) {
  if (is.null(bench$inputs[[key]])) bench$inputs[[key]] <- make
  bench$inputs[[key]]
}

# A real table, or NULL if the data folder lacks it.
real_table <- function(name) {
  path <- file.path(bench$data, paste0(name, ".rds"))
  if (file.exists(path)) remember(name, readRDS(path)) else message("There is no ", path, ": left out.")
}

# Times call(), and returns `ms` (the whole call), `runs`, and the last `value`. The time is the median of up to
# `repeats` runs after one to warm up. Repeating stops once `budget` seconds are spent; if the first run alone spends
# them, it is the one reported. With `probe`, the figures that it returns after each run get their medians too.
time_call <- function(call, repeats = 5, budget = 2, probe = function() NULL) {
  runs <- list()
  value <- NULL
  started <- now()
  while (length(runs) <= repeats && (length(runs) == 0 || now() - started < budget)) {
    # The last result is freed before the clock starts, as it would be in a fresh call.
    if (utils::object.size(value) > 1e7) {
      value <- NULL
      gc()
    }
    before <- now()
    value <- call()
    runs <- c(runs, list(c(ms = 1000 * (now() - before), probe())))
  }
  if (length(runs) > 1) runs <- runs[-1]
  c(as.list(apply(do.call(rbind, runs), 2, stats::median)), list(runs = length(runs), value = value))
}

# time_call() for a call of zforest, which adds `compute_ms`, `upload_ms`, `download_ms` and `peak_mb`.
time_zforest <- function(call, ...) {
  time_call(call, ..., probe = function() {
    run <- zforest_last_run()
    c(stats::setNames(1000 * run$seconds, paste0(names(run$seconds), "_ms")), peak_mb = run$peak_bytes / 1e6)
  })
}

# What "auto" must achieve against the better device.
is_near_best <- function(auto_ms, best_ms) auto_ms <= max(1.5 * best_ms, best_ms + 5)

# A timing without its value, to record().
figures <- function(timing) timing[names(timing) != "value"]

# Evaluates `code`, and returns its `value` and `host_mb`, by how much the resident memory rose at its peak (Linux).
with_host_peak <- function(code) {
  megabytes <- function(field) {
    line <- grep(paste0("^", field), readLines("/proc/self/status"), value = TRUE)
    as.numeric(gsub("[^0-9]", "", line))[1] * 1024 / 1e6
  }
  gc()
  can_reset <- !inherits(try(suppressWarnings(writeLines("5", "/proc/self/clear_refs")), silent = TRUE), "try-error")
  before <- if (can_reset) megabytes("VmRSS")
  value <- code
  list(value = value, host_mb = if (can_reset) megabytes("VmHWM") - before else NA_real_)
}

# The value of `code` in a new R process, which has zforest, the inputs, these helpers and the variables in `...`.
# `under` is a command to start that process with, such as a profiler.
in_new_process <- function(code, ..., under = NULL) {
  job <- tempfile()
  on.exit(unlink(job))
  saveRDS(list(code = substitute(code), given = list(...)), job, compress = FALSE)
  script <- paste(
    "library(zforest); files <- commandArgs(TRUE); for (file in files[-1]) source(file); job <- readRDS(files[1]);",
    "saveRDS(eval(job$code, job$given), files[1])"
  )
  sources <- file.path(bench_folder, c("helpers.R", "workloads.R"))
  command <- c(under, file.path(R.home("bin"), "Rscript"), "-e", script, job, sources)
  if (system2(command[1], shQuote(command[-1]), stdout = FALSE) != 0) stop(basename(command[1]), " failed.")
  readRDS(job)
}

python <- function() Sys.getenv("ZFOREST_BENCH_PYTHON", "python3")

has_python_module <- function(module) {
  code <- sprintf("import importlib.util, sys; sys.exit(importlib.util.find_spec('%s') is None)", module)
  suppressWarnings(system2(python(), c("-c", shQuote(code)), stdout = FALSE, stderr = FALSE)) == 0
}

# Runs a script of this folder, and returns the lines that it prints.
run_python <- function(script, ..., timeout = 0) {
  system2(python(), shQuote(c(file.path(bench_folder, script), ...)), stdout = TRUE, timeout = timeout)
}

# A temporary file of raw doubles, column after column, for numpy.fromfile().
as_raw_file <- function(x) {
  path <- tempfile(fileext = ".f64")
  writeBin(as.double(as.matrix(x)), path)
  path
}
