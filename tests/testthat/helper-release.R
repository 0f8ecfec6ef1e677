# A script written against release 0.1.0. tools/make-fixtures.R runs it with that release and stores what it gives in
# fixtures/release-0.1.0.rds, and test-release.R runs it again. So this file uses nothing that the release lacks.

# Only uniform draws, rounded, so that the inputs have the same bits on every machine.
released_inputs <- function() {
  withr::local_seed(1)
  draw <- function(n) round(256 * runif(n)) / 256
  x <- matrix(draw(72), 24, dimnames = list(NULL, c("a", "b", "c")))
  x[1:12, ] <- (x[1:12, ] / 4 - 0.125) %% 1
  x[12, ] <- x[11, ]
  holed <- data.frame(label = letters[1:24], replace(x, 5, NA), row.names = LETTERS[1:24])
  table <- data.frame(
    u = replace(draw(40), c(3, 17), NA), v = 1 + draw(40), flag = draw(40) < 0.4,
    colour = factor(sample(c("red", "green", "blue"), 40, TRUE)), grade = ordered(sample(3, 40, TRUE)),
    text = sample(c("north", "south"), 40, TRUE), day = as.Date("2020-01-01") + sample(40)
  )
  amount <- 4 * table$v + 2 * (table$colour == "red") + draw(40)
  kind <- cut(amount, c(0, 6, 7.5, 20), c("small", "medium", "large"))
  list(
    x = x, query = x[c(2, 20, 23), 3:1] + 1 / 64, holed = holed, broad = cbind(x, x^2, 1 - x / 2),
    globe = data.frame(lon = 360 * x[, 1] - 180, lat = 160 * x[, 2] - 80),
    predictors = table, table = cbind(table, amount, kind), amount = amount, kind = kind, mass = rep(0:3, 10),
    series = data.frame(shop = rep(c("p", "q"), 6), week = sample(12), sold = replace(draw(12), 7, NA))
  )
}

# One object of each class, made in this order. The calls below use them, as made today and as the release saved them.
released_objects <- alist(
  tree = ztree(x, period = 1),
  nearest = zknn(x, 2),
  within = zradius(x, 0.15),
  bins = pair_counts(x, 0:4 / 8),
  groups = zfof(x, 0.2, period = 1),
  dense = zdbscan(holed, 0.3, 3, coords = 2:4, na = "omit"),
  catalogue = fof_groups(groups),
  spanning = zmst(x),
  sweep = fof_sweep(spanning, 1:4 / 10),
  groups_summary = summary(groups),
  encoded = gpu_data(predictors),
  scaler = gpu_scale(predictors),
  numbers = gpu_forest(amount ~ . - kind, table, trees = 3, quantiles = TRUE, seed = 1),
  classes = gpu_forest(predictors, kind, trees = 3, seed = 2),
  quantised = quantize_forest(numbers),
  forest_summary = summary(classes),
  importance = forest_importance(numbers),
  dependence = partial_dependence(classes, "v", predictors, points = 3),
  chosen = select_features(predictors[1:4], amount, 2, trees = 3, seed = 1)
)

