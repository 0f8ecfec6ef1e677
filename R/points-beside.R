# Arguments with a value for each row beside its coordinates, `by` and `weights`: columns by name, or the values.

is_bare_list <- function(value) is.list(value) && !is.object(value)

# The `columns` that the argument `name` gives for the table `x`, and their `names` if it gave those. NULL for NULL.
columns_beside <- function(value, x, name, arg) {
  if (is.null(value)) {
    return(NULL)
  }
  if (is.data.frame(value) || is_bare_list(value)) {
    if (length(value) == 0L) abort_input("`", name, "` has no columns.")
    return(list(columns = unname(.subset(value, seq_along(value)))))
  }
  # The marks or attributes of other packages' points.
  table <- if (is.character(value) && is_geometry(x) && !is_sf(x)) as.data.frame(x) else x
  if (!names_columns(value, table)) {
    return(list(columns = list(value)))
  }
  list(columns = lapply(as.vector(value), column_beside, table, name, arg), names = as.vector(value))
}

# Text with one element for each row is the values themselves, unless each names another column.
names_columns <- function(text, table) {
  if (!is.character(text) || is.object(text) || length(text) == 0L) {
    return(inherits(text, "zforest_column_names"))
  }
  if (inherits(table, "ztree")) {
    return(length(text) == 1L && table$points$n != 1L)
  }
  length(text) <= length(colnames(table)) &&
    (length(text) != NROW(table) || all(text %in% colnames(table)) && !anyDuplicated(text))
}

# Text that is known to be names, which a table of one row must not take for its value.
as_column_names <- function(text) if (!is.null(text)) structure(text, class = "zforest_column_names")

column_beside <- function(column, table, name, arg) {
  if (inherits(table, "ztree")) {
    abort_input("A tree holds only coordinates, so `", name, "` must give a value for each of its rows, not a name.")
  }
  found <- which(colnames(table) == column)
  if (length(found) != 1L) {
    abort_input(
      "`", name, "` names the column ", quote_names(column), ", but `", arg, "` has ",
      if (length(found) == 0L) "none" else "several", " of that name."
    )
  }
  if (is.data.frame(table)) .subset2(table, found) else table[, found]
}

# The columns of an input without those that serve another argument, unless `coords` says which to take.
without_columns_beside <- function(input, names, coords, arg) {
  if (length(names) == 0L || input$from_sf || is.numeric(coords)) {
    return(input$columns)
  }
  kept <- which(!column_labels(input$columns) %in% setdiff(names, coords))
  if (length(kept) == 0L) abort_input("`", arg, "` has no coordinates beside ", quote_names(names), ".")
  select_columns(input$columns, kept, arg)
}

# The one column of a result of columns_beside(), as bare doubles.
numbers_beside <- function(given, what) {
  if (length(given$columns) != 1L || NCOL(given$columns[[1L]]) != 1L) {
    abort_input(what, " must be one column or one vector.")
  }
  as.vector(as_double_cells(given$columns[[1L]], what, NULL))
}

check_row_count <- function(cells, points, what, arg) {
  if (length(cells) != points$n) {
    abort_input(
      what, " must name a column, or have one value for each of the ", count_of(points$n, "row"), " of `", arg,
      "`, not ", format_count(length(cells)), "."
    )
  }
}

refuse_missing_value <- function(cells, points, what, arg) {
  abort_input(
    what, " is missing in row ", input_rows(match(TRUE, is.na(cells)), points), " of `", arg,
    "`. Use `na = \"omit\"` to leave out such rows."
  )
}

refuse_not_finite <- function(cells, points, what, arg) {
  if (anyNA(cells)) refuse_missing_value(cells, points, what, arg)
  bad <- match(TRUE, is.infinite(cells))
  if (!is.na(bad)) abort_input(what, " must be finite, but row ", input_rows(bad, points), " has ", cells[[bad]], ".")
}
