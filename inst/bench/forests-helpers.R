# Forest workloads, and how zforest and its peers are timed and scored on them.

forest_responses <- c(
  covtype_binary = "lodgepole", covtype7_subset = "Cover_Type", digits = "digit", letter = "lettr",
  diabetes = "progression", california = "median_house_value", diamonds = "price", flights = "arr_delay",
  adult = "income"
)

# Training and held-out rows, and the arguments of gpu_forest() to use on them.
forest_task <- function(name, data, response, ...) {
  if (anyNA(data[[response]])) data <- data[!is.na(data[[response]]), ]
  held <- held_out(nrow(data))
  take <- function(rows) list2DF(lapply(data, `[`, which(rows)))
  list(name = name, response = response, train = take(!held), test = take(held), options = list(...))
}

# NULL if the data folder lacks the table.
real_task <- function(name, ...) {
  data <- real_table(name)
  if (!is.null(data)) {
    task <- remember(paste(name, "task"), forest_task(name, data, forest_responses[[name]]))
    replace(task, "options", list(list(...)))
  }
}

friedman_task <- function(n, p = 28, name = "Friedman", ...) {
  forest_task(name, remember(paste("friedman", n, p), friedman_table(scaled(n), p)), "y", ...)
}

grow_task <- function(task, ...) {
  arguments <- utils::modifyList(c(task$options, seed = 1), list(...))
  do.call(gpu_forest, c(list(stats::reformulate(".", task$response), task$train), arguments))
}

# Accuracy in per cent, or the root mean squared error.
held_out_score <- function(task, predicted) {
  truth <- task$test[[task$response]]
  if (is.factor(truth)) 100 * mean(predicted == truth) else sqrt(mean((predicted - truth)^2))
}

task_columns <- function(task) {
  measure <- if (is.factor(task$train[[task$response]])) "accuracy" else "rmse"
  list(workload = task$name, rows = nrow(task$train), columns = ncol(task$train) - 1L, measure = measure)
}

fit_columns <- function(task, fit) {
  predicted <- suppressWarnings(predict(fit, task$test), classes = "zforest_unseen_level")
  leaves <- zforest:::cpp_leaf_counts(zforest:::native_model(fit))
  list(
    score = held_out_score(task, predicted), leaves = mean(leaves),
    model_mb = as.numeric(utils::object.size(fit)) / 1e6
  )
}

# Times the whole call on `timed_trees` trees. For fewer than `trees`, `ms` is scaled up, encoding and all.
time_task <- function(task, device, trees, timed_trees = trees, ...) {
  timing <- time_zforest(function() grow_task(task, trees = timed_trees, device = device), ...)
  timing$ms <- timing$ms * trees / timed_trees
  c(list(device = toString(device), trees = trees, timed_trees = timed_trees), timing)
}

# Peers get numbers: a factor's codes, and for a missing value its column's median among the training rows.
as_numbers <- function(task) {
  is_plain <- function(part) vapply(task[[part]], function(values) is.numeric(values) && !anyNA(values), NA)
  for (name in setdiff(names(task$train)[!(is_plain("train") & is_plain("test"))], task$response)) {
    middle <- stats::median(as.numeric(task$train[[name]]), na.rm = TRUE)
    for (part in c("train", "test")) {
      values <- as.numeric(task[[part]][[name]])
      task[[part]][[name]] <- replace(values, is.na(values), middle)
    }
  }
  task
}

predictors_of <- function(task, part) do.call(cbind, as.list(task[[part]])[names(task[[part]]) != task$response])

# The timing of one fit from a matrix, for a task of numbers. Further arguments go to ranger().
fit_ranger <- function(task, trees, seed = 1, ...) {
  x <- predictors_of(task, "train")
  time_call(repeats = 0, function() {
    ranger::ranger(
      x = x, y = task$train[[task$response]], num.trees = trees, seed = seed, num.threads = all_threads(),
      verbose = FALSE, ...
    )
  })
}

# `ms` for one fit, its `score` and its `leaves`.
run_ranger <- function(task, trees, seed = 1, ...) {
  task <- as_numbers(task)
  timing <- fit_ranger(task, trees, seed, ...)
  predicted <- predict(timing$value, predictors_of(task, "test"), num.threads = all_threads(), seed = seed)$predictions
  leaves <- mean(lengths(timing$value$forest$split.varIDs) + 1) / 2
  list(ms = timing$ms, score = held_out_score(task, predicted), leaves = leaves)
}

# The same from scikit-learn, averaged over seeds, with the `mtry` and node sizes of one of our fits.
run_sklearn <- function(task, trees, options, seeds = 1) {
  task <- as_numbers(task)
  files <- vapply(task[c("train", "test")], function(part) {
    as_raw_file(data.matrix(part[c(setdiff(names(part), task$response), task$response)]))
  }, "")
  on.exit(unlink(files))
  printed <- run_python(
    "forests_peers.py", files, task_columns(task)$measure, ncol(task$train), trees, options$mtry,
    options$min_node_size, options$min_leaf_size, seeds, all_threads()
  )
  stats::setNames(as.list(scan(text = printed, quiet = TRUE)), c("ms", "score", "leaves"))
}

megabytes_of <- function(fit) length(serialize(fit, NULL, xdr = FALSE)) / 1e6

# Calls measure(rows, device, cap_gb) for 10^5 rows on each device, and for 10^6 on a card that is capped at 8 GB.
at_each_scale <- function(measure) {
  for (device in bench_devices()) measure(1e5, device, NA)
  before <- options(zforest.gpu_memory = 8e9)
  on.exit(options(before))
  if (has_gpu()) measure(1e6, "gpu", 8)
}
