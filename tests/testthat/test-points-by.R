# Every search and clustering with `by` against a loop over the groups. `space` holds the arguments of the geometry.
expect_as_looped <- function(x, by, query, query_by, length, space = list()) {
  call <- function(f, ...) do.call(f, c(list(...), space))
  alone <- function(...) call(..., device = "cpu")
  k <- 4L
  for (q in list(NULL, query)) {
    of_queries <- if (is.null(q)) by else query_by
    groups <- if (is.null(q)) by else list(by, query_by)
    loop <- function(search) looped_pairs(search, x, by, q, of_queries)
    all_pairs <- loop(function(x, q) alone(zradius, x, Inf, q))
    expect_rows(call(zradius, x, Inf, q, by = groups), all_pairs)
    n <- length(of_queries)
    ranked <- cbind(all_pairs[1:2], rank = sequence(tabulate(all_pairs$from)), all_pairs[3])
    nearest <- renumber_rows(ranked[ranked$rank <= k, ])
    expect_rows(call(zknn, x, k, q, by = groups), nearest)
    near <- nearest[nearest$dist <= length, ]
    wide <- call(zknn, x, k, q, by = groups, max_dist = length, shape = "wide")
    expect_identical(wide$to, replace(matrix(NA_integer_, n, k), cbind(near$from, near$rank), near$to))
    kth <- nearest[nearest$rank == k, ]
    expect_identical(call(kth_distance, x, k, q, by = groups), replace(rep(NA_real_, n), kth$from, kth$dist))

    within <- loop(function(x, q) alone(zradius, x, length, q, self = TRUE))
    expect_rows(call(zradius, x, length, q, by = groups, self = TRUE), within)
    expect_identical(call(zcount, x, length, q, by = groups, self = TRUE), tabulate(within$from, n))
    expect_identical(call(zcount, x, Inf, q, by = groups), tabulate(all_pairs$from, n))
    breaks <- unique(c(-1, 0, length, Inf))
    expect_identical(
      call(pair_counts, x, breaks, q, by = groups)$pairs,
      tabulate(findInterval(all_pairs$dist, breaks, left.open = TRUE), length(breaks) - 1L) / (1 + is.null(q))
    )

    sums <- function(pairs) vapply(seq_len(n), function(i) sum(as.double(pairs$to[pairs$from == i])), 0)
    local <- function(...) call(zlocal, x, seq_along(by), q, stat = "sum", by = groups, ...)
    expect_rows(local(k = k), data.frame(n = tabulate(nearest$from, n), value_sum = sums(nearest)))
    expect_identical(local(radius = length, self = TRUE)$value_sum, sums(within))
  }
  friends <- call(zfof, x, length, by = by, min_size = 2)
  expect_rows(friends, looped_clusters(function(rows) alone(zfof, x[rows, , drop = FALSE], length, min_size = 2), by))
  expect_identical(call(zfof, x, Inf, by = by)$group, canonical_groups(by)$group)
  dense <- call(zdbscan, x, length, 3, by = by)
  expect_rows(dense, looped_clusters(function(rows) alone(zdbscan, x[rows, , drop = FALSE], length, 3), by))
  for (result in list(friends, dense)) {
    targets <- within[(result$core %||% rep(TRUE, length(by)))[within$to], ]
    expect_identical(
      predict(result, query, by = query_by), result$group[targets$to[match(seq_along(query_by), targets$from)]]
    )
  }
}

# Points of which some are copies, in their own group or another. `make(n, seed)` gives the coordinates.
expect_space_as_looped <- function(make, ...) {
  n <- test_size(160L, 50L)
  x <- make(n, 1L)
  x[1:10, ] <- x[c(11:15, 11:15), ]
  query <- rbind(make(20L, 2L), x[11:15, , drop = FALSE])
  by <- uneven_groups(n)
  length <- sort(kth_distance(x, 5, ..., device = "cpu"))[n %/% 2L]
  expect_as_looped(x, by, query, c(11L, 99L, sample(c(1:3, 13L), 23L, TRUE)), length, list(...))
}

test_on_devices("`by` equals a loop over the groups in open space", {
  for (dims in c(1L, 2L, 3L, 8L, 20L)) expect_space_as_looped(function(n, seed) clumped_points(n, dims, seed))
})

test_on_devices("`by` equals a loop over the groups in a box, on the globe and by cosine", {
  at_nearest_images(expect_space_as_looped(function(n, seed) random_points(n, 3L, seed), period = c(1, NA, 1)))
  at_nearest_images(expect_space_as_looped(function(n, seed) random_points(n, 8L, seed), period = 1))
  expect_space_as_looped(globe_points, lonlat = TRUE)
  expect_space_as_looped(function(n, seed) random_points(n, 5L, seed) - 0.5, metric = "cosine")
  expect_space_as_looped(function(n, seed) random_points(n, 12L, seed), metric = "correlation")
})

