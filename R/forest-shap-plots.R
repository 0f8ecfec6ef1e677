#' Look at SHAP values
#'
#' These methods present the result of [forest_shap()]. `plot()` draws it in one of three ways. `print()` and
#' `summary()` rank the variables, and `as.data.frame()` gives a long table for plots of your own, as with ggplot2.
#' `vignette("explaining", "zforest")` works through an example.
#'
#' @section Plots:
#' * `"beeswarm"` shows which variables matter, and in which direction. Each variable has a line, with a dot at the SHAP
#'   value of every row. The swarm is thickest where most rows lie. A dot's colour says whether the row's value of the
#'   variable is low or high, by its rank among the rows explained. A factor of two levels is labelled with the level
#'   that counts as high. A factor of more levels has one colour, unless it is ordered.
#' * `"waterfall"` shows why one row got its prediction. Each variable has a bar, the longest first, and together the
#'   bars lead from the baseline to the prediction.
#' * `"dependence"` shows how one variable acts, by drawing its SHAP values against its own values. A factor gets a
#'   swarm for each level. Missing and infinite values get swarms of their own.
#'
#' In a dependence plot, rows with the same value of the variable differ only because it interacts with others. So by
#' default the dots are coloured by the variable that interacts with it most. If `x` has interactions, that is the one
#' with the largest mean absolute interaction. Otherwise it is estimated from at most 5,000 rows, as the one that best
#' accounts for the vertical spread of the dots. The two methods can disagree where several variables interact about
#' equally. Where none interacts, the choice is arbitrary and the colours show no pattern.
#'
#' No plot uses random numbers. Where there are very many dots, those that others would hide are left out.
#'
#' @section With shapviz:
#' To use the plots of the package shapviz, pass it the parts of the result. The first line is for one numeric response.
#' The second is for one class, or for one of several responses.
#'
#' ```r
#' shapviz::shapviz(x$values, X = x$data, baseline = x$baseline)
#' shapviz::shapviz(x$values[, , "yes"], X = x$data, baseline = x$baseline[["yes"]])
#' ```
#'
#' The second line needs at least two rows and two variables, or R drops the matrix to a vector. To include
#' interactions, add `S_inter = x$interactions`, or `S_inter = x$interactions[, , , "yes"]`.
#'
#' @param x,object A result of [forest_shap()].
#' @param type Which plot to draw. The default is a dependence plot if you give `variable` or `colour_by`, a waterfall
#'   if you give `row` or `x` has only one row, and otherwise a beeswarm.
#' @param row The row that a waterfall explains, by position or name. The default is the first.
#' @param variable The variable of a dependence plot, by name or position. The default is the most important.
#' @param class,response Which class to show, or which of several responses or competing risks, by name or position. The
#'   default is the second of two classes, and otherwise the first. With three or more classes, a waterfall shows the
#'   row's likeliest by default. If a class is named by a number, such as 1, that number means the class and not a
#'   position.
#' @param colour_by The variable that colours a dependence plot, by name or position, or `FALSE` for none.
#' @param n The largest number of variables to show, or in a dependence plot the largest number of a factor's levels. A
#'   waterfall joins the remaining variables into one bar, and a dependence plot joins the rarer levels into one swarm.
#' @param col Colours that run from low to high, or one for each level of an unordered `colour_by`. A waterfall uses the
#'   first and the last.
#' @param row.names,optional Ignored.
#' @param ... For `plot()`, arguments of [plot.default()], such as `main` or `xlim`, and the dots' `pch` and `cex`.
#' @return `plot()` invisibly gives a list with the names of the `variables` shown. A dependence plot adds the name of
#'   `colour_by`. A waterfall adds its `steps`, a data frame with each bar's `label` and its two ends, `from` and `to`.
#'
#'   `summary()` gives a list with the `baseline` and the data frame `variables`, which has the most important first:
#'   * `variable`: the name.
#'   * `importance`: the mean absolute SHAP value.
#'   * `min`, `max`: the lowest and the highest SHAP value.
#'   * `trend`: the rank correlation between the variable and its SHAP values. It is near 1 if higher values raise the
#'     prediction, near -1 if they lower it, and `NA` for three or more levels without an order.
#'
#'   `as.data.frame()` gives a data frame with a row for each SHAP value:
#'   * `row`, `variable`: the position of the row that is explained, and the predictor's name.
#'   * `class` or `response`, where there are several.
#'   * `shap`: the SHAP value.
#'   * `value`: the predictor as a number, for an axis. For a factor it is the position of the level.
#'   * `rank`: the predictor's rank, scaled from 0 to 1, so that one scale of colours serves all variables. It is `NA`
#'     for three or more levels without an order.
#'   * `label`: the predictor as text.
#' @examples
#' days <- subset(airquality, !is.na(Ozone))
#' fit <- gpu_forest(Ozone ~ ., days, trees = 100, seed = 1)
#' shap <- forest_shap(fit, days)
#' summary(shap)
#' plot(shap)
#' plot(shap, variable = "Temp")
#' plot(shap, row = 1)
#' head(as.data.frame(shap))
#'
#' flowers <- forest_shap(gpu_forest(Species ~ ., iris, trees = 100, seed = 1), iris)
#' plot(flowers, class = "virginica")
#' @export
plot.forest_shap <- function(x, type = c("beeswarm", "waterfall", "dependence"), row = NULL, variable = NULL,
                             class = NULL, response = NULL, colour_by = NULL, n = 15, col = NULL, ...) {
  check_shap(x, "x")
  rows <- nrow(x$values)
  if (rows == 0L) abort_input("`x` has no rows to plot.")
  type <- choose_shap_plot(if (!missing(type)) type, rows, list(row = row, variable = variable, colour_by = colour_by))
  n <- check_count(n, infinite = TRUE)
  if (type == "waterfall") row <- check_position(row %||% 1L, rownames(x$values), "row", rows)
  output <- choose_output(x, class, response, row)
  shap <- one_output(x, output)
  # Setting the margins also brings their size in inches up to date, after a change of `cex`.
  old <- graphics::par(mar = graphics::par("mar"))
  on.exit(graphics::par(old))
  invisible(switch(type,
    beeswarm = plot_beeswarm(shap, n, col, list(...)),
    waterfall = plot_waterfall(shap, row, rownames(x$values)[row], n, col, list(...)),
    dependence = {
      j <- check_position(variable %||% which.max(shap$importance), shap$names, "variable")
      plot_dependence(shap, j, choose_partner(colour_by, shap, j, x$interactions, output), n, col, list(...))
    }
  ))
}

