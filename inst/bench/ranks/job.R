# One rank of a job that ../ranks.R starts, or with `ranks` of 1 the one process that it is compared with.
job <- readRDS(commandArgs(trailingOnly = TRUE))
library(zforest)
source(job$helpers)
dyn.load(job$library)
across <- if (job$ranks > 1) "mpi"
rank <- if (job$ranks > 1) Rmpi::mpi.comm.rank(0) else 0
wait_for_all <- function() if (job$ranks > 1) Rmpi::mpi.barrier(0)
options(zforest.device = job$device, zforest.threads = job$threads)

calls <- list(
  zfof = function(x) zfof(x, b = 0.7, period = 1, across = across),
  zknn = function(x) zknn(x, 8, period = 1, across = across)
)

measure <- function(name, n) {
  ends <- round(n * (rank + 0:1) / job$ranks)
  x <- .Call("uniform_rows", ends[1], diff(ends), job$threads)
  # The first run is the warm-up.
  for (run in 1:2) {
    found <- NULL
    found <- with_host_peak({
      wait_for_all()
      started <- now()
      result <- calls[[name]](x)
      wait_for_all()
      list(seconds = now() - started, columns = unclass(result)[intersect(c("group", "size", "to"), names(result))])
    })
    result <- NULL
  }
  digest <- function(cells) .Call("digest_cells", ends[1] * length(cells) / nrow(x), cells, job$threads)
  run <- zforest_last_run()
  c(
    seconds = found$value$seconds, host_mb = found$host_mb, peak_mb = run$peak_bytes / 1e6, run$across,
    digest = sum(vapply(found$value$columns, digest, 0)) %% 2^44
  )
}

saveRDS(Map(measure, names(job$sizes), job$sizes), file.path(job$folder, paste0("rank-", rank, ".rds")))
if (job$ranks > 1) invisible(Rmpi::mpi.quit())
