# HDBSCAN, what is made of a spanning tree, and the steps that follow a search.

hdbscan_job <- function(x, ...) {
  space <- list(...)
  list(
    n = nrow(x),
    call = function(...) do.call(zhdbscan, c(list(x, 20, 10, ...), space)),
    check = function(found) all(is.finite(found$outlier)) && min(found$size, Inf, na.rm = TRUE) >= 20
  )
}

bench_part("points-hdbscan", "HDBSCAN with min_size = 20 and min_points = 10", function() {
  run_job(hdbscan_job(halo_input(1e6), period = 1), workload = "haloes")
  run_job(hdbscan_job(halo_input(1e7), period = 1), workload = "haloes")
  run_job(hdbscan_job(cell_input(1e6, 50)), workload = "cells in 50 columns", devices = bench_devices()[1])
})

bench_part("points-hdbscan-pickups", "HDBSCAN of taxi pickups, in metres, beside dbscan on a part of them", function() {
  pickups <- real_table("pickups")
  if (is.null(pickups)) {
    return()
  }
  run_job(hdbscan_job(pickups[c("lon", "lat")], lonlat = TRUE), workload = "pickups", devices = "cpu", threads = 2)
  if (has_peer("dbscan")) {
    x <- as.matrix(pickups[seq_len(scaled(1e4)), c("lon", "lat")])
    job <- plain_job(x, function(...) zhdbscan(x, 20, ...))
    ours <- run_job(job, workload = "pickups, flat", devices = "cpu", threads = 1)
    run_peer(function() dbscan::hdbscan(x, 20), ours$cpu, "dbscan", workload = "pickups, flat", n = nrow(x))
  }
})

bench_part("points-linkage", "dendrograms and sweeps of 10^7 halo points", function() {
  x <- halo_input(1e7)
  tree <- zmst(x, period = 1)
  lengths <- 1:20 / 20 * spacing(x)
  largest <- max(zfof(x, lengths[4], period = 1)$size)
  job <- list(
    n = nrow(x), call = function(...) unclass(as.hclust(tree, ...))[c("merge", "order")],
    check = function(found) all(tabulate(found$order) == 1L)
  )
  run_job(job, workload = "as.hclust, of a tree")
  job$check <- function(found) found$largest[4] == largest
  job$call <- function(...) fof_sweep(tree, lengths, ...)
  run_job(job, workload = "fof_sweep, of a tree")
  job$call <- function(...) fof_sweep(x, lengths, period = 1, ...)
  run_job(job, workload = "fof_sweep, of the points")
})

bench_part("points-shape", "axes, normals and outlier factors of 10^7 halo points", function() {
  x <- halo_input(1e7)
  run_job(plain_job(x, function(...) zshape(x, k = 16, period = 1, ...)), workload = "zshape, k = 16")
  run_job(plain_job(x, function(...) zlof(x, 16, period = 1, ...)), workload = "zlof, k = 16")
})

bench_part("points-by", "8 neighbours of 10^6 points, alone and in 10^4 groups", function() {
  x <- uniform_input(1e6)
  group <- sample(rep_len(seq_len(nrow(x) %/% 100), nrow(x)))
  run_job(plain_job(x, function(...) zknn(x, 8, ...)), workload = "zknn, k = 8, 10^6 points")
  job <- list(n = nrow(x), call = function(...) zknn(x, 8, by = group, ...), check = function(found) {
    rows <- which(group == 1L)
    identical(found$dist[found$from %in% rows], zknn(x[rows, ], 8)$dist)
  })
  run_job(job, workload = "zknn, k = 8, 10^6 points by 10^4 groups")
})
