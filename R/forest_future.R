# Growing one range of trees on each worker of the user's future plan.

grow_on_workers <- function(table, response, options, first_tree, trees, settings) {
  workers <- future::nbrOfWorkers()
  # A job scheduler's plan has no limit, and every range costs a copy of the data.
  workers <- min(if (is.finite(workers)) workers else 16L, trees)
  ends <- as.integer(round(seq(0, trees, length.out = workers + 1L)))
  table["handle"] <- list(NULL)
  shared <- list(
    table = table, response = response, options = options, version = getNamespaceVersion("zforest"),
    home = Sys.info()[["nodename"]], workers = workers,
    settings = replace(settings, c("progress", "across"), list(NULL))
  )
  # Sending the table is the point, whatever its size.
  old <- base::options(future.globals.maxSize = Inf)
  on.exit(base::options(old))
  futures <- lapply(seq_len(workers), function(index) {
    job <- c(shared, list(first_tree = first_tree + ends[[index]], trees = ends[[index + 1L]] - ends[[index]]))
    if (!is.null(settings$gpu_trees)) {
      job$settings$gpu_trees <- diff(floor(ends[index + 0:1] * as.double(settings$gpu_trees) / trees))
    }
    catch_lost_worker(
      future::future(grow_range(job), globals = list(grow_range = grow_range, job = job), packages = "zforest")
    )
  })
  ranges <- native(collect_ranges(futures, settings$progress))
  for (index in which(vapply(ranges, inherits, NA, "error"))) {
    if (!inherits(ranges[[index]], "FutureError")) stop(ranges[[index]])
    abort_device(
      "The worker that was to grow trees ", first_tree + ends[[index]] + 1L, " to ", first_tree + ends[[index + 1L]],
      " was lost, so there is no forest. It may have run out of memory. future says: ",
      conditionMessage(ranges[[index]])
    )
  }
  join_ranges(ranges)
}

catch_lost_worker <- function(code) tryCatch(code, FutureError = identity)

# Each range, or its error. All are waited for, so that a failure leaves no worker busy.
collect_ranges <- function(futures, progress) {
  lapply(seq_along(futures), function(index) {
    if (!is.null(progress)) progress((index - 1) / length(futures))
    future <- futures[[index]]
    if (inherits(future, "error")) future else tryCatch(future::value(future), error = identity)
  })
}

# Runs on a worker.
grow_range <- function(job) {
  version <- getNamespaceVersion("zforest")
  if (version != job$version) {
    abort_device("A worker has zforest ", version, ", and this session has ", job$version, ": install the same on all.")
  }
  if (job$settings$default_threads) {
    neighbours <- if (Sys.info()[["nodename"]] == job$home) job$workers else 1L
    job$settings$threads <- max(1L, default_threads() %/% neighbours)
  }
  grow_trees(job$table, job$response, job$options, job$first_tree, job$trees, job$settings)
}
