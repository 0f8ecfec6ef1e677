# The default threads and GPU of a process that shares its machine. Launchers are mocked by their variables.

local_unshared <- function(env = parent.frame()) {
  skip_if(cpp_usable_cores() < 2, "needs two cores")
  names <- grep("^(OMP_|OMPI_COMM_|MPI_LOCAL|SLURM_)", names(Sys.getenv()), value = TRUE)
  withr::local_envvar(stats::setNames(rep(NA, length(names) + 1), c(names, "OMP_NUM_THREADS")), .local_envir = env)
  withr::local_options(zforest.threads = NULL, .local_envir = env)
}

settings_under <- function(...) withr::with_envvar(c(...), run_settings("auto"))

test_that("OpenMP's variables cap the default threads, but not those asked for", {
  local_unshared()
  whole <- run_settings()$threads
  for (value in c("1", " 1", "1,8")) expect_identical(settings_under(OMP_NUM_THREADS = value)$threads, 1L)
  expect_identical(settings_under(OMP_NUM_THREADS = "2", OMP_THREAD_LIMIT = "1")$threads, 1L)
  for (value in c("", "0", "-1", "many", "100000", "99999999999")) {
    expect_identical(settings_under(OMP_NUM_THREADS = value)$threads, whole)
  }
  withr::local_envvar(OMP_NUM_THREADS = "1")
  expect_identical(run_settings(threads = 3)$threads, 3L)
  expect_identical(withr::with_options(list(zforest.threads = 5), run_settings())$threads, 5L)
})

test_that("a rank has its part of the cores and its turn at the GPUs in calls of its own too", {
  local_unshared()
  ranks <- cpp_job_cores()
  second <- list(gpu_turn = 1L, threads = 1L)
  share_under <- function(...) settings_under(...)[names(second)]
  expect_identical(share_under(OMPI_COMM_WORLD_LOCAL_SIZE = ranks, OMPI_COMM_WORLD_LOCAL_RANK = 1), second)
  expect_identical(share_under(MPI_LOCALNRANKS = 3 * ranks, MPI_LOCALRANKID = 1, SLURM_LOCALID = 0), second)
  expect_identical(share_under(SLURM_STEP_NUM_TASKS = 4, SLURM_CPUS_PER_TASK = 1, SLURM_LOCALID = 1), second)
  # A batch script's one process may use the cores of all the job's tasks.
  expect_identical(share_under(SLURM_CPUS_PER_TASK = 1, SLURM_LOCALID = 0), run_settings("auto")[names(second)])
})

test_that("each core is divided among the processes that may run on it", {
  process <- function(cores, host = "a", quota = Inf) list(host = host, cores = cores, quota = quota)
  shares <- function(...) vapply(list(...), share_of_cores, 0L, list(...))
  expect_identical(shares(process(8:13), process(8:13), process(8:13), process(8:13, "b")), c(2L, 2L, 2L, 6L))
  expect_identical(shares(process(0:7), process(8:11), process(8:11)), c(8L, 2L, 2L))
  expect_identical(shares(process(0:63, quota = 8), process(0:63, quota = 8)), c(4L, 4L))
  expect_identical(shares(process(0), process(0)), c(1L, 1L))
})
