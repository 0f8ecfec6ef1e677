# A fit's parts and data, as the library takes them.

native_model <- function(fit) {
  lists <- fit$leaf_lists
  traits <- target_traits(fit$target)
  list(
    forest = fit[["forest"]], handle = fit$handle,
    sizes = c(fit$trees, length(fit$schema$names), traits$code, traits$outputs, fit$quantized),
    responses = lists$responses, weights = lists$weights, ends = lists$ends, members = lists$members
  )
}

predicted_name <- function(fit) target_traits(fit$target)$predicts %||% fit$response

formula_data <- function(data, arg) {
  if (inherits(data, "gpu_data")) data <- given_predictors(data)
  if (is.matrix(data)) data <- as.data.frame(data)
  if (!is.data.frame(data)) abort_argument(arg, "a data frame", data)
  data
}

design_source <- function(design, data, arg) {
  if (is.null(design)) {
    return(as_source(data, arg))
  }
  data <- formula_data(data, arg)
  list_source(design_columns(design, data, arg), nrow(data))
}

# The table of `data` in a fit's terms, or of its rows `index`.
fit_table <- function(fit, data, arg, index = NULL) {
  encode <- function() encode_table(take_source_rows(design_source(fit$design, data, arg), index), fit$schema, arg)
  if (!inherits(data, "gpu_data")) {
    # Indexing one row of a matrix drops it to a vector.
    if (is.atomic(data) && is.vector(data) && length(fit$schema$names) > 1L) data <- t(data)
    return(encode())
  }
  check_stored(data, "gpu_data", arg)
  if (length(fit$design$computed) == 0L && is.null(index) && identical(fit$schema, data$schema)) {
    return(data$table)
  }
  remember(data, "prediction", list(fit$design, fit$schema, index), list(table = encode()))$table
}

# The table that the forest was grown on, from the same data given again.
training_table <- function(fit, data, y, settings, remedy = "") {
  if (is.null(data)) abort_input("`data` must be the data that the forest was fitted on, but none was given.")
  index <- index_in(fit, NROW(data))
  table <- withCallingHandlers(
    fit_table(fit, data, "data", index),
    zforest_unseen_level = function(warning) abort_input("`data` has levels that the training data lacked.", remedy)
  )
  same <- table$rows == NROW(fit$y) && identical(native(cpp_fingerprint(table, settings)), fit$fingerprint)
  if (same && !(is.null(y) && is.null(fit$design))) {
    same <- identical(take_index(new_response(fit, data, y, NROW(data), "data")$y, index), fit$y)
  }
  if (!same) abort_input("`data` must be the data that the forest was fitted on, in the same order.", remedy)
  table
}
