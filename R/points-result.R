# Spatial results are data frames with a class and one attribute, `zforest`, that says how they were
# made. Both hold only while the result's own columns are as it gave them: any operation that drops,
# reorders or changes them gives a plain data frame.

spatial_format <- 4L

# An object has the lowest format that describes it, so that an older zforest refuses only what it would misread.
# Format 2 adds a `metric` to the points that it keeps. Format 3 adds their `by`, and to the `info` of a result
# `weights`, and `directed` for pairs within a radius that differs by query. Format 4 adds a skewed `cell` to
# points or to a catalogue's `geometry`, `half` and `all_images` to pairs, and `sight` to their counts.
format_of <- function(points, info = NULL) {
  if (!is.null(points[["cell"]] %||% info[["geometry"]][["cell"]]) ||
        !is.null(info[["half"]] %||% info[["all_images"]] %||% info[["sight"]])) {
    4L
  } else if (!is.null(points[["by"]] %||% info[["weights"]] %||% info[["directed"]])) {
    3L
  } else if (!is.null(points[["metric"]])) {
    2L
  } else {
    1L
  }
}

# With `.run`, the settings of the call, the result is sealed. One with a row for each point or query takes their
# `.labels` as its row names.
new_result <- function(columns, class, ..., .run = NULL, .labels = NULL) {
  info <- list(format = format_of(list(...)[["points"]], list(...)), own = own(names(columns)), ...)
  rows <- NROW(columns[[1L]])
  if (can_name_rows(.labels, rows)) info$row_names <- own(as.vector(.labels))
  if (!is.null(.run)) info$seal <- seal_of(columns, .run)
  # Only a rank's part of a result says where it belongs, and only a weighted result has weights.
  info$across <- info[["across"]]
  info$weights <- info[["weights"]]
  structure(
    columns,
    row.names = info[["row_names"]] %||% .set_row_names(rows),
    zforest = info,
    class = c(class, "zforest_result", "data.frame")
  )
}

# A matrix may have row names that a data frame may not. Those that only count the rows say nothing.
can_name_rows <- function(labels, rows) {
  rows > 0L && length(labels) == rows && !anyNA(labels) && !anyDuplicated(labels) &&
    !(labels[[rows]] == as.character(rows) && all(labels == seq_len(rows)))
}

# Checksums of the columns that say which points belong together. `d$group <- result$group` shares their storage with
# `d`, where data.table can change it and leave no other trace.
seal_of <- function(columns, run = run_settings("cpu")) {
  sealed <- .subset(columns, intersect(c("group", "core", "from", "to"), names(columns)))
  vapply(sealed, function(column) native(cpp_checksum(column, run$threads)), "")
}

# A stored result may have no seal. A spanning tree's lengths need none, since they are in order.
has_broken_seal <- function(result) {
  seal <- attr(result, "zforest")[["seal"]]
  !is.null(seal) && (!identical(seal, seal_of(result)) || inherits(result, "zmst") && !ascends(result$dist))
}

ascends <- function(values) native(cpp_ascends(values, run_settings("cpu")$threads))

# Some tools copy attributes without asking, and data.table::setorder() sorts a data frame in place;
# both leave a trace in the row names or the column names.
is_intact <- function(result) {
  info <- attr(result, "zforest")
  is.list(info) && !is.null(info$own) && all(info$own %in% names(result)) && has_given_row_names(result, info)
}

# Whether a frame has the row names that the result was returned with, or none.
has_given_row_names <- function(frame, info) {
  .row_names_info(frame) <= 0L || identical(.row_names_info(frame, 0L), info[["row_names"]])
}

# The `zforest` attribute of a result that must be one of `classes`, and unchanged.
result_info <- function(result, classes, arg = "result") {
  if (!inherits(result, classes) || !is_intact(result)) {
    abort_input(
      "`", arg, "` must be a result of ", paste0("`", classes, "()`", collapse = " or "),
      ", with its rows and columns as they were returned."
    )
  }
  info <- attr(result, "zforest")
  check_format(info$format, arg)
  if (has_broken_seal(result)) {
    abort_input(
      "`", arg, "` is damaged: its columns have changed since they were returned. data.table does that when it sorts ",
      "or assigns to a table that shares them; give such a table `data.table::copy()` of a column."
    )
  }
  info
}