# In each call, the outermost function is the one under test. A name marks a call whose result has been corrected.
released_point_calls <- alist(
  zknn(x, 2), zknn(tree, 2, query), zknn(x, 2, self = TRUE, max_dist = 0.1, shape = "wide", period = c(1, NA, 1)),
  zknn(holed, coords = c("a", "b"), na = "omit"), zknn(globe, lonlat = TRUE), zknn(broad), zknn(c(3, 1, 2, 2), 2),
  kth_distance(x, 3, query, period = 1), kth_distance(globe, 2, self = TRUE, lonlat = TRUE),
  kth_distance(holed, 1, coords = 2:3, na = "omit"),
  zradius(x, 0.3, query, period = 1), zradius(globe, 1e6, self = TRUE, lonlat = TRUE),
  zradius(holed, 0.1, coords = 2:3, na = "omit"), new_warning = zradius(x[1:4, ], 0.75, period = 1),
  zcount(x, 0.3, query, period = 1), zcount(globe, 3e6, self = TRUE, lonlat = TRUE),
  zcount(holed, 0.2, coords = 2:3, na = "omit"),
  pair_counts(x, c(-1, 0, 0.25, 0.5), period = 1), pair_counts(x, 0:2, query),
  pair_counts(globe, c(0, 5e6, Inf), lonlat = TRUE), pair_counts(holed, 0:2 / 2, coords = 2:3, na = "omit"),
  zfof(x, 0.2, min_size = 2), zfof(x, b = 0.5, period = 1), zfof(globe, 2e6, lonlat = TRUE),
  row_names = zfof(holed, 0.2, coords = 2:3, na = "omit"),
  zdbscan(x, 0.2, period = 1), zdbscan(globe, 3e6, 3, lonlat = TRUE),
  row_names = zdbscan(holed, 0.2, 3, coords = 2:3, na = "omit"),
  predict(groups), predict(groups, holed, coords = 2:4, na = "omit"), predict(dense, query),
  predict(dense, holed, coords = 2:4, na = "omit"),
  fof_groups(groups, mass[1:24], cbind(speed = x[, 1])), fof_groups(dense), fof_groups(zfof(globe, 5e6, lonlat = TRUE)),
  zmst(x, period = 1), zmst(globe, lonlat = TRUE), zmst(holed, coords = 2:3, na = "omit"), as.hclust(spanning),
  as.hclust(zmst(holed, coords = 2:3, na = "omit")), fof_sweep(spanning, c(0.3, 0)), fof_sweep(x, 0.2, period = 1),
  fof_sweep(globe, 2e6, lonlat = TRUE), fof_sweep(holed, 0.2, coords = 2:3, na = "omit"),
  ztree(x, period = 1), ztree(globe, lonlat = TRUE), ztree(holed, coords = 2:3, na = "omit"),
  predict(tree, query, 2, shape = "wide"), summary(tree), print(tree),
  as_nb(nearest), as_nb(as.data.frame(within), n = 25), as_sparse(within), as_sparse(as.data.frame(nearest), n = 25),
  summary(nearest), summary(within), summary(bins), summary(groups), summary(dense), summary(catalogue),
  summary(spanning), summary(sweep), print(groups, n = 2), print(groups_summary),
  plot(nearest, col = "red"), plot(within, col = "red"), plot(bins, col = "red"), plot(catalogue, col = "red"),
  plot(sweep, col = "red"), plot(tree, 2:3, "red"), plot(spanning, 2:3, "red"), plot(groups, "map", 2:3, 2, "red"),
  plot(groups, "sizes"), plot(dense, "map", 2:3, 2, "red"), plot(dense, "sizes")
)

released_frame_calls <- alist(
  bins[2:3, 1:2, drop = FALSE], bins[1:3], `[<-`(bins, 1, 3, value = 0), `[[<-`(bins, 2, 3, value = 0),
  `$<-`(bins, "extra", 1:4), `names<-`(bins, c("p", "q", "r")), `row.names<-`(bins, letters[1:4]),
  as.data.frame(bins), as.list(bins), rbind(bins, bins), data.table::as.data.table(bins), tibble::as_tibble(bins),
  vctrs::vec_restore(bins, bins), dplyr::dplyr_reconstruct(bins, bins), dplyr::dplyr_row_slice(bins, 2:1),
  dplyr::group_by(bins, lower)
)

