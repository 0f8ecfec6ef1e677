# Predictors in whatever form the user has them, as a source:
#   cells  a bare numeric matrix, or a list of columns as plain_column() reads them, without their units
#   names  NULL if there are none
#   rows   their number
#   units  for a list, each column's unit or NULL
#   given  for a list, the columns as they came

# `take` is applied to whatever storage the source would share with a column of the user's.
as_source <- function(x, arg, take = identity) {
  if (inherits(x, "gpu_data")) x <- given_predictors(x)
  if (any(is.atomic(x), inherits(x, c("data.frame", "Matrix")))) check_table_size(NROW(x), NCOL(x), arg)
  if (inherits(x, "Matrix")) x <- dense_matrix(x, arg)
  if (is.data.frame(x)) {
    return(list_source(take(.subset(x, !holds_shapes(x))), nrow(x)))
  }
  x <- plain_column(x)
  if (is.null(x) || !is.atomic(x) || length(dim(x)) > 2L) abort_argument(arg, "a data frame or a matrix", x)
  if (NCOL(x) == 1L) x <- take(x)
  if (!is.matrix(x)) {
    return(list_source(list(x), length(x)))
  }
  if (!is.object(x) && (is.numeric(x) || is.logical(x))) {
    return(list(cells = x, names = colnames(x), rows = nrow(x)))
  }
  list_source(matrix_columns(x), nrow(x))
}

# Which columns of a data frame hold sf's shapes, which are no predictors.
holds_shapes <- function(data) {
  found <- is.na(cpp_bare_types(data))
  found[found] <- vapply(.subset(data, found), inherits, NA, "sfc")
  found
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
  source <- list(
    cells = columns, names = names(columns), rows = rows, units = vector("list", length(columns)), given = columns
  )
  classed <- is.na(cpp_bare_types(columns))
  read <- lapply(columns[classed], plain_column)
  source$units[classed] <- lapply(read, unit_of)
  source$cells[classed] <- lapply(read, without_unit)
  source
}

matrix_columns <- function(x, label = NULL) {
  x <- plain_column(x)
  columns <- if (is.data.frame(x)) {
    as.list(x)
  } else {
    meaning <- if (is.object(x)) attributes(x)[setdiff(names(attributes(x)), c("dim", "dimnames"))]
    cells <- unclass(x)
    lapply(seq_len(ncol(x)), function(j) `attributes<-`(cells[, j], meaning))
  }
  names(columns) <- if (is.null(label)) {
    colnames(x)
  } else if (ncol(x) == 1L) {
    label
  } else {
    sprintf("%s.%s", label, colnames(x) %||% seq_len(ncol(x)))
  }
  columns
}

# `index` is NULL for all rows.
take_source_rows <- function(source, index) {
  if (is.null(index)) {
    return(source)
  }
  if (length(index) > source$rows) {
    require_memory(8 * length(index) * count_columns(source$cells), instead_of_counts)
  }
  source$cells <- if (is.matrix(source$cells)) source$cells[index, , drop = FALSE] else lapply(source$cells, `[`, index)
  source$rows <- length(index)
  source$given <- NULL
  source
}

# Every one of `wanted` must be there, once.
require_columns <- function(wanted, present, arg) {
  absent <- if (!identical(wanted, present)) wanted[!wanted %in% present]
  if (length(absent) > 0L) {
    abort_input("`", arg, "` has no column ", quote_names(absent), ".", absence_cause(absent[[1L]], present))
  }
  repeated <- if (anyDuplicated(present) > 0L) intersect(present[duplicated(present)], wanted)
  if (length(repeated) > 0L) abort_input("`", arg, "` has more than one column ", quote_names(repeated), ".")
}
