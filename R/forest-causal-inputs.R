# From the data that a causal forest is given to its training rows and its study.

# A fit with no trees yet, whose `study` has only what the user gave.
read_study <- function(inputs, frame, na) {
  data <- inputs$data %||% inputs$x
  given <- lapply(stats::setNames(nm = c("treatment", "propensity", "mean_outcome")), row_argument,
    frame = frame, data = data
  )
  rows <- NROW(data)
  # The treatment is copied before the predictors are read.
  check_table_size(rows, 1L, if (is.null(inputs$data)) "x" else "data")
  column <- given$treatment$column %||% column_holding(data, given$treatment$values)
  name <- own(column) %||% "treatment"
  treatment <- read_treatment(given$treatment$values, name, rows)
  if (!is.null(column) && !is.null(inputs$formula)) inputs$formula <- without_term(inputs$formula, column)
  reserved <- unlist(c(column, lapply(given[-1L], `[[`, "column")), use.names = FALSE)
  found <- read_inputs(inputs, frame, c("weights", "clusters"), reserved)
  require_treatment_apart(found$design, column)
  if (!is.null(found$given$counts)) abort_input("A causal forest takes no frequency weights. Repeat the rows instead.")

  outcome <- read_binary(found$y, found$label)
  found$y <- outcome$values
  if (!accepts_response(new_target("mean"), found$y)) {
    abort_argument(found$label, "one column of numbers, or of two values", found$y)
  }
  if (length(found$y) == rows) found$y[missing_responses(treatment$values, na, name)] <- NA
  fit <- read_training_data(found, na)
  fit$study <- list(treatment = drop_rows(treatment$values, fit$omitted))
  for (part in names(given)[-1L]) fit$study[[part]] <- read_centre(given[[part]]$values, part, rows, fit$omitted)
  fit$target <- new_target("causal",
    treatment = name, arms = treatment$levels, estimated = is.null(fit$study$propensity), outcomes = outcome$levels
  )
  check_study(fit)
  fit
}

# A treatment that is given as a vector may still be a column of the data.
column_holding <- function(data, values) {
  if (length(dim(data)) != 2L || NROW(values) != nrow(data) || nrow(data) == 0L) {
    return(NULL)
  }
  if (inherits(data, "gpu_data")) data <- given_predictors(data)
  agrees <- function(j, rows) {
    column <- if (is.data.frame(data)) take_rows(.subset2(data, j), rows) else data[rows, j]
    isTRUE(gives_values(column, take_rows(values, rows)))
  }
  # A few rows rule out most columns.
  holds <- function(j) agrees(j, spread_rows(nrow(data), 32L)) && agrees(j, seq_len(nrow(data)))
  found <- Position(holds, seq_len(ncol(data)))
  if (!is.na(found) && is.null(colnames(data))) {
    abort_input("Column ", found, " of `x` is the treatment, which must not be among the predictors.")
  }
  if (!is.na(found)) colnames(data)[[found]]
}

without_term <- function(formula, column) {
  formula[[length(formula)]] <- call("-", formula[[length(formula)]], as.name(column))
  formula
}

require_treatment_apart <- function(design, column) {
  terms <- c(terms_reading(design, column), if (any(column %in% all.vars(design$response))) term_label(design$response))
  if (length(terms) > 0L) {
    abort_input("The formula's ", quote_names(terms), " reads the treatment `", column, "`, which it must not.")
  }
}

# A column of two `levels` as the `values` 0 and 1. Numbers stay as they are.
read_binary <- function(column, label) {
  column <- response_column(column)
  if (is.logical(column) && is.null(dim(column))) {
    return(list(values = as.double(column), levels = c("FALSE", "TRUE")))
  }
  if (!is.null(dim(column)) || !column_kind(column) %in% c("factor", "ordered")) {
    return(list(values = column))
  }
  found <- read_response(new_target("classes"), if (is.factor(column)) droplevels(column) else column, label)
  levels <- found$target$classes
  if (length(levels) > 2L) {
    cause <- text_cause(column) %||% "Compare two of them at a time."
    abort_input("`", label, "` must be numbers or have two values, but has ", quote_names(levels), ". ", cause)
  }
  list(values = found$y - 1, levels = rep_len(levels, 2L))
}

read_treatment <- function(values, name, rows) {
  found <- read_binary(values, name)
  if (column_kind(found$values) != "numeric" || !is.null(dim(found$values)) || length(found$values) != rows) {
    abort_argument("treatment", paste("a column's name, or", count_of(rows, "value"), "(one for each row)"), values)
  }
  found$values <- finite_numbers(found$values, name)
  if (all(found$values %in% c(0, 1, NA))) found$levels <- found$levels %||% c("0", "1")
  found
}

read_centre <- function(values, name, rows, omitted) {
  if (is.null(values)) {
    return(NULL)
  }
  values <- response_column(values)
  if (column_kind(values) != "numeric" || !length(values) %in% c(1L, rows)) {
    abort_argument(name, paste("one number, or", count_of(rows, "number"), "(one for each row)"), values)
  }
  values <- rep_len(own_doubles(values), rows)
  refuse_rows(values, !is.finite(values), name, "finite", omitted)
  drop_rows(values, omitted)
}

check_study <- function(fit) {
  drawn <- drawable_responses(fit, fit$study$treatment)
  if (all(drawn == drawn[[1L]])) {
    abort_input("The treatment `", fit$target$treatment, "` is constant, so there is nothing to compare it with.")
  }
  # A tree takes half of them, and half of those for each of its two jobs.
  if (length(unique(drawable_responses(fit, fit$clusters %||% seq_along(fit$y)))) < 4L) {
    abort_input("A causal forest needs at least 4 ", if (is.null(fit$clusters)) "rows." else "clusters.")
  }
  if (!is.null(fit$target$arms) && !fit$target$estimated) {
    chances <- pad_rows(fit$study$propensity, fit$omitted)
    refuse_rows(chances, chances <= 0 | chances >= 1, "propensity", "above 0 and below 1", fit$omitted)
  }
}
