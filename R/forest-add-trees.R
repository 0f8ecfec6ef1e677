#' Grow more trees
#'
#' Adds trees to a forest, with the arguments that it was fitted with.
#'
#' On the training data, which is checked by a fingerprint, the result is the forest that growing all the trees at once
#' gives, out-of-bag figures included.
#'
#' With `new_batch = TRUE` the trees grow on other rows and are appended, so a batch counts in proportion to its trees.
#' It may lack classes and may bring new classes and levels. Earlier trees give a new class no votes, and take a new
#' level of an unordered factor for a missing value. The result has no out-of-bag figures.
#'
#' @param fit A forest from [gpu_forest()].
#' @param trees How many trees to add.
#' @param data The training data, or the new batch.
#' @param y The response, if the forest was fitted without a formula. On the training data it may be left out.
#' @param weights The weights of a new batch. On the training data, the fit's own are used.
#' @param new_batch Whether `data` holds other rows.
#' @param na What to do with rows of a new batch whose response is missing.
#' @inheritParams gpu_forest
#' @return The larger forest.
#' @examples
#' fit <- gpu_forest(Species ~ ., iris, trees = 100, seed = 1)
#' more <- add_trees(fit, 400, iris)
#' identical(more$forest, gpu_forest(Species ~ ., iris, trees = 500, seed = 1)$forest)
#'
#' first <- gpu_forest(Species ~ ., droplevels(iris[1:100, ]), trees = 100)
#' add_trees(first, 100, iris[51:150, ], new_batch = TRUE)
#' @export
add_trees <- function(fit, trees, data, ..., y = NULL, weights = NULL, new_batch = FALSE, na = c("fail", "omit"),
                      device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                      progress = interactive(), gpu_trees = NULL, across = NULL) {
  check_dots(...)
  fit <- read_forest(fit)
  trees <- check_count(trees, max = max_trees - fit$trees)
  na <- check_choice(na, c("fail", "omit"))
  settings <- growth_settings(device, threads, progress, trees, gpu_trees, across)
  if (fit$quantized) abort_input("Add the trees before quantize_forest().")
  if (missing(data)) abort_input("`data` must give the rows to grow the trees on.")
  fit <- if (check_flag(new_batch)) {
    add_batch(fit, trees, data, y, weights, na, settings)
  } else {
    add_on_training_data(fit, trees, data, y, weights, settings)
  }
  fit$call$trees <- as.double(fit$trees)
  fit
}

add_on_training_data <- function(fit, trees, data, y, weights, settings) {
  remedy <- " For other rows, use `new_batch = TRUE`."
  require_out_of_bag(fit, "Growing on the training data", remedy)
  table <- training_table(fit, data, y, settings, remedy)
  omitted <- if (NROW(data) > table$rows) fit$omitted
  if (!is.null(weights) && !identical(read_weights(weights, NROW(data), omitted), fit$weights)) {
    abort_input("`weights` must be those that the forest was fitted with.", remedy)
  }
  response <- native_response(fit)
  out_of_bag(fit, settings = settings) # Refuses damaged votes, which adding to them would hide.
  curve <- error_curve(fit, settings)
  # The table is at hand, so a fit of format 1 can become the very forest that one call would grow.
  if (!fit$has_draws) fit <- recover_draws(fit, table, settings)
  added <- grow_trees(table, response, fit$options, fit$trees, trees, settings)
  grown <- join_ranges(list(c(fit[c("forest", "importance")], fit$oob[c("votes", "voters")]), added))
  if (!is.null(fit$leaf_lists)) {
    lists <- list_leaves(with_trees(fit, added, trees), table, response, settings)
    for (part in c("ends", "members")) fit$leaf_lists[[part]] <- c(fit$leaf_lists[[part]], lists[[part]])
  }
  with_out_of_bag(with_trees(fit, grown, fit$trees + trees), grown, curve, response, settings)
}

add_batch <- function(fit, trees, data, y, weights, na, settings) {
  source <- design_source(fit$design, data, "data")
  found <- new_response(fit, data, y, source$rows, "data")
  omitted <- missing_responses(found$y, na, fit$response)
  weights <- read_weights(weights, source$rows, omitted)
  source <- drop_source_rows(source, omitted)
  fit$schema <- extend_schema(fit$schema, source, "data")
  table <- encode_table(source, fit$schema, "data")
  fit <- with_wider_target(fit, found$target)
  response <- native_response(fit, drop_rows(found$y, omitted), weights)

  added <- grow_trees(table, response, fit$options, fit$trees, trees, settings)
  if (!is.null(fit$leaf_lists)) {
    lists <- list_leaves(with_trees(fit, added, trees), table, response, settings)
    fit$leaf_lists <- join_leaf_lists(fit$leaf_lists, lists)
  }
  grown <- list(forest = c(fit$forest, added$forest), importance = fit$importance + added$importance)
  fit$rows <- fit$rows + as.double(table$rows)
  without_out_of_bag(with_trees(fit, grown, fit$trees + trees))
}

# A batch may bring new classes, which get a weight of 1.
with_wider_target <- function(fit, target) {
  check_class_count(target$classes, fit$response)
  added <- length(target$classes) - length(fit$classes)
  if (!is.null(fit$options$class_weights)) fit$options$class_weights <- c(fit$options$class_weights, rep(1, added))
  replace(fit, c("target", "classes"), list(target, target$classes))
}
