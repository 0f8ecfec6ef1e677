# The hard cases of input, put to each spatial function in each place where it takes points.

good <- data.frame(a = c(0, 0, 5, 9, 4), b = c(0, 0, 1, 7, 6))

as_points <- list(
  function(x, ...) zknn(x, 2, ...), function(x, ...) kth_distance(x, 2, ...), function(x, ...) zradius(x, 6, ...),
  function(x, ...) zcount(x, 6, ...), function(x, ...) pair_counts(x, 0:9, ...), function(x, ...) zfof(x, 5.1, ...),
  function(x, ...) zdbscan(x, 5.1, 3, ...), zmst, function(x, ...) fof_sweep(x, 1:6, ...),
  function(x, ...) zlocal(x, seq_len(NROW(x)), k = 2, ...), function(x, ...) zhdbscan(x, 2, ...),
  function(x, ...) zshape(x, 3, ...), function(x, ...) zlof(x, 2, ...),
  function(x, ...) zknn(ztree(x, ...)), function(x, ...) fof_groups(zfof(x, 5.1, ...))
)

as_query <- list(
  function(x, ...) zknn(good, 2, x, ...), function(x, ...) kth_distance(good, 2, x, ...),
  function(x, ...) zradius(good, 6, x, ...), function(x, ...) zcount(good, 6, x, ...),
  function(x, ...) pair_counts(good, 0:9, x, ...), function(x, ...) predict(ztree(good, ...), x),
  function(x, ...) zlocal(good, 1:5, x, radius = 6, ...), function(x, ...) predict(zhdbscan(good, 2, ...), x),
  function(x, ...) predict(zfof(good, 1, ...), x), function(x, ...) predict(zdbscan(good, 1, 1, ...), x)
)

with_b <- function(values) replace(good, "b", list(values))

test_on_devices("a coordinate that is not finite, or not on the globe, is named by row and column", {
  for (call in c(as_points, as_query)) {
    for (value in c(NA, NaN, Inf, -Inf)) {
      expect_input_error(call(with_b(c(1, 2, 3, value, 5))), paste(value, "in row 4, column `b`"))
    }
    expect_input_error(call(with_b(c(1, 95, 3, 4, 5)), lonlat = TRUE), "95 in row 2, column `b`")
  }
})

test_that("a column that is not numeric, or no column, is refused", {
  for (call in c(as_points, as_query)) {
    expect_input_error(call(with_b(factor(letters[1:5]))), "`b` must be numeric, not factor")
    expect_input_error(call(with_b(letters[1:5])), "`b` must be numeric, not character")
    expect_input_error(call(with_b(paste0(1:5, ",5"))), "`b`.*decimal commas")
    expect_input_error(call(good[0]), "no columns|0 columns|no column `a`")
  }
})

test_on_devices("integer64 counts by its values, and a query's columns by their names", {
  # Built from its bytes, so that bit64 is not loaded.
  bits <- readBin(writeBin(as.integer(rbind(good$b, 0)), raw(), endian = "little"), "double", 5, endian = "little")
  wide <- structure(list(a = good$a, b = structure(bits, class = "integer64")), class = "data.frame", row.names = 1:5)
  for (call in c(as_points, as_query)) expect_identical(call(wide), call(good))
  for (call in as_query) expect_identical(call(rev(good)), call(good))
})

test_on_devices("whole turns of a periodic box or of the globe change nothing", {
  plain <- function(result) if (is.data.frame(result)) as.data.frame(result) else result
  turned <- function(turn) transform(good, a = a + turn * c(1, -1, 3, 0, -2))
  for (call in c(as_points, as_query)) {
    at_nearest_images(expect_identical(plain(call(turned(10), period = 10)), plain(call(good, period = 10))))
    expect_identical(plain(call(turned(360), lonlat = TRUE)), plain(call(good, lonlat = TRUE)))
  }
})

test_that("a negative or missing length, and a count that is not whole, are refused", {
  for (bad in list(-1, NA)) {
    expect_input_error(zradius(good, bad), "`radius`")
    expect_input_error(fof_sweep(good, c(1, bad)), "`link_lengths`")
    expect_input_error(zfof(good, b = bad, period = 10), "`b`")
  }
  for (bad in list(0, -1, 1.5, NA)) {
    expect_input_error(kth_distance(good, bad), "`k`")
    expect_input_error(predict(ztree(good), good, k = bad), "`k`")
    expect_input_error(zdbscan(good, 1, bad), "`min_points`")
  }
})
