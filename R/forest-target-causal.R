# The effect of a treatment. No response picks this target: gpu_causal_forest() sets it. `y` is the outcome, and the fit
# also has a `study`, with each training row's `treatment`, `propensity` and `mean_outcome`, and for a numeric treatment
# the `variance` of that. The target keeps:
#   treatment  its name
#   arms       the names of the control and the treated arm, or NULL for a numeric treatment
#   estimated  whether the propensities came from a forest
#   outcomes   the two values of an outcome that is no number, or NULL
#   centres    the means of the centred treatment and outcome, which the library gets less these
#   powers     and divided by these powers of two, so that both are below 1 in size

target_traits.causal_target <- function(target) {
  list(
    code = 4L, outputs = 5L, storage = "double", columns = 1L, criteria = "effect", node_size = 1L,
    features = "effects", tree_bytes = 48, losses = c(mse = 0L), holds = "outcomes",
    error = "mean squared error of the centred outcome", class = "gpu_causal_forest", predicts = "effect"
  )
}

is_sound_target.causal_target <- function(target) {
  is_pair <- function(names) is.null(names) || (is.character(names) && length(names) == 2L)
  all(
    is.null(target$classes), is_string(target$treatment), is_pair(target$arms), is_pair(target$outcomes),
    is_flag(target$estimated), is.double(target$centres), is.double(target$powers),
    lengths(target[c("centres", "powers")]) == 2L
  )
}

has_sound_study <- function(fit) {
  parts <- c("treatment", "propensity", "mean_outcome", if (is.null(fit$target$arms)) "variance")
  is.list(fit$study) &&
    all(vapply(fit$study[parts], function(part) is.double(part) && length(part) == NROW(fit$y), NA))
}

conform_response.causal_target <- function(target, y, rows, fit) {
  list(y = finite_numbers(read_binary(y, fit$response)$values, fit$response), target = target)
}

# The centred treatment `w` and outcome `y`.
centred <- function(fit) list(w = fit$study$treatment - fit$study$propensity, y = fit$y - fit$study$mean_outcome)

learn_target.causal_target <- function(target, fit) {
  drawn <- lapply(centred(fit), function(values) drawable_responses(fit, values))
  target$centres <- unname(vapply(drawn, mean, 0))
  sizes <- unname(mapply(function(values, centre) max(abs(values - centre)), drawn, target$centres))
  if (!all(is.finite(sizes) & (sizes == 0 | abs(log10(sizes)) < 75))) {
    abort_input("The outcome and the treatment must vary on a scale between 1e-75 and 1e75. Rescale them.")
  }
  target$powers <- 2 * vapply(replace(sizes, sizes == 0, 1), power_of_two_near, 0)
  target
}

# The columns are those of Causal::Input in the library.
encode_response.causal_target <- function(target, y, weights, fit) {
  weights <- unit_weights(weights, length(y))
  scaled <- Map(
    function(values, centre, power) replace((values - centre) / power, weights == 0, 0),
    centred(fit), target$centres, target$powers
  )
  w <- scaled$w
  pull <- w * (scaled$y - w * sum(weights * w * scaled$y) / max(sum(weights * w^2), .Machine$double.xmin))
  list(
    y = cbind(w, scaled$y, pull / max(abs(pull), 1), deparse.level = 0L), scales = NULL,
    weights = if (any(weights != 1)) weights, draws_by_weight = FALSE
  )
}

# The means `w` and `y`, the `spread` of w and the `slope` of y on it, from the cells of a matrix of the five moments.
solve_moments <- function(values) {
  moments <- matrix(values, ncol = 5L)
  means <- moments[, -1L, drop = FALSE] / moments[, 1L]
  w <- means[, 1L]
  y <- means[, 2L]
  variance <- means[, 3L] - w^2
  # Without both arms among a row's neighbours, what is left of the variance is rounding.
  variance[is.na(variance) | variance <= 1e-7 * means[, 3L]] <- NA
  list(w = w, y = y, spread = variance * moments[, 1L], slope = (means[, 4L] - w * y) / variance)
}

effect_unit <- function(target) target$powers[[2L]] / target$powers[[1L]]

decode_predictions.causal_target <- function(target, values, type = "response") {
  slopes <- solve_moments(values)$slope
  replace(slopes, is.na(slopes), NA) * effect_unit(target)
}

decode_nodes.causal_target <- function(target, values, triples) {
  decode_predictions(target, node_values(target, values, triples))
}

# An effect is no mean of the trees' own, so each row's is solved for before they are averaged.
sweep_predictions.causal_target <- function(target, fit, table, sweep, ice, settings) {
  effects <- vapply(seq_len(sweep$points), FUN.VALUE = double(if (ice) table$rows else 1L), function(point) {
    one <- list(points = 1L, columns = sweep$columns, table_at = function(first) sweep$table_at(point))
    moments <- native(cpp_partial_dependence(native_model(fit), table, one, TRUE, settings))
    effects <- decode_predictions(target, t(matrix(moments, 5L)))
    if (ice) effects else mean(effects, na.rm = TRUE)
  })
  c(t(effects))
}

target_metrics.causal_target <- function(target) list()

loss_by_weights.causal_target <- function(target, fit, query, observed, weights, loss, cause = NULL, settings) {
  study <- centred(fit)
  mean_by_weights((study$y - decode_predictions(target, leaf_means(fit, query, settings)) * study$w)^2)
}

out_of_bag_error.causal_target <- function(target, fit, settings) {
  weights <- unit_weights(fit$weights, length(fit$y))
  loss_by_weights(target, fit, leaf_query(fit, NULL, response = NULL), settings = settings)(weights)
}
