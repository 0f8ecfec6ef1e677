#' Assign new points to HDBSCAN groups
#'
#' `predict()` gives each new point the group that it would join in a result of [zhdbscan()], or `NA` if it would be
#' noise. The groups themselves do not change.
#'
#' The rule uses the terms that [zhdbscan()] defines. A new point's core distance is the distance to the `min_points`-th
#' nearest of the original points, counting each by its weight. The new point is linked to each of those nearest points,
#' at a height that is the larger of their two core distances. It takes the group of the point with the lowest link, or
#' of the nearest if several links are equally low, provided that the link is below the top of that group. Predicting
#' the original points gives them their own groups.
#'
#' @inheritParams predict.zfof
#' @param object A result of [zhdbscan()].
#' @return An integer vector with the group of each row of `newdata`, or `NA` for noise.
#' @examples
#' swarms <- zhdbscan(quakes, min_size = 25, coords = c("long", "lat"), lonlat = TRUE)
#' predict(swarms, data.frame(long = c(181.6, 167, 175), lat = c(-20.5, -14, -30)))
#' @export
predict.zhdbscan <- function(object, newdata = NULL, ..., by = NULL, coords = NULL, na = c("fail", "omit"),
                             device = getOption("zforest.device", "auto"),
                             threads = getOption("zforest.threads"), progress = interactive()) {
  check_dots(...)
  info <- hierarchy_info(object, "object")
  run <- run_settings(device, threads, progress)
  if (is.null(newdata)) {
    return(own(object$group))
  }
  sets <- resolve_newdata(info$points, newdata, coords, na, by)
  links <- lowest_links(sets, info, run)
  group <- without_omitted(object$group, info$points)[links$to]
  tops <- info$clusters$top[selected_clusters(info$clusters)]
  group[which(links$height >= tops[group])] <- NA
  pad_omitted(group, sets$query)
}

# For each query, the point that it links `to` first and the `height` of that link. The queries go in batches, so that
# no more than `most_pairs` neighbours are held at once.
lowest_links <- function(sets, info, run, most_pairs = 4e6) {
  weights <- info[["weights"]]
  k <- min(ceiling(info$min_points / min(weights %||% 1L)), count_rows(sets$x$columns))
  queries <- sets$query
  n <- count_rows(queries$columns)
  batch_size <- max(1, most_pairs %/% k)
  if (n > batch_size) sets$x$handle <- new_handle()
  to <- rep(NA_integer_, n)
  height <- rep(NA_real_, n)
  for (first in seq(1, by = batch_size, length.out = ceiling(n / batch_size))) {
    batch <- first:min(n, first + batch_size - 1)
    if (n > batch_size) sets$query <- subset_points(queries, batch)
    nearest <- search_nearest(sets, k, FALSE, Inf, "wide", run)
    heights <- link_heights(nearest, info$core, weights, info$min_points)
    lowest <- cbind(seq_along(batch), max.col(-heights, "first"))
    to[batch] <- nearest$to[lowest]
    height[batch] <- heights[lowest]
  }
  list(to = to, height = height)
}

# The height of each query's link to each of its `nearest`, or Inf past those that make up `min_points`. Up to there no
# distance exceeds the query's core distance. A query with too few neighbours has NA.
link_heights <- function(nearest, core, weights, min_points) {
  heights <- core[nearest$to]
  dim(heights) <- dim(nearest$to)
  if (is.null(weights)) {
    return(pmax(heights, nearest$dist[, ncol(heights)]))
  }
  needed <- lacking <- integer(nrow(heights))
  lacking[] <- min_points
  for (j in seq_len(ncol(heights))) {
    counts <- lacking > 0L & !is.na(nearest$to[, j])
    needed <- needed + counts
    lacking[counts] <- lacking[counts] - weights[nearest$to[counts, j]]
    heights[!counts, j] <- Inf
  }
  needed[lacking > 0L] <- NA
  pmax(heights, nearest$dist[cbind(seq_along(needed), needed)])
}
