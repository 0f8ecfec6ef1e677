# Responses and weights.

max_classes <- 4096L

# `y` as numbers in `unit`, or as codes among `classes`, which is NULL for regression. Missing values stay.
read_response <- function(y, rows, label) {
  given <- y
  y <- response_column(y)
  kind <- if (is.null(dim(y))) column_kind(y) else ""
  if (!kind %in% c("numeric", "logical", "factor", "ordered")) {
    abort_argument(label, "one vector of numbers, a factor, text or logical values", given)
  }
  if (length(y) != rows) {
    abort_input("`", label, "` has ", count_of(length(y), "value"), " for ", count_of(rows, "row"), " of predictors.")
  }
  check_table_size(rows, 1L, label)
  if (kind == "numeric") {
    values <- own_doubles(y)
    infinite <- if (!is.finite(sum(values, na.rm = TRUE))) which(is.infinite(values))
    if (length(infinite) > 0L) abort_input("`", label, "` is infinite in row ", infinite[[1L]], ".")
    return(list(y = values, classes = NULL, ordered = FALSE, unit = unit_of(y)))
  }
  classes <- switch(typeof(y), logical = c("FALSE", "TRUE"), character = known_levels(y), c(levels(y)))
  check_class_count(classes, label, y)
  codes <- switch(typeof(y), logical = as.integer(y) + 1L, character = match_text(y, classes), as.integer(y))
  list(y = codes, classes = classes, ordered = is.ordered(y), is_factor = is.factor(y))
}

# A table of one column stands for that column.
response_column <- function(y) {
  if (is.data.frame(y) && ncol(y) == 1L) y <- y[[1L]]
  y <- plain_column(y)
  if (NCOL(y) == 1L && !is.null(dim(y))) dim(y) <- NULL
  y
}

warn_doubtful_response <- function(response, label) {
  if (is.null(response$classes) || response$ordered) {
    return(invisible())
  }
  classes <- response$classes
  doubt <- text_doubt(if (response$is_factor) as_classes(response$y, response) else classes[response$y], classes)
  if (is.null(doubt) && !is.null(class_doubt(classes))) {
    doubt <- class_doubt(classes[tabulate(response$y, length(classes)) > 0L])
  }
  if (!is.null(doubt)) {
    warn(
      "The response `", label, "` holds ", doubt, ". The forest has ", format_count(length(response$classes)),
      " classes.", class = "zforest_doubtful_text"
    )
  }
}

own_doubles <- function(values) own(as.double(unclass(values)))

check_class_count <- function(classes, label, y = classes) {
  if (length(classes) > max_classes) {
    abort_input(
      "`", label, "` has ", format_count(length(classes)), " classes, and a forest can have ",
      format_count(max_classes), ". ", text_cause(y)
    )
  }
}

# The rows to leave out for a missing response.
missing_responses <- function(y, na, label) {
  omitted <- if (anyNA(y)) which(is.na(y)) else integer()
  if (length(omitted) > 0L && na == "fail") {
    abort_input(
      "`", label, "` is missing in ", count_of(length(omitted), "row"), ", first in row ", omitted[[1L]],
      ". Use `na = \"omit\"` to leave them out."
    )
  }
  if (length(omitted) == length(y)) abort_input("There is no row with a response to learn from.")
  omitted
}

drop_rows <- function(values, rows) if (length(rows) == 0L) values else values[-rows]

# The weights of the rows that stay, or NULL if all are 1.
read_weights <- function(weights, rows, omitted) {
  if (is.null(weights)) {
    return(NULL)
  }
  weights <- plain_column(weights)
  if (column_kind(weights) != "numeric" || length(weights) != rows) {
    cause <- if (column_kind(weights) == "factor") text_cause(weights)
    abort_input(
      "`weights` must be ", count_of(rows, "number"), " (one for each row), not ", describe_value(weights), ".",
      if (!is.null(cause)) " ", cause
    )
  }
  weights <- own_doubles(weights)
  bad <- setdiff(which(!is.finite(weights) | weights < 0), omitted)
  if (length(bad) > 0L) {
    abort_input("`weights` must be finite and not negative, but is ", weights[[bad[[1L]]]], " in row ", bad[[1L]], ".")
  }
  weights <- drop_rows(weights, omitted)
  if (any(weights != 1)) weights
}

