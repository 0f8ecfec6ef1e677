# Regression of several numeric responses at once, whose leaves hold a mean of each. `y` is a bare matrix. It keeps:
#   names, named  the responses' names, and whether the training columns all had them, so that others match by name
#   units         each response's unit, or NULL
#   spreads       each response's standard deviation
#   powers        a power of two near the size of each response's values
#
# The library adds the votes for all responses in one fixed-point unit, in which a small response beside a large one
# would vanish. So it gets each divided by its power, which rounds nothing, and its predictions are multiplied back.

#' @name forest_algorithm
#' @section Several responses:
#' Each response is divided by its standard deviation among the rows of positive weight, which all count equally for
#' this. Trees that are added later use the same deviations, even on a new batch. A cut's score is the sum, over the
#' standardised responses, of the fall in `"mse"`. A constant response adds nothing to it. Impurity importance divides
#' these scores by the number of responses.
#'
#' A leaf holds the mean of each response, with rows counted by their mass. To order the levels of its factors, each
#' tree picks one of the responses at random.
NULL

max_responses <- 64L

target_traits.means_target <- function(target) {
  count <- length(target$names)
  list(
    code = 2L, outputs = count, storage = "double", columns = count, criteria = "mse", node_size = 5L,
    mtry_divisor = 3, features = response_features, tree_bytes = 24 * count, losses = c(mse = 0L),
    holds = paste(count, "columns of numbers"), title = "regression of %s responses",
    error = "mean standardised squared error"
  )
}

is_sound_target.means_target <- function(target) {
  count <- length(target$names)
  all(
    is.null(target$classes), is.character(target$names), count %in% 2:max_responses, is_flag(target$named),
    lengths(target[c("units", "spreads", "powers")]) == count, are_sound_units(target$units, count),
    is.double(target$spreads), is.double(target$powers)
  )
}

# Survival times are a matrix of numbers too, but have a target of their own.
accepts_response.means_target <- function(target, y) {
  length(dim(y)) == 2L && ncol(y) > 1L && (is.data.frame(y) || is.matrix(y)) && !inherits(y, c("Surv", "Surv2"))
}

read_response.means_target <- function(target, y, label) {
  if (ncol(y) > max_responses) {
    abort_input("`", label, "` has ", format_count(ncol(y)), " responses, and a forest can have ", max_responses, ".")
  }
  names <- colnames(y) %||% character(ncol(y))
  target <- new_target("means", names = own(names), named = are_names(names), units = vector("list", ncol(y)))
  # Taking a large matrix apart and putting it together again would take a tenth as long as growing the forest.
  if (is.double(y) && !is.object(y) && is.finite(sum(y))) {
    return(list(y = `attributes<-`(own(y), list(dim = dim(y))), target = target))
  }
  columns <- response_columns(y, label)
  target$units <- unname(lapply(columns, unit_of))
  list(y = response_matrix(columns), target = target)
}

are_names <- function(names) !is.null(names) && !anyNA(names) && all(nzchar(names)) && anyDuplicated(names) == 0L

# The columns of `y`, named as an error should call them.
response_columns <- function(y, label) {
  columns <- lapply(matrix_columns(y), response_column)
  shown <- if (are_names(names(columns))) encodeString(names(columns), quote = "\"") else seq_along(columns)
  names(columns) <- paste0(label, "[, ", shown, "]")
  for (name in names(columns)) require_numbers(columns[[name]], name)
  columns
}

require_numbers <- function(column, label) {
  if (!is.null(dim(column)) || !column_kind(column) %in% c("numeric", "logical")) {
    cause <- if (column_kind(column) == "factor") text_cause(column)
    abort_input("`", label, "` must hold numbers, to be one of several responses.", if (!is.null(cause)) " ", cause)
  }
}

response_matrix <- function(columns) do.call(cbind, unname(Map(finite_numbers, columns, names(columns))))

conform_response.means_target <- function(target, y, rows, fit) {
  require_same_target(y, rows, fit)
  if (target$named && are_names(colnames(y))) {
    require_columns(target$names, colnames(y), fit$response)
    y <- if (is.data.frame(y)) list2DF(.subset(y, target$names)) else y[, target$names, drop = FALSE]
  } else if (ncol(y) != length(target$names)) {
    abort_input("`", fit$response, "` must hold ", target_traits(target)$holds, ", as it did in training.")
  }
  columns <- response_columns(y, fit$response)
  columns[] <- as_one_warning(Map(response_in_unit, columns, target$units, names(columns)))
  list(y = response_matrix(columns), target = target)
}

