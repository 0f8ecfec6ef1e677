# Skewed cells, in which each point counts at its nearest image.

test_on_devices("searches and clusters in a cell equal brute force, however it is sheared", {
  for (name in names(mild_cells)) {
    mild <- mild_cells[[name]]
    x <- binary_points(test_size(200, 100), ncol(mild), digits = if (name %in% c("fcc", "plane")) 3 else 10)
    query <- binary_points(30, ncol(mild), seed = 2) * 2
    cell <- sheared(mild)
    pairs <- brute_pairs(x, period = mild)
    near <- pairs$dist[pairs$rank == 2][7]
    expect_rows(zknn(x, 7, cell = cell), renumber_rows(pairs[pairs$rank <= 7, ]), info = name)
    expect_rows(zknn(x, nrow(x), query, cell = cell), brute_knn(x, Inf, query, period = mild), info = name)
    for (radius in c(near, median(pairs$dist))) {
      within <- renumber_rows(pairs[pairs$dist <= radius, -3L])
      expect_rows(zradius(x, radius, cell = cell, images = "nearest"), within, info = name)
      expect_identical(zcount(x, radius, cell = cell, images = "nearest"), tabulate(within$from, nrow(x)), info = name)
      sums <- zlocal(x, seq_len(nrow(x)), radius = radius, stat = "sum", cell = cell)$value_sum
      expect_equal(sums, vapply(seq_len(nrow(x)), function(i) sum(within$to[within$from == i]), 0), info = name)
    }
    expect_rows(zfof(x, near, cell = cell), brute_fof(x, near, mild), info = name)
    expect_rows(zdbscan(x, near, 4, cell = cell), brute_dbscan(x, near, 4, mild), info = name)
    expect_rows(zmst(x, cell = cell), brute_mst(x, mild), info = name)
  }
})

test_on_devices("a cell that is a box in disguise gives the box's results", {
  x <- binary_points(test_size(6000, 500), digits = 12)
  box <- c(1, 0.75, 1.5)
  cell <- rbind(c(1, 0, 0), c(1e6, 1, 0), c(-3e5, 40, 1)) %*% diag(box)
  third <- rep_len(1:3, nrow(x))
  calls <- list(
    function(...) zknn(x, 16, ...), function(...) zknn(x, 3, by = third, ...), function(...) kth_distance(x, 70, ...),
    function(...) zradius(x, 0.06, vectors = TRUE, ...), function(...) zcount(x, 0.37, ...),
    function(...) zfof(x, b = 0.4, ...), function(...) zfof(x, 0.05, by = third, ...),
    function(...) zdbscan(x, 0.3, nrow(x) %/% 8, ...), function(...) zdbscan(x, 0.05, 6, weights = third, ...),
    function(...) zmst(x, by = third, ...), function(...) zhdbscan(x, 10, ...),
    function(...) fof_sweep(x, 1:3 / 50, ...),
    function(...) zlof(x, 5, ...), function(...) zlocal(x, factor(third), k = 5, stat = "mode", ...),
    function(...) zshape(x, 8, ...), function(...) zshape(x, radius = 0.15, ...),
    function(...) predict(zfof(x, 0.05, ...), -x), function(...) predict(zhdbscan(x, 10, ...), -x[1:50, ]),
    function(...) zknn(ztree(x, ...), 2, -x), function(...) pair_counts(x, 0:7 / 20, ...)
  )
  bare <- function(result) if (is.data.frame(result)) as.data.frame(result) else result
  for (call in calls) expect_identical(bare(call(cell = cell)), bare(call(period = box)), info = deparse1(body(call)))
})

test_that("a cell along the axes is a period", {
  x <- random_points(50, 4)
  cell <- rbind(c(0, -0.7, 0, 0), NA, c(0.3, 0, 0, 0), c(0, 0, 0, 0.9))
  expect_identical(zfof(x, 0.2, cell = cell), zfof(x, 0.2, period = c(0.3, 0.7, NA, 0.9)))
  expect_identical(zknn(x, cell = matrix(NA, 4, 4)), zknn(x))
})

