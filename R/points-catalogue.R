#' A catalogue of groups
#'
#' Gives one row per group of a [zfof()] or [zdbscan()] result: its size, mass, centre, extent and
#' shape, and the mean and spread of any other measurements. The sums run on the device in a fixed
#' order, so the catalogue is `identical()` on every device. A GPU with too little memory takes the
#' groups in batches, and leaves to the CPU any group that alone does not fit.
#'
#' In a periodic box, each axis is cut in the widest gap that the group leaves, so the centre is
#' right for a group across an edge, even one longer than half the box. A group that leaves no gap
#' of 1/64 of the box goes all the way round, and has no meaningful centre on that axis.
#'
#' On the globe, the centre is the point of the surface above the mean position, with a longitude
#' between -180 and 180. Radii are great-circle metres, and there are two axes, those of the
#' azimuthal equidistant map about the centre.
#'
#' The catalogue describes the rows as they were given, with Euclidean radii, whichever `metric`
#' found the groups. Above 8 columns, R works out the radii and axes on one thread, and in a periodic
#' box it takes each point at its image nearest to the centre.
#'
#' Variances divide by the mass, not by one less than the size. A single point therefore has radii
#' and deviations of 0, and the squares of a group's axes sum to the square of `r_rms`.
#'
#' @inheritParams zknn
#' @param result A result of [zfof()] or [zdbscan()], with its rows as they were returned. If it
#'   was found across MPI ranks, all must call this: see [zforest_mpi].
#' @param weights One mass for each row of `result`, finite and not negative. By default 1. A group
#'   with no mass has `NA` for its centre and all that depends on it.
#' @param values Measurements to average, such as velocities, with one row for each row of
#'   `result`: a numeric vector, matrix or data frame. A missing value makes its group's figures
#'   `NA`, unless its weight is 0.
#'
#' @return A data frame with one row per group, largest first. Points with `group = NA` are in none.
#'   \describe{
#'     \item{`group`, `size`}{The group's number and its number of points.}
#'     \item{`mass`}{The sum of its weights.}
#'     \item{the coordinates' names}{The weighted centre. Unnamed coordinates are called `x`, `y`
#'       and `z` (`x1`, `x2`, ... above three), or `lon` and `lat`.}
#'     \item{`r_rms`, `r_max`}{The weighted root mean square distance of its points from the
#'       centre, and the greatest.}
#'     \item{`axis1`, `axis2`, ...}{The square roots of the eigenvalues of the weighted covariance,
#'       largest first.}
#'     \item{`<v>_mean`, `<v>_sd`}{The weighted mean and standard deviation of each column `<v>` of
#'       `values`.}
#'   }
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
    points <- result_points(result, c("zfof", "zdbscan"))
    run <- run_settings(device, threads, progress)
    weights <- catalogue_weights(weights, points)
    values <- catalogue_values(values, points)
    points$metric <- NULL
    found <- if (!is.null(across)) {
      catalogue_across(result, points, weights, values, run, threads)
    } else if (length(points$period) > max_catalogue_columns) {
      wide_catalogue(points, without_omitted(result$group, points), weights, values, run)
    } else {
      native(cpp_catalogue(points, without_omitted(result$group, points), weights, values, run))
    }
    new_catalogue(found, points, names(values), attr(result, "zforest")[["across"]])
  })
}

new_catalogue <- function(found, points, value_names, place) {
  names(found$centre) <- axis_names(points)
  names(found$axes) <- paste0("axis", seq_along(found$axes))
  names(found$values) <- paste0(rep(value_names, each = 2L), c("_mean", "_sd"), recycle0 = TRUE)
  columns <- c(
    list(group = found[["group"]] %||% seq_along(found$size)), found[c("size", "mass")], found$centre,
    found[c("r_rms", "r_max")], found$axes, found$values
  )
  # A coordinate may be called `size`, say. The catalogue's own columns then keep their names.
  is_centre <- seq_along(columns) %in% (3L + seq_along(found$centre))
  names(columns)[order(is_centre)] <- make.unique(names(columns)[order(is_centre)])
  new_result(columns, "fof_groups", space = describe_space(points), across = place)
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

# A named list of double columns.
catalogue_values <- function(values, points) {
  if (is.null(values)) {
    return(list())
  }
  if (is_sf(values)) {
    values <- sf::st_drop_geometry(values)
  }
  table <- if (is.list(values)) as.list(values) else as_column_table(values, "values")
  table <- as_double_table(table, "values", advice = NULL)
  which <- seq_len(count_columns(table))
  columns <- lapply(which, function(j) per_point(get_column(table, j), points, "values"))
  names(columns) <- usable_names(table) %||% paste0("value", if (length(which) > 1L) which)
  columns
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
