test_on_devices("a radius for each query gives the pairs of brute force", {
  n <- test_size(300L, 80L)
  for (dims in c(1L, 3L, 8L, 20L)) for (period in list(NULL, 1)) {
    x <- round(clumped_points(n, dims), 2)
    for (query in list(NULL, random_points(30L, dims, 2L))) {
      pairs <- brute_pairs(x, query, period)
      # Each radius is the distance of some neighbour, which then lies exactly at it.
      radii <- pairs$dist[pairs$rank == sample(20L, max(pairs$from), TRUE)[pairs$from]]
      radii[1:3] <- c(0, Inf, 1e300)
      expected <- renumber_rows(pairs[pairs$dist <= radii[pairs$from], -3L])
      expect_rows(zradius(x, radii, query, period = period, images = "nearest"), expected)
      counts <- zcount(x, radii, query, period = period, images = "nearest")
      expect_identical(counts, tabulate(expected$from, length(radii)))
    }
  }
})

test_on_devices("radii work on the globe, by cosine and within groups", {
  n <- 70L
  cases <- list(list(globe_points(n), lonlat = TRUE), list(random_points(n, 4L) - 0.5, metric = "cosine"))
  for (case in cases) for (by in list(NULL, uneven_groups(n))) {
    call <- function(f, radius) do.call(f, c(case, list(radius = radius, by = by, self = TRUE)))
    pairs <- as.data.frame(call(zradius, Inf))
    radii <- sample(pairs$dist, n)
    expected <- renumber_rows(pairs[pairs$dist <= radii[pairs$from], ])
    expect_rows(call(zradius, radii), expected)
    expect_identical(call(zcount, radii), tabulate(expected$from, n))
  }
})

test_on_devices("radii belong to the rows of the input, omitted or not", {
  expect_identical(zcount(c(1, NA, 2, 4), c(1, NA, 0.5, 3), na = "omit"), c(1L, NA, 0L, 2L))
  expect_identical(zcount(1:5, c(9, 1), c(NA, 3), na = "omit"), c(NA, 3L))
  expect_identical(zcount(1:5, c(9, 1), c(NA_real_, NA), na = "omit"), c(NA_integer_, NA))
  expect_identical(nrow(zradius(1:5, numeric(), numeric())), 0L)
})

test_that("radii are checked, converted and printed", {
  expect_input_error(zradius(1:3, 1:2), "one for each of the 3 query points, not 2")
  expect_input_error(zcount(1:3, c(1, NA, 1)), "neither negative nor missing")
  expect_input_error(zcount(1:3), "`radius` is missing")
  expect_output(print(zradius(1:3, 1:3)), "within the radii of 3 points")
  skip_if_not_installed("units")
  metres <- units::set_units(c(0, 1000, 3000), "m")
  expect_identical(zcount(metres, units::set_units(c(3, 0.5, 2), "km")), c(2L, 0L, 1L))
})

test_that("pairs within radii keep their direction in a graph", {
  pairs <- zradius(c(0, 1, 3), c(0, 1, 3))
  expect_false(attr(as_nb(pairs), "sym"))
  skip_if_not_installed("igraph")
  graph <- as_igraph(pairs)
  expect_true(igraph::is_directed(graph))
  expect_equal(igraph::as_edgelist(graph), cbind(c(2, 3, 3), c(1, 2, 1)))
})
