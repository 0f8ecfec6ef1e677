# `by`: rows meet only rows of their own group. The engine sees a code for each row. The `by_key` of a point set says
# what the codes stand for, so that a query can be coded alike, now or in predict():
#   values  for each column of `by`, a bare vector with one element for each code
#   kinds   for each, in words, what it holds
#   names   the columns' names, if `by` was given so

# `by` as one description for `x` and one for the query. Points that have their groups already need none.
by_of_each <- function(by, points, query, query_arg) {
  if (!is.null(points[["by"]])) {
    by <- by %||% as_column_names(points$by_key$names) %||%
      abort_input("The points were grouped with `by`, so give `by`: the group of each row of `", query_arg, "`.")
    return(list(query = by))
  }
  if (is.null(by) || is.null(query)) {
    return(list(x = by))
  }
  if (is_bare_list(by) && length(by) == 2L && !any(vapply(by, is.null, NA))) {
    return(stats::setNames(by, if (identical(names(by), c(query_arg, "x"))) c("query", "x") else c("x", "query")))
  }
  if (!is.character(by) || !length(by) %in% seq_len(max(1L, ncol(query)))) {
    abort_input(
      "With `", query_arg, "`, `by` must name columns that both tables have, or be a list of two: the groups of `x`, ",
      "and those of `", query_arg, "`."
    )
  }
  list(x = as_column_names(by), query = as_column_names(by))
}

with_groups <- function(points, given, na, arg) {
  columns <- lapply(given$columns, code_column, points, arg)
  groups <- if (length(columns) == 1L) columns[[1L]] else code_combinations(columns)
  points$by <- groups$codes
  points$by_key <- list(values = groups$values, kinds = groups$kinds, names = given$names)
  points["handle"] <- list(NULL)
  if (groups$has_missing) {
    if (na == "fail") refuse_missing_value(points$by, points, "`by`", arg)
    points <- subset_points(points, which(!is.na(points$by)))
  }
  points
}

count_codes <- function(points) length(points$by_key$values[[1L]])

# `sets` with one coding. Queries whose group `x` lacks share a code of their own.
with_shared_codes <- function(sets) {
  if (count_codes(sets$x) > 2 * length(sets$x$by)) sets$x <- without_unused_codes(sets$x)
  count <- count_codes(sets$x)
  if (!is.null(sets$query)) {
    codes <- if (length(sets$query$by) > 0L && count > 0L) {
      match_groups(sets$query$by_key, sets$x$by_key, sets$query_arg)
    } else {
      rep(NA_integer_, count_codes(sets$query))
    }
    count <- count + 1L
    if (!identical(codes, seq_along(codes))) sets$query$by <- replace(codes, is.na(codes), count)[sets$query$by]
    sets$query$by_key <- NULL
    sets$query$by_count <- count
  }
  sets$x$by_count <- max(count, 1L)
  sets
}

without_unused_codes <- function(points) {
  used <- unique(points$by)
  points$by <- match(points$by, used)
  points$by_key$values <- lapply(points$by_key$values, `[`, used)
  points
}

code_column <- function(column, points, arg) {
  if (NCOL(column) != 1L) abort_input("`by` must be column names, a vector or a data frame, not a matrix.")
  what <- paste0("`by`", if (arg != "x") paste0(" of `", arg, "`"))
  column <- if (inherits(column, "integer64")) exact_integer64(column) else read_column(column, what)
  check_row_count(column, points, "`by`", arg)
  kind <- group_kind(column)
  if (inherits(column, "difftime")) column <- as.double(column, units = "secs")
  levels <- if (is.factor(column)) levels(column)
  cells <- without_omitted(as.vector(unclass(column)), points)
  coded <- if (!is.null(levels)) {
    list(codes = cells, values = levels)
  } else if (is.character(cells)) {
    levels <- sorted_text(cells)
    list(codes = match_text(cells, levels), values = levels)
  } else {
    code_by_offset(cells) %||% code_by_hashing(cells)
  }
  has_missing <- coded[["has_missing"]] %||% anyNA(coded$codes)
  list(codes = coded$codes, values = list(coded$values), kinds = kind, has_missing = has_missing)
}

group_kind <- function(column) {
  if (!is.null(unit_of(column))) {
    return(paste("numbers in", describe_unit(unit_of(column))))
  }
  switch(column_kind(column),
    factor = , ordered = "text", logical = "logical values", date = "dates", time = "times", duration = "durations",
    "numbers"
  )
}

