# Seeded random cases. ZFOREST_PROPERTY_CASES sets how many; a failure lists its seeds.

random_case <- function(seed) {
  set.seed(seed)
  n <- sample(2:pick(10, 70, 70, 260, pick(260, 600)), 1L)
  dims <- pick(1, 2, 2, 3, 3, 3, sample(4:8, 1L), sample(9:40, 1L))
  grid <- pick(NA, NA, 2, 8, 64)
  draw <- function(rows) {
    x <- matrix(pick(runif, rnorm, function(n) rexp(n)^4)(rows * dims), rows, dims)
    if (is.na(grid)) x else round(x * grid) / grid
  }
  scale <- pick(1, 1, 1e-7, 3e11)
  shift <- pick(0, 0, 0, -1e6) * scale
  x <- draw(n) * scale + shift
  # Box lengths are powers of two, which makes wrapping exact however it is done.
  period <- pick(NULL, NULL, 1, sample(c(NA, 0.5, 2), dims, replace = TRUE))
  period <- if (!is.null(period)) period * 2^round(log2(scale))
  distances <- sort(sqrt(brute_squares(x, x[1:2, , drop = FALSE], period)))
  list(
    x = x, query = pick(NULL, draw(sample(80, 1L)) * scale * pick(1, 30) + shift), period = period,
    k = sample(n - 1L, 1L, prob = 1 / seq_len(n - 1L)), self = pick(TRUE, FALSE), min_points = sample(8, 1L),
    radius = distances[min(2 * n, 2 + sample(pick(2, 16, 2 * n), 1L))], threads = sample(3, 1L)
  )
}

# Each is a call, and its answer by brute force.
checks <- alist(
  list(zknn(x, k, query, self = self, period = period), brute_knn(x, k, query, period, self)),
  list(
    zknn(x, k, query, self = self, period = period, max_dist = radius),
    brute_knn(x, k, query, period, self, max_dist = radius)
  ),
  list(
    kth_distance(x, k, query, self = self, period = period),
    with(brute_pairs(x, query, period, self), dist[rank == k])
  ),
  list(zradius(x, radius, query, self = self, period = period), brute_radius(x, radius, query, period, self)),
  list(
    zcount(x, radius, query, self = self, period = period),
    tabulate(brute_radius(x, radius, query, period, self)$from, nrow(query %||% x))
  ),
  list(
    cumsum(pair_counts(x, c(-1, radius, Inf), query, period = period)$pairs),
    with(brute_pairs(x, query, period), c(sum(dist <= radius), length(dist)) / if (is.null(query)) 2 else 1)
  ),
  list(zfof(x, radius, period = period), brute_fof(x, radius, period)),
  list(zdbscan(x, radius, min_points, period = period), brute_dbscan(x, radius, min_points, period)),
  list(zmst(x, period = period), brute_mst(x, period))
)

# The seeds up to `count` whose case differs from brute force.
seeds_unlike_brute_force <- function(count) {
  answer <- function(side) {
    function(seed) {
      case <- random_case(seed)
      withr::local_options(zforest.threads = case$threads)
      check <- sample(checks, 1L)[[1L]]
      plain_frame(at_nearest_images(eval(check[[1L + side]], case)))
    }
  }
  failing_seeds(count, answer(1L), answer(2L))
}

test_on_devices("every function equals brute force on random cases", {
  expect_identical(seeds_unlike_brute_force(property_cases(test_size(600, 200))), integer())
})

# A small case in a skewed cell, or in the space of random_case(), with groups, weights and a radius for each point.
# `given` is the space as arguments, and `space` is the same as brute force takes it.
random_case_with_extras <- function(seed) {
  case <- random_case(seed)
  if (seed %% 2 == 0) {
    space <- sample(mild_cells, 1L)[[1L]]
    x <- binary_points(sample(4:45, 1L), ncol(space), seed, digits = pick(2, 4, 10))
    given <- list(cell = sheared(space))
  } else {
    space <- case$period
    x <- case$x[rep_len(seq_len(nrow(case$x)), min(max(nrow(case$x), 4L), 70L)), , drop = FALSE]
    given <- list(period = space)
  }
  n <- nrow(x)
  pairs <- brute_pairs(x, period = space)
  lengths <- sort(pairs$dist)[seq_len(3 * n)]
  list(
    x = x, n = n, space = space, pairs = pairs, k = sample(min(n - 1L, 9L), 1L), radius = sample(lengths, 1L),
    radii = sample(lengths, n), by = sample(3, n, TRUE), weights = sample(3, n, TRUE), threads = case$threads,
    in_space = function(search, ...) at_nearest_images(do.call(search, c(list(x, ...), given)))
  )
}