result_points <- function(result, classes, arg = "result") {
  info <- result_info(result, classes, arg)
  points <- check_stored_points(info$points, arg)
  if (!has_sound_weights(info)) abort_damaged_points(arg)
  points
}

abort_damaged_points <- function(arg) abort_input("`", arg, "` is damaged: make it again from its points.")

check_format <- function(format, arg, newest = spatial_format) {
  if (!is.numeric(format) || length(format) != 1L || is.na(format)) {
    abort_input("`", arg, "` is damaged: it has no format version.")
  }
  if (format > newest) {
    abort_input(
      "`", arg, "` was saved by a newer zforest (format ", format, "): update the package."
    )
  }
}

plain_frame <- function(x) {
  if (is.data.frame(x)) {
    attr(x, "zforest") <- NULL
    position <- inherits(x, "zforest_result", which = TRUE)
    class(x) <- class(x)[seq_along(class(x)) > position]
  }
  x
}

# The same for the user to keep and sort.
detached_frame <- function(x) {
  columns <- unclass(plain_frame(x))
  columns[] <- lapply(columns, own)
  structure(columns, names = own(names(x)), class = class(plain_frame(x)))
}

# `changed` as a result like `original` if that is still true of it, or else plain.
restore_result <- function(changed, original) {
  info <- attr(original, "zforest")
  same <- function(name) identical(.subset2(changed, name), .subset2(original, name))
  changed <- plain_frame(changed)
  if (is.data.frame(changed) && is_intact(original) && all(vapply(info$own, same, TRUE)) &&
        has_given_row_names(changed, info)) {
    attr(changed, "zforest") <- info
    class(changed) <- class(original)
  }
  changed
}

#' @export
`[.zforest_result` <- function(x, i, j, drop) {
  picks_rows <- !missing(i) && nargs() - (!missing(drop)) > 2L
  if (picks_rows) plain_frame(NextMethod()) else restore_result(NextMethod(), x)
}

#' @export
`[<-.zforest_result` <- function(x, i, j, value) restore_result(NextMethod(), x)

#' @export
`[[<-.zforest_result` <- function(x, i, j, value) restore_result(NextMethod(), x)

#' @export
`$<-.zforest_result` <- function(x, name, value) restore_result(NextMethod(), x) # nolint: object_name.

#' @export
`names<-.zforest_result` <- function(x, value) restore_result(NextMethod(), x)

#' @export
`row.names<-.zforest_result` <- function(x, value) restore_result(NextMethod(), x)

#' @export
as.data.frame.zforest_result <- function(x, ...) as.data.frame(detached_frame(x), ...)

#' @export
as.list.zforest_result <- function(x, ...) as.list(detached_frame(x), ...)

#' @export
rbind.zforest_result <- function(...) do.call(rbind, lapply(list(...), plain_frame))

#' @rawNamespace S3method(data.table::as.data.table, zforest_result)
as.data.table.zforest_result <- function(x, ...) data.table::as.data.table(plain_frame(x), ...)

#' @rawNamespace S3method(tibble::as_tibble, zforest_result)
as_tibble.zforest_result <- function(x, ...) tibble::as_tibble(detached_frame(x), ...)

#' @rawNamespace S3method(vctrs::vec_restore, zforest_result)
vec_restore.zforest_result <- function(x, to, ...) vctrs::vec_restore(plain_frame(x), data.frame())

#' @rawNamespace S3method(dplyr::dplyr_reconstruct, zforest_result)
dplyr_reconstruct.zforest_result <- function(data, template) restore_result(data, template)

#' @rawNamespace S3method(dplyr::dplyr_row_slice, zforest_result)
dplyr_row_slice.zforest_result <- function(data, i, ...) {
  dplyr::dplyr_row_slice(plain_frame(data), i, ...)
}

#' @rawNamespace S3method(dplyr::group_by, zforest_result)
group_by.zforest_result <- function(.data, ...) dplyr::group_by(plain_frame(.data), ...)
