# Above 8 columns, searches go through an atlas and its screen.

# Cells of a few types, whose spread falls from column to column.
typed_points <- function(n, dims, seed = 1L) {
  set.seed(seed)
  spread <- rep(1 / sqrt(seq_len(dims)), each = n)
  (matrix(rnorm(n * dims), n) + 2 * matrix(rnorm(8 * dims), 8)[sample(8, n, TRUE, 1 / 1:8), ]) * spread
}

# Each takes ordinary points to ones that a screen in low precision cannot tell apart, or cannot hold.
screen_defeats <- list(
  "ordinary cells" = identity,
  "turned axes" = function(x) x[, 1:3] %*% matrix(rnorm(3 * ncol(x)), 3),
  "one point many times" = function(x) 0 * x + 7,
  "a pile in the middle" = function(x) x * (runif(nrow(x)) < 0.5),
  "few distinct points" = function(x) x[sample(12, nrow(x), TRUE), ],
  "columns of 0 and 1" = function(x) (x > 0.5) + 0,
  "an offset of 1e9" = function(x) x + 1e9,
  "two clumps 1e9 apart" = function(x) x + 1e9 * (seq_len(nrow(x)) %% 2),
  "columns from 1e-6 to 1e6" = function(x) x * rep(10^seq(-6, 6, length.out = ncol(x)), each = nrow(x)),
  "one far outlier" = function(x) rbind(x[-1, ], 1e30),
  "values past half precision" = function(x) x * 10^sample(c(-9, 0, 0, 5, 9), nrow(x), TRUE),
  "heavy tails" = function(x) x / runif(length(x))^2,
  "tiny values" = function(x) x * 2^-400
)

wide_searches <- function(x, radius, query, ...) {
  found <- list(
    nearest = zknn(x, 7, ...), from_others = zknn(ztree(x, ...), 3, query, ...),
    within = zradius(x, radius, query, ...), groups = zfof(x, radius, ...), dense = zdbscan(x, radius, 4, ...),
    tree = zmst(x, ...)
  )
  c(lapply(found, as.data.frame), list(
    counts = zcount(x, radius, self = TRUE, ...), pairs = pair_counts(x, c(-1, radius, Inf), ...)$pairs,
    last = zlocal(x, seq_len(nrow(x)), k = 7, stat = "max", ...)$value_max
  ))
}

brute_wide_searches <- function(x, radius, query) {
  pairs <- brute_pairs(x)
  nearest <- renumber_rows(pairs[pairs$rank <= 7, ])
  list(
    nearest = nearest, from_others = brute_knn(x, 3, query), within = brute_radius(x, radius, query),
    groups = brute_fof(x, radius), dense = brute_dbscan(x, radius, 4), tree = brute_mst(x),
    counts = 1L + tabulate(pairs$from[pairs$dist <= radius], nrow(x)),
    pairs = c(sum(pairs$dist <= radius), sum(pairs$dist > radius)) / 2,
    last = as.double(tapply(nearest$to, nearest$from, max))
  )
}

defeating_case <- function(name, n, dims) {
  x <- screen_defeats[[name]](typed_points(n, dims))
  query <- rbind(x[1:20, ], (x[21:150, ] + x[22:151, ]) / 2)
  list(x = x, query = query, radius = usual_distance(x, 3))
}

for (name in names(screen_defeats)) {
  test_on_devices(paste("every search in many columns equals brute force on", name), {
    # From 768 points on there are several hubs.
    n <- if (name == "ordinary cells") 1200 else test_size(800, 400)
    case <- defeating_case(name, n, dims = c(9, 13, 17)[match(name, names(screen_defeats)) %% 3 + 1])
    expect_identical(do.call(wide_searches, case), do.call(brute_wide_searches, case))
  })

  test_that(paste("a card's tensor cores agree with the CPU on", name), {
    skip_without_gpu()
    skip_if(gpu_is_emulated(), "needs a real GPU")
    for (dims in c(12, 100)) {
      case <- defeating_case(name, 20000, dims)
      found <- lapply(c("gpu", "cpu"), function(device) do.call(wide_searches, c(case, device = device)))
      expect_true(identical(found[[1]], found[[2]]), label = paste(dims, "columns"))
    }
  })
}

test_on_devices("skipping districts loses no neighbour among many points", {
  for (dims in c(9, 30)) expect_sampled_knn(typed_points(test_size(60000, 3000), dims), 15)
  x <- random_points(test_size(40000, 3000), 2) %*% matrix(rnorm(20), 2)
  query <- x[seq(1, nrow(x), by = 9), ] + 0.001
  # A few queries at a time are compared with every point.
  by_few <- lapply(split(seq_len(nrow(query)), seq_len(nrow(query)) %/% 200), function(rows) {
    kth_distance(x, 5, query[rows, , drop = FALSE], device = "cpu")
  })
  expect_identical(kth_distance(ztree(x), 5, query), unlist(by_few, use.names = FALSE))
})

