#' Predictors kept on the device
#'
#' Prepares a table once, and keeps it on the GPU or other device that will use it. This saves time when you fit many
#' forests to one large table, as in tuning, or predict the same rows many times. Each later call skips converting the
#' columns and copying them to the device. The results are the same as from the table itself.
#'
#' The forest functions take the result wherever they take a table of predictors, as `x`, `data` or `newdata`. It may
#' also hold the response, and serve as the `data` of a formula. The formula's columns are then prepared at the first
#' fit, and kept for the next fit with the same formula.
#'
#' The copy on the device is part of the cache that [zforest_devices()] describes. It is made again whenever it is
#' needed, so you can also save the object and read it back with [readRDS()].
#'
#' @param x A data frame or matrix of predictors, as for [gpu_forest()].
#' @param device,threads Where to keep the table, and how many CPU threads to use. See [zforest_devices()].
#' @inheritParams gpu_forest
#' @return An object of class `gpu_data`, with methods for [dim()], [dimnames()] and [as.data.frame()].
#' @seealso [ztree()], which does the same for searches among points.
#' @examples
#' # The out-of-bag error for each value of `mtry`.
#' flowers <- gpu_data(iris[1:4])
#' sapply(1:4, function(mtry) gpu_forest(flowers, iris$Species, mtry = mtry, seed = 1)$oob_error)
#' @export
gpu_data <- function(x, ..., device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads")) {
  check_dots(...)
  settings <- run_settings(device, threads)
  source <- as_source(x, "x", take = function(columns) own(columns, settings$threads))
  schema <- learn_schema(source, "x")
  warn_doubtful_predictors(source, schema)
  table <- encode_table(source, schema, "x")
  table$handle <- new_handle()
  if (table$rows > 0L) native(cpp_prepare_table(table, settings))
  structure(class = "gpu_data", list(
    format = forest_format, schema = schema, table = table, fingerprint = native(cpp_fingerprint(table, settings)),
    derived = new.env(parent = emptyenv()), given = encoded_away(source)
  ))
}

# Each column that is more than bare numbers as it came, for a formula's terms to read, and NULL for the others.
encoded_away <- function(source) {
  if (!is.null(source$given)) replace(source$given, !is.na(cpp_bare_types(source$given)), list(NULL))
}

# `value`, which holds a `table` derived from the data, is worked out again only when `key` changes.
remember <- function(data, purpose, key, value) {
  if (!identical(data$derived[[purpose]]$key, key)) {
    value$table$handle <- new_handle()
    assign(purpose, list(key = key, value = value), envir = data$derived)
  }
  data$derived[[purpose]]$value
}

# The matrix or data frame that the table was encoded from, sharing its storage. Columns that are not kept in `given`
# are decoded.
given_predictors <- function(data, given = data[["given"]]) {
  cells <- data$table$cells
  if (is.matrix(cells)) {
    return(cells)
  }
  schema <- data$schema
  kept <- seq_along(cells) %in% which(!vapply(given, is.null, NA))
  cells[kept] <- given[kept]
  for (j in which(!kept & schema$kinds %in% c("factor", "ordered"))) {
    class <- unique(c(schema$kinds[[j]], "factor"))
    cells[[j]] <- structure(as.integer(cells[[j]]), levels = schema$levels[[j]], class = class)
  }
  for (j in which(!kept & schema$kinds == "duration")) cells[[j]] <- as.difftime(cells[[j]], units = "secs")
  structure(cells, class = "data.frame", row.names = .set_row_names(data$table$rows))
}

# The same for the user to keep, with text as factors.
stored_predictors <- function(data) {
  own(given_predictors(data, lapply(data[["given"]], function(column) if (!is.character(column)) column)))
}

#' @export
dim.gpu_data <- function(x) c(x$table$rows, length(x$schema$names))

#' @export
dimnames.gpu_data <- function(x) list(NULL, own(x$schema$names))

#' @export
as.data.frame.gpu_data <- function(x, ...) as.data.frame(stored_predictors(x), ...)

#' @export
print.gpu_data <- function(x, ...) {
  kinds <- table(x$schema$kinds)
  cat("Encoded predictors: ", count_of(nrow(x), "row"), ", ", count_of(ncol(x), "column"), sep = "")
  cat(" (", toString(paste(format_count(kinds), names(kinds))), ")\n", sep = "")
  invisible(x)
}
