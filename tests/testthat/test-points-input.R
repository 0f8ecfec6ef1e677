test_that("every form of the same points gives the same result", {
  x <- round(random_points(60) * 1000)
  expected <- zknn(x, 3)
  frame <- data.frame(a = x[, 1], b = as.integer(x[, 2]), c = x[, 3])
  expect_identical(zknn(frame, 3), expected)
  expect_identical(zknn(data.table::as.data.table(frame), 3), expected)
  expect_identical(zknn(`storage.mode<-`(x, "integer"), 3), expected)
  expect_identical(zknn(cbind(id = "p", frame), 3, coords = c("a", "b", "c")), expected)
  expect_identical(zknn(cbind(0, x), 3, coords = 2:4), expected)
  expect_identical(zknn(x[, 1], 3), zknn(x[, 1, drop = FALSE], 3))
  skip_if_not_installed("tibble")
  expect_identical(zknn(tibble::as_tibble(frame), 3), expected)
})

test_that("columns of a query are matched by name where both have names", {
  x <- data.frame(a = c(0, 0, 9), b = c(0, 9, 0))
  expect_identical(zknn(x, query = data.frame(b = 8, a = 1))$to, 2L)
  expect_identical(zknn(as.matrix(x), query = cbind(b = 8, a = 1))$to, 2L)
  expect_identical(zknn(x, query = data.frame(id = "q", b = 8, a = 1))$to, 2L)
  expect_identical(zknn(x, query = data.frame(b = 8, a = 1), coords = 1:2)$to, 2L)
  expect_identical(zknn(x, query = c(b = 8, a = 1))$to, 2L)
  expect_identical(zknn(x, query = c(8, 1))$to, 3L)
  expect_identical(zknn(x, query = cbind(8, 1), coords = c("a", "b"))$to, 3L)
  expect_identical(zknn(unname(as.matrix(x)), query = data.frame(b = 8, a = 1))$to, 3L)
  expect_identical(zknn(cbind(7, x$a, x$b), query = cbind(0, 1, 8), coords = 2:3)$to, 2L)
  expect_input_error(zknn(x, query = data.frame(a = 1, z = 8)), "`query` has no column `b`")
  expect_input_error(zknn(x, query = cbind(a = 1, b = 2, b = 3)), "more than one column `b`")
  expect_input_error(zknn(x, query = cbind(1, 2, 3)), "`query` has 3 columns")
})

test_that("a named period is matched to the axes", {
  x <- data.frame(a = c(0, 0, 9), b = c(0, 8, 0))
  expect_identical(zknn(x, period = c(b = NA, a = 10)), zknn(x, period = c(10, NA)))
  expect_input_error(zknn(x, period = c(b = 10)), "name every axis")
})

test_that("an integer64 column gives its values, not its bits", {
  from_halves <- function(...) {
    bytes <- writeBin(as.integer(c(...)), raw(), endian = "little")
    structure(readBin(bytes, "double", length(bytes) / 8, endian = "little"), class = "integer64")
  }
  column <- from_halves(5, 0, -3, -1, NA, 0, 0, 256, 0, NA)
  expect_identical(integer64_to_double(column), c(5, -3, 2^31, 2^40, NA))
  frame <- structure(list(id = column), class = "data.frame", row.names = c(NA, -5L))
  expect_identical(kth_distance(frame, 1, na = "omit"), c(8, 8, 2^31 - 5, 2^40 - 2^31, NA))
  skip_if_not_installed("bit64")
  expect_identical(kth_distance(bit64::as.integer64(c(-2^52, 1, 4)), 1), c(2^52 + 1, 3, 3))
})

test_on_devices("a coordinate that is not finite is named by row and column", {
  good <- data.frame(a = 1:200 / 2, b = 0)
  for (value in c(NA, NaN, Inf, -Inf)) {
    bad <- good
    bad$b[c(137, 190)] <- value
    where <- paste0("has ", value, " in row 137, column `b`")
    expect_input_error(zknn(bad), paste("`x`", where))
    expect_input_error(zknn(good, query = bad), paste("`query`", where))
    expect_input_error(zfof(bad, 1, period = 500), where)
  }
  calls <- list(
    ztree, zmst, function(x) zcount(x, 1), function(x) zradius(x, 1), function(x) zdbscan(x, 1),
    function(x) pair_counts(good, 0:1, x), function(x) predict(zfof(good, 1), x)
  )
  for (call in calls) {
    expect_input_error(call(bad), where)
  }
  expect_input_error(zknn(cbind(matrix(0, 3, 11), c(1, NA, 3))), "row 2, column 12")
  expect_input_error(zknn(c(NA, 1, Inf, 3), na = "omit"), "Inf in row 3")
})

