# Seeded random cases. ZFOREST_PROPERTY_CASES sets how many; a failure names its seed.

random_case <- function(seed) {
  set.seed(seed)
  pick <- function(...) list(...)[[sample.int(...length(), 1L)]]
  n <- sample(2:pick(10, 70, 260), 1L)
  dims <- pick(1, 2, 2, 3, 3, 3, sample(4:8, 1L))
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
  distances <- sort(sqrt(brute_squares(x, period = period)))
  list(
    x = x, query = pick(NULL, draw(sample(80, 1L)) * scale * pick(1, 30) + shift), period = period,
    k = sample(n - 1L, 1L, prob = 1 / seq_len(n - 1L)), self = pick(TRUE, FALSE), min_points = sample(8, 1L),
    radius = distances[min(n * n, n + sample(pick(n, 8 * n, n * n), 1L))], threads = sample(3, 1L)
  )
}

property_seeds <- function() seq_len(as.integer(Sys.getenv("ZFOREST_PROPERTY_CASES", test_size(60, 25))))

test_on_devices("every function equals brute force on random cases", {
  for (seed in property_seeds()) {
    with(random_case(seed), {
      withr::local_options(zforest.threads = threads)
      pairs <- brute_pairs(x, query, period, self)
      near <- renumber_rows(pairs[pairs$dist <= radius, -3L])
      found <- list(
        knn = zknn(x, k, query, self = self, period = period),
        radius = zradius(x, radius, query, self = self, period = period),
        fof = zfof(x, radius, period = period),
        dbscan = zdbscan(x, radius, min_points, period = period),
        mst = zmst(x, period = period),
        count = zcount(x, radius, query, self = self, period = period)
      )
      expected <- list(
        knn = renumber_rows(pairs[pairs$rank <= k, ]), radius = near, fof = brute_fof(x, radius, period),
        dbscan = brute_dbscan(x, radius, min_points, period), mst = brute_mst(x, period),
        count = tabulate(near$from, nrow(query %||% x))
      )
      expect_identical(lapply(found, plain_frame), expected, info = paste("seed", seed))
    })
  }
})

test_on_devices("the order of the rows matters only to ties", {
  for (seed in utils::head(property_seeds(), 20)) {
    with(random_case(seed), {
      shuffle <- sample(nrow(x))
      order_free <- function(x, rows) {
        list(
          kth_distance(x, k, period = period)[rows], zcount(x, radius, period = period)[rows],
          canonical_groups(zfof(x, radius, period = period)$group[rows]), zmst(x, period = period)$dist,
          zdbscan(x, radius, min_points, period = period)$core[rows]
        )
      }
      expect_identical(
        order_free(x[shuffle, , drop = FALSE], seq_along(shuffle)), order_free(x, shuffle),
        info = paste("seed", seed)
      )
    })
  }
})

test_on_devices("larger results are the CPU's on one thread, whatever the device and threads", {
  x <- round(clumped_points(test_size(60000, 2500)), 3)
  radius <- 0.25 * nrow(x)^(-1 / 3)
  results <- function(...) {
    groups <- zfof(x, radius, period = 1, ...)
    list(
      groups, fof_groups(groups, x[, 1], x, ...), zknn(x, 9, ...), zradius(x, radius, ...), zdbscan(x, radius, ...),
      zcount(x, 3 * radius, ...), pair_counts(x, 0:3 * radius, ...), zmst(x, ...)
    )
  }
  expect_true(identical(results(threads = 3), results(device = "cpu", threads = 1)))
})