test_on_devices("the screen's margin holds where all of it is needed", {
  # Each pair lies exactly at the radius, far from the middle, and just either side of a rounding of half precision.
  set.seed(1)
  for (dims in c(10, 70)) {
    signs <- unique(matrix(sample(c(-1, 1), 300 * dims, TRUE), 300))[1:150, ]
    x <- rbind(signs * (1 + 2^-11 - 2^-30), signs * (1 + 2^-11 + 2^-30), 0 * signs, 0 * signs)
    radius <- sqrt(sum(rep(2^-58, dims)))
    expect_identical(zcount(x, radius), rep(c(1L, 299L), each = 300))
    expect_identical(zcount(x, radius * (1 - 2^-40)), rep(c(0L, 299L), each = 300))
  }
})

test_on_devices("every function works in 4,096 columns", {
  x <- typed_points(24, 4096)
  query <- rbind(x[18:20, ], (x[21:23, ] + x[22:24, ]) / 2)
  radius <- usual_distance(x, 3)
  expect_identical(wide_searches(x, radius, query), brute_wide_searches(x, radius, query))
})

test_on_devices("many columns take empty inputs, many bins and long lists", {
  x <- typed_points(300, 11)
  expect_identical(zcount(x[0, ], 1, x[1:3, ]), integer(3))
  expect_identical(nrow(zradius(x, 1, x[0, ])), 0L)
  expect_identical(c(nrow(zfof(x[0, ], 1)), nrow(zmst(x[1, , drop = FALSE]))), c(0L, 0L))
  pairs <- brute_pairs(x)
  breaks <- 0:700 / 100
  bins <- findInterval(pairs$dist[pairs$from < pairs$to], breaks, left.open = TRUE)
  expect_identical(pair_counts(x, breaks)$pairs, tabulate(bins, 700) + 0)
  expect_rows(zradius(x, Inf, self = TRUE), brute_radius(x, Inf, self = TRUE))
  farthest <- zlocal(x, 1:300, k = 200, stat = "min")$value_min
  expect_identical(farthest, as.double(with(pairs[pairs$rank <= 200, ], tapply(to, from, min))))
})

test_on_devices("zlocal() in many columns gives what its neighbours hold", {
  x <- typed_points(400, 12)
  values <- data.frame(size = rnorm(400), kind = factor(sample(3, 400, TRUE)))
  radii <- runif(400, 1, 2.5)
  pairs <- subset(brute_pairs(x), dist <= radii[from])
  found <- zlocal(x, values, radius = radii, stat = c("mean", "mode"))
  by_query <- function(cells, f) unname(c(tapply(cells[pairs$to], factor(pairs$from, 1:400), f)))
  expect_equal(found$size_mean, by_query(values$size, mean))
  expect_identical(as.integer(found$kind_mode), by_query(values$kind, function(kinds) which.max(tabulate(kinds))))
})

test_that("each of the CPU's instruction sets screens alike", {
  case <- defeating_case("ordinary cells", 5000, 21)
  widest <- do.call(wide_searches, c(case, device = "cpu"))
  for (simd in c("baseline", "avx2")) {
    withr::local_envvar(ZFOREST_SIMD = simd)
    expect_true(identical(do.call(wide_searches, c(case, device = "cpu", threads = 3)), widest), label = simd)
  }
})

test_on_devices("the catalogue in many columns is that of its definition", {
  x <- typed_points(300, 19)
  weights <- c(0, rexp(299))
  groups <- zfof(x, 2)
  catalogue <- fof_groups(groups, weights, x[, 1])
  expect_gt(sum(catalogue$size > 2), 1)
  for (group in which(catalogue$mass > 0)) {
    rows <- which(groups$group == group)
    moments <- cov.wt(x[rows, , drop = FALSE], weights[rows], method = "ML")
    figures <- unlist(as.data.frame(catalogue)[group, ])
    expect_equal(figures[paste0("x", 1:19)], moments$center, ignore_attr = TRUE)
    expect_equal(figures[paste0("axis", 1:19)]^2, eigen(moments$cov)$values, ignore_attr = TRUE)
    expect_equal(figures[["r_rms"]], sqrt(sum(diag(moments$cov))))
    expect_equal(figures[["r_max"]], sqrt(max(colSums((t(x[rows, , drop = FALSE]) - moments$center)^2))))
    expect_equal(figures[["value_mean"]], moments$center[[1]])
  }
  expect_output(print(catalogue), "more columns")
  across_edge <- fof_groups(zfof(rbind(rep(0.99, 9), 0.03), 0.2, period = 1))
  expect_equal(c(across_edge$x9, across_edge$r_max, across_edge$axis1, across_edge$axis2), c(0.01, 0.06, 0.06, 0))
})

test_on_devices("DBSCAN gives the known answer on eleven markers of cytometry", {
  skip_if(device == "gpu" && gpu_is_emulated(), "needs a real GPU")
  clusters <- zdbscan(real_table("cytometry")[1:11], 1.5, 10)
  expect_identical(c(max(clusters$group, na.rm = TRUE), sum(is.na(clusters$group))), c(4L, 282L))
})