test_on_devices("`by` equals a loop over the groups for huge, tiny and tied coordinates", {
  for (scale in c(2^600, 2^-660)) expect_space_as_looped(function(n, seed) scale * random_points(n, 2L, seed))
  expect_space_as_looped(function(n, seed) 1e15 + round(6 * random_points(n, 2L, seed)))
  expect_space_as_looped(function(n, seed) 0 * random_points(n, 2L, seed))
})

test_on_devices("many groups, and groups of many leaves, are kept apart", {
  n <- test_size(6000L, 700L)
  x <- clumped_points(n)
  by <- ifelse(runif(n) < 0.6, sample(2L, n, TRUE), sample(n %/% 60L, n, TRUE))
  expect_rows(
    zknn(x, 6, by = by), looped_pairs(function(x, query) zknn(x, 6, max_dist = 9, device = "cpu"), x, by)
  )
  expect_rows(
    zdbscan(x, 0.05, 4, by = by),
    looped_clusters(function(rows) zdbscan(x[rows, , drop = FALSE], 0.05, 4, device = "cpu"), by)
  )
})

test_on_devices("rows that are alone in their groups meet none", {
  x <- random_points(40L)
  expect_identical(nrow(zknn(x, 100, by = 1:40)), 0L)
  expect_identical(zknn(x, 2, by = 1:40, self = TRUE)$to, 1:40)
  expect_identical(kth_distance(x, 100, by = 1:40), rep(NA_real_, 40L))
  expect_identical(zfof(x, Inf, by = 40:1)$group, 1:40)
  expect_rows(zlocal(x, x[, 1], k = 3, by = 1:40), data.frame(n = integer(40L), value_mean = NA_real_))
  expect_identical(zlocal(x, x[, 1], k = 2e9, by = rep(1:2, 20L), self = TRUE)$n, rep(20L, 40L))
  expect_identical(zfof(x[1, , drop = FALSE], 1, by = "a")$size, 1L)
  expect_identical(nrow(zfof(x[0, ], 1, by = character())), 0L)
  expect_identical(kth_distance(x[0, ], 1, x, by = list(integer(), 1:40)), rep(NA_real_, 40L))
  expect_identical(zcount(x, 1, x[0, ], by = list(1:40, integer())), integer())
})

test_on_devices("a missing group follows `na`", {
  table <- data.frame(at = c(1, 2, NA, 4, 8, 16), g = c("a", NA, "a", "a", "b", "b"))
  expect_input_error(zknn(table[-3, ], by = "g"), "`by` is missing in row 2 of `x`")
  expect_input_error(zknn(table[4:6, ], 1, table[1:2, ], by = "g"), "`by` is missing in row 2 of `query`")
  expect_identical(kth_distance(table, 1, by = "g", na = "omit"), c(3, NA, NA, 3, 8, 8))
  expect_identical(zcount(table, 5, table[6:1, ], by = "g", na = "omit"), c(1L, 1L, 2L, NA, NA, 2L))
  expect_identical(zlocal(table, 1:6, k = 1, by = "g", na = "omit")$value_mean, c(4, NA, NA, 1, 6, 5))
  groups <- zfof(table, 5, by = "g", na = "omit")
  expect_identical(groups$group, c(1L, NA, NA, 1L, 2L, 3L))
  expect_identical(predict(groups, table, na = "omit"), groups$group)
  expect_identical(zfof(table$at, 5, by = rep(NA, 6), na = "omit")$group, rep(NA_integer_, 6))
})

test_on_devices("a tree is searched within groups, and whole again afterwards", {
  x <- rbind(NA, random_points(60L))
  by <- c(NA, uneven_groups(60L))
  tree <- ztree(x, na = "omit")
  expect_rows(zknn(tree, 2, by = by), as.data.frame(zknn(x, 2, by = by, na = "omit")))
  expect_identical(predict(tree, x[2:9, ], by = list(by, by[2:9]))$to, 2:9)
  expect_identical(zknn(tree, 2), zknn(x, 2, na = "omit"))
  expect_input_error(zknn(tree, by = "g"), "A tree holds only coordinates")
})

test_on_devices("neighbourhoods are shared within groups", {
  x <- random_points(60L)
  by <- uneven_groups(60L)
  expected <- looped_pairs(function(x, query) shared_neighbours(zknn(x, 5, max_dist = 9)), x, by)
  for (shape in c("long", "wide")) expect_rows(shared_neighbours(zknn(x, 5, by = by, shape = shape)), expected)
})

