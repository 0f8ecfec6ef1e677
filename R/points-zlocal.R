#' Summarise values over each point's neighbours
#'
#' `zlocal()` computes a mean, sum, spread or vote of some `values` over the neighbours of each point. The neighbours
#' are either the `k` nearest or all those within `radius`. Use it to smooth a measurement, to interpolate it to the new
#' points in `query`, or to classify a point by the vote of its neighbours.
#'
#' It finds the same neighbours as [zknn()] and [zradius()], but never holds the whole list of them, so the memory that
#' it needs does not grow with the radius.
#'
#' @section Statistics and weights:
#' Each neighbour has a weight that depends on its distance `d` and on the `kernel`:
#'
#' * `"flat"` gives every neighbour the weight 1.
#' * `"inverse"` gives `d^-power`. If any neighbours are at distance 0, each of those has the weight 1 and the others
#'   have 0.
#' * `"gaussian"` gives `exp(-d^2 / (2 * bandwidth^2))`.
#'
#' For neighbours with the weights `w` and the values `v`, the statistics are:
#'
#' | `stat` | Result | If there is no neighbour |
#' |---|---|---|
#' | `"mean"` | `sum(w * v) / sum(w)` | `NA` |
#' | `"sum"` | `sum(w * v)` | 0 |
#' | `"sd"` | `sqrt(sum(w * (v - mean)^2) / sum(w))` | `NA` |
#' | `"min"`, `"max"` | The extremes of `v`, whatever the weights | `NA` |
#' | `"mode"` | The level with the most weight, or the first such level if several tie | `NA` |
#'
#' If a neighbour's value is missing, the statistic is `NA`. The exception is a neighbour of weight 0, which does not
#' affect the statistics that use weights. To pass over the points whose values are missing, leave their rows out of `x`
#' and `values`, and give all the rows as `query`.
#'
#' @section Precision and time:
#' Sums are added up as integers and rounded once, so the result is `identical()` on every device, for any number of
#' threads and under any limit on memory. A term counts exactly if it is at least `2^-32` times the largest in its
#' neighbourhood, and a smaller one is out by less than `2^-84` times the largest. Weights are held with a far wider
#' range than doubles have, so a Gaussian weight becomes 0 only beyond 19,000 bandwidths.
#'
#' With `k`, all the columns of `values` share each search, while with `radius` each column takes its own. `"sd"` takes
#' a second search. `"mode"` takes one search for every 8 levels that occur in the most varied neighbourhood.
#'
#' @inheritParams zknn
#' @param values The values to summarise: a vector, matrix or data frame with a row for each row of `x`. Numbers can
#'   have every `stat` but `"mode"`, factors and text can have only `"mode"`, and logical values can have any.
#' @param k,radius Give one of these: the number of neighbours, or their greatest distance. `radius` may be one length,
#'   or one for each point or query.
#' @param stat The statistics to compute: one or more of `"mean"`, `"sum"`, `"min"`, `"max"`, `"sd"` and `"mode"`.
#' @param kernel How a neighbour's weight falls with its distance: see "Statistics and weights".
#' @param power For `kernel = "inverse"`, the power of the distance, from 0 to 1,000.
#' @param bandwidth For `kernel = "gaussian"`, the standard deviation of the kernel, as a length. It has no default.
#' @param self Whether each point counts among its own neighbours, and so as one of the `k`. `FALSE` leaves out only the
#'   point's own row, and not other rows at the same place. It is ignored if there is a `query`.
#'
#' @return A data frame with a row for each point or query, under the same row name. The column `n` is the number of
#'   neighbours. Then comes a column for each column of `values` and each `stat`, with a name such as `depth_mean`. If
#'   `values` is a vector, the names are `value_mean` and so on.
#'
#' @seealso [zcount()] if you need only the number of neighbours, and [zshape()] for the shape that they form.
#' @examples
#' # The depth and magnitude of the ten nearest other earthquakes
#' places <- quakes[c("long", "lat")]
#' near <- zlocal(places, quakes[c("depth", "mag")], k = 10, stat = c("mean", "sd"), lonlat = TRUE)
#' head(near)
#'
#' # Inverse-distance interpolation to a grid
#' grid <- expand.grid(long = 178:182, lat = -22:-18)
#' depth <- zlocal(places, quakes$depth, grid, k = 8, kernel = "inverse", lonlat = TRUE)
#' head(cbind(grid, depth))
#'
#' # Each flower's species, by the vote of five others
#' votes <- zlocal(iris[1:4], iris["Species"], k = 5, stat = "mode")
#' table(votes$Species_mode, iris$Species)
#' @export
zlocal <- function(x, values, query = NULL, ..., k = NULL, radius = NULL, stat = "mean",
                   kernel = c("flat", "inverse", "gaussian"), power = 2, bandwidth = NULL, self = FALSE, by = NULL,
                   coords = NULL, period = NULL, cell = NULL, lonlat = NULL,
                   metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                   device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                   progress = interactive()) {
  check_dots(...)
  if (missing(values)) abort_input("`values` is missing, and has no default.")
  if (is.null(k) == is.null(radius)) abort_input("Give either `k` or `radius`, by name.")
  stat <- check_stats(stat)
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, query, coords, period, lonlat, metric, na, by = by, cell = cell)
  self <- check_flag(self, "self") && is.null(sets$query)
  kernel <- local_kernel(kernel, power, !missing(power), bandwidth, sets$x)
  if (is.null(k)) {
    radius <- radius_of_queries(radius, sets)
  } else {
    k <- check_count(k, "k")
    check_enough_points(sets, k, self)
  }
  values <- local_values(values, stat, sets$x)
  found <- with_named_rows(sets, native(cpp_local(
    sets$x, sets$query, lapply(values, `[[`, "cells"), setdiff(stat, "mode"), k_within_groups(k %||% 0L, sets$x),
    radius %||% Inf, self, kernel, run
  )))
  columns <- c(found["n"], local_columns(found$columns, values, stat))
  new_result(
    lapply(columns, pad_omitted, sets$query %||% sets$x), "zlocal",
    search = describe_search(sets), k = k, radius = if (length(radius) == 1L) radius, kernel = kernel$name,
    .labels = sets$labels
  )
}

