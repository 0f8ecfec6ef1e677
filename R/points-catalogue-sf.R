#' Centres and hulls of groups as sf
#'
#' `sf::st_as_sf()` turns a catalogue from [fof_groups()] into an sf table, so that you can map the groups or join them
#' to other spatial data. Each group's geometry is either its centre or its convex hull, which is the smallest convex
#' outline around its points.
#'
#' The points must have 2 or 3 columns. With 3, the hull is their footprint in the first two. As with
#' `sf::st_convex_hull()`, the hull of a group at a single place is a `POINT`, and that of a group along a line is a
#' `LINESTRING`.
#'
#' On the globe a hull's edges are great circles, as sf takes them to be, so it is right across the date line and around
#' a pole. Its corners have the longitudes that the points were given. To draw one that crosses the edge of a flat map,
#' use `sf::st_wrap_dateline()` or a projection. A group that fits in no hemisphere has no hull: its polygon is empty,
#' with a warning.
#'
#' In a periodic box or cell, a group across an edge is put together around its centre, so its hull reaches outside. One
#' that goes all the way round is cut at the box's edges.
#'
#' Hulls are not available for groups that were found with a cosine or correlation `metric`, or with `across = "mpi"`.
#'
#' @param x A result of [fof_groups()], with its rows as they were returned. If you want only some groups, filter the sf
#'   table afterwards.
#' @param shape Which geometry each group gets: `"centre"` or `"hull"`.
#' @param ... Usually empty. If you give `coords` or `wkt`, sf's own method for data frames is used instead, and gets
#'   these arguments.
#' @return An sf table with the columns of `x`, in the reference system of the points. If they had none, it is EPSG:4326
#'   for `lonlat = TRUE`, and is otherwise left unset. A group with no mass has an empty centre.
#' @examples
#' swarms <- zfof(quakes, 50e3, coords = c("long", "lat"), lonlat = TRUE, min_size = 10)
#' if (requireNamespace("sf", quietly = TRUE)) {
#'   hulls <- sf::st_as_sf(fof_groups(swarms), shape = "hull")
#'   sf::st_area(hulls)
#'   plot(hulls["size"])
#' }
#' @rawNamespace S3method(sf::st_as_sf, fof_groups)
st_as_sf.fof_groups <- function(x, shape = c("centre", "hull"), ...) { # nolint: object_name.
  table <- detached_frame(x)
  if (missing(shape) && (any(c("coords", "wkt") %in% ...names()) || any(vapply(table, is_sf, NA)))) {
    return(sf::st_as_sf(table, ...))
  }
  check_dots(...)
  shape <- check_choice(if (identical(shape, "center")) "centre" else shape, c("centre", "hull"), "shape")
  info <- result_info(x, "fof_groups", "x")
  geometry <- stored_geometry(info)
  centres <- do.call(cbind, unname(.subset(x, info$own[3L + seq_along(geometry$period)])))
  shapes <- if (shape == "centre") centre_points(centres) else group_hulls(stored_members(info, x), geometry, centres)
  crs <- sf::st_crs(geometry[["crs"]] %||% if (geometry$lonlat) 4326L else NA)
  name <- utils::tail(make.unique(c(names(table), "geometry")), 1L)
  table[[name]] <- sf::st_set_crs(shapes, crs)
  sf::st_sf(table, sf_column_name = name)
}

stored_geometry <- function(info) {
  geometry <- info[["geometry"]]
  if (is.null(geometry)) {
    abort_input(
      "`x` was saved by an older zforest, without its points and their reference system. Call `fof_groups()` again, ",
      "or name the centre's columns in `coords`."
    )
  }
  if (!is.list(geometry) || !is.double(geometry[["period"]]) || !is.logical(geometry[["lonlat"]]) ||
        !is_sound_cell(geometry[["cell"]], geometry$period)) {
    abort_damaged_points("x")
  }
  if (!length(geometry$period) %in% 2:3) {
    abort_input("sf's shapes need 2 or 3 columns, but the points have ", length(geometry$period), ".")
  }
  geometry
}

# The `places` and `group` of the points that are in a group. Only a skewed cell needs their third column.
stored_members <- function(info, catalogue) {
  refuse_across(info, "A hull")
  if (metric_of(info$geometry) != "euclidean") {
    abort_input("Groups by ", info$geometry$metric, " distance are sets of directions, and have no hulls.")
  }
  members <- info$geometry[["members"]]
  is_sound <- is.list(members) && is.integer(members$group) && count_rows(members$columns) == length(members$group) &&
    max(0L, members$group, na.rm = TRUE) == nrow(catalogue)
  if (!isTRUE(is_sound)) abort_damaged_points("x")
  rows <- which(!is.na(members$group))
  axis <- function(j) as.vector(get_column(members$columns, j))[rows]
  axes <- if (is.null(info$geometry[["cell"]])) 1:2 else seq_along(info$geometry$period)
  list(places = do.call(cbind, lapply(axes, axis)), group = members$group[rows])
}

centre_points <- function(centres) {
  if (nrow(centres) == 0L) {
    return(sf::st_sfc())
  }
  sf::st_geometry(sf::st_as_sf(as.data.frame(centres), coords = seq_len(ncol(centres)), na.fail = FALSE))
}
