# The rules of ?forest_algorithm in plain R, sharing nothing with the library.

# Words of 32 bits are held in doubles.
xor_words <- function(a, b) 65536 * bitwXor(a %/% 65536, b %/% 65536) + bitwXor(a %% 65536, b %% 65536)

multiply_words <- function(a, b) {
  low <- a * (b %% 65536)
  high <- a * (b %/% 65536) + low %/% 65536
  list(high = high %/% 65536, low = 65536 * (high %% 65536) + low %% 65536)
}

plain_philox <- function(counter, key) {
  for (round in 1:10) {
    first <- multiply_words(0xD2511F53, counter[[1]])
    second <- multiply_words(0xCD9E8D57, counter[[3]])
    counter <- list(
      xor_words(xor_words(second$high, counter[[2]]), key[1]), second$low,
      xor_words(xor_words(first$high, counter[[4]]), key[2]), first$low
    )
    key <- (key + c(0x9E3779B9, 0xBB67AE85)) %% 2^32
  }
  counter
}

# How often a tree draws each of n rows.
plain_bootstrap <- function(n, seed, tree) {
  words <- plain_philox(list(seq_len(ceiling(n / 2)) - 1, 0, tree - 1, 0), c(seed, 0))
  uniform <- rbind(words[[1]] + words[[2]] / 2^32, words[[3]] + words[[4]] / 2^32) / 2^32
  tabulate(floor(n * uniform[seq_len(n)]) + 1, n)
}

# For each row and tree of a plain bootstrapped fit, whether the row is out of bag.
plain_out_of_bag <- function(fit) {
  vapply(seq_len(fit$trees), function(tree) plain_bootstrap(fit$rows, fit$options$seed, tree) == 0, logical(fit$rows))
}

# Each row of `left` and `right` is a child: its mass in each class, or its mass and its sum of each response.
plain_fall <- function(criterion, left, right) {
  by_share <- function(f) function(sums) rowSums(sums) * rowSums(f(sums / rowSums(sums)))
  impurity <- if (is.function(criterion)) {
    by_share(criterion)
  } else {
    switch(criterion,
      gini = ,
      balanced_gini = by_share(function(p) p * (1 - p)),
      entropy = by_share(function(p) -p * log(pmax(p, 1e-300))),
      mse = function(sums) -rowSums(sums[, -1, drop = FALSE]^2) / sums[, 1],
      poisson = function(sums) ifelse(sums[, 2] > 1e-9, -sums[, 2] * log(abs(sums[, 2]) / sums[, 1]), Inf)
    )
  }
  fall <- impurity(left + right) - impurity(left) - impurity(right)
  evenness <- 2 * pmin(rowSums(left), rowSums(right)) / rowSums(left + right)
  if (identical(criterion, "balanced_gini")) fall * evenness else fall
}

# For each cut that a node tries in a column, the sums on its left. NULL if the column has no value there.
plain_left_sums <- function(ranks, sums) {
  known <- !is.na(ranks)
  if (!any(known)) {
    return(NULL)
  }
  steps <- ranks[known] - min(ranks[known]) + 1
  if (length(ranks) > 2048 && max(steps) > 256) steps <- (steps * ((2^40 - 1) %/% max(steps))) %/% 2^32
  left <- matrix(apply(rowsum(sums[known, , drop = FALSE], steps), 2, cumsum), ncol = ncol(sums))
  if (all(known)) left else rbind(left, t(t(left) + colSums(sums[!known, , drop = FALSE])))
}

# The falls of the cuts that a node may make in a column. The first column of `sums` is the draws.
plain_cuts <- function(ranks, sums, rules) {
  left <- plain_left_sums(ranks, sums)
  if (is.null(left)) {
    return(numeric())
  }
  right <- t(colSums(sums) - t(left))
  allowed <- pmin(left[, 1], right[, 1]) >= rules$min_leaf_size
  falls <- plain_fall(rules$criterion, left[allowed, -1, drop = FALSE], right[allowed, -1, drop = FALSE])
  falls[is.finite(falls)]
}

