# Survival and causal forests predict more than the mean of their leaves, so no votes can hold their out-of-bag results.
# They keep their encoded predictors as `training`, and send those down the trees again.

keeps_training <- function(target) !has_feature(target, "response")

# What the library needs to add up the leaves of `table`. A table that is NULL stands for the training rows, out of bag.
leaf_query <- function(fit, table, out_of_bag = is.null(table), response = native_response(fit)) {
  list(
    model = native_model(fit), table = table %||% fit$training, out_of_bag = out_of_bag, response = response,
    training_rows = NROW(fit$y), options = fit$options
  )
}

# The mean of the leaves' values, not yet decoded.
leaf_means <- function(fit, query, settings) {
  if (!query$out_of_bag) {
    native(cpp_predict_forest(query$model, query$table, "response", settings))
  } else if (identical(query$table, fit$training)) {
    out_of_bag(fit, settings = settings)
  } else {
    native(cpp_mean_values(query, settings))
  }
}

# The training rows' weights, of which the heaviest is 1.
training_shares <- function(fit) unit_weights(fit$weights, NROW(fit$y))

out_of_bag_loss <- function(fit, response, settings) {
  weights <- training_shares(fit)
  query <- leaf_query(fit, NULL, response = response)
  loss_by_weights(fit$target, fit, query, fit$y, weights, NULL, settings = settings)(weights)
}

# `predict(table)` for `newdata`, or else out of bag for each row of the user's table, where a counted row stands for
# its first copy. The result is a matrix with a line for each row.
predict_rows <- function(fit, newdata, predict) {
  lines <- function(table) matrix(predict(table), (table %||% fit$training)$rows)
  if (!missing(newdata)) {
    return(lines(fit_table(fit, newdata, "newdata")))
  }
  values <- lines(NULL)
  if (!is.null(fit$counts)) {
    uncounted <- if (any(fit$counts == 0L)) lines(fit$uncounted$table)
    values <- merge_uncounted(first_copies(values, fit$counts), uncounted, fit$counts)
  }
  pad_rows(values, fit$omitted)
}

# Permutation importance by the loss of the whole forest. Standard errors come from leaving out each of some folds.
shuffled_importance <- function(fit, rows, settings, loss, members, se) {
  table <- rows$table
  weights <- rows$weights %||% rep(1, table$rows)
  folds <- ((rows$clusters %||% seq_len(table$rows)) - 1L) %% 20L
  left_out <- if (se) unique(folds[weights > 0])
  query <- leaf_query(fit, table, out_of_bag = !is.null(rows$voters))
  losses_of <- function(table) {
    loss_by <- loss_by_weights(fit$target, fit, replace(query, "table", list(table)), rows$response$y, weights, loss,
      settings = settings
    )
    c(loss_by(weights), vapply(left_out, function(fold) loss_by(weights * (folds != fold)), 0))
  }
  before <- losses_of(table)
  donors <- draw_donors(weights, fit$options$seed)
  columns <- table_columns(table)
  found <- vapply(members %||% seq_along(columns), FUN.VALUE = double(2L), function(group) {
    shuffled <- replace(columns, group, lapply(columns[group], `[`, donors))
    rises <- losses_of(with_columns(table, shuffled)) - before
    count <- length(left_out)
    c(rises[[1L]], if (count > 1L) stats::sd(rises[-1L]) * (count - 1) / sqrt(count) else NA)
  })
  list(importance = found[1L, ], se = found[2L, ])
}

# The row that each row borrows a shuffled value from.
draw_donors <- function(weights, seed) {
  keeping_random_state({
    set.seed(seed %% .Machine$integer.max, "Mersenne-Twister", "Inversion", "Rejection")
    rows <- length(weights)
    if (all(weights == weights[[1L]])) sample.int(rows) else sample.int(rows, rows, TRUE, weights / max(weights))
  })
}

table_columns <- function(table) lapply(seq_along(table$index), table_column, table = table)

with_columns <- function(table, columns) {
  list(cells = columns, index = seq_along(columns), levels = table$levels, rows = table$rows, handle = NULL)
}
