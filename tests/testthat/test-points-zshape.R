# Axes and normals from their definition, for the neighbourhoods in a list of pairs.
brute_shapes <- function(x, pairs, period = NULL) {
  box <- rep_len(period %||% NA, ncol(x))
  figures <- vapply(unname(split(pairs$to, pairs$from)), function(rows) {
    offsets <- sweep(x[rows, , drop = FALSE], 2L, x[rows[1L], ])
    for (j in which(!is.na(box))) offsets[, j] <- offsets[, j] - box[j] * round(offsets[, j] / box[j])
    found <- eigen(stats::cov.wt(offsets, method = "ML")$cov, symmetric = TRUE)
    normal <- found$vectors[, ncol(x)]
    c(found$values, if (length(rows) >= ncol(x)) normal * sign(normal[ncol(x)]) else NA * normal)
  }, numeric(2L * ncol(x)))
  list(variances = t(figures)[, seq_len(ncol(x)), drop = FALSE], normal = t(figures)[, -seq_len(ncol(x)), drop = FALSE])
}

axes_of <- function(result) unname(as.matrix(as.data.frame(result)[grep("^axis", names(result))]))

expect_shapes <- function(found, expected) {
  expect_equal(axes_of(found)^2, expected$variances, tolerance = 1e-11)
  expect_equal(unname(found$normal), expected$normal, tolerance = 1e-7)
}

test_on_devices("axes and normals equal eigen() over brute-force neighbours, in any number of columns", {
  for (dims in c(1L, 2L, 3L, 4L, 8L, 11L)) {
    x <- random_points(50, dims, seed = dims)
    for (period in list(NULL, c(1, NA, 1)[seq_len(dims) %% 3L + 1L])) {
      for (k in c(3, 14)) {
        pairs <- brute_knn(x, k, period = period, self = TRUE)
        expect_shapes(zshape(x, k, period = period), brute_shapes(x, pairs, period))
      }
      radius <- usual_distance(x, 12, period)
      pairs <- brute_radius(x, radius, period = period, self = TRUE)
      expect_shapes(zshape(x, radius = radius, period = period), brute_shapes(x, pairs, period))
    }
  }
})

test_on_devices("a cosine or a correlation chooses the neighbours, whose rows are described as given", {
  for (dims in c(3L, 10L)) {
    x <- random_points(60, dims) * 1:60
    x[51:60, ] <- x[50, ][col(x[51:60, ])] * 2^(1:10)
    for (metric in c("cosine", "correlation")) {
      found <- zshape(x, 4, metric = metric)
      expect_equal(axes_of(found)^2, brute_shapes(x, zknn(x, 4, self = TRUE, metric = metric))$variances)
      found <- zshape(x, radius = 0.3, metric = metric)
      expect_equal(axes_of(found)^2, brute_shapes(x, zradius(x, 0.3, self = TRUE, metric = metric))$variances)
    }
  }
})

test_on_devices("a neighbourhood that is a whole group has the axes of fof_groups()", {
  clumps <- function(centres, width) {
    centres[rep(seq_len(nrow(centres)), 12L), ] + width * (random_points(12L * nrow(centres), ncol(centres)) - 0.5)
  }
  expect_as_catalogue <- function(x, reach, ...) {
    groups <- zfof(x, reach, ...)
    expect_identical(unique(groups$size), 12L)
    expected <- axes_of(fof_groups(groups))[groups$group, ]
    expect_equal(axes_of(zshape(x, 12, ...)), expected, tolerance = 1e-10)
    expect_equal(axes_of(zshape(x, radius = reach, ...)), expected, tolerance = 1e-10)
  }
  for (dims in c(3L, 6L, 10L)) expect_as_catalogue(clumps(matrix(c(0, 0.5), 2L, dims), 0.1), 0.35, period = 1)
  expect_as_catalogue(clumps(cbind(c(180, 10, 0, -90), c(0, 50, 85, -60)), 10), 1.7e6, lonlat = TRUE)
  expect_as_catalogue(cbind(1:12 * 30, c(-89, -88)), 1e6, lonlat = TRUE)
})

test_on_devices("a normal on the globe is in east and north", {
  for (how in list(list(k = 5), list(radius = 1e6))) {
    shape <- function(lon, lat) do.call(zshape, c(list(cbind(lon, lat), lonlat = TRUE), how))
    expect_equal(shape(70, 40:44)$normal[1L, ], c(east = 1, north = 0))
    expect_equal(shape(178:182, 0)$normal[1L, ], c(east = 0, north = 1))
    diagonal <- shape(20 + 0:4 / 500, 60 + 0:4 / 1000)
    expect_equal(diagonal$normal[1L, ], c(east = -1, north = 1) / sqrt(2), tolerance = 1e-3)
    expect_identical(axes_of(shape(rep(12.3, 5), 45.6)), matrix(0, 5L, 2L))
  }
})

