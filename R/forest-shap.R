#' Explain predictions by SHAP values
#'
#' Shares out each prediction among the predictors. A row's values add up to its prediction less the `baseline`, which
#' is what the forest predicts when it knows nothing of the row.
#'
#' These are the exact Shapley values of the *path-dependent* game of Lundberg and others. To predict from only some of
#' a row's predictors, a tree goes both ways at a split on any other, in proportion to the `draws` that [forest_tree()]
#' lists. So no background data is needed, and nothing is sampled. Trees may have any depth. A missing value is a known
#' value like any other, and a factor gets one value for all its levels. After a formula, the predictors are its terms.
#' [forest_algorithm] has the definition and the precision.
#'
#' The values explain the forest, and not the world. They do not show causes, predictors that say the same share the
#' credit, and for a training row they also explain what the trees have learnt of its noise.
#'
#' The time grows with the rows times the leaves of all trees, so explain a few thousand rows rather than a whole large
#' table. Interactions take about 10 times as long. After the first call a GPU keeps the forest ready, if it has room,
#' which makes later calls for a few rows quicker. A result that would not fit in memory is refused at once.
#'
#' @param fit A forest from [gpu_forest()], but not from [quantize_forest()].
#' @param newdata The rows to explain, as for [predict.gpu_forest()].
#' @param interactions Whether to split each value further, into a main effect and a part for each other predictor.
#' @param data The training data, from which to count the draws of a forest that was saved without them. Other forests
#'   ignore it.
#' @param ... Not used.
#' @inheritParams gpu_forest
#' @return A list of class `forest_shap`, to look at with [plot.forest_shap()]:
#'   * `values`: a matrix of rows by predictors, in the response's unit. For classes it is an array of rows by
#'     predictors by classes, in probabilities, and for several responses likewise.
#'   * `baseline`: one number, or one for each class or response.
#'   * `interactions`: `NULL`, or an array of rows by predictors by predictors, and then by classes or responses. A
#'     pair's interaction is shared equally between its two cells, and the main effects are on the diagonal. So a
#'     predictor's cells add up to its value.
#'   * `data`: a data frame of the predictors as the forest saw them, in which a level that it does not know is `NA`.
#' @references Lundberg and others (2020). From local explanations to global understanding with explainable AI for
#'   trees. *Nature Machine Intelligence* 2.
#' @seealso `vignette("explaining")` for a worked example, and [forest_importance()], whose `type = "shap"` ranks
#'   predictors by these values.
#' @examples
#' fit <- gpu_forest(mpg ~ ., mtcars, trees = 100, seed = 1)
#' shap <- forest_shap(fit, mtcars, interactions = TRUE)
#' round(shap$values["Valiant", ], 2)
#' all.equal(unname(shap$baseline + rowSums(shap$values)), predict(fit, mtcars))
#' round(shap$interactions["Valiant", "wt", ], 2)
#' @export
forest_shap <- function(fit, newdata, interactions = FALSE, data = NULL, ...,
                        device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                        progress = interactive()) {
  check_dots(...)
  fit <- read_forest(fit)
  interactions <- check_flag(interactions)
  settings <- run_settings(device, threads, progress)
  if (missing(newdata)) abort_input("`newdata` must give the rows to explain.")
  require_feature(fit$target, "draws", "forest_shap()")
  fit <- with_draws(fit, data, settings, "forest_shap()")
  table <- fit_table(fit, newdata, "newdata")
  rows <- given_row_names(newdata)
  found <- shap_arrays(fit, table, interactions, settings, rows)
  about <- list(
    data = decode_table(table, fit$schema, rows), response = predicted_name(fit), classes = !is.null(fit$classes)
  )
  structure(c(found, about, list(format = shap_format)), class = "forest_shap")
}

#' @name forest_algorithm
#' @section SHAP values:
#' Given some of a row's predictors, a tree follows the row at the splits on those. At any other split it averages its
#' two branches, in proportion to their draws. The mean of that over the trees is the worth of those predictors, and
#' the worth of none is the baseline. [forest_shap()] gives each predictor its Shapley value in this game, and each pair
#' half its Shapley interaction index. Weights enter through the draws and through the leaves' values.
#'
#' The sum over coalitions is an integral of a polynomial, as in Quadrature-TreeSHAP by Wettenstein and others
#' (arXiv:2605.04497). A path with \eqn{m} distinct predictors gets at least \eqn{m / 2} Gauss-Legendre points, which
#' integrate it exactly. Terms are computed in double precision and added as integers, so every device gives the same
#' bits, and a predictor that no tree uses gets exactly 0. Rounding leaves a row's sum within about 1e-13 of the
#' response's range on ordinary trees, and 1e-11 on a path of 1,500 predictors. Mixed leaves store their shares in 31
#' bits, so there the sum may be 1e-9 from a probability, or a few times that with hundreds of classes in a leaf.
NULL

# Raised whenever a stored result of forest_shap() changes its layout.
shap_format <- 1L

# The `values`, `baseline` and `interactions` of an encoded table.
shap_arrays <- function(fit, table, interactions, settings, row_names = NULL) {
  outputs <- describe_outputs(fit$target)
  labels <- list(row_names, own(fit$schema$names), own(outputs$names))
  native(cpp_shap(native_model(fit), table, interactions, outputs$scales, labels, settings))
}

# NULL for the numbers that a data frame gives its rows by itself.
given_row_names <- function(data) {
  if (is.matrix(data) || (is.data.frame(data) && .row_names_info(data) > 0L)) own(rownames(data))
}

check_shap <- function(shap, arg) {
  check_format(if (is.list(shap)) shap[["format"]], arg, shap_format)
  size <- dim(shap[["values"]])
  pairs <- shap[["interactions"]]
  require_sound(arg = arg, c(
    values = is.double(shap[["values"]]) && length(size) %in% 2:3 && !is.null(colnames(shap$values)),
    baseline = is.double(shap[["baseline"]]) && length(shap$baseline) == prod(size[-(1:2)]),
    interactions = is.null(pairs) || (is.double(pairs) && identical(dim(pairs), append(size, size[2L], 1L))),
    data = is.data.frame(shap[["data"]]) && identical(dim(shap$data), size[1:2]),
    response = is_string(shap[["response"]]), classes = is_flag(shap[["classes"]])
  ))
}
