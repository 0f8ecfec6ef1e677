# From a user's vector, matrix or data frame to double columns. Storage that is already
# double is passed on as it is: on large inputs one copy costs more than the whole search.

# A matrix or a list of columns, whose cells have not been looked at yet.
as_column_table <- function(x, arg) {
  if (is.data.frame(x)) {
    return(.subset(x, seq_along(x)))
  }
  if (inherits(x, "dist")) {
    abort_input("`", arg, "` holds distances, but zforest works from coordinates: pass the points themselves.")
  }
  x <- if (inherits(x, "Matrix")) dense_matrix(x, arg) else plain_column(x)
  if (!is.atomic(x) || is.null(x) || length(dim(x)) > 2L) {
    abort_input(
      "`", arg, "` must be a numeric vector, matrix, data frame, sf points or a ztree, not ",
      class(x)[1L], "."
    )
  }
  if (NROW(x) > .Machine$integer.max) abort_input("`", arg, "` has over 2,147,483,647 points, which is the limit.")
  if (is.matrix(x)) x else list(x)
}

count_columns <- function(table) if (is.list(table)) length(table) else ncol(table)

count_rows <- function(table) if (is.list(table)) length(table[[1L]]) else nrow(table)

column_labels <- function(table) if (is.list(table)) names(table) else colnames(table)

get_column <- function(table, j) if (is.list(table)) table[[j]] else table[, j]

# Names that can identify columns: cbind(a, 1:3) has a blank one, and so has none.
usable_names <- function(table) {
  labels <- column_labels(table)
  if (!anyNA(labels) && all(nzchar(labels)) && !anyDuplicated(labels)) labels
}

describe_column <- function(table, j) {
  label <- column_labels(table)[j]
  if (isTRUE(nzchar(label, keepNA = TRUE))) paste0("column `", label, "`") else paste("column", j)
}

select_columns <- function(table, which, arg) {
  if (is.character(which)) {
    which <- match_columns(which, column_labels(table), arg)
  } else if (any(which > count_columns(table))) {
    abort_input(
      "`coords` asks for column ", max(which), ", but `", arg, "` has ", count_columns(table), "."
    )
  }
  if (identical(as.integer(which), seq_len(count_columns(table)))) {
    table
  } else if (is.list(table)) {
    table[which]
  } else {
    table[, which, drop = FALSE]
  }
}

match_columns <- function(wanted, labels, arg) {
  absent <- setdiff(wanted, labels)
  if (length(absent) > 0L) {
    abort_input(
      "`", arg, "` has no column `", absent[1L], "`. The coordinates are matched by name: ",
      toString(wanted, width = 80L), ".", absence_cause(absent[1L], labels)
    )
  }
  repeated <- intersect(wanted, labels[duplicated(labels)])
  if (length(repeated) > 0L) {
    abort_input("`", arg, "` has more than one column `", repeated[1L], "`.")
  }
  match(wanted, labels)
}

check_coords <- function(coords) {
  positions <- is.numeric(coords) && isTRUE(all(coords >= 1 & coords == trunc(coords)))
  valid <- (positions || is.character(coords)) && length(coords) > 0L &&
    !anyNA(coords) && !anyDuplicated(coords)
  if (!is.null(coords) && !valid) {
    abort_input("`coords` must give the names or positions of distinct columns.")
  }
}

as_double_table <- function(table, arg, advice = "Choose the coordinates with `coords`.") {
  if (count_columns(table) == 0L) {
    abort_input("`", arg, "` has no columns.")
  }
  if (!is.list(table)) {
    return(as_double_cells(table, paste0("`", arg, "`"), NULL))
  }
  for (j in seq_along(table)) {
    # `what` stays a promise, and so costs nothing, unless the column is refused.
    delayedAssign("what", paste0("In `", arg, "`, ", describe_column(table, j)))
    if (NCOL(table[[j]]) != 1L) {
      abort_input(what, " is a table of its own: give each coordinate a column.")
    }
    table[[j]] <- as_double_cells(table[[j]], what, if (length(table) > 1L) advice)
  }
  table
}

as_double_cells <- function(cells, what, advice) {
  cells <- plain_column(cells)
  kind <- column_kind(cells)
  # A column that is wholly missing is read from a file as logical.
  if (kind != "numeric" && !(kind == "logical" && all(is.na(cells)))) {
    cause <- (if (kind == "factor") text_cause(cells)) %||% advice
    abort_input(what, " must be numeric, not ", class_name(cells), ".", if (!is.null(cause)) " ", cause)
  }
  cells <- without_unit(cells)
  if (!is.double(cells)) {
    storage.mode(cells) <- "double"
  }
  cells
}
