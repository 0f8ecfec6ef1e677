# Stored trees and results with damage in every part. Damaged forests are in test-forest-stored.R.

# The index of every part of an object, attributes included, as steps for change_part().
part_paths <- function(object) {
  steps <- c(as.list(setdiff(names(attributes(object)), "class")), if (is.list(object)) as.list(seq_along(object)))
  below <- function(step) if (is.character(step)) attr(object, step) else .subset2(object, step)
  c(list(list()), unlist(recursive = FALSE, lapply(steps, function(step) {
    lapply(part_paths(below(step)), function(path) c(step, path))
  })))
}

# Goes round the object's methods, as damage to a file does.
change_part <- function(object, path, change) {
  if (length(path) == 0L) {
    return(change(object))
  }
  step <- path[[1L]]
  classes <- oldClass(object)
  oldClass(object) <- NULL
  if (is.character(step)) {
    attr(object, step) <- change_part(attr(object, step), path[-1L], change)
  } else {
    object[step] <- list(change_part(object[[step]], path[-1L], change))
  }
  `oldClass<-`(object, classes)
}

damages <- c(
  function(part) NULL, function(part) "text", function(part) list(), function(part) part[-1],
  function(part) c(part, part), function(part) part * 1.5,
  lapply(list(NA, -1L, 0L, 13L, largest = .Machine$integer.max, Inf), function(value) {
    function(part) replace(part, 1, value)
  })
)

expect_only_input_errors <- function(sound, uses, changes = damages) {
  failures <- character()
  for (path in part_paths(sound)[-1L]) {
    for (damage in changes) {
      # R itself refuses some damage, such as dimensions that do not fit.
      object <- tryCatch(suppressWarnings(change_part(sound, path, damage)), error = function(error) NULL)
      for (use in if (!is.null(object)) uses) {
        tryCatch(suppressWarnings(eval(use)), zforest_input_error = identity, error = function(error) {
          failures <<- c(failures, paste0(deparse1(use), " at ", toString(path), ": ", conditionMessage(error)))
        })
      }
    }
  }
  expect(length(failures) == 0L, paste(unique(failures), collapse = "\n"))
}

holed <- rbind(clumped_points(11, 2), NA)[c(1:3, 12, 4:11), ]
query <- holed[1:2, ]
stored <- function(make, x, ...) through_rds(make(x, ..., na = "omit"))

test_on_devices("a damaged tree gives a result or an input error", {
  uses <- alist(zknn(object, 2), zradius(object, 0.3, query), zfof(object, 0.1), zcount(query, 1, object))
  expect_only_input_errors(stored(ztree, holed, period = 1), uses)
  expect_only_input_errors(stored(ztree, data.frame(holed), lonlat = TRUE), uses[c(1, 3)])
})

test_on_devices("damaged groups and spanning trees give a result or an input error", {
  uses <- alist(fof_groups(object), predict(object, query))
  expect_only_input_errors(stored(zfof, holed, 0.1, period = 1), uses)
  expect_only_input_errors(stored(zdbscan, holed, 0.1, 2), uses)
  expect_only_input_errors(stored(zmst, holed), alist(as.hclust(object), fof_sweep(object, 0.1)))
})

# The tests above damage the kept points on each backend. What these objects add is checked before a device is chosen.
test_that("so do objects with a cell, a metric, groups or weights, and a hierarchy", {
  withr::local_options(zforest.device = "cpu")
  cell <- rbind(c(1, 0), c(0.25, 1))
  by <- rep(1:2, 6)
  expect_only_input_errors(stored(ztree, holed, cell = cell), alist(zradius(object, 0.3, vectors = TRUE)))
  expect_only_input_errors(stored(ztree, holed, metric = "cosine"), alist(zlof(object, 2)))
  expect_only_input_errors(
    stored(zhdbscan, holed, 3, by = by, weights = by),
    alist(fof_groups(object), predict(object, query, by = 1:2))
  )
  expect_only_input_errors(stored(zhdbscan, holed, 2, cell = cell), alist(as.hclust(object)))
})

test_that("so do damaged lists of neighbours, as graphs", {
  withr::local_options(zforest.device = "cpu")
  # A list that claims 2^31 - 1 points would really be converted where memory allows. test-limits.R has that case.
  expect_checked <- function(sound, ...) {
    expect_only_input_errors(sound, eval(substitute(alist(...))), damages[names(damages) != "largest"])
  }
  nearest <- stored(zknn, holed, 2)
  expect_checked(nearest, shared_neighbours(object), as_listw(object))
  expect_checked(stored(zknn, holed[-4, ], 2, shape = "wide"), shared_neighbours(object), as_nn(object))
  expect_checked(shared_neighbours(nearest), as_listw(object))
  expect_checked(stored(zradius, holed, 0.3, half = TRUE), as_nb(object))
  expect_checked(stored(zmst, holed), as_nb(object))
})
