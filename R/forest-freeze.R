# A term is frozen by writing into it what it learns from the training rows: `a - mean(a)` becomes `a - 3.2`. Whether
# it still depends on other rows is then found by trial, since it may call any function.

# `computed` becomes the frozen terms, and `written` keeps the originals of those that changed. A response that changes
# goes into `frozen_response`.
freeze_design <- function(design, data) {
  responses <- response_terms(design$response)
  is_computed <- vapply(responses, is.call, NA)
  terms <- c(stats::setNames(responses, vapply(responses, term_label, ""))[is_computed], design$computed)
  if (length(terms) == 0L) {
    return(design)
  }
  scope <- term_scope(terms, design, data, "data")
  is_response <- seq_along(terms) <= sum(is_computed)
  found <- Map(freeze_term, terms, names(terms), is_response, MoreArgs = list(scope = scope, rows = nrow(data)))
  frozen <- lapply(found, `[[`, "term")
  changed <- !as.logical(Map(identical, frozen, terms))
  design$computed[] <- frozen[!is_response]
  if (any(changed & !is_response)) design$written <- terms[changed & !is_response]
  if (any(changed & is_response)) {
    responses[is_computed] <- frozen[is_response]
    design$frozen_response <- if (length(responses) > 1L) as.call(c(quote(cbind), responses)) else responses[[1L]]
  }
  warn_row_dependence(names(terms)[!vapply(found, `[[`, NA, "row_wise")])
  design
}

warn_row_dependence <- function(labels) {
  if (length(labels) > 0L) {
    warn(
      "The value of ", quote_names(labels), " in one row depends on the other rows, or on chance, so predictions and ",
      "scores will change with the rows that are given together. Compute such a term beforehand, as a column."
    )
  }
}

# The `term` to keep, and whether it is `row_wise`.
freeze_term <- function(term, label, is_response, scope, rows) {
  if (is_elementwise(term, scope) || is_plain_factor(term, scope)) {
    return(list(term = term, row_wise = TRUE))
  }
  # Its warnings will come when it is computed for the trees.
  compute <- function() quietly(term_values(term, label, scope, rows, "data"))
  # A seed's forest depends on how often a random term draws: a predictor once here, and the response never.
  values <- if (is_response) keeping_random_state(compute()) else compute()
  keeping_random_state(quietly(best_form(term, values, scope)))
}

# The first form that gives the training values on a few rows alone: frozen throughout, as lm() does it, or as written.
best_form <- function(term, values, scope) {
  as_in_lm <- predict_call(term, values)
  frozen <- freeze_call(term, values, NROW(values), scope)
  is_faithful <- identical(frozen, as_in_lm) || isTRUE(gives_values(value_in(frozen, scope), values))
  forms <- unique(list(if (is_faithful) frozen else as_in_lm, as_in_lm, term))
  trials <- lapply(forms, try_on_rows, trial_rows(values, columns_read(term, scope)), values, scope)
  # A term that fails on some rows alone will say so itself, so that is no sign either way.
  failures <- vapply(trials, function(agreed) sum(is.na(agreed)), 0L)
  runs <- failures < pmax(lengths(trials), 1L)
  row_wise <- runs & vapply(trials, all, NA, na.rm = TRUE)
  best <- if (any(row_wise)) order(!row_wise, failures)[[1L]] else c(which(runs), length(forms))[[1L]]
  list(term = forms[[best]], row_wise = row_wise[[best]])
}

elementwise_functions <- c(
  "(", "+", "-", "*", "/", "^", "%%", "%/%", "<", "<=", ">", ">=", "==", "!=", "&", "|", "!", "I", "abs", "sqrt", "exp",
  "log", "log2", "log10", "log1p", "sin", "cos", "floor", "ceiling", "round", "pmin", "pmax", "ifelse", "is.na",
  "as.numeric", "as.integer"
)

# The commonest terms need no trial: base R's arithmetic on columns without a class.
is_elementwise <- function(term, scope) {
  called <- called_names(term)
  columns <- columns_read(term, scope)
  all(called %in% elementwise_functions) && all(vapply(called, is_from_base, NA, scope)) &&
    length(columns) == length(all.vars(term)) && !any(vapply(columns, is.object, NA))
}

# Nor does `factor(a)` as a whole term, because its levels are matched by name.
is_plain_factor <- function(term, scope) {
  is_call_to(term, c("factor", "as.factor")) && length(term) == 2L && is_from_base(term[[1L]], scope) &&
    (is.name(term[[2L]]) && length(columns_read(term, scope)) == 1L || is_elementwise(term[[2L]], scope))
}

is_from_base <- function(name, scope) {
  name <- as.character(name)
  identical(get(name, scope, mode = "function"), baseenv()[[name]])
}

# `call`, which gave `values`, with its arguments frozen, and then itself.
freeze_call <- function(call, values, rows, scope) {
  for (i in seq_along(call)[-1L]) {
    if (is.call(call[[i]])) call[[i]] <- freeze_argument(call[[i]], rows, scope)
  }
  if (inherits(values, "Surv") && function_name(call) == "Surv") {
    return(freeze_status(call, scope))
  }
  tryCatch(error = function(error) call, switch(function_name(call),
    scale = freeze_scale(call, values),
    cut = freeze_cut(call, values, scope),
    poly = ,
    polym = freeze_poly(call, values, scope),
    factor = ,
    ordered = freeze_labels(call, scope),
    predict_call(call, values)
  ))
}

