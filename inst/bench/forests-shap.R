# SHAP values, in time for each row and leaf.

time_shap <- function(task, fit, rows, interactions, device, first_call = FALSE) {
  explained <- task$test[seq_len(min(rows, nrow(task$test))), ]
  explain <- function(rows, ...) suppressWarnings(forest_shap(fit, rows, interactions, ...))
  timing <- time_call(budget = 3, repeats = if (rows == 1) 15 else 2, function() {
    # With a new handle, the GPU has nothing of the forest.
    if (first_call) fit$handle <<- zforest:::new_handle()
    explain(explained, device = device)
  })
  values <- timing$value$values
  if (length(dim(values)) == 2L) dim(values) <- c(dim(values), 1L)
  predicted <- suppressWarnings(predict(fit, explained, if (is.null(fit$classes)) "response" else "prob"))
  gap <- max(abs(t(apply(values, c(1L, 3L), sum)) + timing$value$baseline - t(predicted)))
  spread <- if (is.null(fit$classes)) diff(range(task$train[[task$response]])) else 1
  leaves <- sum(summary(fit)$leaves)
  record(
    workload = task$name, trees = fit$trees, million_leaves = leaves / 1e6, rows = nrow(explained),
    interactions = interactions, device = device, first_call = first_call, ms = timing$ms,
    ns = 1e6 * timing$ms / nrow(explained) / leaves, error = gap / spread,
    correct = gap < 1e-9 * spread &&
      identical(c(explain(explained[1L, ], device = "cpu")$values), c(values[1L, , ]))
  )
}

bench_part("forests-shap", "SHAP values and interactions", function() {
  trees <- if (has_gpu()) scaled(500, 10) else 10
  task <- real_task("covtype_binary") %||% friedman_task(1e5)
  fit <- grow_task(task, trees = trees)
  if (has_gpu()) {
    time_shap(task, fit, scaled(10000), FALSE, "gpu", first_call = TRUE)
    time_shap(task, fit, 500, TRUE, "gpu", first_call = TRUE)
  }
  time_shap(task, fit, 200, FALSE, "cpu", first_call = TRUE)

  task <- real_task("adult")
  if (!is.null(task)) {
    fit <- grow_task(task, trees = trees)
    for (first_call in if (has_gpu()) c(TRUE, FALSE)) time_shap(task, fit, 1, FALSE, "gpu", first_call)
    time_shap(task, fit, 1, FALSE, "cpu", first_call = TRUE)
  }
  for (task in Filter(length, lapply(c("california", "covtype7_subset"), real_task))) {
    time_shap(task, grow_task(task, trees = trees), 1000, FALSE, bench_devices()[[1]], first_call = TRUE)
  }
})