# One weight for each class.
read_class_weights <- function(class_weights, classes) {
  if (is.null(class_weights)) {
    return(NULL)
  }
  if (is.null(classes)) abort_input("`class_weights` needs a response with classes.")
  if (!is.numeric(class_weights) || !all(is.finite(class_weights) & class_weights >= 0)) {
    abort_input("`class_weights` must be finite numbers that are not negative.")
  }
  named <- names(class_weights)
  codes <- match_text(named, classes)
  unknown <- named[is.na(codes)]
  if (is.null(named) || anyDuplicated(codes) > 0L || length(unknown) > 0L) {
    abort_input(
      "`class_weights` must name each class at most once, from ", quote_names(classes), ".",
      if (length(unknown) > 0L) paste0(" There is no class ", quote_names(unknown), ".")
    )
  }
  replace(rep(1, length(classes)), codes, as.double(class_weights))
}

# The response as the library takes it.
native_response <- function(y, classes, weights, class_weights) {
  if (!is.null(class_weights)) weights <- (weights %||% 1) * class_weights[y]
  if (!is.null(weights) && !any(weights > 0)) {
    abort_input("`weights`", if (!is.null(class_weights)) " times `class_weights`", " must not all be 0.")
  }
  list(y = y, classes = length(classes), weights = weights)
}

training_response <- function(fit) native_response(fit$y, fit$classes, fit$weights, fit$options$class_weights)

as_classes <- function(codes, fit) {
  structure(codes, levels = fit$classes, class = c(if (fit$ordered) "ordered", "factor"))
}

observed_response <- function(fit) {
  pad_rows(if (is.null(fit$classes)) fit$y else as_classes(fit$y, fit), fit$omitted)
}

pad_rows <- function(values, omitted) {
  if (length(omitted) == 0L) {
    return(values)
  }
  index <- rep(NA_integer_, NROW(values) + length(omitted))
  index[-omitted] <- seq_len(NROW(values))
  if (is.matrix(values)) values[index, , drop = FALSE] else values[index]
}

# The response that goes with new rows: `y`, or else what the fit's formula gives.
new_response <- function(fit, data, y, rows, arg) {
  if (is.null(y)) {
    if (is.null(fit$design)) abort_input("The forest was fitted without a formula, so give the response as `y =`.")
    y <- evaluate_term(fit$design$response, fit$design, formula_data(data, arg), arg)
  }
  y <- response_column(y)
  # Labels such as 0 and 1 often come back from a file as numbers.
  if (!is.null(fit$classes) && column_kind(y) == "numeric") {
    codes <- match_text(without_unit(y), fit$classes)
    if (identical(is.na(codes), is.na(as.vector(y)))) y <- fit$classes[codes]
  }
  if (is.null(fit$classes) && column_kind(y) == "numeric" && !is.null(fit$schema$units)) {
    y <- numbers_in_unit(y, fit[["response_unit"]], paste0("The response `", fit$response, "`"), "in training")
  }
  if (is.null(fit$classes) && column_kind(y) == "factor") {
    cause <- text_cause(y)
    abort_input("`", fit$response, "` must hold numbers, as it did in training.", if (!is.null(cause)) " ", cause)
  }
  response <- read_response(y, rows, fit$response)
  if (is.null(response$classes) != is.null(fit$classes)) {
    abort_input(
      "`", fit$response, "` must hold ", if (is.null(fit$classes)) "numbers" else "classes", ", as it did in training."
    )
  }
  if (!is.null(fit$classes)) {
    known <- match_text(response$classes, fit$classes)
    response$classes[!is.na(known)] <- fit$classes[known[!is.na(known)]]
    warn_strange_classes(response, known, fit)
  }
  response
}

# A new class is no fault, unless there is no old one beside it, or it is an old one misspelt.
warn_strange_classes <- function(response, known, fit) {
  present <- if (anyNA(known)) tabulate(response$y, length(known)) > 0L
  added <- response$classes[present & is.na(known)]
  if (length(added) == 0L) {
    return(invisible())
  }
  if (!any(present & !is.na(known))) {
    warn(
      "No value of the response `", fit$response, "` is a class of the forest: it holds ", quote_names(added, 3L),
      ", and the classes are ", quote_names(fit$classes, 3L), ".", class = "zforest_doubtful_text"
    )
  } else if (is.null(class_doubt(fit$classes)) && !is.null(doubt <- class_doubt(c(fit$classes, added)))) {
    warn("With the forest's own, the response `", fit$response, "` has ", doubt, ".", class = "zforest_doubtful_text")
  }
}

# Codes among `classes`. Other classes get the codes after them.
recode_response <- function(response, classes) {
  if (is.null(classes)) response$y else match(response$classes, union(classes, response$classes))[response$y]
}
