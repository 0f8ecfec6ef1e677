# Right-censored times. `y` is a bare matrix of the time and the cause, which is 0 for a censored time. It keeps:
#   causes  their names, or NULL if the status was no factor
#   events  how many training rows had each
#   times   the default times of curves, over which risks are averaged

#' @name forest_algorithm
#' @section Survival:
#' Two times count as tied if they differ by at most 1e-10 of their size. A row that is censored at the time of an event
#' is still at risk of that event.
#'
#' A cut is scored by comparing the events on each side with those that would be expected if the sides were alike. In
#' each node and for each cause, let \eqn{H} be the Nelson-Aalen cumulative hazard of the node's own rows, counted by
#' mass. A row of mass \eqn{m} and time \eqn{t} is expected to have \eqn{m H(t)} events, and is observed to have \eqn{m}
#' or none. Let \eqn{O} and \eqn{E} be the sums of the observed and the expected events on the left of a cut, and
#' \eqn{E'} the sum of those expected on the right. The cause's score is \eqn{(O - E)^2 (1 / E + 1 / E')}, or 0 if a
#' side expects no events. That is the log-rank statistic with a Poisson variance (Sverdrup and others, arXiv
#' 2510.03665). A cut's score is the sum over the causes. Impurity importance adds up those scores, after scaling each
#' node's mass to equal its draws.
#'
#' A node without an event stays a leaf. Each side of a cut needs at least `min_leaf_size` draws, and at least a
#' twentieth of the node's draws, rounded down. If a node has no missing values in training, a later one will go to the
#' side with more draws. To order a factor's levels, a tree picks one cause at random. It then takes each row's observed
#' minus expected events as the response, with the hazard computed from all rows.
#'
#' A leaf holds the rows of the tree's sample that reach it. Counted by mass, they give a Kaplan-Meier curve of
#' survival, a Nelson-Aalen curve of the cumulative hazard, and an Aalen-Johansen curve of each cause's incidence. Each
#' of the forest's curves is the plain mean of the leaves' curves of that kind. So with small leaves, the predicted
#' hazard is less than minus the logarithm of the predicted survival. The leaves' curves are rounded to multiples of
#' 2^-33 or finer before they are added, and with 500 trees to multiples of 2^-47.
NULL

max_causes <- 8L

count_causes <- function(target) max(length(target$causes), 1L)

target_traits.survival_target <- function(target) {
  count <- count_causes(target)
  list(
    code = 3L, outputs = count, storage = "double", columns = 2L, criteria = "logrank",
    features = c("draws", "scores"), tree_bytes = 24 * count,
    losses = c(c_index = 0L, integrated_brier = 1L), holds = "survival times",
    title = if (count == 1L) "survival" else "%s competing risks", error = "1 - C", class = "gpu_survival_forest",
    predicts = "risk"
  )
}

# A leaf's curve needs more rows than a mean does. These did best in trials on the real and simulated cohorts of
# inst/bench/forests-survival.R: the smallest want nodes of 30, and larger ones gain from larger nodes.
default_growth.survival_target <- function(target, rows, columns) {
  list(mtry = max(ceiling(sqrt(columns)), columns %/% 3), min_node_size = min(max(round(sqrt(rows)), 30), 100))
}

is_sound_target.survival_target <- function(target) {
  all(
    is.null(target$classes), is.null(target$causes) || is.character(target$causes), length(target$causes) <= max_causes,
    is.double(target$times) && length(target$times) > 0L && isFALSE(is.unsorted(target$times)), !anyNA(target$times),
    is.integer(target$events), length(target$events) == count_causes(target)
  )
}

accepts_response.survival_target <- function(target, y) inherits(y, c("Surv", "Surv2"))

read_response.survival_target <- function(target, y, label) {
  require_right_censored(y, label)
  causes <- own(attr(y, "states"))
  if (length(causes) > max_causes) {
    abort_input(
      "`", label, "` has ", length(causes), " causes, and a forest can have ", max_causes, ". Join the rarer ones."
    )
  }
  cells <- unclass(y)
  time <- finite_numbers(cells[, 1L], label) + 0
  negative <- which(time < 0)
  if (length(negative) > 0L) {
    abort_input("`", label, "` has the negative time ", describe_value(time[[negative[[1L]]]]), " in row ",
      negative[[1L]], "."
    )
  }
  y <- cbind(without_near_ties(time), as.double(cells[, 2L]), deparse.level = 0L)
  list(y = y, target = new_target("survival", causes = causes))
}

require_right_censored <- function(y, label) {
  type <- if (inherits(y, "Surv2")) "counting" else attr(y, "type")
  if (!isTRUE(type %in% c("right", "mright"))) {
    found <- switch(toString(type),
      counting = , mcounting = "start-stop data", left = "left-censored", "interval-censored"
    )
    abort_input(
      "`", label, "` is ", found, ". A forest takes only right-censored times, one for each row, as from ",
      "`Surv(time, status)`."
    )
  }
}

