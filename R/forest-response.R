# What reading a response takes for every target. A response is a vector or a matrix of rows.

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
  if (is.null(target)) abort_argument(label, paste(forest_targets, collapse = ", or "), y)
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

drawable_responses <- function(fit, y = fit$y) drop_rows(y, which(row_weights(fit) == 0))

# Undoes drop_rows(), with `NA` in the rows that were dropped.
pad_rows <- function(values, omitted) {
  if (length(omitted) == 0L) {
    return(values)
  }
  index <- rep(NA_integer_, NROW(values) + length(omitted))
  index[-omitted] <- seq_len(NROW(values))
  take_rows(values, index)
}

# A response as the library takes it, with what else decides the bags: by default, that of the training rows.
native_response <- function(fit, y = fit$y, weights = fit$weights, clusters = fit$clusters,
                            class_weights = fit$options$class_weights) {
  weights <- row_weights(fit, y, weights, class_weights)
  traits <- target_traits(fit$target)
  response <- list(
    target = traits$code, outputs = traits$outputs, weights = weights, clusters = clusters,
    draws_by_weight = fit$draws_by_weight
  )
  encoded <- encode_response(fit$target, y, weights, fit)
  replace(response, names(encoded), encoded)
}

# The same with the weights that out-of-bag errors go by.
scoring_response <- function(fit, response = native_response(fit)) {
  replace(response, "weights", list(scoring_weights(fit, response$weights)))
}
