# What a stored fit must look like, and how one of an earlier format is brought up to date. The library checks the
# trees' bytes, the votes and the lists as it reads them.

# Raised whenever a stored fit or gpu_data changes its layout, the bytes of its trees included.
forest_format <- 3L

check_stored <- function(object, class, arg) {
  if (!inherits(object, class) || !is.list(object)) abort_argument(arg, paste0("a result of ", class, "()"), object)
  check_format(object[["format"]], arg, forest_format)
  require_sound(c(schema = is_sound_schema(object[["schema"]])), arg)
}

require_sound <- function(parts, arg) {
  if (!all(parts)) {
    abort_input("`", arg, "` is damaged: its part `", names(parts)[!parts][[1L]], "` has the wrong type or length.")
  }
}

# Only forests have changed their layout. Every use of an old fit comes through here, so this does no work that grows
# with the trees or the rows, and it keeps the handle by which a device knows its copy of the trees.
upgrade_forest <- function(fit) {
  if (fit$format < 2L) fit <- forest_to_format_2(fit)
  if (fit$format < 3L) fit <- forest_to_format_3(fit)
  fit
}

# The trees stay as they are until with_draws() needs their draws, and the trace until error_curve() needs its errors.
forest_to_format_2 <- function(fit) {
  fit$target <- format_1_target(fit)
  fit[c("ordered", "response_unit")] <- NULL
  fit$has_draws <- FALSE
  fit$format <- 2L
  fit
}

# Up to format 2, weights only multiplied mass. Bags are made again from the seed, so a weighted fit keeps that rule.
# So does one without its training rows, which may have been weighted.
forest_to_format_3 <- function(fit) {
  class_weights <- if (is.list(fit$options)) fit$options$class_weights
  fit$draws_by_weight <- !is.null(fit[["oob"]]) && is.null(fit[["weights"]]) && is.null(class_weights)
  fit[c("counts", "clusters", "row_columns", "uncounted", "tuning")] <- list(NULL)
  fit$format <- 3L
  fit
}

format_1_target <- function(fit) {
  if (is.null(fit$classes)) {
    return(new_target("mean", unit = fit[["response_unit"]]))
  }
  new_target("classes", classes = fit$classes, ordered = fit$ordered)
}

own_classes <- c("gpu_survival_forest", "gpu_causal_forest")

# A user's fit, checked and in the current format.
read_forest <- function(fit, arg = "fit") {
  check_stored(fit, "gpu_forest", arg)
  fit <- upgrade_forest(fit)
  is_known <- is.list(fit$target) && inherits(fit$target, paste0(c(names(forest_targets), "causal"), "_target"))
  # `classes` is a public part, so a script may have renamed them there.
  if (is_known) fit$target$classes <- fit$classes
  require_sound(c(target = is_known && is_sound_target(fit$target)), arg)
  require_sound(arg = arg, c(
    class = identical(intersect(class(fit), own_classes), as.character(target_traits(fit$target)$class)),
    training = !keeps_training(fit$target) || has_sound_predictors(fit)
  ))
  is_list_or_null <- function(name) is.null(fit[[name]]) || is.list(fit[[name]])
  require_sound(arg = arg, c(
    trees = is.integer(fit$trees) && is_number(fit$trees),
    rows = is_number(fit$rows),
    quantized = is_flag(fit$quantized),
    has_draws = is_flag(fit$has_draws),
    draws_by_weight = is_flag(fit$draws_by_weight),
    row_columns = is.null(fit[["row_columns"]]) || is.character(fit$row_columns),
    tuning = is_list_or_null("tuning"),
    counts = has_sound_counts(fit),
    response = is_string(fit$response),
    importance = is.double(fit$importance) && length(fit$importance) == length(fit$schema$names),
    oob_error = is.double(fit$oob_error) && length(fit$oob_error) == 1L,
    design = is.null(fit$design) || is_sound_design(fit$design),
    options = is_sound_options(fit$options, length(fit$classes)),
    leaf_lists = is_list_or_null("leaf_lists"),
    study = !has_feature(fit$target, "effects") || has_sound_study(fit),
    oob = if (is.null(fit[["oob"]])) is.null(fit[["y"]]) && anyNA(fit$oob_error) else has_sound_training_rows(fit)
  ))
  fit
}

is_sound_schema <- function(schema) {
  if (!is.list(schema) || !is.character(schema$names) || !is_flag(schema$named)) {
    return(FALSE)
  }
  all(
    lengths(schema[c("kinds", "levels", "scores")]) == length(schema$names), schema$kinds %in% names(kind_nouns),
    is.list(schema$levels), is.list(schema$scores),
    are_sound_units(schema$units, length(schema$names))
  )
}

is_sound_design <- function(design) {
  is.list(design) && all(
    is.language(design$response), is.character(design$labels), is.character(design$inputs), is.list(design$computed),
    is.list(design$outside), is.list(design$written %||% list()), is.list(design$prototypes %||% list()),
    is.null(design$frozen_response) || is.call(design$frozen_response)
  )
}

is_sound_options <- function(options, classes) {
  numbers <- c("mtry", "min_node_size", "min_leaf_size", "max_depth", "max_leaves", "sample_fraction", "seed")
  is.list(options) && all(
    vapply(options[numbers], is_number, NA), is_flag(options$replace), is_flag(options$balance),
    isTRUE(options$criterion %in% names(criterion_codes)), c("impurity", "class_weights") %in% names(options),
    is_doubles_or_null(options$class_weights, classes)
  )
}

is_doubles_or_null <- function(value, length) is.null(value) || (is.double(value) && length(value) == length)

# The parts that have a value for each training row.
has_sound_training_rows <- function(fit) {
  rows <- NROW(fit$y)
  traits <- target_traits(fit$target)
  is.list(fit$oob) && is.integer(fit$omitted) && all(
    "votes" %in% names(fit$oob), length(fit$oob$voters) == rows,
    is_doubles_or_null(fit$oob$curve, fit$trees),
    keeps_training(fit$target) || is.null(fit$oob$curve) != is.null(fit$oob$trace),
    typeof(fit$y) == traits$storage, NCOL(fit$y) == traits$columns, is_doubles_or_null(fit$weights, rows),
    is.null(fit$clusters) || (is.integer(fit$clusters) && length(fit$clusters) == rows),
    isTRUE(all(fit$omitted >= 1L & fit$omitted <= count_sources(fit)))
  )
}

is_stored_table <- function(table) {
  is.list(table) && all(c("cells", "index", "levels", "rows", "handle") %in% names(table))
}

has_sound_predictors <- function(fit) {
  table <- fit[["training"]]
  is_stored_table(table) && (is.list(table$cells) || is.matrix(table$cells)) && all(
    is.list(fit[["oob"]]), identical(table$rows, NROW(fit[["y"]])), is.integer(table$index),
    length(table$index) == length(fit$schema$names), table$index %in% seq_len(count_columns(table$cells))
  )
}

has_sound_counts <- function(fit) {
  counts <- fit[["counts"]]
  if (is.null(counts)) {
    return(TRUE)
  }
  table <- if (is.list(fit$uncounted)) fit$uncounted$table
  uncounted <- if (is_stored_table(table)) c(NROW(fit$uncounted$y), table$rows) else 0L
  is.integer(counts) &&
    isTRUE(all(counts >= 0L, sum(as.double(counts)) == NROW(fit[["y"]]), uncounted == sum(counts == 0L)))
}
