# Points across MPI ranks that share this machine and its GPU, beside one process. Rows are dealt out at random, so
# nearly all move in the sort. ZFOREST_BENCH_RANKS="2 4 8" sets the numbers of ranks.

# R alone would take longer to make the points than the jobs take to run.
ranks_library <- function() {
  built <- file.path(bench_folder, "ranks", paste0("points", .Platform$dynlib.ext))
  if (file.exists(built)) {
    return(built)
  }
  file.copy(file.path(bench_folder, "ranks", "points.cpp"), tempdir())
  command <- c("CMD", "SHLIB", shQuote(file.path(tempdir(), "points.cpp")))
  flags <- c("PKG_CXXFLAGS=-std=c++17", "PKG_LIBS=-pthread")
  system2(file.path(R.home("bin"), "R"), command, stdout = FALSE, env = flags)
  file.path(tempdir(), basename(built))
}

# For each call, a matrix of figures with one row per rank.
run_ranks <- function(ranks, sizes) {
  folder <- tempfile()
  dir.create(folder)
  on.exit(unlink(folder, recursive = TRUE))
  job <- list(
    ranks = ranks, sizes = sizes, device = bench_devices()[1], threads = max(1, all_threads() %/% ranks),
    folder = folder, helpers = file.path(bench_folder, "helpers.R"), library = remember("ranks", ranks_library())
  )
  saveRDS(job, file.path(folder, "job.rds"))
  command <- c(
    if (ranks > 1) c("mpirun", "--allow-run-as-root", "--oversubscribe", "--bind-to", "none", "-n", ranks),
    file.path(R.home("bin"), "Rscript"), file.path(bench_folder, "ranks", "job.R"), file.path(folder, "job.rds")
  )
  if (system2(command[1], shQuote(command[-1])) != 0) stop("The job on ", ranks, " ranks failed.")
  parts <- lapply(list.files(folder, "^rank-", full.names = TRUE), readRDS)
  lapply(stats::setNames(nm = names(sizes)), function(name) do.call(rbind, lapply(parts, `[[`, name)))
}

# Memory and steps are the highest of any rank, and traffic is the sum over all. `host_mb` is beyond the input.
record_ranks <- function(workload, n, found, alone) {
  highest <- as.list(apply(found, 2, max))
  traffic <- if (nrow(found) > 1) {
    list(
      sent_mb = sum(found[, "bytes_sent"]) / 1e6, crossed_share = sum(found[, "points_crossed"]) / n,
      largest_share = highest$points_held / n
    )
  }
  record(
    workload = workload, n = n, ranks = nrow(found), device = bench_devices()[1], seconds = highest$seconds,
    times_one_process = highest$seconds / alone[[1, "seconds"]],
    correct = if (nrow(found) > 1) sum(found[, "digest"]) %% 2^44 == alone[[1, "digest"]] else NA,
    highest[c("host_mb", "peak_mb")], as.list(traffic), highest[startsWith(names(highest), "seconds_")]
  )
}

bench_part("ranks", "4 x 10^8 points across MPI ranks; needs 60 GB of memory", function() {
  if (!nzchar(Sys.which("mpirun")) || !nzchar(system.file(package = "Rmpi"))) {
    return(message("There is no mpirun or no Rmpi: left out."))
  }
  sizes <- c(zfof = scaled(4e8), zknn = scaled(1e7))
  workloads <- c(zfof = "FoF, uniform, periodic, b = 0.7", zknn = "kNN, uniform, periodic, k = 8")
  alone <- NULL
  for (ranks in c(1, scan(text = Sys.getenv("ZFOREST_BENCH_RANKS", "2 4 8"), quiet = TRUE))) {
    found <- run_ranks(ranks, sizes)
    if (ranks == 1) alone <- found
    for (name in names(sizes)) record_ranks(workloads[[name]], sizes[[name]], found[[name]], alone[[name]])
  }
})
