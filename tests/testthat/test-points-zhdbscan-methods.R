test_on_devices("predict() follows its definition, and gives the fitted rows their groups", {
  inputs <- list(
    list(x = clumped_points(120, 2)), list(x = round(15 * clumped_points(120, 2, seed = 2))),
    list(x = clumped_points(120, 10), metric = "cosine"), list(x = clumped_points(120, 2), period = 1),
    list(x = 80 * clumped_points(120, 2), lonlat = TRUE)
  )
  for (input in inputs) {
    x <- input$x
    new <- x[sample(120), ] + round(rnorm(length(x), sd = 4)) * max(x) / 60
    new <- pmin(new, max(x))
    pairs <- do.call(zknn, c(input, list(k = 120, query = new, device = "cpu")))
    to_fitted <- replace(matrix(0, 120, 120), cbind(pairs$from, pairs$to), pairs$dist)
    for (min_points in c(1, 6)) {
      found <- do.call(zhdbscan, c(input, min_size = 5, min_points = min_points))
      tree <- plain_hdbscan_tree(do.call(reported_distances, input), 5, min_points)
      expected <- plain_hdbscan_predict(tree, found$group, to_fitted, min_points)
      expect_true(anyNA(expected) && !all(is.na(expected)))
      expect_identical(predict(found, new), expected)
      expect_identical(predict(found, x), found$group)
    }
  }
  expect_identical(predict(found), found$group)
  expect_identical(predict(found, x[0, ]), integer())
})

test_on_devices("predict() counts fitted rows by their weight", {
  x <- clumped_points(100, 2)
  new <- random_points(300, 2, seed = 2)
  for (weights in list(sample(c(1, 1, 2, 7), 100, replace = TRUE), rep(3:4, 50))) {
    for (min_points in c(2, 7, 110)) {
      weighted <- zhdbscan(x, 9, min_points, weights = weights)
      expect_identical(predict(weighted, new), predict(zhdbscan(x[rep(1:100, weights), ], 9, min_points), new))
      expect_identical(predict(weighted, x), weighted$group)
    }
  }
})

test_on_devices("predict() keeps to the group of `by`", {
  table <- data.frame(clumped_points(203, 2), site = rep(c("a", "b", "c"), c(100, 100, 3)))
  new <- data.frame(clumped_points(400, 2), site = c("b", "a", "c", "unknown"))
  for (weights in list(NULL, rep_len(1:2, 203))) {
    found <- zhdbscan(table, 6, by = "site", weights = weights)
    expect_identical(predict(found, table), found$group)
    expected <- rep(NA_integer_, 400)
    for (site in c("a", "b")) {
      rows <- which(table$site == site)
      alone <- zhdbscan(table[rows, 1:2], 6, weights = weights[rows])
      local_group <- predict(alone, new[new$site == site, 1:2])
      expected[new$site == site] <- found$group[rows][match(local_group, alone$group, incomparables = NA)]
    }
    expect_identical(predict(found, new), expected)
    expect_identical(predict(found, new[1:2], by = new$site), expected)
  }
})

test_on_devices("predict() gives the same in batches, and names the rows that it cannot use", {
  x <- rbind(NA, clumped_points(150, 2))
  new <- replace(clumped_points(90, 2), 70, NA)
  for (by in list(NULL, rep_len(1:2, 151))) {
    found <- zhdbscan(x, 5, by = by, na = "omit")
    info <- attr(found, "zforest")
    links <- function(na, ...) {
      sets <- zforest:::resolve_newdata(info$points, new, NULL, na, by[1:90])
      zforest:::lowest_links(sets, info, zforest:::run_settings(), ...)
    }
    expect_identical(links("omit", most_pairs = 110), links("omit"))
    expect_input_error(links("fail", most_pairs = 110), "`newdata` has NA in row 70")
    expect_identical(predict(found, x, by = by, na = "omit"), found$group)
  }
})

printed <- function(x) gsub(" +", " ", paste(utils::capture.output(print(x)), collapse = " "))

test_that("print() and summary() say what was found", {
  x <- unequal_clusters(100)$x
  found <- zhdbscan(x, 20, 5)
  expect_match(printed(found), "HDBSCAN groups of 320 points .* at least 20 points each")
  figures <- summary(found)
  expect_identical(figures$clusters$size, tabulate(found$group))
  expect_identical(figures$ungrouped, sum(is.na(found$group)))
  expect_identical(figures$leaves, summary(zhdbscan(x, 20, 5, selection = "leaf"))$groups)
  expect_match(printed(figures), "3 groups .* Noise: [0-9]+ points")
  weighted <- summary(zhdbscan(x, 40, 10, weights = rep(2, 320)))
  expect_identical(weighted[c("points", "ungrouped")], list(points = 640L, ungrouped = 2L * figures$ungrouped))
  expect_identical(fof_groups(found)$size, figures$clusters$size)
})

