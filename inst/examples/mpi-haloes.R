# Groups in a periodic box whose points are spread over MPI ranks:  mpirun -n 4 Rscript mpi-haloes.R
library(zforest)
rank <- Rmpi::mpi.comm.rank(0)

# A real job reads this rank's part of a snapshot here.
set.seed(rank)
x <- matrix(runif(3e4, 0, 100), ncol = 3)

groups <- zfof(x, b = 0.7, period = 100, min_size = 20, across = "mpi")
catalogue <- fof_groups(groups)
saveRDS(catalogue, sprintf("catalogue-%d.rds", rank))
Rmpi::mpi.quit()
