# Regression: the target of one numeric response, whose leaves hold means. It keeps the response's `unit`, if any.

target_traits.mean_target <- function(target) {
  list(
    code = 0L, outputs = 1L, storage = "double", columns = 1L, criteria = c("mse", "poisson"), node_size = 5L,
    mtry_divisor = 3, features = c(response_features, "quantiles", "quantize"), tree_bytes = 8,
    losses = c(mse = 0L), holds = "numbers", title = "regression", error = "mean squared error"
  )
}

is_sound_target.mean_target <- function(target) is.null(target$classes) && are_sound_units(list(target$unit), 1L)

accepts_response.mean_target <- function(target, y) is.null(dim(y)) && column_kind(y) == "numeric"

read_response.mean_target <- function(target, y, label) {
  list(y = finite_numbers(y, label), target = new_target("mean", unit = unit_of(y)))
}

conform_response.mean_target <- function(target, y, rows, fit) {
  require_same_target(y, rows, fit)
  # A fit whose schema says nothing of units says nothing of the response's either.
  if (!is.null(fit$schema$units)) y <- response_in_unit(y, target$unit, fit$response)
  list(y = finite_numbers(y, fit$response), target = target)
}

learn_target.mean_target <- function(target, fit) {
  require_workable_scale(drawable_responses(fit), fit$response)
  target
}

check_batch.mean_target <- function(target, response, label) {
  require_workable_scale(drop_rows(response$y, which(response$weights == 0)), label)
}

# The library's fixed-point units have a floor, set by exponent_above(). Smaller differences would stop deciding splits,
# and even a constant would be rounded in the votes.
require_workable_scale <- function(drawn, label) {
  spread <- max(drawn) - min(drawn)
  is_too_small <- if (spread > 0) spread < 1e-275 else drawn[[1L]] != 0 && abs(drawn[[1L]]) < 1e-282
  if (is_too_small) abort_input("`", label, "` is too small to compute with, as its range is below 1e-275. Rescale it.")
}

response_in_unit <- function(y, unit, label) {
  numbers_in_unit(y, unit, paste0("The response `", label, "`"), "in training")
}

finite_numbers <- function(y, label) {
  values <- own_doubles(y)
  infinite <- if (!is.finite(sum(values, na.rm = TRUE))) which(is.infinite(values))
  if (length(infinite) > 0L) abort_input("`", label, "` is infinite in row ", infinite[[1L]], ".")
  values
}

target_metrics.mean_target <- function(target) {
  list(r2 = r_squared, rmse = root_mean_square_error, mae = mean_absolute_error)
}

variance_by <- function(values, weights) mean_by((values - mean_by(values, weights))^2, weights)

describe_errors.mean_target <- function(target, rows, detailed) {
  c(
    list(baseline = variance_by(rows$observed, rows$weights), r_squared = score_of(target, rows)),
    if (detailed) list(residuals = five_numbers(rows$observed - rows$predicted, rows$weights))
  )
}

print_errors.mean_target <- function(target, found) {
  print_error_beside_mean(target, found)
  cat("  RMSE ", format_length(sqrt(found$oob_error)), ", R squared ", format(found$r_squared, digits = 3L), "\n",
    sep = ""
  )
}

print_error_beside_mean <- function(target, found) {
  cat(
    "Out-of-bag ", target_traits(target)$error, ": ", format_length(found$oob_error), " (always guessing the mean: ",
    format_length(found$baseline), ")\n",
    sep = ""
  )
}
