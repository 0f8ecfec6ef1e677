# What follows a search: shared neighbours, igraph and uwot.

brute_shared <- function(nearest, n, min_share = 0) {
  around <- lapply(seq_len(n), function(i) union(i, nearest$to[nearest$from == i]))
  pairs <- unique(data.frame(from = pmin(nearest$from, nearest$to), to = pmax(nearest$from, nearest$to)))
  pairs <- pairs[pairs$from < pairs$to, ]
  pairs$share <- as.double(Map(around[pairs$from], around[pairs$to], f = function(a, b) {
    length(intersect(a, b)) / length(union(a, b))
  }))
  pairs <- pairs[pairs$share >= min_share, ]
  renumber_rows(pairs[order(pairs$from, pairs$to), ])
}

# Three clumps in 12 columns, and the clump of each row.
three_clumps <- function() {
  set.seed(1)
  kind <- rep(1:3, c(150, 100, 50))
  list(x = matrix(rnorm(3600), 300, dimnames = list(paste0("cell", 1:300))) + 8 * diag(12)[kind, ], kind = kind)
}

test_on_devices("shares are the Jaccard overlaps of the neighbourhoods", {
  x <- replace(round(clumped_points(256, 2), 2), 5, NA)
  searches <- list(list(k = 6), list(k = 6, self = TRUE), list(k = 40, max_dist = 0.05), list(k = 1, self = TRUE))
  for (settings in searches) {
    long <- do.call(zknn, c(list(x, na = "omit"), settings))
    expect_rows(shared_neighbours(long), brute_shared(long, 256))
    wide <- do.call(zknn, c(list(x, na = "omit", shape = "wide"), settings))
    expect_rows(shared_neighbours(wide, 0.4), brute_shared(long, 256, 0.4))
  }
  expect_identical(nrow(shared_neighbours(zknn(x[0, ]))), 0L)
})

test_that("shared neighbours print, summarise and plot", {
  shared <- shared_neighbours(zknn(c(1, 2, 3, 10, 11, 50), 1), min_share = 0.5)
  expect_rows(shared, data.frame(from = c(1L, 4L), to = c(2L, 5L), share = 1))
  expect_output(print(shared), "Overlaps of the 1 nearest neighbour of 6 points")
  expect_identical(summary(shared)[c("pairs", "isolated")], list(pairs = 2L, isolated = 2L))
  withr::local_pdf(NULL)
  expect_identical(plot(shared), shared)
})

test_that("other results, and damaged ones, are refused", {
  x <- random_points(20)
  expect_input_error(shared_neighbours(zknn(x, 2, x)), "without `query`")
  expect_input_error(shared_neighbours(zradius(x, 0.2)), "result of `zknn")
  expect_input_error(shared_neighbours(zknn(x), 2), "min_share")
  for (to in list(rep(21L, 20), rep(0L, 20), rep(1, 20), 1:3)) {
    expect_input_error(shared_neighbours(damage_column(zknn(x), "to", to)), "damaged")
  }
  expect_input_error(as_igraph(zknn(x, 2, x)), "without `query`")
  expect_input_error(as_nn(zknn(x, 5, max_dist = 0.1)), "some are missing")
  expect_input_error(as_nn(zknn(replace(x, 1, NA), shape = "wide", na = "omit")), "some are missing")
})

test_that("a graph has a vertex for each row, and each list's pairs", {
  skip_if_not_installed("igraph")
  x <- data.frame(at = c(1, 2, NA, 4, 20), row.names = letters[1:5])
  edges_of <- function(result, ...) igraph::as_data_frame(as_igraph(result, ...))
  within <- as_igraph(zradius(x, 2, na = "omit"))
  expect_identical(igraph::degree(within), c(a = 1, b = 2, c = 0, d = 1, e = 0))
  expect_false(igraph::is_directed(within))
  nearest <- data.frame(from = c("a", "b", "d", "e"), to = c("b", "a", "b", "d"), dist = c(1, 1, 2, 16))
  expect_identical(edges_of(zknn(x, na = "omit")), nearest)
  expect_identical(edges_of(zknn(ztree(x, na = "omit"), shape = "wide")), nearest)
  spanning <- data.frame(from = c("a", "b", "d"), to = c("b", "d", "e"), dist = c(1, 2, 16))
  expect_identical(edges_of(zmst(x, na = "omit")), spanning)
  expect_identical(edges_of(zmst(as.matrix(x), na = "omit")), spanning)
  shared <- shared_neighbours(zknn(x, na = "omit"))
  expect_identical(edges_of(shared)$weight, shared$share)
  expect_equal(edges_of(shared[shared$share == 1, ], n = 5), data.frame(from = 1, to = 2, share = 1, weight = 1))
  either_way <- data.frame(from = c(3, 1), to = c(2, 2), share = c(0.5, 0.25))
  expect_equal(edges_of(either_way, n = 3)[1:3], data.frame(from = 2:1, to = 3:2, share = either_way$share))
  expect_equal(igraph::vcount(as_igraph(zradius(1:3, 0))), 3)
})

test_that("Leiden's method finds the clumps in the graph of shared neighbours", {
  skip_if_not_installed("igraph")
  clumps <- three_clumps()
  graph <- as_igraph(shared_neighbours(zknn(clumps$x, 20)))
  found <- igraph::membership(igraph::cluster_leiden(graph, "modularity", resolution = 0.2))
  expect_identical(names(found), rownames(clumps$x))
  expect_equal(igraph::compare(found, clumps$kind, "adjusted.rand"), 1)
})

test_that("as_nn() puts each point first, once", {
  x <- three_clumps()$x
  nn <- as_nn(zknn(x, 4))
  expect_identical(nn$idx, t(apply(as.matrix(dist(x)), 1, order))[, 1:5])
  expect_equal(nn$dist, t(apply(as.matrix(dist(x)), 1, sort))[, 1:5])
  expect_identical(as_nn(zknn(x, 5, self = TRUE, shape = "wide")), nn)
  expect_identical(as_nn(zknn(x, 5, x[7:9, ]))$idx, nn$idx[7:9, ])
})

test_that("uwot makes the same graph of our neighbours as of its own exact ones, and places new points", {
  skip_if_not_installed("uwot")
  skip_if_not_installed("FNN")
  clumps <- three_clumps()
  embed <- function(...) uwot::umap(clumps$x, ..., n_epochs = 50, init = "random", n_threads = 1, ret_extra = "fgraph")
  ours <- embed(nn_method = as_nn(zknn(clumps$x, 14)), ret_model = TRUE)
  expect_equal(unname(as.matrix(ours$fgraph)), unname(as.matrix(embed(n_neighbors = 15, nn_method = "fnn")$fgraph)))
  new <- clumps$x[c(1, 200, 300), ] + 0.1
  placed <- uwot::umap_transform(model = ours, nn_method = as_nn(zknn(clumps$x, 15, new)), n_threads = 1)
  expect_identical(clumps$kind[zknn(ours$embedding, 1, placed)$to], 1:3)
})
