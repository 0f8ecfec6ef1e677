#' How predictions depend on one or two variables
#'
#' Sets a variable to each value of a grid in every row of `data`, and averages the predictions. Two variables give a
#' surface, with every pair of their values. With `ice = TRUE` nothing is averaged, and each row has its own curve.
#'
#' The other columns keep their values. So where a variable goes closely with another, some of the changed rows are
#' unlike any that the forest has seen, and the result says more about the forest than about the world.
#'
#' The call takes as long as predicting `data` once for each point of the grid. A surface has up to 400 points by
#' default, so give it fewer rows or a smaller `points` if it is slow.
#'
#' @section Terms and columns:
#' After a formula, `variable` may name a term, or a column of `data` that terms use. A term is varied alone, and its
#' grid is on its own scale. When a column is varied, every term that uses it is computed again.
#'
#' | Formula | Call | What changes |
#' |---|---|---|
#' | `mpg ~ log(wt) + hp` | `"log(wt)"` | The term takes the values of the grid. |
#' | `mpg ~ log(wt) + hp` | `"wt"` | The column takes them, and `log(wt)` follows. |
#' | `mpg ~ wt + I(wt / hp)` | `"wt"` | Only the term `wt` changes, and a warning says so. |
#' | `mpg ~ wt + I(wt / hp)` | `"wt", column = TRUE` | Both terms follow the column. |
#'
#' Terms are computed as [predict.gpu_forest()] computes them, so `scale(wt)`, `poly(wt, 2)` and `I(wt - mean(wt))` keep
#' the constants of training. A term that still depends on the other rows, such as `rank(wt)` or a lag, cannot follow
#' its column, and gives an error. That is found by trying the term on some rows alone, so a function of your own that
#' looks at other rows only in rare cases can pass unnoticed.
#'
#' @section Plots:
#' One variable is drawn as a line, or as a dot for each level. Of two classes, only the second is shown.
#'
#' With `ice = TRUE`, up to 200 evenly spaced rows are drawn as thin lines, behind the mean of all rows. Lines that are
#' not parallel show that the variable interacts with others.
#'
#' A surface is drawn as a heat map. If one variable is a number or a date and the other has up to 11 levels, it is
#' drawn as a line for each level. The surfaces of `ice = TRUE` are averaged first.
#'
#' Several responses get a panel each, and so do three or more classes in a surface or with `ice = TRUE`. There are at
#' most six panels, for the first responses or the classes that change most. To see others, plot their rows of the
#' result.
#'
#' @param fit A forest from [gpu_forest()].
#' @param variable The name of a predictor, or of a column that a formula's terms use. Two names give a surface.
#' @param data The rows to average over, as for [predict.gpu_forest()]. A few thousand are usually enough.
#' @param points The most values in a variable's default grid. That grid has the variable's distinct values if there
#'   are no more than this, or else evenly spaced quantiles of a number and the commonest levels of a factor. Two
#'   variables may have a number each.
#' @param grid The values to use instead. For two variables it is a list, in their order or with their names. A variable
#'   that the list leaves out, or gives as `NULL`, keeps its default grid.
#' @param ice Whether to give each row's predictions, which are called individual conditional expectations. A result
#'   that is too large for memory is refused at once.
#' @param column Whether a name that is both a term and a column of `data` means the column.
#' @param x A result of `partial_dependence()`.
#' @param ... For `plot()`, graphical parameters.
#' @inheritParams gpu_forest
#' @return A long data frame with these columns:
#'   * The grid, under each variable's name. The first variable changes fastest. A name that one of the columns below
#'     has too gets the ending `_value`.
#'   * `row`, with `ice = TRUE`: the number of the row in `data`.
#'   * `class` or `response`, if the forest has classes or several responses.
#'   * `prediction`: the mean prediction, or the row's own. For a class it is the probability.
#' @examples
#' fit <- gpu_forest(Ozone ~ ., airquality, na = "omit", trees = 100, seed = 1)
#' effect <- partial_dependence(fit, "Temp", airquality)
#' head(effect)
#' plot(effect)
#'
#' # Heat matters most on still days.
#' plot(partial_dependence(fit, c("Temp", "Wind"), airquality, points = 10))
#' plot(partial_dependence(fit, "Temp", airquality, ice = TRUE))
#'
#' # Both terms follow the weight.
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
