# The axes that plots choose for skewed data.

# Which axes are logarithmic, their limits, and the caption.
frame_of <- function(result, ...) {
  withr::local_pdf(NULL)
  grDevices::dev.control("enable")
  expect_silent(plot(result, ...))
  calls <- lapply(grDevices::recordPlot()[[1]], function(entry) as.list(entry[[2]]))
  texts <- Filter(function(call) identical(call[[1]]$name, "C_mtext"), calls)
  list(
    log = paste(c("x", "y")[c(par("xlog"), par("ylog"))], collapse = ""),
    x = grconvertX(0:1, "npc"), y = grconvertY(0:1, "npc"), caption = unlist(lapply(texts, `[[`, 2))
  )
}

# Even points, a pile of 60 duplicates, and two far outliers.
skewed_points <- function() rbind(random_points(700, 2), matrix(0.5, 60, 2), c(900, 0), c(0, -500))

test_that("the knee of skewed distances is on a logarithmic axis, unless the user says otherwise", {
  nearest <- zknn(skewed_points(), 3)
  expect_identical(frame_of(nearest)[c("log", "caption")], list(log = "y", caption = "60 points at distance 0"))
  expect_identical(frame_of(nearest, log = "")[c("log", "caption")], list(log = "", caption = NULL))
  expect_identical(frame_of(nearest, log = "x")$log, "x")
  expect_equal(frame_of(nearest, ylim = c(0, 1), yaxs = "i")[c("log", "y")], list(log = "", y = c(0, 1)))
  expect_identical(frame_of(zknn(random_points(300, 2), 3))$log, "")
  expect_gt(frame_of(zknn(c(0, 1e-15, 2^(1:12))))$y[1], 1)
  expect_identical(frame_of(zknn(rep(1, 9)), log = "y")$caption, "9 points at distance 0")
})

test_that("bins and lengths are drawn on the axis that they were spaced for", {
  x <- skewed_points()
  for (lengths in list(10^seq(-3, 0, 0.25), c(0, 0.01, 0.02, 0.05, 0.1, 0.2, Inf))) {
    expect_match(frame_of(pair_counts(x, lengths))$log, "x")
    expect_identical(frame_of(fof_sweep(x, lengths))$log, "x")
    expect_identical(frame_of(pair_counts(x, lengths), log = "")$log, "")
    expect_identical(frame_of(fof_sweep(x, lengths), xlim = c(0, 1))$log, "")
  }
  expect_identical(frame_of(pair_counts(x, 10^seq(-3, 0, 0.25)))$log, "xy")
  expect_identical(frame_of(pair_counts(x, 0:10 / 20))$log, "")
  expect_identical(frame_of(fof_sweep(x, 1:10 / 20))$log, "")
  expect_identical(frame_of(pair_counts(x, c(-1, 0, 0.1)))$caption, "1,770 pairs at distance 0")
})

test_that("histograms frame the bulk of their values, and count the rest", {
  pairs <- zradius(rbind(random_points(600, 2), 9 + matrix(0, 2, 2)), 0.05)
  expect_null(frame_of(pairs)$caption)
  expect_match(frame_of(pairs, log = "x")$caption, "at 0")
  histogram <- function(values, ...) {
    withr::local_pdf(NULL)
    plot_histogram(values, "value", NULL, list(...))
    list(log = par("xlog"), x = grconvertX(0:1, "npc"))
  }
  expect_lt(histogram(c(rep(0:9, 50), 5000L))$x[2], 12)
  expect_gt(histogram(c(rep(0:9, 50), 5000L), xlim = c(0, 5000))$x[2], 5000)
  expect_lt(max(abs(histogram(c(-1e6, -300:300 / 300, 1e6))$x)), 2)
  expect_true(histogram(c(0, exp(1:100 / 5)))$log)
})

test_that("far outliers do not squeeze a map, and are counted", {
  x <- skewed_points()
  for (result in list(zfof(x, 0.03), zmst(x), ztree(x), zshape(x, 5))) {
    frame <- frame_of(result)
    expect_lt(diff(frame$x), 2)
    expect_match(frame$caption, "2 points off the map")
    expect_gt(frame_of(result, xlim = c(0, 900))$x[2], 900)
  }
  expect_null(frame_of(ztree(x[1:700, ]))$caption)
})

test_that("the map of zhdbscan() colours every cluster", {
  clusters <- zhdbscan(clumped_points(200, 2), 4)
  expect_identical(frame_of(clusters)$caption, paste(nrow(fof_groups(clusters)), "groups of 4 or more in colour"))
})
