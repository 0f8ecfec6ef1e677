# `weights`, `counts` and `clusters` as they are written in a call: a vector, or a column's quoted or bare name.

row_argument_names <- c(weights = "weights", counts = "counts", clusters = "clusters")

# Their values in the function whose frame is `frame`, and the names of the `columns` that they came from. One that is
# not among that function's `arguments`, or is NULL, comes from the column that `known` names for it, if `data` has it.
row_arguments <- function(frame, data, known = NULL, arguments = row_argument_names) {
  found <- lapply(row_argument_names, function(name) {
    given <- if (name %in% arguments) row_argument(frame, name, data)
    uses_known <- is.null(given$values) && isTRUE(known[name] %in% colnames(data))
    if (uses_known) column_argument(data, known[[name]], name) else given
  })
  if (inherits(found$weights$values, "hardhat_frequency_weights") && is.null(found$counts$values)) {
    found[c("weights", "counts")] <- list(NULL, found$weights)
  }
  c(lapply(found, `[[`, "values"), list(columns = unlist(lapply(found, `[[`, "column"))))
}

# The same for rows that a fit is judged on. The call's `weights` replace both the fit's weights and its counts.
scoring_arguments <- function(fit, frame, newdata) {
  given <- row_arguments(frame, newdata, arguments = "weights")
  known <- row_arguments(frame, newdata, fit$row_columns, arguments = NULL)
  if (is.null(given$weights %||% given$counts)) known else replace(given, "clusters", known["clusters"])
}

# One argument's `values`, and the `column` that they came from, if any.
row_argument <- function(frame, name, data) {
  columns <- if (length(dim(data)) == 2L) colnames(data)
  code <- eval(call("substitute", as.name(name)), frame)
  symbol <- if (is.name(code) && as.character(code) %in% columns) as.character(code)
  # Only evaluating the argument shows what its caller can see, since it may have been passed on through `...`.
  value <- tryCatch(frame[[name]], error = function(error) {
    hint <- if (any(all.vars(code) %in% columns)) " Only a name by itself is looked up among the data's columns."
    symbol %||% abort_input("`", name, "` cannot be read: ", conditionMessage(error), ".", hint)
  })
  if (is.function(value)) value <- symbol %||% value
  if (is_string(value) && (NROW(data) != 1L || value %in% columns)) {
    return(column_argument(data, value, name))
  }
  if (is.null(symbol) || is.null(value)) {
    return(list(values = value))
  }
  is_same <- isTRUE(gives_values(value, column_argument(data, symbol, name)$values))
  if (!is_same) {
    warn(
      "`", name, " = ", symbol, "` means your own `", symbol, "`, which differs from the column of that name. ",
      "For the column, write `", name, " = ", encodeString(symbol, quote = "\""), "`."
    )
  }
  # Scripts that give their own `weights` rely on such a column staying among the predictors.
  list(values = value, column = if (is_same && name != "weights") symbol)
}

column_argument <- function(data, column, name) {
  if (!column %in% colnames(data)) abort_input("`", name, "` names no column of the data: ", quote_names(column), ".")
  require_columns(column, colnames(data), "data")
  if (inherits(data, "gpu_data")) data <- given_predictors(data)
  list(values = if (is.data.frame(data)) .subset2(data, column) else data[, column], column = column)
}
