# What a formula's terms see: the columns of a table, in their training meaning, and copies of the objects they name.

# Copies of the constants and functions that terms such as `cut(x, breaks)`
# name, so that the model need not keep the environment they live in.
outside_objects <- function(expressions, env, data) {
  variables <- setdiff(variables_of(expressions), names(data))
  called <- unlist(lapply(expressions, called_names), use.names = FALSE)
  in_functions <- setdiff(unlist(lapply(expressions, function_variables), use.names = FALSE), names(data))
  objects <- copy_bindings(c(variables, in_functions), called, env %||% globalenv(), copies = new.env())
  is_column <- vapply(objects, function(object) nrow(data) > 1L && NROW(object) == nrow(data), NA)
  require_columns(intersect(names(objects)[is_column], variables), names(data), "data")
  objects[!is_column]
}

# all.vars() misses the variables in a call that makes the function to be called, such as `known` in `ecdf(known)(a)`.
function_variables <- function(code) {
  if (!is.call(code) || is_call_to(code, c("::", ":::"))) {
    return(NULL)
  }
  made <- is.call(code[[1L]]) && !is_call_to(code[[1L]], c("::", ":::"))
  c(if (made) all.vars(code[[1L]]), unlist(lapply(as.list(code), function_variables)))
}

# The names that occur as functions, even if they occur as variables too.
called_names <- function(code) {
  everywhere <- all.names(code)
  distinct <- unique(everywhere)
  count <- function(names) tabulate(match(names, distinct), length(distinct))
  distinct[count(everywhere) > count(all.vars(code, unique = FALSE))]
}

# A name comes twice if it stands for both a constant and a function. `copies` lists the functions copied so far.
copy_bindings <- function(variables, called, env, copies) {
  values <- bindings_beyond_base(variables, env, "any")
  functions <- bindings_beyond_base(setdiff(called, names(Filter(is.function, values))), env, "function")
  lapply(c(values, functions), detach_object, copies)
}

bindings_beyond_base <- function(names, env, mode) {
  names <- unique(as.character(names))
  absent <- new.env()
  objects <- mget(names, env, mode, list(absent), inherits = TRUE)
  in_base <- mget(names, baseenv(), mode, list(absent))
  objects[!as.logical(Map(identical, objects, in_base)) & !vapply(objects, identical, NA, absent)]
}

detach_object <- function(object, copies) {
  if (!is.function(object)) {
    return(if (is.atomic(object) || is.list(object)) own(object) else object)
  }
  home <- environment(object)
  # An S4 generic keeps its methods in its environment.
  if (is.null(home) || isNamespace(home) || isS4(object)) {
    return(object)
  }
  known <- Position(function(original) identical(original, object), copies$originals)
  if (is.na(known)) detach_function(object, copies) else copies$detached[[known]]
}

# A local function, given an environment that holds only what its body names.
detach_function <- function(original, copies) {
  detached <- utils::removeSource(original)
  environment(detached) <- outside_scope(list())
  # The function is listed before the objects that it names are copied, since they may call it in turn.
  copies$originals <- c(copies$originals, original)
  copies$detached <- c(copies$detached, detached)
  code <- as.call(c(quote(list), unname(as.list(formals(detached))), list(body(detached))))
  needs <- function(names) setdiff(names, names(formals(detached)))
  objects <- copy_bindings(needs(all.names(code)), needs(called_names(code)), environment(original), copies)
  fill_scope(environment(detached), objects)
  detached
}

# Base R's namespace comes before the workspace, so no later global hides `pi` or `log`, yet S3 methods are found there.
outside_scope <- function(objects) fill_scope(new.env(parent = new.env(parent = .BaseNamespaceEnv)), objects)

# A function goes behind a constant of its name, where a call still finds it.
fill_scope <- function(scope, objects) {
  hidden <- duplicated(names(objects))
  list2env(objects[hidden], parent.env(scope))
  list2env(objects[!hidden], scope)
}

term_inputs <- function(terms, design) intersect(variables_of(terms), design$inputs)

# One environment for all of `terms`. Their columns must come from `data`, whatever else is in scope.
term_scope <- function(terms, design, data, arg) {
  inputs <- term_inputs(terms, design)
  require_columns(inputs, names(data), arg)
  prototypes <- as.list(design$prototypes)[inputs]
  what <- sprintf("Column `%s` of `%s`", inputs, arg)
  columns <- as_one_warning(Map(as_prototype, .subset(data, inputs), prototypes, what))
  list2env(columns, parent = outside_scope(design$outside))
}

# Each term is computed in a frame of its own, so that what it assigns cannot reach the other terms.
value_in <- function(term, scope) eval(term, list(), scope)

term_values <- function(term, label, scope, rows, arg) {
  values <- tryCatch(value_in(term, scope), error = function(error) {
    abort_input("Cannot compute `", label, "` from `", arg, "`: ", conditionMessage(error))
  })
  if (NROW(values) != rows) {
    abort_input(
      "`", label, "` must give one value for each of the ", rows, " rows of `", arg, "`, not ", NROW(values), "."
    )
  }
  values
}

# A term's values. A plain column is left as it is, for the reader of columns.
evaluate_term <- function(term, label, design, data, arg) {
  if (is.name(term)) {
    require_columns(label, names(data), arg)
    return(.subset2(data, label))
  }
  term_values(term, label, term_scope(list(term), design, data, arg), nrow(data), arg)
}

# The response, as it was frozen. Several terms give a data frame, in which a matrix stands for its columns.
design_response <- function(design, data, arg) {
  written <- response_terms(design$response)
  labels <- vapply(written, term_label, "")
  frozen <- if (is.null(design$frozen_response)) written else response_terms(design$frozen_response)
  values <- Map(evaluate_term, frozen, labels, MoreArgs = list(design = design, data = data, arg = arg))
  if (length(values) == 1L) {
    return(values[[1L]])
  }
  names(values) <- replace(labels, nzchar(names(written)), Filter(nzchar, names(written)))
  parts <- lapply(seq_along(values), function(j) {
    if (accepts_response(new_target("means"), values[[j]])) matrix_columns(values[[j]]) else values[j]
  })
  structure(do.call(c, parts), class = "data.frame", row.names = .set_row_names(nrow(data)))
}

# The predictors that a design names, as a list of columns.
design_columns <- function(design, data, arg) {
  computed <- names(design$computed)
  require_columns(setdiff(design$labels, computed), names(data), arg)
  columns <- .subset(data, match(design$labels, names(data)))
  names(columns) <- design$labels
  if (length(computed) > 0L) {
    common <- list(scope = term_scope(design$computed, design, data, arg), rows = nrow(data), arg = arg)
    columns[computed] <- Map(term_values, design$computed, computed, MoreArgs = common)
    warn_new_codes(design, common$scope)
  }
  columns
}
