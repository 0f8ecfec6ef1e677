# Inputs that break trees, grids and single precision.

lattice_points <- function(side) unname(as.matrix(expand.grid(1:side, 1:side, 1:side))) + 0

# Every function that applies, against brute force.
expect_all_exact <- function(x, radius, k = 6, period = NULL) {
  pairs <- brute_pairs(x, period = period)
  near <- renumber_rows(pairs[pairs$dist <= radius, -3L])
  expect_rows(zknn(x, k, period = period), renumber_rows(pairs[pairs$rank <= k, ]))
  expect_identical(kth_distance(ztree(x, period = period), k), pairs$dist[pairs$rank == k])
  groups <- zfof(x, radius, period = period)
  expect_rows(groups, brute_fof(x, radius, period))
  expect_identical(predict(groups, x), groups$group)
  expect_identical(fof_groups(groups)$size, tabulate(groups$group))
  expect_identical(fof_sweep(x, radius, period = period)$groups, max(groups$group))
  expect_rows(zradius(x, radius, period = period), near)
  expect_identical(zcount(x, radius, period = period), tabulate(near$from, NROW(x)))
  expect_identical(pair_counts(x, c(-1, radius), period = period)$pairs, nrow(near) / 2)
  expect_rows(zdbscan(x, radius, 4, period = period), brute_dbscan(x, radius, 4, period))
  expect_rows(zmst(x, period = period), brute_mst(x, period))
}

test_on_devices("identical points are each other's neighbours in row order", {
  n <- as.integer(test_size(1e5, 3000))
  x <- matrix(0.25, n, 3)
  found <- zknn(x, 3, shape = "wide")
  expect_identical(found$to[1:4, ], rbind(2:4, c(1L, 3:4), c(1:2, 4L), 1:3))
  expect_true(all(t(found$to[-(1:3), ]) == 1:3) && all(found$dist == 0))
  expect_identical(zfof(x, 0)$size, rep(n, n))
  expect_identical(zcount(x, 0), rep(n - 1L, n))
  expect_identical(pair_counts(x, c(-1, 0, 1))$pairs, c(choose(n, 2), 0))
  expect_true(all(zdbscan(x, 0, n)$core))
  expect_rows(zmst(x), data.frame(from = 1L, to = 2:n, dist = 0))
})

test_on_devices("rounded values are exact", {
  x <- round(random_points(test_size(3e5, 5000), 1), 3)
  expect_sampled_knn(x, 16)
  expect_rows(zfof(x, 0.0005), canonical_groups(x))
  expect_identical(zcount(x, 0, self = TRUE), canonical_groups(x)$size)
  expect_identical(zdbscan(x, 0, 1)$group, canonical_groups(x)$group)
  expect_identical(sum(zmst(x)$dist > 0), length(unique(c(x))) - 1L)
  expect_all_exact(round(random_points(300, 2), 1), 0.1)
})

test_on_devices("points that are all within the length make one group", {
  n <- as.integer(test_size(7e4, 3000))
  x <- random_points(n)
  expect_identical(zfof(x, 2)$size, rep(n, n))
  expect_identical(zdbscan(x, 2)$size, rep(n, n))
  expect_identical(zcount(x, 2, self = TRUE), rep(n, n))
})

test_on_devices("a lattice gives distinct neighbours, with ties by row", {
  x <- lattice_points(test_size(20, 10))
  expect_sampled_knn(x, 40, rows = c(112, 555))
  expect_false(any(apply(zknn(x, 40, shape = "wide")$to, 1L, anyDuplicated) > 0))
  expect_all_exact(lattice_points(6), sqrt(2), k = 40)
  expect_all_exact(lattice_points(6), 1, k = 40, period = 6)
})

test_on_devices("a distance equal to the length links", {
  expect_true(all(zfof(lattice_points(test_size(20, 10)), 1)$group == 1L))
  chain <- matrix(1:500, 500, 3)
  expect_identical(zfof(chain, sqrt(3))$size, rep(500L, 500))
  expect_identical(zfof(chain, sqrt(3) * (1 - 2^-52))$size, rep(1L, 500))
  expect_all_exact(chain[1:200, ], sqrt(3))
})

test_on_devices("small differences on large coordinates are exact", {
  expect_all_exact(1e9 + random_points(300) * 1e-3, 1e-4)
  utm <- sweep(round(random_points(300), 2), 2L, c(513450, 5402650, 296), "+")
  expect_all_exact(utm, 0.1)
})

test_on_devices("far outliers and spacings that keep halving are exact", {
  expect_all_exact(rbind(random_points(300), 1e30), 0.1)
  expect_sampled_knn(rbind(random_points(test_size(5e4, 2000)), 1e30), 8)
  expect_all_exact(2^-(0:500), 2^-250)
  expect_all_exact(cbind(2^-(0:250), -2^-(250:0)), 2^-100)
})

