# A process's share of a machine that other workers or ranks use too: its threads, and its turn at the GPUs.
#
# The defaults are found on every call, so they read only options, the environment and what the library has cached.

# The first of some environment variables that holds a whole number of at least `min`, or NULL. OpenMP allows a list
# with a number for each level of nesting, of which the outermost comes first.
count_in_environment <- function(names, min = 1L) {
  for (value in Sys.getenv(names, names = FALSE)) {
    count <- if (nzchar(value)) strtoi(trimws(sub(",.*", "", value)), 10L)
    if (isTRUE(count >= min)) {
      return(count)
    }
  }
  NULL
}

# The most threads that this process has been told to use, whatever cores it has.
thread_limit <- function() {
  is_checked <- !tolower(Sys.getenv("_R_CHECK_LIMIT_CORES_")) %in% c("", "false") ||
    nzchar(Sys.getenv("_R_CHECK_PACKAGE_NAME_"))
  min(
    .Machine$integer.max, if (is_checked) 2L,
    count_in_environment("OMP_NUM_THREADS"), count_in_environment("OMP_THREAD_LIMIT")
  )
}

# A rank's part of its job's cores, by what the launcher tells it, or NULL. A call across ranks can do better, by
# share_of_cores(). The names are those of Open MPI, of MPICH and its relatives, and of Slurm.
launched_share <- function() {
  ranks <- count_in_environment(c("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"))
  if (!is.null(ranks)) {
    max(1L, cpp_job_cores() %/% ranks)
  } else if (!is.null(count_in_environment("SLURM_STEP_NUM_TASKS", min = 2L))) {
    count_in_environment("SLURM_CPUS_PER_TASK")
  }
}

# The cores that future allows the future being evaluated, or NULL outside one. In a user's own session `mc.cores`
# counts processes and says nothing of threads. future has no function that tells the two apart, but while it evaluates
# a future it keeps the option's earlier value under this name.
future_allowance <- function() {
  cores <- getOption("mc.cores")
  if (is_number(cores) && isNamespaceLoaded("future")) {
    for (frame in sys.frames()) {
      if (exists("...future.mc.cores.old", frame, inherits = FALSE)) {
        return(as.integer(min(max(1, cores), .Machine$integer.max)))
      }
    }
  }
  NULL
}

default_threads <- function() min(cpp_usable_cores(), thread_limit(), launched_share(), future_allowance())

# future does not number its workers, so they number themselves. Those of another job, or with other GPUs in view, count
# apart, lest they take the turns between this job's.
worker_gpu_turn <- function() cpp_claim_turn(toString(Sys.getenv(c("CUDA_VISIBLE_DEVICES", "SLURM_JOB_ID"))))

# Where the search for a GPU starts. It wraps round, so a turn may be larger than the number of GPUs.
default_gpu_turn <- function() {
  # The workers of a socket cluster are started with this argument. Older versions of future give them no allowance.
  if (!is.null(future_allowance()) || any(startsWith(commandArgs(TRUE), "MASTER="))) {
    return(worker_gpu_turn())
  }
  count_in_environment(c("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"), min = 0L) %||% 0L
}

# Where this process may run, for comparing with others.
own_cores <- function() list(host = Sys.info()[["nodename"]], cores = cpp_allowed_cores(), quota = cpp_core_quota())

on_same_machine <- function(own, processes) Filter(function(process) process$host == own$host, processes)

# The threads of one of several processes, all described by own_cores(). Each core is divided among those that may run
# on it. A quota is taken to be that of a container or job which holds all the machine's processes.
share_of_cores <- function(own, everyone) {
  neighbours <- on_same_machine(own, everyone)
  users <- tabulate(match(unlist(lapply(neighbours, `[[`, "cores")), own$cores), length(own$cores))
  # Rounding must not bring six thirds below two.
  max(1L, as.integer(min(sum(1 / pmax(users, 1L)), own$quota / length(neighbours)) + 1e-9))
}
