# From a source to the table that the library reads: `cells`, `index` (the columns of `cells` to use), `levels` (0
# where values have an order) and `rows`. Plain numeric columns and matrices are neither copied nor scanned.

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
  for (j in which(kinds == "")) read_column(source$cells[[index[[j]]]], paste0("Column `", names[[j]], "`"))
  kinds
}

# What a forest knows of its predictors. `scores` places an ordered factor's levels on a line. A schema may lack
# `units`, and then says nothing of them.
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
  list(
    names = own(names), named = !is.null(source$names), kinds = kinds, levels = levels, scores = scores,
    units = source_units(source, index)
  )
}

source_units <- function(source, index) source$units[index] %||% vector("list", length(index))

warn_doubtful_predictors <- function(source, schema) {
  is_text <- schema$kinds == "factor"
  if (any(is_text)) {
    columns <- stats::setNames(source$cells[is_text], schema$names[is_text])
    warn_doubtful_text(columns, "A forest takes each such value for a category, in no order.", schema$levels[is_text])
  }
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
    return(sorted_text(column))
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

schema_columns <- function(schema, index) {
  parts <- setdiff(names(schema), "named")
  replace(schema, parts, lapply(schema[parts], `[`, index))
}

table_column <- function(table, j) get_column(table$cells, table$index[[j]])

table_columns <- function(table) lapply(seq_along(table$index), table_column, table = table)

with_columns <- function(table, columns) {
  list(cells = columns, index = seq_along(columns), levels = table$levels, rows = table$rows, handle = NULL)
}

# `index` is NULL for all rows.
take_table_rows <- function(table, index) {
  if (is.null(index)) {
    return(table)
  }
  replace(with_columns(table, lapply(table_columns(table), `[`, index)), "rows", length(index))
}

encode_table <- function(source, schema, arg) {
  index <- locate_predictors(source, schema, arg)
  levels <- level_counts(schema)
  units <- source_units(source, index)
  plain <- schema$kinds %in% c("numeric", "logical") & lengths(units) == 0L & lengths(schema$units %||% units) == 0L
  if (is.matrix(source$cells)) {
    if (all(plain)) {
      return(list(cells = source$cells, index = index, levels = levels, rows = source$rows, handle = NULL))
    }
    source$cells <- matrix_columns(source$cells)
  }
  kinds <- source_kinds(source, index, schema$names)
  cells <- source$cells[index]
  changed <- which(!plain | kinds != schema$kinds)
  as_one_warning({
    cells[changed] <- lapply(changed, function(j) {
      encode_column(with_unit(cells[[j]], units[[j]]), kinds[[j]], schema, j, arg)
    })
    warn_unseen(stats::setNames(lapply(cells[changed], attr, "unseen"), schema$names[changed]), schema)
  })
  list(cells = cells, index = seq_along(index), levels = levels, rows = source$rows, handle = NULL)
}

encode_column <- function(column, kind, schema, j, arg) {
  wanted <- schema$kinds[[j]]
  if (wanted %in% c("factor", "ordered")) {
    codes <- level_codes(without_unit(column), schema$levels[[j]])
    return(if (wanted == "factor") codes else structure(schema$scores[[j]][codes], unseen = attr(codes, "unseen")))
  }
  if (kind == wanted || all(c(kind, wanted) %in% c("numeric", "logical"))) {
    if (kind == "duration") {
      return(as.double(column, units = "secs"))
    }
    unit <- if (is.null(schema$units)) unit_of(column) else schema$units[[j]]
    return(numbers_in_unit(column, unit, paste0("Column `", schema$names[[j]], "` of `", arg, "`"), "in training"))
  }
  if (all(is.na(column))) {
    return(rep(NA_real_, length(column)))
  }
  cause <- if (kind == "factor") text_cause(column)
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
    recoded <- match_text(levels(column), levels)
    unseen <- levels(column)[is.na(recoded) & tabulate(column, nlevels(column)) > 0L]
    codes <- recoded[column]
  } else {
    codes <- match_text(column, levels)
    unseen <- if (anyNA(codes)) as.character(unique(column[is.na(codes) & !is.na(column)]))
  }
  if (length(unseen) > 0L) attr(codes, "unseen") <- unseen
  codes
}

warn_unseen <- function(unseen, schema) {
  unseen <- unseen[lengths(unseen) > 0L]
  if (length(unseen) == 0L) {
    return(invisible())
  }
  shown <- utils::head(unseen, 3L)
  compared <- as.character(unlist(c(shown, schema$levels[match(names(shown), schema$names)])))
  warn(
    "Levels not seen in training count as missing: ",
    paste0(vapply(shown, quote_names, "", most = 3L), " in column `", names(shown), "`", collapse = "; "),
    if (length(unseen) > 3L) paste0("; and some in ", count_of(length(unseen) - 3L, "more column")), ".",
    if (!all(validUTF8(text_key(compared)))) " Some text is not in UTF-8: give the file's encoding when reading it.",
    if ("" %in% unlist(shown)) " One is blank: read empty cells as missing with `na.strings = c(\"NA\", \"\")`.",
    class = "zforest_unseen_level"
  )
}

# The schema with a new batch's levels added last, where earlier trees take them for missing values.
extend_schema <- function(schema, source, arg) {
  index <- locate_predictors(source, schema, arg)
  for (j in which(schema$kinds %in% c("factor", "ordered"))) {
    column <- get_column(source$cells, index[[j]])
    found <- known_levels(column)
    known <- match_text(if (is.numeric(column)) as.double(found) else found, schema$levels[[j]])
    added <- is.na(known)
    if (schema$kinds[[j]] == "ordered" && any(added)) {
      scores <- schema$scores[[j]][known]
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
