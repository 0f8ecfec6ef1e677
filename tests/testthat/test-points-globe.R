expect_globe_knn <- function(x, k, query = x) {
  arcs <- brute_arcs(x, query)
  found <- zknn(x, k, query, lonlat = TRUE)
  # Rounding may swap neighbours at nearly equal distances, so compare distances both ways.
  expect_lt(max(abs(found$dist - c(apply(arcs, 1L, function(arc) sort(arc)[1:k])))), 1e-6)
  expect_lt(max(abs(found$dist - arcs[cbind(found$from, found$to)])), 1e-6)
}

as_sf_points <- function(x, crs = 4326) {
  sf::st_as_sf(as.data.frame(x), coords = seq_len(ncol(x)), crs = crs, na.fail = FALSE)
}

test_on_devices("distances on the globe are great-circle metres", {
  expect_globe_knn(globe_points(400), 6, globe_points(150, seed = 2))
  expect_globe_knn(random_points(200, 2) * 1e-4 + 48, 3)
  corners <- cbind(c(0, 90, 0, 180), c(0, 0, 90, 0))
  found <- zknn(corners, 3, lonlat = TRUE, shape = "wide")
  expect_equal(found$dist[1, ], earth_radius * pi * c(0.5, 0.5, 1), tolerance = 1e-14)
})

test_on_devices("the date line, the poles and longitudes past 180 are ordinary places", {
  x <- random_points(150, 2)
  expect_globe_knn(cbind((x[, 1] + 359.5) %% 360 - 180, x[, 2]), 5)
  expect_globe_knn(cbind(x[, 1] * 360, c(89, -90) + x[, 2]), 5)
  same_places <- cbind(c(180, -180, 540, 10, -77, 350, -10), c(5, 5, 5, 90, 90, -3, -3))
  expect_identical(zfof(same_places, 0, lonlat = TRUE)$group, rep(1:3, c(3, 2, 2)))
  whole <- round(globe_points(200))
  expect_identical(
    zknn(cbind(whole[, 1] %% 360, whole[, 2]), 4, lonlat = TRUE), zknn(whole, 4, lonlat = TRUE)
  )
})

test_on_devices("on the globe every function agrees about what is within a length", {
  x <- globe_points(300)
  pairs <- as.data.frame(zknn(x, 299, lonlat = TRUE))
  for (radius in c(pairs$dist[c(3, 1000, 2400)], 3e7)) {
    near <- renumber_rows(pairs[pairs$dist <= radius, ])
    linked <- diag(300) > 0
    linked[cbind(near$from, near$to)] <- TRUE
    expect_rows(zradius(x, radius, lonlat = TRUE), near[-3L])
    expect_rows(zknn(x, 299, max_dist = radius, lonlat = TRUE), near)
    expect_identical(zcount(x, radius, lonlat = TRUE), tabulate(near$from, 300))
    expect_identical(pair_counts(x, c(0, radius), lonlat = TRUE)$pairs, nrow(near) / 2)
    groups <- zfof(x, radius, lonlat = TRUE)
    expect_rows(groups, canonical_groups(brute_components(linked)))
    expect_identical(fof_sweep(x, radius, lonlat = TRUE)$groups, max(groups$group))
  }
})

test_that("columns named latitude and then longitude are refused, even if both could be either", {
  europe <- data.frame(Lat = c(48.9, 52.5), Lng = c(2.4, 13.4))
  expect_input_error(zknn(europe, lonlat = TRUE), "`x` has `Lat` before `Lng`")
  expect_input_error(zknn(cbind(0, 0), query = europe, lonlat = TRUE), "`query` has `Lat` before `Lng`")
  expect_identical(zknn(europe[2:1], query = europe, lonlat = TRUE)$dist, c(0, 0))
})

test_on_devices("an impossible latitude is an error that suggests the cause", {
  swapped <- data.frame(lat = c(10, 20, 30), lon = c(80, 95, 120))
  expect_input_error(zknn(swapped, lonlat = TRUE), "95 in row 2, column `lon`.*swapped")
  expect_input_error(zcount(cbind(0, 0), 1, cbind(0, -90.5), lonlat = TRUE), "`query` has -90.5")
})

test_that("the globe is never guessed from names, and takes two columns and no period", {
  x <- data.frame(lon = c(0, 3), lat = c(0, 4))
  expect_identical(kth_distance(x, 1), c(5, 5))
  expect_input_error(zknn(cbind(x, z = 0), lonlat = TRUE), "two columns")
  expect_input_error(zknn(x, lonlat = TRUE, period = 360), "`period`")
  expect_input_error(zknn(x, lonlat = "yes"), "`lonlat`")
})

test_that("sf points bring their geometry with them", {
  skip_if_not_installed("sf")
  x <- globe_points(300)
  query <- globe_points(100, seed = 2)
  expected <- zknn(x, 1, query, lonlat = TRUE)
  expect_identical(zknn(as_sf_points(x), 1, as_sf_points(query)), expected)
  expect_identical(zknn(sf::st_geometry(as_sf_points(x)), 1, query), expected)
  expect_identical(zknn(data.frame(lon = x[, 1], lat = x[, 2]), 1, as_sf_points(query)), expected)
  expect_identical(zknn(as_sf_points(cbind(x, 100)), 1, query), expected)
  table <- data.frame(id = 1, lat = query[, 2], lon = query[, 1])
  expect_identical(zknn(as_sf_points(x), 1, table, coords = c("lon", "lat")), expected)
  expect_identical(zknn(table, 1, as_sf_points(x), coords = 3:2), zknn(query, 1, x, lonlat = TRUE))
  expect_identical(expected$to, sf::st_nearest_feature(as_sf_points(query), as_sf_points(x)))

  solid <- random_points(50) * 1000
  expect_identical(zknn(as_sf_points(solid, 32632), 2), zknn(solid, 2))
  expect_identical(zknn(as_sf_points(solid, 32632), coords = c("X", "Y")), zknn(solid[, 1:2]))
  expect_identical(zknn(as_sf_points(x), lonlat = FALSE), zknn(x))
  expect_identical(nrow(zfof(as_sf_points(x)[0, ], 1)), 0L)
})

test_that("sf input that cannot be searched is refused", {
  skip_if_not_installed("sf")
  places <- as_sf_points(random_points(5, 2))
  projected <- sf::st_transform(places, 3857)
  expect_input_error(zknn(places, query = projected), "reference system")
  expect_input_error(predict(zfof(projected, 1), places), "reference system")
  expect_input_error(zknn(projected, lonlat = TRUE), "projected")
  expect_input_error(zknn(sf::st_buffer(projected, 1)), "row 1 is a POLYGON")
  expect_input_error(zknn(as_sf_points(random_points(5, 2), 4807)), "not in degrees")
  expect_input_error(zfof(places, units::set_units(1, "kg")), "cannot be converted to m")
  holed <- sf::st_sfc(sf::st_point(c(0, 0)), sf::st_point(), sf::st_point(c(0, 1)))
  expect_input_error(zknn(holed), "row 2")
  expect_identical(zknn(holed, na = "omit")$to, c(3L, 1L))
})
