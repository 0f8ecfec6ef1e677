# Objects of the classes and formats that came after release 0.1.0. fixtures/later-classes.rds has each as it was first
# saved, with the results of its uses. To add one, list it here and run `Rscript tools/make-fixtures.R classes`.

# `make` sees the inputs of helper-release.R and the objects before it. In each use, `object` is the saved object.
saved_case <- function(make, ..., plots = TRUE) {
  shows <- c(quote(print(object)), if (plots) quote(plot(object)))
  list(make = substitute(make), uses = c(shows, eval(substitute(alist(...)))))
}

# As survival::Surv() makes them, which these tests should not need. `causes` names competing causes.
event_times <- function(time, status, causes = NULL) {
  structure(cbind(time, status), type = if (is.null(causes)) "right" else "mright", states = causes, class = "Surv")
}

later_objects <- list(
  hierarchy = saved_case(
    zhdbscan(x, 4), summary(object), predict(object, query), as.hclust(object), fof_groups(object)
  ),
  local = saved_case(
    zlocal(x, data.frame(v = x[, 1], kind = kind[1:24]), k = 3, stat = c("sd", "mode")), summary(object)
  ),
  shape = saved_case(zshape(x, 5), summary(object)),
  field = saved_case(zfield(x, 1, softening = 0.1), summary(object)),
  shared = saved_case(shared_neighbours(nearest), summary(object), as_nb(object)),
  cosine_spanning = saved_case(zmst(x + 1, metric = "cosine"), fof_sweep(object, 0.01), as.hclust(object)),
  grouped_spanning = saved_case(zmst(x, by = rep(1:2, 12)), summary(object), fof_sweep(object, 0.3)),
  directed = saved_case(zradius(x, x[, 1] / 4), summary(object), as_nb(object)),
  skewed_hierarchy = saved_case(zhdbscan(x, 4, cell = 1 - diag(3)), predict(object, query), fof_groups(object)),
  skewed_nearest = saved_case(zknn(x, cell = 1 - diag(3), vectors = TRUE), summary(object), as_nn(object)),
  later_encoded = saved_case(gpu_data(predictors), as.data.frame(object), predict(numbers, object), plots = FALSE),
  later_scaler = saved_case(gpu_scale(predictors), predict(object, table[1:3, ]), plots = FALSE),
  tested = saved_case(
    select_features(predictors[1:4], amount, trees = 20, seed = 1), predict(object, table[1:3, ]), plots = FALSE
  ),
  means = saved_case(
    gpu_forest(predictors, cbind(amount, mass), trees = 3, seed = 1), predict(object, table[1:3, ]), summary(object)
  ),
  later_quantised = saved_case(quantize_forest(classes), predict(object, table[1:3, ], "prob"), plots = FALSE),
  survival = saved_case(
    gpu_forest(predictors, event_times(amount, mass > 0), trees = 3, min_node_size = 15, seed = 1),
    predict(object, table[1:3, ], "survival", 6:7), summary(object)
  ),
  causal = saved_case(
    gpu_causal_forest(predictors[-3], amount, predictors$flag,
      propensity = 0.4, mean_outcome = 7, trees = 8, min_leaf_size = 1, max_depth = 1, seed = 1
    ),
    predict(object, table[1:3, ]), average_effect(object), summary(object)
  ),
  shap = saved_case(forest_shap(numbers, table[1:3, ]), summary(object), as.data.frame(object)),
  effect = saved_case(average_effect(causal, by = "text")),
  surface = saved_case(partial_dependence(numbers, c("u", "v"), table, points = 2)),
  curves = saved_case(partial_dependence(numbers, "v", table[1:3, ], points = 2, ice = TRUE)),
  by_response = saved_case(partial_dependence(means, "v", table, points = 2)),
  importance_errors = saved_case(forest_importance(numbers, "permutation", table, se = TRUE)),
  means_summary = saved_case(summary(means), plots = FALSE),
  survival_summary = saved_case(summary(survival), plots = FALSE),
  causal_summary = saved_case(summary(causal), plots = FALSE),
  shap_summary = saved_case(summary(shap), plots = FALSE)
)

use_saved <- function(object, case, scope) {
  lapply(case$uses, run_released, list2env(list(object = object), parent = scope))
}
