# The arguments that shape a forest, checked and with their defaults filled in.

max_trees <- 2^22
# The last two are squared errors too, of the labels that each node gives its rows.
criterion_codes <- c(
  gini = 0L, entropy = 1L, mse = 2L, poisson = 3L, custom = 4L, balanced_gini = 5L, logrank = 2L, effect = 2L
)

default_mtry <- function(columns, target) {
  as.integer(max(floor(sqrt(columns)), columns %/% target_traits(target)$mtry_divisor))
}

# `fit` has its rows and its target.
forest_options <- function(given, fit) {
  target <- fit$target
  columns <- length(fit$schema$names)
  defaults <- default_growth(target, fit$rows, columns)
  replace <- check_flag(given$replace, "replace")
  balance <- check_flag(given$balance, "balance")
  if (balance) require_feature(target, "classes", "`balance`")
  fraction <- given$sample_fraction %||% if (replace) 1 else 0.632
  if (!is_number(fraction) || fraction <= 0 || fraction > 1) {
    abort_argument("sample_fraction", "a number above 0 and at most 1", fraction)
  }
  c(
    list(
      mtry = check_count(given$mtry %||% defaults$mtry, "mtry", max = columns),
      min_node_size = read_node_size(given, defaults$min_node_size, replace || balance || fraction < 1),
      min_leaf_size = check_count(given$min_leaf_size, "min_leaf_size"),
      max_depth = check_count(given$max_depth, "max_depth", infinite = TRUE),
      max_leaves = check_count(given$max_leaves, "max_leaves", infinite = TRUE),
      replace = replace, sample_fraction = as.double(fraction), balance = balance,
      class_weights = read_class_weights(given$class_weights, target)
    ),
    read_criterion(given$criterion, target),
    list(seed = read_seed(given$seed))
  )
}

# "auto" starts from the full trees.
read_node_size <- function(given, default, leaves_rows_out) {
  size <- given$min_node_size %||% default
  if (!identical(size, "auto")) {
    if (!is_number(size)) abort_argument("min_node_size", "a whole number or \"auto\"", size)
    return(check_count(size, "min_node_size"))
  }
  if (is_number(given$max_leaves) && is.finite(given$max_leaves)) {
    abort_input(
      "`min_node_size = \"auto\"` does not go with a finite `max_leaves`: the two limit a tree in different orders."
    )
  }
  if (!leaves_rows_out) {
    abort_input(
      "`min_node_size = \"auto\"` needs rows that are out of bag. Lower `sample_fraction`, or use `replace = TRUE`."
    )
  }
  1L
}

read_seed <- function(seed) {
  seed <- seed %||% sample.int(.Machine$integer.max, 1L)
  if (!is_number(seed) || abs(seed) > 2^53 || seed != trunc(seed)) abort_argument("seed", "a whole number", seed)
  as.double(seed)
}

read_criterion <- function(criterion, target) {
  if (is.function(criterion)) {
    require_feature(target, "classes", "A function as `criterion`")
    return(list(criterion = "custom", impurity = tabulate_criterion(criterion)))
  }
  choices <- target_traits(target)$criteria
  list(criterion = check_choice(criterion %||% choices, choices, "criterion"), impurity = NULL)
}

tabulate_criterion <- function(criterion) {
  at <- function(share) {
    value <- tryCatch(criterion(share), error = function(error) {
      abort_input("`criterion` fails at the share ", share, ": ", conditionMessage(error))
    })
    if (!is.numeric(value) || length(value) != 1L) abort_argument("criterion(share)", "one number", value)
    as.double(value)
  }
  shares <- seq(0, 1, length.out = 4097L)
  values <- vapply(shares, at, 0)
  # A form such as p * log(p) is not defined at a share of 0 or 1, so its value very close by stands in.
  if (is.nan(values[[1L]])) values[[1L]] <- at(2^-1000)
  if (is.nan(values[[4097L]])) values[[4097L]] <- at(1 - 2^-53)
  bad <- which(!is.finite(values))
  if (length(bad) > 0L) {
    abort_input("`criterion` must be finite, but is ", values[[bad[[1L]]]], " at the share ", shares[[bad[[1L]]]], ".")
  }
  values
}
