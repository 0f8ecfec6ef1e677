# From a source to the table that the library reads: `cells`, `index` (the columns of `cells` to use), `levels` (0
# where values have an order) and `rows`. Plain numeric columns and matrices are neither copied nor scanned.

# "" for what a forest cannot use.
column_kind <- function(column) {
  if (is.object(column)) {
    classes <- c(ordered = "ordered", factor = "factor", date = "Date", time = "POSIXt", duration = "difftime")
    found <- names(classes)[inherits(column, classes, which = TRUE) > 0L]
    if (length(found) > 0L) {
      return(found[[1L]])
    }
  }
  switch(typeof(column), double = , integer = "numeric", logical = "logical", character = "factor", "")
}

kind_nouns <- c(
  numeric = "numbers", logical = "logical values", factor = "text or a factor", ordered = "an ordered factor",
  date = "dates", time = "date-times", duration = "time differences"
)

source_kinds <- function(source, index, names) {
  if (is.matrix(source$cells)) {
    return(rep(if (is.logical(source$cells)) "logical" else "numeric", length(index)))
  }
  kinds <- c("numeric", "logical")[cpp_bare_types(source$cells)[index]]
  kinds[is.na(kinds)] <- vapply(source$cells[index[is.na(kinds)]], column_kind, "", USE.NAMES = FALSE)
  for (j in which(kinds == "")) {
    abort_input(
      "Column `", names[[j]], "` is of type ", typeof(source$cells[[index[[j]]]]),
      ". Predictors must be numbers, logical values, factors, text, dates or times."
    )
  }
  kinds
}

# What a forest knows of its predictors. `scores` places an ordered factor's levels on a line.
learn_schema <- function(source, arg) {
  check_table_size(source$rows, count_columns(source$cells), arg)
  index <- seq_len(count_columns(source$cells))
  if (length(index) == 0L) abort_input("`", arg, "` has no predictors.")
  names <- predictor_names(source)
  require_columns(names, names, arg)
  kinds <- source_kinds(source, index, names)
  levels <- scores <- vector("list", length(index))
  for (j in which(kinds %in% c("factor", "ordered"))) levels[[j]] <- known_levels(source$cells[[j]])
  scores[kinds == "ordered"] <- lapply(levels[kinds == "ordered"], function(own) as.double(seq_along(own)))
  list(names = names, named = !is.null(source$names), kinds = kinds, levels = levels, scores = scores)
}

predictor_names <- function(source) {
  names <- source$names %||% character(count_columns(source$cells))
  blank <- which(is.na(names) | names == "")
  names[blank] <- sprintf("V%d", blank)
  names
}

# A level with no rows has no place among the others, unless the factor is ordered.
known_levels <- function(column) {
  if (!is.factor(column)) {
    return(sort(unique(enc2utf8(as.character(column))), method = "radix"))
  }
  if (is.ordered(column)) c(levels(column)) else levels(column)[tabulate(column, nlevels(column)) > 0L]
}

locate_predictors <- function(source, schema, arg) {
  if (schema$named && !is.null(source$names)) {
    names <- predictor_names(source)
    require_columns(schema$names, names, arg)
    return(if (identical(schema$names, names)) seq_along(names) else match(schema$names, names))
  }
  if (count_columns(source$cells) != length(schema$names)) {
    abort_input(
      "Without names to match, `", arg, "` must have ", count_of(length(schema$names), "column"), ", not ",
      count_columns(source$cells), "."
    )
  }
  seq_along(schema$names)
}

level_counts <- function(schema) pmax.int(lengths(schema$levels), 1L) * (schema$kinds == "factor")

table_column <- function(table, j) get_column(table$cells, table$index[[j]])

