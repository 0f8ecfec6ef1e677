# The spatial functions beside other packages, in one run. A peer that is not installed is left out.

same_partition <- function(a, b) identical(match(a, a), match(b, b))

bench_part("points-rann", "one thread beside RANN (RANN takes half a minute)", function() {
  x <- uniform_input(1e6)
  job <- knn_job(x, 16)
  workload <- "kNN, uniform, k = 16"
  ours <- run_job(job, workload = workload, devices = "cpu", threads = 1L)$cpu
  if (has_peer("RANN")) {
    agrees <- function(peer) identical(c(t(peer$nn.idx)), job$call()$to)
    run_peer(function() RANN::nn2(x, k = 16), ours, "RANN", workload = workload, n = nrow(x), agrees = agrees)
  }
})

bench_part("points-dbscan", "one thread beside dbscan, on 10^6 halo points in an open box (90 s)", function() {
  x <- halo_input(1e6)
  eps <- 0.2 * spacing(x)
  compare <- function(workload, call, peer, agrees) {
    ours <- run_job(plain_job(x, call), workload = workload, devices = "cpu", threads = 1L)$cpu
    if (has_peer("dbscan")) {
      run_peer(peer, ours, "dbscan", workload = workload, n = nrow(x), agrees = function(value) agrees(call(), value))
    }
  }
  compare(
    "FoF, b = 0.2", function(...) zfof(x, eps, ...), function() dbscan::dbscan(x, eps, minPts = 1),
    function(ours, peer) same_partition(ours$group, peer$cluster)
  )
  compare(
    "DBSCAN, 10 points", function(...) zdbscan(x, eps, 10, ...), function() dbscan::dbscan(x, eps, minPts = 10),
    function(ours, peer) same_partition(ours$group[ours$core], peer$cluster[ours$core])
  )
  compare(
    "radius search", function(...) zradius(x, eps, ...), function() dbscan::frNN(x, eps),
    function(ours, peer) identical(tabulate(ours$from, nrow(x)), unname(lengths(peer$id)))
  )
})

bench_part("points-scipy", "all threads beside SciPy's k-d tree, on 10^7 points (SciPy takes 20 s)", function() {
  x <- uniform_input(1e7)
  workload <- "kNN, uniform, k = 16"
  run_job(knn_job(x, 16), workload = workload, devices = "cpu", check = FALSE)
  if (has_python_module("scipy")) run_python_peer("scipy", list(list(workload = workload, x = x, k = 16)))
})

# jztree compiles for some seconds for each new shape, so each group of its jobs is a part of its own.
jztree_part <- function(name, about, make_jobs) {
  bench_part(name, paste("the GPU beside jztree:", about), function() {
    if (!has_gpu() || !has_python_module("jztree")) {
      return(message("This part needs a GPU and the Python package jztree: left out."))
    }
    jobs <- make_jobs()
    for (job in Filter(function(job) is.null(job$bits), jobs)) {
      ours <- if (is.null(job$k)) fof_job(job$x, job$link, 1) else knn_job(job$x, job$k, job$query)
      run_job(ours, workload = job$workload, devices = "gpu", check = FALSE)
    }
    run_python_peer("jztree", jobs)
  })
}

jztree_part("points-jztree", "the two main workloads, in single precision and in double", function() {
  haloes <- halo_input(1e7)
  single <- list(
    list(workload = "kNN, uniform, k = 16", x = uniform_input(1e7), k = 16),
    list(workload = "FoF, haloes, b = 0.2", x = haloes, link = 0.2 * spacing(haloes))
  )
  c(single, lapply(single, function(job) {
    utils::modifyList(job, list(workload = paste0(job$workload, ", double"), bits = 64))
  }))
})

# `room` multiplies jztree's buffers, whose defaults are too small for clustered points and for large k.
jztree_part("points-jztree-more", "other workloads, in single precision", function() {
  large <- uniform_input(1e7)
  small <- uniform_input(1e6)
  list(
    list(workload = "kNN, haloes, k = 16", x = halo_input(1e7), k = 16, room = 4),
    list(workload = "kNN, queries, k = 30", x = large, query = uniform_input(1e7, seed = 2), k = 30),
    list(workload = "FoF, uniform, b = 0.7", x = large, link = 0.7 * spacing(large)),
    list(workload = "kNN, uniform, k = 16", x = small, k = 16),
    list(workload = "kNN, uniform, k = 256", x = small, k = 256, room = 4)
  )
})
