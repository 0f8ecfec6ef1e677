#' Friends-of-friends groups
#'
#' `zfof()` finds clusters by linking every two points that lie within `link_length` of each other. A group is a set of
#' points that are connected by such links, directly or through other points. Use it when one distance says what belongs
#' together, as with the atoms of a molecule or the particles of a halo. It is the same as single-linkage clustering cut
#' at that length, or DBSCAN with `min_points = 1`.
#'
#' A thin chain of points is enough to join two groups. [zdbscan()] prevents that, and [zhdbscan()] needs no length at
#' all.
#'
#' Two points at exactly `link_length` are linked. "Distances and ties" in [zknn()] says how distances are measured.
#'
#' The result keeps the coordinates, which [fof_groups()], `predict()` and [plot()][plot.zfof] need. You can add columns
#' to it, but once you subset or reorder its rows it becomes a plain data frame: see [zforest_result].
#'
#' @inheritParams zknn
#' @param link_length The greatest distance at which two points are linked. [fof_sweep()] helps to choose it.
#' @param b The linking length as a multiple of the mean spacing between points, in place of `link_length`. Cosmologists
#'   use 0.2. For `n` points with `d` coordinates the spacing is `(volume / n)^(1 / d)`, so `b` needs a `period` or
#'   `cell` that repeats in every direction. It cannot be used with `by`.
#' @param by Sets of rows to cluster separately, such as frames, species or days. Give the names of one or more columns,
#'   or a vector or data frame with a value for each row. The groups that are found are still numbered over the whole
#'   input. In `predict()`, `by` describes `newdata`, and by default is the column names that the result was made with.
#' @param min_size The fewest points that make a group. Points in smaller groups have `group = NA`.
#'
#' @return `zfof()` returns a data frame with a row for each row of `x`, under the same row name:
#'   * `group`: the number of the point's group. Group 1 is the largest, and groups of equal size are numbered in the
#'     order of their first rows.
#'   * `size`: the number of points in that group, even if it is below `min_size`.
#'
#'   `predict()` returns an integer vector with a group for each row of `newdata`. That is the group of the nearest
#'   point within the linking length, or `NA` if there is none. For a result of [zdbscan()], it is the group of the
#'   nearest core point within `eps`. If the result was made with `by`, only points with the same value of `by` are
#'   considered.
#'
#' @seealso [fof_groups()] describes each group in one row, and `vignette("haloes")` works through an example.
#' @examples
#' # Earthquakes near Fiji, linked within 50 km
#' swarms <- zfof(quakes, 50e3, coords = c("long", "lat"), lonlat = TRUE, min_size = 10)
#' swarms
#' summary(swarms)
#' plot(swarms)
#' predict(swarms, data.frame(long = c(181.6, 175), lat = c(-20.5, -30)))
#'
#' # A periodic box, linked at 0.7 mean spacings
#' box <- matrix(runif(30000), ncol = 3)
#' summary(zfof(box, b = 0.7, period = 1))
#' @export
zfof <- function(x, link_length, ..., b = NULL, min_size = 1, by = NULL, coords = NULL, period = NULL, cell = NULL,
                 lonlat = NULL, metric = c("euclidean", "cosine", "correlation"), na = c("fail", "omit"),
                 across = NULL,
                 device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                 progress = interactive()) {
  if (missing(link_length)) link_length <- NULL
  run_across(across, {
    mpi_state$last_groups <- across
    check_dots(...)
    if (is.null(link_length) == is.null(b)) {
      abort_input("Give either `link_length` or `b`", if (!is.null(b)) ", not both", ".")
    }
    refuse_by_across(by, across)
    if (!is.null(b) && !is.null(by)) {
      abort_input("`b` cannot be used with `by`, since each group has its own mean spacing. Give `link_length`.")
    }
    if (is.null(b)) link_length <- check_length(link_length, "link_length") else b <- check_spacings(b)
    min_size <- check_count(min_size, "min_size")
    run <- run_settings(device, threads, progress)
    sets <- resolve_points(x, NULL, coords, period, lonlat, metric, na, by = by, cell = cell)
    link_length <- length_among(link_length, sets$x, "link_length")
    groups <- if (is.null(across)) {
      friends_here(sets, link_length %||% (b * mean_spacing(sets$x)), min_size, run)
    } else {
      friends_across(sets, link_length, b, min_size, run, threads)
    }
    new_result(
      lapply(groups$found, pad_omitted, sets$x), "zfof",
      points = kept_points(sets$x, x, run), link_length = groups$link_length, min_size = min_size,
      across = groups$across, .run = run, .labels = sets$labels
    )
  })
}

check_spacings <- function(b) {
  if (is.object(b)) abort_argument("b", "a plain number of mean spacings", b)
  check_number(b, "b", infinite = TRUE)
}

friends_here <- function(sets, link_length, min_size, run) {
  force(link_length)
  list(found = with_named_rows(sets, native(cpp_fof(sets$x, link_length, min_size, run))), link_length = link_length)
}

#' @rdname zfof
#' @param object A result of `zfof()` or [zdbscan()].
#' @param newdata New points to assign to the groups, in any form that `x` takes. Without it, `predict()` returns the
#'   groups of the original points.
#' @export
predict.zfof <- function(object, newdata = NULL, ..., by = NULL, coords = NULL, na = c("fail", "omit"),
                         device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                         progress = interactive()) {
  check_dots(...)
  info <- result_info(object, c("zfof", "zdbscan"), "object")
  run <- run_settings(device, threads, progress)
  if (is.null(newdata)) {
    return(own(object$group))
  }
  refuse_across(info, "`predict()`")
  points <- check_stored_points(info$points, "object")
  if (!is_number(info$link_length) || (inherits(object, "zdbscan") && !is.logical(object$core))) {
    abort_damaged_points("object")
  }
  if (inherits(object, "zdbscan")) {
    points <- subset_points(points, which(without_omitted(object$core, points)))
  }
  sets <- resolve_newdata(points, newdata, coords, na, by)
  if (count_rows(points$columns) == 0L) {
    refuse_bad_coordinate(sets$query, "newdata")
    return(rep(NA_integer_, sets$query$n))
  }
  nearest <- search_nearest(sets, 1L, FALSE, info$link_length, "wide", run)$to
  pad_omitted(without_omitted(object$group, points)[c(nearest)], sets$query)
}

#' @rdname zfof
#' @export
predict.zdbscan <- predict.zfof
