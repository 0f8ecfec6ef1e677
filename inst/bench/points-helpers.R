# Inputs, calls and full-size checks for the spatial benchmarks.

uniform_input <- function(n, d = 3, seed = 1) {
  remember(paste("uniform", n, d, seed), uniform_points(scaled(n), d, seed))
}

halo_input <- function(n) remember(paste("haloes", n), halo_points(scaled(n, least = 5000)))

spacing <- function(x) nrow(x)^(-1 / ncol(x))

# A job is a call on a given device, and a check of its result that does not rest on zforest's search.
knn_job <- function(x, k, query = NULL, sampled = 20) {
  force(query)
  list(
    n = nrow(x),
    call = function(...) zknn(x, k, query, self = TRUE, ...),
    check = function(found) sampled_knn_is_exact(found, as.matrix(x), k, query, sampled)
  )
}

fof_job <- function(x, link_length, period = NULL) {
  list(
    n = nrow(x),
    call = function(...) zfof(x, link_length, period = period, ...),
    check = function(found) sampled_links_hold(found$group, x, link_length)
  )
}

plain_job <- function(x, call) list(n = nrow(x), call = call, check = function(found) NA)

# Brute force for some centres: the rows of `x` that may lie within `reach` of each, with their squared distances.
# Points outside the centres' slabs are dropped first, in one pass per axis, which makes this affordable at any size.
points_near <- function(x, centres, reach) {
  reach <- reach * (1 + 1e-9) + 4e-16 * rowSums(abs(centres)) + 1e-300
  rows <- seq_len(nrow(x))
  for (j in seq_len(ncol(x))) {
    by_start <- order(centres[, j] - reach)
    ends <- c(-Inf, cummax((centres[, j] + reach)[by_start]))
    cells <- x[rows, j]
    rows <- rows[cells <= ends[findInterval(cells, (centres[, j] - reach)[by_start]) + 1L]]
  }
  rows <- rows[order(x[rows, 1])]
  before <- findInterval(centres[, 1] - reach, x[rows, 1], left.open = TRUE)
  last <- findInterval(centres[, 1] + reach, x[rows, 1])
  lapply(seq_len(nrow(centres)), function(i) {
    near <- rows[before[i] + seq_len(last[i] - before[i])]
    squares <- 0
    for (j in seq_len(ncol(x))) squares <- squares + (x[near, j] - centres[i, j])^2
    list(rows = near, squares = unname(squares))
  })
}

spread_rows <- function(n, count) unique(round(seq(1, n, length.out = count)))

sampled_knn_is_exact <- function(found, x, k, query, sampled) {
  queries <- if (is.null(query)) x else query
  rows <- spread_rows(nrow(queries), sampled)
  near <- points_near(x, queries[rows, , drop = FALSE], found$dist[rows * k])
  all(mapply(function(row, near) {
    is_self <- is.null(query) & near$rows == row
    best <- order(!is_self, near$squares, near$rows)[seq_len(k)]
    place <- (row - 1) * k + seq_len(k)
    identical(found$to[place], near$rows[best]) && identical(found$dist[place], sqrt(near$squares[best]))
  }, rows, near))
}

sampled_links_hold <- function(group, x, link_length) {
  rows <- spread_rows(nrow(x), 50)
  near <- points_near(x, x[rows, , drop = FALSE], link_length)
  all(mapply(function(row, near) all(group[near$rows[sqrt(near$squares) <= link_length]] == group[row]), rows, near))
}

# `from` and `rank` of a neighbour list are computed on demand, and comparing them would store them.
stored_columns <- function(result) {
  if (inherits(result, "zknn")) unclass(result)[c("to", "dist")] else result
}

# Times a job on each device, and records a row for each with the labels in `...`. The first device's result gets the
# job's own check, and every row of the other's is compared with it. Returns the timings without their values.
run_job <- function(job, ..., devices = bench_devices(), check = TRUE, threads = all_threads(), extra = NULL) {
  # Otherwise the first timed call would make the input.
  force(job)
  first <- NULL
  lapply(stats::setNames(nm = devices), function(device) {
    timing <- time_zforest(
      function() job$call(device = device, threads = threads),
      budget = if (device == "gpu") 1.5 else 0.25
    )
    correct <- if (!check) NA else if (is.null(first)) job$check(timing$value) else same_bits(first, timing$value)
    if (check && is.null(first)) first <<- timing$value
    record(
      ..., n = job$n, tool = "zforest", device = device, threads = threads, figures(timing), correct = correct,
      if (is.null(extra)) list() else extra(timing, device)
    )
    figures(timing)
  })
}

same_bits <- function(a, b) identical(stored_columns(a), stored_columns(b), num.eq = FALSE)

# Times one run of a peer on the CPU, beside `ours`, a timing of zforest.
run_peer <- function(call, ours, tool, ..., agrees = function(value) NA) {
  timing <- time_call(call, repeats = 0)
  record(
    ..., tool = tool, device = "cpu", threads = 1L, figures(timing), correct = agrees(timing$value),
    times_slower = timing$ms / ours$ms
  )
}

# Runs points_peers.py on a list of jobs, each a list of `workload`, `x` and the script's other keys, and records
# what it prints. A tool may abort its process on one job, so the script is started again for those that are left.
run_python_peer <- function(tool, jobs) {
  files <- list()
  file_of <- function(x) {
    known <- Position(function(file) identical(file$x, x), files)
    if (is.na(known)) files[[length(files) + 1]] <<- list(x = x, path = as_raw_file(x))
    files[[if (is.na(known)) length(files) else known]]$path
  }
  on.exit(unlink(vapply(files, `[[`, "", "path")))
  specs <- vapply(jobs, function(job) {
    job$dims <- ncol(job$x)
    job[c("x", "query")] <- lapply(job[c("x", "query")], function(x) if (!is.null(x)) file_of(x))
    job <- Filter(Negate(is.null), job[names(job) != "workload"])
    paste(names(job), vapply(job, format, "", digits = 17), sep = "=", collapse = ";")
  }, "")
  times <- character()
  while (length(times) < length(jobs)) {
    left <- specs[seq_along(specs) > length(times)]
    printed <- suppressWarnings(run_python("points_peers.py", tool, all_threads(), left, timeout = 300))
    printed <- sub("^result ", "", grep("^result ", printed, value = TRUE))
    times <- c(times, printed, if (length(printed) < length(left)) "NA NA")
  }
  for (i in seq_along(jobs)) {
    ms <- scan(text = times[i], quiet = TRUE)
    record(
      workload = jobs[[i]]$workload, n = nrow(jobs[[i]]$x), dims = ncol(jobs[[i]]$x), tool = tool,
      device = if (tool == "scipy") "cpu" else "gpu", threads = all_threads(), ms = ms[1], compute_ms = ms[2]
    )
  }
}
