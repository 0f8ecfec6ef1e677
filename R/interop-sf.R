# Points from the sf package, and what their reference system says about them.

is_sf <- function(x) inherits(x, c("sf", "sfc", "sfg"))

# The X, Y and Z columns of sf points. Longitude and latitude, by the reference system or by `lonlat`, have no Z.
read_sf <- function(x, arg, lonlat) {
  require_package("sf", paste0("`", arg, "` is an sf object, which"))
  geometry <- sf::st_geometry(x)
  system <- read_crs(sf::st_crs(geometry), arg, lonlat, "sf")
  table <- point_coordinates(as_bare_points(geometry, arg), isTRUE(system$lonlat) || isTRUE(lonlat), arg)
  # A spanning tree looks for the row names of a matrix on the matrix itself.
  rownames(table) <- own(row_labels(x))
  list(columns = table, lonlat = system$lonlat, crs = system$crs, from_sf = TRUE)
}

# The `lonlat` and `crs` of a point set, or NULL without a reference system. Advice is in the terms of `package`.
read_crs <- function(crs, arg, lonlat, package) {
  if (is.na(crs)) {
    return(NULL)
  }
  geographic <- isTRUE(crs$IsGeographic)
  if (geographic) {
    calls <- lapply(advised_calls[[package]], sprintf, arg)
    if (!grepl("^degree", crs$units_gdal %||% "degree", ignore.case = TRUE)) {
      abort_input("`", arg, "` is not in degrees: use `", calls$transform, "`.")
    }
    if (!isFALSE(lonlat)) refuse_other_sphere(crs, arg, calls$coordinates)
  }
  list(lonlat = geographic, crs = crs$wkt)
}

advised_calls <- list(
  sf = c(transform = "sf::st_transform(%s, 4326)", coordinates = "sf::st_coordinates(%s)"),
  terra = c(transform = "terra::project(%s, \"EPSG:4326\")", coordinates = "terra::crds(%s)")
)

earth_radius <- 6371008.8

# Every ellipsoid and sphere that stands for the Earth is within a third of a percent of our radius.
refuse_other_sphere <- function(crs, arg, coordinates_call) {
  radius <- as.double(crs$SemiMajor)
  if (isTRUE(abs(radius / earth_radius - 1) > 0.005)) {
    abort_input(
      "`", arg, "` lies on a sphere of radius ", format_count(radius), " m, but lengths on the globe are the Earth's. ",
      "Project the points, or pass `", coordinates_call, "` with `lonlat = TRUE` and multiply the distances by ",
      format(radius / earth_radius, digits = 7L), "."
    )
  }
}

# A list of points. A file's null geometry is read as an empty shape of any type, and is a missing point.
as_bare_points <- function(geometry, arg) {
  points <- unclass(geometry)
  if (length(points) > 0L && !inherits(geometry, "sfc_POINT")) {
    types <- as.character(sf::st_geometry_type(geometry))
    others <- which(types != "POINT")
    row <- others[match(FALSE, sf::st_is_empty(geometry[others]))]
    if (!is.na(row)) {
      abort_input(
        "`", arg, "` must hold points, but row ", row, " is a ", types[row],
        ". Use `sf::st_centroid()` or `sf::st_cast()`."
      )
    }
    points[others] <- list(sf::st_point())
  }
  points
}

# One row for each point. Each has its own number of cells: a missing one has two, whatever the others have.
point_coordinates <- function(points, ignores_height, arg) {
  widths <- lengths(points, use.names = FALSE)
  cells <- as.double(unlist(points, use.names = FALSE))
  before <- cumsum(as.double(widths)) - widths
  table <- cbind(X = cells[before + 1], Y = cells[before + 2])
  if (ignores_height || all(widths == 2L)) {
    return(table)
  }
  # The third cell is a height, or a measure that is no coordinate.
  has_height <- vapply(points, inherits, NA, c("XYZ", "XYZM"), USE.NAMES = FALSE)
  is_known <- !is.na(table[, "X"])
  if (!any(has_height & is_known)) {
    return(table)
  }
  flat <- match(TRUE, is_known & !has_height)
  if (!is.na(flat)) {
    abort_input(
      "`", arg, "` mixes dimensions: row ", match(TRUE, has_height & is_known), " is XYZ, and row ", flat,
      " has no Z. Use `sf::st_zm()` to drop the heights."
    )
  }
  cbind(table, Z = replace(cells[before + 3], !has_height, NA))
}

check_same_crs <- function(points, query, arg) {
  crs <- c(points$crs, query[["crs"]])
  if (length(crs) == 2L && crs[1L] != crs[2L] && sf::st_crs(crs[1L]) != sf::st_crs(crs[2L])) {
    abort_input(
      "`", arg, "` has another reference system than the points: use `sf::st_transform()` or `terra::project()`."
    )
  }
}

# The unit of a reference system's coordinates, or NULL if it has none with a name.
crs_unit <- function(crs) {
  unit <- if (!is.null(crs) && requireNamespace("sf", quietly = TRUE)) sf::st_crs(crs)$ud_unit
  if (identical(as.double(unit), 1)) unit_of(unit)
}
