# Reverses every column of a data frame in place, as data.table does when it sorts.
reverse_in_place <- function(frame) {
  frame <- structure(c(unclass(frame), list(.key = rev(seq_len(nrow(frame))))), class = "data.frame")
  data.table::setorderv(data.table::setDT(frame), ".key")
  invisible()
}

# Changes in place every vector that is in `value`, as a table made of it would allow.
reverse_all_in_place <- function(value) {
  if (is.list(value)) {
    for (part in unclass(value)) reverse_all_in_place(part)
  } else if (is.atomic(value) && is.null(dim(value)) && length(value) > 1L) {
    reverse_in_place(structure(list(value = value), class = "data.frame", row.names = seq_along(value)))
  }
}

# Bytes that stand for all that an object holds.
state_of <- function(object) serialize(object, NULL, version = 2L)

# The value of `code`, which must give exactly one warning of ours, with each of `parts` in it.
with_one_warning <- function(code, parts) {
  caught <- list()
  value <- withCallingHandlers(code, warning = function(warning) {
    caught[[length(caught) + 1L]] <<- warning
    invokeRestart("muffleWarning")
  })
  testthat::expect_length(caught, 1L)
  for (warning in caught) {
    testthat::expect_s3_class(warning, "zforest_warning")
    for (part in parts) testthat::expect_match(conditionMessage(warning), part, fixed = TRUE)
  }
  invisible(value)
}

# What is done with a column does not depend on the device, and the emulator is slow.
cpu_forest <- function(..., trees = 20) gpu_forest(..., trees = trees, seed = 1, device = "cpu")
