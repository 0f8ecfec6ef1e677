test_that("the plain generator gives Philox's published answers", {
  expect_identical(unlist(plain_philox(list(0, 0, 0, 0), c(0, 0))), c(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8))
  expect_identical(
    unlist(plain_philox(as.list(rep(2^32 - 1, 4)), rep(2^32 - 1, 2))), c(0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd)
  )
})

test_on_devices("each node of a full tree makes the best cut there is", {
  data <- growth_table(200)
  expect_tree_follows_rules(data$x, data$two)
  expect_tree_follows_rules(data$x, data$five)
  expect_tree_follows_rules(data$x, data$amount)
  expect_tree_follows_rules(data$x, data$five, mtry = 2)
})

test_on_devices("weights and size limits follow the rules", {
  data <- growth_table(300)
  expect_tree_follows_rules(data$x, data$two, data$weights, min_leaf_size = 6)
  expect_tree_follows_rules(data$x, data$five, data$weights, min_node_size = 20)
  expect_tree_follows_rules(data$x, data$amount, data$weights, max_depth = 4)
  expect_tree_follows_rules(data$x, data$amount, min_leaf_size = 7)
})

test_on_devices("large nodes make the best cut between bins, by each criterion", {
  data <- growth_table(8000)
  check <- function(y, ...) expect_tree_follows_rules(data$x, y, max_depth = 3, ...)
  check(data$two)
  check(data$five, data$weights)
  check(data$amount)
  check(data$five, criterion = "entropy")
  check(data$count, criterion = "poisson")
  check(data$two, criterion = function(p) p * (1 - p * p))
})

test_on_devices("a criterion may weigh the two children against each other", {
  data <- growth_table(5000)
  expect_tree_follows_rules(data$x, data$five, criterion = "balanced_gini", max_depth = 4)

  # Gini cuts off the three odd rows; the penalty prefers the weaker cut down the middle.
  y <- factor(c(1, 1, 1, rep(c(1, 2, 2), 6), rep(2, 21)))
  root <- function(criterion) {
    fit <- gpu_forest(data.frame(x = 1:42), y, trees = 1, replace = FALSE, sample_fraction = 1, criterion = criterion)
    forest_tree(fit)$threshold[1]
  }
  expect_identical(c(root("gini"), root("balanced_gini")), c(4.5, 19.5))
})

test_on_devices("only columns that vary count towards mtry, and all are equally likely", {
  # Forty equal columns tie, so each root is the first of them that it draws. They are spread over a long row.
  x <- matrix(0, 8, 400, dimnames = list(NULL, paste0("x", 1:400)))
  x[, 1:40 * 10] <- 1:8
  fit <- gpu_forest(x, factor(1:8 > 4), trees = 800, mtry = 1, replace = FALSE, sample_fraction = 1, seed = 1)
  importance <- forest_importance(fit)
  roots <- importance$importance[match(colnames(x), importance$variable)]
  roots <- 800 * roots / sum(roots)
  expect_true(all(roots[-(1:40 * 10)] == 0))
  expect_equal(roots, round(roots))
  expect_gt(stats::chisq.test(round(roots[1:40 * 10]))$p.value, 0.001)
})

test_on_devices("well-filled levels are ordered by their response", {
  means <- c(a = 3, b = 0, c = 5, d = 1, e = 4, f = 2)
  x <- data.frame(level = factor(rep(names(means), 200)))
  y <- unname(means[x$level]) + fixed_uniform(1200, 1)
  fit <- gpu_forest(x, y, trees = 3, max_depth = 1, seed = 1)
  for (tree in 1:3) expect_setequal(forest_tree(fit, tree)$levels[[1]], c("b", "d", "f"))
})
