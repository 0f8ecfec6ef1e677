#' A catalogue of groups
#'
#' `fof_groups()` describes the clusters that [zfof()], [zdbscan()] or [zhdbscan()] has found, in a table with a row for
#' each group. It gives the group's size, mass, centre, extent and shape, and the mean and spread of any other
#' measurements of its points.
#'
#' Variances are divided by the mass, not by one less than the size. A single point therefore has radii and standard
#' deviations of 0, and the squares of a group's axes add up to the square of `r_rms`.
#'
#' The catalogue is `identical()` on every device. A GPU with too little memory takes the groups in batches, and leaves
#' to the CPU any group that does not fit by itself.
#'
#' @section Periodic space, the globe and other metrics:
#' In a periodic box, a group can lie across an edge. To put it together, each coordinate is cut in the widest gap that
#' the group leaves, which gives the right centre even for a group that is longer than half the box. A group that leaves
#' no gap of 1/64 of the box goes all the way round, and has no meaningful centre along that coordinate. A `cell` of any
#' other shape is cut in the same way along each of its shortest vectors. Centres always lie inside the box or cell.
#'
#' With longitude and latitude, the centre is the point of the Earth's surface above the group's mean position, and its
#' longitude is between -180 and 180. Radii are metres along the surface. There are two axes, measured on the azimuthal
#' equidistant map about the centre.
#'
#' Whichever `metric` found the groups, the catalogue describes the rows as you gave them, with Euclidean radii.
#'
#' With more than 8 columns, the radii and axes are computed in R, on one thread. In a periodic box, each point is then
#' taken at its periodic copy that is nearest to the centre.
#'
#' @inheritParams zknn
#' @param result A result of [zfof()], [zdbscan()] or [zhdbscan()], with its rows as they were returned. If it was found
#'   with `across = "mpi"`, every process must make this call: see [zforest_mpi].
#' @param weights The mass of each row of `result`, finite and not negative. By default each has the mass 1. A group
#'   with no mass has `NA` for its centre and for all that depends on the centre. If the clustering itself had
#'   `weights`, each row counts that many times, in `size` too, and these are the masses of a single copy.
#' @param values Measurements to average over each group, such as velocities: a vector, matrix or data frame with a row
#'   for each row of `result`. They may be numbers, dates, date-times or `difftime`s. If you give sf points, a
#'   `SpatVector` or a `ppp`, their attributes or marks are used. A missing value makes the mean and standard deviation
#'   of its group `NA`, unless its weight is 0.
#'
#' @return A data frame with a row for each group, largest first. Points with `group = NA` are left out.
#'   * `group`, `size`: the group's number, and how many points it has.
#'   * `mass`: the sum of its weights.
#'   * A column for each coordinate, under the same name: the weighted centre. Coordinates without names are called `x`,
#'     `y` and `z` (`x1`, `x2` and so on if there are more than three), or `lon` and `lat`.
#'   * `r_rms`: the weighted root mean square distance of its points from the centre.
#'   * `r_max`: the distance of its farthest point from the centre.
#'   * `axis1`, `axis2` and so on: its standard deviations along its principal directions, largest first. They are the
#'     square roots of the eigenvalues of the weighted covariance matrix, and are all alike for a round group.
#'   * Two columns for each column of `values`, with names such as `depth_mean` and `depth_sd`: the weighted mean and
#'     standard deviation. The mean of dates or times has their class and time zone, and their standard deviation is a
#'     `difftime`.
#'
#'   For points in 2 or 3 columns, the catalogue also keeps the points, so that it can give the groups' outlines.
#'   [as.data.frame()] returns the table alone, which is smaller to save.
#' @seealso [st_as_sf()][st_as_sf.fof_groups] turns the centres or outlines into sf geometries, and [plot()][plot.zfof]
#'   draws the distribution of sizes. `vignette("haloes")` works through an example.
#' @examples
#' swarms <- zfof(quakes, 50e3, coords = c("long", "lat"), lonlat = TRUE, min_size = 10)
#' catalogue <- fof_groups(swarms, values = quakes[c("depth", "mag")])
#' catalogue
#' plot(catalogue)
#' @export
fof_groups <- function(result, weights = NULL, values = NULL, ...,
                       device = getOption("zforest.device", "auto"),
                       threads = getOption("zforest.threads"), progress = interactive()) {
  # A rank on which the argument itself fails must still meet the others.
  result <- groups_or_error(result)
  across <- across_of(result)
  run_across(across, {
    if (inherits(result, "error")) stop(result)
    check_dots(...)
    points <- result_points(result, group_classes)
    run <- run_settings(device, threads, progress)
    repeats <- attr(result, "zforest")[["weights"]]
    weights <- catalogue_weights(weights, points)
    values <- catalogue_values(values, points)
    group <- without_omitted(result$group, points)
    euclidean <- points
    euclidean$metric <- NULL
    found <- if (!is.null(across)) {
      catalogue_across(result, euclidean, weights, values$numbers, run, threads)
    } else if (is.null(repeats)) {
      catalogue_here(euclidean, group, weights, values$numbers, run)
    } else {
      repeated_catalogue(euclidean, group, repeats, weights, values$numbers, run)
    }
    found$values <- value_figures(found$values, values$times)
    place <- attr(result, "zforest")[["across"]]
    new_catalogue(found, euclidean, place, catalogue_geometry(points, if (is.null(place)) group, run))
  })
}

group_classes <- c("zfof", "zdbscan", "zhdbscan")

