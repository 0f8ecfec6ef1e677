#' @section Points:
#' These functions take a matrix, a data frame or sf points, with a row for each point. A point can be a place, a
#' particle or any row of numbers, such as the embedding of a text.
#'
#' | To | Use |
#' |---|---|
#' | Find the nearest points, or all within a distance | [zknn()], [zradius()], [zcount()] |
#' | Search the same points many times | [ztree()] |
#' | Average, vote or interpolate over neighbours | [zlocal()] |
#' | Find outliers, or flat and thin structures | [zlof()], [zshape()] |
#' | Group points that lie within a given length | [zfof()], [zdbscan()] |
#' | Group them without choosing a length | [zhdbscan()], [zmst()] |
#' | Get each group's centre, size and shape | [fof_groups()] |
#' | Count pairs by distance, for a correlation function | [pair_counts()] |
#' | Sum gravitational or electric fields | [zfield()] |
#' | Work in a periodic box or a skewed cell | [zforest_cells] |
#' | Pass neighbours to igraph, uwot or spdep | [as_igraph()], [as_nn()], [as_listw()] |
#'
#' @section Forests:
#' A forest takes a formula and a data frame, or the predictors and the response apart.
#'
#' | To | Use |
#' |---|---|
#' | Predict classes or numbers | [gpu_forest()], [predict()][predict.gpu_forest] |
#' | Predict survival curves or competing risks | [survival_forests] |
#' | Estimate the effect of a treatment | [gpu_causal_forest()], [average_effect()] |
#' | Measure how well a forest predicts | [forest_score()] |
#' | Learn which predictors matter | [forest_importance()], [select_features()] |
#' | Explain a prediction | [forest_shap()], [forest_weights()] |
#' | See how predictions change with a predictor | [partial_dependence()] |
#' | Work in tidymodels, mlr3 or caret | [zforest_parsnip], [zforest_mlr3], [zforest_caret()] |
#' | Translate a call of ranger or scikit-learn | [forest_arguments] |
#'
#' @section Further reading:
#' * `vignette("zforest")` is a first tour, and `vignette(package = "zforest")` lists the worked examples.
#' * [zforest_devices()] explains `device`, `threads` and `progress`, the options, and the classes of errors.
#' * [zforest_data] says how columns are read, with their units, missing codes and text.
#' * [points_algorithm] and [forest_algorithm] define exactly what is computed.
#' * [zforest_limits] gives the largest inputs and results.
#' @useDynLib zforest, .registration = TRUE
#' @importFrom Rcpp evalCpp
#' @keywords internal
"_PACKAGE"

# The library stays loaded, because live objects hold finalizers that point into it.
.onUnload <- function(libpath) {
  cpp_release()
  cpp_stop_workers()
}
