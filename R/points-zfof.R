#' Friends-of-friends groups
#'
#' Links every two points that lie within `link_length` of each other, and returns the connected
#' groups. This is single-linkage clustering cut at that length, or DBSCAN with `min_points = 1`.
#'
#' The result keeps a reference to the coordinates and their geometry, for [fof_groups()],
#' `predict()` and [plot()][plot.zfof]. Columns can be added to it, but once its rows are subset or
#' reordered it is a plain data frame.
#'
#' @inheritSection zknn Distances and ties
#' @inheritParams zknn
#' @param link_length The greatest distance at which two points are linked. [fof_sweep()] helps to
#'   choose it.
#' @param b The linking length in mean spacings between points, `(volume / n)^(1 / d)`, instead of
#'   `link_length`. It needs a `period` or `cell` with no open direction, and cannot be used with `by`. Cosmologists
#'   use 0.2.
#' @param by Sets of rows to keep apart, such as frames, species or days: the names of one or more columns, or a vector
#'   or data frame with one value per row. Groups are still numbered over the whole input. For `predict()`, the same
#'   of `newdata`; by default, its columns of the names that the result was made with.
#' @param min_size Points in groups smaller than this have `group = NA`.
#'
#' @return `zfof()` returns a data frame with one row per row of `x`, and the columns `group` and
#'   `size` (the number of points in that group). Group 1 is the largest; groups of equal size are
#'   numbered by their first row. The rows have the row names of `x`.
#'
#'   `predict()` returns an integer vector: for each row of `newdata`, the group of the nearest
#'   point within the linking length, or `NA`. For a [zdbscan()] result it is the group of the
#'   nearest core point within `eps`. If the result was made with `by`, that point is one with the same value.
#'
#' @seealso [fof_groups()] for one row per group, [zdbscan()] to keep thin bridges from joining
#'   groups.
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
#' @param newdata Points to assign to groups, in any form that `x` takes. Without it, the groups of
#'   the points themselves.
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
