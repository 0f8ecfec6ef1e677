# `min_node_size = "auto"`. Both functions return what grow_trees() does, for the size with the least out-of-bag loss,
# with a `tuning` that lists the loss of each size.

# One device keeps its trees until the size is known. Several would have to wait for each other with theirs, so they
# grow them again.
grow_best_size <- function(table, response, options, trees, settings) {
  whole <- native_options(options, 0L, trees)
  if (is.null(settings$across) && length(settings$devices) == 1L) {
    return(native(cpp_fit_forest(table, response, whole, TRUE, settings)))
  }
  trial <- grow_trees(table, response, options, 0L, trees, settings, trial = TRUE)
  tuning <- native(cpp_choose_size(table, response, whole, trial, settings))
  options$min_node_size <- tuning$best
  replace(grow_trees(table, response, options, 0L, trees, settings), "tuning", list(tuning))
}

# A survival tree that is cut short would need new lists in its leaves, so each size grows anew. The sizes are those
# of trial_size() in the library.
tune_by_refitting <- function(fit, table, response, trees, settings) {
  sizes <- c(1L, 2L, 5L, 10L, 20L, 50L, 100L, 200L)
  losses <- double()
  for (size in sizes) {
    grown <- grow_trees(table, response, replace(fit$options, "min_node_size", size), 0L, trees, settings)
    loss <- out_of_bag_loss(with_trees(fit, grown, trees), response, local_settings(settings), "integrated_brier")
    if (is.na(loss)) abort_input("`min_node_size = \"auto\"` needs rows that are out of bag. Grow more trees.")
    if (all(loss < losses)) best <- grown
    losses <- c(losses, loss)
  }
  best$tuning <- list(min_node_size = sizes, loss = losses, best = sizes[[which.min(losses)]])
  best
}
