# Growing ranges of trees, and joining them.

# Where trees grow: run_settings() for the first device, plus `devices`, `gpu_trees` and `across`.
growth_settings <- function(device, threads, progress, trees, gpu_trees, across) {
  if (!is.character(device) || length(device) == 0L) device_code(device)
  devices <- vapply(device, device_code, 0L, USE.NAMES = FALSE)
  gpus <- sum(!device %in% c("cpu", "auto"))
  if (anyDuplicated(devices) > 0L || (length(devices) > 1L && "auto" %in% device) || (gpus > 1L && "gpu" %in% device)) {
    abort_input("Several devices must each be named once, as in `device = c(\"gpu:0\", \"gpu:1\", \"cpu\")`.")
  }
  if (!is.null(gpu_trees)) {
    gpu_trees <- check_count(gpu_trees, min = 0, max = trees)
    if (gpus == 0L || !"cpu" %in% device) abort_input("`gpu_trees` goes with `device = c(\"gpu\", \"cpu\")`.")
  }
  if (!is.null(across)) {
    across <- check_choice(across, "future")
    require_package("future", "`across = \"future\"`")
  }
  c(
    run_settings(device[[1L]], threads, progress),
    list(devices = devices, gpu_trees = gpu_trees, across = across, default_threads = is.null(threads))
  )
}

# The same for what is not shared out. A device that was chosen for the workers may not be on this machine.
local_settings <- function(settings) {
  if (!is.null(settings$across) && settings$device != device_codes[["cpu"]]) settings$device <- device_codes[["auto"]]
  settings
}

# Grows the trees from number `first_tree + 1`. Returns their `forest` and `importance`, each row's out-of-bag `votes`
# and number of `voters`, and the `trace`: the leaves that some evenly spaced rows reach when they are out of bag.
# A `trial` returns only the votes of each size that "auto" tries, and the voters.
grow_trees <- function(table, response, options, first_tree, trees, settings, trial = FALSE) {
  if (!is.null(settings$across)) {
    return(grow_on_workers(table, response, options, first_tree, trees, settings, trial))
  }
  options <- native_options(options, first_tree, trees)
  if (trial) {
    return(native(cpp_try_sizes(table, response, options, settings)))
  }
  native(cpp_fit_forest(table, response, options, FALSE, settings))
}

native_options <- function(options, first_tree, trees) {
  c(replace(options, "criterion", criterion_codes[[options$criterion]]), list(first_tree = first_tree, trees = trees))
}

# Votes and importances are whole multiples of one unit, so their sums are exact, and equal those of one long range.
join_ranges <- function(ranges) {
  parts <- function(name) lapply(ranges, `[[`, name)
  list(
    forest = do.call(c, parts("forest")), votes = Reduce(`+`, parts("votes")), voters = Reduce(`+`, parts("voters")),
    importance = Reduce(`+`, parts("importance")), trace = do.call(c, parts("trace"))
  )
}

with_trees <- function(fit, grown, trees) {
  fit$forest <- grown$forest
  fit$trees <- trees
  fit$importance <- grown$importance
  fit$handle <- new_handle()
  fit
}

# `fit` has its new trees, but still the out-of-bag votes of the earlier ones, whose errors are `curve`. `grown` has the
# votes of all the trees, and the trace of the new ones. A trace is large, so only the errors that it gives are kept.
with_out_of_bag <- function(fit, grown, curve, response, settings) {
  if (keeps_training(fit$target)) {
    fit$oob <- grown[c("votes", "voters")]
    fit$oob_error <- out_of_bag_loss(fit, response, settings)
    return(fit)
  }
  model <- native_model(fit)
  response <- scoring_response(fit, response)
  added <- native(cpp_error_curve(model, grown$trace, fit[["oob"]] %||% list(), response, settings))
  fit$oob <- list(votes = grown$votes, voters = grown$voters, curve = c(curve, added))
  fit$oob_error <- native(cpp_out_of_bag_error(model, fit$oob, response, settings))
  fit
}

# The out-of-bag error after each tree. A fit of format 1 has its trace instead.
error_curve <- function(fit, settings = run_settings()) {
  fit$oob$curve %||% native(cpp_error_curve(native_model(fit), fit$oob$trace, list(), scoring_response(fit), settings))
}

without_out_of_bag <- function(fit) {
  fit[c("oob", "y", "weights", "counts", "clusters", "uncounted", "fingerprint")] <- list(NULL)
  fit$omitted <- integer()
  fit$oob_error <- NA_real_
  fit
}

# For quantiles: the training rows in each leaf, by their position among the sorted responses.
list_leaves <- function(fit, table, response, settings) {
  order <- order(response$y)
  lists <- native(cpp_leaf_lists(native_model(fit), table, order, local_settings(settings)))
  c(list(responses = response$y[order], weights = response$weights[order]), lists)
}

# The lists of two forests that were grown on different rows.
join_leaf_lists <- function(first, second) {
  responses <- c(first$responses, second$responses)
  order <- order(responses)
  position <- order(order) - 1L
  weights_of <- function(lists) lists$weights %||% rep(1, length(lists$responses))
  list(
    responses = responses[order],
    weights = if (!is.null(c(first$weights, second$weights))) c(weights_of(first), weights_of(second))[order],
    ends = c(first$ends, second$ends),
    members = position[c(first$members + 1L, second$members + (length(first$responses) + 1L))]
  )
}
