# A point set: the coordinates of one argument with their geometry, as the engine takes them.
#   columns  a double matrix or a list of double vectors, without the omitted rows
#   period   the box length of each axis, Inf where it is open
#   cell     the periodic vectors of a skewed cell, as rows; any other set lacks it
#   lonlat   whether the columns are longitude and latitude
#   metric   "cosine" or "correlation"; a Euclidean set lacks it
#   handle   the key to a ztree's built tree, or NULL
#   n        the number of rows of the input
#   rows     the input row of each row of `columns`, or NULL if none was omitted
#   omitted  with `rows`, how many were; it shows up a damaged `n`, which sizes results
#   crs      the reference system of sf input, as text, or NULL
#   units    the unit of each column or NULL, as a list; stored points may lack it
#   from_sf  whether the column names are sf's X, Y and Z rather than the user's
#   by       the code of each row's group, from 1 to `by_count`, with the `by_key` of points-by.R; most sets lack these

max_columns <- 4096L

# The point sets of a call: `x`, and `query` (called `query_arg` by the user) unless it is NULL. Beside them are the
# `labels` of the rows that get results, and the integer `weights` of the rows of `x$columns`.
# `taken` names the columns of `x` and `query` that serve other arguments.
resolve_points <- function(x, query, coords, period, lonlat, metric, na, query_arg = "query", by = NULL,
                           weights = NULL, cell = NULL, taken = NULL) {
  if (missing(x)) abort_input("`x` is missing, and has no default.")
  check_coords(coords)
  na <- check_choice(na, c("fail", "omit"), "na")
  if (!is.null(lonlat)) {
    check_flag(lonlat, "lonlat")
  }
  stored <- if (inherits(x, "ztree")) tree_points(x, "x")
  by <- by_of_each(by, stored, query, query_arg)
  if (is.null(by$x %||% by$query)) warn_grouped(stats::setNames(list(x, query), c("x", query_arg)))
  beside <- list(
    by = columns_beside(by$x, x, "by", "x"), weights = columns_beside(weights, x, "weights", "x"),
    query = columns_beside(by$query, query, "by", query_arg)
  )
  queried <- if (!is.null(query)) read_input(query, query_arg, lonlat %||% stored$lonlat)
  if (!is.null(stored)) check_same_geometry(stored, period, cell, lonlat, metric)
  points <- stored %||% read_points(
    x, queried, coords, c(beside$by$names, beside$weights$names, taken$x), period, cell, lonlat, metric, na
  )
  check_column_limit(points)
  if (is.null(queried) && !is.null(coords) && !is.null(stored)) {
    abort_input("The columns of a tree are fixed: with a tree, `coords` applies only to a query.")
  }
  if (!is.null(queried)) {
    unwanted <- setdiff(c(beside$query$names, taken$query), column_labels(points$columns))
    queried$columns <- without_columns_beside(queried, unwanted, coords, query_arg)
    queried$columns <- align_query(queried, points, coords, !is.null(stored), query_arg)
    check_same_crs(points, queried, query_arg)
    queried <- new_points(queried, unname(points$period), NULL, points$lonlat, na, query_arg, among = points)
    queried$cell <- points[["cell"]]
    queried$metric <- points[["metric"]]
  }
  sets <- list(x = points, query = queried, query_arg = query_arg, labels = row_labels(query %||% x))
  with_columns_beside(sets, beside, na)
}

# The point set of an `x` that is no tree. The columns named `taken` serve other arguments.
read_points <- function(x, queried, coords, taken, period, cell, lonlat, metric, na) {
  given <- read_input(x, "x", lonlat)
  # sf points have no columns of the user's naming, so there `coords` describes the query.
  for_query <- given$from_sf && isFALSE(queried$from_sf) && !all(coords %in% c("X", "Y", "Z"))
  if (is.null(coords)) {
    given$columns <- without_columns_beside(given, taken, NULL, "x")
  } else if (!for_query) {
    given$columns <- select_columns(given$columns, coords, "x")
  }
  lonlat <- lonlat %||% given$lonlat %||% queried$lonlat %||% FALSE
  with_metric(new_points(given, period, cell, lonlat, na, "x"), check_choice(metric, metrics, "metric"))
}

# Weights come first, since a row of weight 0 needs no group.
with_columns_beside <- function(sets, beside, na) {
  weights <- if (!is.null(beside$weights)) row_weights_beside(beside$weights, sets$x)
  if (!is.null(weights)) sets$x <- without_weightless(sets$x, weights, na)
  if (!is.null(beside$by)) sets$x <- with_groups(sets$x, beside$by, na, "x")
  if (!is.null(beside$query)) sets$query <- with_groups(sets$query, beside$query, na, sets$query_arg)
  if (!is.null(sets$x[["by"]])) sets <- with_shared_codes(sets)
  if (!is.null(weights)) sets$weights <- point_weights(weights, sets$x)
  sets
}

