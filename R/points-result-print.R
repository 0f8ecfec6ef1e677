#' Print and summarise spatial results
#'
#' `print()` shows what was computed and the first rows, in one screen. `summary()` gives the
#' figures that tell whether the parameters were well chosen: for groups, it points out one that has
#' swallowed most points.
#'
#' Results are data frames, and work with `[`, `cbind()`, `merge()`, dplyr and data.table. Columns
#' can be added to one. Once its rows are subset or reordered, or its own columns are changed, it is
#' a plain data frame; [as.data.frame()] makes it one at any time, as a copy that data.table may sort.
#'
#' @param x,object A result of [zknn()], [zradius()], [pair_counts()], [zfof()], [zdbscan()],
#'   [zlocal()], [shared_neighbours()], [fof_groups()], [zmst()] or [fof_sweep()].
#' @param n The number of rows to show. By default all of up to 20, and otherwise 10.
#' @param ... Passed to [print.data.frame()], or ignored.
#' @return `print()` returns `x` invisibly. `summary()` returns a list of named figures, which
#'   prints as a few lines.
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
  length <- format_length(info$link_length %||% info$radius %||% NA)
  what <- switch(class(x)[1L],
    zknn = paste(count_of(info$k, "nearest neighbour"), "of", describe_queries(info$search)),
    zradius = paste("Neighbours within", length, "of", describe_queries(info$search)),
    shared_neighbours = paste(
      "Overlaps of the", count_of(info$k, "nearest neighbour"), "of", describe_queries(info$search)
    ),
    zlocal = describe_neighbourhoods(info),
    pair_counts = paste("Pair counts of", describe_queries(info$search, "point")),
    zfof = paste0(
      "Friends-of-friends groups of ", describe_points(info$points), ", linked within ", length
    ),
    zdbscan = paste0(
      "DBSCAN groups of ", describe_points(info$points), ", with ",
      count_of(info$min_points, "point"), " within ", length
    ),
    fof_groups = paste("A catalogue of", count_of(nrow(x), "group"), info$space),
    zmst = paste("The minimum spanning tree of", describe_points(info$points)),
    fof_sweep = paste("Groups by linking length of", count_of(info$n, "point"), info$space),
    "A spatial result"
  )
  paste0(what, describe_place(info[["across"]]))
}

describe_queries <- function(search, noun = "query point") {
  queries <- if (!is.null(search$queries)) paste(count_of(search$queries - search$omitted, noun), "among ")
  omitted <- if (search$omitted > 0L) paste0(" (", count_of(search$omitted, "row"), " omitted)")
  points <- search$points - if (is.null(queries)) search$omitted else 0L
  paste0(queries, count_of(points, "point"), " ", search$space, omitted)
}
