#' How predictions depend on one or two variables
#'
#' Shows the shape of a variable's effect in a forest: whether predictions rise or fall with it, and where. The variable
#' is set to the same value in every row of `data`, and the predictions are averaged. Doing that for each value of a
#' grid gives a curve. Two variables give a surface, with a point for every pair of their values. With `ice = TRUE`
#' nothing is averaged, and each row gets a curve of its own.
#'
#' The other columns keep their values. So if the variable goes closely with another, some of the changed rows are
#' unlike any that the forest has seen. The result then says more about the forest than about the world.
#'
#' Every row of `data` counts equally in the average, even if the forest was fitted with `weights` or `counts`. To
#' describe a weighted population, give a sample of rows that was drawn by weight, or use `ice = TRUE` and take the
#' weighted mean yourself.
#'
#' The call takes about as long as predicting `data` once for each point of the grid. A surface has up to 400 points by
#' default, so if it is slow, give it fewer rows or a smaller `points`.
#'
#' @section Terms and columns:
#' If the forest was fitted with a formula, `variable` may name one of its terms, or a column of `data` that terms use.
#' A term is varied alone, and its grid is on the term's own scale. When a column is varied, every term that uses it is
#' computed again.
#'
#' | Formula | Call | What changes |
#' |---|---|---|
#' | `mpg ~ log(wt) + hp` | `"log(wt)"` | The term takes the values of the grid. |
#' | `mpg ~ log(wt) + hp` | `"wt"` | The column takes them, and `log(wt)` follows. |
#' | `mpg ~ wt + I(wt / hp)` | `"wt"` | Only the term `wt` changes, and a warning says so. |
#' | `mpg ~ wt + I(wt / hp)` | `"wt", column = TRUE` | Both terms follow the column. |
#'
#' Terms such as `scale(wt)` and `poly(wt, 2)` keep the constants that they had in training. A term whose value depends
#' on the other rows, such as `rank(wt)` or a lag, cannot follow its column, and gives an error. See "Formulas" in
#' [gpu_forest()] for how such terms are found.
#'
#' @section Plots:
#' One variable is drawn as a line, or for a factor as a dot for each level. Of two classes, only the second is shown.
#'
#' With `ice = TRUE`, up to 200 evenly spaced rows are drawn as thin lines, behind the mean of all rows. Lines that are
#' not parallel show that the variable interacts with others.
#'
#' A surface is drawn as a heat map. If one variable is a number or a date and the other has up to 11 levels, it is
#' drawn as a line for each level instead. With `ice = TRUE`, the rows' surfaces are averaged first.
#'
#' Several responses get a panel each. So do three or more classes, in a surface or with `ice = TRUE`. There are at most
#' six panels, which show the first responses or the classes that change most. To see others, pick their rows from the
#' result and plot those.
#'
#' @param fit A forest from [gpu_forest()] or [gpu_causal_forest()].
#' @param variable The name of a predictor, or of a column that a formula's terms use. Two names give a surface.
#' @param data The rows to average over, as a data frame, a matrix or [gpu_data()]. A few thousand are usually enough.
#' @param points The largest number of values in a variable's default grid. If the variable has no more distinct values
#'   than this, the grid has them all. Otherwise it has evenly spaced quantiles, or for a factor the commonest levels.
#'   For two variables you may give two numbers.
#' @param grid The values to use instead of the default grid. For two variables it is a list, in their order or with
#'   their names. A variable that the list leaves out, or gives as `NULL`, keeps its default grid.
#' @param ice Whether to give each row's own predictions, which are called individual conditional expectations (ICE). If
#'   the result would not fit in memory, the call fails before it starts.
#' @param column Whether a name that is both a term and a column of `data` means the column.
#' @param x A result of `partial_dependence()`.
#' @param ... For `plot()`, graphical parameters. Otherwise it must be empty.
#' @inheritParams gpu_forest
#' @return A data frame in long form, with these columns:
#'   * One for each variable, under its name, with the values of the grid. The first variable changes fastest. If the
#'     name is also that of a column below, it gets the ending `_value`.
#'   * `row`, with `ice = TRUE`: the number of the row in `data`.
#'   * `class`, if the forest has classes, or `response`, if it has several responses or competing risks.
#'   * `prediction`: the mean prediction, or the row's own. It is the probability for a class, the risk for a survival
#'     forest, and the effect for a causal forest.
#' @seealso [forest_importance()] to find which variables are worth a look, and [forest_shap()] to explain single rows.
#' @examples
#' fit <- gpu_forest(Ozone ~ ., airquality, na = "omit", trees = 100, seed = 1)
#' effect <- partial_dependence(fit, "Temp", airquality)
#' head(effect)
#' plot(effect)
#'
#' # Ozone is highest on days that are both hot and still.
#' plot(partial_dependence(fit, c("Temp", "Wind"), airquality, points = 10))
#'
#' # A curve for each day.
#' plot(partial_dependence(fit, "Temp", airquality, ice = TRUE))
#'
#' # Both terms are computed again from each value of `wt`.
#' fit <- gpu_forest(mpg ~ log(wt) + I(hp / wt), mtcars, trees = 100, seed = 1)
#' partial_dependence(fit, "wt", mtcars, grid = 2:5)
#' @export
partial_dependence <- function(fit, variable, data, ..., points = 20, grid = NULL,
                               device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                               progress = interactive(), ice = FALSE, column = FALSE) {
  check_dots(...)
  fit <- read_forest(fit)
  ice <- check_flag(ice)
  column <- check_flag(column)
  settings <- run_settings(device, threads, progress)
  if (missing(data)) abort_input("`data` must give the rows to average over.")
  as_one_warning({
    is_column <- varied_as_columns(fit, variable, column)
    sizes <- read_grid_sizes(points, variable, formals(partial_dependence)$points)
    grids <- read_grids(grid, variable)
    table <- fit_table(fit, data, "data")
    if (table$rows == 0L) abort_input("`data` has no rows to average over.")
    sweep <- dependence_sweep(fit, data, table, variable, is_column, grids, sizes)
    curves <- if (ice) table$rows else 1
    check_dependence_size(curves * sweep$points * target_traits(fit$target)$outputs, length(variable), ice)
    predictions <- sweep_predictions(fit$target, fit, table, sweep, ice, settings)
  })
  dependence_result(fit, predictions, stats::setNames(lapply(sweep$axes, `[[`, "shown"), variable), if (ice) table$rows)
}

