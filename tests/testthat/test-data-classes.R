# A column is read by its class, and its meaning is checked again at a prediction or a query.

in_units <- function(values, unit) units::set_units(values, unit, mode = "standard")

test_that("predictors and responses are converted to the units of training", {
  skip_if_not_installed("units")
  metres <- data.frame(len = in_units(1000 * (1:40), "m"), y = in_units(1:40, "kg"))
  other <- data.frame(len = in_units(1:40, "km"), y = in_units(1000 * (1:40), "g"))
  for (fit in list(cpu_forest(y ~ len, metres), cpu_forest(y ~ len, gpu_data(metres)))) {
    expect_identical(predict(fit, other), predict(fit, metres))
    expect_identical(predict(through_rds(fit), gpu_data(other)), predict(fit, metres))
    expect_equal(forest_score(fit, other), forest_score(fit, metres))
  }
  expect_input_error(predict(fit, data.frame(len = in_units(1, "s"))), "`len`.*in s, which cannot be converted to m")
  bare <- with_one_warning(predict(fit, data.frame(len = 1000 * (1:40))), c("`len`", "taken to be in m"))
  expect_identical(bare, predict(fit, metres))
  with_one_warning(predict(cpu_forest(data.frame(len = 1:40), 1:40), other), c("`len`", "had no unit"))
  expect_identical(partial_dependence(fit, "len", other), partial_dependence(fit, "len", metres))
  grown <- lapply(list(metres, other), function(batch) add_trees(fit, batch, trees = 5, new_batch = TRUE))
  expect_equal(predict(grown[[2]], metres), predict(grown[[1]], metres))
  expect_equal(predict(gpu_scale(metres), other), predict(gpu_scale(metres), metres))
})

test_that("a unit's offset is converted too", {
  skip_if_not_installed("units")
  celsius <- data.frame(heat = in_units(0:40, "degC"))
  fit <- cpu_forest(celsius, 0:40)
  fahrenheit <- data.frame(heat = in_units(c(50.3, 86.3), "degF"))
  expect_identical(predict(fit, fahrenheit), predict(fit, data.frame(heat = in_units(c(10.2, 30.2), "degC"))))
})

test_that("queries, lengths and periods are converted to the units of the points", {
  skip_if_not_installed("units")
  x <- random_points(200, 2L)
  query <- random_points(30, 2L, seed = 2L)
  as_frame <- function(cells, unit) data.frame(x = in_units(cells[, 1L], unit), y = in_units(cells[, 2L], unit))
  points <- as_frame(1000 * x, "m")
  length <- in_units(0.07, "km")
  for (among in list(points, ztree(points), through_rds(ztree(points)), in_units(1000 * x, "m"))) {
    for (asked in list(as_frame(query, "km"), ztree(as_frame(query, "km")), in_units(query, "km"))) {
      found <- zknn(among, 3, asked)
      expect_identical(found$to, zknn(x, 3, query)$to)
      expect_equal(found$dist, 1000 * zknn(x, 3, query)$dist)
    }
    expect_identical(zcount(among, length), zcount(x, 0.07))
  }
  expect_identical(zradius(points, length)$to, zradius(x, 0.07)$to)
  expect_identical(zknn(points, 3, max_dist = length)$to, zknn(x, 3, max_dist = 0.07)$to)
  expect_identical(zfof(points, length, period = in_units(1, "km"))$group, zfof(x, 0.07, period = 1)$group)
  expect_identical(zdbscan(points, length)$group, zdbscan(x, 0.07)$group)
  expect_identical(pair_counts(points, in_units(0:3 / 10, "km"))$pairs, pair_counts(x, 0:3 / 10)$pairs)
  expect_identical(fof_sweep(zmst(points), length)$groups, fof_sweep(x, 0.07)$groups)
  expect_identical(predict(zfof(points, 70), as_frame(query, "km")), predict(zfof(x, 0.07), query))

  mixed <- data.frame(x = points$x, y = in_units(x[, 2L], "km"))
  expect_identical(zknn(mixed, 3)$to, zknn(x, 3)$to)
  expect_input_error(zknn(points, 1, as_frame(query, "s")), "`x` is in s, which cannot be converted to m")
  expect_input_error(zcount(x, length), "the coordinates have no unit")
  expect_input_error(zfof(points, b = length, period = 1000), "plain number")
  with_one_warning(zknn(points, 1, query), "taken to be in m")
})

test_that("a length is converted to metres on the globe, and to the unit of a projection", {
  skip_if_not_installed("sf")
  places <- globe_points(300)
  expect_identical(zcount(places, in_units(900, "km"), lonlat = TRUE), zcount(places, 9e5, lonlat = TRUE))
  expect_identical(zknn(in_units(places * pi / 180, "rad"), lonlat = TRUE)$to, zknn(places, lonlat = TRUE)$to)
  feet <- sf::st_as_sf(as.data.frame(1e4 * random_points(100, 2L)), coords = 1:2, crs = 2263)
  within <- sf::st_distance(feet) <= in_units(500, "m")
  expect_equal(zcount(feet, in_units(500, "m"), self = TRUE), rowSums(within))
})