choose_shap_plot <- function(type, rows, arguments) {
  implied <- c(row = "waterfall", variable = "dependence", colour_by = "dependence")[!vapply(arguments, is.null, NA)]
  type <- type %||% c(implied, if (rows == 1L) "waterfall" else "beeswarm")[[1L]]
  type <- check_choice(type, c("beeswarm", "waterfall", "dependence"), "type")
  stray <- implied[implied != type]
  if (length(stray) > 0L) {
    abort_input("`", names(stray)[[1L]], "` is for a ", stray[[1L]], " plot, not a ", type, " plot.")
  }
  type
}

plot_beeswarm <- function(shap, n, col, given) {
  shown <- utils::head(order(-shap$importance), n)
  columns <- lapply(shown, function(j) shap$data[[j]])
  labels <- shorten(shap$names[shown], 32L)
  for (i in which(vapply(columns, nlevels, 0L) == 2L)) {
    labels[i] <- name_and_value(shap$names[shown[i]], levels(columns[[i]])[2L])
  }
  colours <- lapply(columns, function(column) {
    replace(ramp_colours(scaled_ranks(column), col), has_no_order(column) & !is.na(column), unordered_colour)
  })
  key <- c(
    stats::setNames(ramp_colours(4:0 / 4, col), c("High", "", "", "", "Low")),
    if (any(vapply(columns, has_no_order, NA))) c("No order" = unordered_colour),
    if (any(vapply(columns, anyNA, NA))) c(Missing = missing_colour)
  )
  set_right_margin(key_width(key))
  draw_swarms(labels, lapply(shown, function(j) shap$values[, j]), colours, paste("SHAP value for", shap$label), given)
  draw_key(key, "Value of the variable")
  if (length(shown) < length(shap$names)) {
    add_caption(paste("The first", length(shown), "of", count_of(length(shap$names), "variable")))
  }
  list(variables = shap$names[shown])
}

plot_waterfall <- function(shap, row, row_name, n, col, given) {
  values <- shap$values[row, ]
  shown <- utils::head(order(-abs(values)), n)
  pooled <- length(values) - length(shown)
  labels <- name_and_value(shap$names[shown], vapply(shown, function(j) format_predictor(shap$data[[j]][row]), ""))
  labels <- c(labels, if (pooled > 0L) count_of(pooled, "other variable"))
  changes <- c(values[shown], if (pooled > 0L) sum(values[-shown]))
  path <- shap$baseline + cumsum(c(0, changes))
  steps <- data.frame(label = labels, from = utils::head(path, -1L), to = path[-1L])
  ends <- path[c(1L, length(path))]
  figures <- format_steps(ends, changes)
  colours <- ramp_colours(as.double(changes > 0), col)

  width <- max(graphics::strwidth(figures, "inches", 0.9))
  set_right_margin(width + 0.25)
  open_dot_chart(c("Baseline", labels, "Prediction"), range(path), shap$label, given)
  at <- rev(seq_along(figures))
  bars <- at[-c(1L, length(at))]
  graphics::segments(path, at[-length(at)], path, at[-1L], col = "grey50")
  graphics::rect(steps$from, bars - 0.32, steps$to, bars + 0.32, col = colours, border = colours)
  graphics::points(ends, range(at)[2:1], pch = 16L)
  graphics::text(beside_frame(width + 0.1), at, figures,
    adj = 1, xpd = NA, cex = min(0.9, row_inches() / graphics::par("csi")), col = c("black", colours, "black")
  )
  is_named <- !is.null(row_name) && !identical(row_name, as.character(row))
  add_caption(paste0("Row ", format_count(row), if (is_named) paste0(" (", quote_text(row_name), ")")))
  list(variables = shap$names[shown], steps = steps)
}

# The baseline, the changes and the prediction, to the same decimal place, so that the column can be added up.
format_steps <- function(ends, changes) {
  largest <- max(abs(changes))
  decimals <- if (largest > 0) max(0, 2 - floor(log10(largest))) else 3
  figures <- format(round(c(ends[1L], abs(changes), ends[2L]), decimals), digits = 15L, trim = TRUE, scientific = 3L)
  paste0(c("", c("-", "", "+")[sign(changes) + 2], ""), figures)
}
