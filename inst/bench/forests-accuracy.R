# Held-out accuracy. Scores do not depend on the device, so any machine gives these figures.

mean_score <- function(task, trees, seeds) {
  fits <- lapply(seq_len(seeds), function(seed) fit_columns(task, grow_task(task, trees = trees, seed = seed)))
  as.list(colMeans(data.table::rbindlist(fits))[c("score", "leaves")])
}

# At most half a point of accuracy, or 2% of the error, behind each peer.
keeps_up <- function(task, score, peers) {
  all(if (task_columns(task)$measure == "accuracy") score >= peers - 0.5 else score <= 1.02 * peers, na.rm = TRUE)
}

compare_accuracy <- function(task, trees, seeds) {
  if (is.null(task)) {
    return()
  }
  ours <- mean_score(task, trees, seeds)
  peers <- c(sklearn_score = NA_real_, ranger_score = NA_real_)
  if (has_python_module("sklearn")) {
    peers[[1]] <- run_sklearn(task, trees, grow_task(task, trees = 1, max_depth = 1)$options, seeds)$score
  }
  if (has_peer("ranger")) peers[[2]] <- mean(vapply(seq_len(seeds), function(i) run_ranger(task, trees, i)$score, 0))
  correct <- keeps_up(task, ours$score, peers)
  record(task_columns(task), trees = trees, seeds = seeds, ours, as.list(peers), correct = correct)
}

bench_part("forests-accuracy", "defaults, beside ranger's and scikit-learn at our mtry and node size", function() {
  for (name in c("digits", "diabetes")) compare_accuracy(real_task(name), 500, 5)
  for (name in c("letter", "california", "diamonds")) compare_accuracy(real_task(name), 100, 2)
})

bench_part("forests-accuracy-large", "the same on the large tables, with fewer trees", function() {
  for (name in c("flights", "covtype7_subset", "covtype_binary")) compare_accuracy(real_task(name), 24, 2)
})

bench_part("forests-resolution", "smooth functions beside exact splits, and a factor of thin levels", function() {
  x <- as.data.frame(uniform_points(scaled(1.25e6), 2))
  # Every column is tried: with one of two, the luck of the draws moves a small forest's error by a fifth.
  smooth <- list(
    forest_task("smooth, one variable", cbind(x[1], y = sin(8 * x$V1)), "y", mtry = 1),
    forest_task("smooth, two variables", cbind(x, y = sin(8 * x$V1) * cos(5 * x$V2)), "y", mtry = 2)
  )
  for (task in if (has_peer("ranger")) smooth) {
    score <- mean_score(task, 8, 1)$score
    exact <- run_ranger(task, 8, mtry = task$options$mtry)$score
    correct <- score <= 1.02 * exact
    record(task_columns(task), trees = 8, score = score, against = "ranger", other = exact, correct = correct)
  }
  task <- real_task("flights")
  if (is.null(task)) {
    return()
  }
  score <- mean_score(task, 100, 1)$score
  task$train$tailnum <- NULL
  without <- mean_score(task, 100, 1)$score
  record(
    task_columns(real_task("flights")),
    trees = 100, score = score, against = "no tailnum", other = without, correct = score <= 1.03 * without
  )
})
