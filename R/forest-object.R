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

require_out_of_bag <- function(fit, what, remedy = "") {
  if (is.null(fit[["oob"]])) {
    abort_input(
      what, " needs the out-of-bag rows, which a forest no longer has after ",
      if (fit$quantized) "quantize_forest()." else "add_trees(new_batch = TRUE).", remedy
    )
  }
}

# The library's predictions for the rows that were fitted, not yet decoded. They are `NA` for rows in every bag.
out_of_bag <- function(fit, type = "response", settings = run_settings()) {
  native(cpp_out_of_bag(native_model(fit), fit$oob, type, settings))
}

# The out-of-bag predictions and responses that errors are measured on.
scored_rows <- function(fit, settings = run_settings()) {
  predicted <- decode_predictions(fit$target, out_of_bag(fit, settings = settings))
  unscored <- c(incomplete_rows(predicted), which(row_weights(fit) == 0))
  lapply(list(predicted = predicted, observed = fit$y), drop_rows, unscored)
}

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

# The table of `data` in a fit's terms, without the rows `omitted`.
fit_table <- function(fit, data, arg, omitted = integer()) {
  encode <- function() encode_table(drop_source_rows(design_source(fit$design, data, arg), omitted), fit$schema, arg)
  if (!inherits(data, "gpu_data")) {
    # Indexing one row of a matrix drops it to a vector.
    if (is.atomic(data) && is.vector(data) && length(fit$schema$names) > 1L) data <- t(data)
    return(encode())
  }
  check_stored(data, "gpu_data", arg)
  if (length(fit$design$computed) == 0L && length(omitted) == 0L && identical(fit$schema, data$schema)) {
    return(data$table)
  }
  remember(data, "prediction", list(fit$design, fit$schema, omitted), list(table = encode()))$table
}

# The table that the forest was grown on, from the same data given again.
training_table <- function(fit, data, y, settings, remedy = "") {
  if (is.null(data)) abort_input("`data` must be the data that the forest was fitted on.")
  omitted <- if (NROW(data) == NROW(fit$y) + length(fit$omitted)) fit$omitted
  table <- withCallingHandlers(
    fit_table(fit, data, "data", omitted),
    zforest_unseen_level = function(warning) abort_input("`data` has levels that the training data lacked.", remedy)
  )
  same <- table$rows == NROW(fit$y) && identical(native(cpp_fingerprint(table, settings)), fit$fingerprint)
  if (same && !(is.null(y) && is.null(fit$design))) {
    same <- identical(drop_rows(new_response(fit, data, y, NROW(data), "data")$y, omitted), fit$y)
  }
  if (!same) abort_input("`data` must be the data that the forest was fitted on, in the same order.", remedy)
  table
}
