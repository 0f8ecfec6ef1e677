# A term can strip a column of its meaning, as `as.numeric(length)` does, before the reader of columns sees it. So a
# fit keeps a prototype of each column that goes into a term, and new columns are brought to it first.

# An empty column with the same unit, levels or time zone, or NULL for a column that no forest could read.
column_prototype <- function(column) {
  # Only the attributes are wanted, and reading a long column of another class takes time.
  if (!inherits(column, kind_classes)) column <- plain_column(utils::head(column, 1L))
  if (column_kind(column) != "") {
    kept <- intersect(names(attributes(column)), c("class", "levels", "units", "tzone"))
    own(`attributes<-`(vector(typeof(column)), attributes(column)[kept]))
  }
}

# The column keeps its class, since the term may call for it. `what` starts a message.
as_prototype <- function(column, prototype, what) {
  if (!is.object(column) && !is.object(prototype) && is.numeric(column) && is.numeric(prototype)) {
    return(column)
  }
  column <- without_missing_codes(column)
  if (is.null(prototype)) {
    return(column)
  }
  if (is.factor(prototype)) {
    return(with_levels_of(column, prototype))
  }
  wanted <- column_kind(prototype)
  column <- as_text_or_numbers(column, wanted)
  kind <- column_kind(column_prototype(column))
  if (kind != wanted && !all(c(kind, wanted) %in% c("numeric", "logical"))) {
    if (kind != "" && !all(is.na(column))) {
      warn(what, " holds ", kind_nouns[[kind]], ", but held ", kind_nouns[[wanted]], " in training.")
    }
    return(column)
  }
  unit <- unit_of(prototype)
  switch(wanted,
    numeric = with_unit(numbers_in_unit(column, unit, what, "in training"), unit),
    duration = `units<-`(column, units(prototype)),
    time = in_time_zone(column, attr(prototype, "tzone")),
    column
  )
}

# A file may give a factor for text, or either for numbers, and a term would then read codes or compare letters.
as_text_or_numbers <- function(column, wanted) {
  if (is.factor(column)) column <- as.character(column)
  numbers <- if (wanted == "numeric" && is.character(column)) text_numbers(column)
  if (!is.null(numbers) && identical(is.na(numbers), is.na(column))) numbers else column
}

in_time_zone <- function(times, zone) {
  if (identical(attr(times, "tzone")[1L], zone[1L])) {
    return(times)
  }
  moved <- structure(as.POSIXct(times), tzone = zone)
  if (inherits(times, "POSIXlt")) as.POSIXlt(moved) else moved
}

# New levels go last, so that the others keep their codes.
with_levels_of <- function(column, prototype) {
  known <- levels(prototype)
  is_same <- identical(levels(column), known) && is.ordered(column) == is.ordered(prototype)
  if (is_same || !is.atomic(column) || !is.null(dim(column))) {
    return(column)
  }
  column <- plain_column(column)
  values <- if (is.factor(column)) levels(column) else unique(column[!is.na(column)])
  codes <- match_text(values, known)
  added <- as.character(values[is.na(codes)])
  codes[is.na(codes)] <- length(known) + match(added, unique(added))
  index <- if (is.factor(column)) as.integer(column) else match(column, values)
  structure(codes[index], levels = c(known, unique(added)), class = class(prototype))
}

code_readers <- c("as.integer", "as.numeric", "as.double", "unclass")

# A term such as `as.integer(g)` hands the trees a new level's code, which they would take for an ordinary number.
warn_new_codes <- function(design, scope) {
  terms <- Filter(function(term) any(all.names(term) %in% code_readers), design$computed)
  found <- lapply(terms, newly_coded_levels, design$prototypes, scope)
  found <- found[lengths(found) > 0L]
  if (length(found) > 0L) {
    warn(
      "Levels not seen in training get codes after the known ones: ", quote_names(unique(unlist(found)), most = 3L),
      " in ", quote_names(names(found), most = 3L), ". Give the forest the factor itself to count them as missing.",
      class = "zforest_unseen_level"
    )
  }
}

newly_coded_levels <- function(code, prototypes, scope) {
  if (!is.call(code) || is_call_to(code, c("function", "~", "quote"))) {
    return(NULL)
  }
  known <- if (is_call_to(code, code_readers) && length(code) == 2L) training_levels(code[[2L]], prototypes)
  c(
    if (!is.null(known)) setdiff(levels(factor(quietly(value_in(code[[2L]], scope)))), known),
    unlist(lapply(as.list(code), newly_coded_levels, prototypes, scope))
  )
}

# The training levels of a factor column, or of a factor that with_fixed_coding() has frozen. NULL for anything else.
training_levels <- function(code, prototypes) {
  if (is.name(code)) {
    levels(prototypes[[as.character(code)]])
  } else if (is.call(code) && is.function(code[[1L]]) && length(code) == 3L && is.character(code[[3L]])) {
    code[[3L]]
  }
}
