#' Grow more trees
#'
#' Adds trees to a forest without growing the earlier ones again. Use it when a forest turns out to have too few trees,
#' or to learn from a new batch of rows. The new trees use the arguments that the forest was fitted with, including a
#' `min_node_size` that `"auto"` chose.
#'
#' By default `data` must be the training data, with its rows in the same order, and any other table is an error. The
#' result is then exactly the forest that one call with all the trees would have given, and has the same out-of-bag
#' error.
#'
#' With `new_batch = TRUE`, the new trees grow on the rows of `data` alone. All trees count equally in a prediction, so
#' a batch counts in proportion to its trees and not to its rows. A batch may lack some classes, and may bring new
#' classes and factor levels. The earlier trees give a new class a probability of 0, and treat a new level of an
#' unordered factor as a missing value.
#'
#' After a new batch the forest has no out-of-bag results, such as `oob_error` and [fitted()], and no standard errors.
#' Judge it on other rows with [forest_score()]. Survival and causal forests do not take new batches.
#'
#' @param fit A forest from [gpu_forest()] or [gpu_causal_forest()], but not from [quantize_forest()].
#' @param trees How many trees to add.
#' @param data The training data, or the new batch.
#' @param y The response of a new batch, if the forest was fitted without a formula. For the training data it may be
#'   left out.
#' @param weights,counts,clusters The weights, counts and clusters of a new batch, as in [gpu_forest()]. If the fit took
#'   them from columns, and the batch has those columns, they are used by default. On the training data, the fit's own
#'   are always used.
#' @param new_batch Whether `data` holds other rows than the training data.
#' @param na What to do with rows of a new batch whose response is missing: `"fail"` with an error, or `"omit"` them.
#' @inheritParams gpu_forest
#' @return A forest with both the earlier trees and the new ones. `fit` itself is unchanged.
#' @seealso [plot.gpu_forest()], which shows whether more trees would help.
#' @examples
#' fit <- gpu_forest(Species ~ ., iris, trees = 100, seed = 1)
#' more <- add_trees(fit, 400, iris)
#' at_once <- gpu_forest(Species ~ ., iris, trees = 500, seed = 1)
#' identical(predict(more, iris, type = "prob"), predict(at_once, iris, type = "prob"))
#'
#' # The second batch brings a third species.
#' first <- gpu_forest(Species ~ ., droplevels(iris[1:100, ]), trees = 100, seed = 1)
#' add_trees(first, 100, iris[51:150, ], new_batch = TRUE)$classes
#' @export
add_trees <- function(fit, trees, data, ..., y = NULL, weights = NULL, new_batch = FALSE, na = c("fail", "omit"),
                      device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                      progress = interactive(), gpu_trees = NULL, across = NULL, counts = NULL, clusters = NULL) {
  check_dots(...)
  fit <- read_forest(fit)
  trees <- check_count(trees, max = max_trees - fit$trees)
  na <- check_choice(na, c("fail", "omit"))
  settings <- growth_settings(device, threads, progress, trees, gpu_trees, across)
  if (fit$quantized) abort_input("Add the trees before quantize_forest().")
  if (missing(data)) abort_input("`data` must give the rows to grow the trees on.")
  given <- row_arguments(environment(), data, if (check_flag(new_batch)) fit$row_columns)
  fit <- if (new_batch) {
    add_batch(fit, trees, data, y, given, na, settings)
  } else {
    add_on_training_data(fit, trees, data, y, given, settings)
  }
  fit$call$trees <- as.double(fit$trees)
  fit
}

add_on_training_data <- function(fit, trees, data, y, given, settings) {
  remedy <- " For other rows, use `new_batch = TRUE`."
  require_out_of_bag(fit, "Growing on the training data", remedy)
  table <- training_table(fit, data, y, settings, remedy)
  require_same_rows(fit, given, NROW(data), remedy)
  response <- native_response(fit)
  out_of_bag(fit, settings = settings) # Refuses damaged votes, which adding to them would hide.
  curve <- if (!keeps_training(fit$target)) error_curve(fit, settings)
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

require_same_rows <- function(fit, given, sources, remedy) {
  omitted <- if (sources == count_sources(fit)) fit$omitted
  checked <- Filter(function(name) !is.null(given[[name]]), c("counts", "weights", "clusters"))
  if (length(checked) == 0L) {
    return(invisible())
  }
  if (!is.null(fit$counts) && !is.null(index_in(fit, sources))) {
    given$counts <- given$counts %||% pad_rows(fit$counts, omitted)
  }
  found <- read_rows(given, sources, omitted)
  for (name in checked) {
    if (!identical(found[[name]], fit[[name]])) {
      abort_input("`", name, "` must be those that the forest was fitted with.", remedy)
    }
  }
}

add_batch <- function(fit, trees, data, y, given, na, settings) {
  require_feature(fit$target, "response", "`new_batch = TRUE`")
  source <- design_source(fit$design, data, "data")
  found <- new_response(fit, data, y, source$rows, "data")
  omitted <- missing_responses(found$y, na, fit$response)
  rows <- read_rows(given, source$rows, omitted)
  source <- take_source_rows(source, rows$index)
  fit$schema <- extend_schema(fit$schema, source, "data")
  table <- encode_table(source, fit$schema, "data")
  fit <- with_wider_target(fit, found$target)
  response <- native_response(fit, take_index(found$y, rows$index), rows$weights, rows$clusters)
  require_several_clusters(response)
  check_batch(fit$target, response, fit$response)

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