# Whole numbers in a short range are their own codes, which takes a tenth of the time of hashing. NULL for others.
code_by_offset <- function(cells) {
  ends <- cpp_whole_range(cells)
  most <- min(2 * length(cells), .Machine$integer.max - 1)
  if (length(ends) == 0L || ends[2L] - ends[1L] >= most) {
    return(NULL)
  }
  codes <- as.integer(cells)
  first <- if (ends[1L] >= 1 && ends[2L] <= most) 1L else as.integer(ends[1L])
  list(codes = if (first == 1L) codes else codes - (first - 1L), values = first:ends[2L], has_missing = FALSE)
}

code_by_hashing <- function(cells) {
  values <- unique(cells)
  values <- values[!is.na(values)]
  list(codes = match(cells, values), values = values)
}

code_combinations <- function(columns) {
  codes <- rank_combinations(lapply(columns, `[[`, "codes"))
  known <- which(!is.na(codes))
  example <- integer(max(0L, codes[known]))
  example[codes[known]] <- known
  list(
    codes = codes, values = lapply(columns, function(column) column$values[[1L]][column$codes[example]]),
    kinds = vapply(columns, `[[`, "", "kinds"), has_missing = length(known) < length(codes)
  )
}

# A number for each distinct combination of some integer vectors, and NA where any of them is.
rank_combinations <- function(codes) {
  ranks <- rep(NA_integer_, length(codes[[1L]]))
  known <- which(stats::complete.cases(codes))
  if (length(known) > 0L) ranks[known] <- data.table::frankv(lapply(codes, `[`, known), ties.method = "dense")
  ranks
}

# For each code of the key `wanted`, that of the same group in `key`, or NA.
match_groups <- function(wanted, key, arg) {
  if (length(wanted$values) != length(key$values)) {
    abort_input(
      "`by` has ", count_of(length(key$values), "column"), " for the points, but ", length(wanted$values), " for `",
      arg, "`."
    )
  }
  found <- Map(match_group_values, wanted$values, key$values, wanted$kinds, key$kinds, arg)
  if (length(found) == 1L) {
    return(found[[1L]])
  }
  ranks <- rank_combinations(Map(function(values, matched) c(match(values, values), matched), key$values, found))
  of_key <- seq_along(key$values[[1L]])
  match(ranks[-of_key], ranks[of_key])
}

# The first place of each of `wanted` among `values`. A number matches the text that spells it.
match_group_values <- function(wanted, values, wanted_kind, kind, arg) {
  if (wanted_kind != kind && (!setequal(c(wanted_kind, kind), c("text", "numbers")) || is.complex(wanted) ||
                                is.complex(values))) {
    abort_input("`by` holds ", kind, " for the points, but ", wanted_kind, " for `", arg, "`.")
  }
  if (kind == "text") {
    distinct <- unique(values)
    match(distinct, values)[match_text(wanted, distinct)]
  } else {
    match(if (wanted_kind == "text") text_numbers(wanted) else wanted, values)
  }
}

# `k`, or less if no group is as large, since a search makes room for `k` neighbours. A small one is not worth a count.
k_within_groups <- function(k, points) {
  if (is.null(points[["by"]]) || k <= 64L) k else min(k, max(tabulate(points$by, points$by_count), 1L))
}

has_sound_groups <- function(points) {
  by <- points[["by"]]
  is.null(by) && is.null(points[["by_key"]]) && is.null(points[["by_count"]]) ||
    is_sound_key(points[["by_key"]]) && is.integer(by) && length(by) == count_rows(points$columns) &&
      identical(points[["by_count"]], max(count_codes(points), 1L)) &&
      isTRUE(min(by, 1L) == 1L && max(by, 0L) <= count_codes(points))
}

is_sound_key <- function(key) {
  is.list(key) && is.list(key[["values"]]) && is.character(key[["kinds"]]) && all(
    vapply(key$values, is.atomic, NA), length(unique(lengths(key$values))) == 1L, !anyNA(key$kinds),
    length(key$kinds) == length(key$values), is.null(key[["names"]]) || is.character(key$names)
  )
}

# What a result says of its groups when it is printed, or NULL.
describe_by <- function(points) {
  if (!is.null(points[["by"]])) {
    paste0(", separately for each value of ", quote_names(points$by_key$names %||% "by"))
  }
}
