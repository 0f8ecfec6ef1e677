# Ranks give the results of one process.

# A case is the arguments of zknn() and of zfof(), and the shares of the rows that the ranks hold, recycled.
mpi_case <- function(x, knn = list(k = 5), fof = list(link_length = 0.05), shares = 1, ..., query = NULL) {
  x <- as.matrix(x)
  list(
    x = x, query = query, knn = knn, fof = fof, shares = shares, shared = list(...),
    weights = rexp(nrow(x)) * (runif(nrow(x)) < 0.9), values = replace(rnorm(nrow(x)), runif(nrow(x)) < 1e-4, NA)
  )
}

mpi_cases <- function() {
  x <- clumped_points(3000)
  turns <- seq(0, 1, length.out = 9000)
  helix <- cbind(cospi(80 * turns), sinpi(80 * turns), 2 * turns)[sample(9000), ]
  globe <- rbind(globe_points(900), cbind(runif(200, 179, 181), runif(200, -1, 1)), cbind(1:50 * 7, 90))
  list(
    "even ranks" = mpi_case(x),
    "an empty rank" = mpi_case(x, shares = c(0, 1, 1, 0, 1)),
    "a rank with fewer than k rows" = mpi_case(x, list(k = 40, shape = "wide"), shares = c(1, 0.003)),
    "shares of fewer than k points" = mpi_case(x[1:12, ], list(k = 11), list(link_length = 0.3)),
    "very uneven ranks" = mpi_case(x, list(k = 3, self = TRUE), list(link_length = 0.03, min_size = 3), c(1, 500)),
    "duplicates split between ranks" = mpi_case(round(x * 3), list(k = 30, self = TRUE), list(link_length = 0)),
    "one point many times" = mpi_case(matrix(7, 500, 2)),
    "a lattice" = mpi_case(expand.grid(0:11, 0:11, 0:11), list(k = 20), list(link_length = 1), period = 12),
    "a periodic box" = mpi_case(3 * x - 1, list(k = 8, max_dist = 0.06), list(b = 0.8), period = 1),
    "a skewed cell" = mpi_case(3 * x - 1, fof = list(b = 0.8), cell = rbind(c(1, 0, 0), c(5.3, 1, 0), c(0.2, 0.4, 1))),
    "a skewed slab" = mpi_case(x, list(k = 30), cell = rbind(c(0.3, 0, 0.1), NA, c(0.1, 0.4, 0))),
    "one periodic axis" = mpi_case(x[, 1:2], fof = list(link_length = 0.01), period = c(NA, 1)),
    "a chain that winds through every rank" = mpi_case(helix, list(k = 2), list(link_length = 0.03)),
    "a length over the whole box" = mpi_case(x, list(k = 1), list(link_length = Inf), c(9, 0.1, 3), period = 1),
    "sorted rows on a line" = mpi_case(sort(x[, 1]) - 0.5, fof = list(link_length = 1e-3)),
    "the globe" = mpi_case(globe, fof = list(link_length = 6e5), lonlat = TRUE),
    "omitted rows" = mpi_case(replace(x, c(1:700, 4000), NA), na = "omit"),
    "omitted rows, wide" = mpi_case(replace(x, 5:9, NA), list(k = 2, shape = "wide", max_dist = 0.02), na = "omit"),
    "queries near and far" = mpi_case(x, query = rbind(random_points(500), 9 + x[1:1500, ]), shares = 1:2),
    "queries of few points" = mpi_case(x[1:4, ], list(k = 3, shape = "wide"), query = x),
    "an outlier" = mpi_case(rbind(x, 1e30)),
    "spacings that halve" = mpi_case(2^-(0:499), fof = list(link_length = 1e-70)),
    "huge coordinates" = mpi_case(x * 2^660, fof = list(link_length = 0.05 * 2^660)),
    "tiny coordinates" = mpi_case(-x * 2^-660, fof = list(link_length = 0.05 * 2^-660)),
    "8 columns" = mpi_case(clumped_points(1500, 8), fof = list(link_length = 0.4)),
    "12 columns" = mpi_case(random_points(2500, 12), fof = list(link_length = 0.6)),
    "cosines" = mpi_case(x - 0.5, fof = list(link_length = 1e-3), metric = "cosine"),
    "correlations" = mpi_case(clumped_points(900, 30), fof = list(link_length = 0.01), metric = "correlation"),
    "no rows" = mpi_case(x[0, ]),
    # Enough on one rank to travel in several slabs.
    "many rows" = mpi_case(clumped_points(9e5), list(k = 1), list(b = 0.5), c(12, 0.01, 1), period = 1)
  )
}

# The rank that holds each of n rows.
rank_of_rows <- function(n, shares, ranks) {
  shares <- if (ranks > 1) rep_len(shares, ranks) else 1
  findInterval(seq_len(n) - 0.5, cumsum(shares) / sum(shares) * n)
}

