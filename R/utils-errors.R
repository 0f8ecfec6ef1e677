# Messages are pasted together, never interpolated, so that users' text stays text.
abort <- function(class, ...) {
  stop(errorCondition(paste0(..., collapse = ""), class = c(class, "zforest_error")))
}

abort_input <- function(...) abort("zforest_input_error", ...)
abort_device <- function(...) abort("zforest_device_error", ...)
abort_memory <- function(...) abort("zforest_memory_error", ...)

# `user` is what needs the package, and `remedy` is what to do about its absence.
require_package <- function(package, user, remedy = "install it") {
  if (!requireNamespace(package, quietly = TRUE)) abort_input(user, " needs the ", package, " package: ", remedy, ".")
}

warn <- function(..., class = NULL) {
  warning(warningCondition(paste0(..., collapse = ""), class = c(class, "zforest_warning")))
}

# The value of `code`, with our warnings from it joined into one that has all their classes.
as_one_warning <- function(code) {
  messages <- classes <- character()
  value <- withCallingHandlers(code, zforest_warning = function(warning) {
    messages[[length(messages) + 1L]] <<- conditionMessage(warning)
    classes <<- union(classes, utils::head(class(warning), -3L))
    invokeRestart("muffleWarning")
  })
  messages <- unique(messages)
  more <- if (length(messages) > 5L) paste0("And ", format_count(length(messages) - 5L), " more.")
  if (length(messages) > 0L) warn(paste(c(utils::head(messages, 5L), more), collapse = "\n"), class = classes)
  value
}

# The library calls this to give the user a message.
inform <- function(text) {
  message(structure(list(message = paste0(text, "\n")), class = c("zforest_message", "message", "condition")))
}

# Rcpp names a condition after the C++ exception's type.
native_error_classes <- list(
  "zf::InputError" = "zforest_input_error",
  "zf::CoordinateError" = c("zforest_coordinate_error", "zforest_input_error"),
  "zf::DeviceError" = "zforest_device_error",
  "zf::MemoryError" = "zforest_memory_error",
  "zf::ResultSizeError" = "zforest_memory_error"
)

# Evaluates a call into the library, and signals its failures under our classes.
native <- function(call) {
  on.exit(close_progress())
  withCallingHandlers(call, "C++Error" = function(error) {
    if (inherits(error, "std::bad_alloc")) abort_memory("There is not enough memory for this call.")
    abort(native_error_classes[[class(error)[[1]]]], conditionMessage(error))
  })
}

# A short description of a value, to follow "not" in a message.
describe_value <- function(value) {
  if (is.null(value)) {
    "NULL"
  } else if (is.object(value) || !is.atomic(value)) {
    paste0("an object of class ", class(value)[[1]])
  } else if (length(value) != 1) {
    paste0(length(value), " values")
  } else if (is.character(value)) {
    encodeString(value, quote = "\"")
  } else {
    format(value, digits = 15)
  }
}

# "`a`, `b` and 3 more".
quote_names <- function(names, most = 5) {
  shown <- toString(paste0("`", printable(utils::head(names, most)), "`"))
  if (length(names) > most) paste0(shown, " and ", length(names) - most, " more") else shown
}
