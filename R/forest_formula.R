# Formulas are read here rather than by terms(), which needs time and memory
# quadratic in the number of columns and keeps the formula's environment.

# The design of a formula: the response, the plain columns, the computed terms
# and the outside objects that those need. `labels` orders the predictors.
read_formula <- function(formula, data) {
  if (length(formula) != 3L) {
    abort_input("The formula needs a response on its left, as in `y ~ .`.")
  }
  response <- formula[[2L]]
  if (is.name(response)) require_columns(as.character(response), names(data), "data")
  others <- setdiff(names(data), all.vars(response))
  terms <- formula_terms(formula[[3L]], others, names(data))
  terms$labels <- setdiff(terms$labels, term_label(response))
  if (length(terms$labels) == 0L) {
    abort_input("The formula leaves no predictors.")
  }
  computed <- terms$computed[intersect(terms$labels, names(terms$computed))]
  expressions <- c(list(response), computed)
  used <- unique(unlist(lapply(expressions, all.names)))
  design <- list(
    response = response,
    labels = terms$labels,
    computed = as.list(computed),
    outside = outside_objects(expressions, environment(formula), data),
    inputs = intersect(used, names(data))
  )
  freeze_terms(design, data)
}

term_label <- function(term) {
  if (is.name(term)) as.character(term) else deparse1(term)
}

is_call_to <- function(term, names) {
  is.call(term) && is.name(term[[1L]]) && as.character(term[[1L]]) %in% names
}

# The operands of a chain of `+`, `*` and `-`, left to right. A loop, because a
# formula of thousands of terms nests deeper than R may recurse.
chain_operands <- function(chain) {
  operands <- list()
  removed <- logical()
  while (is_call_to(chain, c("+", "*", "-"))) {
    operands[[length(operands) + 1L]] <- chain[[length(chain)]]
    removed[length(operands)] <- is_call_to(chain, "-")
    chain <- if (length(chain) == 3L) chain[[2L]] else 1
  }
  list(terms = rev(c(operands, list(chain))), removed = rev(c(removed, FALSE)))
}

formula_terms <- function(chain, dot, columns) {
  operands <- chain_operands(chain)
  parts <- lapply(operands$terms, operand_terms, dot = dot, columns = columns)
  labels <- lapply(parts, `[[`, "labels")
  removed <- rep(operands$removed, lengths(labels))
  labels <- as.character(unlist(labels))
  computed <- do.call(c, lapply(parts, `[[`, "computed"))
  require_columns(setdiff(labels, names(computed)), columns, "data")
  # A term stays if it was added after the last time that it was removed.
  last_removal <- rev(which(removed))[match(labels, rev(labels[removed]))]
  kept <- is.na(last_removal) | seq_along(labels) > last_removal
  list(labels = unique(labels[kept]), computed = computed)
}

operand_terms <- function(term, dot, columns) {
  if (is.name(term)) {
    return(list(labels = if (identical(term, quote(.))) dot else as.character(term)))
  }
  if (is.numeric(term)) {
    return(list()) # An intercept means nothing to a forest.
  }
  if (is_call_to(term, "(")) {
    return(formula_terms(term[[2L]], dot, columns))
  }
  if (is_call_to(term, c("+", "*", "-"))) {
    return(formula_terms(term, dot, columns))
  }
  label <- term_label(term)
  if (!is.call(term) || is_call_to(term, c(":", "^", "/", "%in%", "|", "offset"))) {
    abort_input(
      "A forest cannot use the term `", label, "`. Trees find interactions ",
      "themselves; put arithmetic inside `I()`."
    )
  }
  list(labels = label, computed = stats::setNames(list(term), label))
}

# Copies of the constants and functions that terms such as `cut(x, breaks)`
# name, so that the model need not keep the environment they live in.
outside_objects <- function(expressions, env, data) {
  variables <- setdiff(unlist(lapply(expressions, all.vars)), names(data))
  called <- setdiff(unlist(lapply(expressions, all.names)), c(variables, names(data)))
  objects <- c(copy_bindings(variables, env), copy_bindings(called, env, "function"))
  is_column <- vapply(objects, function(object) nrow(data) > 1L && NROW(object) == nrow(data), NA)
  require_columns(names(objects)[is_column], names(data), "data")
  objects
}

copy_bindings <- function(names, env, mode = "any", copying = character()) {
  objects <- mget(unique(names), env %||% globalenv(), mode, list(NULL), inherits = TRUE)
  in_base <- mget(unique(names), baseenv(), mode, list(NULL))
  objects <- objects[!as.logical(Map(identical, objects, in_base))]
  Map(detach_function, objects, names(objects), MoreArgs = list(copying = copying))
}

# A local function, given an environment that holds only what its body names.
detach_function <- function(object, name, copying) {
  home <- if (is.function(object)) environment(object)
  if (is.null(home) || isNamespace(home)) {
    return(object)
  }
  object <- utils::removeSource(object)
  defaults <- unlist(lapply(formals(object), all.names))
  needs <- setdiff(c(all.names(body(object)), defaults), c(names(formals(object)), name, copying))
  own <- list2env(copy_bindings(needs, home, copying = c(copying, name)), parent = globalenv())
  environment(object) <- own
  own[[name]] <- object
  object
}

# A term's values. Its columns must come from `data`, whatever else is in scope.
evaluate_term <- function(term, design, data, arg) {
  inputs <- intersect(all.vars(term), design$inputs)
  require_columns(inputs, names(data), arg)
  scope <- list2env(design$outside, parent = globalenv())
  values <- tryCatch(eval(term, .subset(data, inputs), scope), error = function(error) {
    abort_input("Cannot compute `", term_label(term), "` from `", arg, "`: ", conditionMessage(error))
  })
  if (NROW(values) != nrow(data)) {
    abort_input(
      "`", term_label(term), "` must give one value for each of the ", nrow(data), " rows of `",
      arg, "`, not ", NROW(values), "."
    )
  }
  values
}

# The predictors that a design names, as a list of columns.
design_columns <- function(design, data, arg) {
  computed <- names(design$computed)
  require_columns(setdiff(design$labels, computed), names(data), arg)
  columns <- .subset(data, match(design$labels, names(data)))
  names(columns) <- design$labels
  columns[computed] <- lapply(design$computed, evaluate_term, design, data, arg)
  columns
}

# Terms such as `scale(x)` and `poly(x, 2)` keep what they learn from the training rows.
freeze_terms <- function(design, data) {
  design$computed <- lapply(design$computed, function(term) {
    stats::makepredictcall(evaluate_term(term, design, data, "data"), term)
  })
  design
}

# The formula with `.` spelt out.
design_formula <- function(design, env) {
  terms <- lapply(design$labels, function(label) design$computed[[label]] %||% as.name(label))
  stats::as.formula(call("~", design$response, Reduce(function(a, b) call("+", a, b), terms)), env)
}
