test_on_devices("a tree stands in for its points in every function", {
  x <- clumped_points(300)
  query <- random_points(40, seed = 2)
  tree <- ztree(x, period = 1)
  calls <- list(
    function(...) zknn(..., k = 4), function(...) zknn(..., k = 4, query = query),
    function(...) kth_distance(..., k = 4), function(...) zfof(..., b = 0.3),
    function(...) zradius(..., radius = 0.1, query = query), function(...) zcount(..., radius = 0.1),
    function(...) pair_counts(..., breaks = 0:3 / 10), function(...) zdbscan(..., eps = 0.05),
    zmst, function(...) fof_sweep(..., link_lengths = 1:3 / 20)
  )
  for (call in calls) {
    expect_identical(call(tree), call(x, period = 1))
  }
  expect_identical(predict(tree, query, k = 3), zknn(x, 3, query, period = 1))
  expect_identical(zknn(query, 2, tree), zknn(query, 2, x))
  expect_identical(zknn(ztree(tree), 2, device = "cpu"), zknn(tree, 2))
})

test_on_devices("a tree serves queries at any distance and scale", {
  x <- clumped_points(300)
  tree <- ztree(x)
  for (scale in c(1, 1e-200, 1e12, 1e100)) {
    query <- random_points(20, seed = 2) * scale
    expect_rows(predict(tree, query, k = 3), brute_knn(x, 3, query))
  }
})

test_on_devices("a tree survives saving, and the emptying of the cache", {
  x <- data.frame(lon = c(170, NA, -175, 0), lat = c(0, 0, 1, 50))
  tree <- ztree(x, lonlat = TRUE, na = "omit")
  expected <- zknn(x, lonlat = TRUE, na = "omit")
  path <- tempfile(fileext = ".rds")
  saveRDS(tree, path)
  expect_identical(zknn(readRDS(path)), expected)
  zforest_release()
  expect_identical(zknn(tree), expected)
})

test_on_devices("a tree and groups saved in format 1 still open", {
  saved <- readRDS(test_path("fixtures", "spatial-format-1.rds"))
  query <- data.frame(b = c(0.5, 9.75), a = c(0, 4))
  expect_rows(
    predict(saved$tree, query),
    data.frame(from = 1:2, to = c(1L, 5L), rank = 1L, dist = c(0.5, 0.25))
  )
  expect_identical(predict(saved$groups, query), c(1L, 2L))
  expect_equal(fof_groups(saved$groups)$b, c(9.75, 0))
})

test_that("a tree keeps its geometry, and `coords` then names the query's columns", {
  tree <- ztree(data.frame(a = c(0, 0, 9), b = c(0, 9, 0)), period = 20)
  expect_identical(zknn(tree, period = 20), zknn(tree))
  expect_input_error(zknn(tree, period = 10), "`period` differs")
  expect_input_error(zknn(tree, lonlat = TRUE), "`lonlat` differs")
  expect_identical(predict(tree, data.frame(v = 8, u = 1), coords = c("u", "v"))$to, 2L)
  expect_identical(predict(tree, data.frame(b = 8, a = 1), coords = c("b", "a"))$to, 2L)
  expect_input_error(zknn(tree, coords = "a"), "`coords`")
  expect_output(print(tree), "3 points in 2-D, periodic box 20\nCoordinates: a, b")
})

test_that("a damaged tree or a newer format is an error", {
  tree <- ztree(data.frame(a = c(1, NA, 3, 7), b = 0), na = "omit")
  damages <- list(
    columns = list(a = 1, b = c(1, 2)), columns = "text", columns = list(), period = 1,
    period = c(NA, 1), lonlat = NA, rows = 1L, n = 1L, n = NULL
  )
  for (i in seq_along(damages)) {
    damaged <- tree
    damaged$points[names(damages)[i]] <- damages[i]
    expect_input_error(zknn(damaged), "damaged")
  }
  expect_input_error(zknn(structure(list(), class = "ztree")), "damaged")
  tree$format <- 99L
  expect_input_error(zknn(tree), "newer zforest")
})

test_on_devices("a tree whose points were changed never answers from its old cache", {
  tree <- ztree(c(0, 1, 10))
  changed <- tree
  changed$points$columns[[1]][2] <- 9
  expect_identical(zknn(changed)$to, c(2L, 3L, 2L))
  expect_identical(zknn(tree)$to, c(2L, 1L, 2L))
})
