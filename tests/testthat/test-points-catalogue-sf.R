# Centres and hulls of groups as sf.

hulls_of <- function(result, ...) sf::st_as_sf(fof_groups(result, ...), shape = "hull")

types_of <- function(shapes) as.character(sf::st_geometry_type(shapes))

expect_valid_cover <- function(hulls, x, group) {
  expect_true(all(sf::st_is_valid(hulls)))
  points <- sf::st_as_sf(as.data.frame(x), coords = 1:2, crs = sf::st_crs(hulls))
  covering <- sf::st_intersects(points, hulls)
  expect_true(all(is.na(group) | mapply(`%in%`, group, covering)))
}

test_that("centres and hulls have the catalogue's columns and the points' reference system", {
  skip_if_not_installed("sf")
  x <- round(clumped_points(300, 2), 2) * 100 + 5e5
  points <- sf::st_as_sf(as.data.frame(x), coords = 1:2, crs = 32633)
  groups <- zfof(points, 4)
  catalogue <- through_rds(fof_groups(groups, values = x[, 1]))
  centres <- sf::st_as_sf(catalogue)
  expect_identical(sf::st_drop_geometry(centres), as.data.frame(catalogue))
  expect_equal(sf::st_coordinates(centres), as.matrix(catalogue[4:5]), ignore_attr = TRUE)
  hulls <- sf::st_as_sf(catalogue, shape = "hull")
  expect_true(sf::st_crs(hulls) == sf::st_crs(32633) && sf::st_crs(centres) == sf::st_crs(32633))
  expected <- sf::st_convex_hull(do.call(c, lapply(split(sf::st_geometry(points), groups$group), sf::st_combine)))
  expect_true(all(diag(sf::st_equals(hulls, expected, sparse = FALSE))))
  expect_setequal(types_of(hulls), c("POINT", "LINESTRING", "POLYGON"))
  expect_valid_cover(hulls, x, groups$group)
})

test_that("heights, noise, omitted rows and groups without mass have their shapes", {
  skip_if_not_installed("sf")
  x <- rbind(NA, c(0, 0, 0), c(2, 0, 1), c(0, 2, 2), c(50, 0, 0), c(51, 0, 0), c(99, 0, 0))
  groups <- zfof(x, 4, min_size = 2, na = "omit")
  mass <- c(1, 1, 1, 1, 0, 0, 1)
  centres <- sf::st_as_sf(fof_groups(groups, mass))
  expect_equal(sf::st_coordinates(centres)[1, ], c(X = 2 / 3, Y = 2 / 3, Z = 1))
  expect_identical(sf::st_is_empty(centres), c(FALSE, TRUE))
  expect_true(is.na(sf::st_crs(centres)))
  expect_equal(sf::st_area(hulls_of(groups, mass)), c(2, 0))
  none <- fof_groups(zfof(x, 0, min_size = 2, na = "omit"))
  for (shape in c("centre", "hull")) expect_identical(nrow(sf::st_as_sf(none, shape)), 0L)
})

test_that("hulls on the globe are right across the date line, around a pole and along a line", {
  skip_if_not_installed("sf")
  near <- round(random_points(60, 2) * 4 - 2, 1)
  x <- rbind(
    cbind((near[, 1] + 360) %% 360 - 180, near[, 2]), cbind(seq(0, 350, 10), 88), cbind(30, c(1, 3, 2, 2, 4)),
    cbind(c(60, 61, 62), 0), cbind(c(-90, -90, -90), 40), cbind(c(100, 101), 20), c(0, -45)
  )
  groups <- zfof(x, 2e5, lonlat = TRUE)
  hulls <- expect_silent(hulls_of(groups))
  expect_true(sf::st_crs(hulls) == sf::st_crs(4326))
  expect_identical(types_of(hulls), c("POLYGON", "POLYGON", "LINESTRING", "LINESTRING", "POINT", "LINESTRING", "POINT"))
  expect_valid_cover(hulls, x, groups$group)
  flat <- sf::st_area(hulls_of(zfof(near, Inf))) * 111195^2
  expect_equal(as.double(sf::st_area(hulls))[1:2], c(flat, 18 * sinpi(1 / 18) * (2 * 111195)^2), tolerance = 1e-3)
  probes <- sf::st_as_sf(data.frame(x = c(180, 0, 0), y = c(0, 90, 0)), coords = 1:2, crs = 4326)
  expect_identical(unclass(sf::st_intersects(probes, hulls))[1:3], list(1L, 2L, integer()))
})

