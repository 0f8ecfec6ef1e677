# A script written against release 0.1.0 keeps working. helper-release.R has the script.

release <- readRDS(test_path("fixtures", "release-0.1.0.rds"))

test_that("every released export and method exists, and its arguments keep their names, places and defaults", {
  expect_identical(setdiff(release$exports, getNamespaceExports("zforest")), character())
  expect_identical(setdiff(release$methods, registered_methods()), character())
  for (name in names(release$formals)) {
    then <- release$formals[[name]]
    now <- as.list(formals(get(name, asNamespace("zforest"))))
    # An argument after `...` can only be given by name, so it has no place.
    placed <- seq_len(match("...", names(then), length(then)))
    expect_identical(names(now)[placed], names(then)[placed], label = name)
    expect_identical(setdiff(as.character(names(then)), names(now)), character(), label = name)
    for (arg in names(then)[nzchar(vapply(then, deparse1, ""))]) {
      # The default among choices is the first, and new choices come last.
      is_choice <- startsWith(deparse1(then[[arg]]), "c(\"")
      default <- if (is_choice) now[[arg]][seq_along(then[[arg]])] else now[[arg]]
      expect_identical(default, then[[arg]], label = paste0(name, "(", arg, ")"))
    }
  }
})

test_that("the script reaches every released export, method and argument", {
  expect_identical(names(release$results), unname(vapply(released_calls, deparse1, "")))
  functions <- names(release$formals)
  reached <- vapply(released_calls, reached_function, "", released_scope(release$objects), functions)
  expect_setequal(reached, functions)
  # These say where and how a call runs, and change no result. Each has tests of its own.
  settings <- c("...", "device", "threads", "progress", "gpu_trees", "across")
  for (name in functions) {
    definition <- as.function(c(release$formals[[name]], list(NULL)))
    given <- unlist(lapply(released_calls[reached == name], function(call) names(match.call(definition, call))))
    expect_identical(setdiff(as.character(names(formals(definition))), c(given, settings)), character(), label = name)
  }
})

# The parts of a result that differ from the release's on purpose, as patterns for what differences() reports.
corrections <- c(
  # Weights only multiplied a row's mass, which a pure leaf cancels. They set how often it is drawn, so trees differ.
  weights = "value[$](oob_error|last_tree|importance)",
  weighted_selection = "value[$](selected|importance)",
  # Importances are in squared units, so those of a huge response were all infinite, and could not be ranked.
  huge_response = "value[$](selected|importance)",
  # A term such as I(v - mean(v)) keeps what it learnt from the training rows. It took the mean of the new rows.
  frozen_terms = "value$",
  # Lags stay within dplyr's groups.
  grouped_lags = "value[$]sold_lag1$",
  # Row numbers in a factor count by their labels, not by their codes.
  factor_rows = "value[$][1-4]$",
  # A result with a row for each point takes the points' row names.
  row_names = "row.names",
  # Of a radius past half the period, and of numbers held as text.
  new_warning = "warnings$"
)

expect_released_results <- function(which, scope) {
  withr::local_pdf(NULL)
  for (i in which) {
    call <- released_calls[[i]]
    correction <- names(released_calls)[[i]]
    if (correction == "refused") {
      # Times held as text let the future into the lags, and a tiny response is below the forest's smallest unit.
      expect_input_error(eval(call, scope), "read as text|too small")
      next
    }
    differing <- differences(run_released(call, scope), release$results[[i]])
    if (nzchar(correction)) {
      expect_gt(length(differing), 0L, label = paste("The corrected parts of", deparse1(call)))
      differing <- grep(corrections[[correction]], differing, value = TRUE, invert = TRUE)
    }
    expect(length(differing) == 0L, paste(deparse1(call), "differs in", toString(differing)))
  }
}

needed_packages <- lapply(released_calls, packages_of)
is_plain <- lengths(needed_packages) == 0L

test_on_devices("the script gives the release's results", {
  expect_released_results(which(is_plain), released_scope())
})

test_on_devices("so it does from the objects that the release saved", {
  uses_object <- vapply(released_calls, function(call) any(all.vars(call) %in% names(release$objects)), NA)
  expect_released_results(which(is_plain & uses_object), released_scope(release$objects))
})

for (package in unique(unlist(needed_packages))) {
  test_that(paste("so do its calls that need", package), {
    skip_if_not_installed(package)
    withr::local_options(zforest.device = "cpu")
    which <- which(vapply(needed_packages, identical, NA, package))
    for (objects in list(NULL, release$objects)) expect_released_results(which, released_scope(objects))
  })
}

test_that("the comparison allows what is added, and notices what is changed or lost", {
  stored <- list(frame = data.frame(a = c(1, NA), b = factor(1:2)), n = 1L)
  with_frame <- function(frame) differences(list(n = 1L, frame = frame, more = 2), stored)
  expect_null(with_frame(transform(stored$frame, a = a + 1e-15, c = 0)))
  expect_identical(with_frame(transform(stored$frame, a = a + 1e-9)), "result$frame$a")
  expect_identical(with_frame(transform(stored$frame, a = 1)), "result$frame$a")
  expect_match(with_frame(transform(stored$frame, b = factor(3:4))), "levels")
  expect_identical(with_frame(stored$frame[2:1]), "names(result$frame)")
  expect_identical(differences(replace(stored, "n", 1), stored), "class(result$n)")
  expect_identical(differences(stored[1], stored), "the parts of result")
})
