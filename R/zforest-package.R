#' @section Where to start:
#' * Neighbours: [zknn()], [zradius()], [ztree()].
#' * Molecules and simulations: [zforest_cells] for periodic cells, [pair_counts()] for correlation functions, and
#'   [zfield()] for potentials and fields.
#' * Means, votes and interpolation over neighbours: [zlocal()]. Their shape and density: [zshape()], [zlof()].
#' * Groups: [zfof()], [fof_groups()], [zdbscan()], [zhdbscan()], [zmst()].
#' * Points in other packages: [as_igraph()], [as_listw()], [st_as_sf()][st_as_sf.fof_groups].
#' * Forests: [gpu_forest()], [predict()][predict.gpu_forest], [forest_score()], [forest_importance()],
#'   [select_features()], [forest_inbag()], [forest_arguments].
#' * Explaining a forest: [forest_shap()], [partial_dependence()].
#' * Forests in other packages: [zforest_broom], [zforest_explainers], [zforest_parsnip], [zforest_mlr3],
#'   [zforest_caret()].
#'
#' @section Reference:
#' * [zforest_data]: how columns are read, with their units, missing codes and text.
#' * [zforest_devices()]: `device`, `threads`, `progress`, the options and the classes of errors.
#' * [points_algorithm] and [forest_algorithm]: exactly what is computed.
#' * [zforest_limits]: the largest inputs and results.
#' @useDynLib zforest, .registration = TRUE
#' @importFrom Rcpp evalCpp
#' @keywords internal
"_PACKAGE"

# The library stays loaded, because live objects hold finalizers that point into it.
.onUnload <- function(libpath) {
  cpp_release()
  cpp_stop_workers()
}
