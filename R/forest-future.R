# Growing one range of trees on each worker of the user's future plan.

grow_on_workers <- function(table, response, options, first_tree, trees, settings, trial) {
  workers <- future::nbrOfWorkers()
  # A job scheduler's plan has no limit, and every range costs a copy of the data.
  workers <- min(if (is.finite(workers)) workers else 16L, trees)
  ends <- as.integer(round(seq(0, trees, length.out = workers + 1L)))
  table["handle"] <- list(NULL)
  shared <- list(
    table = table, response = response, options = options, trial = trial, version = getNamespaceVersion("zforest"),
    crew = if (settings$default_threads) survey_workers(workers), process = this_process(),
    settings = replace(settings, c("progress", "across"), list(NULL))
  )
  # Sending the table is the point, whatever its size. Newer versions of future fix the limit when the plan is made.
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
  ranges <- native(collect_values(futures, settings$progress))
  for (index in which(vapply(ranges, inherits, NA, "error"))) {
    refuse_size_limit(ranges[[index]], shared)
    if (!inherits(ranges[[index]], "FutureError")) stop(ranges[[index]])
    abort_device(
      "The worker that was to grow trees ", first_tree + ends[[index]] + 1L, " to ", first_tree + ends[[index + 1L]],
      " was lost, so there is no forest. It may have run out of memory. future says: ",
      conditionMessage(ranges[[index]])
    )
  }
  join_ranges(ranges)
}

this_process <- function() list(Sys.info()[["nodename"]], Sys.getpid())

# future gives its refusal of large data no class of its own, so it is known by the setting that it names.
refuse_size_limit <- function(error, data) {
  if (grepl("future.globals.maxSize|maxSizeOfObjects", conditionMessage(error))) {
    abort_device(
      "Each worker needs about ", format(utils::object.size(data), units = "auto", standard = "SI"), " of data, which ",
      "is more than this plan lets future send. Raise `options(future.globals.maxSize)`, or the plan's ",
      "`maxSizeOfObjects`, and then call `future::plan()` again."
    )
  }
}

# What the workers need to divide the cores. Only a cluster can be asked where its workers are: other plans start a new
# process, or queue a new job, for every future. A worker that cannot answer is reported when it is given its trees.
survey_workers <- function(count) {
  ask <- function(index) {
    catch_lost_worker(future::future(own_cores(), globals = list(own_cores = own_cores), packages = "zforest"))
  }
  answers <- if (inherits(future::plan(), "cluster")) collect_values(lapply(seq_len(count), ask), NULL)
  list(
    count = count, workers = Filter(function(answer) !inherits(answer, "error"), answers),
    session = own_cores(), session_cores = future::availableCores()
  )
}

# Runs on a worker. future tells its workers to use one core, by `mc.cores`, as it cannot know what else runs there.
# Here the workers of each machine are known, so they divide what the scheduler and the session allow.
worker_threads <- function(crew) {
  own <- own_cores()
  neighbours <- on_same_machine(own, crew$workers)
  if (length(neighbours) == 0L) neighbours <- rep(list(own), if (own$host == crew$session$host) crew$count else 1L)
  old <- options(mc.cores = NULL)
  on.exit(options(old))
  session_share <- if (identical(own, crew$session)) max(1L, crew$session_cores %/% length(neighbours))
  as.integer(min(share_of_cores(own, neighbours), session_share, future::availableCores(), thread_limit()))
}

catch_lost_worker <- function(code) tryCatch(code, FutureError = identity)

# Each future's value, or its error. All are waited for, so that a failure leaves no worker busy.
collect_values <- function(futures, progress) {
  lapply(seq_along(futures), function(index) {
    if (!is.null(progress)) progress((index - 1) / length(futures))
    future <- futures[[index]]
    if (inherits(future, "error")) future else tryCatch(future::value(future), error = identity)
  })
}

# Grows a job's trees. It runs on a worker.
grow_range <- function(job) {
  version <- getNamespaceVersion("zforest")
  if (version != job$version) {
    abort_device("A worker has zforest ", version, ", and this session has ", job$version, ": install the same on all.")
  }
  if (job$settings$default_threads) job$settings$threads <- worker_threads(job$crew)
  if (!identical(this_process(), job$process)) job$settings$gpu_turn <- worker_gpu_turn()
  grow_trees(job$table, job$response, job$options, job$first_tree, job$trees, job$settings, job$trial)
}
