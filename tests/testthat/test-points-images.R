# `images`, `vectors` and `half`.

test_on_devices("crystals have their coordination numbers from their primitive cells", {
  shells <- function(x, cell, radii) {
    diff(c(0L, vapply(radii, function(radius) unique(zcount(x, radius, cell = cell, images = "all")), 0L)))
  }
  atom <- matrix(0.1, 1, 3)
  expect_identical(shells(atom, 3.61 / 2 * (1 - diag(3)), 3.61 * sqrt(1:4 / 2) + 0.01), c(12L, 6L, 24L, 12L))
  bcc <- 2.87 / 2 * (1 - 2 * diag(3))
  expect_identical(shells(atom, bcc, 2.87 * sqrt(c(3, 4, 8, 11) / 4) + 0.01), c(8L, 6L, 12L, 24L))
  hexagonal <- rbind(c(1, 0, 0), c(-0.5, sqrt(0.75), 0), c(0, 0, sqrt(8 / 3)))
  pair <- rbind(c(1 / 3, 2 / 3, 1 / 4), c(2 / 3, 1 / 3, 3 / 4)) %*% hexagonal
  expect_identical(shells(pair, hexagonal, sqrt(c(1, 2, 8 / 3, 3)) + 0.01), c(12L, 6L, 2L, 18L))
  # The points of a cubic lattice within 20 of one of them, which Gauss's sphere problem lists.
  expect_identical(zcount(atom, 20, period = 1, images = "all", self = TRUE), 33401L)
})

test_on_devices("all images equal brute force, with their vectors", {
  boxes <- list(box = diag(c(0.5, 1, 0.75)), tube = rbind(NA, c(0, 0.5, 0, 0), NA, NA), ring = matrix(0.75))
  cells <- c(mild_cells[names(mild_cells) != "thin"], boxes)
  for (name in names(cells)) {
    mild <- cells[[name]]
    x <- binary_points(9, ncol(mild), digits = 3)[c(1:9, 2), , drop = FALSE]
    query <- binary_points(4, ncol(mild), seed = 2)
    cell <- if (name %in% names(boxes)) mild else sheared(mild)
    search <- function(...) zradius(x, 1.5, ..., cell = cell, images = "all", vectors = TRUE)
    for (more in list(list(), list(self = TRUE), list(query = query))) {
      found <- do.call(search, more)
      expected <- do.call(brute_images, c(list(x, 1.5, mild, 4), more))
      expect_identical(as.list(found)[1:3], expected[1:3], info = name)
      expect_identical(sorted_pairs(found), sorted_pairs(expected), info = name)
      counts <- do.call(zcount, c(list(x, 1.5, cell = cell, images = "all"), more))
      expect_identical(counts, tabulate(expected$from, length(counts)), info = name)
    }
    half <- search(half = TRUE)
    both <- list(from = c(half$from, half$to), to = c(half$to, half$from), dist = rep(half$dist, 2))
    both$vector <- rbind(half$vector, -half$vector) + 0
    expect_identical(sorted_pairs(both), sorted_pairs(search()), info = name)
    expect_true(all(half$from <= half$to))
    expect_identical(summary(half)$neighbours, summary(search())$neighbours)
  }
})

test_on_devices("pairs of images are counted by bins as they are listed", {
  cell <- mild_cells$triclinic * 1.1
  x <- random_points(12)
  y <- random_points(5, seed = 2)
  breaks <- c(-1, 0:5 / 2)
  binned <- function(pairs, values) unname(vapply(split(values, cut(pairs$dist, breaks)), sum, 0))
  own <- zradius(x, 2.5, cell = cell, images = "all", half = TRUE, vectors = TRUE)
  counts <- pair_counts(x, breaks, cell = cell, images = "all", weights = 1:12)
  expect_identical(counts$pairs, binned(own, rep(1, nrow(own))))
  expect_identical(counts$weight, binned(own, own$from * own$to))
  crossed <- zradius(x, 2.5, y, cell = cell, images = "all")
  counts <- pair_counts(x, breaks, y, cell = cell, images = "all", weights = 1:12, y_weights = 5:1)
  expect_identical(counts$weight, binned(crossed, (6 - crossed$from) * crossed$to))
  for (images in c("nearest", "all")) {
    own <- zradius(x, 2.5, cell = cell, images = images, half = TRUE, vectors = TRUE)
    across <- sqrt(rowSums(own$vector[, 1:2]^2))
    counts <- pair_counts(x, c(0.01, 0.4, 1.2), depth_breaks = c(0.01, 0.3, 2), cell = cell, images = images)
    in_bin <- function(lower, upper, depth_lower, depth_upper) {
      sum(across > lower & across <= upper & abs(own$vector[, 3]) > depth_lower & abs(own$vector[, 3]) <= depth_upper)
    }
    expect_equal(counts$pairs, mapply(in_bin, counts$lower, counts$upper, counts$depth_lower, counts$depth_upper))
  }
})

