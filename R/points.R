# A point set: the coordinates of one argument with their geometry, as the engine takes them.
#   columns  a double matrix or a list of double vectors, without the omitted rows
#   period   the box length of each axis, Inf where it is open
#   lonlat   whether the columns are longitude and latitude
#   handle   the key to a ztree's built tree, or NULL
#   n        the number of rows of the input
#   rows     the input row of each row of `columns`, or NULL if none was omitted
#   omitted  with `rows`, how many were; it shows up a damaged `n`, which sizes results
#   crs      the reference system of sf input, as text, or NULL
#   from_sf  whether the column names are sf's X, Y and Z rather than the user's

max_tree_columns <- 8L
max_scan_columns <- 4096L

# The point sets of a call: `x`, and `query` (called `query_arg` by the user) unless it is NULL.
resolve_points <- function(x, query, coords, period, lonlat, na,
                           query_arg = "query", max_columns = max_tree_columns) {
  if (missing(x)) abort_input("`x` is missing, and has no default.")
  check_coords(coords)
  na <- check_choice(na, c("fail", "omit"), "na")
  if (!is.null(lonlat)) {
    check_flag(lonlat, "lonlat")
  }
  queried <- if (!is.null(query)) read_input(query, query_arg)
  if (inherits(x, "ztree")) {
    points <- tree_points(x, "x")
    check_same_geometry(points, period, lonlat)
  } else {
    given <- read_input(x, "x")
    # sf points have no columns of the user's naming, so there `coords` describes the query.
    for_query <- given$from_sf && isFALSE(queried$from_sf) && !all(coords %in% c("X", "Y", "Z"))
    if (!is.null(coords) && !for_query) {
      given$columns <- select_columns(given$columns, coords, "x")
    }
    lonlat <- lonlat %||% given$lonlat %||% queried$lonlat %||% FALSE
    points <- new_points(given, period, lonlat, na, "x")
  }
  check_column_limit(points, max_columns)
  if (is.null(queried) && !is.null(coords) && inherits(x, "ztree")) {
    abort_input("The columns of a tree are fixed: with a tree, `coords` applies only to a query.")
  }
  if (!is.null(queried)) {
    queried$columns <- align_query(queried, points, coords, inherits(x, "ztree"), query_arg)
    check_same_crs(points, queried, query_arg)
    queried <- new_points(queried, unname(points$period), points$lonlat, na, query_arg)
  }
  list(x = points, query = queried, query_arg = query_arg)
}

# Any input as the start of a point set. `lonlat` is NULL unless the input itself says.
read_input <- function(x, arg) {
  if (inherits(x, "ztree")) {
    points <- tree_points(x, arg)
    points$lonlat <- if (points$lonlat || !is.null(points$crs)) points$lonlat
    points
  } else if (is_sf(x)) {
    read <- read_sf(x, arg)
    list(columns = read$table, lonlat = read$lonlat, crs = read$crs, from_sf = TRUE)
  } else {
    list(columns = as_column_table(x, arg), from_sf = FALSE)
  }
}

new_points <- function(input, period, lonlat, na, arg) {
  columns <- as_double_table(input$columns, arg)
  if (lonlat && isFALSE(input[["lonlat"]])) {
    abort_input("`lonlat` is TRUE, but `", arg, "` has a projected reference system.")
  }
  if (lonlat && count_columns(columns) != 2L) {
    abort_input(
      "With `lonlat = TRUE`, `", arg, "` must have two columns, longitude then latitude, not ",
      count_columns(columns), ". Choose them with `coords`."
    )
  }
  points <- list(
    columns = columns, period = resolve_period(period, columns, lonlat), lonlat = lonlat,
    handle = NULL, n = input[["n"]] %||% count_rows(columns), rows = input[["rows"]],
    crs = input[["crs"]], from_sf = input$from_sf
  )
  if (na == "omit" && anyNA(columns, recursive = TRUE)) {
    points <- subset_points(points, which(stats::complete.cases(columns)))
  }
  if (lonlat) refuse_latitude_first(points, arg)
  points
}

# Swapped columns are valid coordinates within 90 degrees of Greenwich, so only their names can give them away.
refuse_latitude_first <- function(points, arg) {
  labels <- column_labels(points$columns)
  if (grepl("^lat(itude)? l(ng|on|ong|ongitude)$", paste(labels, collapse = " "), ignore.case = TRUE)) {
    refuse_bad_coordinate(points, arg)
    abort_input(
      "`", arg, "` has `", labels[1L], "` before `", labels[2L], "`, but longitude must come before latitude. ",
      "Swap the columns, or use `coords = c(\"", labels[2L], "\", \"", labels[1L], "\")`."
    )
  }
}

# The point set without all but the given rows of its `columns`.
subset_points <- function(points, rows) {
  columns <- points$columns
  points$columns <-
    if (is.list(columns)) lapply(columns, `[`, rows) else columns[rows, , drop = FALSE]
  points$rows <- input_rows(rows, points)
  points$omitted <- points$n - length(rows)
  points["handle"] <- list(NULL)
  points
}

check_column_limit <- function(points, limit) {
  if (length(points$period) > limit) {
    abort_input(
      "`x` has ", length(points$period), " columns, and the limit is ", limit,
      if (limit < max_scan_columns) " (only `zknn()` and `kth_distance()` take more)",
      ". Choose the coordinates with `coords`."
    )
  }
}

# The columns of a query, in the order of those of `points`.
align_query <- function(query, points, coords, x_is_tree, arg) {
  dims <- length(points$period)
  table <- vector_as_point(query$columns, dims)
  wanted <- usable_names(points$columns)
  has_sf <- points$from_sf || query$from_sf
  # Names that sf gave, rather than the user, count only where they happen to match.
  by_name <- !is.null(wanted) && (all(wanted %in% column_labels(table)) || !(has_sf || is.null(usable_names(table))))
  if ((x_is_tree || !by_name) && coords_describe(coords, table, dims, query$from_sf)) {
    table <- select_columns(table, coords, arg)
    by_name <- by_name && setequal(wanted, column_labels(table))
  }
  if (by_name) {
    table <- select_columns(table, wanted, arg)
  }
  if (count_columns(table) != dims) {
    abort_input("`", arg, "` has ", count_of(count_columns(table), "column"), ", but the points have ", dims, ".")
  }
  table
}

# A vector with one value per axis is one point, as x[1, ] gives it.
vector_as_point <- function(table, dims) {
  is_point <- dims > 1L && is.list(table) && is.null(names(table)) && length(table[[1L]]) == dims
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

# The point set that a tree or a result keeps for later. R copies a vector before changing it, but
# data.table sorts and assigns in place, so its columns alone must be copied now.
kept_points <- function(points, x) {
  if (inherits(x, "data.table") && is.null(points$rows)) {
    points$columns <- data.table::copy(points$columns)
  }
  points["handle"] <- list(NULL)
  points
}
