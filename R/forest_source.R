# Predictors in whatever form the user has them, as a source: `cells` (a numeric matrix or a list of columns),
# `names` (NULL if there are none) and `rows`.

as_source <- function(x, arg) {
  if (inherits(x, "gpu_data")) x <- stored_predictors(x)
  if (inherits(x, "Matrix")) x <- as.matrix(x)
  if (is.data.frame(x)) {
    return(list_source(.subset(x, seq_along(x)), nrow(x)))
  }
  if (is.null(x) || !is.atomic(x) || length(dim(x)) > 2L) abort_argument(arg, "a data frame or a matrix", x)
  if (!is.matrix(x)) {
    return(list_source(list(x), length(x)))
  }
  if ((is.numeric(x) || is.logical(x)) && !inherits(x, "integer64")) {
    return(list(cells = x, names = colnames(x), rows = nrow(x)))
  }
  list_source(matrix_columns(x), nrow(x))
}

# A column that is itself a matrix, as poly() gives, stands for its columns.
list_source <- function(columns, rows) {
  nested <- is.na(cpp_bare_types(columns))
  nested[nested] <- lengths(lapply(columns[nested], dim)) == 2L
  if (any(nested)) {
    parts <- lapply(seq_along(columns), function(j) {
      if (nested[[j]]) matrix_columns(columns[[j]], names(columns)[[j]]) else columns[j]
    })
    columns <- do.call(c, parts)
  }
  list(cells = columns, names = names(columns), rows = rows)
}

matrix_columns <- function(x, label = NULL) {
  x <- without_integer64(x)
  columns <- if (is.data.frame(x)) as.list(x) else lapply(seq_len(ncol(x)), function(j) unclass(x)[, j])
  names(columns) <- if (is.null(label)) {
    colnames(x)
  } else if (ncol(x) == 1L) {
    label
  } else {
    sprintf("%s.%s", label, colnames(x) %||% seq_len(ncol(x)))
  }
  columns
}

drop_source_rows <- function(source, rows) {
  if (length(rows) == 0L) {
    return(source)
  }
  kept <- seq_len(source$rows)[-rows]
  source$cells <- if (is.matrix(source$cells)) {
    source$cells[kept, , drop = FALSE]
  } else {
    lapply(source$cells, function(column) without_integer64(column)[kept])
  }
  source$rows <- length(kept)
  source
}

# Every one of `wanted` must be there, once.
require_columns <- function(wanted, present, arg) {
  absent <- if (!identical(wanted, present)) wanted[!wanted %in% present]
  if (length(absent) > 0L) abort_input("`", arg, "` has no column ", quote_names(absent), ".")
  repeated <- if (anyDuplicated(present) > 0L) intersect(present[duplicated(present)], wanted)
  if (length(repeated) > 0L) abort_input("`", arg, "` has more than one column ", quote_names(repeated), ".")
}