test_on_devices("a pair at exactly the radius is found from both ends or from neither", {
  cell <- 3.61 / 2 * (1 - diag(3))
  x <- rbind(0.3, 0.3 + 3.61 / 4, c(1.1, 0.7, 0.2))
  for (radius in unique(zradius(x, 5, cell = cell, images = "all")$dist)[1:12]) {
    pairs <- zradius(x, radius, cell = cell, images = "all")
    expect_identical(table(pairs$from, pairs$to), t(table(pairs$from, pairs$to)))
  }
})

test_on_devices("all images work with groups, a radius for each, omitted rows and a tree", {
  x <- binary_points(12)
  search <- function(x, radius, ...) zcount(x, radius, ..., cell = mild_cells$bcc, images = "all")
  group <- rep(1:3, 4)
  expect_identical(search(x, 2, by = group), unsplit(lapply(1:3, function(g) search(x[group == g, ], 2)), group))
  expect_identical(search(x, group), mapply(function(i, radius) search(x, radius)[i], 1:12, group))
  expect_identical(search(rbind(NA, x), 2, na = "omit"), c(NA, search(x, 2)))
  expect_identical(search(ztree(x, cell = mild_cells$bcc), 2), search(x, 2))
  expect_identical(search(x[0, ], 2, x), integer(12))
  expect_identical(zradius(x, 1, images = "all"), zradius(x, 1))
})

test_that("all images give the same result in pieces", {
  skip_without_gpu()
  withr::local_options(zforest.device = "gpu")
  x <- random_points(test_size(3000, 150))
  cell <- mild_cells$thin
  search <- function() zradius(x, 0.1, cell = cell, images = "all", half = TRUE, vectors = TRUE, self = TRUE)
  expected <- withr::with_options(list(zforest.device = "cpu"), search())
  withr::local_options(zforest.gpu_memory = 300 * nrow(x))
  expect_true(identical(search(), expected))
})

test_on_devices("vectors over distances are the gradients of an energy", {
  set.seed(1)
  cell <- matrix(c(2, 0.1, 0, 2.7, 1.8, 0.2, -0.4, 0.9, 2.2), 3, byrow = TRUE)
  x <- matrix(runif(15, 0, 3), 5)
  for (images in c("nearest", "all")) {
    pairs_at <- function(x) zradius(x, 3, cell = cell, images = images, half = TRUE, vectors = TRUE)
    # It falls smoothly to 0 at the radius.
    energy <- function(x) sum((3 - pairs_at(x)$dist)^3)
    pairs <- pairs_at(x)
    slope <- -3 * (3 - pairs$dist)^2 * pairs$vector / pairs$dist
    gradient <- rowsum(rbind(slope, -slope), c(pairs$to, pairs$from))
    nudged <- function(at, by) energy(replace(x, at, x[at] + by))
    differences <- vapply(1:15, function(at) (nudged(at, 1e-6) - nudged(at, -1e-6)) / 2e-6, 0)
    expect_equal(c(gradient), differences, tolerance = 1e-6)
  }
})