test_that("places that repeat, on a lattice or under two names, give valid hulls", {
  skip_if_not_installed("sf")
  street <- round(random_points(900, 2) * 0.006, 4) + rep(c(-73.99, 40.75), each = 900)
  x <- rbind(street, street, cbind(c(180, -180, 179.9999, 180), c(5, 5, 5, 5.0001)), cbind(c(0, 90), 90))
  groups <- zfof(x, 12, lonlat = TRUE)
  hulls <- hulls_of(groups)
  expect_valid_cover(hulls, street, groups$group[1:900])
  expect_identical(types_of(hulls)[groups$group[c(1801, 1805)]], c("POLYGON", "POINT"))
  with_one_warning(hulls_of(zfof(cbind(0:35 * 10, 0), Inf, lonlat = TRUE)), "no hemisphere")
})

test_that("a group of continents has a hull, and one in no hemisphere an empty one", {
  skip_if_not_installed("sf")
  x <- rbind(c(-17, 15), c(20, -35), c(25, 71), c(145, 45), c(105, 10), cbind(10 + 1:40 / 10, 50 + sin(1:40)))
  hull <- hulls_of(zfof(x, Inf, lonlat = TRUE))
  expect_valid_cover(hull, x, 1L)
  expect_equal(s2::s2_area(sf::st_as_s2(hull, oriented = TRUE)), as.double(sf::st_area(hull)))
  everywhere <- with_one_warning(hulls_of(zfof(globe_points(50), Inf, lonlat = TRUE)), "Group 1 fits in no hemisphere")
  expect_true(sf::st_is_empty(everywhere))
})

test_that("a group across the edges of a box is put together around its centre", {
  skip_if_not_installed("sf")
  # Most of the mass is at one end, so the other is more than half the box from the centre.
  x <- rbind(random_points(200, 2) / 10 - 0.07, cbind(1:14 / 20, 0))
  groups <- zfof(x %% 1, 0.06, period = 1)
  hull <- hulls_of(groups)
  expect_equal(sf::st_area(hull), sf::st_area(hulls_of(zfof(x, 0.06))))
  expect_true(sf::st_contains(hull, sf::st_as_sf(fof_groups(groups)), sparse = FALSE)[1, 1])
  ring <- hulls_of(zfof(cbind(0:199 / 200, 0:1 / 100), 0.02, period = c(1, NA)))
  expect_equal(as.vector(sf::st_bbox(ring)), c(0, 0, 0.995, 0.01))
})

test_that("hulls outlive a sort of the table that shares the groups", {
  skip_if_not_installed("sf")
  table <- as.data.frame(clumped_points(100, 2))
  groups <- zfof(table, 0.05)
  table$group <- groups$group
  catalogue <- fof_groups(groups)
  expected <- sf::st_as_sf(catalogue, "hull")
  data.table::setorderv(table, "V1")
  expect_identical(sf::st_as_sf(catalogue, "hull"), expected)
})

test_that("shapes without a meaning are refused, and sf's own arguments still work", {
  skip_if_not_installed("sf")
  x <- random_points(20, 4)
  expect_input_error(hulls_of(zfof(x[, 1], 0.1)), "2 or 3 columns, but the points have 1")
  expect_input_error(sf::st_as_sf(fof_groups(zfof(x, 0.1))), "the points have 4")
  expect_input_error(hulls_of(zfof(x[, 1:2], 0.01, metric = "cosine")), "cosine distance")
  catalogue <- older <- spread <- fof_groups(zfof(x[, 1:2], 0.1))
  expect_input_error(sf::st_as_sf(catalogue, shape = "box"), "`shape`")
  expect_input_error(sf::st_as_sf(catalogue, shpe = "hull"), "Did you mean `shape`")
  attr(older, "zforest")$geometry <- NULL
  expect_input_error(sf::st_as_sf(older, "hull"), "older zforest")
  attr(spread, "zforest")$across <- list(rank = 0L)
  expect_input_error(sf::st_as_sf(spread, "hull"), "one process")
  by_hand <- function(table) sf::st_as_sf(table, coords = c("x", "y"), crs = 3857)
  expect_identical(by_hand(older), by_hand(as.data.frame(catalogue)))
})
