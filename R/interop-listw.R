#' Spatial weights for spdep
#'
#' `as_listw()` turns a list of neighbours into the spatial weights, of class `listw`, that spdep's tests and spatial
#' regressions take. The weights can be equal, or can fall with distance. The result is the same as that of
#' `spdep::nb2listw()` on [as_nb()] and the matching distances, and is much quicker to make.
#'
#' Use it rather than splitting a result's `dist` column into weights yourself. A search sorts each point's neighbours
#' by distance, whereas spdep sorts them by row, so such weights would be attached to the wrong neighbours.
#'
#' A point that has no neighbour, or whose row was omitted, keeps its place in the list and has no weights. spdep's
#' functions may then ask for `zero.policy = TRUE`.
#'
#' @inheritParams as_nb
#' @param weight A function that takes a vector of distances and returns their weights, which must be finite and not
#'   negative. For a result of [shared_neighbours()] it is given the shares instead. By default every neighbour has the
#'   weight 1.
#' @param style How the weights are then scaled, as in `spdep::nb2listw()`:
#'   * `"W"` makes the weights of each point add up to 1.
#'   * `"B"` leaves them as they are.
#'   * `"C"` makes all the weights add up to the number of points that have neighbours.
#'   * `"U"` makes all the weights add up to 1.
#'   * `"S"` is spdep's scaling that stabilises the variance.
#'   * `"minmax"` divides them by the largest row sum or the largest column sum, whichever is smaller.
#' @param n The number of points. Give it if `result` is a plain data frame.
#' @return A list of class `listw`, whose `neighbours` and `weights` each have an entry for every point. Its `region.id`
#'   is the row names of the points if those are distinct, and otherwise their row numbers.
#' @seealso `vignette("places")` for a worked example.
#' @examples
#' centres <- data.frame(lon = state.center$x, lat = state.center$y, row.names = state.name)
#' weights <- as_listw(zknn(centres, k = 4, lonlat = TRUE), weight = function(metres) 1 / metres)
#'
#' if (requireNamespace("spdep", quietly = TRUE)) {
#'   spdep::moran.test(state.x77[, "Illiteracy"], weights)
#' }
#' @export
as_listw <- function(result, weight = NULL, style = "W", n = NULL) {
  if (!is.null(weight) && !is.function(weight)) abort_argument("weight", "a function of distance, or NULL", weight)
  style <- check_choice(style, c("W", "B", "C", "U", "S", "minmax"), "style")
  links <- sorted_links(result, n)
  if (length(links$from) == 0L) abort_input("No point has a neighbour, so there are no weights: search further.")
  require_memory(220 * links$n + 56 * length(links$from), "Weights have an entry for every point, linked or not.")
  given <- if (is.null(weight)) rep(1, length(links$from)) else link_weights(weight, links)
  by_point <- function(weights, ...) split_by_number(weights, links$from, links$n, ...)
  scaled <- scale_weights(given, links, style)
  # spdep and spatialreg read from these attributes whether the weights are similar to a symmetric matrix.
  weights <- structure(by_point(scaled$weights, none = NULL), mode = if (is.null(weight)) "binary" else "general")
  if (!is.null(weight)) {
    asymmetry <- if (is.null(links$back)) Inf else max(abs(given - given[links$back]))
    weights <- structure(weights, glist = by_point(given), glistsym = structure(asymmetry == 0, d = asymmetry))
  }
  attr(weights, style) <- TRUE
  attr(weights, "comp") <- scaled$parts
  labels <- links$labels
  ids <- if (is.null(labels) || anyNA(labels) || anyDuplicated(labels)) as.character(seq_len(links$n)) else own(labels)
  structure(
    list(style = style, neighbours = new_nb(links, ids, match.call()), weights = weights),
    class = c("listw", "nb"), region.id = ids, call = match.call(), zero.policy = any(lengths(weights) == 0L)
  )
}

link_weights <- function(weight, links) {
  weights <- plain_column(weight(links$dist))
  if (!column_kind(weights) %in% c("numeric", "logical") || length(weights) != length(links$dist)) {
    abort_input(
      "`weight` must return a number for each of the ", count_of(length(links$dist), "pair"), " that it is given, not ",
      describe_value(weights), "."
    )
  }
  weights <- as.double(without_unit(weights))
  bad <- match(TRUE, !is.finite(weights) | weights < 0)
  if (!is.na(bad)) {
    from <- links$from[bad]
    to <- links$to[bad]
    cause <- if (from == to) {
      " Search without `self`."
    } else if (isTRUE(links$dist[bad] == 0) && links$measure == "dist") {
      " They are at the same place: remove duplicates, or use a weight such as `function(d) 1 / (d + 1)`."
    }
    abort_input(
      "`weight` must be finite and not negative, but is ", weights[bad], " for rows ", from, " and ", to, ", at ",
      if (links$measure == "dist") "distance " else "share ", format_length(links$dist[bad]), ".", cause
    )
  }
  if (max(weights) == 0) abort_input("`weight` is 0 for every pair. Is it in the unit of the distances?")
  weights
}

# The `weights` in a `style`, and the `parts` of the scaling that spdep keeps.
scale_weights <- function(weights, links, style) {
  sums_by <- function(values, rows) vapply(split_by_number(values, rows, links$n), sum, 0)
  over_own <- function(sizes) weights / replace(sizes, sizes == 0, 1)[links$from]
  linked <- sum(tabulate(links$from, links$n) > 0L)
  switch(style,
    W = {
      sums <- sums_by(weights, links$from)
      list(weights = over_own(sums), parts = list(d = sums))
    },
    B = list(weights = weights),
    C = list(weights = weights / sum(weights) * linked),
    U = list(weights = weights / sum(weights)),
    S = {
      norms <- sqrt(sums_by(weights^2, links$from))
      normed <- over_own(norms)
      list(weights = normed / sum(normed) * linked, parts = list(q = norms, Q = sum(normed), eff.n = linked))
    },
    minmax = list(weights = weights / min(max(sums_by(weights, links$from)), max(sums_by(weights, links$to))))
  )
}
