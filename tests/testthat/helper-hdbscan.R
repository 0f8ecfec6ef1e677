# HDBSCAN in plain R, by the definition in ?zhdbscan: every height is looked at afresh, with no spanning tree.

# All distances as zknn() reports them. Their last bits decide which heights tie.
reported_distances <- function(x, ...) {
  pairs <- zknn(x, NROW(x), self = TRUE, device = "cpu", ...)
  replace(matrix(0, NROW(x), NROW(x)), cbind(pairs$from, pairs$to), pairs$dist)
}

# For each two rows, the lowest height at which both are present and some chain of links connects them.
connecting_heights <- function(distances, core) {
  heights <- pmax(distances, outer(core, core, pmax))
  for (via in seq_along(core)) {
    through <- pmax.int(heights[, via], rep(heights[via, ], each = length(core)))
    heights[] <- pmin.int(heights, through)
  }
  heights
}

big_sets <- function(connecting, height, min_size) {
  present <- which(diag(connecting) <= height)
  first_connected <- max.col(connecting[present, present, drop = FALSE] <= height, "first")
  Filter(function(set) length(set) >= min_size, unname(split(present, first_connected)))
}

# The clusters, children first, with the `rows` of each one's last set; and each row's own height and cluster.
plain_hierarchy <- function(connecting, min_size) {
  rows <- list()
  bottom <- top <- parent <- bottom_size <- numeric()
  own_height <- own_cluster <- rep(NA, nrow(connecting))
  for (height in sort(unique(c(connecting)))) {
    for (set in big_sets(connecting, height, min_size)) {
      open <- which(top == Inf)
      held <- open[vapply(rows[open], function(earlier) all(earlier %in% set), NA)]
      cluster <- if (length(held) == 1L) held else length(rows) + 1L
      if (length(held) != 1L) {
        top[held] <- height
        parent[held] <- cluster
        bottom[cluster] <- height
        bottom_size[cluster] <- length(set)
        top[cluster] <- Inf
        parent[cluster] <- NA
      }
      rows[[cluster]] <- set
      newcomers <- set[is.na(own_height[set])]
      own_height[newcomers] <- height
      own_cluster[newcomers] <- cluster
    }
  }
  changes <- c(bottom, own_height)
  zero <- if (any(changes > 0)) min(changes[changes > 0]) / 2 else 1
  list(
    rows = rows, parent = parent, bottom = pmax(bottom, zero), top = top, bottom_size = bottom_size,
    own_height = pmax(own_height, zero), own_cluster = own_cluster
  )
}

plain_stability <- function(tree) {
  vapply(seq_along(tree$rows), function(cluster) {
    sum(1 / pmax(tree$own_height[tree$rows[[cluster]]], tree$bottom[cluster]) - 1 / tree$top[cluster])
  }, 0)
}

plain_selection <- function(tree, selection, min_dist) {
  root <- length(tree$rows)
  stability <- plain_stability(tree)
  best <- function(cluster) {
    below <- unlist(lapply(which(tree$parent == cluster), best))
    is_better <- selection == "eom" && stability[cluster] * (1 + 2^-40) >= sum(stability[below])
    if (cluster != root && (is.null(below) || is_better)) cluster else below
  }
  unique(vapply(best(root), function(cluster) {
    while (tree$top[cluster] <= min_dist && tree$parent[cluster] != root) cluster <- tree$parent[cluster]
    cluster
  }, 0))
}

plain_hdbscan_tree <- function(distances, min_size, min_points = min_size) {
  core <- apply(distances, 1L, function(row) sort(row)[min_points])
  c(plain_hierarchy(connecting_heights(distances, core), min_size), list(core = core))
}

plain_hdbscan <- function(tree, selection = "eom", min_dist = 0) {
  label <- rep(NA_integer_, length(tree$core))
  for (cluster in plain_selection(tree, selection, min_dist)) label[tree$rows[[cluster]]] <- cluster
  lowest <- vapply(tree$rows, function(rows) min(tree$bottom[tree$own_cluster[rows]]), 0)
  cbind(
    canonical_groups(label),
    probability = ifelse(is.na(label), 0, pmin(1, tree$bottom[label] / tree$own_height)),
    outlier = 1 - lowest[tree$own_cluster] / tree$own_height
  )
}

# `to_fitted` has the distances from each new point, as a row, to the fitted rows.
plain_hdbscan_predict <- function(tree, group, to_fitted, min_points) {
  apply(to_fitted, 1L, function(distances) {
    nearest <- order(distances)[seq_len(min_points)]
    heights <- pmax(max(distances[nearest]), tree$core[nearest], distances[nearest])
    found <- group[nearest[which.min(heights)]]
    cluster <- Position(function(rows) identical(rows, which(group == found)), tree$rows)
    if (!is.na(found) && min(heights) < tree$top[cluster]) found else NA_integer_
  })
}

# Three round clusters of `n` points each, whose densities differ by 25 and 400 times, and then some background.
unequal_clusters <- function(n, background = n %/% 5L, seed = 1L) {
  set.seed(seed)
  truth <- rep(1:3, each = n)
  x <- cbind(c(0, 0.8, 7)[truth], c(0, 0.8, 3)[truth]) + c(0.03, 0.15, 0.6)[truth] * matrix(rnorm(6L * n), ncol = 2L)
  list(x = rbind(x, matrix(runif(2L * background, -6, 14), ncol = 2L)), truth = c(truth, rep(NA, background)))
}

# Checks the columns and the hierarchy under both selections, and returns the most groups that it met. `space` has the
# arguments that describe the space.
expect_hdbscan_as_defined <- function(x, min_size, min_points = min_size, space = list(), min_dists = 0) {
  tree <- plain_hdbscan_tree(do.call(reported_distances, c(list(x), space)), min_size, min_points)
  case <- paste("min_size", min_size, "min_points", min_points, NCOL(x), "columns", toString(names(space)))
  groups <- 0L
  for (selection in c("eom", "leaf")) {
    for (min_dist in if (is.function(min_dists)) min_dists(tree) else min_dists) {
      found <- do.call(zhdbscan, c(list(x, min_size, min_points, selection = selection, min_dist = min_dist), space))
      expected <- plain_hdbscan(tree, selection, min_dist)
      info <- paste(case, selection, min_dist)
      testthat::expect_identical(as.data.frame(found)[1:2], expected[1:2], info = info)
      testthat::expect_equal(as.data.frame(found)[3:4], expected[3:4], tolerance = 1e-12, info = info)
      groups <- max(groups, found$group, na.rm = TRUE)
    }
  }
  testthat::expect_identical(attr(found, "zforest")$core, tree$core, info = case)
  expected <- with(tree, list(
    size = lengths(rows), bottom_size = bottom_size, bottom = bottom, top = top, stability = plain_stability(tree)
  ))
  testthat::expect_equal(
    sorted_clusters(attr(found, "zforest")$clusters), sorted_clusters(c(expected, tree["parent"])),
    tolerance = 1e-9, info = case
  )
  groups
}

# A hierarchy in an order, and with a description of parents, that does not depend on how its clusters are numbered.
sorted_clusters <- function(clusters) {
  table <- with(clusters, cbind(bottom, top, size, bottom_size, parent_size = size[parent], stability))
  table[do.call(order, as.data.frame(table)), , drop = FALSE]
}

expect_same_columns <- function(result, expected) {
  testthat::expect_identical(renumber_rows(as.data.frame(result)), renumber_rows(as.data.frame(expected)))
}