test_that("the GPU's rough squares lose no pair across a skewed face", {
  skip_without_gpu()
  withr::local_options(zforest.device = "gpu")
  for (seed in seq_len(test_size(40, 6))) {
    set.seed(seed)
    n <- test_size(9000, 400)
    cell <- matrix(rnorm(9), 3) * 10^runif(3, -1, 1) * pick(1, 1e-60, 1e70)
    # Tight clumps about a corner, an edge and a face, whose halves meet only through a translation.
    places <- rbind(0, c(0, 0, 0.4), c(0.3, 0, 0.6))[sample(3, n, TRUE), ]
    x <- (places + rnorm(3 * n) * pick(1e-2, 1e-5, 1e-9, 1e-14) + sample(-3:3, 3 * n, TRUE)) %*% cell
    cell[pick(0, 0, 2), ] <- NA
    length <- sort(kth_distance(x, 3, cell = cell, device = "cpu"))[n / 2]
    calls <- list(
      function(...) zknn(x, 6, ...), function(...) zradius(x, length, vectors = TRUE, ...),
      function(...) zdbscan(x, length, ...), function(...) zmst(x, ...)
    )
    expect_identical(every_result(calls, cell = cell, device = "gpu"), every_result(calls, cell = cell, device = "cpu"))
  }
})

test_that("a skewed cell gives the same result in pieces", {
  skip_without_gpu()
  withr::local_options(zforest.device = "gpu")
  n <- test_size(20000, 1000)
  x <- 3 * clumped_points(n) - 1
  radius <- 0.8 * n^(-1 / 3)
  for (cell in list(sheared(mild_cells$triclinic) * 1.1, mild_cells$`slanted slab` / 1.1)) {
    calls <- list(
      function(...) zknn(x, 5, vectors = TRUE, ...), function(...) zdbscan(x, radius, ...),
      function(...) zradius(x, radius / 2, half = TRUE, vectors = TRUE, ...), function(...) zshape(x, 5, ...),
      function(...) pair_counts(x, 0:2 * radius, ...), function(...) fof_groups(zfof(x, radius / 2, ...))
    )
    expected <- every_result(calls, cell = cell, device = "cpu")
    withr::with_options(list(zforest.gpu_memory = 70 * n), {
      expect_true(identical(every_result(calls, cell = cell), expected))
    })
  }
})

test_on_devices("molecules across a skewed edge have their whole centres, in the cell as it was given", {
  set.seed(1)
  cell <- sheared(mild_cells$triclinic * 10, 2)
  centres <- as.matrix(expand.grid(0:2, 0:2, 0:2) / 3 + 0.001) %*% (mild_cells$triclinic * 10)
  arms <- rbind(c(0.3, 0, 0), c(-0.1, 0.3, 0.1), c(-0.2, -0.3, -0.1))
  atoms <- centres[rep(1:27, each = 3), ] + arms[rep(1:3, 27), ] + matrix(sample(-2:2, 243, TRUE), 81) %*% cell
  molecules <- fof_groups(zfof(atoms, 0.7, cell = cell))
  expect_identical(molecules$size, rep(3L, 27))
  expect_equal(molecules$r_rms, rep(sqrt(sum(arms^2) / 3), 27))
  turns <- as.matrix(molecules[c("x", "y", "z")]) %*% solve(cell)
  expect_true(all(turns > -1e-9 & turns < 1))
  moves <- turns - centres %*% solve(cell)
  expect_equal(moves, round(moves))
  skip_if_not_installed("sf")
  expect_equal(sf::st_area(sf::st_as_sf(molecules, shape = "hull")), rep(0.135, 27))
})

test_that("a cell is read as people have it", {
  x <- stats::setNames(as.data.frame(binary_points(40)), c("x", "y", "z"))
  cell <- mild_cells$slab
  expected <- zknn(x, 3, cell = cell)
  named <- `colnames<-`(cell, names(x))
  expect_identical(zknn(x, 3, cell = named[, 3:1]), expected)
  expect_identical(zknn(x, 3, cell = as.data.frame(named)), expected)
  expect_identical(zknn(x * 8, 3, cell = `storage.mode<-`(cell * 8, "integer"))$dist, expected$dist * 8)
  expect_match(headline(expected), "skewed periodic slab 1 x 1.00778")
  skip_if_not_installed("Matrix")
  expect_identical(zknn(x, 3, cell = Matrix::Matrix(cell)), expected)
  skip_if_not_installed("units")
  x[] <- lapply(x, units::set_units, "m")
  expect_equal(zknn(x, 3, cell = units::set_units(cell * 100, "cm")), expected)
})

