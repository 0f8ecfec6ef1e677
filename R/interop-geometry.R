# Points in the classes of other spatial packages: sf, spatstat and terra.

is_geometry <- function(x) is_sf(x) || inherits(x, c("ppp", "SpatVector"))

# The start of a point set, as read_input() gives it. Whichever package they came from, the axes are named as sf's.
read_geometry <- function(x, arg, lonlat) {
  if (is_sf(x)) {
    read_sf(x, arg, lonlat)
  } else if (inherits(x, "ppp")) {
    read_ppp(x)
  } else {
    read_spat_vector(x, arg, lonlat)
  }
}

# The table of attributes or marks that goes with some geometry. Anything else is left as it is.
without_geometry <- function(x, arg) {
  if (!is_geometry(x)) {
    return(x)
  }
  table <- if (inherits(x, "sf")) {
    require_package("sf", paste0("`", arg, "` is an sf object, which"))
    sf::st_drop_geometry(x)
  } else if (inherits(x, "SpatVector")) {
    terra::as.data.frame(x)
  } else if (inherits(x, "ppp")) {
    marks <- unclass(x)[["marks"]]
    if (is.null(marks) || is.data.frame(marks)) marks else list2DF(list(marks = marks))
  }
  if (length(table) == 0L) abort_input("`", arg, "` has no columns or marks beside its geometry.")
  table
}

read_ppp <- function(x) {
  pattern <- unclass(x)
  unit <- ppp_unit(unclass(pattern$window)[["units"]])
  list(columns = lapply(list(X = pattern$x, Y = pattern$y), with_unit, unit), from_sf = TRUE)
}

# A pattern's numbers may count multiples of its unit, such as 0.1 metres. They stay as they are, so that distances are
# spatstat's own, and the multiple becomes part of the unit, where udunits reads it.
ppp_unit <- function(unitname) {
  name <- unclass(unitname)[["singular"]] %||% "unit"
  multiplier <- unclass(unitname)[["multiplier"]] %||% 1
  if (name != "unit") {
    if (multiplier != 1) name <- sprintf("%.15g %s", multiplier, name)
    structure(list(numerator = name, denominator = character()), class = "symbolic_units")
  }
}

read_spat_vector <- function(x, arg, lonlat) {
  type <- terra::geomtype(x)
  if (nrow(x) > 0L && type != "points") {
    abort_input("`", arg, "` must hold points, but holds ", type, ". Use `terra::centroids()` or `terra::as.points()`.")
  }
  vertices <- terra::geom(x)
  several <- anyDuplicated(vertices[, "geom"])
  if (several > 0L) {
    abort_input(
      "`", arg, "` must hold single points, but row ", format_count(vertices[several, "geom"]), " is a multipoint. ",
      "Use `terra::centroids()` or `terra::disagg()`."
    )
  }
  # An empty geometry has one vertex of NaN, or none.
  table <- matrix(NA_real_, nrow(x), 2L, dimnames = list(NULL, c("X", "Y")))
  table[vertices[, "geom"], ] <- vertices[, c("x", "y")]
  table[is.nan(table)] <- NA
  system <- if (nzchar(terra::crs(x))) {
    require_package("sf", paste0("Reading the reference system of `", arg, "`"))
    read_crs(sf::st_crs(terra::crs(x)), arg, lonlat, "terra")
  }
  list(columns = table, lonlat = system$lonlat, crs = system$crs, from_sf = TRUE)
}