test_on_devices("centimetres keep their digits far from the origin, and at any scale", {
  x <- round(random_points(80) * 2^12) / 2^16
  for (how in list(function(x, unit) zshape(x, 10), function(x, unit) zshape(x, radius = 0.025 * unit))) {
    expected <- how(x, 1)
    expect_identical(as.data.frame(how(sweep(x, 2L, c(5e5, 5e6, 300), "+"), 1)), as.data.frame(expected))
    for (unit in 2^c(-700, 700)) {
      found <- how(x * unit, unit)
      expect_identical(list(axes_of(found) / unit, found$normal), list(axes_of(expected), expected$normal))
    }
  }
  expect_equal(axes_of(zshape(x * 1e-9, radius = Inf)) * 1e9, axes_of(zshape(x, 80)), tolerance = 1e-13)
})

test_on_devices("planes have a normal, and lines, lattices and piles have none", {
  u <- random_points(40, 2L) / 10
  far <- function(...) unname(sweep(cbind(...), 2L, c(5e5, 5e6, 300), "+"))
  for (shape in list(function(x) zshape(x, 8), function(x) zshape(x, radius = 0.08))) {
    expect_normal <- function(x, normal) {
      found <- shape(x)
      expect_equal(unname(found$normal), matrix(normal / sqrt(sum(normal^2)), 40L, 3L, byrow = TRUE), tolerance = 1e-6)
      expect_lt(max(found$axis3 / found$axis1), 1e-6)
    }
    expect_normal(far(u, u %*% c(0.5, -0.25)), c(-0.5, 0.25, 1))
    expect_normal(cbind(u[, 1L], 3 * u[, 1L], u[, 2L]) / 2, c(-3, 1, 0))
    level <- shape(far(u, 0.1))
    expect_identical(unique(cbind(level$axis3, unname(level$normal))), cbind(0, 0, 0, 1))
    line <- shape(far(u[, 1L] %o% c(1, 0.3, -0.7)))
    expect_true(all(is.na(line$normal)))
    expect_lt(max(line$axis2 / line$axis1), 1e-6)
    pile <- shape(far(matrix(0.1, 9L, 3L)))
    expect_identical(unique(c(axes_of(pile), pile$normal)), c(0, NA))
  }
  expect_true(all(is.na(zshape(expand.grid(0:3, 0:3, 0:3), radius = 1, period = 4)$normal)))
  expect_identical(axes_of(zshape(rbind(c(0, 0, 0), c(2, 3, 6)), 2))[, 2:3], matrix(0, 2L, 2L))
})

test_on_devices("`by` equals a loop over the groups, of which a small one is one neighbourhood", {
  group <- c(rep(c("a", "b"), 25L), "c", "d", "d", "d")
  for (dims in c(2L, 3L, 7L, 8L, 10L)) {
    x <- random_points(54, dims)
    for (radius in list(NULL, usual_distance(x, 25), Inf)) {
      shape <- function(rows, ...) {
        found <- zshape(x[rows, , drop = FALSE], if (is.null(radius)) min(12, length(rows)), radius, ...)
        unname(cbind(axes_of(found), found$normal))
      }
      found <- shape(1:54, by = group)
      for (rows in split(1:54, group)) expect_equal(found[rows, , drop = FALSE], shape(rows), tolerance = 1e-9)
    }
  }
  for (dims in c(3L, 10L)) {
    x <- random_points(12, dims)
    for (k in c(20, 1e9)) expect_identical(axes_of(zshape(x, k, by = rep(1, 12))), axes_of(zshape(x, 12)))
  }
  places <- data.frame(globe_points(54), group)
  found <- zshape(places, radius = 8e6, by = "group", lonlat = TRUE)
  expected <- zshape(places[group == "b", 1:2], radius = 8e6, lonlat = TRUE)
  expect_identical(axes_of(found)[group == "b", ], axes_of(expected))
})

