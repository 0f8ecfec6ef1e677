# The effect of a treatment. No response picks this target: gpu_causal_forest() sets it. `y` is the outcome, and the fit
# also has a `study`, with each training row's `treatment`, `propensity` and `mean_outcome`, and for a numeric treatment
# the `variance` of that. The target keeps:
#   treatment  its name
#   arms       the names of the control and the treated arm, or NULL for a numeric treatment
#   estimated  whether the propensities came from a forest
#   outcomes   the two values of an outcome that is no number, or NULL
#   centres    the medians of the centred treatment and outcome, which the library gets less these
#   powers     and divided by these powers of two, so that both are below 1 in size

#' @name forest_algorithm
#' @section Causal forests:
#' **Centring.** Let \eqn{W} be a row's treatment and \eqn{e} its propensity. The centred treatment is \eqn{w = W - e},
#' and the centred outcome \eqn{y} is the outcome minus its expected value. Unless they are given, the propensity and
#' the expected outcome are the out-of-bag predictions of two regression forests. Those use the fit's weights and
#' clusters, `min_leaf_size = 5` and `min_node_size = "auto"`. For a dose, a third such forest predicts \eqn{w^2}, and
#' its prediction is called \eqn{v}.
#'
#' **Samples.** Trees are grown in pairs. A pair draws half the rows of positive weight, or half the clusters, with
#' equal chances and without replacement. The other rows are out of bag for both trees. Each tree divides the pair's
#' sample at random into two halves. One half chooses the splits, and the other fills the leaves. A row's mass is its
#' weight.
#'
#' **Splits.** A node subtracts its own means from \eqn{w} and \eqn{y}, and fits the slope \eqn{b} of \eqn{y} on
#' \eqn{w}. Cuts are then scored by `"mse"` on the response \eqn{w (y - b w)}, in single precision. Each side of a cut
#' needs a twentieth of the node's rows, rounded down. It also needs `min_leaf_size` rows whose \eqn{w} is above the
#' node's mean, and as many whose \eqn{w} is not. A node stays a leaf if \eqn{y} is constant, or if the standard
#' deviation of \eqn{w} is less than 2^-11 of its range.
#'
#' Missing values are treated as in a survival tree. A factor's levels are ordered by the same response, computed from
#' all rows. Impurity importance halves a split's score for each level of its depth, since deep splits mostly follow
#' noise.
#'
#' **Effects.** A leaf holds five means over the rows that fill it: that of their weight, and those of their weight
#' times \eqn{w}, \eqn{y}, \eqn{w^2} and \eqn{w y}. All five are 0 if no row fills it. To predict a row, each of the
#' five is averaged over the leaves that the row reaches. The averages define a weighted regression of \eqn{y} on
#' \eqn{w}, whose slope is the row's effect \eqn{\tau}{tau}. The sums are taken in units of 2^-32 of the largest
#' possible value, or finer.
#'
#' **Standard errors.** Each tree gives that regression a score in the row's leaf. It is the leaf's mean of the weight
#' times the residual times the distance of \eqn{w} from its mean, divided by the regression's sum of squares of
#' \eqn{w}. The two trees of a pair share their sample, so the mean product of their scores estimates the variance of
#' the effect. That estimate is noisy and may be negative. So it is replaced by the mean of a normal distribution that
#' is centred on it, has its standard error, and is cut off below 0.
#'
#' **Averages.** [average_effect()] is a ratio of two weighted sums over the rows,
#' \eqn{\sum a / \sum b}{sum(a) / sum(b)}. In the table, \eqn{r = y - \tau w}{r = y - tau w} is a row's out-of-bag
#' residual.
#'
#' | `target` | \eqn{a} | \eqn{b} |
#' |---|---|---|
#' | `"all"` | \eqn{\tau + w r / v}{tau + w r / v}, where \eqn{v = e (1 - e)} for a binary treatment | 1 |
#' | `"treated"` | \eqn{W \tau + w r / (1 - e)}{W tau + w r / (1 - e)} | \eqn{W} |
#' | `"overlap"` | \eqn{w y} | \eqn{w^2} |
#'
#' To keep these divisions stable, an estimated chance of being treated counts as at least a fiftieth of the treated
#' share of the rows, and likewise for being untreated. A predicted \eqn{v} counts as at least a fiftieth of the mean of
#' \eqn{w^2}. The standard error is the sandwich estimate for a ratio, which takes the clusters to be independent, or
#' the rows if there are no clusters.
NULL

target_traits.causal_target <- function(target) {
  list(
    code = 4L, outputs = 5L, storage = "double", columns = 1L, criteria = "effect", features = "effects",
    tree_bytes = 48, losses = c(mse = 0L), holds = "outcomes",
    error = "mean squared error of the centred outcome", class = "gpu_causal_forest", predicts = "effect"
  )
}

# What an effect varies with is faint, so most columns compete. `min_leaf_size` alone ends the splitting.
default_growth.causal_target <- function(target, rows, columns) {
  list(mtry = min(ceiling(sqrt(columns)) + 20, columns), min_node_size = 1L)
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
  target$centres <- unname(vapply(drawn, stats::median, 0))
  distances <- Map(function(values, centre) abs(values - centre), drawn, target$centres)
  sizes <- unname(vapply(distances, max, 0))
  if (!all(is.finite(sizes) & (sizes == 0 | abs(log10(sizes)) < 75))) {
    abort_input("The outcome and the treatment must vary on a scale between 1e-75 and 1e75. Rescale them.")
  }
  if (is.null(target$arms)) warn_of_far_value(distances$w, 3e4, target$treatment)
  warn_of_far_value(distances$y, 1e9, fit$response)
  target$powers <- 2 * vapply(replace(sizes, sizes == 0, 1), power_of_two_near, 0)
  target
}

# Leaves add up their moments in one unit, which the largest value sets. A dose is squared there.
warn_of_far_value <- function(distances, ratio, label) {
  if (sum(distances > 0 & distances < max(distances) / ratio) > sum(distances > 0) / 2) {
    warn(
      "`", label, "` has a value that is over ", format_count(ratio), " times as far out as most, which costs the ",
      "others their precision. Correct it, or leave its row out."
    )
  }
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
