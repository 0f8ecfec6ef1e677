# The GPU compares distances in single precision first. These inputs have their order decided by digits that floats
# lack, or lie outside the range of floats, so a margin that is too narrow anywhere changes a result.

lattice_points <- function(n, dims, step) {
  side <- ceiling(n^(1 / dims))
  step * (arrayInd(sample.int(side^dims, n), rep(side, dims)) - 1)
}

# Moves each coordinate by 1e-12 to 1e-6 of `size`.
shake <- function(x, size) x + size * rnorm(length(x)) * 10^runif(length(x), -12, -6)

# Each gives `x`, and perhaps a `period`.
hostile_inputs <- list(
  "a lattice of tenths" = function(n, dims) list(x = lattice_points(n, dims, 0.1)),
  "a shaken lattice" = function(n, dims) list(x = shake(lattice_points(n, dims, 0.1), 0.1)),
  "a huge offset" = function(n, dims) list(x = 1e9 + shake(lattice_points(n, dims, 0.1), 10)),
  "columns of mixed scales" = function(n, dims) {
    list(x = lattice_points(n, dims, 0.3) * rep(10^seq(-6, 6, length.out = dims), each = n))
  },
  "tight clumps, far apart" = function(n, dims) {
    list(x = lattice_points(n %/% 12, dims, 1e3)[rep_len(seq_len(n %/% 12), n), ] + lattice_points(n, dims, 0.01))
  },
  "shells about their centres" = function(n, dims) {
    direction <- matrix(rnorm(n * dims), n)
    shell <- shake(direction / sqrt(rowSums(direction^2)), 1) * (seq_len(n) > 8)
    list(x = shell + 3 * rep_len(1:8, n))
  },
  "scales from 1e-120 to 1e120" = function(n, dims) {
    list(x = lattice_points(n, dims, 0.7) * 10^(40 * sample(-3:3, n, replace = TRUE)))
  },
  "a shaken periodic lattice" = function(n, dims) {
    period <- 0.1 * ceiling(n^(1 / dims))
    list(x = shake(lattice_points(n, dims, 0.1), 0.1) %% period, period = period)
  },
  "a clump on the corner of a box" = function(n, dims) {
    list(x = (lattice_points(n, dims, 1) - 1.5) * 2^-10 * (1 + 2^-20) + 1024, period = 1024)
  },
  "the edges of a slab" = function(n, dims) {
    x <- lattice_points(n, dims, 1e-3)
    x[, 1] <- (x[, 1] - 1.5e-3) %% 100
    list(x = shake(x, 1e-3) %% 100, period = c(100, rep(NA, dims - 1)))
  }
)

every_search <- function(x, period, radius, ...) {
  found <- list(few = zknn(x, 5, period = period, ...), many = zknn(x, 70, x[1:20, ], period = period, ...))
  found$limited <- zknn(x, 17, period = period, max_dist = radius, ...)
  found$within <- zradius(x, radius, period = period, ...)
  found$groups <- zfof(x, radius, period = period, ...)
  found$tree <- zmst(x, period = period, ...)
  found <- lapply(found, as.data.frame)
  found$counts <- zcount(x, radius, period = period, ...)
  found$pairs <- pair_counts(x, radius * c(0, 1 - 2^-30, 1, 1 + 2^-30, 2), period = period, ...)$pairs
  found
}

every_brute_search <- function(x, period, radius) {
  pairs <- brute_pairs(x, period = period)
  found <- list(few = renumber_rows(pairs[pairs$rank <= 5, ]), many = brute_knn(x, 70, x[1:20, ], period))
  found$limited <- renumber_rows(pairs[pairs$rank <= 17 & pairs$dist <= radius, ])
  within <- renumber_rows(pairs[pairs$dist <= radius, -3])
  bin <- findInterval(pairs$dist, radius * c(0, 1 - 2^-30, 1, 1 + 2^-30, 2), left.open = TRUE)
  c(found, list(
    within = within, groups = brute_fof(x, radius, period), tree = brute_mst(x, period),
    counts = tabulate(within$from, nrow(x)), pairs = tabulate(bin[pairs$from < pairs$to], 4) + 0
  ))
}

for (name in names(hostile_inputs)) {
  test_on_devices(paste("every search is exact on", name), {
    for (dims in c(3, if (match(name, names(hostile_inputs)) %% 2 == 0) 2 else 6, 10)) {
      set.seed(dims)
      input <- hostile_inputs[[name]](200, dims)
      radius <- usual_distance(input$x, 3, input$period)
      at_nearest_images(
        expect_identical(every_search(input$x, input$period, radius), every_brute_search(input$x, input$period, radius))
      )
    }
  })

  # A card gives packets only to thousands of queries. The CPU backend was just checked.
  test_that(paste("a card agrees with the CPU on", name), {
    skip_without_gpu()
    skip_if(gpu_is_emulated(), "needs a real GPU")
    for (dims in c(2:4, 6, 8, 10)) {
      set.seed(dims)
      input <- hostile_inputs[[name]](12000, dims)
      radius <- usual_distance(input$x, 3, input$period)
      search <- function(device) at_nearest_images(every_search(input$x, input$period, radius, device = device))
      found <- lapply(c("gpu", "cpu"), search)
      expect_true(identical(found[[1]], found[[2]]), label = paste(dims, "columns"))
    }
  })
}