freeze_argument <- function(call, rows, scope) {
  # These do not read their arguments from the table.
  if (is_call_to(call, c("function", "~", "quote")) || length(columns_read(call, scope)) == 0L) {
    return(call)
  }
  values <- if (!is_elementwise(call, scope)) tryCatch(value_in(call, scope), error = function(error) NULL)
  if (is.null(values)) {
    return(call)
  }
  if (NROW(values) != rows && is_summary(call, values, rows, scope)) {
    return(own(values))
  }
  with_fixed_coding(freeze_call(call, values, rows, scope), values)
}

# Whether a call reduces its columns to a constant, as mean() and unique() do. One that picks rows, as which() does,
# gives more for rows taken twice, or nothing at all; and it must follow the new rows, as must their number.
is_summary <- function(call, values, rows, scope) {
  is_data <- is.atomic(values) || (is.list(values) && all(vapply(values, is.atomic, NA)))
  if (!is_data || function_name(call) %in% c("length", "NROW", "nrow", "dim")) {
    return(FALSE)
  }
  size <- function(times) length(unlist(value_on_rows(call, rep(spread_rows(rows, 1000L), times), scope)))
  tryCatch(size(1L) > 0L && size(1L) == size(2L), error = function(error) FALSE)
}

function_name <- function(call) {
  called <- call[[1L]]
  if (is_call_to(called, c("::", ":::"))) called <- called[[3L]]
  if (is.name(called)) as.character(called) else ""
}

predict_call <- function(call, values) tryCatch(stats::makepredictcall(values, call), error = function(error) call)

# makepredictcall() misses `base::scale()`, and arguments given by position.
freeze_scale <- function(call, values) {
  call <- as.call(list(call[[1L]], match.call(base::scale, call)$x))
  call$center <- attr(values, "scaled:center") %||% FALSE
  call$scale <- attr(values, "scaled:scale") %||% FALSE
  call
}

# makepredictcall() misses polym(). And on one row, `poly(a, b)` would take `b` for the degree.
freeze_poly <- function(call, values, scope) {
  others <- as.call(c(quote(list), match.call(stats::poly, call, expand.dots = FALSE)$...))
  if (function_name(call) == "poly" && length(columns_read(others, scope)) == 0L) {
    return(predict_call(call, values))
  }
  call[[1L]] <- quote(stats::polym)
  call$coefs <- attr(values, "coefs")
  call
}

# `cut(a, 3)` divides the training range. Its outer intervals take whatever lies beyond.
freeze_cut <- function(call, values, scope) {
  named <- match.call(base::cut.default, call)
  intervals <- value_in(named$breaks, scope)
  x <- if (is_number(intervals)) value_in(named$x, scope)
  if (!is.numeric(x)) {
    return(call)
  }
  breaks <- seq.int(min(x, na.rm = TRUE), max(x, na.rm = TRUE), length.out = as.integer(intervals + 1))
  named$breaks <- replace(breaks, c(1L, length(breaks)), c(-Inf, Inf))
  named$labels <- levels(values) %||% FALSE
  named
}

# `factor(g, labels = )` hands its labels to whichever values are present.
freeze_labels <- function(call, scope) {
  named <- match.call(base::factor, call)
  if (is.null(named[["labels"]]) || !is.null(named[["levels"]])) {
    return(call)
  }
  named$levels <- levels(value_in(named[names(named) != "labels"], scope))
  named
}

# Surv() reads a status by the values that it finds, so a few new rows could be read otherwise than the training rows.
freeze_status <- function(call, scope) {
  matched <- match.call(survival::Surv, call)
  given <- intersect(c("time2", "event"), names(matched))
  if (length(given) != 1L || !toString(matched$type) %in% c("", "right", "mstate")) {
    return(call)
  }
  term <- matched[[given]]
  status <- value_in(term, scope)
  if (identical(matched$type, "mstate")) status <- as.factor(status)
  codes <- if (is.numeric(status)) sort(unique(as.vector(unclass(status))))
  if (is.factor(status)) {
    text <- call("as.character", term)
    matched[[given]] <- call("factor", text, call("union", levels(status), text))
  } else if (2 %in% codes && all(codes %in% 1:2)) {
    matched[[given]] <- call("==", term, 2)
  } else if (!all(codes %in% 0:1)) {
    label <- term_label(term)
    abort_input(
      "The status `", label, "` has the values ", toString(utils::head(codes, 5L)), ", but must be 0 and 1, or 1 and ",
      "2. Name the event, as in `", label, " == ", max(codes), "`, or for competing risks use `factor(", label, ")`."
    )
  } else {
    return(call)
  }
  matched
}

# Inside a term, a factor's codes and the unit of a time difference can be read, and R picks both by the rows present.
with_fixed_coding <- function(call, values) {
  if (is.factor(values)) {
    as.call(list(`environment<-`(utils::removeSource(with_levels_first), baseenv()), call, own(levels(values))))
  } else if (inherits(values, "difftime")) {
    bquote(base::`units<-`(.(call), .(units(values))))
  } else {
    call
  }
}

# Fits keep a copy of this, so it calls only base R.
with_levels_first <- function(x, known) {
  levels <- union(known, levels(x))
  structure(match(levels(x), levels)[x], levels = levels, class = class(x))
}
