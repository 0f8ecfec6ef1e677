# Periodic cells. One whose vectors lie along the axes is a box, and becomes a `period`. Any other is skewed: the point
# set keeps its periodic vectors as the rows of `cell`, and its `period` is Inf on every axis.

max_skewed_columns <- 3L

# The `period` and `cell` of a point set, from the arguments of those names.
resolve_repeats <- function(period, cell, points) {
  if (is.null(cell)) {
    return(list(period = resolve_period(period, points), cell = NULL))
  }
  if (!is.null(period)) abort_input("Give either `period` or `cell`, not both.")
  if (points$lonlat) abort_input("`cell` cannot be used with longitude and latitude: the globe wraps already.")
  vectors <- cell_vectors(cell, points)
  period <- rep(Inf, ncol(vectors))
  along <- vectors != 0
  if (all(rowSums(along) == 1L) && all(colSums(along) <= 1L)) {
    period[colSums(along) == 1L] <- abs(vectors[along])
    return(list(period = period, cell = NULL))
  }
  if (ncol(vectors) > max_skewed_columns) {
    abort_input(
      "A `cell` whose rows do not each lie along an axis of their own needs 2 or 3 columns, but `x` has ",
      ncol(vectors), ". Choose them with `coords`."
    )
  }
  lattice_of(vectors)
  list(period = period, cell = vectors)
}

# The rows of `cell` that are not open, as bare doubles with their columns in the order of the axes.
cell_vectors <- function(cell, points) {
  dims <- count_columns(points$columns)
  if (length(dim(cell)) != 2L || any(dim(cell) != dims)) refuse_cell_shape(cell, dims)
  columns <- lapply(cell_columns(cell, points), function(j) {
    column <- if (is.data.frame(cell)) cell[[j]] else cell[, j]
    if (is.logical(column) && all(is.na(column))) {
      return(as.double(column))
    }
    numbers <- bare_length(column, "cell")
    if (!is.numeric(numbers)) abort_argument("cell", "a matrix of numbers", numbers)
    length_among(with_unit(as.double(numbers), unit_of(column)), points, "cell")
  })
  vectors <- matrix(unlist(columns), dims)
  is_open <- rowSums(is.na(vectors) & !is.nan(vectors)) == dims
  bad <- match(TRUE, !is_open & rowSums(is.finite(vectors)) < dims)
  if (!is.na(bad)) {
    abort_input(
      "Row ", bad, " of `cell` is (", toString(format(vectors[bad, ], trim = TRUE)), "). ",
      "A row must be finite, or all NA for an open direction."
    )
  }
  vectors[!is_open, , drop = FALSE]
}

refuse_cell_shape <- function(cell, dims) {
  abort_input(
    "`cell` must be a matrix of ", dims, " rows and columns, with one of the cell's vectors in each row, not ",
    if (length(dim(cell)) == 2L) paste("one of", paste(dim(cell), collapse = " by ")) else describe_value(cell), ".",
    if (is.null(dim(cell)) && length(cell) %in% c(1L, dims)) " For the lengths of a box, use `period`.",
    if (is.null(dim(cell)) && length(cell) == 6L) " `?zforest_cells` turns lengths and angles into such a matrix."
  )
}

# Columns are matched by name where all the names agree, and otherwise by position.
cell_columns <- function(cell, points) {
  axes <- usable_names(points$columns)
  if (!is.null(axes) && setequal(colnames(cell), axes)) match(axes, colnames(cell)) else seq_len(ncol(cell))
}

# The shortest `vectors` that make the same images, and the length of the `shortest`. A singular cell is an error.
lattice_of <- function(cell) native(cpp_lattice(cell))

is_periodic <- function(points) !is.null(points[["cell"]]) || any(is.finite(points$period))

is_sound_cell <- function(cell, period) {
  is.null(cell) || is.double(cell) && is.matrix(cell) && all(is.finite(cell), period == Inf) &&
    all(ncol(cell) == length(period), ncol(cell) <= max_skewed_columns, nrow(cell) %in% seq_len(ncol(cell)))
}

# The sides of a box of the same volume.
cell_sides <- function(cell) abs(diag(qr.R(qr(t(lattice_of(cell)$vectors)))))

# How many of each of the cell's vectors lead to each row of `places`, leaving aside the open directions.
turns_of <- function(places, cell) places %*% t(qr.coef(qr(t(cell), LAPACK = TRUE), diag(ncol(cell))))

# A list of columns, with each row moved into the cell as the user gave it.
wrapped_into_cell <- function(columns, cell) {
  if (is.null(cell)) {
    return(columns)
  }
  places <- do.call(cbind, unname(columns))
  # A point on a lower face must not jump to the upper one for a rounding error.
  moves <- floor(turns_of(places, cell) + 1e-12) %*% cell
  moves[is.na(moves)] <- 0
  stats::setNames(lapply(seq_along(columns), function(j) columns[[j]] - moves[, j]), names(columns))
}

# Beyond this length, a point can meet two images of another.
half_period <- function(points) {
  (if (is.null(points[["cell"]])) min(points$period) else lattice_of(points$cell)$shortest) / 2
}

# Whether a search counts all images. One that goes past half the period without being told which, warns.
takes_all_images <- function(images, points, what, reach, is_past_half = reach > half_period(points)) {
  choices <- c("nearest", "all")
  if (identical(images, choices) && is_past_half) {
    warn(
      what, " reaches past half the ", if (is.null(points[["cell"]])) "period" else "cell", " (",
      format_length(half_period(points)), "), but each point counts only once, at its nearest image. ",
      "Use `images = \"all\"` to count every image, or `images = \"nearest\"` if that is meant.",
      class = "zforest_past_half_period"
    )
  }
  takes_all <- check_choice(images, choices, "images") == "all" && is_periodic(points)
  if (takes_all && !is.finite(reach)) abort_input("With `images = \"all\"`, ", what, " must be finite.")
  takes_all
}

describe_cell <- function(cell) {
  kind <- if (nrow(cell) == ncol(cell)) "cell" else if (nrow(cell) == 1L) "wire" else "slab"
  paste0(", skewed periodic ", kind, " ", paste(signif(sqrt(rowSums(cell^2)), 6L), collapse = " x "))
}
