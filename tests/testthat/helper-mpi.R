# Real MPI jobs. Rmpi is never loaded here: that would start MPI in the process of the tests.

skip_without_mpi <- function() {
  skip_on_cran()
  skip_if_not(nzchar(Sys.which("mpirun")) && nzchar(system.file(package = "Rmpi")), "needs mpirun and Rmpi")
}

# Runs a script on some ranks, in `folder`, and returns what they print. A failed job has the attribute `status`.
mpirun <- function(ranks, script, folder = withr::local_tempdir(), timeout = 240) {
  script <- normalizePath(script)
  withr::local_dir(folder)
  withr::local_envvar(
    R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep), R_TESTS = "", R_DEFAULT_PACKAGES = "stats,utils",
    OMPI_ALLOW_RUN_AS_ROOT = "1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM = "1", OMPI_MCA_rmaps_base_oversubscribe = "1",
    PRTE_MCA_rmaps_default_mapping_policy = ":oversubscribe", OMPI_MCA_mpi_yield_when_idle = "1",
    OMPI_MCA_pml = "ob1", OMPI_MCA_btl = "self,vader",
    # By default all of a user's jobs share a folder, which one may remove as another starts.
    OMPI_MCA_orte_tmpdir_base = withr::local_tempdir()
  )
  command <- shQuote(c("-n", ranks, file.path(R.home("bin"), "Rscript"), script))
  suppressWarnings(system2("mpirun", command, stdout = TRUE, stderr = TRUE, timeout = timeout))
}

# Runs each job, a function of `rank`, on all ranks in turn. Returns its values or errors, by job and then by rank. A
# job sees the package's internals, the spatial helpers and `data`.
on_ranks <- function(ranks, jobs, data = list()) {
  folder <- withr::local_tempdir()
  file.copy(test_path("helper-spatial.R"), folder)
  saveRDS(list(jobs = lapply(jobs, body), data = data), file.path(folder, "jobs.rds"), compress = FALSE)
  output <- mpirun(ranks, test_path("mpi", "run-jobs.R"), folder)
  if (length(output) > 0L || !is.null(attr(output, "status"))) stop(paste(c("mpirun:", output), collapse = "\n"))
  found <- lapply(file.path(folder, paste0(seq_len(ranks) - 1L, ".rds")), readRDS)
  lapply(stats::setNames(nm = names(jobs)), function(name) lapply(found, `[[`, name))
}