# The columns of each function's result, for some rows of a case.
run_case <- function(case, rows = TRUE, queries = TRUE, ...) {
  rows <- which(rep_len(rows, nrow(case$x)))
  x <- case$x[rows, , drop = FALSE]
  query <- if (!is.null(case$query)) case$query[queries, , drop = FALSE]
  found <- list(knn = do.call(zknn, c(list(x, query = query, ...), case$knn, case$shared)))
  if (!is.null(case$fof)) {
    found$fof <- do.call(zfof, c(list(x, ...), case$fof, case$shared))
    if (ncol(x) <= 8) found$catalogue <- fof_groups(found$fof, case$weights[rows], case$values[rows])
  }
  lapply(found, as.list)
}

stack_parts <- function(parts) {
  lapply(stats::setNames(nm = names(parts[[1]])), function(name) {
    do.call(if (is.matrix(parts[[1]][[name]])) rbind else c, lapply(parts, `[[`, name))
  })
}

expect_one_process_results <- function(cases, expected, ranks, settings = list()) {
  job <- function(rank) {
    options(settings)
    lapply(cases, function(case) {
      holds <- function(x) rank_of_rows(NROW(x), case$shares, ranks) == rank
      run_case(case, holds(case$x), holds(case$query), across = "mpi")
    })
  }
  helpers <- lapply(list(run_case = run_case, rank_of_rows = rank_of_rows), `environment<-`, asNamespace("zforest"))
  data <- c(helpers, list(cases = cases, ranks = ranks, settings = settings))
  by_rank <- on_ranks(ranks, list(all = job), data)$all
  if (inherits(by_rank[[1]], "error")) stop(by_rank[[1]])
  for (name in names(cases)) {
    wanted <- expected[[name]]
    if (!is.null(wanted$fof)) {
      # A row of the catalogue goes to the rank of its group's first row.
      first_rows <- match(wanted$catalogue$group, wanted$fof$group)
      homes <- rank_of_rows(length(wanted$fof$group), cases[[name]]$shares, ranks)[first_rows]
      wanted$catalogue <- lapply(wanted$catalogue, `[`, order(homes))
      rows <- vapply(by_rank, function(found) length(found[[name]]$catalogue$group), 0L)
      expect_identical(rows, tabulate(homes + 1L, ranks), label = name)
    }
    for (part in names(wanted)) {
      found <- stack_parts(lapply(by_rank, function(found) found[[name]][[part]]))
      expect_true(identical(found, wanted[[part]]), label = paste(part, "with", name, "being one process's"))
    }
  }
}

delayedAssign("cases", mpi_cases())
delayedAssign("expected", withr::with_options(list(zforest.device = "cpu"), lapply(cases, run_case)))

for (ranks in c(1, 2, 3, 5)) {
  test_that(paste(ranks, "ranks give the results of one process"), {
    skip_without_mpi()
    expect_one_process_results(cases[ranks == 3 | names(cases) != "many rows"], expected, ranks)
  })
}

test_that("so do ranks that share a GPU", {
  skip_without_mpi()
  skip_without_gpu()
  chosen <- if (gpu_is_emulated()) c("an empty rank", "shares of fewer than k points", "the globe") else names(cases)
  expect_one_process_results(cases[chosen], expected, 3, list(zforest.device = "gpu"))
})

test_that("and ranks whose shares run in pieces", {
  skip_without_mpi()
  skip_without_gpu()
  settings <- list(zforest.device = "gpu", zforest.gpu_memory = 6e4)
  expect_one_process_results(cases["even ranks"], expected, 2, settings)
})

test_that("so do seeded random cases", {
  skip_without_mpi()
  random_case <- function(seed) {
    dims <- seed %% 3 + 1
    scale <- 10^(seed %% 7 - 3)
    x <- clumped_points(1500, dims, seed = seed)
    if (seed %% 4 == 0) x <- round(x * 32) / 32
    spacing <- scale * sample(c(1 / 32, runif(2) * 1500^(-1 / dims)), 1)
    mpi_case(
      (x + sample(c(0, -0.5, 1e6), 1)) * scale, list(k = sample(9, 1)), list(link_length = spacing),
      shares = rexp(4)^3, period = sample(c(NA, scale), dims, replace = TRUE)
    )
  }
  seeds <- 1:24
  cases <- lapply(stats::setNames(seeds, paste("seed", seeds)), random_case)
  expect_one_process_results(cases, withr::with_options(list(zforest.device = "cpu"), lapply(cases, run_case)), 4)
})

test_that("the cases are as hard as their names say", {
  skip_without_mpi()
  expect_identical(expected[["a chain that winds through every rank"]]$catalogue$size, 9000L)
  expect_gt(expected[["a periodic box"]]$catalogue$size[1], 500)
  expect_gt(expected[["many rows"]]$catalogue$size[1], 9e5 / 8)
})
