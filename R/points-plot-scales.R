# The axes that suit some values: linear or logarithmic, and how far they reach. `given` holds the user's arguments of
# plot.default(), which always win.

# Whether `axis`, "x" or "y", is logarithmic. Limits that reach 0 ask for a linear one.
is_log_axis <- function(axis, given, suits) {
  if (!is.null(given[["log"]])) {
    return(grepl(axis, given[["log"]], fixed = TRUE))
  }
  all(given[[paste0(axis, "lim")]] > 0) && suits
}

positive <- function(values) values[is.finite(values) & values > 0]

# On a linear axis, nine in ten of the positive values would lie in its lowest tenth, or half in its lowest fiftieth.
is_skewed <- function(values) {
  values <- positive(values)
  length(values) > 2L && any(stats::quantile(values, c(0.9, 0.5), names = FALSE) < max(values) / c(10, 50))
}

# Whether lengths that the user chose are much more evenly spaced in their logarithms, as 1, 2, 5, 10 are.
is_log_spaced <- function(lengths) {
  lengths <- sort(unique(positive(lengths)))
  unevenness <- function(at) stats::sd(diff(at)) / mean(diff(at))
  length(lengths) > 2L && max(lengths) > 3 * min(lengths) &&
    (isTRUE(unevenness(log(lengths)) < unevenness(lengths) / 2) || is_skewed(lengths))
}

axis_range <- function(values, is_log) finite_range(if (is_log) positive(values) else values, c(1, 10))

# The range of `values`, without the few far ones that would squeeze all others into a third of it.
bulk_range <- function(values) {
  values <- values[is.finite(values)]
  whole <- finite_range(values)
  if (length(values) == 0L) {
    return(whole)
  }
  bulk <- stats::quantile(values, c(0.005, 0.995), names = FALSE, type = 1L)
  bulk <- pmin(pmax(bulk + c(-0.1, 0.1) * diff(bulk), whole[1L]), whole[2L])
  if (isTRUE(diff(bulk) > 0 && diff(bulk) < diff(whole) / 3)) bulk else whole
}

# Starts a plot with the axes that `is_log` says. Counts, which are on the sides `counts`, and the ticks of a
# logarithmic axis read better as 10,000 than as 1e+04.
open_scaled <- function(xlim, ylim, defaults, given, is_log, counts = integer()) {
  styles <- c("xaxt", "yaxt")
  is_ours <- (is_log | 1:2 %in% counts) & !styles %in% names(c(defaults, given)) & !isFALSE(given[["axes"]])
  defaults[styles[is_ours]] <- "n"
  open_plot(xlim, ylim, c(defaults, log = paste(c("x", "y")[is_log], collapse = ""), las = 0L), given)
  looks <- given[intersect(names(given), c("las", "cex.axis", "col.axis", "font.axis"))]
  add_count_axes(intersect(which(is_ours), counts), looks)
  for (side in setdiff(which(is_ours), counts)) {
    at <- graphics::axTicks(side)
    do.call(graphics::axis, c(list(side, at, vapply(at, format_length, "")), looks))
  }
}

add_count_axes <- function(sides, looks = list()) {
  for (side in sides) {
    at <- graphics::axTicks(side)
    at <- at[at == round(at)]
    if (length(at) > 0L) do.call(graphics::axis, c(list(side, at, format_count(at)), looks))
  }
}

# What a plot leaves out, for its caption, or NULL.
not_shown <- function(count, noun, where) if (count > 0) paste(count_of(count, noun), where)