test_that("the bits are the same on every device, for any threads, and in pieces", {
  n <- if (gpu_row$usable && !gpu_is_emulated()) 20000 else 2000
  x <- round(clumped_points(n, 3), 2)
  more <- cbind(x, x[, 1:2]^2)
  # Offsets of many sizes, so that the sums move their places at different times.
  uneven <- (x[1:300, ] - 0.5) * 10^runif(300, -30, 30)
  calls <- list(
    function(...) zshape(x, 8, period = 1, ...),
    function(...) zshape(x, radius = 0.3 / n^(1 / 3), period = 1, ...),
    function(...) zshape(x[, 1:2], radius = 3e4 / sqrt(n), lonlat = TRUE, ...),
    function(...) zshape(more, 8, ...),
    function(...) zshape(more, radius = 0.4 / n^(1 / 3), ...),
    function(...) zshape(cbind(more, more), 5, ...),
    function(...) zshape(uneven, radius = 1e12, ...)
  )
  expected <- every_result(calls, device = "cpu", threads = 1)
  expect_identical(every_result(calls, device = "cpu", threads = 3), expected)
  skip_without_gpu()
  expect_identical(every_result(calls, device = "gpu"), expected)
  caps <- c(120, 110, 110, 200, 330) * n
  for (i in seq_along(caps)) {
    expect_identical(withr::with_options(list(zforest.gpu_memory = caps[i]), calls[[i]](device = "gpu")), expected[[i]])
    expect_lte(zforest_last_run()$peak_bytes, caps[i])
  }
})

test_on_devices("the order of the rows changes no bit within a radius", {
  x <- (random_points(150) - 0.5) * 10^runif(150, -25, 25)
  shuffled <- sample.int(150)
  expected <- zshape(x, radius = 1e11)
  found <- zshape(x[shuffled, ], radius = 1e11)
  expect_identical(list(axes_of(found), found$normal), list(axes_of(expected)[shuffled, ], expected$normal[shuffled, ]))
  scale <- pmax(expected$axis1, 1)
  variances <- brute_shapes(x, brute_radius(x, 1e11, self = TRUE))$variances
  expect_equal((axes_of(expected) / scale)^2, variances / scale^2, tolerance = 1e-11)
})

test_that("in many columns, neighbourhoods are listed in batches, and have a limit", {
  x <- random_points(2100, 9L)
  found <- zshape(x, radius = Inf, device = "cpu")
  expected <- sqrt(eigen(stats::cov.wt(x, method = "ML")$cov)$values)
  expect_equal(axes_of(found), matrix(expected, 2100L, 9L, byrow = TRUE))
  expect_input_error(zshape(random_points(513, 513L), 513, device = "cpu"), "513 points in 513 columns.*at most 512")
})

test_that("rows may be named, omitted or none, and points may be a tree", {
  x <- as.data.frame(random_points(30), row.names = paste0("p", 1:30))
  expected <- zshape(x[-4L, ], 6)
  x[4L, 2L] <- NA
  expect_input_error(zshape(x, 6), "NA in row 4")
  found <- zshape(x, 6, na = "omit")
  expect_identical(as.data.frame(found)[-4L, ], as.data.frame(expected))
  expect_true(all(is.na(unlist(found[4L, ]))))
  expect_identical(dimnames(found$normal), list(NULL, names(x)))
  expect_identical(rownames(found), rownames(x))
  expect_identical(as.data.frame(zshape(ztree(x, na = "omit"), 6)), as.data.frame(found))
  for (dims in c(2L, 9L)) expect_identical(dim(zshape(matrix(0, 0L, dims), 3)$normal), c(0L, dims))
  expect_identical(nrow(zshape(matrix(0, 0L, 2L), radius = 1, lonlat = TRUE)), 0L)
})

test_that("bad arguments are refused", {
  x <- random_points(10)
  expect_input_error(zshape(x), "either `k` or `radius`")
  expect_input_error(zshape(x, 3, 0.1), "either `k` or `radius`")
  expect_input_error(zshape(x, 11), "only 10 points")
  expect_input_error(zshape(x, 0), "`k`")
  expect_input_error(zshape(x, radius = -1), "`radius`")
  expect_input_error(zshape(cbind(1:3, c(0, 91, 0)), radius = 1, lonlat = TRUE), "91 in row 2")
})

test_that("a result prints, summarises and plots", {
  withr::local_pdf(NULL)
  level <- zshape(rbind(as.matrix(expand.grid(x = 1:5, y = 1:5, z = 0)), c(50, 50, 50), NA), radius = 1, na = "omit")
  expect_output(print(level), "Shapes of the points within 1 around each of 26 points in 3-D.*normal.z")
  expect_identical(summary(level)$no_normal, 1L)
  expect_identical(summary(level)$flatness[["max"]], 1)
  expect_output(print(summary(level)), "Without a normal: 1")
  for (type in list(NULL, "flatness", "slope")) expect_identical(plot(level, type, dims = c("x", "z")), level)
  expect_input_error(plot(zshape(faithful, 5), "flatness"), "more coordinates than the 2")
  printed <- capture.output(zshape(random_points(40, 30L), 5))
  expect_lt(length(printed), 16L)
  expect_match(printed[length(printed)], "24 more columns and `normal`")
})
