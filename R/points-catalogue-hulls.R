# The convex hulls of groups, as sf's shapes. GEOS and s2 find them with exact tests, and every corner is a member's
# own coordinates, so the same libraries later agree that a hull covers all its members.

group_hulls <- function(members, geometry, centres) {
  groups <- nrow(centres)
  if (groups == 0L) {
    return(sf::st_sfc())
  }
  places <- members$places
  if (!is.null(geometry[["cell"]])) places <- unwrapped_in_cell(places, members$group, geometry$cell, centres)
  x <- unwrapped(places[, 1L], members$group, geometry$period[1L], centres[, 1L])
  y <- unwrapped(places[, 2L], members$group, geometry$period[2L], centres[, 2L])
  if (geometry$lonlat) {
    globe_hulls(cbind(x, y, deparse.level = 0L), members$group, groups)
  } else {
    sf::st_convex_hull(as_multipoints(split_places(c(x, y), members$group, groups)))
  }
}

# A matrix of two columns for each group. Splitting both columns at once gives each its cells in order.
split_places <- function(places, group, groups) {
  lapply(split_by_number(c(places), rep(group, 2L), groups), matrix, ncol = 2L)
}

# sf's constructors check each shape, which takes longer than finding it.
new_shape <- function(cells, type) `class<-`(cells, c("XY", type, "sfg"))

as_multipoints <- function(places) sf::st_sfc(lapply(places, new_shape, "MULTIPOINT"))

# One axis of a periodic box, with each group cut in the widest gap that it leaves and moved to its centre.
unwrapped <- function(at, group, period, centres) {
  if (!is.finite(period)) {
    return(at)
  }
  inside <- at %% period
  sorted <- order(group, inside, method = "radix")
  last <- cumsum(tabulate(group, length(centres)))
  first <- c(1L, utils::head(last, -1L) + 1L)
  ascending <- inside[sorted]
  gap_before <- c(0, diff(ascending))
  gap_before[first] <- ascending[first] + period - ascending[last]
  widest <- order(group[sorted], gap_before, method = "radix")[last]
  goes_round <- gap_before[widest] < period / 64
  start <- ifelse(goes_round, 0, ascending[widest])
  middle <- start + (period - gap_before[widest]) / 2
  boxes <- ifelse(goes_round | is.na(centres), 0, round((centres - middle) / period))
  inside + period * ((inside < start[group]) + boxes[group])
}

# The same along each of the shortest vectors of a skewed cell.
unwrapped_in_cell <- function(places, group, cell, centres) {
  vectors <- lattice_of(cell)$vectors
  turns <- turns_of(places, vectors)
  centres <- turns_of(centres, vectors)
  steps <- turns
  for (j in seq_len(ncol(turns))) steps[, j] <- round(unwrapped(turns[, j], group, 1, centres[, j]) - turns[, j])
  places + steps %*% vectors
}

globe_hulls <- function(places, group, groups) {
  dimensions <- globe_dimensions(unit_vectors(places), group, groups)
  places <- split_places(places, group, groups)
  shapes <- vector("list", groups)
  shapes[dimensions == 0L] <- lapply(places[dimensions == 0L], function(same) new_shape(same[1L, ], "POINT"))
  shapes[dimensions == 1L] <- lapply(places[dimensions == 1L], globe_line)
  if (any(dimensions == 2L)) shapes[dimensions == 2L] <- globe_polygons(places[dimensions == 2L])
  too_wide <- which(lengths(shapes) == 0L)
  if (length(too_wide) > 0L) {
    warn(
      "Group ", too_wide[1L], " fits in no hemisphere, so its hull is empty.",
      if (length(too_wide) > 1L) paste0(" In all, ", count_of(length(too_wide), "hull"), " are.")
    )
  }
  sf::st_sfc(shapes)
}

