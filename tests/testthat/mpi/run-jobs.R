# One rank's side of on_ranks(), in helper-mpi.R.
given <- readRDS("jobs.rds")
scope <- list2env(given$data, parent = asNamespace("zforest"))
sys.source("helper-spatial.R", scope)
scope$rank <- Rmpi::mpi.comm.rank(0)
options(zforest.device = "cpu", zforest.threads = 2, warn = 2)
found <- lapply(given$jobs, function(job) tryCatch(eval(job, new.env(parent = scope)), error = identity))
saveRDS(found, paste0(scope$rank, ".rds"), compress = FALSE)
invisible(Rmpi::mpi.quit())
