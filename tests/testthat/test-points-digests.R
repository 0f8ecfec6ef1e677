# Both backends must give these very bits, on every machine. So a run without a GPU checks the same values as one with.

digest_of <- function(result) {
  path <- withr::local_tempfile()
  columns <- lapply(if (is.list(result)) result else list(result), function(column) {
    # Which of several bit patterns an NA has is not promised.
    writeBin(replace(as.double(column), is.na(column), -1), raw(), endian = "little")
  })
  writeBin(unlist(columns, use.names = FALSE), path)
  substr(unname(tools::md5sum(path)), 1, 12)
}

test_on_devices("results have their stored digests", {
  # Only sums and products of runif() make these points, so they are the same everywhere.
  x <- random_points(2500)
  x[1:1500, ] <- 0.9 + 0.3 * x[1:1500, ] * x[1:1500, 1]
  x[2001:2200, ] <- floor(x[2001:2200, ] * 4) / 4
  globe <- cbind(720 * x[, 1] - 360, 150 * x[, 2] - 90)
  groups <- zfof(x, 0.04, period = 1)
  results <- list(
    knn = zknn(x, 16), queries = zknn(x, 40, x[1:100, 3:1], period = 1), scan = zknn(matrix(x[1:3000], ncol = 12), 5),
    globe = zknn(globe, 5, lonlat = TRUE), radius = zradius(x, 0.02), count = zcount(x, 0.2, period = 1),
    pairs = pair_counts(globe, 0:8 * 1e6, lonlat = TRUE), fof = groups, dbscan = zdbscan(x, 0.02), mst = zmst(x),
    # The axes come from Eigen, whose last digits may change with its version.
    catalogue = fof_groups(groups, x[, 1], x[, 2])[-(9:11)]
  )
  expect_identical(vapply(results, digest_of, ""), c(
    knn = "af6ee90418f0", queries = "d51ff9cc1741", scan = "9866c320dce6", globe = "6f57b07a190a",
    radius = "24749c7c35ff", count = "78514ddd9cfe", pairs = "293f60022f8c", fof = "603b012bd205",
    dbscan = "83d5d6e85bb7", mst = "71f26aa77384", catalogue = "37fffe57559c"
  ))
})
