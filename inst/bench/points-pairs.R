# Pair counts for surveys. All lengths are such that Corrfunc's bins of depth, which are 1 wide, are ours.

pair_binnings <- function(depth) {
  list(
    "distance" = list(sight = "axis"),
    "depth, axis" = list(depth = 0:depth, sight = "axis"),
    "mu, axis" = list(mu = 0:20 / 20, sight = "axis"),
    "depth, midpoint" = list(depth = 0:depth, sight = "midpoint"),
    "mu, midpoint" = list(mu = 0:20 / 20, sight = "midpoint")
  )
}

# Calls run(binning, weights, call) for each binning, without weights and with them. call() can `stretch` all edges,
# and take other `marks` for weights.
each_pair_job <- function(x, breaks, depth, run) {
  set.seed(1)
  binnings <- pair_binnings(depth)
  for (weights in list(NULL, stats::runif(nrow(x)))) {
    for (binning in names(binnings)) {
      run(binning, weights, function(..., stretch = 1, marks = weights) {
        second <- binnings[[binning]]
        pair_counts(
          x, breaks * stretch,
          weights = marks, depth_breaks = if (!is.null(second$depth)) second$depth * stretch,
          mu_breaks = if (!is.null(second$mu)) c(utils::head(second$mu, -1L) * stretch, 1), sight = second$sight, ...
        )
      })
    }
  }
}

bench_part("points-pairs", "pair counts of 10^6 points in 20 or 20 x 20 bins, to a twentieth of their box", function() {
  x <- 400 * uniform_input(1e6)
  each_pair_job(x, 0:20, 20, function(binning, weights, call) {
    run_job(plain_job(x, call), binning = binning, weighted = !is.null(weights))
  })
})

# The least processor time of three runs, which other work on the machine disturbs less than it does the clock's.
processor_ms <- function(call) min(replicate(3L, 1000 * sum(system.time(call())[c("user.self", "sys.self")])))

run_corrfunc <- function(binning, x, weights, breaks, depth) {
  files <- c(as_raw_file(cbind(x, weights)), as_raw_file(breaks), tempfile())
  on.exit(unlink(files))
  printed <- run_python("points_corrfunc.py", binning, 3L + !is.null(weights), depth, files, timeout = 600)
  totals <- matrix(readBin(files[[3L]], "double", file.size(files[[3L]]) / 8), ncol = 2L)
  totals <- list(pairs = totals[, 1L], weight = totals[, 2L])[seq_len(1L + !is.null(weights))]
  last <- strsplit(utils::tail(printed, 1L), " ")[[1L]]
  list(ms = as.numeric(last[[1L]]), kernels = last[[2L]], totals = totals)
}

# Corrfunc's bins hold their lower edges, and its mocks take angles. So a bin may differ only if it gains or loses
# a pair when the edges move by a trillionth. Weights show that even where it does both.
beside_corrfunc <- function(input, x, breaks, depth) {
  each_pair_job(x, breaks, depth, function(binning, weights, call) {
    ours <- call(device = "cpu")
    ms <- processor_ms(function() call(device = "cpu", threads = 1L))
    peer <- run_corrfunc(binning, x, weights, breaks, depth)
    marked <- function(stretch) call(device = "cpu", stretch = stretch, marks = sqrt(seq_len(nrow(x))))$weight
    is_clear <- marked(1 - 1e-12) == marked(1 + 1e-12)
    moved <- abs(ours$pairs - peer$totals$pairs)
    error <- if (is.null(weights)) NA else max(abs(peer$totals$weight / ours$weight - 1)[is_clear], na.rm = TRUE)
    record(
      input = input, n = nrow(x), binning = binning, weighted = !is.null(weights), pairs = sum(ours$pairs),
      ms = ms, corrfunc_ms = peer$ms, times_slower = peer$ms / ms, corrfunc_kernels = peer$kernels,
      differing_on_edges = sum(moved[!is_clear]), differing_elsewhere = sum(moved[is_clear]), weight_error = error,
      correct = all(moved[is_clear] == 0) && !isTRUE(error > 1e-9)
    )
  })
}

bench_part("points-corrfunc", "one thread's processor time beside Corrfunc, and their counts (4 minutes)", function() {
  if (!has_python_module("Corrfunc")) {
    return(message("This part needs the Python package Corrfunc: left out."))
  }
  galaxies <- real_table("galaxy_mock")
  if (!is.null(galaxies)) beside_corrfunc("galaxy_mock", as.matrix(galaxies), 0.1 * 250^(0:20 / 20), 40)
  # As dense as the million points of "points-pairs".
  beside_corrfunc("uniform", 200 * uniform_input(125000) + 100, c(1e-6, 1:20), 20)
})
