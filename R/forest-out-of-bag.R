# A fit's out-of-bag predictions, for its training rows and for the rows of the user's table.

require_out_of_bag <- function(fit, what, remedy = "") {
  if (is.null(fit[["oob"]])) {
    abort_input(
      what, " needs the out-of-bag rows, which a forest no longer has after ",
      if (fit$quantized) "quantize_forest()." else "add_trees(new_batch = TRUE) or butcher().", remedy
    )
  }
}

# The library's predictions for the training rows, not yet decoded. They are `NA` for rows in every bag.
out_of_bag <- function(fit, type = "response", settings = run_settings(), oob = fit$oob) {
  native(cpp_out_of_bag(native_model(fit), oob, type, settings))
}

out_of_bag_quantiles <- function(fit, probs, settings) {
  native(cpp_out_of_bag_quantiles(native_model(fit), native_response(fit), fit$options, order(fit$y), probs, settings))
}

# The same for the sources that were not omitted. With `counts`, a source pools the votes of its copies, and one that
# has no copy is predicted by every tree.
fitted_values <- function(fit, type = "response", probs = NULL, settings = run_settings()) {
  counts <- fit$counts
  if (is.null(counts)) {
    return(if (type == "quantile") out_of_bag_quantiles(fit, probs, settings) else out_of_bag(fit, type, settings))
  }
  counted <- if (type == "quantile") {
    first_copies(matrix(out_of_bag_quantiles(fit, probs, settings), sum(counts)), counts)
  } else {
    out_of_bag(fit, settings = settings) # Refuses damaged votes before they are pooled.
    out_of_bag(fit, type, settings, pool_votes(fit$oob, counts))
  }
  uncounted <- if (any(counts == 0L)) predict_table(fit, fit$uncounted$table, type, probs, settings)
  c(merge_uncounted(counted, uncounted, counts))
}

# The response of those sources.
source_response <- function(fit) {
  if (is.null(fit$counts)) {
    return(fit$y)
  }
  y <- merge_uncounted(first_copies(fit$y, fit$counts), fit$uncounted$y, fit$counts)
  if (is.matrix(fit$y)) y else c(y)
}

first_copies <- function(values, counts) take_rows(values, (cumsum(counts) - counts + 1L)[counts > 0L])

# A matrix with a row for each source, from the cells of those that have copies and of those that have none.
merge_uncounted <- function(counted, uncounted, counts) {
  counted <- matrix(counted, sum(counts > 0L))
  both <- rbind(counted, if (!is.null(uncounted)) matrix(uncounted, ncol = ncol(counted)))
  take_rows(both, order(order(counts == 0L)))
}

# Each source's mean votes, as if from one tree, since its voters might not fit an integer.
pool_votes <- function(oob, counts) {
  source <- rep.int(seq_along(counts), counts)
  voters <- c(rowsum(as.double(oob$voters), source))
  list(votes = c(rowsum(matrix(oob$votes, length(source)), source) / pmax(voters, 1)), voters = as.integer(voters > 0))
}

# The training rows that errors are measured on: see rows_to_score(). `weights` replaces the fit's own.
scored_rows <- function(fit, with_shares = FALSE, settings = run_settings(), weights = scoring_weights(fit)) {
  predicted <- decode_predictions(fit$target, out_of_bag(fit, settings = settings))
  shares <- if (with_shares) matrix(out_of_bag(fit, "prob", settings), length(predicted))
  rows_to_score(predicted, shares, fit$y, weights)
}