check_dependence_size <- function(rows, variables, ice) {
  ways_out <- paste0("Use a smaller grid", if (ice) ", or fewer rows of `data`", ".")
  # Beside the grid come the row, the class and the prediction, which decoding may copy.
  require_memory(rows * (8 * variables + 24), ways_out)
  if (rows > .Machine$integer.max) {
    abort_memory("The result would have ", format_count(rows), " rows, and the limit is 2,147,483,647. ", ways_out)
  }
}

# `rows` is the number of rows that have predictions of their own, or NULL for their means.
dependence_result <- function(fit, predictions, grids, rows) {
  keys <- c(grids, if (!is.null(rows)) list(row = seq_len(rows)))
  repeats <- cumprod(c(length(predictions) / prod(lengths(keys)), lengths(keys)))[seq_along(keys)]
  keys <- Map(function(key, each) rep(key, each = each, length.out = length(predictions)), keys, repeats)
  columns <- decode_dependence(fit$target, predictions)
  result <- list2DF(c(keys, columns))
  variables <- seq_along(grids)
  taken <- which(names(grids) %in% names(result)[-variables])
  names(result)[taken] <- paste0(names(grids)[taken], "_value")
  # The layout is told by classes, because subset() drops other attributes. A target that needs a plot of its own gives
  # its columns a class.
  layout <- c(if (length(grids) == 2L) "partial_dependence_surface", if (!is.null(rows)) "partial_dependence_ice")
  classes <- c(oldClass(columns), layout, "partial_dependence", "data.frame")
  structure(result, class = classes, response = predicted_name(fit))
}

#' @export
print.partial_dependence_surface <- function(x, ...) {
  shown <- if (nrow(x) <= 20L) nrow(x) else 10L
  print(as.data.frame(x)[seq_len(shown), , drop = FALSE], ...)
  print_remainder(nrow(x) - shown, "row")
  invisible(x)
}

#' @export
print.partial_dependence_ice <- print.partial_dependence_surface