learn_target.means_target <- function(target, fit) {
  count <- length(target$names)
  blank <- is.na(target$names) | !nzchar(target$names)
  target$names[blank] <- paste0("y", which(blank))
  target$names <- make.unique(target$names)

  drawn <- drawable_responses(fit)
  table <- list(cells = drawn, index = seq_len(count), levels = integer(count), rows = nrow(drawn), handle = NULL)
  settings <- run_settings("cpu", threads = 1L)
  found <- native(cpp_column_moments(table, settings))
  target$spreads <- pmin(replace(found$sd, found$count < 2, 0), .Machine$double.xmax)
  sizes <- pmax(abs(found$mean), target$spreads)
  target$powers <- vapply(replace(sizes, sizes == 0, 1), power_of_two_near, 0)
  target
}

by_column <- function(values, summarise) vapply(seq_len(ncol(values)), function(j) summarise(values[, j]), 0)

divide_columns <- function(values, divisors) values / rep.int(divisors, rep.int(nrow(values), ncol(values)))

encode_response.means_target <- function(target, y, weights, fit) {
  y <- divide_columns(y, target$powers)
  # Rows that are never drawn or scored must not widen the library's unit.
  if (!is.null(weights)) y[weights == 0, ] <- 0
  # Only a new batch can outgrow the powers so far. Each doubling costs the other responses one bit of their votes.
  most <- 2^20
  if (max(y) > most || min(y) < -most) {
    abort_input(
      "The response ", quote_names(target$names[colSums(abs(y) > most) > 0]), " is a million times as large as in ",
      "training, which would cost the others their precision. Fit one forest to all the rows."
    )
  }
  list(y = y, scales = ifelse(target$spreads > 0, target$powers / target$spreads, 0))
}

decode_predictions.means_target <- function(target, values, type = "response") {
  rows <- length(values) / length(target$names)
  values <- values * rep(target$powers, each = rows)
  dim(values) <- c(rows, length(target$names))
  dimnames(values) <- list(NULL, own(target$names))
  values
}

describe_outputs.means_target <- function(target) {
  list(names = target$names, scales = target$powers, spreads = target$spreads)
}

decode_nodes.means_target <- function(target, values, triples) {
  decode_predictions(target, node_values(target, values, triples))
}

decode_dependence.means_target <- function(target, means) dependence_by_response(target$names, means * target$powers)

dependence_by_response <- function(names, means) {
  responses <- factor(rep_len(names, length(means)), names)
  structure(list(response = responses, prediction = means), class = "partial_dependence_by_response")
}

scores_by_response <- function(target, rows, metric) {
  vapply(stats::setNames(seq_along(target$names), target$names), FUN.VALUE = 0, function(j) {
    own <- list(predicted = rows$predicted[, j], observed = rows$observed[, j], weights = rows$weights)
    score_of(new_target("mean"), own, metric)
  })
}

target_metrics.means_target <- function(target) {
  metrics <- stats::setNames(nm = names(target_metrics(new_target("mean"))))
  lapply(metrics, function(metric) function(rows) mean(scores_by_response(target, rows, metric)))
}

describe_errors.means_target <- function(target, rows, detailed) {
  # A constant response has no error, whatever it is divided by.
  spreads <- replace(target$spreads, target$spreads == 0, target$powers[target$spreads == 0])
  variances <- by_column(divide_columns(rows$observed, spreads), function(column) variance_by(column, rows$weights))
  found <- list(
    baseline = mean(variances), r_squared = scores_by_response(target, rows, "r2"),
    rmse = scores_by_response(target, rows, "rmse")
  )
  if (detailed) found$residuals <- t(apply(rows$observed - rows$predicted, 2L, five_numbers, rows$weights))
  found
}

print_errors.means_target <- function(target, found) {
  most <- 12L
  print_error_beside_mean(target, found)
  cat("By response", if (length(found$rmse) > most) paste0(", the ", most, " of lowest R squared"), ":\n", sep = "")
  shown <- if (length(found$rmse) > most) order(found$r_squared)[seq_len(most)] else seq_along(found$rmse)
  table <- cbind(RMSE = vapply(found$rmse, format_length, ""), "R squared" = sprintf("%.3f", found$r_squared))
  rownames(table) <- paste0("  ", cli::ansi_strtrim(encodeString(target$names), 24L))
  print(table[shown, ], quote = FALSE, right = TRUE)
}
