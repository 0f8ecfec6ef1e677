# Rows as the user counts them: the engine sees only the rows that were not omitted.

# Runs `engine_call`, and if the engine meets a coordinate that it cannot use, finds and names it.
# Looking only then spares every valid call a pass over its input.
with_named_rows <- function(sets, engine_call) {
  withCallingHandlers(engine_call, zforest_coordinate_error = function(condition) {
    refuse_bad_coordinate(sets$x, "x")
    if (!is.null(sets$query)) {
      refuse_bad_coordinate(sets$query, sets$query_arg)
    }
  })
}

refuse_bad_coordinate <- function(points, arg) {
  first_bad <- vapply(seq_along(points$period), function(j) {
    cells <- get_column(points$columns, j)
    match(TRUE, !is.finite(cells) | (points$lonlat & j == 2L & abs(cells) > 90))
  }, 0L)
  if (all(is.na(first_bad))) {
    return(refuse_row_without_direction(points, arg))
  }
  j <- which.min(first_bad)
  value <- get_column(points$columns, j)[[first_bad[j]]]
  advice <- if (is.na(value)) {
    "Use `na = \"omit\"` to leave out rows with missing coordinates."
  } else if (is.finite(value)) {
    "A latitude lies between -90 and 90: are the columns swapped? Longitude comes first."
  } else {
    "Coordinates must be finite."
  }
  abort_input(
    "`", arg, "` has ", format(value, digits = 15L), " in row ",
    input_rows(first_bad[j], points), ", ", describe_column(points$columns, j), ". ", advice
  )
}

refuse_row_without_direction <- function(points, arg) {
  if (metric_of(points) == "euclidean") {
    return(invisible())
  }
  level <- if (points$metric == "cosine") 0 else get_column(points$columns, 1L)
  varies <- FALSE
  for (j in seq_along(points$period)) varies <- varies | get_column(points$columns, j) != level
  flat <- input_rows(which(!varies), points)
  if (length(flat) > 0L) {
    abort_input(
      "Row ", flat[1L], " of `", arg, "` is ", if (points$metric == "cosine") "all zeros" else "constant",
      ", so it has no ", points$metric, " with any other. ",
      if (length(flat) > 1L) paste0("In all, ", count_of(length(flat), "row"), " are. Remove them.") else "Remove it."
    )
  }
}

# Row numbers of the engine's, as rows of the input.
input_rows <- function(rows, points) {
  if (!is.null(points$rows)) {
    rows[] <- points$rows[rows]
  }
  rows
}

# One value or matrix row per point, spread over the rows of the input with NA for the omitted.
pad_omitted <- function(values, points) {
  if (is.null(points$rows)) {
    return(values)
  }
  position <- rep(NA_integer_, points$n)
  position[kept_rows(points)] <- seq_along(points$rows)
  if (is.matrix(values)) values[position, , drop = FALSE] else values[position]
}

# The reverse: of one value per input row, those of the points.
without_omitted <- function(values, points) {
  if (is.null(points$rows)) values else values[kept_rows(points)]
}

# Checked here rather than with the rest of a stored tree, so that a small query never reads them all.
kept_rows <- function(points) {
  if (!isFALSE(is.unsorted(c(0, points$rows, points$n + 1), strictly = TRUE))) {
    abort_input("The stored row numbers are damaged: make the object again from its points.")
  }
  points$rows
}

count_omitted <- function(points) points$n - count_rows(points$columns)