# The sets for predict(): the `points` that a result keeps, with `newdata` as the query and `by` as its groups.
resolve_newdata <- function(points, newdata, coords, na, by = NULL) {
  if (!is.null(by) && is.null(points[["by"]])) abort_input("`by` applies only to a result that was made with `by`.")
  resolve_points(new_ztree(points), newdata, coords, NULL, NULL, metrics, na, "newdata", by)
}

# The row names that the user gave, or NULL.
row_labels <- function(x) {
  labels <- if (inherits(x, "ztree")) {
    x[["labels"]]
  } else if (is.data.frame(x)) {
    # Asking for the attribute itself would write out the numbers of unnamed rows.
    .row_names_info(x, 0L)
  } else {
    rownames(x)
  }
  if (is.character(labels)) labels
}

# One value for each row of the input or query, under the rows' names.
with_labels <- function(values, sets) {
  if (length(sets$labels) == length(values)) names(values) <- own(sets$labels)
  values
}

warn_grouped <- function(inputs) {
  grouped <- names(inputs)[vapply(inputs, inherits, NA, "grouped_df")]
  if (length(grouped) > 0L) {
    groups <- utils::head(names(attr(inputs[[grouped[[1L]]]], "groups")), -1L)
    warn(
      "`", grouped[[1L]], "` is grouped by ", quote_names(groups), ", but rows meet those of every group. ",
      "Use `dplyr::ungroup()` if that is meant. Searches and clusterings keep groups apart with `by = ",
      deparse1(groups), "`."
    )
  }
}

# Any input as the start of a point set, whose `lonlat` is NULL unless the input itself says.
read_input <- function(x, arg, lonlat) {
  if (inherits(x, "ztree")) {
    points <- tree_points(x, arg)
    points$lonlat <- if (points$lonlat || !is.null(points$crs)) points$lonlat
    if (any(lengths(points[["units"]]) > 0L)) {
      columns <- points$columns
      points$columns <- Map(with_unit, if (is.list(columns)) columns else matrix_columns(columns), points$units)
    }
    points
  } else if (is_geometry(x)) {
    read_geometry(x, arg, lonlat)
  } else {
    list(columns = as_column_table(x, arg), from_sf = FALSE)
  }
}

# A query gives the points that it will search `among`.
new_points <- function(input, period, cell, lonlat, na, arg, among = NULL) {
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
  input$units <- column_units(input$columns)
  units <- if (is.null(among)) {
    list(from = input$units, to = shared_units(input$units, lonlat))
  } else {
    query_units(input, among)
  }
  columns <- convert_columns(columns, units$from, units$to, arg)
  points <- list(
    columns = columns, period = NULL, lonlat = lonlat, handle = NULL, n = input[["n"]] %||% count_rows(columns),
    rows = input[["rows"]], crs = input[["crs"]], units = units$to, from_sf = input$from_sf
  )
  repeats <- resolve_repeats(period, cell, points)
  points$period <- repeats$period
  points$cell <- repeats$cell
  if (na == "omit" && anyNA(columns, recursive = TRUE)) {
    points <- subset_points(points, which(stats::complete.cases(columns)))
  }
  if (lonlat) refuse_latitude_first(points, arg)
  points
}

# The point set without all but the given rows of its `columns`.
subset_points <- function(points, rows) {
  columns <- points$columns
  points$columns <-
    if (is.list(columns)) lapply(columns, `[`, rows) else columns[rows, , drop = FALSE]
  points$by <- points[["by"]][rows]
  points$rows <- input_rows(rows, points)
  points$omitted <- points$n - length(rows)
  points["handle"] <- list(NULL)
  points
}

check_column_limit <- function(points) {
  if (length(points$period) > max_columns) {
    abort_input(
      "`x` has ", length(points$period), " columns, and the limit is ", max_columns,
      ". Choose the coordinates with `coords`."
    )
  }
}

# The point set that a tree or a result keeps for later: see own(). No data frame can sort a matrix of several columns,
# so those need no copy.
kept_points <- function(points, x, run) {
  may_be_shared <- is.list(points$columns) || ncol(points$columns) == 1L
  if (may_be_shared && !inherits(x, "ztree")) points$columns <- own(points$columns, run$threads)
  if (!is.null(points[["by"]])) points[c("by", "by_key")] <- own(points[c("by", "by_key")], run$threads)
  points["handle"] <- list(NULL)
  points
}
