# Known answers on real tables, from the dbscan, spdep and sf packages. ZFOREST_DATA names their folder.

real_points <- function(name) {
  skip_if(test_size(FALSE, TRUE), "too large for the emulator")
  real_table(name)
}

test_on_devices("a galaxy survey has its known groups", {
  sizes <- fof_groups(zfof(real_points("galaxy_mock"), 1))$size
  expect_identical(c(length(sizes), sum(sizes >= 20), sizes[1]), c(56339L, 85L, 137L))
})

test_on_devices("LiDAR in UTM metres has its known groups and exact neighbours", {
  x <- real_points("lidar_city")
  expect_identical(max(zfof(x, 1)$group), 119578L)
  expect_identical(max(zfof(x, 1 - 1e-9)$group), 119998L)
  expect_identical(fof_sweep(x, c(1, 1 - 1e-9))$groups, c(119578L, 119998L))
  expect_sampled_knn(x, 16, rows = which(duplicated(x$x))[1:8])
})

test_on_devices("a simulated box has one group across its edge", {
  x <- real_points("cosmo2d")
  expect_identical(max(zfof(x, 0.15625)$group), 8094L)
  expect_identical(max(zfof(x, 0.15625, period = 100)$group), 8093L)
  expect_identical(max(zfof(x, b = 0.2, period = 100)$group), 8093L)
})

test_on_devices("water in a skewed cell has its known pairs, and whole molecules", {
  atoms <- real_points("protein_in_water")
  cell <- attr(atoms, "cell")
  xyz <- c("x", "y", "z")
  oxygens <- atoms[atoms$name == "OW", xyz]
  expect_identical(nrow(zradius(oxygens, 0.35, cell = cell)), 56160L)
  expect_identical(nrow(zradius(oxygens, 0.35, cell = cell, half = TRUE)), 28080L)
  water <- atoms[atoms$name %in% c("OW", "HW1", "HW2"), ]
  molecules <- fof_groups(zfof(water, 0.12, coords = xyz, cell = cell), weights = ifelse(water$name == "OW", 16, 1))
  expect_identical(molecules$size, rep(3L, 11084))
  expect_lt(max(molecules$r_max), 0.1)
  expect_lt(max(zknn(oxygens, 1, molecules[xyz], cell = cell)$dist), 0.01)
})

test_on_devices("house prices have their known Moran's I", {
  houses <- real_points("lucas_houses")
  neighbours <- as_nb(zknn(houses, 6, coords = c("long", "lat")))
  deviation <- log(houses$price) - mean(log(houses$price))
  lagged <- vapply(neighbours, function(rows) mean(deviation[rows]), 0)
  expect_identical(round(sum(deviation * lagged) / sum(deviation^2), 5), 0.82569)
})

test_on_devices("the nearest city to each earthquake is sf's", {
  cities <- real_points("cities")
  quakes <- real_points("earthquakes")
  nearest <- zknn(cities, 1, quakes, coords = c("lon", "lat"), lonlat = TRUE)
  planar <- zknn(cities, 1, quakes, coords = c("lon", "lat"))
  expect_equal(mean(nearest$to != planar$to), 0.138, tolerance = 0.01)
  skip_if_not_installed("sf")
  places <- lapply(list(quakes, cities), sf::st_as_sf, coords = c("lon", "lat"), crs = 4326)
  peer <- do.call(sf::st_nearest_feature, places)
  for (i in which(peer != nearest$to)) {
    expect_equal(c(brute_arcs(as.matrix(cities[peer[i], 1:2]), as.matrix(quakes[i, 1:2]))), nearest$dist[i])
  }
  expect_gt(mean(peer == nearest$to), 0.99)
})
