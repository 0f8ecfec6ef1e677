row_results <- function(x, ...) {
  list(
    zfof(x, 20, ...), zdbscan(x, 20, 3, ...), zknn(x, 2, shape = "wide", ...), zlocal(x, seq_len(50), k = 2, ...)
  )
}

test_that("a result with a row for each point has their row names, and the same columns", {
  bare <- row_results(`rownames<-`(USArrests, NULL))
  for (x in list(USArrests, as.matrix(USArrests), ztree(USArrests))) {
    results <- row_results(x)
    expect_identical(lapply(results, rownames), rep(list(state.name), 4))
    expect_identical(lapply(results, as.list), lapply(bare, as.list))
  }
  holed <- replace(USArrests, cbind(2, 1), NA)
  for (result in row_results(holed, na = "omit")) expect_identical(rownames(result), state.name)
  expect_identical(rownames(zknn(USArrests, 1, USArrests[5:4, ], shape = "wide")), state.name[5:4])
  expect_identical(rownames(zknn(USArrests, 1)), as.character(1:50))
  expect_null(names(kth_distance(USArrests, 1)))
})

test_that("names that a data frame cannot have, or that only count the rows, are not carried", {
  for (names in list(c("a", "b", "a"), c("a", NA, "c"), c("1", "2", "3"))) {
    expect_lt(.row_names_info(zfof(matrix(1:6, 3, dimnames = list(names, NULL)), 1)), 0L)
  }
})

test_that("a result with row names stays one until its rows move", {
  groups <- zfof(USArrests, 20)
  expected <- fof_groups(groups)
  expect_output(print(groups), "Friends-of-friends.*Alabama")
  wider <- groups
  wider$region <- state.region
  saved <- unserialize(serialize(groups, NULL))
  for (same in list(wider, saved, groups[c("group", "size")], `rownames<-`(groups, NULL))) {
    expect_identical(fof_groups(same), expected)
  }
  expect_identical(groups["Utah", "size"], groups$size[[44L]])
  expect_input_error(fof_groups(groups[50:1, ]), "as they were returned")
  data.table::setorderv(groups, "size")
  expect_false(is_intact(groups))
  expect_identical(rownames(USArrests), state.name)
})