test_on_devices("vectors lead to the nearest image, and are as long as the distance", {
  x <- data.frame(a = c(0.5, 9, NA, 5.5), b = c(1, 1, 0, 1))
  nearest <- zknn(x, 2, period = c(10, NA), vectors = TRUE, na = "omit")
  expect_identical(nearest$vector, cbind(a = c(-1.5, 5, 1.5, -3.5, 3.5, -5), b = 0))
  expect_identical(zknn(x[1:2, ], 1, c(2, 3), vectors = TRUE)$vector, cbind(a = -1.5, b = -2))
  spaces <- list(list(), list(period = 0.7), list(cell = mild_cells$fcc * 0.7), list(by = rep(1:2, 30), period = 0.9))
  for (space in spaces) {
    x <- list(random_points(60), vectors = TRUE)
    found <- list(
      do.call(zknn, c(x, k = 25, space)), do.call(zknn, c(x, k = 9, max_dist = 0.2, space)),
      do.call(zradius, c(x, radius = 0.6, images = "nearest", space))
    )
    for (pairs in found) expect_identical(sqrt(Reduce(`+`, as.data.frame(pairs$vector^2))), pairs$dist)
  }
  wide <- random_points(40, 12)
  pairs <- zradius(wide, 1.1, vectors = TRUE, half = TRUE)
  expect_identical(unname(pairs$vector), wide[pairs$to, ] - wide[pairs$from, ])
  expect_identical(dim(zradius(wide, 0, vectors = TRUE)$vector), c(0L, 12L))
})

test_on_devices("half a list is the pairs that lead to later rows, and makes the same graph", {
  x <- round(clumped_points(150), 1)
  for (self in c(FALSE, TRUE)) {
    whole <- zradius(x, 0.2, self = self, period = 1)
    half <- zradius(x, 0.2, self = self, period = 1, half = TRUE)
    expect_rows(half, renumber_rows(as.data.frame(whole)[whole$from <= whole$to, ]))
    expect_equal(as_nb(half), as_nb(whole), ignore_attr = "call")
    expect_identical(summary(half)$neighbours, summary(whole)$neighbours)
  }
  expect_match(headline(half), "each pair once")
  skip_if_not_installed("igraph")
  expect_identical(igraph::as_edgelist(as_igraph(half)), igraph::as_edgelist(as_igraph(whole)))
})

test_that("going past half the period warns, unless `images` is given", {
  x <- random_points(9)
  calls <- list(zradius, zcount, function(x, radius, ...) pair_counts(x, c(0, radius), ...))
  for (call in calls) {
    expect_warning(call(x, 0.51, period = c(2, 1, NA)), "half the period \\(0.5\\)", class = "zforest_warning")
    expect_warning(call(x, 0.6, cell = sheared(mild_cells$fcc)), "half the cell \\(0.53")
    expect_no_warning(call(x, 0.5, period = 1))
    expect_no_warning(call(x, 9, period = 1, images = "nearest"))
    expect_no_warning(call(x, Inf))
    expect_input_error(call(x, Inf, period = 1, images = "all"), "must be finite")
    for (radius in c(1e4, 1e300)) {
      expect_error(call(x, radius, period = 1, images = "all"), "so many cells", class = "zforest_memory_error")
    }
  }
  expect_warning(pair_counts(x, 0:1 / 4, depth_breaks = 0:1, period = 1), "half the period")
  expect_no_warning(pair_counts(x, 0:1 / 2, depth_breaks = 0:1, period = c(1, 1, 2)))
})

test_that("what has no half, vector or single link is refused", {
  x <- random_points(9, 2)
  expect_input_error(zradius(x, 1, x, half = TRUE), "with `query`")
  expect_input_error(zradius(x, 1:9, half = TRUE), "a radius for each")
  expect_input_error(zradius(x, 1, vectors = TRUE, lonlat = TRUE), "longitude")
  expect_input_error(zknn(x, vectors = TRUE, metric = "cosine"), "cosine")
  expect_input_error(zknn(x, vectors = TRUE, shape = "wide"), "wide")
  expect_input_error(zradius(x, 1, images = "some"), "`images`")
  expect_input_error(as_nb(zradius(x, 0.9, period = 1, images = "all")), "several periodic images")
  expect_s3_class(as_nb(zradius(x, 0.4, period = 1, images = "all")), "nb")
})
