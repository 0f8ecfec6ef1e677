withr::local_options(zforest.device = "cpu")

atoms <- data.frame(random_points(30), q = rnorm(30), row.names = paste0("atom", 1:30))
places <- as.matrix(atoms[1:3])
refused <- function(code, message) expect_error(code, message, fixed = TRUE, class = "zforest_input_error")

test_that("charges are a vector, one number or a column, and the points may be in any form", {
  expected <- zfield(atoms[1:3], atoms$q)
  expect_named(expected, c("potential", "field"))
  expect_identical(colnames(expected$field), c("X1", "X2", "X3"))
  expect_identical(rownames(expected), rownames(atoms))
  for (found in list(
    zfield(atoms, "q"), zfield(as.matrix(atoms), "q"), zfield(data.table::as.data.table(atoms), "q"),
    zfield(cbind(atoms, name = "C"), "q", coords = 1:3), zfield(ztree(places), atoms$q), zfield(places, atoms["q"])
  )) {
    expect_identical(field_table(found), field_table(expected))
  }
  expect_identical(zfield(places, 2L), zfield(places, rep(2, 30)))
  beside <- zfield(places, atoms$q, places + 1)
  expect_identical(field_table(zfield(atoms, "q", atoms[4:1] + 1)), field_table(beside))
  expect_identical(field_table(zfield(atoms, "q", ztree(places + 1))), field_table(beside))
})

test_that("missing values fail by row, or are left out", {
  atoms$q[4] <- NA
  refused(zfield(atoms, "q"), "`charges` is missing in row 4")
  atoms$X2[2] <- NA
  refused(zfield(atoms[1:3], 1), "row 2")
  refused(zfield(places[0, ], 1, atoms[1:3]), "row 2")
  found <- zfield(atoms, "q", na = "omit")
  expect_true(all(is.na(field_table(found)[c(2, 4), ])))
  expect_identical(field_table(found)[-c(2, 4), ], field_table(zfield(atoms[-c(2, 4), ], "q")))
  expect_identical(which(is.na(zfield(atoms, "q", atoms[1:3] + 1, na = "omit")$potential)), 2L)
})

test_that("other spaces are refused", {
  refused(zfield(places, 1, period = 1), "only in open space")
  refused(zfield(places, 1, cell = diag(3)), "only in open space")
  refused(zfield(ztree(places, period = c(1, NA, NA)), 1), "only in open space")
  refused(zfield(places, 1, ztree(places, period = 1)), "only in open space")
  refused(zfield(places[, 1:2], 1, lonlat = TRUE), "not longitude and latitude")
  refused(zfield(ztree(places[, 1:2], lonlat = TRUE), 1), "not longitude and latitude")
  refused(zfield(places, 1, metric = "cosine"), "Euclidean")
  refused(zfield(ztree(places, metric = "cosine"), 1), "Euclidean")
  refused(zfield(places[, 1:2], 1), "needs 3 coordinates, but `x` has 2")
  refused(zfield(atoms, 1), "Choose them with `coords`")
})

test_that("bad arguments are named", {
  refused(zfield(places), "`charges` is missing")
  refused(zfield(places, NA), "`charges` is missing in row 1")
  refused(zfield(places, NULL), "`charges` must be")
  refused(zfield(places, 1:2), "one value for each of the 30 rows")
  refused(zfield(places, places), "one column or one vector")
  refused(zfield(atoms, "mass"), "`mass`")
  refused(zfield(places, factor(1:30)), "must be numeric")
  refused(zfield(places, replace(atoms$q, 9, -Inf)), "row 9 has -Inf")
  for (bad in list(-1, NA, Inf, 1:2)) refused(zfield(places, 1, softening = bad), "`softening` must be")
  for (bad in list(-1, NA, 2, "a")) refused(zfield(places, 1, tolerance = bad), "`tolerance` must be")
  refused(zfield(places, 1, soften = 1), "Did you mean `softening`?")
})

test_that("a softening with a unit is converted to that of the points", {
  skip_if_not_installed("units")
  in_metres <- as.data.frame(lapply(atoms[1:3], units::as_units, "m"))
  found <- zfield(in_metres, units::as_units(atoms$q, "C"), softening = units::as_units(10, "cm"))
  expect_equal(field_table(found), field_table(zfield(atoms, "q", softening = 0.1)))
})

test_that("a result prints in one screen, is summarised and drawn, and survives saving", {
  found <- zfield(plummer_sphere(3000), 1, softening = 0.01)
  printed <- capture.output(print(found))
  expect_lte(length(printed), 24)
  expect_match(paste(printed, collapse = " "), "at 3,000 points in 3-D, with softening 0.01, to a +tolerance of 0.001")
  expect_output(print(zfield(atoms, "q", c(2, 2, 2))), "of 30 charges at 1 point in 3-D, from every pair")
  expect_output(print(summary(found)), "Strength of the field.*Relative error")
  expect_equal(summary(found)$strength[["max"]], max(sqrt(rowSums(found$field^2))))
  expect_lt(summary(found)$error, 1e-3)
  expect_identical(unserialize(serialize(found, NULL)), found)
  expect_s3_class(found[1:3, ], "data.frame", exact = TRUE)
  withr::local_pdf(NULL)
  atoms$q[4] <- NA
  for (result in list(found, zfield(atoms, "q", na = "omit"), zfield(places, 0), zfield(places[0, ], 1))) {
    expect_silent(summary(result))
    expect_silent(plot(result))
    expect_silent(plot(result, type = "field", dims = c(3, 1)))
  }
  refused(plot(found, type = "force"), "`type` must be")
})
