# The main spatial workloads. A point counts as its own neighbour, as it does for the peers.

one_tenth_duplicated <- function(x) {
  x[seq(1, nrow(x), by = 10), ] <- 0.5
  x
}

bench_part("points-knn", "nearest neighbours of 10^7 points", function() {
  x <- uniform_input(1e7)
  run_job(knn_job(x, 16), workload = "kNN, uniform, k = 16")
  run_job(knn_job(halo_input(1e7), 16), workload = "kNN, haloes, k = 16")
  run_job(knn_job(x, 30, uniform_input(1e7, seed = 2)), workload = "kNN, queries, k = 30")
})

bench_part("points-knn-small", "nearest neighbours of up to 10^6 points", function() {
  x <- uniform_input(1e6)
  run_job(knn_job(x, 30, uniform_input(1e6, seed = 2)), workload = "kNN, queries, k = 30")
  lidar <- real_table("lidar_city")
  if (!is.null(lidar)) {
    run_job(knn_job(lidar, 16, sampled = 2000), workload = "kNN, lidar_city, k = 16")
  }
  run_job(knn_job(x, 256), workload = "kNN, uniform, k = 256")
  run_job(knn_job(one_tenth_duplicated(x), 16), workload = "kNN, a tenth one point, k = 16")
  run_job(knn_job(uniform_input(1e6, 8), 16, sampled = 5), workload = "kNN, 8-D, k = 16")
})

bench_part("points-fof", "friends-of-friends of 10^7 points in a periodic box", function() {
  x <- halo_input(1e7)
  run_job(fof_job(x, 0.2 * spacing(x), 1), workload = "FoF, haloes, b = 0.2")
  x <- uniform_input(1e7)
  run_job(fof_job(x, 0.7 * spacing(x), 1), workload = "FoF, uniform, b = 0.7")
})

bench_part("points-huge", "10^8 points; needs 30 GB of memory", function() {
  x <- uniform_points(scaled(1e8))
  run_job(fof_job(x, 0.7 * spacing(x), 1), workload = "FoF, uniform, b = 0.7")
  run_job(knn_job(x, 8), workload = "kNN, uniform, k = 8")
})

bench_part("points-analysis", "DBSCAN, counts, the catalogue and the spanning tree of 10^7 halo points", function() {
  x <- halo_input(1e7)
  eps <- 0.2 * spacing(x)
  groups <- zfof(x, eps, period = 1)
  calls <- list(
    "zdbscan, 10 points" = function(...) zdbscan(x, eps, 10, period = 1, ...),
    zcount = function(...) zcount(x, eps, period = 1, ...),
    fof_groups = function(...) fof_groups(groups, ...),
    zmst = function(...) zmst(x, period = 1, ...)
  )
  checks <- list(
    function(found) sampled_links_hold(groups$group, x, eps) && all(found$size <= groups$size, na.rm = TRUE),
    function(found) identical(found == 0L, groups$size == 1L),
    function(found) identical(found$size, tabulate(groups$group)),
    function(found) nrow(x) - sum(found$dist <= eps) == max(groups$group)
  )
  for (i in seq_along(calls)) {
    job <- list(n = nrow(x), call = calls[[i]], check = checks[[i]])
    run_job(job, workload = names(calls)[i])
  }
})

bench_part("points-local", "inverse-distance means over the neighbours of 10^7 halo points", function() {
  x <- halo_input(1e7)
  values <- x[, 1]
  rows <- round(seq(1, nrow(x), length.out = 20))
  near <- zknn(x, 17, x[rows, ], period = 1, shape = "wide", device = "cpu")
  weights <- near$dist[, -1]^-2
  expected <- rowSums(weights * values[near$to[, -1]]) / rowSums(weights)
  job <- list(
    n = nrow(x), call = function(...) zlocal(x, values, k = 16, kernel = "inverse", period = 1, ...),
    check = function(found) isTRUE(all.equal(found$value_mean[rows], expected, tolerance = 1e-12))
  )
  run_job(job, workload = "zlocal, inverse-distance mean, k = 16")
})

bench_part("points-tree", "1,000 queries against a built tree of 10^7 points", function() {
  x <- uniform_input(1e7)
  query <- uniform_points(1000, seed = 2)
  for (device in bench_devices()) {
    tree <- ztree(x, device = device)
    for (k in c(1, 16)) {
      timing <- time_zforest(function() predict(tree, query, k = k, device = device), repeats = 21)
      correct <- if (k > 1) sampled_knn_is_exact(timing$value, x, k, query, 10) else NA
      record(workload = paste("ztree, k =", k), n = nrow(x), device = device, figures(timing), correct = correct)
    }
  }
})

bench_part("points-plot", "plots of 10^6 points", function() {
  x <- halo_input(1e6)
  results <- list(zfof = zfof(x, b = 0.2, period = 1), zknn = zknn(x, 4), zmst = zmst(x))
  path <- tempfile()
  for (name in names(results)) {
    timing <- time_call(repeats = 0, function() {
      if (capabilities("cairo")) grDevices::png(path, 800, 800, type = "cairo") else grDevices::pdf(path)
      plot(results[[name]])
      grDevices::dev.off()
    })
    record(workload = paste("plot of", name), n = nrow(x), figures(timing))
  }
  unlink(path)
})
