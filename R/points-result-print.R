#' Print and summarise spatial results
#'
#' `print()` says what was computed, and shows the first rows of the result. `summary()` gives the figures that help you
#' judge whether the arguments were well chosen. For clusters, for example, it points out if one group has swallowed
#' most of the points.
#'
#' The results of the spatial functions are data frames, and work with `[`, `cbind()`, `merge()`, dplyr and data.table.
#' Each also remembers how it was made, which functions such as [fof_groups()] and `predict()` rely on. You can add
#' columns to a result without losing that. But if you subset or reorder its rows, or change its own columns, you get a
#' plain data frame that those functions do not accept. [as.data.frame()] also gives a plain data frame, as a copy that
#' data.table can safely sort in place.
#'
#' A data frame with a row for each point or query takes their row names, provided that those are text, distinct and not
#' missing.
#'
#' @param x,object A result of [zknn()], [zradius()], [pair_counts()], [zfof()], [zdbscan()], [zhdbscan()],
#'   [zlocal()], [zshape()], [zfield()], [shared_neighbours()], [fof_groups()], [zmst()] or [fof_sweep()].
#' @param n The number of rows to show. By default a result of up to 20 rows is shown whole, and a longer one shows its
#'   first 10.
#' @param ... `print()` passes these to [print.data.frame()]. `summary()` ignores them.
#' @return `print()` returns `x` invisibly. `summary()` returns a named list of figures, which prints as a few lines of
#'   text.
#' @seealso [plot()][plot.zfof] for the pictures of these results.
#' @examples
#' groups <- zfof(faithful, 1.5)
#' print(groups, n = 3)
#' summary(groups)
#' summary(groups)$largest
#' @name zforest_result
#' @export
print.zforest_result <- function(x, n = NULL, ...) {
  n <- check_number(n %||% if (nrow(x) <= 20L) 20L else 10L, "n", infinite = TRUE)
  shown <- x[seq_len(min(n, nrow(x))), , drop = FALSE]
  if (is_intact(x)) {
    writeLines(strwrap(headline(x), exdent = 2L))
  }
  hidden <- if (nrow(x) > nrow(shown)) count_of(nrow(x) - nrow(shown), "more row")
  if (is.matrix(shown[["to"]]) && ncol(shown$to) > 3L) {
    hidden <- c(hidden, paste(count_of(ncol(shown$to) - 3L, "more column"), "in `to` and `dist`"))
    shown[c("to", "dist")] <- lapply(shown[c("to", "dist")], function(m) m[, 1:3, drop = FALSE])
  }
  if (inherits(x, "fof_groups") && ncol(shown) > 40L) {
    hidden <- c(hidden, count_of(ncol(shown) - 8L, "more column"))
    shown <- shown[1:8]
  }
  print_rows(shown, ...)
  if (length(hidden) > 0L) {
    writeLines(paste("... and", paste(hidden, collapse = ", and ")))
  }
  invisible(x)
}

print_rows <- function(rows, ..., digits = max(3L, getOption("digits") - 2L)) {
  print(rows, digits = digits, ...)
}

# One sentence on what a result holds. It reads no column, so printing is quick at any size.
headline <- function(x) {
  info <- attr(x, "zforest")
  paste0(describe_result(x, info), describe_place(info[["across"]]))
}

# Each class of result has a method of this, and of summarise_result().
describe_result <- function(result, info) UseMethod("describe_result")

describe_result.default <- function(result, info) "A spatial result"

describe_result.zknn <- function(result, info) {
  paste(count_of(info$k, "nearest neighbour"), "of", describe_queries(info$search))
}

describe_result.zradius <- function(result, info) {
  paste0(
    "Neighbours within ", describe_radius(info), " of ", describe_queries(info$search),
    if (isTRUE(info[["all_images"]])) ", at all images", if (isTRUE(info[["half"]])) ", each pair once"
  )
}

describe_result.shared_neighbours <- function(result, info) {
  paste("Overlaps of the", count_of(info$k, "nearest neighbour"), "of", describe_queries(info$search))
}

describe_result.pair_counts <- function(result, info) {
  second <- second_binning(result)
  paste0(
    if (has_pair_weights(result)) "Weighted pair" else "Pair", " counts of ", describe_queries(info$search, "point"),
    if (!is.null(second)) describe_sight(second, info$sight)
  )
}

describe_result.zfof <- function(result, info) {
  paste0(
    "Friends-of-friends groups of ", describe_points(info$points), ", linked within ", format_length(info$link_length),
    describe_by(info$points)
  )
}

describe_result.zdbscan <- function(result, info) {
  paste0(
    "DBSCAN groups of ", describe_points(info$points), describe_weights(info[["weights"]]), ", with ",
    count_of(info$min_points, "point"), " within ", format_length(info$link_length), describe_by(info$points)
  )
}

describe_result.fof_groups <- function(result, info) {
  paste("A catalogue of", count_of(nrow(result), "group"), info$space)
}

describe_result.zmst <- function(result, info) {
  paste("The minimum spanning tree of", describe_points(info$points))
}

describe_result.fof_sweep <- function(result, info) {
  paste("Groups by linking length of", count_of(info$n, "point"), info$space)
}

describe_radius <- function(info) if (is.null(info[["radius"]])) "the radii" else format_length(info$radius)

describe_queries <- function(search, noun = "query point") {
  queries <- if (!is.null(search$queries)) paste(count_of(search$queries - search$omitted, noun), "among ")
  omitted <- if (search$omitted > 0L) paste0(" (", count_of(search$omitted, "row"), " omitted)")
  points <- search$points - if (is.null(queries)) search$omitted else 0L
  paste0(queries, count_of(points, "point"), " ", search$space, omitted, search[["by"]])
}
