# The spatial functions in many columns.

cell_input <- function(n, d) remember(paste("cells", n, d), cell_points(scaled(n), d))

bench_part("points-wide", "nearest neighbours in many columns, and what follows them", function() {
  device <- bench_devices()[1]
  nearest <- function(workload, x, devices = device) {
    run_job(knn_job(x, 16, sampled = 2), workload = workload, columns = ncol(x), devices = devices)
  }
  nearest("kNN, cells", cell_input(1e6, 50), bench_devices())
  nearest("kNN, cells", cell_input(1e6, 16))
  nearest("kNN, cells", cell_input(1e5, 768))
  nearest("kNN, uniform", uniform_input(1e6, 50))
  covtype <- real_table("covtype_binary")
  if (!is.null(covtype)) nearest("kNN, Covertype", as.matrix(covtype[1:10]) + 0)
  for (n in c(3e5, 1e7)) for (d in 8:9) nearest("kNN, uniform", uniform_input(n, 9)[, 1:d])

  x <- cell_input(1e6, 50)
  twenty <- zknn(x, 20, device = device)
  eps <- stats::median(twenty$dist[twenty$rank == 10])
  calls <- list(
    "kNN by cosine, cells" = function(...) zknn(x, 15, metric = "cosine", ...),
    "zcount(), cells" = function(...) zcount(x, eps, ...), "zfof(), cells" = function(...) zfof(x, eps, ...),
    "zdbscan(), cells" = function(...) zdbscan(x, eps, 10, ...), "zmst(), cells" = function(...) zmst(x, ...),
    "shared_neighbours(), k = 20" = function(...) shared_neighbours(twenty, ...)
  )
  for (name in names(calls)) run_job(plain_job(x, calls[[name]]), workload = name, columns = 50, devices = device)
})

# Cells and uniform points in more and more of their columns, and a peer on the cells.
time_by_dimension <- function(n, device, threads, peer) {
  inputs <- list(cells = cell_input(n, 1024), uniform = uniform_input(n, 1024))
  for (dims in c(2:4, 6, 8, 9, 12, 2^(4:10))) {
    ours <- lapply(stats::setNames(nm = names(inputs)), function(input) {
      job <- knn_job(inputs[[input]][, seq_len(dims)], 16)
      run_job(job, workload = input, dims = dims, devices = device, threads = threads, check = FALSE)[[device]]
    })
    peer(inputs$cells[, seq_len(dims)], ours$cells)
  }
}

bench_part("points-dimensions", "time against dimension on the GPU, beside PyTorch", function() {
  if (!has_gpu()) {
    return(message("This part needs a GPU: left out."))
  }
  jobs <- list()
  time_by_dimension(1e5, "gpu", all_threads(), function(x, ours) {
    jobs[[length(jobs) + 1]] <<- list(workload = "cells", x = x, k = 16)
  })
  if (has_python_module("torch")) run_python_peer("torch", jobs)
})

run_kmknn <- function(x, k, ours, ...) {
  if (has_peer("BiocNeighbors")) {
    agrees <- function(peer) isTRUE(all.equal(peer$distance, zknn(x, k, shape = "wide", device = "cpu")$dist))
    run_peer(function() BiocNeighbors::findKmknn(x, k), ours, "BiocNeighbors", ..., n = nrow(x), agrees = agrees)
  }
}

bench_part("points-dimensions-cpu", "time against dimension on one thread, beside BiocNeighbors", function() {
  time_by_dimension(1e4, "cpu", 1L, function(x, ours) run_kmknn(x, 15, ours, workload = "cells", dims = ncol(x)))
})

bench_part("points-kmknn", "one thread beside BiocNeighbors, on 50,000 cells in 30 columns", function() {
  x <- cell_input(5e4, 30)
  ours <- run_job(knn_job(x, 16), workload = "kNN, cells", devices = "cpu", threads = 1L)$cpu
  run_kmknn(x, 15, ours, workload = "kNN, cells")
})

screen_defeats <- function(x) {
  n <- nrow(x)
  list(
    uniform = x,
    "all one point" = 0 * x,
    "half one point, in the middle" = (x - 0.5) * (seq_len(n) %% 2),
    "columns of 0 and 1" = round(x),
    "sparse columns of 0 and 1" = (x > 0.98) + 0,
    "an offset of 1e9" = x + 1e9,
    "two halves 1e9 apart" = x + 1e9 * (seq_len(n) %% 2),
    "columns from 1e-6 to 1e6" = x * rep(10^seq(-6, 6, length.out = ncol(x)), each = n),
    "an outlier at 1e30" = rbind(x[-1, ], 1e30),
    "values to 1e12" = x * 1e12,
    "heavy tails" = 1 / x^2
  )
}

bench_part("points-defeats", "inputs that a screen in low precision cannot tell apart, in 50 columns", function() {
  for (device in bench_devices()) {
    inputs <- screen_defeats(uniform_input(if (device == "gpu") 2e5 else 3e4, 50))
    for (input in names(inputs)) run_job(knn_job(inputs[[input]], 16, sampled = 2), input = input, devices = device)
  }
})