test_that("SPSS's missing codes are missing, wherever a column is read", {
  skip_if_not_installed("haven")
  clean <- data.frame(a = c(1:38, NA, NA) + 0, y = c(NA, 2:40) + 0)
  coded <- data.frame(
    a = haven::labelled_spss(c(1:38, 997, 999), na_range = c(997, 999)),
    y = haven::labelled_spss(c(-99, 2:40), c(refused = -99), na_values = -99)
  )
  path <- withr::local_tempfile(fileext = ".sav")
  haven::write_sav(coded, path)
  for (table in list(coded, haven::read_sav(path, user_na = TRUE))) {
    expect_identical(is.na(table$a), is.na(clean$a))
    expect_input_error(cpu_forest(y ~ a, table), "missing in 1 row")
    expected <- cpu_forest(y ~ a, clean, na = "omit")
    expect_same_forest(cpu_forest(y ~ a, table, na = "omit"), expected)
    expect_same_forest(cpu_forest(y ~ a, gpu_data(table), na = "omit"), expected)
    expect_identical(forest_score(expected, table), forest_score(expected, clean))
    expect_identical(gpu_scale(table)$mean, colMeans(clean, na.rm = TRUE))
    expect_input_error(cpu_forest(clean, 1:40, weights = table$a), "is NA in row 39")
    expect_input_error(zknn(table), "row")
    expect_identical(zknn(table, na = "omit")$to, zknn(clean, na = "omit")$to)
    groups <- zfof(1:40 %/% 10, 0.5)
    expect_identical(fof_groups(groups, values = table), fof_groups(groups, values = clean))
  }
})

test_that("lubridate's periods, durations and intervals count all their seconds", {
  # Without a time zone, loading lubridate asks the system for one, which warns in a container.
  withr::local_envvar(TZ = "UTC")
  skip_if_not_installed("lubridate")
  clock <- sprintf("%d:%02d", 5:20, 5:20)
  seconds <- 3660 * (5:20)
  start <- as.POSIXct("2020-01-01", tz = "UTC")
  columns <- list(lubridate::hm(clock), lubridate::dseconds(seconds), lubridate::interval(start, start + seconds))
  expected <- cpu_forest(data.frame(time = seconds), seconds)
  for (column in columns) {
    table <- data.frame(time = seq_along(seconds))
    table$time <- column
    expect_identical(kth_distance(column, 1, query = 0), 18300)
    expect_identical(zknn(table)$dist, zknn(seconds)$dist)
    expect_same_forest(cpu_forest(table, column), expected)
    expect_identical(predict(expected, gpu_data(table)), predict(expected, data.frame(time = seconds)))
  }
})

test_that("an unknown class goes through its own methods, or is refused by name", {
  methods <- list(
    as.double.cents = function(x, ...) unclass(x) / 100, is.na.cents = function(x) unclass(x) < 0,
    as.double.secret = function(x, ...) stop("no")
  )
  for (name in names(methods)) .S3method(sub("[.][a-z]+$", "", name), sub(".*[.]", "", name), methods[[name]])
  price <- structure(c(100, 250, -1, 700), class = "cents")
  expect_identical(kth_distance(price, 1, na = "omit"), c(1.5, 1.5, NA, 4.5))
  expect_identical(gpu_scale(list2DF(list(price = price)))$mean, c(price = 3.5))
  table <- list2DF(list(a = 1:4, hidden = structure(1:4, class = "secret")))
  expect_input_error(cpu_forest(table, 1:4), "`hidden` is of class secret")
  expect_input_error(zknn(table), "`hidden` must be numeric, not secret")
  expect_identical(zknn(table, coords = "a")$to, zknn(1:4)$to)
})

test_that("a class keeps its shape", {
  expect_identical(zknn(stats::ts(cbind(1:3, c(1, 9, 2))))$to, zknn(cbind(1:3, c(1, 9, 2)))$to)
  expect_input_error(zknn(Titanic), "must be a numeric vector, matrix")
  expect_input_error(cpu_forest(Titanic, 1:32), "a data frame or a matrix")
})

