# From the data that a fit is given to its training rows.

# Those of the caller's four arguments that are not missing.
given_inputs <- function(x, y, formula, data) {
  c(
    if (!missing(x)) list(x = x), if (!missing(y)) list(y = y),
    if (!missing(formula)) list(formula = formula), if (!missing(data)) list(data = data)
  )
}

# Which of the two inputs is which: x and y, or a formula and its data in either order.
input_roles <- function(inputs, example = "gpu_forest(y ~ ., data)") {
  is_formula <- vapply(inputs, inherits, NA, "formula", USE.NAMES = FALSE)
  if (length(inputs) == 2L && sum(is_formula) == 1L) {
    return(ifelse(is_formula, "formula", "data"))
  }
  if (!identical(names(inputs), c("x", "y"))) {
    abort_input("Give a formula and its data, as in `", example, "`, or predictors `x` and a response `y`.")
  }
  names(inputs)
}

# The `data` and its name `arg`, a formula's `design`, the response `y` and its `label`, and what is `given` about the
# rows by those `arguments` in `frame`. Their columns, and `reserved` ones, are no predictors.
read_inputs <- function(inputs, frame, arguments = row_argument_names, reserved = NULL) {
  arg <- if (is.null(inputs$formula)) "x" else "data"
  data <- inputs[[arg]]
  if (inherits(data, "gpu_data")) check_stored(data, "gpu_data", arg)
  given <- row_arguments(frame, data, arguments = arguments)
  reserved <- c(given$columns, reserved)
  if (arg == "x") {
    data <- without_columns(data, reserved)
    return(list(data = data, arg = arg, design = NULL, y = response_column(inputs$y), label = "y", given = given))
  }
  table <- formula_data(data, arg)
  design <- read_formula(inputs$formula, table, reserved)
  list(
    data = if (inherits(data, "gpu_data")) data else table, arg = arg, design = design,
    y = response_column(design_response(design, table, arg)), label = term_label(design$response), given = given
  )
}

without_columns <- function(x, columns) {
  if (length(columns) == 0L) {
    return(x)
  }
  if (inherits(x, "gpu_data")) x <- given_predictors(x)
  kept <- !colnames(x) %in% columns
  if (is.data.frame(x)) list2DF(.subset(x, kept), nrow(x)) else x[, kept, drop = FALSE]
}

# A fit with no trees yet, which holds the encoded predictors as `table` until they have grown.
read_training_data <- function(inputs, na) {
  data <- inputs$data
  # The source is made only if it is used, since that may copy the whole table, and a gpu_data is encoded already.
  delayedAssign("source", design_source(inputs$design, data, inputs$arg))
  sources <- if (inherits(data, "gpu_data") || inputs$arg == "data") nrow(data) else source$rows
  response <- read_response(pick_target(inputs$y, sources, inputs$label), inputs$y, inputs$label)
  omitted <- missing_responses(response$y, na, inputs$label)
  rows <- read_rows(inputs$given, sources, omitted)
  encoded <- training_predictors(inputs$design, data, source, rows$index, inputs$arg)
  uncounted <- drop_rows(seq_len(sources), omitted)[rows$counts == 0L]
  structure(class = "gpu_forest", list(
    format = forest_format, response = inputs$label, target = response$target, classes = response$target$classes,
    design = inputs$design, schema = encoded$schema, table = encoded$table, fingerprint = encoded$fingerprint,
    rows = encoded$table$rows, y = take_index(response$y, rows$index), weights = rows$weights, omitted = omitted,
    counts = rows$counts, clusters = rows$clusters, row_columns = own(inputs$given$columns),
    uncounted = if (length(uncounted) > 0L) uncounted_rows(source, response$y, uncounted, encoded$schema, inputs$arg),
    draws_by_weight = TRUE, quantized = FALSE, has_draws = TRUE, tuning = NULL
  ))
}

training_predictors <- function(design, data, source, index, arg) {
  encode <- function() {
    source <- take_source_rows(source, index)
    schema <- learn_schema(source, arg)
    # gpu_data() has warned of its own columns.
    if (!inherits(data, "gpu_data")) warn_doubtful_predictors(source, schema)
    list(schema = schema, table = encode_table(source, schema, arg))
  }
  if (!inherits(data, "gpu_data")) {
    return(encode())
  }
  if (is.null(design) && is.null(index)) data else remember(data, "training", list(design, index), encode())
}

# Rows with a count of 0 have no part in the forest, and are kept only for fitted() and residuals().
uncounted_rows <- function(source, y, index, schema, arg) {
  table <- suppressWarnings(
    encode_table(take_source_rows(source, index), schema, arg), classes = "zforest_unseen_level"
  )
  list(table = own(table), y = take_rows(y, index))
}