test_that("a column that is not numeric is named, with the likely cause", {
  expect_input_error(zknn(iris), "column `Species` must be numeric, not factor.*`coords`")
  expect_input_error(zfof(data.frame(x = 1:2, y = c("1,5", "2")), 1), "`y`.*decimal commas.*1,5")
  expect_input_error(zknn(data.frame(y = factor(c("1.5", "2")))), "`y`.*numbers read as text")
  expect_input_error(zknn(data.frame(y = c("1.5", "2", "n/a"))), "`y`.*n/a")
  expect_input_error(zknn(1:3, query = "1,5"), "`query`.*decimal commas")
  expect_input_error(zknn(matrix("a", 2, 2)), "`x` must be numeric, not character")
  expect_input_error(zknn(data.frame(day = Sys.Date() + 1:3)), "`day` must be numeric, not Date")
  expect_input_error(zknn(data.frame(m = I(diag(2)))), "`m` is a table")
  expect_input_error(zknn(list(1, 2)), "`x` must be a numeric vector")
  expect_input_error(zknn(NULL), "`x` must be a numeric vector")
})

test_that("bad arguments are named", {
  x <- random_points(10)
  for (k in list(0, -1, 1.5, NA, "2", 1:2)) {
    expect_input_error(zknn(x, k), "`k`")
  }
  expect_input_error(zknn(x, 10), "`k` is 10, but each point has only 9 other points")
  expect_input_error(kth_distance(x, 11, x), "only 10 points")
  expect_input_error(zknn(x[0, ], 1, x), "only 0 points")
  for (length in list(-1, NA, NaN, "1", 1:2)) {
    expect_input_error(zfof(x, length), "`link_length`")
    expect_input_error(zcount(x, length), "`radius`")
    expect_input_error(zdbscan(x, length), "`eps`")
    expect_input_error(zknn(x, max_dist = length), "`max_dist`")
  }
  for (period in list(0, -1, 1:2, "1", NaN)) {
    expect_input_error(zknn(x, period = period), "`period`")
  }
  expect_input_error(zradius(x), "`radius`")
  expect_input_error(zknn(x[, 0]), "no columns")
  expect_input_error(zfof(data.frame(), 1), "no columns")
  expect_input_error(zknn(matrix(0, 2, 4097)), "limit is 4096")
  expect_input_error(zknn(x, coords = 4), "column 4")
  expect_input_error(zknn(x, coords = c(1, 1)), "`coords`")
  expect_input_error(zknn(iris, coords = "petal"), "no column `petal`")
  expect_input_error(zknn(x, shape = "tall"), "`shape`")
  expect_input_error(zknn(x, self = NA), "`self`")
  expect_input_error(zknn(x, na = "drop"), "`na`")
})

test_on_devices("omitted rows keep their place, and row numbers refer to the input", {
  x <- clumped_points(120, 2)
  kept <- setdiff(1:125, c(1, 7, 8, 60, 125))
  holed <- matrix(c(NA, 0, NaN, 1, NA), 125, 2)
  holed[c(7, 60), 2] <- NA
  holed[c(1, 8, 125), 1] <- NaN
  holed[kept, ] <- x
  position <- match(1:125, kept)
  as_input <- function(pairs) transform(as.data.frame(pairs), from = kept[from], to = kept[to])
  padded <- function(result) renumber_rows(as.data.frame(result)[position, ])

  expect_rows(zknn(holed, 3, na = "omit"), as_input(zknn(x, 3)))
  expect_rows(zknn(as.data.frame(holed), 3, holed, na = "omit"), as_input(zknn(x, 3, x)))
  expect_rows(zradius(holed, 0.05, na = "omit"), as_input(zradius(x, 0.05)))
  expect_rows(zmst(holed, na = "omit"), as_input(zmst(x)))
  expect_identical(
    zknn(holed, 3, na = "omit", shape = "wide")$to,
    matrix(kept[zknn(x, 3, shape = "wide")$to], 120)[position, ]
  )
  expect_identical(kth_distance(holed, 3, na = "omit"), kth_distance(x, 3)[position])
  expect_identical(zcount(x, 0.1, holed, na = "omit"), zcount(x, 0.1, x)[position])
  expect_rows(zdbscan(holed, 0.05, na = "omit"), padded(zdbscan(x, 0.05)))
  expect_identical(fof_sweep(holed, 1:3 / 30, na = "omit"), fof_sweep(x, 1:3 / 30))

  groups <- zfof(holed, 0.05, na = "omit")
  expect_rows(groups, padded(zfof(x, 0.05)))
  expect_identical(predict(groups, holed, na = "omit"), groups$group)
  expect_identical(fof_groups(groups, position, position), fof_groups(zfof(x, 0.05), 1:120, 1:120))
})

test_on_devices("arguments are never modified", {
  x <- data.table::as.data.table(random_points(100) * 5 - 2)
  before <- data.table::copy(x)
  zknn(x, 3, x, period = 1)
  fof_groups(zfof(x, 0.1, period = 1), values = x)
  expect_identical(x, before)
})

test_that("results outlive changes that data.table makes in place", {
  x <- data.table::as.data.table(clumped_points(100))
  groups <- zfof(x, 0.1)
  tree <- ztree(x)
  expected <- list(fof_groups(groups), zknn(x, 2))
  data.table::setorder(x, "V2")
  expect_identical(list(fof_groups(groups), zknn(unserialize(serialize(tree, NULL)), 2)), expected)
})

test_that("distances are not taken for coordinates, and missing points are named", {
  expect_input_error(zfof(dist(faithful), 1), "`x` holds distances")
  expect_input_error(zknn(), "`x` is missing")
})
