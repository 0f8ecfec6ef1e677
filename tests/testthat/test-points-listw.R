# spdep's weights, and the row names of every list of pairs.

expect_same_listw <- function(found, peer) {
  expect_s3_class(found, "listw")
  expect_identical(found$style, peer$style)
  expect_identical(lapply(found$neighbours, c), lapply(peer$neighbours, as.integer))
  expect_equal(lapply(found$weights, as.double), lapply(peer$weights, as.double))
  # spdep loses the attributes of this one style.
  if (peer$style != "minmax") expect_equal(found$weights, peer$weights)
}

test_that("as_listw() equals spdep's weights in every style, with and without lone points", {
  skip_if_not_installed("spdep")
  x <- clumped_points(120, 2)
  nearest <- spdep::knn2nb(spdep::knearneigh(x, 4))
  cases <- list(
    list(zknn(x, 4), nearest), list(zknn(x, 4, shape = "wide"), nearest),
    list(zradius(x, 0.05), spdep::dnearneigh(x, 0, 0.05))
  )
  inverse <- function(d) 1 / d
  for (case in cases) {
    inverses <- lapply(spdep::nbdists(case[[2]], x), inverse)
    for (style in c("W", "B", "C", "U", "S", "minmax")) {
      peer <- function(...) suppressWarnings(spdep::nb2listw(case[[2]], ..., style = style, zero.policy = TRUE))
      expect_same_listw(as_listw(case[[1]], style = style), peer())
      expect_same_listw(as_listw(case[[1]], inverse, style), peer(inverses))
    }
  }
  ours <- as_listw(zknn(x, 4), inverse)
  theirs <- spdep::nb2listw(nearest, lapply(spdep::nbdists(nearest, x), inverse))
  expect_equal(spdep::moran.test(x[, 1], ours)$estimate, spdep::moran.test(x[, 1], theirs)$estimate)
  expect_output(print(ours), "Weights style: W")
})

test_that("omitted rows and short lists keep their places", {
  skip_if_not_installed("spdep")
  x <- c(0, 1, NA, 3, 50)
  lag_of <- function(...) spdep::lag.listw(as_listw(..., weight = function(d) 1 / d), 1:5 + 0, zero.policy = TRUE)
  expected <- c(2, (1 + 4 / 2) / 1.5, 0, 2, 0)
  expect_equal(lag_of(zradius(x, 2, na = "omit")), expected)
  for (shape in c("long", "wide")) expect_equal(lag_of(zknn(x, 3, max_dist = 2, shape = shape, na = "omit")), expected)
  tree <- zmst(x, na = "omit")
  expect_equal(lag_of(tree[tree$dist < 9, ], n = 5), c(2, 4, 0, 0, 0))
  expect_equal(lag_of(tree)[5], 4)
  shared <- shared_neighbours(zknn(random_points(30), 4))
  expect_equal(spdep::listw2mat(as_listw(shared, identity, "B")), as.matrix(as_sparse(shared)), ignore_attr = TRUE)
})

test_that("weights that cannot be used are refused with their cause", {
  pairs <- zknn(c(1, 5, 5, 9))
  expect_input_error(as_listw(pairs, function(d) 1 / d), "Inf for rows 2 and 3, at distance 0. They are at the same")
  expect_input_error(as_listw(zknn(1:3, 2, self = TRUE), function(d) 1 / d), "without `self`")
  expect_input_error(as_listw(pairs, function(d) 1 - d), "-3 for rows 1 and 2")
  expect_input_error(as_listw(pairs, function(d) 1), "each of the 4 pairs")
  expect_input_error(as_listw(pairs, function(d) 0 * d), "0 for every pair")
  expect_input_error(as_listw(pairs, pairs$dist), "function of distance")
  expect_input_error(as_listw(pairs, style = "Z"), "`style`")
  expect_input_error(as_listw(zknn(1:3, 1, 1:3)), "without `query`")
  expect_input_error(as_listw(zradius(1:3, 0.5)), "No point has a neighbour")
})

test_that("row names carry over from every kind of input and every list of pairs", {
  for (package in c("sf", "igraph", "Matrix")) skip_if_not_installed(package)
  table <- data.frame(x = c(1, 2, 4, 8, 9), y = 0, row.names = letters[1:5])
  simple <- `row.names<-`(sf::st_as_sf(table, coords = 1:2), letters[1:5])
  for (x in list(table, as.matrix(table), simple, ztree(table), ztree(simple))) {
    for (result in list(zknn(x, 2), zradius(x, 1), zmst(x), shared_neighbours(zknn(x, 2)))) {
      expect_identical(igraph::V(as_igraph(result))$name, letters[1:5])
      expect_identical(attr(as_listw(result), "region.id"), letters[1:5])
      expect_identical(dimnames(as_sparse(result)), list(letters[1:5], letters[1:5]))
      expect_identical(attr(as_nb(result), "region.id"), as.character(1:5))
    }
    expect_identical(rownames(as_nn(zknn(x, 2))$idx), letters[1:5])
  }
  expect_identical(dimnames(as_sparse(zknn(table, 1, table[4:5, ]))), list(c("d", "e"), NULL))
  expect_identical(attr(as_listw(zknn(rbind(a = 1, a = 2))), "region.id"), c("1", "2"))
})

test_that("small groups and a radius for each point give their own pairs", {
  skip_if_not_installed("igraph")
  x <- c(0, 1, 2, 4, 7, 8)
  by <- c(1, 2, 1, 1, 2, 3)
  for (shape in c("long", "wide")) {
    weights <- as_listw(zknn(x, 2, by = by, shape = shape), identity, "B")$weights
    expect_identical(lapply(weights, c), list(c(2, 4), 6, c(2, 2), c(4, 2), 6, NULL))
  }
  expect_equal(igraph::components(as_igraph(zmst(x, by = by)))$membership, by)
  expect_input_error(as_nn(zknn(x, 2, by = by)), "too small")
  reach <- as_igraph(zradius(x, c(0, 0, 0, 2, 0, 0)))
  expect_true(igraph::is_directed(reach))
  expect_equal(igraph::as_edgelist(reach), cbind(4, 3))
})