catalogue_here <- function(points, group, weights, values, run) {
  if (length(points$period) > max_catalogue_columns) {
    wide_catalogue(points, group, weights, values, run)
  } else {
    native(cpp_catalogue(points, group, weights, values, run))
  }
}

# Groups of repeated rows are numbered by their repeats, but the library takes them in order of their distinct rows.
repeated_catalogue <- function(points, group, repeats, weights, values, run) {
  number <- rank(-tabulate(group, max(0L, group, na.rm = TRUE)), ties.method = "first")
  found <- catalogue_here(points, number[group], (weights %||% 1) * as.double(repeats), values, run)
  found <- rapply(found, function(column) column[number], how = "replace")
  grouped <- which(!is.na(group))
  sizes <- c(rowsum(as.double(repeats[grouped]), group[grouped]))
  found$size <- if (all(sizes <= .Machine$integer.max)) as.integer(sizes) else sizes
  found
}

# What a catalogue keeps for st_as_sf(). The `members` are there only where they have hulls. Their columns are those
# that the result owns already, but its `group` may be shared with a table of the user's.
catalogue_geometry <- function(points, group, run) {
  has_hulls <- !is.null(group) && length(points$period) %in% 2:3 && metric_of(points) == "euclidean"
  geometry <- list(
    period = points$period, lonlat = points$lonlat, crs = points[["crs"]], metric = metric_of(points),
    members = if (has_hulls) list(columns = points$columns, group = own(group, run$threads))
  )
  geometry$cell <- points[["cell"]]
  geometry
}

new_catalogue <- function(found, points, place, geometry) {
  found$centre <- stats::setNames(wrapped_into_cell(found$centre, points[["cell"]]), axis_names(points))
  names(found$axes) <- paste0("axis", seq_along(found$axes))
  columns <- c(
    list(group = found[["group"]] %||% seq_along(found$size)), found[c("size", "mass")], found$centre,
    found[c("r_rms", "r_max")], found$axes, found$values
  )
  # A coordinate may be called `size`, say. The catalogue's own columns then keep their names.
  is_centre <- seq_along(columns) %in% (3L + seq_along(found$centre))
  names(columns)[order(is_centre)] <- make.unique(names(columns)[order(is_centre)])
  new_result(columns, "fof_groups", space = describe_space(points), across = place, geometry = geometry)
}

axis_names <- function(points) {
  dims <- length(points$period)
  usable_names(points$columns) %||% if (points$lonlat) {
    c("lon", "lat")
  } else if (dims <= 3L) {
    c("x", "y", "z")[seq_len(dims)]
  } else {
    paste0("x", seq_len(dims))
  }
}

catalogue_weights <- function(weights, points) {
  if (is.null(weights)) {
    return(NULL)
  }
  weights <- per_point(as_double_cells(weights, "`weights`", NULL), points, "weights")
  if (!isTRUE(min(weights, 0) == 0 && max(weights, 0) < Inf)) {
    bad <- match(TRUE, !is.finite(weights) | weights < 0)
    abort_input(
      "`weights` must be finite and not negative, but row ", input_rows(bad, points), " has ",
      weights[bad], "."
    )
  }
  weights
}

# The `numbers` of `values` as a named list of double columns. `times` has the same names, and for each column of
# dates or times an empty one of its class.
catalogue_values <- function(values, points) {
  if (is.null(values)) {
    return(list(numbers = list(), times = list()))
  }
  values <- without_geometry(values, "values")
  table <- if (is.list(values) && !inherits(values, "POSIXlt")) as.list(values) else as_column_table(values, "values")
  if (!is.list(table) && column_kind(table) %in% time_kinds) {
    table <- stats::setNames(lapply(seq_len(ncol(table)), get_column, table = table), colnames(table))
  }
  which <- seq_len(count_columns(table))
  times <- vector("list", length(which))
  if (is.list(table)) {
    table <- lapply(table, plain_column)
    is_time <- vapply(table, column_kind, "") %in% time_kinds
    times[is_time] <- lapply(table[is_time], `[`, 0L)
    table[is_time] <- lapply(table[is_time], unclass)
  }
  table <- as_double_table(table, "values", advice = NULL)
  numbers <- lapply(which, function(j) per_point(get_column(table, j), points, "values"))
  names(numbers) <- names(times) <- usable_names(table) %||% paste0("value", if (length(which) > 1L) which)
  list(numbers = numbers, times = times)
}

time_kinds <- c("date", "time", "duration")

# The library's mean and deviation of each value in turn, with their names and classes.
value_figures <- function(figures, times) {
  for (j in which(!vapply(times, is.null, NA))) {
    like <- times[[j]]
    mean <- figures[[2L * j - 1L]]
    figures[[2L * j - 1L]] <- switch(column_kind(like),
      # A mean falls between days, which subclasses that hold integers cannot.
      date = .Date(mean),
      time = .POSIXct(mean, attr(like, "tzone")),
      duration = .difftime(mean, units(like), class(like))
    )
    unit <- switch(column_kind(like), date = "days", time = "secs", duration = units(like))
    figures[[2L * j]] <- .difftime(figures[[2L * j]], unit)
  }
  stats::setNames(figures, paste0(rep(names(times), each = 2L), c("_mean", "_sd"), recycle0 = TRUE))
}

per_point <- function(cells, points, arg) {
  if (length(cells) != points$n) {
    abort_input(
      "`", arg, "` must have one row for each of the ", count_of(points$n, "point"), ", not ",
      format_count(length(cells)), "."
    )
  }
  without_omitted(cells, points)
}