check_stats <- function(stat) {
  if (!is.character(stat) || length(stat) == 0L) abort_argument("stat", "the names of one or more figures", stat)
  choices <- c("mean", "sum", "min", "max", "sd", "mode")
  unique(vapply(stat, check_choice, "", choices, "stat", USE.NAMES = FALSE))
}

# The kernel as the library takes it. `code` counts as Weighting::Kernel does.
local_kernel <- function(kernel, power, has_power, bandwidth, points) {
  kernels <- c("flat", "inverse", "gaussian")
  kernel <- check_choice(kernel, kernels, "kernel")
  if (has_power && kernel != "inverse") abort_input("`power` applies only to `kernel = \"inverse\"`.")
  if (kernel == "gaussian") {
    if (is.null(bandwidth)) abort_input("`kernel = \"gaussian\"` needs a `bandwidth`.")
    bandwidth <- length_among(check_length(bandwidth, "bandwidth"), points, "bandwidth")
    if (bandwidth %in% c(0, Inf)) abort_argument("bandwidth", "a finite length above 0", bandwidth)
  } else if (!is.null(bandwidth)) {
    abort_input("`bandwidth` applies only to `kernel = \"gaussian\"`.")
  }
  list(
    name = kernel, code = match(kernel, kernels) - 1L, power = check_number(power, "power", max = 1000),
    bandwidth = bandwidth %||% 1
  )
}

# One radius, or one for each query that was not omitted.
radius_of_queries <- function(radius, sets) {
  queries <- sets$query %||% sets$x
  if (missing(radius) || length(radius) == 1L) {
    return(length_among(check_length(radius, "radius"), sets$x, "radius"))
  }
  if (length(radius) != queries$n) {
    abort_input(
      "`radius` must be one length, or one for each of the ", count_of(queries$n, "query point"), ", not ",
      format_count(length(radius)), "."
    )
  }
  length_among(check_lengths(without_omitted(radius, queries), "radius"), sets$x, "radius")
}

# For each reducer that the library is to run: the column's `name`, and its `cells` as doubles, or as codes with the
# `levels` that they stand for.
local_values <- function(values, stat, points) {
  values <- without_geometry(values, "values")
  table <- if (is.list(values) && !is.object(values)) values else as_value_table(values)
  which <- seq_len(count_columns(table))
  if (length(which) == 0L) abort_input("`values` has no columns.")
  names <- usable_names(table) %||% paste0("value", if (length(which) > 1L) which)
  parts <- do.call(c, lapply(which, function(j) {
    what <- if (identical(names, "value")) "`values`" else paste0("In `values`, ", describe_column(table, j))
    if (NCOL(get_column(table, j)) != 1L) abort_input(what, " is a table of its own: give each value a column.")
    column <- per_point(read_column(get_column(table, j), what), points, "values")
    lapply(local_parts(column, stat, what), c, name = names[[j]])
  }))
  votes <- vapply(parts, function(part) is.integer(part$cells), NA)
  if ("mode" %in% stat && !any(votes)) abort_input("\"mode\" needs a factor, text or logical values in `values`.")
  if (any(stat != "mode") && all(votes)) abort_input("\"", setdiff(stat, "mode")[[1L]], "\" needs numbers in `values`.")
  parts
}

