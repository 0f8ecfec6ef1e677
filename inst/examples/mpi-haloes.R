# Finds friends-of-friends groups in a periodic box whose points are spread over MPI processes,
# called ranks. Every rank runs this script. To start four: mpirun -n 4 Rscript mpi-haloes.R
library(zforest)
rank <- Rmpi::mpi.comm.rank(0)

# A real job would read this rank's part of a simulation here. These points are random.
set.seed(rank)
x <- matrix(runif(3e4, 0, 100), ncol = 3)

# All ranks must make both calls. Each gets the groups of its own points, and then a part of the
# catalogue, in which every group appears on exactly one rank.
groups <- zfof(x, b = 0.7, period = 100, min_size = 20, across = "mpi")
catalogue <- fof_groups(groups)
saveRDS(catalogue, sprintf("catalogue-%d.rds", rank))
Rmpi::mpi.quit()
