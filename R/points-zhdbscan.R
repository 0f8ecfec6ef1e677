#' Clusters of unequal density (HDBSCAN)
#'
#' `zhdbscan()` finds clusters without asking you for a distance. In effect it runs [zdbscan()] at every value of `eps`,
#' and keeps the clusters that last longest. So it finds tight and loose clusters side by side, and labels the points
#' between them as noise. Usually `min_size`, the size of the smallest cluster that interests you, is all that you need
#' to set.
#'
#' The method is exact, and the order of the rows never changes the clusters. The memory needed grows only in proportion
#' to the number of points.
#'
#' @section Definition:
#' A point's *core distance* is the distance to its `min_points`-th nearest point, counting itself as the first. It is
#' small where points are dense.
#'
#' Now picture a distance `h`, called the *height*, that rises from 0. A point appears when `h` reaches its core
#' distance, and two points that have appeared are linked once they lie within `h` of each other. Call a connected set
#' of points *big* if it has at least `min_size` rows. As `h` rises, sets grow and merge, and all the changes at one
#' height happen at once:
#'
#' * A big set that contains no earlier big set starts a new cluster, called a *leaf*.
#' * A big set that contains exactly one earlier big set continues that cluster.
#' * A big set that contains several ends those clusters, and starts their parent.
#'
#' The clusters therefore form a tree, or hierarchy. The height at which a cluster starts is its `bottom`, and that at
#' which it ends is its `top`. Its rows are those that it has just below its top. The last cluster, the *root*, never
#' ends. A point's *own height* is the lowest height at which it is in a big set.
#'
#' The groups that are returned are a selection of these clusters. The *stability* of a cluster measures how long it
#' lasts: it is the sum over its rows of `1 / max(own height, bottom) - 1 / top`. `selection = "eom"` ("excess of mass")
#' takes a cluster if it is at least as stable, to 12 digits, as the best choice of clusters inside it put together.
#' `selection = "leaf"` takes the leaves. The root is never taken, so data that form only one cluster come back as all
#' noise.
#'
#' Duplicate points can make a height 0. To keep every figure finite, such a height counts as half the lowest positive
#' height at which a big set starts or changes. A pile of duplicates still tends to become a group of its own, which you
#' can prevent with `min_dist`.
#'
#' With `by`, each set of rows has its own hierarchy. A set with fewer than `min_size` or `min_points` rows is all
#' noise.
#'
#' @section Other implementations:
#' The results differ in a few ways from those of the dbscan package (1.1.11) and of scikit-learn (1.9.1).
#'
#' * **Arguments.** All three count a point among its own neighbours. `dbscan::hdbscan(x, minPts)` corresponds to
#'   `zhdbscan(x, minPts)`. In scikit-learn, `min_size` is called `min_cluster_size`, `min_points` is `min_samples`, and
#'   `min_dist` is `cluster_selection_epsilon`.
#' * **Ties.** The other two merge links of equal height one at a time, so their clusters can change with the order of
#'   the rows. Such ties arise in any data, because a point that appears is linked to several others at once. A point
#'   that joins two clusters at their top belongs to neither of them here, and to one of them there. That affected up to
#'   2% of the rows in trials on random clumps. Now and then it makes or breaks a cluster, and on a regular grid it
#'   often does.
#' * **Membership.** `probability` is defined as in scikit-learn. dbscan instead gives 1 minus the ratio of a point's
#'   core distance to the largest in its cluster.
#' * **Outlier scores.** dbscan follows the points of a leaf down past the height at which they cease to be a big set.
#'   Its scores are therefore higher, though closely correlated with those here. scikit-learn has no such scores.
#' * **Duplicates.** The other two treat a pile of duplicates as infinitely dense. The other rows of its cluster then
#'   have a probability of 0 in scikit-learn. In dbscan they have an outlier score of 1, and memberships and stabilities
#'   can be `NaN`.
#'
#' @inheritParams zfof
#' @inheritParams zdbscan
#' @param x The points, one in each row, in any form that [zknn()] takes. For `as.hclust()`, a result of `zhdbscan()`.
#' @param min_size The fewest rows that make a cluster. It must be at least 2.
#' @param min_points How many points, itself included, set a point's core distance. A larger number smooths the estimate
#'   of density, and leaves more points as noise.
#' @param selection `"eom"` returns the most stable clusters, and `"leaf"` the smallest and most numerous.
#' @param min_dist Clusters that merge at this distance or below are not told apart. A selected cluster whose top is at
#'   most `min_dist` is replaced by its first ancestor with a higher top, or failing that by its last ancestor below the
#'   root.
#'
#' @return `zhdbscan()` returns a data frame with a row for each row of `x`:
#'   * `group`: the number of the point's group, or `NA` for noise. Group 1 is the largest, and groups of equal size are
#'     numbered in the order of their first rows.
#'   * `size`: the number of rows in that group, or `NA` for noise.
#'   * `probability`: how firmly the point belongs to its group, from 1 in the dense part down to 0 for noise. It is
#'     `min(1, bottom / own height)`.
#'   * `outlier`: how far the point stands apart, from 0 in the heart of a cluster towards 1. This is the GLOSH score of
#'     Campello and others, `1 - lowest / own height`, where `lowest` is the lowest bottom in or below the first cluster
#'     that holds the point. It is `NA` if no cluster holds the point.
#'
#'   `summary(result)$clusters` is a data frame with the `size`, `bottom`, `top` and `stability` of each `group`.
#'
#'   `as.hclust()` returns the whole hierarchy as a dendrogram of the rows, for [stats::cutree()]. Cut at some height,
#'   it groups the core points as `zdbscan()` does with that `eps`, and leaves each other point by itself. It repeats
#'   the search for the links between points, and is not available with `by`.
#' @seealso [plot()][plot.zhdbscan] draws the groups and the hierarchy, [predict()][predict.zhdbscan] assigns new points
#'   to the groups, and [fof_groups()] describes each group in one row.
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
