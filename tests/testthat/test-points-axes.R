test_that("a query's columns are matched to sf's axes by name, in any case", {
  skip_if_not_installed("sf")
  x <- random_points(100, 2L)
  query <- random_points(20, 2L, seed = 2L)
  shapes <- sf::st_as_sf(as.data.frame(x), coords = 1:2)
  expected <- zknn(x, 2, query)$to
  for (names in list(c("y", "x"), c("Y", "X"), c("y", "X"))) {
    swapped <- stats::setNames(as.data.frame(query[, 2:1]), names)
    expect_identical(zknn(shapes, 2, swapped)$to, expected)
    expect_identical(zknn(ztree(shapes), 2, cbind(id = 1, swapped))$to, expected)
    expect_identical(zknn(swapped, 2, shapes)$to, zknn(query, 2, x)$to)
  }
  named <- data.frame(northing = query[, 2L], easting = query[, 1L])
  expect_input_error(zknn(shapes, 2, named), "`northing` before `easting`")
  expect_identical(zknn(shapes, 2, named, coords = c("easting", "northing"))$to, expected)
  expect_identical(zknn(shapes, 2, named[2:1])$to, expected)
})

test_that("names that put latitude first are refused", {
  places <- as.data.frame(40 * random_points(10, 2L))
  pairs <- list(
    c("lat", "lon"), c("pickup_latitude", "pickup_longitude"), c("decimalLatitude", "decimalLongitude"),
    c("start_lat", "start_lng"), c("y", "x"), c("LAT", "LONG"), c("Y_COORD", "X_COORD"), c("lat.x", "lon.x"),
    c("INTPTLAT", "INTPTLON"), c("lat1", "lon1")
  )
  for (names in pairs) {
    names(places) <- names
    expect_input_error(zfof(places, 1, lonlat = TRUE), "longitude must come before latitude")
    expect_input_error(zknn(unname(as.matrix(places)), 1, places, lonlat = TRUE), "longitude must come before")
    expect_identical(zknn(places, coords = rev(names), lonlat = TRUE), zknn(places[2:1], lonlat = TRUE))
    expect_identical(zknn(places)$to, zknn(unname(as.matrix(places)))$to)
  }
})

test_that("other names are taken in their order", {
  places <- 40 * random_points(10, 2L)
  expected <- kth_distance(places, 1, lonlat = TRUE)
  for (names in list(c("ra", "dec"), c("V1", "V2"), c("lon.y", "lat.x"), c("plate", "colony"), c("latlon1", "y"))) {
    expect_identical(kth_distance(`colnames<-`(places, names), 1, lonlat = TRUE), expected)
  }
})