test_that("a cell that cannot be used is an error that says why", {
  x <- random_points(9)
  cell <- mild_cells$triclinic
  singular <- list(cell * c(1, 0, 1), cell[c(1, 2, 1), ], matrix(1:9 / 10, 3), rbind(1:3, NA, 2:4 - 1), 0 * cell)
  for (bad in singular) expect_input_error(zknn(x, cell = bad), "`cell` is singular")
  expect_input_error(zknn(x, cell = cell * c(1e-10, 1, 1)), "all but singular")
  expect_input_error(zknn(x, cell = cell * 1e200), "from 1e-100 to 1e100")
  expect_input_error(zknn(x, cell = replace(cell, 2, NA)), "Row 2 of `cell` is \\(NA, 0.875, 0.000\\)")
  expect_input_error(zknn(x, cell = replace(cell, 3, Inf)), "Row 3")
  expect_input_error(zknn(x, cell = cell[1:2, ]), "3 rows and columns.*not one of 2 by 3")
  expect_input_error(zknn(x, cell = 1:3), "use `period`")
  expect_input_error(zknn(x, period = cell), "goes in `cell`")
  expect_input_error(zknn(x, cell = c(1, 1, 1, 90, 90, 120)), "lengths and angles")
  expect_input_error(zknn(x, cell = matrix("1", 3, 3)), "matrix of numbers")
  expect_input_error(zknn(x, cell = cell, period = 1), "not both")
  expect_input_error(zknn(x, cell = cell, metric = "cosine"), "cannot be used with")
  expect_input_error(zknn(x[, 1:2], cell = mild_cells$plane, lonlat = TRUE), "the globe wraps")
  expect_input_error(zknn(cbind(x, 1), cell = diag(4) + 0.1), "2 or 3 columns")
  expect_input_error(zfof(x, b = 0.2, cell = mild_cells$slab), "`cell` with no NA")
  expect_input_error(zknn(ztree(x, cell = cell), cell = 2 * cell), "`cell` differs")
  expect_input_error(zknn(ztree(x, cell = cell), period = NA), "`period` differs")
  expect_input_error(zknn(replace(x, 11, Inf), cell = cell), "Inf in row 2, column 2")
})

test_on_devices("points far outside the cell, and few points, are no trouble", {
  cell <- mild_cells$fcc
  x <- binary_points(20, digits = 4)
  far <- x + matrix(sample(-1e9:1e9, 60), 20) %*% cell
  expect_identical(zknn(far, 3, cell = cell), zknn(x, 3, cell = cell))
  expect_lt(max(zknn(rbind(x, 1e300), cell = cell)$dist), 0.76)
  expect_identical(zcount(x[0, ], 0.1, cell = cell), integer())
  expect_identical(nrow(fof_groups(zfof(x[0, ], 0.1, cell = cell))), 0L)
  expect_identical(zfof(x[c(1, NA, 1), ], 0, cell = cell, na = "omit")$group, c(1L, NA, 1L))
})

test_that("maps show the points inside the cell", {
  withr::local_pdf(NULL)
  x <- 50 * random_points(100, 2)
  for (result in list(zfof(x, 0.1, cell = mild_cells$plane), zmst(x, cell = mild_cells$plane))) {
    plot(result)
    expect_lt(diff(graphics::par("usr")[1:2]), 3)
  }
})

test_on_devices("objects saved in format 4 still open, and a damaged cell is an error", {
  saved <- readRDS(test_path("fixtures", "spatial-format-4.rds"))
  expect_identical(c(saved$tree$format, attr(saved$groups, "zforest")$format), c(4L, 4L))
  expect_identical(zknn(saved$tree)$dist, c(0.25, 0.25, 0.5))
  expect_identical(predict(saved$groups, c(3, 4)), 1L)
  expect_identical(fof_groups(saved$groups), saved$catalogue)
  expect_identical(summary(saved$pairs)$neighbours[["max"]], 12)
  expect_match(headline(saved$bins), "Weighted pair counts.*along the last axis")
  expect_identical(saved$bins$weight, c(0, 6))
  expect_identical(summary(saved$field)$strength[c("min", "max")], c(min = 0.25, max = 1))
  for (cell in list("a", diag(3), matrix(NA_real_, 2, 2), matrix(1, 2, 2), 1:4 / 2)) {
    saved$tree$points$cell <- cell
    expect_input_error(zknn(saved$tree), "damaged|singular")
  }
})
