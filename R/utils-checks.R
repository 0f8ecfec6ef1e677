# Each check returns the value in the type that the library takes, or signals an input error that names the argument.

abort_argument <- function(name, wanted, value) {
  abort_input("`", name, "` must be ", wanted, ", not ", describe_value(value), ".")
}

is_number <- function(value) is.numeric(value) && length(value) == 1 && !is.na(value)

is_flag <- function(value) isTRUE(value) || isFALSE(value)

is_string <- function(value) is.character(value) && length(value) == 1L

check_flag <- function(value, name = deparse(substitute(value))) {
  if (!is_flag(value)) abort_argument(name, "TRUE or FALSE", value)
  isTRUE(value)
}

# With `infinite`, Inf is allowed and becomes `max`.
check_count <- function(value, name = deparse(substitute(value)), min = 1, max = .Machine$integer.max,
                        infinite = FALSE) {
  if (infinite && is_number(value) && value == Inf) {
    return(as.integer(max))
  }
  if (!is_number(value) || value != trunc(value) || value < min) {
    abort_argument(name, paste("a whole number of at least", min), value)
  }
  if (value > max) abort_argument(name, paste("at most", format(max, scientific = FALSE)), value)
  as.integer(value)
}

check_number <- function(value, name = deparse(substitute(value)), min = 0, max = Inf, infinite = FALSE) {
  if (!is_number(value) || value < min || value > max || (!infinite && is.infinite(value))) {
    range <- if (max < Inf) paste("from", min, "to", max) else paste("of at least", min)
    abort_argument(name, paste(if (infinite) "a number" else "a finite number", range), value)
  }
  as.double(value)
}

# As match.arg(): the whole of `choices` means the first, and a unique prefix is enough.
check_choice <- function(value, choices, name = deparse(substitute(value))) {
  if (identical(value, choices)) {
    return(choices[[1]])
  }
  found <- if (is.character(value) && length(value) == 1) pmatch(value, choices) else NA
  if (is.na(found)) abort_argument(name, paste("one of", toString(encodeString(choices, quote = "\""))), value)
  choices[[found]]
}

# What other packages call our arguments.
argument_synonyms <- list(
  trees = c("ntree", "ntrees", "num.trees", "n_estimators"),
  mtry = "max_features",
  min_node_size = c("nodesize", "min.node.size", "min_samples_split", "min_n"),
  min_leaf_size = c("min.bucket", "min_samples_leaf"),
  max_depth = "max.depth",
  max_leaves = c("maxnodes", "max_leaf_nodes"),
  sample_fraction = c("sampsize", "max_samples", "sample.fraction"),
  replace = "bootstrap",
  weights = c("case.weights", "sample_weight"),
  class_weights = c("classwt", "class.weights", "class_weight"),
  criterion = "splitrule",
  quantiles = "quantreg",
  probs = "quantiles",
  seed = "random_state",
  newdata = c("data", "new_data"),
  threads = c("num.threads", "n_jobs", "nthread", "workers"),
  progress = c("verbose", "do.trace"),
  na = c("na.action", "na.rm"),
  link_length = c("eps", "rlink", "linking_length", "radius"),
  eps = c("link_length", "radius"),
  radius = c("eps", "r"),
  max_dist = c("radius", "distance_upper_bound"),
  min_points = c("minPts", "min_samples"),
  min_size = c("minPts", "npart_min"),
  k = "n_neighbors",
  by = c("group", "groups", "batch"),
  period = c("boxsize", "box"),
  cell = c("lattice", "pbc"),
  lonlat = "longlat"
)

# Other packages' arguments that are no argument here, under one that only the function in question has.
argument_advice <- list(
  mtry = c(
    probability = "Every forest that classifies gives probabilities: use `predict(type = \"prob\")`.",
    importance = "Call `forest_importance()` on the fit.",
    oob_score = "Every fit holds its `oob_error`.",
    keep.inbag = "Call `forest_inbag()` on the fit.",
    proximity = "Call `forest_proximity()` on the fit.",
    warm_start = "Call `add_trees()` on the fit."
  ),
  probs = c(
    probability = "Use `type = \"prob\"`.",
    predict.all = "Use `type = \"trees\"`.",
    nodes = "Use `type = \"leaf\"`.",
    se.fit = "Use `type = \"se\"`."
  )
)

argument_hint <- function(name, known) {
  advice <- unlist(unname(argument_advice[names(argument_advice) %in% known]))
  if (name %in% names(advice)) advice[[name]] else sprintf("Did you mean `%s`?", suggest_argument(name, known))
}

suggest_argument <- function(name, known) {
  synonyms <- argument_synonyms[names(argument_synonyms) %in% known]
  meant <- names(synonyms)[vapply(synonyms, function(others) name %in% others, NA)]
  distance <- utils::adist(name, known, ignore.case = TRUE)
  near <- distance <= min(2, nchar(name) %/% 2) | startsWith(known, name)
  utils::head(c(meant, known[near][order(distance[near])]), 1)
}

# Refuses whatever is left in `...`, and suggests one of the calling function's arguments.
check_dots <- function(..., .known = names(formals(sys.function(sys.parent())))) {
  if (...length() == 0) {
    return(invisible())
  }
  given <- names(substitute(list(...)))[-1]
  if (!any(nzchar(given))) abort_input("There are too many unnamed arguments: those after `...` go by name.")
  name <- given[nzchar(given)][[1]]
  abort_input("There is no argument `", name, "`.", sprintf(" %s", argument_hint(name, setdiff(.known, "..."))))
}
