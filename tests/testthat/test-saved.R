# Saved objects of every class and format. Those of release 0.1.0 are used in test-release.R.

saved_release <- readRDS(test_path("fixtures", "release-0.1.0.rds"))
saved_later <- readRDS(test_path("fixtures", "later-classes.rds"))
saved_objects <- c(saved_release$objects, lapply(saved_later, `[[`, "object"))

test_on_devices("objects of the classes and formats since the release give what they gave when they were saved", {
  withr::local_pdf(NULL)
  expect_named(saved_later, names(later_objects), ignore.order = TRUE)
  scope <- released_scope(saved_objects)
  for (name in names(later_objects)) {
    found <- use_saved(saved_later[[name]]$object, later_objects[[name]], scope)
    expect_null(differences(found, saved_later[[name]]$results, name))
  }
})

test_that("every class that has a method, or that a function returns, has a saved object", {
  with_methods <- unlist(getNamespaceInfo("zforest", "S3methods")[, 2L])
  returned <- unlist(lapply(every_result(every_call(), device = "cpu"), oldClass))
  # The last three are not ours.
  saved <- c(unlist(lapply(saved_objects, oldClass)), "hclust", "factor", "dgCMatrix")
  expect_identical(setdiff(c(with_methods, returned), saved), character())
})

# The formats of the objects of a class that lie anywhere in `value`.
formats_in <- function(value, class) {
  if (inherits(value, class)) {
    (attr(value, "zforest") %||% value)[["format"]]
  } else if (is.list(value) && !is.object(value)) {
    unlist(lapply(value, formats_in, class))
  }
}

test_that("every format has a saved object", {
  fixtures <- lapply(list.files(test_path("fixtures"), "[.]rds$", full.names = TRUE), readRDS)
  for (class in c("gpu_forest", "gpu_data", "gpu_scale", "select_features")) {
    expect_setequal(formats_in(fixtures, class), seq_len(forest_format))
  }
  expect_setequal(formats_in(fixtures, "zforest_result"), seq_len(spatial_format))
  expect_setequal(formats_in(fixtures, "forest_shap"), seq_len(shap_format))
  # Format 3 adds `by` and `weights`, which a tree does not keep.
  expect_setequal(formats_in(fixtures, "ztree"), setdiff(seq_len(spatial_format), 3L))
})
