test_on_devices("the spanning tree equals Kruskal's, ties included", {
  for (dims in c(1, 2, 3, 8)) {
    x <- clumped_points(200, dims, seed = dims)
    expect_rows(zmst(x), brute_mst(x))
    expect_rows(zmst(round(x * 16), period = 16), brute_mst(round(x * 16), 16))
  }
})

test_on_devices("cutting the tree at any length gives the groups of zfof()", {
  x <- round(clumped_points(test_size(5000, 1000)), 2)
  tree <- zmst(x, period = 1)
  dendrogram <- as.hclust(tree)
  lengths <- c(0.5, 0, tree$dist[round(c(0.3, 0.6, 0.9) * nrow(tree))], 0.033)
  sweep <- fof_sweep(x, lengths, period = 1)
  expect_identical(sweep$link_length, lengths)
  expect_identical(fof_sweep(tree, lengths), sweep)
  for (i in seq_along(lengths)) {
    groups <- zfof(x, lengths[i], period = 1)
    expect_rows(groups, canonical_groups(cutree(dendrogram, h = lengths[i])))
    expect_identical(c(sweep$groups[i], sweep$largest[i]), c(max(groups$group), max(groups$size)))
  }
})

test_that("as.hclust() is single linkage", {
  x <- clumped_points(150, 2)
  rownames(x) <- paste0("p", 1:150)
  found <- as.hclust(zmst(x))
  peer <- hclust(dist(x), "single")
  expect_identical(found[c("merge", "order", "labels")], peer[c("merge", "order", "labels")])
  expect_identical(as.hclust(zmst(as.data.frame(x)))$labels, peer$labels)
  expect_equal(found$height, peer$height)
  expect_identical(
    cutree(as.hclust(zmst(c(1, NA, 2, 9), na = "omit")), 2), c("1" = 1L, "3" = 1L, "4" = 2L)
  )
  expect_input_error(as.hclust(zmst(1)), "at least 2 points")
})

test_that("edges that are not a spanning tree are an error", {
  tree <- zmst(1:4)
  for (to in list(c(2L, 3L, 9L), c(2L, 1L, 4L), c(2L, NA, 4L))) {
    damaged <- damage_column(tree, "to", to)
    expect_input_error(as.hclust(damaged), "damaged")
    expect_input_error(fof_sweep(damaged, 1), "damaged")
  }
})

test_that("the tree is as short as igraph's", {
  skip_if_not_installed("igraph")
  x <- clumped_points(200)
  complete <- igraph::graph_from_adjacency_matrix(as.matrix(dist(x)), "undirected", weighted = TRUE)
  expect_equal(zmst(x)$dist, sort(igraph::E(igraph::mst(complete))$weight))
})

test_on_devices("dendrograms of every form equal those of hclust()", {
  set.seed(1)
  n <- 300
  # Gaps that grow, shrink, alternate, and nest so that every round of contraction only halves them.
  nested <- vapply(seq_len(n), function(i) sum(i %% 2^(1:9) == 0), 0)
  for (gaps in list(1:n, n:1, rep_len(1:2, n), nested, rep(1, n))) {
    x <- sample(cumsum(gaps + runif(n) / 2))
    expect_identical(as.hclust(zmst(x))[c("merge", "order")], hclust(dist(x), "single")[c("merge", "order")])
  }
})

test_on_devices("with `by`, each group has its own tree", {
  for (dims in c(2, 9)) {
    x <- round(clumped_points(120, dims), 1)
    group <- c(1, rep_len(2:4, 119))
    looped <- do.call(rbind, lapply(split(1:120, group), function(rows) {
      with(zmst(x[rows, , drop = FALSE]), data.frame(from = rows[from], to = rows[to], dist))
    }))
    tree <- zmst(x, by = group)
    expect_identical(as.list(tree[order(tree$from, tree$to), ]), as.list(looped[order(looped$from, looped$to), ]))
    sweep <- fof_sweep(tree, c(0.2, Inf))
    expect_identical(sweep, fof_sweep(x, c(0.2, Inf), by = group))
    friends <- zfof(x, 0.2, by = group)
    expect_identical(c(sweep$groups, sweep$largest), c(max(friends$group), 4L, max(friends$size), 40L))
  }
  expect_identical(nrow(zmst(1:3, by = 1:3)), 0L)
  expect_input_error(as.hclust(tree), "made with `by`")
  expect_input_error(fof_sweep(tree, 1, by = group), "give `by` to `zmst")
})
