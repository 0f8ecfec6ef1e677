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
