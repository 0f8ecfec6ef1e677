#' Explain predictions by SHAP values
#'
#' Explains why a forest made a prediction, by saying how much each predictor pushed it up or down. These amounts are
#' called SHAP values. They start from a `baseline`, which is what the forest predicts when it knows nothing about the
#' row. The baseline and a row's values add up to its prediction.
#'
#' A predictor's value is the change in the prediction when that predictor becomes known, averaged over every order in
#' which the predictors could be revealed. When a tree meets a split on a predictor that is not yet known, it follows
#' both branches, in proportion to the rows of its sample that went each way. Lundberg and others call this form
#' *path-dependent*. It needs no background data. The values are exact, for trees of any depth, and nothing is sampled.
#' [forest_algorithm] has the definition and the precision.
#'
#' A missing value is explained like any other value. A factor gets one SHAP value, and not one for each level. If the
#' forest was fitted with a formula, each term gets one.
#'
#' The values explain the forest, and not the world. They do not show causes, and predictors that carry the same
#' information share the credit. For a training row, they also explain what the trees have learnt of its noise.
#'
#' The time grows with the number of rows times the number of leaves in the forest. So explain a few thousand rows
#' rather than the whole of a large table. Interactions take about 10 times as long. After the first call a GPU keeps
#' the forest ready, if it has room, which makes later calls for a few rows quicker. If the result would not fit in
#' memory, the call fails before it starts.
#'
#' @param fit A forest from [gpu_forest()]. Causal forests and those from [quantize_forest()] have no SHAP values.
#' @param newdata The rows to explain, as a data frame, a matrix or [gpu_data()].
#' @param interactions Whether to divide each value further, into the part that the predictor has by itself (its main
#'   effect) and a part that it shares with each other predictor.
#' @param data The training data. It is needed only for a forest saved by zforest 0.1.0, which did not store how many
#'   rows went each way at a split. Other forests ignore it.
#' @inheritParams gpu_forest
#' @return A list of class `forest_shap`, which you can plot and summarise with [plot.forest_shap()]:
#'   * `values`: a matrix of rows by predictors, in the unit of the response. For a survival forest they explain the
#'     risk. For classes they explain the probabilities, and form an array of rows by predictors by classes. Several
#'     responses or competing risks give such an array too.
#'   * `baseline`: one number, or one for each class, response or cause.
#'   * `interactions`: `NULL`, or an array of rows by predictors by predictors, with a fourth dimension where `values`
#'     has a third. The main effects are on the diagonal, and a pair's interaction is shared equally between its two
#'     cells. So a predictor's cells add up to its value.
#'   * `data`: a data frame of the predictors as the forest saw them. A level that it does not know is `NA` here.
#' @references Lundberg and others (2020). From local explanations to global understanding with explainable AI for
#'   trees. *Nature Machine Intelligence* 2.
#' @seealso `vignette("explaining", "zforest")` for a worked example, and [forest_importance()], whose `type = "shap"`
#'   ranks predictors by these values.
#' @examples
#' fit <- gpu_forest(mpg ~ ., mtcars, trees = 100, seed = 1)
#' shap <- forest_shap(fit, mtcars, interactions = TRUE)
#' round(shap$values["Valiant", ], 2)
#'
#' # The baseline and the values add up to the predictions.
#' all.equal(unname(shap$baseline + rowSums(shap$values)), predict(fit, mtcars))
#'
#' # The Valiant's value for `wt`, divided into its main effect and its interactions.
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
#' A tree can predict from only some of a row's predictors. At a split on one of those, it follows the row. At any other
#' split it averages its two branches, in proportion to their draws. The mean of that prediction over the trees is the
#' *worth* of that set of predictors, and the worth of the empty set is the baseline. [forest_shap()] gives each
#' predictor its Shapley value for these worths, and gives each pair half of its Shapley interaction index. Weights
#' enter through the draws and through the values of the leaves.
#'
#' A Shapley value is a sum over all sets of predictors. That sum equals the integral of a polynomial, as in
#' Quadrature-TreeSHAP by Wettenstein and others (arXiv:2605.04497). A path with \eqn{m} distinct predictors is
#' integrated with at least \eqn{m / 2} Gauss-Legendre points, which is exact. The terms are computed in double
#' precision and added as integers. So every device gives the same bits, and a predictor that no tree uses gets
#' exactly 0.
#'
#' On ordinary trees, rounding leaves the sum of a row's values within about 1e-13 times the response's range of its
#' true value. On a path of 1,500 predictors that becomes 1e-11. A leaf with several classes stores their shares in 31
#' bits. The sum may therefore differ from the predicted probability by 1e-9, or by a few times that if a leaf holds
#' hundreds of classes.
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
    values = is.double(shap[["values"]]) && length(size) %in% 2:3 && !anyNA(shap$values),
    names = sum(lengths(dimnames(shap[["values"]])[-1L])) == sum(size[-1L]),
    baseline = is.double(shap[["baseline"]]) && length(shap$baseline) == prod(size[-(1:2)]),
    interactions = is.null(pairs) || (is.double(pairs) && identical(dim(pairs), append(size, size[2L], 1L))),
    data = is.data.frame(shap[["data"]]) && identical(dim(shap$data), size[1:2]),
    response = is_string(shap[["response"]]), classes = is_flag(shap[["classes"]])
  ))
}
