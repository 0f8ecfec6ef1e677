# Cosine and correlation distances.

dissimilarities <- list(
  cosine = function(x, query = x) 1 - tcrossprod(query / sqrt(rowSums(query^2)), x / sqrt(rowSums(x^2))),
  correlation = function(x, query = x) 1 - cor(t(query), t(x))
)

# The rows as ?points_algorithm defines them.
normalised <- function(x, metric) {
  in_order <- function(cells) Reduce(`+`, asplit(cells, 2))
  if (metric == "correlation") {
    x <- x - x[, 1]
    x <- x - c(in_order(x)) / ncol(x)
  }
  x / sqrt(c(in_order(x^2)))
}

for (metric in names(dissimilarities)) {
  for (dims in c(4, 21)) {
    test_on_devices(paste("every function measures 1 less the", metric, "in", dims, "columns"), {
      set.seed(dims)
      x <- matrix(rnorm(300 * dims, 0.5), 300) * rexp(300)
      query <- matrix(rnorm(9 * dims), 9)
      all <- dissimilarities[[metric]](x) + diag(Inf, 300)
      nearest <- zknn(x, 4, metric = metric, shape = "wide")
      expect_identical(nearest$to, t(apply(all, 1, order))[, 1:4])
      expect_equal(nearest$dist, t(apply(all, 1, sort))[, 1:4])
      expect_identical(nearest$dist[, 1], apply(brute_squares(normalised(x, metric)) + diag(Inf, 300), 1, min) / 2)
      expect_equal(kth_distance(x, 1, query, metric = metric), apply(dissimilarities[[metric]](x, query), 1, min))

      radius <- mean(sort(nearest$dist[, 2])[c(150, 160)])
      expect_identical(zcount(x, radius, metric = metric), as.integer(rowSums(all <= radius)))
      expect_equal(sort(zradius(x, radius, metric = metric)$dist), sort(all[all <= radius]))
      near <- sum(all <= radius) / 2
      expect_equal(pair_counts(x, c(0, radius, 2), metric = metric)$pairs, c(near, choose(300, 2) - near))
      expect_rows(zfof(x, radius, metric = metric), canonical_groups(brute_components(all <= radius)))
      expect_identical(zdbscan(x, radius, 3, metric = metric)$core, rowSums(all <= radius) >= 2)
      tree <- as.hclust(zmst(x, metric = metric))
      expect_equal(tree$height, hclust(as.dist(all), "single")$height)
      expect_identical(tree$dist.method, metric)
      weights <- nearest$dist^-2
      expect_equal(
        zlocal(x, x[, 1], k = 4, kernel = "inverse", metric = metric)$value_mean,
        rowSums(weights * x[c(nearest$to), 1]) / rowSums(weights)
      )
    })
  }
}

test_on_devices("a row's scale changes nothing, however extreme, and its offset no correlation", {
  x <- round(random_points(40, 12) * 64)
  scales <- 2^sample(c(-1000, -500, 0, 500, 1000), 40, TRUE)
  for (metric in names(dissimilarities)) {
    expect_identical(zknn(x * scales, 3, metric = metric), zknn(x, 3, metric = metric))
  }
  expect_identical(zknn(x + 1e12, 3, metric = "correlation"), zknn(x, 3, metric = "correlation"))
  expect_identical(zknn(rbind(1:3, -(1:3), 2 * 1:3), 2, metric = "cosine")$dist[1:2], c(0, 2))
})

test_on_devices("a row without a direction is an error that names it", {
  x <- random_points(300, 10)
  x[c(2, 8), ] <- c(NA, 0.1)
  x[c(7, 9), ] <- 0
  expect_input_error(zknn(x, metric = "cosine"), "NA in row 2")
  expect_input_error(zfof(x, 0.1, metric = "cosine", na = "omit"), "Row 7 of `x` is all zeros.*2 rows")
  expect_input_error(zknn(x[10:20, ], 1, x[c(1, 8), ], metric = "correlation"), "Row 2 of `query` is constant")
  expect_input_error(ztree(as.data.frame(x[-2, 1:3]), metric = "correlation"), "Row 6 of `x` is constant")
})

test_that("a metric is refused where it has no meaning", {
  x <- random_points(9, 2)
  expect_input_error(zknn(x, metric = "cosine", period = 1), "cannot be used with `period`")
  expect_input_error(zknn(x, metric = "cosine", lonlat = TRUE), "longitude")
  expect_input_error(zknn(1:9, metric = "correlation"), "at least 2 columns")
  expect_input_error(zknn(x, metric = "manhattan"), "`metric` must be one of")
  skip_if_not_installed("units")
  expect_input_error(zcount(x, units::as_units(1, "m"), metric = "cosine"), "distance has none")
})

test_on_devices("trees and groups keep their metric", {
  x <- clumped_points(200, 10) - 0.5
  tree <- ztree(x, metric = "cosine")
  expect_output(print(tree), "in 10-D, by cosine distance")
  expect_identical(zknn(tree, 2, x[1:5, ] * 3)$to, zknn(x, 2, x[1:5, ] * 3, metric = "cosine")$to)
  expect_input_error(zknn(tree, metric = "euclidean"), "`metric` differs")
  groups <- zfof(x, 0.01, metric = "cosine")
  expect_identical(predict(groups, 4 * x), groups$group)
  expect_equal(fof_groups(groups)$x1[1], mean(x[groups$group == 1, 1]))
  tree$points$metric <- "city block"
  expect_input_error(zknn(tree), "damaged")
})

test_on_devices("a tree and groups saved in format 2 still open", {
  saved <- readRDS(test_path("fixtures", "spatial-format-2.rds"))
  x <- as.matrix(USArrests)
  expect_identical(saved$tree$format, 2L)
  expect_identical(zknn(saved$tree, 2), zknn(x, 2, metric = "correlation"))
  expect_identical(predict(saved$groups, 2 * x), zfof(x, 0.002, metric = "cosine")$group)
  expect_identical(saved$shared, shared_neighbours(zknn(x, 3)))
})

test_that("a sparse matrix is searched as its dense form, if that fits", {
  skip_if_not_installed("Matrix")
  x <- cbind(1, (random_points(60, 30) > 0.8) * 3)
  expect_identical(zknn(Matrix::Matrix(x, sparse = TRUE), 3, metric = "cosine"), zknn(x, 3, metric = "cosine"))
  vast <- methods::new("dgCMatrix", Dim = c(1000000000L, 4000L), p = integer(4001))
  expect_error(zknn(vast, metric = "cosine"), "zeros too", class = "zforest_memory_error")
})
