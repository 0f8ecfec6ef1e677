# `min_node_size = "auto"`: its held-out loss beside ranger's defaults, and its time beside a plain fit.

# Each table with its package, its response, and the columns that identify a row or give the response away.
tuning_tables <- list(
  BostonHousing = c("mlbench", "medv"), BreastCancer = c("mlbench", "Class", "Id"), Glass = c("mlbench", "Type"),
  HouseVotes84 = c("mlbench", "Class"), Ionosphere = c("mlbench", "Class"), Ozone = c("mlbench", "V4"),
  PimaIndiansDiabetes = c("mlbench", "diabetes"), Satellite = c("mlbench", "classes"), Servo = c("mlbench", "Class"),
  Sonar = c("mlbench", "Class"), Vehicle = c("mlbench", "Class"), Vowel = c("mlbench", "Class"),
  attrition = c("modeldata", "Attrition"), cells = c("modeldata", "class", "case"),
  concrete = c("modeldata", "compressive_strength"), credit_data = c("modeldata", "Status"),
  hpc_data = c("modeldata", "class"), mlc_churn = c("modeldata", "churn"), Sacramento = c("modeldata", "price"),
  wa_churn = c("modeldata", "churn"), birthwt = c("MASS", "bwt", "low"), cpus = c("MASS", "perf", "name", "estperf"),
  Melanoma = c("MASS", "ulcer"), flchain = c("survival", "death", "futime", "chapter"),
  nwtco = c("survival", "rel", "seqno", "edrel"), rotterdam = c("survival", "recur", "pid", "rtime", "dtime", "death")
)

# The complete rows, with the response as `y`. A response of 0 and 1 is two classes.
read_tuning_table <- function(name, about) {
  found <- new.env()
  if (about[[1]] == "survival") {
    found[[name]] <- getExportedValue("survival", name)
  } else {
    utils::data(list = name, package = about[[1]], envir = found)
  }
  tuning_table(as.data.frame(found[[name]]), about[[2]], about[-(1:2)])
}

tuning_table <- function(table, response, dropped = character()) {
  table <- droplevels(stats::na.omit(table[setdiff(names(table), dropped)]))
  y <- table[[response]]
  table[[response]] <- NULL
  cbind(table, y = if (all(y %in% 0:1)) factor(y) else y)
}

# The Brier score or the squared error, from a matrix of probabilities or a vector of numbers.
held_out_loss <- function(predicted, y) {
  if (!is.factor(y)) {
    return(mean((predicted - y)^2))
  }
  mean(rowSums((predicted - outer(y, colnames(predicted), `==`))^2) + !y %in% colnames(predicted))
}

compare_tuning <- function(name, table) {
  set.seed(1)
  # Five folds, twice over for small tables. A large table needs only one of them.
  rounds <- if (nrow(table) < 1000) 2 else 1
  folds <- replicate(rounds, sample(rep_len(1:5, nrow(table))))
  trees <- scaled(500, 10)
  splits <- expand.grid(fold = if (nrow(table) > 10000) 1 else 1:5, round = seq_len(rounds))
  losses <- mapply(fold = splits$fold, round = splits$round, function(fold, round) {
    train <- table[folds[, round] != fold, ]
    test <- table[folds[, round] == fold, ]
    ours <- function(size) {
      fit <- gpu_forest(y ~ ., train, trees = trees, min_node_size = size, seed = fold)
      predicted <- suppressWarnings(
        predict(fit, test, if (is.factor(table$y)) "prob" else "response"), classes = "zforest_unseen_level"
      )
      c(held_out_loss(predicted, test$y), fit$options$min_node_size)
    }
    peer <- suppressWarnings(ranger::ranger(
      x = train[names(train) != "y"], y = train$y, num.trees = trees, probability = is.factor(table$y), seed = fold,
      num.threads = all_threads(), verbose = FALSE
    ))
    c(
      ours("auto"), ours(NULL)[[1]], held_out_loss(predict(peer, test, num.threads = all_threads())$predictions, test$y)
    )
  })
  means <- rowMeans(losses)
  record(
    table = name, rows = nrow(table), loss = if (is.factor(table$y)) "Brier" else "squared",
    size = stats::median(losses[2, ]),
    ranger = means[[4]], default_ratio = means[[3]] / means[[4]], auto_ratio = means[[1]] / means[[4]]
  )
}

bench_part("forests-tuning", "held-out loss with min_node_size = \"auto\", over that of ranger's defaults", function() {
  if (!has_peer("ranger")) {
    return(message("ranger is not installed: left out."))
  }
  for (name in names(tuning_tables)) {
    if (has_peer(tuning_tables[[name]][[1]])) compare_tuning(name, read_tuning_table(name, tuning_tables[[name]]))
  }
  if (!is.null(real_table("adult"))) compare_tuning("adult", tuning_table(real_table("adult"), "income"))
})

bench_part("forests-tuning-time", "the time of min_node_size = \"auto\", beside a fit at size 1", function() {
  for (task in Filter(Negate(is.null), list(real_task("covtype_binary"), friedman_task(1e6)))) {
    for (device in bench_devices()) {
      trees <- if (device == "cpu") 2 * all_threads() else if (task$name == "Friedman") 100 else 500
      timings <- lapply(list(1, "auto"), function(size) {
        time_call(function() grow_task(task, trees = trees, device = device, min_node_size = size), budget = 3)
      })
      record(
        workload = task$name, device = device, trees = trees, size = timings[[2]]$value$options$min_node_size,
        plain_ms = timings[[1]]$ms, auto_ms = timings[[2]]$ms, ratio = timings[[2]]$ms / timings[[1]]$ms
      )
    }
  }
})
