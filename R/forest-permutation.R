# Permutation importance: the rows and groups to shuffle, and the shuffling.

# Each group's predictors, by number.
read_groups <- function(groups, names) {
  if (is.null(groups)) {
    return(NULL)
  }
  is_names <- function(group) is.character(group) && length(group) > 0L
  if (!is.list(groups) || length(groups) == 0L || !are_names(names(groups)) || !all(vapply(groups, is_names, NA))) {
    abort_argument("groups", "a list of predictors' names, with a different name for each group", groups)
  }
  listed <- unlist(groups, use.names = FALSE)
  columns <- match(listed, names)
  if (anyNA(columns)) {
    abort_input("`groups` names ", quote_names(unique(listed[is.na(columns)])), ", which is no predictor.")
  }
  stats::setNames(lapply(split(columns, rep(seq_along(groups), lengths(groups))), unique), own(names(groups)))
}

# The rows to shuffle: their `table` and `response`, and their `weights`, `clusters` and `voters` where they have them.
out_of_bag_rows <- function(fit, table, by_tree) {
  weights <- scoring_weights(fit)
  # A tree's own out-of-bag rows are a fair sample only of rows that are drawn alike and one by one.
  if (by_tree && !keeps_training(fit$target) && is.null(fit$clusters) && !are_uneven(weights)) weights <- NULL
  if (!is.null(fit$clusters)) weights <- weights %||% rep(1, table$rows)
  list(
    table = table, response = native_response(fit), weights = weights, clusters = fit$clusters, voters = fit$oob$voters
  )
}

held_out_rows <- function(fit, newdata, y, given) {
  table <- fit_table(fit, newdata, "newdata")
  observed <- new_response(fit, newdata, y, table$rows, "newdata")$y
  # No shuffle can change the loss of a class that the forest does not know.
  if (!is.null(fit$classes)) observed[observed > length(fit$classes)] <- NA
  unscored <- incomplete_rows(observed)
  if (length(unscored) == table$rows) abort_input("`newdata` has no row with a response that the forest knows.")
  index <- training_index(table$rows, unscored, NULL)
  labels <- read_clusters(given$clusters, table$rows, unscored)
  list(
    table = take_table_rows(table, index),
    response = native_response(fit, take_index(observed, index), NULL, NULL, NULL),
    weights = take_index(new_weights(given, table$rows, unscored), index),
    clusters = number_clusters(labels)
  )
}

# The `importance` and `se` of each group, or of each predictor. `loss` is a name, or NULL for the default, which is
# that of single trees where they have one.
permutation_importance <- function(fit, rows, settings, loss = NULL, members = NULL, se = FALSE) {
  if (keeps_training(fit$target)) {
    return(shuffled_importance(fit, rows, settings, loss, members, se))
  }
  code <- if (is.null(loss)) -1L else target_traits(fit$target)$losses[[loss]]
  # A prime, so that no regular order of the rows lines up with the folds.
  folds <- if (se) ((rows$clusters %||% seq_len(rows$table$rows)) - 1L) %% 101L
  shuffle <- function(groups) {
    shuffling <- list(groups = groups, weights = rows$weights, voters = rows$voters, folds = folds)
    native(cpp_permutation_importance(
      native_model(fit), rows$table, rows$response, fit$options, shuffling, code, settings
    ))
  }
  if (is.null(members)) {
    return(shuffle(NULL))
  }
  # The library knows a group by its first column, and a column by one group. Groups that overlap take turns.
  firsts <- vapply(members, min, 0L)
  found <- list(importance = double(length(members)), se = double(length(members)))
  waiting <- seq_along(members)
  while (length(waiting) > 0L) {
    groups <- rep(-1L, length(fit$schema$names))
    placed <- logical(length(members))
    for (group in waiting) {
      placed[[group]] <- all(groups[members[[group]]] < 0L)
      if (placed[[group]]) groups[members[[group]]] <- firsts[[group]] - 1L
    }
    found <- Map(function(all, turn) replace(all, placed, turn[firsts[placed]]), found, shuffle(groups))
    waiting <- waiting[!placed[waiting]]
  }
  found
}

# The same for a fit that keeps its predictors, by the loss of the whole forest. Standard errors come from leaving out
# each of some folds.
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
  rows <- length(weights)
  is_even <- all(weights == weights[[1L]])
  with_own_seed(seed, if (is_even) sample.int(rows) else sample.int(rows, rows, TRUE, weights / max(weights)))
}
