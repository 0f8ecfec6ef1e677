# Which column is which axis: matching a query to the points, and names that show two columns to be swapped.

# The columns of a query, in the order of those of `points`.
align_query <- function(query, points, coords, x_is_tree, arg) {
  dims <- length(points$period)
  table <- vector_as_point(query$columns, dims)
  wanted <- usable_names(points$columns)
  has_sf <- points$from_sf || query$from_sf
  # Names that sf gave, rather than the user, count only where they happen to match.
  has_names <- !is.null(wanted) && all(wanted %in% column_labels(table))
  by_name <- !is.null(wanted) && (has_names || !(has_sf || is.null(usable_names(table))))
  if ((x_is_tree || !by_name) && coords_describe(coords, table, dims, query$from_sf)) {
    table <- select_columns(table, coords, arg)
    by_name <- by_name && setequal(wanted, column_labels(table))
  } else if (!has_names) {
    # sf's axes are in capitals, and most people's are not.
    found <- match_ignoring_case(wanted, column_labels(table))
    if (!is.null(found)) {
      return(select_columns(table, found, arg))
    }
    if (!points$lonlat) refuse_y_first_beside_sf(points, table, query$from_sf, arg)
  }
  if (by_name) {
    table <- select_columns(table, wanted, arg)
  }
  if (count_columns(table) != dims) {
    abort_input("`", arg, "` has ", count_of(count_columns(table), "column"), ", but the points have ", dims, ".")
  }
  table
}

# The positions of `wanted` among `labels`, or NULL unless each is there once.
match_ignoring_case <- function(wanted, labels) {
  labels <- tolower(printable(labels))
  found <- match(tolower(printable(wanted)), labels)
  if (length(found) > 0L && !anyNA(found) && sum(labels %in% labels[found]) == length(found) && !anyDuplicated(found)) {
    found
  }
}

# A vector with one value per axis is one point, as x[1, ] gives it.
vector_as_point <- function(table, dims) {
  is_point <- dims > 1L && is.list(table) && is.null(names(table)) && identical(lengths(table), dims)
  if (is_point) t(table[[1L]]) else table
}

# Whether `coords` speaks of this query too. It cannot, if the query holds just the coordinates under no such names or
# positions.
coords_describe <- function(coords, table, dims, from_sf) {
  if (is.character(coords)) {
    all(coords %in% column_labels(table)) || !(from_sf || is.null(column_labels(table)))
  } else {
    !is.null(coords) && !from_sf && (max(coords) <= count_columns(table) || count_columns(table) != dims)
  }
}

# "x" or "y" for a name that says which it is, as `pickup_latitude`, `decimalLongitude` and `y_coord` do, or else NA.
named_axes <- function(labels) {
  words <- tolower(gsub("[^A-Za-z]+|(?<=[a-z])(?=[A-Z])", " ", printable(labels), perl = TRUE))
  says <- function(x, y) c(NA, "x", "y", NA)[1L + grepl(x, words) + 2L * grepl(y, words)]
  # A word outranks a letter, which merge() adds to any name.
  axes <- says("longitude|easting|(lon|long|lng)\\b", "latitude|northing|lat\\b")
  ifelse(is.na(axes), says("\\bx\\b", "\\by\\b"), axes)
}

has_y_first <- function(table) {
  labels <- column_labels(table)
  length(labels) >= 2L && identical(named_axes(labels[1:2]), c("y", "x"))
}

refuse_y_first_beside_sf <- function(points, query_table, query_is_sf, arg) {
  if (points$from_sf && has_y_first(query_table)) refuse_swapped(query_table, arg, "sf points have X first")
  if (query_is_sf && has_y_first(points$columns)) refuse_swapped(points$columns, "x", "sf points have X first")
}

# Swapped columns are valid coordinates within 90 degrees of Greenwich, so only their names can give them away.
refuse_latitude_first <- function(points, arg) {
  if (has_y_first(points$columns)) {
    refuse_bad_coordinate(points, arg)
    refuse_swapped(points$columns, arg, "longitude must come before latitude")
  }
}

refuse_swapped <- function(table, arg, rule) {
  labels <- column_labels(table)
  abort_input(
    "`", arg, "` has `", labels[1L], "` before `", labels[2L], "`, but ", rule, ". Swap the columns, or use ",
    "`coords = c(", toString(encodeString(replace(labels, 1:2, labels[2:1]), quote = "\"")), ")`."
  )
}