test_that("groups of any class are told apart by value", {
  x <- random_points(30L)
  by <- rep_len(c(3L, 1L, 2L, 2L), 30L)
  expected <- zknn(x, 2, by = by)$to
  forms <- list(
    letters[by], factor(by, 500:1), ordered(by), by - 2L, by + 0, by / 3, by * 1e9, c(-Inf, 0, Inf)[by], I(by),
    c(-1L, 0L, 1L)[by] * .Machine$integer.max, by - 1L - .Machine$integer.max, as.Date("2020-01-01") + by,
    as.POSIXlt(as.POSIXct("2020-01-01", "UTC") + by), as.difftime(by, units = "mins"), addNA(factor(c(1, 2, NA)[by])),
    data.frame(by > 1, by > 2), list(by == 1, c("a", "a", "b")[by]), cbind(by)
  )
  for (form in forms) expect_identical(zknn(x, 2, by = form)$to, expected)
  expect_identical(zknn(x, 2, by = by > 1)$to, zknn(x, 2, by = pmin(by, 2))$to)
  skip_if_not_installed("bit64")
  ids <- bit64::as.integer64("9007199254740992") * 64L + by
  expect_identical(zknn(x, 2, by = ids)$to, expected)
  expect_identical(zknn(x, 1, x[30:1, ], by = list(ids, rev(ids)))$to, 30:1)
  expect_identical(zcount(x, Inf, x[1:2, ], by = list(bit64::as.integer64(by), c(1, 7))), c(8L, 0L))
})

test_that("one missing or fractional value among whole numbers is noticed, wherever it stands", {
  for (row in c(1L, 3L, 5L)) {
    alone <- replace(rep(3L, 5L), row, 0L)
    for (by in list(replace(rep(1L, 5L), row, NA), replace(rep(1, 5L), row, NaN), replace(rep(TRUE, 5L), row, NA))) {
      expect_input_error(zcount(1:5, Inf, by = by), paste("`by` is missing in row", row))
      expect_identical(zcount(1:5, Inf, by = by, na = "omit"), replace(alone, row, NA))
    }
    expect_identical(zcount(1:5, Inf, by = replace(rep(1, 5L), row, 1 + 2^-52)), alone)
  }
})

test_that("a query's groups are matched by value", {
  counts <- function(of_x, of_query) zcount(1:6, Inf, seq_len(NROW(of_query)), by = list(of_x, of_query))
  by <- c(1, 2, 2, 3, 3, 3)
  expected <- c(3L, 0L, 1L)
  expect_identical(counts(factor(letters[by]), factor(c("c", "z", "a"), c("z", "c", "a"))), expected)
  expect_identical(counts(letters[by], factor(c("c", "z", "a"))), expected)
  expect_identical(counts(as.integer(by) + 100L, c(103, 102.5, 101)), expected)
  expect_identical(counts(factor(by * 100000L), c(3e5, 0, 1e5)), expected)
  expect_identical(counts(by, c("3", "none", "1")), expected)
  expect_identical(counts(as.difftime(by, units = "hours"), as.difftime(c(180, 2, 60), units = "mins")), expected)
  expect_identical(counts(c("a", "b", "\u00e9")[by], iconv(c("\u00e9", "e", "a"), "UTF-8", "latin1")), expected)
  pairs <- data.frame(by > 1, letters[c(1, 1, 1, 2, 2, 2)])
  expect_identical(counts(pairs, data.frame(c(TRUE, FALSE, FALSE), c("b", "b", "a"))), expected)
  expect_identical(zcount(1:6, Inf, 1:3, by = list(query = c(3, 9, 1), x = by)), expected)
  expect_input_error(counts(by, Sys.Date()), "holds numbers for the points, but dates for `query`")
  expect_input_error(counts(pairs, TRUE), "2 columns for the points, but 1 for `query`")
})

test_that("a column that `by` names is no coordinate", {
  expected <- zknn(iris[1:4], 2, by = iris$Species)$to
  expect_identical(zknn(iris, 2, by = "Species")$to, expected)
  expect_identical(zknn(iris[c(5, 1:4)], 2, by = "Species", coords = 2:5)$to, expected)
  expect_identical(zknn(data.matrix(iris), 2, by = "Species")$to, expected)
  expect_identical(zknn(data.table::as.data.table(cbind(iris, one = 1)), 2, by = c("one", "Species"))$to, expected)
  expect_identical(zknn(iris, 1, iris[c(60, 3), 5:1], by = "Species")$to, c(60L, 3L))
  unnamed <- cbind(g = c(1, 1, 2), cbind(1:3, 0))
  expect_identical(zknn(unnamed, 1, unnamed[3:2, ], by = "g")$to, 3:2)
  expect_identical(zknn(iris, 1, unlist(iris[60, 1:4]), by = list("Species", "versicolor"))$to, 60L)
  skip_if_not_installed("sf")
  places <- sf::st_as_sf(iris, coords = 1:2)
  expect_identical(zknn(places, 2, by = "Species")$to, zknn(iris[1:2], 2, by = iris$Species)$to)
  expect_identical(zknn(places, 1, places[150, ], by = "Species")$dist, 0)
})