# What is wrong with one node of forest_tree(), whose rows have the predictors `x` and go `left` or not.
split_faults <- function(node, x, left, sums, falls, rules) {
  totals <- function(rows) t(colSums(sums[rows, -1, drop = FALSE]))
  fall <- plain_fall(rules$criterion, totals(left), totals(!left))
  rivals <- if (rules$mtry == length(x)) unlist(falls) else falls[[node$variable]]
  slack <- 1e-5 * max(rivals) + 1e-7 * sum(sums[, -1])
  values <- x[[node$variable]]
  middle <- (max(values[left], na.rm = TRUE) + min(values[!left], Inf, na.rm = TRUE)) / 2
  excess <- sum(rules$mass(sums) * ifelse(left, 1, -1))
  c(
    if (fall < max(rivals) - slack) "a better cut exists",
    if (min(abs(falls[[node$variable]] - fall)) > slack) "the cut is not allowed",
    if (!isTRUE(all.equal(node$threshold, middle))) "the threshold is not midway",
    if (!anyNA(values) && abs(excess) > 1e-4 && (node$missing == node$left) != (excess > 0)) "missing values go astray"
  )
}

leaf_faults <- function(node, sums, falls, rules) {
  totals <- colSums(sums[, -1, drop = FALSE])
  holds <- if (is.null(node$shares)) {
    node$prediction / rules$spreads - totals[-1] / totals[1]
  } else {
    node$shares - totals / sum(totals)
  }
  c(
    if (max(abs(holds)) > 1e-8) "the leaf's value is wrong",
    if (length(unlist(falls)) > 0 && rules$mtry == length(falls)) "it should be split"
  )
}

# Grows one bootstrapped tree on numeric predictors, and checks each node against the rules.
expect_tree_follows_rules <- function(x, y, weights = NULL, criterion = NULL, mtry = length(x), ...) {
  fit <- mass_forest(x, y, trees = 1, mtry = mtry, weights = weights, criterion = criterion, seed = 7, ...)
  rules <- fit$options
  if (is.function(criterion)) rules$criterion <- criterion
  rules$mass <- function(sums) if (is.factor(y)) rowSums(sums[, -1, drop = FALSE]) else sums[, 2]
  rules$spreads <- if (is.matrix(y)) apply(y, 2, sd) else 1
  draws <- plain_bootstrap(NROW(y), 7, 1)
  mass <- draws * if (is.null(weights)) 1 else weights
  sums <- cbind(draws, mass * if (is.factor(y)) outer(y, levels(y), `==`) else cbind(1, t(t(y) / rules$spreads)))
  ranks <- lapply(x, function(values) match(values, sort(unique(values))))
  nodes <- forest_tree(fit, shares = is.factor(y))

  visit <- function(index, rows, depth) {
    node <- nodes[index, ]
    own <- sums[rows, , drop = FALSE]
    open <- NROW(unique(take_rows(y, rows))) > 1 && sum(draws[rows]) > rules$min_node_size && depth < rules$max_depth
    falls <- if (open) lapply(ranks, function(column) plain_cuts(column[rows], own, rules))
    at_node <- function(faults) {
      sprintf("node %d: %s", index, c(faults, if (node$draws != sum(draws[rows])) "its draws are miscounted"))
    }
    if (is.na(node$variable)) {
      return(at_node(leaf_faults(node, own, falls, rules)))
    }
    if (!open) {
      return(at_node("it should be a leaf"))
    }
    values <- x[[node$variable]][rows]
    left <- ifelse(is.na(values), node$missing == node$left, values <= node$threshold)
    c(
      at_node(split_faults(node, lapply(x, `[`, rows), left, own, falls, rules)),
      visit(node$left, rows[left], depth + 1), visit(node$right, rows[!left], depth + 1)
    )
  }
  expect_identical(visit(1L, which(draws > 0), 0), character())
  expect_gt(nrow(nodes), 6)
}

# Numbers in [0, 1) that depend on neither R's generator nor the platform.
fixed_uniform <- function(n, stream) plain_philox(list(seq_len(n), 0, stream, 9), c(1, 2))[[1]] / 2^32

# Predictors with many, few and two values, gaps, and one value, beside responses of each sort.
growth_table <- function(n, u = function(stream) fixed_uniform(n, stream)) {
  x <- data.frame(
    smooth = u(1), coarse = floor(12 * u(2)), flag = u(3) < 0.2, gappy = ifelse(u(4) < 0.2, NA, floor(900 * u(5))),
    constant = 1
  )
  signal <- 4 * x$smooth * x$smooth + x$coarse / 4 + 2 * x$flag + ifelse(is.na(x$gappy), 1, x$gappy / 500)
  amount <- signal + 2 * u(6)
  classes <- function(count) factor(floor(count * (rank(amount) - 1) / n))
  list(
    x = x, amount = amount, count = floor(signal * u(7)), two = classes(2), five = classes(5), classes = classes,
    weights = 0.1 + u(8), group = factor(floor(amount + 3 * u(9))), label = factor(floor(1500 * u(10)))
  )
}