released_forest_calls <- alist(
  gpu_forest(predictors, amount, trees = 2, seed = 1),
  gpu_forest(formula = kind ~ log(v) + colour + text, data = table, trees = 2, mtry = 2, seed = 1),
  gpu_forest(encoded, kind, trees = 2, min_node_size = 8, min_leaf_size = 3, criterion = "entropy", seed = 1),
  gpu_forest(predictors, kind, trees = 2, max_depth = 2, balance = TRUE, criterion = "balanced_gini", seed = 1),
  gpu_forest(predictors, amount > 7, trees = 2, criterion = function(share) pmin(share, 1 - share), seed = 1),
  gpu_forest(predictors, amount, trees = 2, max_leaves = 4, replace = FALSE, criterion = "poisson", seed = 1),
  gpu_forest(u ~ ., predictors, trees = 2, sample_fraction = 0.5, quantiles = TRUE, na = "omit", seed = 1),
  gpu_forest(x, x[, 1], trees = 1),
  weights = gpu_forest(predictors, amount, trees = 2, weights = mass, seed = 1),
  weights = gpu_forest(predictors, kind, trees = 2, class_weights = c(small = 3), seed = 1),
  predict(numbers), predict(numbers, encoded), predict(numbers, table[1:4, ], "quantile", c(0.25, 0.5)),
  predict(numbers, type = "quantile"), predict(numbers, table[1:4, ], "leaf"), predict(numbers, table[1:4, ], "trees"),
  predict(classes, table), predict(classes, table[1:4, ], "class"), predict(classes, type = "prob"),
  predict(classes, table[1:4, ], "trees"), predict(quantised, table[1:9, ]),
  forest_score(numbers), forest_score(numbers, table), forest_score(classes), forest_score(classes, table, y = kind),
  fitted(classes), residuals(numbers), residuals(classes), nobs(numbers), formula(numbers),
  update(numbers, . ~ v + colour, trees = 1), update(classes, mtry = 1, evaluate = FALSE),
  summary(numbers), summary(classes), print(numbers), print(forest_summary), plot(numbers), plot(classes),
  add_trees(numbers, 1, table), add_trees(classes, 1, table[1:20, ], y = kind[1:20], new_batch = TRUE),
  add_trees(numbers, 1, replace(table, "amount", list(c(NA, amount[-1]))), new_batch = TRUE, na = "omit"),
  weights = add_trees(numbers, 1, table, weights = mass, new_batch = TRUE),
  quantize_forest(classes), forest_tree(numbers), forest_tree(classes, 2, TRUE), forest_tree(quantised),
  forest_dot(classes, 2, 2), forest_dot(numbers),
  forest_importance(classes), forest_importance(numbers, "permutation", table),
  forest_importance(classes, "permutation", predictors, y = kind), plot(importance, 3),
  partial_dependence(numbers, "v", table, points = 3), partial_dependence(classes, "colour", table),
  partial_dependence(quantised, "u", table, grid = c(0.2, 0.8)), plot(dependence),
  select_features(predictors, kind, 2, trees = 3, mtry = 1, seed = 1), predict(chosen, table[1:3, ]), print(chosen),
  gpu_data(x), as.data.frame(encoded), dim(encoded), dimnames(encoded), print(encoded),
  gpu_scale(x), gpu_scale(encoded), predict(scaler, table[1:3, ]), print(scaler),
  lag_features(series, "sold", 1:2), lag_features(series, "sold", 1, 2, "shop", "week"),
  zforest_caret(), zforest_devices(), zforest_last_run(), zforest_release()
)

# Inputs that the release got wrong, or took without a word.
released_faulty_calls <- alist(
  frozen_terms = predict(gpu_forest(amount ~ I(v - mean(v)), table, trees = 2, seed = 1), table[1:2, ]),
  weighted_selection = select_features(predictors[1:4], amount, 2, trees = 3, weights = mass, seed = 1),
  huge_response = select_features(predictors, amount * 1e200, 2, trees = 3, seed = 1),
  grouped_lags = lag_features(dplyr::group_by(series, shop), "sold", 1),
  factor_rows = as_nb(data.frame(from = factor(c(4, 2)), to = factor(c(2, 4)), dist = 1), n = 4),
  new_warning = gpu_forest(data.frame(v = as.character(table$v)), amount, trees = 1, seed = 1),
  refused = lag_features(transform(series, week = as.character(week)), "sold", 1, order_by = "week"),
  refused = gpu_forest(predictors, amount * 2^-1000, trees = 1, seed = 1)
)

released_calls <- c(released_point_calls, released_frame_calls, released_forest_calls, released_faulty_calls)

# An environment with the inputs and the objects. One that is not given is made when it is first used.
released_scope <- function(objects = NULL) {
  scope <- list2env(c(released_inputs(), objects), parent = parent.frame())
  for (name in setdiff(names(released_objects), names(objects))) {
    do.call(delayedAssign, list(name, released_objects[[name]], scope, scope))
  }
  scope
}

registered_methods <- function() {
  methods <- getNamespaceInfo("zforest", "S3methods")
  paste(methods[, 1L], methods[, 2L], sep = ".")
}

called_name <- function(call) sub(".*::", "", deparse1(call[[1L]], backtick = FALSE))