test_that("each sf point is one row, whatever the dimensions of the others", {
  skip_if_not_installed("sf")
  read_points <- function(coordinates) {
    shapes <- ifelse(is.na(coordinates), "null", sprintf('{"type":"Point","coordinates":[%s]}', coordinates))
    features <- toString(sprintf('{"type":"Feature","properties":{"id":1},"geometry":%s}', shapes))
    path <- withr::local_tempfile(lines = sprintf('{"type":"FeatureCollection","features":[%s]}', features))
    sf::st_read(path, quiet = TRUE)
  }
  flat <- function(points) sf::st_set_crs(points, NA)
  holed <- read_points(c("0,0,1", NA, "1,0,5", "3,0,2", "7,0,9"))
  cells <- cbind(c(0, NA, 1, 3, 7), 0, c(1, NA, 5, 2, 9))
  expect_identical(kth_distance(holed, 1, na = "omit"), kth_distance(cells[, 1:2], 1, lonlat = TRUE, na = "omit"))
  expect_identical(kth_distance(flat(holed), 1, na = "omit"), kth_distance(cells, 1, na = "omit"))
  expect_input_error(zknn(holed), "row 2")
  mixed <- function(crs) do.call(c, lapply(list(c(0, 0), c(1, 0, 5)), \(x) sf::st_sfc(sf::st_point(x), crs = crs)))
  expect_identical(zknn(mixed(4326))$dist, zknn(cbind(0:1, 0), lonlat = TRUE)$dist)
  expect_input_error(zknn(mixed(3857)), "row 2 is XYZ, and row 1 has no Z")
  measured <- sf::st_sfc(lapply(c(0, 1, 3), function(x) sf::st_point(c(x, 0, 100 * x), "XYM")))
  expect_identical(kth_distance(measured, 1), c(1, 1, 2))
})

test_that("a forest leaves out an sf table's geometry", {
  skip_if_not_installed("sf")
  shapes <- sf::st_as_sf(quakes[1:200, ], coords = c("long", "lat"))
  plain <- sf::st_drop_geometry(shapes)
  fit <- cpu_forest(mag ~ ., shapes)
  expect_same_forest(fit, cpu_forest(mag ~ ., plain))
  expect_identical(predict(fit, shapes), predict(fit, plain))
  expect_same_forest(cpu_forest(shapes["depth"], shapes$mag), cpu_forest(plain["depth"], plain$mag))
  scaled <- predict(gpu_scale(shapes), shapes)
  expect_identical(sf::st_geometry(scaled), sf::st_geometry(shapes))
  expect_equal(scaled$depth, c(scale(plain$depth)))
})

test_that("another planet's degrees are not taken for the Earth's", {
  skip_if_not_installed("sf")
  on_sphere <- function(crs) sf::st_as_sf(data.frame(x = c(0, 1), y = 0), coords = 1:2, crs = crs)
  expect_input_error(zknn(on_sphere("+proj=longlat +R=3396190")), "radius 3,396,190 m")
  for (crs in list(4326, 4277, "+proj=longlat +R=6371000")) {
    expect_equal(zknn(on_sphere(crs))$dist, rep(6371008.8 * pi / 180, 2))
  }
})

test_that("terra's tables and vectors are read, or refused by name", {
  skip_if_not_installed("terra")
  grid <- terra::rast(nrows = 6, ncols = 6, vals = 1:36, names = "height")
  cells <- terra::as.data.frame(grid, xy = TRUE)
  fit <- cpu_forest(height ~ x + y, cells)
  expect_equal(c(terra::values(terra::interpolate(terra::rast(grid), fit))), predict(fit, cells))
  expect_identical(zknn(terra::vect(as.matrix(cells[1:2])))$to, zknn(cells[1:2])$to)
  expect_input_error(predict(fit, grid), "SpatRaster")
})

test_that("a grouped tibble is searched whole, with a warning", {
  skip_if_not_installed("dplyr")
  grouped <- dplyr::group_by(iris, Species)
  found <- with_one_warning(zknn(grouped, coords = 1:4), c("grouped by `Species`", "every group"))
  expect_identical(found$to, zknn(iris[1:4])$to)
  with_one_warning(zfof(grouped, 0.3, coords = 1:4), "grouped by `Species`")
  expect_same_forest(cpu_forest(Species ~ ., grouped), cpu_forest(Species ~ ., iris))
})

test_that("an xts keeps its times when it is standardised", {
  skip_if_not_installed("xts")
  cells <- as.matrix(mtcars[1:3], rownames.force = FALSE)
  series <- xts::xts(cells, as.Date("2020-01-01") + 1:32)
  scaled <- predict(gpu_scale(series), series)
  expect_identical(attributes(scaled), attributes(series))
  expect_equal(c(unclass(scaled)), c(scale(cells)))
  expect_identical(zknn(series)$to, zknn(cells)$to)
  expect_same_forest(cpu_forest(series[, -1], series[, 1]), cpu_forest(cells[, -1], cells[, 1]))
})

test_that("a sparse matrix is fitted, or refused before it is made dense", {
  skip_if_not_installed("Matrix")
  cells <- as.matrix(mtcars[-1])
  expect_same_forest(cpu_forest(Matrix::Matrix(cells, sparse = TRUE), mtcars$mpg), cpu_forest(cells, mtcars$mpg))
  expect_identical(zknn(Matrix::Matrix(cells))$to, zknn(cells)$to)
  vast <- Matrix::sparseMatrix(1, 1, x = 1, dims = c(1e8, 5e4))
  expect_error(gpu_data(vast), "zeros too", class = "zforest_memory_error")
  expect_error(zknn(vast), "zeros too", class = "zforest_memory_error")
  expect_error(cpu_forest(vast, 1), "zeros too", class = "zforest_memory_error")
})