checks_with_extras <- alist(
  list(in_space(zknn, k), pairs[pairs$rank <= k, ]),
  list(in_space(zradius, radii), pairs[pairs$dist <= radii[pairs$from], -3L]),
  list(in_space(zradius, radius, half = TRUE), pairs[pairs$dist <= radius & pairs$from < pairs$to, -3L]),
  list(
    sqrt(Reduce(`+`, as.data.frame(in_space(zknn, k, vectors = TRUE)$vector^2))), pairs$dist[pairs$rank <= k]
  ),
  list(in_space(zknn, k, by = by), looped_pairs(function(x, query) brute_knn(x, k, period = space), x, by)),
  list(
    in_space(zfof, radius, by = by),
    looped_clusters(function(rows) brute_fof(x[rows, , drop = FALSE], radius, space), by)
  ),
  list(
    in_space(zdbscan, radius, k, weights = weights),
    brute_dbscan(x[rep(seq_len(n), weights), , drop = FALSE], radius, k, space)[cumsum(weights), ]
  ),
  list(in_space(zmst), brute_mst(x, space)),
  list(
    in_space(pair_counts, c(-1, radius), weights = weights)$weight,
    with(pairs, sum(weights[from] * weights[to] * (dist <= radius)) / 2)
  ),
  list(
    in_space(zlocal, weights, radius = radii, stat = "sum")$value_sum,
    with(pairs, as.double(rowsum(weights[to] * (dist <= radii[from]), from)))
  ),
  list(
    in_space(zhdbscan, 3, k)$group,
    plain_hdbscan(plain_hdbscan_tree(sqrt(brute_squares(x, period = space)), 3, k))$group
  )
)

test_on_devices("skewed cells, groups, weights, radii and vectors equal brute force on random cases", {
  answer <- function(side) {
    function(seed) {
      case <- random_case_with_extras(seed)
      withr::local_options(zforest.threads = case$threads)
      # The checks are odd in number, so each gets both kinds of space in turn.
      found <- eval(checks_with_extras[[seed %% length(checks_with_extras) + 1L]][[1L + side]], case)
      if (is.data.frame(found)) renumber_rows(as.data.frame(found)) else found
    }
  }
  expect_identical(failing_seeds(property_cases(5 * test_size(110, 44)) / 5, answer(1L), answer(2L)), integer())
})

test_on_devices("all images in a random skewed cell equal brute force", {
  differs <- function(seed) {
    set.seed(seed)
    mild <- sample(mild_cells[names(mild_cells) != "thin"], 1L)[[1L]]
    x <- binary_points(sample(6, 1L), ncol(mild), seed, digits = pick(2, 10))
    radius <- runif(1)
    found <- zradius(x, radius, cell = sheared(mild), images = "all", vectors = TRUE)
    !identical(sorted_pairs(found), sorted_pairs(brute_images(x, radius, mild, 3)))
  }
  expect_identical(Filter(differs, seq_len(property_cases(600) / 100)), integer())
})

test_on_devices("shapes, outlier factors, shared neighbours and fields of random cases are the CPU's on one thread", {
  calls <- alist(
    in_space(zshape, k + 1), in_space(zshape, radius = radius, by = by), in_space(zlof, k),
    shared_neighbours(in_space(zknn, k)), zfield(cbind(x, 0, 0)[, 1:3], weights - 2, softening = max(radius, 1e-9))
  )
  outcome <- function(...) {
    settings <- list(...)
    function(seed) {
      withr::with_options(settings, eval(calls[[seed %% length(calls) + 1L]], random_case_with_extras(seed)))
    }
  }
  on_one_thread <- outcome(zforest.device = "cpu", zforest.threads = 1)
  expect_identical(failing_seeds(property_cases(400) / 20, outcome(zforest.threads = 3), on_one_thread), integer())
})

test_on_devices("the order of the rows matters only to ties", {
  order_free <- function(seed, shuffled) {
    with(random_case(seed), {
      rows <- if (shuffled) sample(nrow(x)) else seq_len(nrow(x))
      x <- x[rows, , drop = FALSE]
      back <- order(rows)
      list(
        kth_distance(x, k, period = period)[back], zcount(x, radius, period = period, images = "nearest")[back],
        canonical_groups(zfof(x, radius, period = period)$group[back]), zmst(x, period = period)$dist,
        zdbscan(x, radius, min_points, period = period)$core[back]
      )
    })
  }
  differs <- function(seed) !identical(order_free(seed, TRUE), order_free(seed, FALSE))
  expect_identical(Filter(differs, seq_len(property_cases(test_size(3000, 1000)) / 100)), integer())
})

larger_results <- function(rows, ...) {
  x <- round(clumped_points(rows), 3)
  radius <- 0.25 * rows^(-1 / 3)
  groups <- zfof(x, radius, period = 1, ...)
  list(
    groups, fof_groups(groups, x[, 1], x, ...), zknn(x, 9, ...), zradius(x, radius, ...), zdbscan(x, radius, ...),
    zcount(x, 3 * radius, ...), pair_counts(x, 0:3 * radius, ...), zmst(x, ...)
  )
}

test_on_devices("larger results are the CPU's on one thread, whatever the device and threads", {
  rows <- test_size(60000, 2500)
  expect_true(identical(larger_results(rows, threads = 3), larger_results(rows, device = "cpu", threads = 1)))
})

# Each instruction set has its own kernels, and the other tests meet only the processor's widest.
for (simd in c("baseline", "avx2")) {
  test_that(paste("the CPU's", simd, "kernels give the results of brute force, and of the widest kernels"), {
    withr::local_options(zforest.device = "cpu")
    widest <- larger_results(20000)
    withr::local_envvar(ZFOREST_SIMD = simd)
    expect_true(identical(larger_results(20000), widest))
    expect_identical(seeds_unlike_brute_force(property_cases(200)), integer())
  })
}