# The export or the S3 method among `functions` that a call reaches.
reached_function <- function(call, scope, functions) {
  name <- called_name(call)
  if (name %in% functions) name else intersect(paste0(name, ".", class(eval(call[[2L]], scope))), functions)[1L]
}

packages_of <- function(call) {
  names <- all.names(call)
  c(names[which(names == "::") + 1L], if ("as_sparse" %in% names) "Matrix")
}

# What a script can see of a call: its value, its warnings' classes, and whether it prints.
run_released <- function(call, scope) {
  withr::local_seed(1)
  warnings <- character()
  output <- utils::capture.output(found <- withCallingHandlers(withVisible(eval(call, scope)), warning = function(w) {
    warnings <<- c(warnings, class(w)[[1L]])
    invokeRestart("muffleWarning")
  }))
  name <- called_name(call)
  is_argument <- name %in% c("print", "plot") && identical(found$value, eval(call[[2L]], scope))
  value <- if (is_argument) "its argument" else public_parts(found$value, name, scope)
  list(value = value, visible = found$visible, prints = length(output) > 0L, warnings = warnings)
}

# A value without what is private to the package or particular to a machine.
public_parts <- function(value, name, scope) {
  switch(name,
    zforest_devices = list(columns = value[0L, ], first = value$device[[1L]]),
    zforest_last_run = list(types = lapply(value, typeof), seconds = names(value$seconds)),
    zforest_caret = lapply(value, function(part) if (is.function(part)) names(formals(part)) else part),
    as_sparse = list(class = class(value), dim = dim(value), i = value@i, p = value@p, x = value@x),
    formula = deparse1(value),
    switch(class(value)[[1L]],
      gpu_forest = c(
        value[c("oob_error", "trees", "classes", "options", "call")],
        list(last_tree = forest_tree(value, value$trees), importance = forest_importance(value))
      ),
      # The size of the trees depends on their format.
      summary.gpu_forest = replace(value, "bytes", list(typeof(value$bytes))),
      ztree = zknn(value, 1),
      gpu_data = as.data.frame(value),
      gpu_scale = value[c("mean", "sd")],
      select_features = value[c("selected", "importance")],
      `attr<-`(`attr<-`(value, "zforest", NULL), "lines", NULL)
    )
  )
}

# Where `found` lacks a part of `stored`, or has other values in it. It may have more fields, attributes and classes,
# and more columns after the stored ones. Doubles may differ in their last digits, as maths libraries do.
differences <- function(found, stored, at = "result") {
  if (!is.list(stored) && !is.atomic(stored) || is.null(stored)) {
    return(if (!identical(found, stored)) at)
  }
  if (typeof(found) != typeof(stored) || !all(oldClass(stored) %in% oldClass(found))) {
    return(paste0("class(", at, ")"))
  }
  kept <- setdiff(names(attributes(stored)), c("class", "zforest", ".internal.selfref", if (is.list(stored)) "names"))
  c(
    unlist(lapply(kept, function(name) {
      differences(attr(found, name, TRUE), attr(stored, name, TRUE), sprintf("attr(%s, \"%s\")", at, name))
    })),
    if (is.data.frame(stored) && !identical(names(found)[seq_along(stored)], names(stored))) paste0("names(", at, ")"),
    if (is.list(stored)) list_differences(unclass(found), unclass(stored), at) else if (!is_near(found, stored)) at
  )
}

list_differences <- function(found, stored, at) {
  parts <- if (is.null(names(stored))) seq_along(stored) else names(stored)
  if (if (is.character(parts)) !all(parts %in% names(found)) else length(found) != length(stored)) {
    return(paste0("the parts of ", at))
  }
  unlist(lapply(parts, function(part) differences(found[[part]], stored[[part]], paste0(at, "$", part))))
}

is_near <- function(found, stored) {
  found <- as.vector(unclass(found))
  stored <- as.vector(unclass(stored))
  if (!is.double(stored) || length(found) != length(stored)) {
    return(identical(found, stored))
  }
  finite <- is.finite(stored)
  identical(found[!finite], stored[!finite]) &&
    isTRUE(all(abs(found - stored)[finite] <= 1e-11 * max(abs(stored[finite]), 0)))
}
