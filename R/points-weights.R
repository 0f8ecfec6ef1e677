# `weights` of a clustering: how many points each row stands for. A row that stands for none is omitted.

# The weight of every row of the input, as a double.
row_weights_beside <- function(given, points) {
  weights <- numbers_beside(given, "`weights`")
  check_row_count(weights, points, "`weights`", "x")
  weights
}

without_weightless <- function(points, weights, na) {
  weights <- without_omitted(weights, points)
  if (na == "fail" && anyNA(weights)) refuse_missing_value(weights, points, "`weights`", "x")
  bad <- match(TRUE, weights < 0 | weights != trunc(weights) | weights == Inf)
  if (!is.na(bad)) {
    abort_input(
      "`weights` must be whole numbers of at least 0, but row ", input_rows(bad, points), " has ",
      format(weights[[bad]], digits = 15L), "."
    )
  }
  if (isTRUE(min(weights, 1) == 1)) points else subset_points(points, which(weights > 0))
}

# Those of the rows that are left, as the engine takes them.
point_weights <- function(weights, points) {
  weights <- without_omitted(weights, points)
  if (sum(weights) > .Machine$integer.max) {
    abort_input("`weights` add up to ", format_count(sum(weights)), ", and the limit is 2,147,483,647.")
  }
  as.integer(weights)
}

has_sound_weights <- function(info) {
  weights <- info[["weights"]]
  is.null(weights) || is.integer(weights) && length(weights) == count_rows(info$points$columns) &&
    isTRUE(min(weights, 1L) == 1L && sum(as.double(weights)) <= .Machine$integer.max)
}

describe_weights <- function(weights) {
  if (!is.null(weights)) paste(", weighted to", format_count(sum(weights)))
}
