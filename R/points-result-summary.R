# Each summary is a list of figures for programs, which carries the lines that it prints as.

new_summary <- function(figures, result, lines) {
  structure(figures, lines = c(headline(result), lines), class = "summary.zforest_result")
}

#' @export
print.summary.zforest_result <- function(x, ...) {
  writeLines(strwrap(attr(x, "lines"), exdent = 2L))
  invisible(x)
}

#' @rdname zforest_result
#' @export
summary.zforest_result <- function(object, ...) {
  if (!is_intact(object) || has_broken_seal(object)) {
    return(summary(plain_frame(object), ...))
  }
  summarise_result(object, attr(object, "zforest"))
}

summarise_result <- function(result, info) UseMethod("summarise_result")

spread_of <- function(values) {
  spread <- stats::quantile(values, c(0, 0.25, 0.5, 0.75, 1), na.rm = TRUE, names = FALSE)
  stats::setNames(spread, c("min", "q1", "median", "q3", "max"))
}

spread_line <- function(label, spread) {
  if (!anyNA(spread)) {
    text <- vapply(spread, format_length, "")
    sprintf(
      "%s: %s to %s, median %s (quartiles %s and %s)",
      label, text[1L], text[5L], text[3L], text[2L], text[4L]
    )
  }
}

# Which pairs are of a point with itself, rather than with one of its images.
is_itself <- function(pairs) pairs$from == pairs$to & pairs$dist == 0

# The number of neighbours of each query that was not omitted, in no particular order.
neighbour_counts <- function(result, search) {
  counts <- if (is.matrix(result$to)) {
    rowSums(!is.na(result$to))
  } else if (isTRUE(attr(result, "zforest")[["half"]])) {
    tabulate(c(result$from, result$to[!is_itself(result)]), search$points)
  } else {
    tabulate(result$from - rows_before(attr(result, "zforest")[["across"]]), search$queries %||% search$points)
  }
  counts[!seq_along(counts) %in% utils::head(which(counts == 0L), search$omitted)]
}

summarise_result.zknn <- function(result, info) {
  counts <- neighbour_counts(result, info$search)
  figures <- list(
    pairs = as.double(if (is.matrix(result$to)) sum(counts) else nrow(result)),
    neighbours = spread_of(counts), isolated = sum(counts == 0L),
    dist = spread_of(result$dist)
  )
  new_summary(figures, result, c(
    count_of(figures$pairs, "pair"),
    if (!all(counts == (info$k %||% -1L))) spread_line("Neighbours each", figures$neighbours),
    if (figures$isolated > 0L) paste("Without a neighbour:", format_count(figures$isolated)),
    spread_line("Distance", figures$dist)
  ))
}

summarise_result.zradius <- summarise_result.zknn

# Largest first. A rank sees only some groups, and gives their whole sizes. Weights count too.
group_sizes <- function(result) {
  info <- attr(result, "zforest")
  if (is.null(info[["across"]] %||% info[["weights"]])) {
    return(tabulate(result$group, max(0L, result$group, na.rm = TRUE)))
  }
  sort(result$size[!is.na(result$group) & !duplicated(result$group)], decreasing = TRUE)
}

# The number of points that the rows marked `chosen` stand for. An omitted row may be marked NA.
count_weighted <- function(chosen, info) {
  if (is.null(info[["weights"]])) sum(chosen, na.rm = TRUE) else sum(info$weights[without_omitted(chosen, info$points)])
}

summarise_result.zfof <- function(result, info) {
  sizes <- group_sizes(result)
  n <- if (is.null(info[["weights"]])) count_rows(info$points$columns) else sum(info$weights)
  figures <- list(
    points = n, groups = length(sizes), ungrouped = n - count_weighted(!is.na(result$group), info),
    largest = max(0L, sizes), sizes = spread_of(sizes)
  )
  all_points <- info$across$points %||% n
  figures$swallowed <- all_points > 2L && figures$largest > all_points / 2
  is_dbscan <- inherits(result, "zdbscan")
  figures$core <- if (is_dbscan) count_weighted(result$core, info)
  new_summary(figures, result, c(
    size_lines(sizes),
    if (is_dbscan) {
      sprintf(
        "Points: %s core, %s border, %s noise", format_count(figures$core),
        format_count(sum(sizes) - figures$core), format_count(figures$ungrouped)
      )
    } else if (info$min_size > 1L) {
      paste(count_of(figures$ungrouped, "point"), "in groups of under", format_count(info$min_size))
    },
    if (figures$swallowed) {
      paste0(
        "The largest group has swallowed ", format_share(figures$largest / all_points), " of the points. ",
        "If that is not what you expect, try a shorter length: `fof_sweep()` shows where groups merge."
      )
    }
  ))
}

summarise_result.zdbscan <- summarise_result.zfof

size_lines <- function(sizes) {
  singles <- sum(sizes == 1L)
  c(
    paste0(
      count_of(length(sizes), "group"),
      if (singles > 0L) paste0(", ", format_count(singles), " of them single points")
    ),
    if (length(sizes) > 0L) {
      paste("Largest sizes:", paste(format_count(utils::head(sizes, 5L)), collapse = "; "))
    }
  )
}

summarise_result.fof_groups <- function(result, info) {
  figures <- list(
    groups = nrow(result), points = sum(result$size), sizes = spread_of(result$size),
    mass = spread_of(result$mass), r_rms = spread_of(result$r_rms[result$size > 1L])
  )
  new_summary(figures, result, c(
    size_lines(result$size),
    spread_line("Mass", figures$mass),
    spread_line("Radius (r_rms), single points apart", figures$r_rms)
  ))
}

summarise_result.zmst <- function(result, info) {
  figures <- list(edges = nrow(result), length = sum(result$dist), dist = spread_of(result$dist))
  new_summary(figures, result, c(
    paste(count_of(figures$edges, "edge"), "of total length", format_length(figures$length)),
    spread_line("Edge length", figures$dist)
  ))
}

summarise_result.fof_sweep <- function(result, info) {
  swallowing <- result$link_length[result$largest > info$n / 2]
  figures <- list(
    groups = spread_of(result$groups), largest = spread_of(result$largest),
    swallowed_at = if (length(swallowing) > 0L) min(swallowing) else NA_real_
  )
  new_summary(figures, result, c(
    spread_line("Groups", figures$groups),
    spread_line("Largest group", figures$largest),
    if (length(swallowing) > 0L) {
      paste("One group holds most points from length", format_length(figures$swallowed_at))
    } else {
      "No group holds most points at these lengths"
    }
  ))
}

summarise_result.pair_counts <- function(result, info) {
  figures <- list(bins = nrow(result), pairs = sum(result$pairs))
  if (has_pair_weights(result)) figures$weight <- sum(result$weight)
  span <- function(prefix = "") {
    edges <- .subset(result, paste0(prefix, c("lower", "upper")))
    paste("from", format_length(min(edges[[1L]])), "to", format_length(max(edges[[2L]])))
  }
  second <- second_binning(result)
  new_summary(figures, result, c(
    paste0(
      count_of(figures$pairs, "pair"), " in ", count_of(figures$bins, "bin"), " ", span(),
      if (!is.null(second)) paste(", with", second, span(paste0(second, "_")))
    ),
    if (has_pair_weights(result)) paste("Their weight is", format_length(figures$weight))
  ))
}