test_that("summary() explains noise, piles and a dominant group", {
  expect_match(printed(summary(zhdbscan(1:30, 5))), "never part into two clusters of 5")
  expect_match(printed(summary(zhdbscan(1:30, 50, 2))), "there are fewer than 50 points")
  expect_match(printed(summary(zhdbscan(1:30, 20, by = rep(1:2, 15)))), "each value of `by` has fewer than 20")
  piles <- rep(c(0, 1, 8), c(5, 6, 1))
  expect_match(printed(summary(zhdbscan(piles, 4))), "11 points lie in piles")
  expect_false(grepl("piles", printed(summary(zhdbscan(piles, 4, min_dist = 0.5)))))
  expect_match(printed(summary(zhdbscan(c(1:9, 10.1 + 0:8, 100:105), 5, 1))), "holds 75%.*\"leaf\".*3 leaves")
})

test_that("clusters in the tree hang within their parents, and never overlap", {
  found <- zhdbscan(clumped_points(3000, 2), 4, by = rep(1:3, 1000), selection = "leaf", min_dist = 0.01)
  tree <- zforest:::lay_out_hierarchy(attr(found, "zforest")$clusters)
  expect_true(all(abs(tree$centre - tree$centre[tree$parent]) + tree$size / 2 <= tree$bottom_size[tree$parent] / 2,
                  na.rm = TRUE))
  families <- split(tree, replace(tree$parent, is.na(tree$parent), 0L))
  are_apart <- function(family) {
    family <- family[order(family$centre), ]
    all(diff(family$centre) >= (family$size[-1L] + family$size[-nrow(family)]) / 2)
  }
  expect_true(all(vapply(families, are_apart, NA)))
  within <- which(!is.na(tree$group[tree$parent]))
  expect_gt(length(within), 0)
  expect_identical(tree$group[within], tree$group[tree$parent[within]])
})

test_that("every kind of hierarchy can be plotted", {
  withr::local_pdf(NULL)
  # Each cluster of the chain holds the one before, 6,000 deep.
  chain <- rep(cumsum(seq(2, 3, length.out = 6000)), each = 2) + c(0, 0.1)
  results <- list(
    zhdbscan(clumped_points(300, 2), 5), zhdbscan(chain, 2, 1), zhdbscan(1:30, 5), zhdbscan(1:30, 50, 2),
    zhdbscan(rep(1, 9), 2), zhdbscan(c(NA, 1:20, 41:60), 4, na = "omit", weights = rep(2, 41), by = rep_len(1:2, 41))
  )
  for (result in results) {
    expect_silent(expect_identical(plot(result), result))
    expect_silent(plot(result, type = "tree", col = "red", main = "A tree"))
  }
  expect_silent(plot(results[[2L]], type = "tree", min_size = 2, xlim = c(0, 100)))
  expect_true(graphics::par("ylog"))
  expect_silent(plot(results[[1L]], type = "tree", log = ""))
  expect_silent(plot(results[[1L]], type = "sizes"))
  expect_input_error(plot(results[[1L]], type = "bush"), "`type` must be one of")
})

test_on_devices("a saved result still works", {
  stored <- readRDS(test_path("fixtures", "hdbscan-format-3.rds"))
  for (case in stored$cases) {
    expect_identical(predict(case$result, stored$new), case$predicted)
    expect_identical(summary(case$result)$clusters$size, case$sizes)
    expect_same_columns(do.call(zhdbscan, c(list(stored$x), case$arguments)), case$result)
  }
})

test_that("a damaged result is an error", {
  withr::local_pdf(NULL)
  x <- clumped_points(100, 2)
  found <- zhdbscan(x, 5, weights = rep(1:2, 50))
  clusters <- attr(found, "zforest")$clusters
  damages <- list(
    list(core = NULL), list(core = 1), list(min_points = NA_integer_), list(min_size = "5"), list(weights = 1:3),
    list(clusters = NULL), list(clusters = 1), list(clusters = list(top = NULL)), list(clusters = list(size = 1L)),
    list(clusters = list(parent = rev(clusters$parent))), list(clusters = list(parent = clusters$parent + 1L)),
    list(clusters = list(group = clusters$group + 1L)), list(clusters = list(top = clusters$top * NA)),
    list(points = list(n = 5L))
  )
  for (damage in damages) {
    damaged <- found
    attr(damaged, "zforest") <- utils::modifyList(attr(found, "zforest"), damage)
    expect_input_error(predict(damaged, x), "damaged")
    expect_input_error(plot(damaged, type = "tree"), "damaged")
    expect_input_error(as.hclust(damaged), "damaged")
    expect_input_error(summary(damaged), "damaged")
  }
  expect_input_error(predict(damage_column(found, "group", rev(found$group)), x), "damaged")
})
