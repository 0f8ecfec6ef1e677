# Stores the results and objects that the tests of compatibility compare with. Run it from the top of the checkout.
#
#   Rscript tools/make-fixtures.R release    Runs helper-release.R and writes fixtures/release-0.1.0.rds. R_LIBS must
#                                            lead to release 0.1.0, which this installs in /tmp/release/library:
#
#       mkdir /tmp/release && git archive 9ec07a0 | tar -x -C /tmp/release
#       /tmp/release/tools/build cpu /tmp/release/library
#
#   Rscript tools/make-fixtures.R classes    Adds to fixtures/later-classes.rds the objects of helper-saved.R that it
#                                            lacks, made by the installed zforest. Those that it has stay as they are.
library(zforest)
options(zforest.device = "cpu")
grDevices::pdf(NULL)
folder <- file.path("tests", "testthat")
store <- function(value, file) saveRDS(value, file.path(folder, "fixtures", file), compress = "xz")

store_release <- function() {
  if (exists("zhdbscan")) stop("The installed zforest is not release 0.1.0.", call. = FALSE)
  source(file.path(folder, "helper-release.R"))
  exports <- sort(getNamespaceExports("zforest"))
  methods <- registered_methods()
  scope <- released_scope()
  objects <- mget(names(released_objects), scope)
  results <- lapply(released_calls, run_released, scope)
  store(file = "release-0.1.0.rds", list(
    exports = exports, methods = methods, objects = objects,
    formals = lapply(mget(c(exports, methods), asNamespace("zforest")), function(f) as.list(formals(f))),
    results = stats::setNames(results, vapply(released_calls, deparse1, ""))
  ))
}

store_classes <- function() {
  for (helper in c("helper-release.R", "helper-saved.R")) source(file.path(folder, helper))
  path <- file.path(folder, "fixtures", "later-classes.rds")
  saved <- if (file.exists(path)) readRDS(path) else list()
  scope <- released_scope()
  for (name in names(later_objects)) {
    if (is.null(saved[[name]])) {
      object <- eval(later_objects[[name]]$make, scope)
      saved[[name]] <- list(object = object, results = use_saved(object, later_objects[[name]], scope))
    }
    scope[[name]] <- saved[[name]]$object
  }
  store(saved, "later-classes.rds")
}

switch(c(commandArgs(TRUE), "")[[1L]],
  release = store_release(),
  classes = store_classes(),
  stop("Give `release` or `classes`.", call. = FALSE)
)