test_that("a bad `by` is an error that names the cause", {
  expect_input_error(zknn(iris, by = "species"), "names the column `species`, but `x` has none")
  expect_input_error(zknn(iris, 1, iris[1, 1:4], by = "Species"), "`Species`, but `query` has none")
  expect_input_error(zknn(iris[1:4], by = 1:3), "each of the 150 rows of `x`, not 3")
  expect_input_error(zknn(iris["Species"], by = "Species"), "no coordinates beside `Species`")
  expect_input_error(pair_counts(iris[1:4], 0:1, iris[1:4], by = iris$Species), "With `y`, .* a list of two")
  expect_input_error(zknn(1:4, by = matrix(1:4, 2)), "not a matrix")
  expect_input_error(zknn(1:4, by = mean), "cannot be read")
  expect_input_error(zknn(1:4, by = list()), "no columns")
  expect_input_error(zknn(c(1, 2, Inf), by = 1:3), "Inf in row 3")
  expect_input_error(zfof(1:4, b = 0.2, period = 5, by = 1:4), "`b` cannot be used with `by`")
  expect_input_error(refuse_by_across("g", "mpi"), "`by` cannot be used with `across`")
})

test_that("predict() takes the groups of new rows from the same column, or from `by`", {
  clusters <- zdbscan(iris, 0.5, by = "Species")
  expect_identical(predict(clusters, iris[150:1, ]), rev(clusters$group))
  expect_identical(predict(clusters, iris[1:4], by = as.character(iris$Species)), clusters$group)
  expect_identical(predict(clusters, iris[1, 1:4], by = "virginica"), NA_integer_)
  expect_input_error(predict(clusters, iris[1, 1:4]), "`Species`, but `newdata` has none")
  expect_input_error(predict(zfof(iris[1:4], 0.5, by = iris$Species), iris), "so give `by`")
  expect_input_error(predict(zfof(iris[1:4], 0.5), iris, by = "Species"), "was made with `by`")
})

test_that("a result says that it has groups, and keeps its own copy of them", {
  headline_of <- function(result) paste(trimws(capture.output(print(result))), collapse = " ")
  expect_match(headline_of(zknn(iris, by = "Species")), "in 4-D, separately for each value of `Species`")
  expect_match(headline_of(zfof(1:3, 1, by = 1:3)), "within 1, separately for each value of `by`")
  for (g in list(c(1L, 1L, 2L), factor(c("a", "a", "b")))) {
    table <- data.frame(at = c(1, 2, 3), g = g)
    result <- zfof(table, 1, by = "g")
    before <- state_of(result)
    reverse_all_in_place(list(table, levels(table$g)))
    expect_identical(state_of(result), before)
  }
})

test_that("a grouped tibble warns unless `by` is given", {
  skip_if_not_installed("dplyr")
  grouped <- dplyr::group_by(iris, Species)
  expect_warning(zknn(grouped, coords = 1:4), "`by = \"Species\"`", class = "zforest_warning")
  expect_silent(zknn(grouped, 1, grouped, by = "Species"))
})

test_on_devices("clusters saved in format 3 still open, and damage to their groups or weights is an error", {
  saved <- readRDS(test_path("fixtures", "spatial-format-3.rds"))
  expect_identical(attr(saved, "zforest")$format, 3L)
  expect_identical(predict(saved, data.frame(g = c("b", "a", "c"), at = 1.5)), c(1L, 2L, NA))
  expect_identical(summary(saved)$points, 10L)
  damaged <- function(...) `attr<-`(saved, "zforest", utils::modifyList(attr(saved, "zforest"), list(...)))
  faults <- list(
    list(by = c(1L, 1L, 2L, 3L)), list(by = 1:2), list(by = c(1L, NA, 2L, 2L)), list(by = NULL), list(by_count = 1L),
    list(by_key = NULL), list(by_key = list(kinds = 1))
  )
  for (fault in faults) expect_input_error(predict(damaged(points = fault), 1, by = "a"), "is damaged")
  for (weights in list(1:3, c(0L, 1:3), c(1, 2, 3, 4))) {
    expect_input_error(fof_groups(damaged(weights = weights)), "is damaged")
  }
})

test_that("only what an older version would misread is of format 3", {
  format <- function(result) attr(result, "zforest")$format
  newer <- list(zfof(1:3, 1, by = 1:3), zdbscan(1:3, 1, weights = 1:3), zradius(1:3, 1:3))
  expect_identical(vapply(newer, format, 0L), rep(3L, 3))
  expect_identical(vapply(list(zdbscan(1:3, 1), zknn(1:3, by = 1:3), zradius(1:3, 1)), format, 0L), rep(1L, 3))
})
