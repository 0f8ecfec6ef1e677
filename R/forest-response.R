# What reading a response and its weights takes for every target. A response is a vector or a matrix of rows.

# A table of one column stands for that column. A wider one keeps its class, by which a target may know it.
response_column <- function(y) {
  if (is.data.frame(y) && ncol(y) == 1L) y <- y[[1L]]
  if (NCOL(y) == 1L) y <- plain_column(y)
  if (NCOL(y) == 1L && !is.null(dim(y))) dim(y) <- NULL
  y
}

# The target that accepts `y`, which must have `rows` rows.
pick_target <- function(y, rows, label) {
  target <- Find(function(target) accepts_response(target, y), lapply(names(forest_targets), new_target))
  if (is.null(target)) abort_argument(label, toString(forest_targets), y)
  if (NROW(y) != rows) {
    found <- count_of(NROW(y), if (is.null(dim(y))) "value" else "row")
    abort_input("`", label, "` has ", found, " for ", count_of(rows, "row"), " of predictors.")
  }
  check_table_size(rows, 1L, label)
  target
}

require_same_target <- function(y, rows, fit) {
  if (!identical(class(pick_target(y, rows, fit$response)), class(fit$target))) {
    cause <- if (column_kind(y) == "factor") text_cause(y)
    abort_input(
      "`", fit$response, "` must hold ", target_traits(fit$target)$holds, ", as it did in training.",
      if (!is.null(cause)) " ", cause
    )
  }
}

# The response that goes with new rows: `y`, or else what the fit's formula gives.
new_response <- function(fit, data, y, rows, arg) {
  if (is.null(y)) {
    if (is.null(fit$design)) abort_input("The forest was fitted without a formula, so give the response as `y =`.")
    y <- design_response(fit$design, formula_data(data, arg), arg)
  }
  conform_response(fit$target, response_column(y), rows, fit)
}

own_doubles <- function(values) own(as.double(unclass(values)))

incomplete_rows <- function(values) if (anyNA(values)) which(!stats::complete.cases(values)) else integer()

# The rows to leave out for a missing response.
missing_responses <- function(y, na, label) {
  omitted <- incomplete_rows(y)
  if (length(omitted) > 0L && na == "fail") {
    abort_input(
      "`", label, "` is missing in ", count_of(length(omitted), "row"), ", first in row ", omitted[[1L]],
      ". Use `na = \"omit\"` to leave them out."
    )
  }
  if (length(omitted) == NROW(y)) abort_input("There is no row with a response to learn from.")
  omitted
}

drop_rows <- function(values, rows) if (length(rows) == 0L) values else take_rows(values, -rows)

# Undoes drop_rows(), with `NA` in the rows that were dropped.
pad_rows <- function(values, omitted) {
  if (length(omitted) == 0L) {
    return(values)
  }
  index <- rep(NA_integer_, NROW(values) + length(omitted))
  index[-omitted] <- seq_len(NROW(values))
  take_rows(values, index)
}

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
read_class_weights <- function(class_weights, target) {
  if (is.null(class_weights)) {
    return(NULL)
  }
  require_feature(target, "classes", "`class_weights`")
  classes <- target$classes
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

# Each row's weight times that of its class, or NULL if all are 1.
row_weights <- function(fit, y = fit$y, weights = fit$weights) {
  class_weights <- fit$options$class_weights
  if (!is.null(class_weights)) weights <- (weights %||% 1) * class_weights[y]
  if (!is.null(weights) && !any(weights > 0)) {
    abort_input("`weights`", if (!is.null(class_weights)) " times `class_weights`", " must not all be 0.")
  }
  weights
}

# A response as the library takes it: by default, that of the training rows.
native_response <- function(fit, y = fit$y, weights = fit$weights) {
  weights <- row_weights(fit, y, weights)
  traits <- target_traits(fit$target)
  c(list(target = traits$code, outputs = traits$outputs, weights = weights), encode_response(fit$target, y, weights))
}
