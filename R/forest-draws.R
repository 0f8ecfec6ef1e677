# Each node's in-bag draws. Trees of format 1 were stored without them, but a tree's sample follows from the seed, so
# they can be counted again from the training rows.

# The fit with draws in all its trees. `what` starts the error if they cannot be had.
with_draws <- function(fit, data, settings, what) {
  if (fit$has_draws) {
    return(fit)
  }
  needs <- paste(what, "needs the draws of each node, which ")
  if (fit$quantized) abort_input(needs, "a forest no longer has after quantize_forest().")
  needs <- paste0(needs, "were not saved with this forest")
  if (is.null(fit[["oob"]])) abort_input(needs, ", and cannot be counted again after add_trees(new_batch = TRUE).")
  if (is.null(data)) abort_input(needs, ". Give the training data as `data`, to count them again.")
  recover_draws(fit, training_table(fit, data, NULL, settings), settings)
}

recover_draws <- function(fit, table, settings) {
  fit$forest <- native(cpp_recover_draws(native_model(fit), table, native_response(fit), fit$options, settings))
  fit$has_draws <- TRUE
  fit$handle <- new_handle()
  fit
}