# A time that was computed, as from two ages, may differ from its equal by rounding. The survival package joins those
# too. Each becomes the lowest of its run.
without_near_ties <- function(time) {
  sorted <- order(time, na.last = NA)
  ascending <- time[sorted]
  starts <- c(TRUE, diff(ascending) > 1e-10 * ascending[-1L])[seq_along(sorted)]
  replace(time, sorted, ascending[starts][cumsum(starts)])
}

conform_response.survival_target <- function(target, y, rows, fit) {
  require_same_target(y, rows, fit)
  found <- read_response(target, y, fit$response)
  causes <- found$target$causes
  if (is.null(causes) != is.null(target$causes)) {
    abort_input(
      "The status in `", fit$response, "` must ", if (is.null(target$causes)) "not ", "be a factor, as in training."
    )
  }
  if (!is.null(causes)) {
    codes <- match_text(causes, target$causes)
    unknown <- causes[intersect(which(is.na(codes)), found$y[, 2L])]
    if (length(unknown) > 0L) abort_input("`", fit$response, "` has the unknown cause ", quote_names(unknown), ".")
    found$y[, 2L] <- c(0, codes)[found$y[, 2L] + 1L]
  }
  list(y = found$y, target = target)
}

learn_target.survival_target <- function(target, fit) {
  drawn <- drawable_responses(fit)
  events <- drawn[drawn[, 2L] > 0, 1L]
  if (length(events) == 0L) {
    abort_input("`", fit$response, "` has no events: every time is censored, so there is nothing to learn.")
  }
  target$events <- tabulate(drawn[, 2L], count_causes(target))
  times <- unique(events)
  target$times <- if (length(times) <= 100L) {
    sort(times)
  } else {
    unique(stats::quantile(events, 1:100 / 100, names = FALSE, type = 1L))
  }
  target
}

# The columns are those of Survival::Input in the library.
encode_response.survival_target <- function(target, y, weights, fit) {
  weights <- unit_weights(weights, nrow(y))
  table <- life_table(y, weights)
  later <- 1 - findInterval(table$time, target$times, left.open = TRUE) / length(target$times)
  hazard <- cumsum(share_of(table$events, table$at_risk))
  events <- vapply(seq_len(count_causes(target)), function(cause) sum(weights[y[, 2L] == cause]), 0)
  list(
    y = cbind(y, later[table$line], hazard[table$line]), scales = share_of(events, sum(events)),
    order = table$order - 1L
  )
}

# For each distinct `time`, the weight that is `at_risk`, has `events` or is `censored`. Each row has its `line`.
life_table <- function(y, weights) {
  order <- order(y[, 1L])
  time <- y[order, 1L]
  starts <- c(TRUE, time[-1L] != time[-length(time)])
  # Sums run from the last time back, so that the few rows left late in a study are not lost in rounding.
  from_each_time <- function(weights) rev(cumsum(rev(weights[order])))[starts]
  at_each_time <- function(weights) -diff(c(from_each_time(weights), 0))
  list(
    time = time[starts], at_risk = from_each_time(weights), events = at_each_time(weights * (y[, 2L] > 0)),
    censored = at_each_time(weights * (y[, 2L] == 0)), line = replace(order, order, cumsum(starts)), order = order
  )
}

share_of <- function(part, whole) pmin(part / pmax(whole, .Machine$double.xmin), 1)

# Risks: a vector, or a matrix with a column for each of several causes.
decode_predictions.survival_target <- function(target, values, type = "response") {
  count <- count_causes(target)
  if (count == 1L) values else matrix(values, ncol = count, dimnames = list(NULL, own(target$causes)))
}

decode_nodes.survival_target <- function(target, values, triples) {
  decode_predictions(target, if (count_causes(target) == 1L) values else node_values(target, values, triples))
}

decode_dependence.survival_target <- function(target, means) {
  if (count_causes(target) == 1L) NextMethod() else dependence_by_response(paste("risk of", target$causes), means)
}

describe_outputs.survival_target <- function(target) {
  replace(NextMethod(), "names", list(if (count_causes(target) > 1L) target$causes))
}

describe_errors.survival_target <- function(target, rows, detailed) list()

print_errors.survival_target <- function(target, found) {
  causes <- shorten(printable(target$causes), 24L)
  events <- paste0(format_count(target$events), if (length(causes) > 0L) paste0(" (", causes, ")"))
  cat("Events: ", toString(events), "\n", sep = "")
  cat(
    "Out-of-bag C", if (length(causes) > 1L) c(" for ", causes[[1L]]), ": ", sprintf("%.3f", 1 - found$oob_error),
    " (guessing: 0.5)\n",
    sep = ""
  )
  if (!is.null(found$integrated_brier)) {
    cat(
      "Out-of-bag integrated Brier score: ", format_length(found$integrated_brier), " (one curve for all: ",
      format_length(found$baseline), ")\n",
      sep = ""
    )
  }
}