as_value_table <- function(values) {
  if (!is.data.frame(values) && is.null(dim(values))) list(values) else as_column_table(values, "values")
}

local_parts <- function(column, stat, what) {
  kind <- column_kind(column)
  is_category <- kind %in% c("factor", "ordered")
  if (is_category && !"mode" %in% stat) {
    abort_input(what, " holds categories, which have no ", stat[[1L]], ". Use `stat = \"mode\"`.")
  }
  if (kind == "numeric" && identical(stat, "mode")) {
    abort_input(what, " holds numbers, and \"mode\" needs categories. Make it a factor.")
  }
  numbers <- if (!is_category && (kind != "logical" || any(stat != "mode"))) {
    list(cells = if (kind == "logical") as.double(column) else as_double_cells(column, what, NULL))
  }
  Filter(length, list(numbers, if (kind != "numeric" && "mode" %in% stat) as_codes(column)))
}

as_codes <- function(column) {
  if (is.factor(column)) {
    levels <- structure(seq_len(nlevels(column)), levels = own(levels(column)), class = oldClass(column))
    return(list(cells = as.integer(column), levels = levels))
  }
  # Ties go to the first level, which must not depend on the locale.
  levels <- sort(unique(if (is.character(column)) enc2utf8(as.vector(column)) else as.vector(column)), method = "radix")
  list(cells = match(column, levels), levels = levels)
}

# The library's results under their names, by column of `values` and then in the order of `stat`.
local_columns <- function(found, values, stat) {
  names <- vapply(values, `[[`, "", "name")
  columns <- do.call(c, Map(found, values, f = function(figures, part) {
    if (is.integer(part$cells)) figures$mode <- part$levels[figures$mode]
    stats::setNames(figures, paste0(part$name, "_", names(figures)))
  }))
  columns[intersect(paste0(rep(names, each = length(stat)), "_", stat), names(columns))]
}

#' @rdname plot.zfof
#' @param column The name of the column to show. By default the first after `n`.
#' @export
plot.zlocal <- function(x, column = NULL, col = NULL, ...) {
  own <- result_info(x, "zlocal", "x")$own
  column <- check_choice(column %||% own[[2L]], own, "column")
  values <- x[[column]]
  if (is.numeric(values)) {
    plot_histogram(values, column, col, list(...))
  } else {
    counts <- table(values, useNA = if (all(is.na(values))) "always" else "no")
    at <- seq_along(counts)
    plot_bins(at - 0.5, at + 0.5, c(counts), list(xlab = column, ylab = "Points", xaxt = "n"), col, list(...))
    graphics::axis(1L, at, names(counts))
  }
  invisible(x)
}

describe_result.zlocal <- function(result, info) {
  what <- c(flat = "Figures", inverse = "Inverse-distance figures", gaussian = "Gaussian-weighted figures")
  neighbours <- if (!is.null(info[["k"]])) {
    count_of(info$k, "nearest neighbour")
  } else {
    paste("the neighbours within", describe_radius(info))
  }
  paste(what[[info$kernel]], "over", neighbours, "of", describe_queries(info$search))
}

summarise_result.zlocal <- function(result, info) {
  columns <- .subset(result, setdiff(info$own, "n"))
  is_number <- vapply(columns, is.double, NA)
  figures <- c(
    list(neighbours = spread_of(result$n), isolated = sum(result$n == 0L, na.rm = TRUE)),
    lapply(columns[is_number], spread_of), lapply(columns[!is_number], table, dnn = NULL)
  )
  commonest <- function(name) {
    counts <- figures[[name]]
    if (sum(counts) > 0L) paste0(name, ": most often ", names(which.max(counts)), " (", format_count(max(counts)), ")")
  }
  new_summary(figures, result, c(
    if (is.null(info[["k"]])) spread_line("Neighbours each", figures$neighbours),
    if (figures$isolated > 0L) paste("Without a neighbour:", format_count(figures$isolated)),
    unlist(lapply(names(columns), function(name) {
      if (is_number[[name]]) spread_line(name, figures[[name]]) else commonest(name)
    }))
  ))
}
