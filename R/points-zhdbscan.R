#' Clusters of unequal density (HDBSCAN)
#'
#' `zhdbscan()` follows the groups of [zdbscan()] through every length, and keeps those that last. So it finds tight
#' and loose clusters side by side, with no length to choose. It is exact, its memory is linear in the number of points,
#' and the order of the rows never changes the clusters.
#'
#' @section Definition:
#' A point's *core distance* is the distance to its `min_points`-th nearest point, itself included. At a *height* `h`,
#' the points whose core distance is at most `h` are present, and two of them are linked if they lie within `h`. A
#' connected set is *big* if it has at least `min_size` rows.
#'
#' As `h` rises, all changes of one height happen at once. A big set that holds no earlier big set starts a *leaf*
#' cluster. One that holds exactly one continues that cluster. One that holds several ends them and starts their parent.
#' A cluster starts at its `bottom` and ends at its `top`, and its rows are those that it has just below the top. The
#' last cluster, the *root*, never ends. A point's *own height* is the lowest at which it is in a big set.
#'
#' The *stability* of a cluster is the sum over its rows of `1 / max(own height, bottom) - 1 / top`.
#' `selection = "eom"` (excess of mass) takes a cluster if it is at least as stable as the best choice below it, to
#' 12 digits, and `"leaf"` takes the leaves. The root is never taken, so a single cluster is all noise.
#'
#' Duplicates can make a height 0. It then counts as half the lowest positive height at which a big set starts or
#' changes, so that every figure is finite. A pile of duplicates still tends to be a group of its own, which `min_dist`
#' prevents. With `by`, each value has its own hierarchy; one with fewer than `min_size` or `min_points` rows is noise.
#'
#' @section Other implementations:
#' These differences are from dbscan 1.1.11 and scikit-learn 1.9.1.
#'
#' * **Arguments.** All three count a point among its own neighbours. `dbscan::hdbscan(x, minPts)` corresponds to
#'   `zhdbscan(x, minPts)`. scikit-learn calls `min_size` `min_cluster_size`, `min_points` `min_samples`, and `min_dist`
#'   `cluster_selection_epsilon`.
#' * **Ties.** Both merge links of equal height one at a time, so their clusters can change with the order of the rows.
#'   Ties arise in any data, since a point links to all that is within its core distance at once. A point that joins two
#'   clusters at their top is in neither here, and in one of them there: up to 2% of rows in trials on random clumps.
#'   Now and then that makes or breaks a cluster, and on a lattice it often does.
#' * **Membership.** `probability` is that of scikit-learn. dbscan gives 1 less the ratio of a point's core distance to
#'   the largest in its cluster.
#' * **Outlier scores.** dbscan follows the points of a leaf down past the height where they cease to be big. Its scores
#'   are therefore higher, though closely correlated. scikit-learn has none.
#' * **Duplicates.** Both treat a pile as infinitely dense. The other rows of its cluster then have a probability of 0
#'   in scikit-learn, and an outlier score of 1 in dbscan, whose memberships and stabilities can be `NaN`.
#'
#' @inheritParams zfof
#' @inheritParams zdbscan
#' @param x Points, one per row: a numeric vector, matrix or data frame, sf points, or a [ztree()]. For `as.hclust()`, a
#'   result of `zhdbscan()`.
#' @param min_size The fewest rows that make a cluster, at least 2.
#' @param min_points The number of points, itself included, that sets a point's core distance. More of them smooth the
#'   density, and leave more noise.
#' @param selection `"eom"` for the most stable clusters, or `"leaf"` for the finest.
#' @param min_dist Clusters that merge at this height or below are not told apart. A selected cluster whose top is at
#'   most `min_dist` gives way to its first ancestor with a higher top, or to the last one below the root.
#'
#' @return `zhdbscan()` returns a data frame with one row per row of `x`, and these columns:
#'   * `group`: `NA` for noise. Group 1 is the largest; groups of equal size are numbered by their first row.
#'   * `size`: the number of rows in the group.
#'   * `probability`: the strength of membership, `min(1, bottom / own height)`, and 0 for noise.
#'   * `outlier`: the GLOSH score, from 0 in the heart of a cluster towards 1. It is `1 - lowest / own height`, where
#'     `lowest` is the lowest bottom in or below the first cluster that holds the point. It is `NA` if none does.
#'
#'   The result works with [fof_groups()], [predict()][predict.zhdbscan] and [plot()][plot.zhdbscan]. Its `summary()`
#'   holds `clusters`, a data frame with the `size`, `bottom`, `top` and `stability` of each `group`.
#'
#'   `as.hclust()` returns the whole hierarchy, with a leaf for each row, for [stats::cutree()]. Cut at a height, it
#'   groups the core points as `zdbscan()` does with that `eps`, and leaves other points alone. It computes the spanning
#'   tree again, and is not available with `by`.
#' @references Campello, R. J. G. B., Moulavi, D., Zimek, A. and Sander, J. (2015). Hierarchical density estimates for
#'   data clustering, visualization, and outlier detection. *ACM Transactions on Knowledge Discovery from Data*, 10(1).
#' @examples
#' swarms <- zhdbscan(quakes, min_size = 25, coords = c("long", "lat"), lonlat = TRUE)
#' summary(swarms)
#' summary(swarms)$clusters
#' plot(swarms)
#' plot(swarms, type = "tree")
#'
#' # The most isolated earthquakes
#' quakes[order(-swarms$outlier)[1:3], ]
#'
#' # The finest clusters that are more than 60 km apart
#' places <- quakes[c("long", "lat")]
#' summary(zhdbscan(places, 10, selection = "leaf", min_dist = 60e3, lonlat = TRUE))
#' @export
zhdbscan <- function(x, min_size, min_points = min_size, ..., selection = c("eom", "leaf"), min_dist = 0,
                     weights = NULL, by = NULL, coords = NULL, period = NULL, cell = NULL, lonlat = NULL,
                     metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                     device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                     progress = interactive()) {
  check_dots(...)
  if (missing(min_size)) abort_input("`min_size` is missing, and has no default.")
  follows_min_size <- missing(min_points)
  min_size <- check_count(min_size, "min_size", min = 2)
  min_points <- check_count(min_points, "min_points")
  selection <- check_choice(selection, c("eom", "leaf"), "selection")
  min_dist <- check_length(min_dist, "min_dist")
  run <- run_settings(device, threads, progress)
  sets <- resolve_points(x, NULL, coords, period, lonlat, metric, na, by = by, weights = weights, cell = cell)
  min_dist <- length_among(min_dist, sets$x, "min_dist")
  check_enough_rows(sets, min_points, follows_min_size)
  found <- with_named_rows(
    sets, native(cpp_hdbscan(sets$x, min_size, min_points, sets$weights, selection == "leaf", min_dist, run))
  )
  new_result(
    lapply(found[c("group", "size", "probability", "outlier")], pad_omitted, sets$x), "zhdbscan",
    points = kept_points(sets$x, x, run), weights = sets$weights, min_size = min_size, min_points = min_points,
    selection = selection, min_dist = min_dist, core = found$core, clusters = found$clusters,
    .run = run, .labels = sets$labels
  )
}

