# Formulas are read here rather than by terms(), which needs time and memory
# quadratic in the number of columns and keeps the formula's environment.

# The design of a formula: the response, the plain columns, the computed terms and the outside objects that those need.
# `.` leaves out the columns `reserved`.
# `labels` orders the predictors. A stored design may lack `prototypes`, and the parts that freeze_design() adds.
read_formula <- function(formula, data, reserved = NULL) {
  if (length(formula) != 3L) {
    abort_input("The formula needs a response on its left, as in `y ~ .`.")
  }
  response <- own(formula[[2L]])
  if (is.name(response)) require_columns(as.character(response), names(data), "data")
  geometry <- names(data)[holds_shapes(data)]
  terms <- formula_terms(formula[[3L]], setdiff(names(data), c(all.vars(response), geometry, reserved)))
  require_columns(setdiff(terms$named, names(terms$computed)), names(data), "data")
  labels <- setdiff(terms$labels, term_label(response))
  if (length(labels) == 0L) {
    abort_input("The formula leaves no predictors.")
  }
  computed <- own(as.list(terms$computed[intersect(labels, names(terms$computed))]))
  warn_idle_removals(setdiff(terms$idle, c(geometry, reserved)), terms$computed, labels, names(data))
  expressions <- c(response_terms(response), computed)
  design <- list(
    response = response,
    labels = labels,
    computed = computed,
    outside = outside_objects(expressions, environment(formula), data),
    inputs = intersect(variables_of(expressions), names(data))
  )
  design$prototypes <- lapply(.subset(data, term_inputs(Filter(is.call, expressions), design)), column_prototype)
  freeze_design(design, data)
}

variables_of <- function(terms) unique(as.character(unlist(lapply(terms, all.vars), use.names = FALSE)))

term_label <- function(term) {
  if (is.name(term)) as.character(term) else deparse1(term)
}

# A response's terms: the arguments of `cbind(a, b)`, or else itself. They are computed apart, because cbind() drops
# what a class says about a column's numbers, and may convert one column to another's type.
response_terms <- function(response) {
  terms <- if (is.call(response) && function_name(response) == "cbind") as.list(response)[-1L]
  terms$deparse.level <- NULL
  if (length(terms) > 1L) terms else list(response)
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

# `labels` are the terms that stay, and `named` all that occur. `idle` ones are removed without having been added.
formula_terms <- function(chain, dot) {
  operands <- chain_operands(chain)
  operands$terms[operands$removed] <- lapply(operands$terms[operands$removed], listed_as_sum)
  parts <- lapply(operands$terms, operand_terms, dot = dot)
  gather <- function(part) do.call(c, lapply(parts, `[[`, part))
  labels <- as.character(gather("labels"))
  removed <- rep(operands$removed, lengths(lapply(parts, `[[`, "labels")))
  # A term stays if it was added after the last time that it was removed.
  last_removal <- rev(which(removed))[match(labels, rev(labels[removed]))]
  kept <- is.na(last_removal) | seq_along(labels) > last_removal
  list(
    labels = unique(labels[kept]), computed = gather("computed"), named = c(labels, gather("named")),
    idle = c(labels[removed & !duplicated(labels)], gather("idle"))
  )
}

# `- c(a, b)` can only mean `- (a + b)`.
listed_as_sum <- function(term) {
  listed <- if (is_call_to(term, "c")) unname(as.list(term)[-1L])
  is_column <- function(item) is.name(item) || (is_string(item) && nzchar(item))
  if (length(listed) > 0L && all(vapply(listed, is_column, NA))) sum_of_terms(lapply(listed, as.name)) else term
}

operand_terms <- function(term, dot) {
  if (is.name(term)) {
    return(list(labels = if (identical(term, quote(.))) dot else as.character(term)))
  }
  if (is.numeric(term)) {
    return(list()) # An intercept means nothing to a forest.
  }
  if (is_call_to(term, "(")) {
    return(formula_terms(term[[2L]], dot))
  }
  if (is_call_to(term, c("+", "*", "-"))) {
    return(formula_terms(term, dot))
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

# Removing a term that is not there is harmless only if no predictor reads the columns that it names.
warn_idle_removals <- function(idle, computed, labels, columns) {
  if (length(idle) == 0L) {
    return(invisible())
  }
  in_use <- c(labels, variables_of(computed[names(computed) %in% labels]))
  misleads <- idle %in% in_use
  is_computed <- idle %in% names(computed)
  misleads[is_computed] <- vapply(computed[idle[is_computed]], function(term) {
    read <- intersect(all.vars(term), columns)
    length(read) == 0L || any(read %in% in_use)
  }, NA)
  if (any(misleads)) {
    warn(
      "Removing ", quote_names(idle[misleads]), " from the formula takes nothing out, because no such term comes ",
      "before. Remove each term as it was added, as in `y ~ . - a - b`."
    )
  }
}

# `a + b + c`. R recurses once for each `+` to copy, print or save a sum, so a long one is bracketed in groups.
sum_of_terms <- function(terms, longest = 500L) {
  if (length(terms) <= longest) {
    return(Reduce(function(left, right) call("+", left, right), terms))
  }
  groups <- unname(split(terms, (seq_along(terms) - 1L) %/% longest))
  sum_of_terms(lapply(groups, function(group) call("(", sum_of_terms(group))))
}

# The formula as it was written, with `.` spelt out.
design_formula <- function(design) {
  written <- c(design$written, design$computed)
  found <- match(design$labels, names(written))
  terms <- vector("list", length(found))
  terms[is.na(found)] <- lapply(design$labels[is.na(found)], as.name)
  terms[!is.na(found)] <- written[found[!is.na(found)]]
  stats::as.formula(call("~", design$response, sum_of_terms(terms)), outside_scope(design$outside))
}
