# The one reader of a user's columns: coordinates, predictors, responses, weights and values all come through here.
# It goes by a column's class, because the storage under a class may be anything: bits, codes, or one part of a time.

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value

# The classes that reading leaves on a column, because they say what its numbers mean, by the kind of each.
kind_classes <- c(
  ordered = "ordered", factor = "factor", date = "Date", time = "POSIXct", duration = "difftime", numeric = "units"
)

# The kind of a column that has been read, or "" if it could not be.
column_kind <- function(column) {
  if (is.object(column)) {
    return(c(names(kind_classes)[inherits(column, kind_classes, which = TRUE) > 0L], "")[[1L]])
  }
  switch(typeof(column), double = , integer = "numeric", logical = "logical", character = "factor", "")
}

# Bare numbers, logical values or text, or one of `kind_classes`. An array keeps its shape. What cannot be read comes
# back as it was, since a table may hold such columns beside those that are used.
plain_column <- function(column) {
  if (inherits(column, "AsIs")) oldClass(column) <- setdiff(oldClass(column), "AsIs")
  # Without the package's methods, `[` would drop the unit.
  if (inherits(column, "units")) requireNamespace("units", quietly = TRUE)
  if (!is.object(column) || inherits(column, c(kind_classes, "data.frame"))) {
    column
  } else if (inherits(column, "integer64")) {
    integer64_to_double(column)
  } else if (inherits(column, "POSIXlt")) {
    as.POSIXct(column)
  } else if (inherits(column, haven_classes)) {
    as.vector(unclass(without_missing_codes(column)))
  } else {
    tryCatch(through_own_methods(column), error = function(error) column, warning = function(warning) column)
  }
}

# As plain_column(), but what cannot be read is an error that starts with `what`.
read_column <- function(column, what) {
  column <- plain_column(column)
  if (column_kind(column) == "") {
    abort_input(
      what, if (is.object(column)) " is of class " else " is of type ", class_name(column),
      ", which cannot be read as numbers, logical values, text, a factor, dates or times."
    )
  }
  column
}

take_rows <- function(values, rows) if (length(dim(values)) == 2L) values[rows, , drop = FALSE] else values[rows]

is_discrete <- function(values) is.factor(values) || is.logical(values)

class_name <- function(column) if (is.object(column)) class(column)[[1L]] else typeof(column)

through_own_methods <- function(column) {
  # An object that came from a file may not have loaded its methods, and R would then convert its storage.
  home <- setdiff(attr(class(column), "package"), c(".GlobalEnv", ""))
  if (length(home) > 0L) loadNamespace(home)
  values <- switch(typeof(column),
    character = as.character(column),
    logical = as.logical(column),
    complex = stop("as.double() would drop a part"),
    as.double(column)
  )
  stopifnot(!is.object(values), length(values) == prod(dim(column) %||% length(column)))
  values[as.logical(is.na(column)) & !is.na(values)] <- NA
  if (length(dim(column)) > 1L) {
    dim(values) <- dim(column)
    dimnames(values) <- dimnames(column)
  }
  values
}

dense_matrix <- function(x, arg) {
  require_memory(8 * nrow(x) * ncol(x), paste0("Every cell of `", arg, "` is needed, zeros too."))
  as.matrix(x)
}

haven_classes <- c("haven_labelled", "haven_labelled_spss", "labelled_spss")

# SPSS lets ordinary values stand for missing ones. Reading its attributes here gives the same answer whether or not
# haven is loaded.
without_missing_codes <- function(column) {
  if (!inherits(column, haven_classes)) {
    return(column)
  }
  values <- unclass(column)
  range <- attr(column, "na_range")
  values[values %in% attr(column, "na_values")] <- NA
  if (!is.null(range)) values[which(values >= range[[1L]] & values <= range[[2L]])] <- NA
  `oldClass<-`(values, oldClass(column))
}

# The low and high halves of a bit64 vector, which keeps each 64-bit integer in the bits of a double. Reading them here
# gives the same answer whether or not bit64 is loaded.
integer64_halves <- function(x) {
  bytes <- writeBin(as.vector(unclass(x)), raw(), endian = "little")
  halves <- as.double(readBin(bytes, "integer", 2 * length(x), endian = "little"))
  halves[is.na(halves)] <- -2^31
  `dim<-`(halves, c(2L, length(x)))
}

integer64_to_double <- function(x) {
  halves <- integer64_halves(x)
  values <- halves[2L, ] * 2^32 + halves[1L, ] %% 2^32
  values[halves[2L, ] == -2^31 & halves[1L, ] == 0] <- NA
  dim(values) <- dim(x)
  dimnames(values) <- dimnames(x)
  values
}

# The same for numbers that are only compared, as identifiers are. If a double cannot hold them all they are complex,
# with what rounding lost as the imaginary part.
exact_integer64 <- function(x) {
  values <- as.vector(integer64_to_double(x))
  halves <- integer64_halves(x)
  lost <- (halves[2L, ] * 2^32 - values) + halves[1L, ] %% 2^32
  if (any(lost != 0, na.rm = TRUE)) complex(real = values, imaginary = lost) else values
}

# A copy that shares no storage with `x`. R copies a vector before changing it, but data.table sorts and assigns in
# place, in any data frame. So whatever an object keeps from a user's table, or hands out to go into one, is copied.
own <- function(x, threads = 1L) {
  if (is.list(x) && !is.object(x)) {
    `attributes<-`(lapply(x, own, threads), data.table::copy(attributes(x)))
  } else if (typeof(x) %in% c("double", "integer", "logical") && !isS4(x) && length(x) > 1e5) {
    native(cpp_copy_cells(x, threads))
  } else {
    data.table::copy(x)
  }
}
