is_plain <- function(x, class = "data.frame") identical(class(x), class) && is.null(attr(x, "zforest"))

every_result <- function(x, ...) {
  groups <- zfof(x, 0.05, ...)
  k <- if (NROW(x) > 1) 5 else 1
  list(
    zknn(x, k, self = TRUE, ...), zknn(x, k, self = TRUE, shape = "wide", max_dist = 0.1, ...), zradius(x, 0.05, ...),
    pair_counts(x, c(-1, 0.1, 0.2, Inf), ...), groups, zdbscan(x, 0.05, ...), fof_groups(groups), zmst(x, ...),
    fof_sweep(x, 1:40 / 200, ...)
  )
}

test_that("a result whose rows are subset or reordered is a plain data frame", {
  groups <- zfof(clumped_points(50), 0.1)
  expect_s3_class(groups, c("zfof", "zforest_result", "data.frame"), exact = TRUE)
  changed <- list(
    groups[50:1, ], groups[1:5, ], head(groups), subset(groups, size > 1), groups["size"], unique(groups),
    rbind(groups, groups), cbind(groups, id = 1:50), merge(groups, data.frame(group = 1, name = "a")),
    as.data.frame(groups), split(groups, groups$group)[[1]], within(groups, group[1] <- NA),
    `[<-`(groups, 1, "group", 99L), `[[<-`(groups, "size", value = 0), `names<-`(groups, c("a", "b"))
  )
  for (frame in changed) {
    expect_true(is_plain(frame))
    expect_input_error(fof_groups(frame), "as they were returned")
  }
  expect_identical(groups[, "size"], groups$size)
  expect_identical(groups[3, "size"], groups$size[3])
  expect_true(is_plain(data.table::as.data.table(groups), c("data.table", "data.frame")))
})

test_that("a result takes new columns", {
  groups <- zfof(clumped_points(50), 0.1)
  wider <- groups
  wider$id <- 1:50
  wider[["name"]] <- "a"
  expect_identical(predict(wider, c(0.5, 0.5, 0.5)), predict(groups, c(0.5, 0.5, 0.5)))
  expect_identical(wider[c("group", "size")], groups)
})

test_that("a result that data.table sorted in place is refused", {
  groups <- zfof(clumped_points(50), 0.1)
  data.table::setorderv(groups, "group")
  expect_input_error(fof_groups(groups), "as they were returned")
  expect_s3_class(summary(groups), "table")
})

test_that("dplyr carries no stale attributes", {
  skip_if_not_installed("dplyr")
  groups <- zfof(clumped_points(50), 0.1)
  changed <- list(
    dplyr::filter(groups, size > 1), dplyr::arrange(groups, size), dplyr::slice(groups, 2:1),
    dplyr::mutate(groups, group = rev(group)), dplyr::select(groups, size), dplyr::count(groups, size),
    dplyr::bind_rows(groups, groups), dplyr::inner_join(groups, data.frame(group = 1L), by = "group"),
    dplyr::rename(groups, id = group), vctrs::vec_slice(groups, 50:1)
  )
  for (frame in changed) {
    expect_true(is_plain(frame))
  }
  expect_true(is_plain(tibble::as_tibble(groups), c("tbl_df", "tbl", "data.frame")))
  expect_null(attr(dplyr::group_by(groups, group), "zforest"))
  expect_identical(summary(dplyr::mutate(groups, big = size > 3)), summary(groups))
})

test_that("every result prints, summarises and plots in one screen, even when empty", {
  withr::local_pdf(NULL)
  x <- clumped_points(500)
  inputs <- list(x, x[, 1], x[0, ], x[1, , drop = FALSE], rbind(NA, x), matrix(1, 9, 2))
  results <- c(
    unlist(lapply(inputs, every_result, na = "omit"), recursive = FALSE),
    at_nearest_images(every_result(x, period = c(1, NA, 1))), every_result(globe_points(50), lonlat = TRUE)
  )
  for (result in results) {
    expect_lte(length(capture.output(print(result))), 24)
    expect_lte(length(capture.output(summary(result))), 12)
    expect_identical(expect_silent(plot(result, main = "A title")), result)
  }
})

test_that("print() says what was computed", {
  x <- clumped_points(1500, 2)
  expect_output(
    print(zknn(x, 40, x[1:30, ], shape = "wide", period = 1)),
    "40 nearest neighbours of 30 query points among 1,500 points in 2-D,.*20 more rows, and 37 more columns"
  )
  expect_output(print(zfof(rbind(x, NA), 0.01, na = "omit"), n = 2), "1 row.*omitted.*within 0.01.*1,499 more rows")
  expect_output(print(zknn(c(1, NA, 3), na = "omit")), "of 2 points in 1-D (1 row omitted)", fixed = TRUE)
  expect_input_error(print(zknn(x), n = "all"), "`n` must be")
  expect_identical(summary(ztree(faithful)), summary(faithful))
})

test_that("summary() counts groups, and points out one that has swallowed the rest", {
  x <- c(1:8, 20, 21, 40)
  figures <- summary(zfof(x, 1, min_size = 2))
  expect_identical(
    unclass(figures)[c("points", "groups", "ungrouped", "largest", "swallowed")],
    list(points = 11L, groups = 2L, ungrouped = 1L, largest = 8L, swallowed = TRUE)
  )
  expect_output(print(figures), "swallowed 72.7% of the points")
  expect_false(summary(zfof(x, 0.5))$swallowed)
  expect_output(print(summary(zdbscan(x, 1, 3))), "6 core, 2 border, 3 noise")
  expect_identical(summary(zradius(c(NA, x), 1, na = "omit"))$isolated, 1L)
  expect_identical(summary(fof_sweep(x, c(5, 0.5, 1)))$swallowed_at, 1)
  expect_identical(summary(zmst(x))$length, 39)
})

test_that("a map of many points is small in a file", {
  x <- clumped_points(25000, 2)
  path <- withr::local_tempfile(fileext = ".pdf")
  withr::with_pdf(path, {
    plot(zfof(x, 0.002), xlim = c(0.2, 0.6))
    plot(zmst(x))
    plot(ztree(x), dims = c("y", "x"))
    expect_input_error(plot(ztree(x), dims = 3:4), "`dims`")
  })
  expect_lt(file.size(path), 3e5)
})

# The arguments of the last call of a graphics routine, such as "C_raster", that `code` makes.
drawn <- function(code, routine) {
  withr::local_pdf(NULL)
  grDevices::dev.control("enable")
  force(code)
  calls <- lapply(grDevices::recordPlot()[[1]], function(entry) as.list(entry[[2]]))
  calls <- Filter(function(call) identical(call[[1]]$name, routine), calls)
  if (length(calls) > 0) calls[[length(calls)]][-1]
}

test_that("a crowded map shows density, a close-up has symbols, and colours can be chosen", {
  x <- clumped_points(5e4)
  expect_gt(length(unique(c(drawn(plot(ztree(x)), "C_raster")[[1]]))), 10)
  groups <- zfof(x, 0.002)
  expect_null(drawn(plot(groups, xlim = c(0, 0.05), ylim = c(0, 0.05)), "C_raster"))
  expect_setequal(c(drawn(plot(groups, col = "red"), "C_raster")[[1]]), c(NA, quiet_colour, "#FF0000FF"))
  expect_input_error(drawn(plot(groups, col = "rouge")), "`col` must be")
  expect_silent(drawn(plot(fof_sweep(x[1:99, ], c(0, 0.1, 0.2)), log = "xy"), "C_raster"))
})
