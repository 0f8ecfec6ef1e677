# Survival and causal forests in plain R, by the rules of ?forest_algorithm.

# The messy table with tied times, of which the `status` is 0 or 1, and the `end` one of three causes.
cohort_table <- function(rows, seed = 1) {
  table <- messy_table(rows, seed)
  withr::local_seed(seed)
  event <- rexp(rows, exp((table$amount - 6) / 2))
  censoring <- rexp(rows, 0.4)
  table$time <- round(pmin(event, censoring), 1)
  table$status <- as.integer(event <= censoring)
  cause <- ifelse(runif(rows) < 0.2, 3, 1 + (table$noise > 0))
  table$end <- factor(table$status * cause, 0:3, c("censored", "relapse", "death", "moved"))
  table
}

survival_formula <- function(status = "status", predictors = messy_predictors) {
  reformulate(predictors, str2lang(sprintf("survival::Surv(time, %s)", status)))
}

survival_forest <- function(table, status = "status", ..., trees = 7, min_node_size = 10, device = "cpu") {
  gpu_forest(survival_formula(status), table, ...,
    trees = trees, min_node_size = min_node_size, seed = 1, device = device
  )
}

# A study in which x2 raises both the outcome and the chance of treatment, and the effect is `effect(x1)`.
study_table <- function(rows, seed = 1, effect = function(x1) 2 * (x1 > 0), columns = 4) {
  withr::local_seed(seed)
  table <- data.frame(matrix(rnorm(rows * columns), rows, dimnames = list(NULL, paste0("x", seq_len(columns)))))
  table$treated <- rbinom(rows, 1, 0.3 + 0.4 * (table$x2 > 0))
  table$y <- effect(table$x1) * table$treated + 2 * pmin(table$x2, 0) + rnorm(rows)
  table
}

# With the centring given, so that only the causal trees grow.
causal_forest <- function(table, ..., trees = 8, propensity = 0.5, mean_outcome = 0, device = "cpu") {
  gpu_causal_forest(y ~ ., table, "treated", ...,
    trees = trees, propensity = propensity, mean_outcome = mean_outcome, seed = 1, device = device
  )
}

# `grow(seed, device)` gives the results of one random case.
expect_backends_agree <- function(grow) {
  skip_without_gpu()
  withr::local_options(zforest.device = "gpu")
  count <- property_cases(if (gpu_is_emulated()) 16 else 200)
  expect_length(failing_seeds(count, function(seed) grow(seed, "gpu"), function(seed) grow(seed, "cpu")), 0)
}

# For each row of a node: its draws, its marked draws, and then a mass and a value for each cause.
plain_survival_labels <- function(time, cause, causes, draws, mass) {
  line <- match(time, sort(unique(time)))
  at_risk <- rev(cumsum(rev(rowsum(mass, line))))
  pairs <- lapply(seq_len(causes), function(k) {
    cbind(mass * cumsum(rowsum(mass * (cause == k), line) / at_risk)[line], mass * (cause == k))
  })
  if (any(cause > 0)) cbind(draws, 0, do.call(cbind, pairs))
}

plain_causal_labels <- function(w, y, mass) {
  w <- w - weighted.mean(w, mass)
  y <- y - weighted.mean(y, mass)
  cbind(1, w > 0, mass, mass * w * (y - w * sum(mass * w * y) / sum(mass * w^2)))
}

# Each row of `left` holds the sums of some labels on the left of a cut. A cut that is not allowed scores NA.
plain_label_scores <- function(left, labels, min_leaf_size, least_of_arm) {
  right <- t(colSums(labels) - t(left))
  least <- max(sum(labels[, 1]) %/% 20, min_leaf_size)
  has_room <- function(side) side[, 1] >= least & pmin(side[, 2], side[, 1] - side[, 2]) >= least_of_arm
  scores <- 0
  for (mass in seq(3, ncol(labels), 2)) {
    gap <- left[, mass + 1] / left[, mass] - right[, mass + 1] / right[, mass]
    score <- gap^2 * left[, mass] * right[, mass] / sum(labels[, mass])
    scores <- scores + ifelse(pmin(left[, mass], right[, mass]) > 1e-9, score, 0)
  }
  ifelse(has_room(left) & has_room(right), scores, NA)
}

# What is wrong with the splits of a fit's first tree, which tries every column and grew on `rows`. `labels_of(rows)`
# is NULL for a node that must not be split.
label_faults <- function(fit, x, rows, labels_of, least_of_arm = 0) {
  nodes <- forest_tree(fit)
  ranks <- lapply(x, function(values) match(values, sort(unique(values))))
  score <- function(left, labels) plain_label_scores(left, labels, fit$options$min_leaf_size, least_of_arm)
  visit <- function(index, rows, depth) {
    node <- nodes[index, ]
    labels <- labels_of(rows)
    open <- !is.null(labels) && sum(labels[, 1]) > fit$options$min_node_size && depth < fit$options$max_depth
    cuts <- if (open) do.call(rbind, lapply(ranks, function(column) plain_left_sums(column[rows], labels)))
    best <- max(-Inf, if (!is.null(cuts)) score(cuts, labels), na.rm = TRUE)
    if (is.na(node$variable)) {
      return(if (best > -Inf) sprintf("node %d should be split", index))
    }
    values <- x[[node$variable]][rows]
    left <- ifelse(is.na(values), node$missing == node$left, values <= node$threshold)
    found <- if (open) score(t(colSums(labels[left, , drop = FALSE])), labels)
    c(
      if (!isTRUE(found >= best * (1 - 1e-3) - 1e-4)) sprintf("node %d has the wrong cut", index),
      visit(node$left, rows[left], depth + 1), visit(node$right, rows[!left], depth + 1)
    )
  }
  c(character(), if (nrow(nodes) < 7) "the tree is too small to tell", visit(1L, rows, 0))
}

# The rows that one of a causal fit's only two trees splits on, and those that fill its leaves.
honest_halves <- function(fit, tree) {
  rows <- length(fit$y)
  draws <- matrix(cpp_inbag(native_response(fit), fit$options, fit$trees, seq_len(rows), rows, run_settings()), rows)
  list(splitting = which(draws[, tree] > 0), filling = which(fit$oob$voters == 0 & draws[, tree] == 0))
}
