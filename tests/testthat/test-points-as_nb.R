test_that("as_nb() equals spdep's own neighbour lists", {
  skip_if_not_installed("spdep")
  x <- clumped_points(200, 2)
  expect_same_nb <- function(found, peer) {
    expect_s3_class(found, "nb")
    expect_identical(lapply(found, c), lapply(peer, as.integer))
    expect_identical(attr(found, "sym"), spdep::is.symmetric.nb(peer, force = TRUE))
  }
  expect_same_nb(as_nb(zknn(x, 4)), spdep::knn2nb(spdep::knearneigh(x, 4)))
  expect_same_nb(as_nb(zknn(x, 4, shape = "wide")), spdep::knn2nb(spdep::knearneigh(x, 4)))
  expect_same_nb(as_nb(zradius(x, 0.03)), spdep::dnearneigh(x, 0, 0.03))
  expect_identical(spdep::n.comp.nb(as_nb(zradius(x, 0.03)))$nc, max(zfof(x, 0.03)$group))
  expect_gt(spdep::moran.test(x[, 1], spdep::nb2listw(as_nb(zknn(x, 4))))$estimate[[1]], 0.9)
})

test_that("as_nb() marks points without neighbours, and needs one set of points", {
  x <- c(0, 1, NA, 3, 50)
  expect_identical(lapply(as_nb(zradius(x, 2, na = "omit")), c), list(2L, c(1L, 4L), 0L, 2L, 0L))
  expect_identical(lapply(as_nb(zmst(x, na = "omit")), c), list(2L, c(1L, 4L), 0L, c(2L, 5L), 4L))
  expect_input_error(as_nb(zknn(1:3, 1, 1:3)), "without `query`")
  expect_input_error(as_nb(zfof(1:3, 1)), "`zknn\\(\\)` or `zradius\\(\\)`")
})

test_that("a filtered list converts once it is told the number of points", {
  pairs <- zknn(c(0, 1, 3, 50))
  near <- pairs[pairs$dist < 5, ]
  expect_input_error(as_nb(near), "give `n`")
  expect_input_error(as_nb(near, n = 2), "at most `n`")
  expect_identical(lapply(as_nb(near, n = 4), c), list(2L, 1L, 2L, 0L))
  labelled <- data.frame(from = factor(c(4, 2)), to = c("2", "4"), dist = 1)
  expect_identical(lapply(as_nb(labelled, n = 4), c), list(0L, 4L, 0L, 2L))
  for (row in c(0, 1.5, NA)) expect_input_error(as_nb(data.frame(from = row, to = 1, dist = 1), 4), "row numbers")
})

test_that("as_sparse() holds the distances, zeros included", {
  skip_if_not_installed("Matrix")
  x <- round(clumped_points(80, 2), 1)
  dist <- sqrt(brute_squares(x, x[1:30, ]))
  sparse <- as_sparse(zradius(x, 0.25, x[1:30, ]))
  expect_s4_class(sparse, "dgCMatrix")
  expect_identical(as.matrix(sparse), dist * (dist <= 0.25))
  expect_length(sparse@x, sum(dist <= 0.25))
  expect_identical(as_sparse(zknn(x, 3, max_dist = 0.1, shape = "wide")), as_sparse(zknn(x, 3, max_dist = 0.1)))
})

test_that("long results are igraph edge lists", {
  skip_if_not_installed("igraph")
  x <- clumped_points(300)
  graph <- igraph::graph_from_data_frame(zradius(x, 0.05), vertices = seq_len(300))
  expect_rows(zfof(x, 0.05), canonical_groups(unname(igraph::components(graph)$membership)))
  nearest <- zknn(x, 2)
  expect_identical(igraph::E(igraph::graph_from_data_frame(nearest))$dist, nearest$dist)
})