test_on_devices("sizes around powers of two are exact", {
  for (n in c(outer(-1:1, 2^(5:test_size(8, 6)), "+"))) expect_all_exact(random_points(n, seed = n), 0.2, k = n - 1)
})

test_on_devices("lines and planes are exact", {
  along <- random_points(300, 2)
  expect_all_exact(cbind(along[, 1], 2 * along[, 1], -along[, 1]), 0.01)
  expect_all_exact(cbind(7, along), 0.05)
})

test_on_devices("scaling by a power of two changes only the unit", {
  x <- clumped_points(300) - 0.5
  scaled_dist <- function(result, scale) transform(as.data.frame(result), dist = dist * scale)
  for (scale in 2^c(660, -660)) {
    expect_rows(zknn(x * scale, 5), scaled_dist(zknn(x, 5), scale))
    expect_rows(zknn(x * scale, 5, period = scale), scaled_dist(zknn(x, 5, period = 1), scale))
    expect_rows(zradius(x * scale, 0.05 * scale), scaled_dist(zradius(x, 0.05), scale))
    expect_rows(zmst(x * scale), scaled_dist(zmst(x), scale))
    expect_rows(zfof(x * scale, 0.05 * scale), brute_fof(x, 0.05))
    expect_rows(zdbscan(x * scale, 0.05 * scale), brute_dbscan(x, 0.05, 5))
    expect_identical(zcount(x * scale, 0.05 * scale), zcount(x, 0.05))
    expect_identical(pair_counts(x * scale, 0:3 / 8 * scale)$pairs, pair_counts(x, 0:3 / 8)$pairs)
  }
  expect_input_error(zknn(c(0, 2^-1000, 2^-999, 2^1000)), "spread too widely")
})

test_on_devices("negative zero is zero", {
  x <- round(random_points(300) * 2 - 1)
  expect_true(any(1 / x == -Inf))
  expect_identical(zknn(x, 20), zknn(x + 0, 20))
  expect_all_exact(x, 0)
})

test_on_devices("points outside a periodic box are wrapped, and count once", {
  x <- c(10, -1e-17, 35, 9.5, 0.25)
  expect_equal(zknn(x, 4, period = 10, shape = "wide")$dist[1, ], c(0, 0.25, 0.5, 5))
  expect_identical(zcount(x, 100, period = 10, images = "nearest"), rep(4L, 5))
  few <- random_points(40, 2) * 8 - 4
  at_nearest_images(expect_all_exact(few, 0.6, k = 39, period = 1))
  at_nearest_images(expect_all_exact(few, 0.3, k = 39, period = c(0.5, NA)))
})

test_on_devices("no rows and one row give the usual columns", {
  x <- random_points(5)
  none <- x[0, ]
  one <- x[1, , drop = FALSE]
  links <- data.frame(from = integer(), to = integer(), rank = integer(), dist = double())
  expect_rows(zknn(none, 3), links)
  expect_rows(zknn(x, 9, none), links)
  expect_identical(dim(zknn(x, 3, none, shape = "wide")$dist), c(0L, 3L))
  expect_identical(kth_distance(x, 3, none), double())
  expect_rows(zknn(one, self = TRUE), data.frame(from = 1L, to = 1L, rank = 1L, dist = 0))
  expect_rows(zfof(none, 1), data.frame(group = integer(), size = integer()))
  expect_rows(zfof(one, 1), data.frame(group = 1L, size = 1L))
  expect_rows(zdbscan(one, 1, 1), data.frame(group = 1L, size = 1L, core = TRUE))
  expect_named(zdbscan(none, 1), c("group", "size", "core"))
  expect_identical(zcount(none, 1, x), integer(5))
  expect_identical(zcount(x, 1, none), integer())
  expect_rows(zradius(none, 1, x), links[-3L])
  for (few in list(none, one)) {
    expect_rows(zradius(few, 1), links[-3L])
    expect_rows(zmst(few), links[-3L])
    expect_identical(pair_counts(few, 0:2)$pairs, c(0, 0))
    expect_identical(fof_sweep(few, 1)$largest, nrow(few))
    expect_identical(fof_groups(zfof(few, 1))$size, rep(1L, nrow(few)))
  }
})

test_on_devices("a result that is too large is refused with the ways out", {
  x <- random_points(5e4, 1)
  expect_error(zknn(x, 49999), "wide.*kth_distance", class = "zforest_error")
  expect_error(zradius(x, 2), "zcount", class = "zforest_error")
})