encode_table <- function(source, schema, arg) {
  index <- locate_predictors(source, schema, arg)
  levels <- level_counts(schema)
  plain <- schema$kinds %in% c("numeric", "logical")
  if (is.matrix(source$cells)) {
    if (all(plain)) {
      return(list(cells = source$cells, index = index, levels = levels, rows = source$rows, handle = NULL))
    }
    source$cells <- matrix_columns(source$cells)
  }
  kinds <- source_kinds(source, index, schema$names)
  cells <- source$cells[index]
  unseen <- list()
  for (j in which(!plain | kinds != schema$kinds | is.na(cpp_bare_types(cells)))) {
    cells[[j]] <- encode_column(cells[[j]], kinds[[j]], schema, j, arg)
    unseen[[schema$names[[j]]]] <- attr(cells[[j]], "unseen")
  }
  warn_unseen(unseen)
  list(cells = cells, index = seq_along(index), levels = levels, rows = source$rows, handle = NULL)
}

encode_column <- function(column, kind, schema, j, arg) {
  wanted <- schema$kinds[[j]]
  column <- without_integer64(column)
  if (wanted %in% c("factor", "ordered")) {
    codes <- level_codes(column, schema$levels[[j]])
    return(if (wanted == "factor") codes else structure(schema$scores[[j]][codes], unseen = attr(codes, "unseen")))
  }
  if (kind == wanted || all(c(kind, wanted) %in% c("numeric", "logical"))) {
    return(switch(kind, time = as.POSIXct(column), duration = as.double(column, units = "secs"), column))
  }
  if (all(is.na(column))) {
    return(rep(NA_real_, length(column)))
  }
  cause <- if (kind == "factor" && wanted == "numeric") text_cause(column)
  abort_input(
    "Column `", schema$names[[j]], "` of `", arg, "` holds ", kind_nouns[[kind]], ", but held ", kind_nouns[[wanted]],
    " in training.", if (!is.null(cause)) " ", cause
  )
}

# Codes among `levels`, matched by name. The attribute `unseen` lists the values that are not there.
level_codes <- function(column, levels) {
  if (is.factor(column) && identical(levels(column), levels)) {
    return(column)
  }
  if (is.factor(column)) {
    recoded <- match(levels(column), levels)
    unseen <- levels(column)[is.na(recoded) & tabulate(column, nlevels(column)) > 0L]
    codes <- recoded[column]
  } else {
    text <- as.character(column)
    codes <- match(text, levels)
    unseen <- unique(text[is.na(codes) & !is.na(column)])
  }
  if (length(unseen) > 0L) attr(codes, "unseen") <- unseen
  codes
}

warn_unseen <- function(unseen) {
  if (length(unseen) == 0L) {
    return(invisible())
  }
  shown <- utils::head(unseen, 3L)
  warning(warningCondition(
    paste0(
      "Levels not seen in training count as missing: ",
      paste0(vapply(shown, quote_names, "", most = 3L), " in column `", names(shown), "`", collapse = "; "),
      if (length(unseen) > 3L) paste0("; and some in ", count_of(length(unseen) - 3L, "more column")), "."
    ),
    class = "zforest_unseen_level"
  ))
}

# The schema with a new batch's levels added last, where earlier trees take them for missing values.
extend_schema <- function(schema, source, arg) {
  index <- locate_predictors(source, schema, arg)
  for (j in which(schema$kinds %in% c("factor", "ordered"))) {
    column <- get_column(source$cells, index[[j]])
    found <- known_levels(without_integer64(column))
    added <- !found %in% schema$levels[[j]]
    if (schema$kinds[[j]] == "ordered" && any(added)) {
      scores <- schema$scores[[j]][match(found, schema$levels[[j]])]
      if (!is.ordered(column) || all(added) || is.unsorted(scores, na.rm = TRUE)) {
        abort_input("Column `", schema$names[[j]], "` must be an ordered factor, to place its new levels.")
      }
      ends <- range(schema$scores[[j]]) + c(-1, 1)
      placed <- stats::approx(c(0L, seq_along(found), length(found) + 1L), c(ends[1L], scores, ends[2L]), which(added))
      schema$scores[[j]] <- c(schema$scores[[j]], placed$y)
    }
    schema$levels[[j]] <- c(schema$levels[[j]], found[added])
  }
  schema
}