# 0 for a group at one place, 1 for one along a great circle, and otherwise 2.
globe_dimensions <- function(vectors, group, groups) {
  first <- vectors[match(seq_len(groups), group), , drop = FALSE]
  steps <- vectors - first[group, , drop = FALSE]
  farthest <- order(group, rowSums(steps^2), method = "radix")[cumsum(tabulate(group, groups))]
  longest <- steps[farthest, , drop = FALSE]
  normal <- first[, c(2L, 3L, 1L), drop = FALSE] * longest[, c(3L, 1L, 2L), drop = FALSE] -
    first[, c(3L, 1L, 2L), drop = FALSE] * longest[, c(2L, 3L, 1L), drop = FALSE]
  # Rounding leaves a line a few times 1e-16 of the globe's radius wide.
  is_off_line <- abs(rowSums(steps * normal[group, , drop = FALSE])) > 1e-14 * sqrt(rowSums(normal^2))[group]
  (rowSums(longest^2) > 0) + (tabulate(group[is_off_line], groups) > 0L)
}

globe_polygons <- function(places) {
  require_package("s2", "A hull on the globe")
  hulls <- s2::s2_convex_hull(sf::st_as_s2(sf::st_set_crs(as_multipoints(places), 4326L)))
  is_full <- s2::s2_area(hulls, radius = 1) > 3 * pi
  shapes <- vector("list", length(places))
  if (!all(is_full)) shapes[!is_full] <- with_own_corners(sf::st_as_sfc(hulls[!is_full]), places[!is_full])
  shapes[is_full] <- lapply(places[is_full], wide_polygon)
  shapes
}

# s2 rounds a polygon's corners on their way through three dimensions. This puts back the places that they stand for.
with_own_corners <- function(polygons, places) {
  rings <- lapply(polygons, `[[`, 1L)
  places <- do.call(rbind, places)
  nearest <- zknn(places, 1L, do.call(rbind, rings), lonlat = TRUE, device = "cpu", progress = FALSE)$to
  ring <- rep(seq_along(rings), lengths(rings) / 2L)
  # Longitudes of 180 and -180 are two corners to s2, but one place, and a ring may not repeat a corner.
  kept <- c(TRUE, diff(nearest) != 0L | diff(ring) != 0L)
  rings <- split_places(places[nearest[kept], ], ring[kept], length(rings))
  lapply(rings, function(corners) new_shape(list(corners), "POLYGON"))
}

unit_vectors <- function(places) {
  turns <- places / 180
  cbind(cospi(turns[, 2L]) * cospi(turns[, 1L]), cospi(turns[, 2L]) * sinpi(turns[, 1L]), sinpi(turns[, 2L]))
}

# A line through every place in turn, since s2 finds nothing on a line but its vertices.
globe_line <- function(places) {
  vectors <- unit_vectors(places)
  squares_from <- function(row) colSums((t(vectors) - vectors[row, ])^2)
  along <- squares_from(which.max(squares_from(1L)))
  if (max(along) > 1 && is.null(hemisphere_pole(vectors))) {
    return(sf::st_polygon())
  }
  sorted <- order(along)
  new_shape(places[sorted[!duplicated(along[sorted])], , drop = FALSE], "LINESTRING")
}

# s2 gives up once the ranges of longitude and latitude outgrow a hemisphere, though the places may not. Projected from
# the centre of the globe onto a plane that they all face, great circles are straight lines.
wide_polygon <- function(places) {
  vectors <- unit_vectors(places)
  pole <- hemisphere_pole(vectors)
  if (is.null(pole)) {
    return(sf::st_polygon())
  }
  frame <- qr.Q(qr(pole), complete = TRUE)
  plane <- vectors %*% frame[, 2:3] / c(vectors %*% pole)
  corners <- grDevices::chull(plane)
  corners <- corners[!duplicated(vectors[corners, ])]
  # The inside of a ring is on its left.
  if (det(vectors[corners[round(length(corners) * 1:3 / 3)], ]) < 0) corners <- rev(corners)
  sf::st_polygon(list(places[c(corners, corners[1L]), ]))
}

# A direction within 90 degrees of all `vectors`, or NULL. If there is one, the point of their convex hull in space that
# is nearest to the origin is such a direction, and Gilbert's method steps towards that.
hemisphere_pole <- function(vectors) {
  pole <- colMeans(vectors)
  for (step in seq_len(1000L)) {
    heights <- vectors %*% pole
    lowest <- which.min(heights)
    if (heights[lowest] > 1e-9) {
      return(pole)
    }
    if (sum(pole^2) < 1e-8) break
    move <- vectors[lowest, ] - pole
    pole <- pole - move * sum(pole * move) / sum(move^2)
  }
  NULL
}
