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

out_of_bag_loss <- function(fit, response, settings, loss = NULL) {
  weights <- training_shares(fit)
  query <- leaf_query(fit, NULL, response = response)
  loss_by_weights(fit$target, fit, query, fit$y, weights, loss, settings = settings)(weights)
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