check_enough_rows <- function(sets, min_points, follows_min_size) {
  rows <- count_rows(sets$x$columns)
  # Each weight is at least 1, so they are added up only when the rows are few.
  if (min_points > rows && min_points > sum(sets$weights)) {
    abort_input(
      "`min_points` is ", format_count(min_points), if (follows_min_size) " (by default, `min_size`)",
      ", but `x` has only ", count_of(rows, "row"), describe_weights(sets$weights),
      if (count_omitted(sets$x) > 0L) ", apart from those omitted", "."
    )
  }
}

#' @rdname zhdbscan
#' @export
as.hclust.zhdbscan <- function(x, ..., device = getOption("zforest.device", "auto"),
                               threads = getOption("zforest.threads"), progress = interactive()) {
  check_dots(...)
  info <- hierarchy_info(x, "x")
  points <- info$points
  labels <- if (is.matrix(points$columns)) rownames(points$columns) else own(without_omitted(row_labels(x), points))
  linkage_tree(
    points, info$min_points, info[["weights"]], labels, call("as.hclust", substitute(x)),
    run_settings(device, threads, progress)
  )
}

# The `zforest` attribute of a result that may have come from a file. Beside the arguments it holds:
#   core      the core distance of each point, or NA
#   clusters  the hierarchy, children before parents, as vectors: `parent` (NA for a root), `size`, `bottom_size` (the
#             rows at its bottom), `bottom`, `top`, `stability`, and `group` (NA unless selected)
hierarchy_info <- function(result, arg) {
  rows <- count_rows(result_points(result, "zhdbscan", arg)$columns)
  info <- attr(result, "zforest")
  is_count <- function(value) is.integer(value) && is_number(value) && value >= 1L
  is_sound <- all(
    is_count(info[["min_size"]]), is_count(info[["min_points"]]), is.double(info[["core"]]),
    length(info[["core"]]) == rows, is.integer(result$group), length(result$group) == info$points$n
  )
  if (!is_sound || !are_sound_clusters(info[["clusters"]], max(0L, result$group, na.rm = TRUE))) {
    abort_damaged_points(arg)
  }
  info
}

are_sound_clusters <- function(clusters, groups) {
  figures <- c("size", "bottom_size", "bottom", "top", "stability")
  fields <- if (is.list(clusters)) clusters[c(figures, "parent", "group")]
  if (is.null(fields) || !all(vapply(fields, is.numeric, NA)) || any(lengths(fields) != length(fields$parent))) {
    return(FALSE)
  }
  is.integer(fields$parent) && !anyNA(fields[figures], recursive = TRUE) && all(
    fields$parent > seq_along(fields$parent), fields$parent <= length(fields$parent), fields$bottom >= 0,
    fields$top >= fields$bottom, fields$size >= fields$bottom_size, fields$bottom_size > 0,
    identical(sort(fields$group), seq_len(groups)),
    na.rm = TRUE
  )
}

# The cluster of each group.
selected_clusters <- function(clusters) order(clusters$group, na.last = NA)
