#' Points across MPI ranks
#'
#' With `across = "mpi"`, [zknn()] and [zfof()] work on the rows of all the ranks of an MPI job, as in
#' `mpirun -n 4 Rscript job.R`, and so does [fof_groups()] on such groups. Each rank passes its own rows, however many
#' and wherever they lie, and gets their results. These are the results that one process gives for all ranks' rows
#' stacked in rank order. It needs the Rmpi package.
#'
#' @section Calls and results:
#' * Every rank must make the call, with the same columns and settings. `device` and `threads` may differ.
#' * Row numbers, group numbers and sizes are doubles if the ranks have more than 2^31 - 1 rows in all.
#' * A group's row of the catalogue goes to the rank that holds its first row.
#' * `print()`, `summary()` and `plot()` show this rank's part. `predict()`, [shared_neighbours()], [as_nb()] and the
#'   other conversions need all points in one process, and refuse such results.
#' * [fof_groups()] takes at most 8 columns here, and `by` cannot be used.
#' * An error on one rank is signalled on all, with that rank's number and its own row numbers. The ranks can go on to
#'   the next call.
#' * A rank that leaves a call in another way, as under `tryCatch(warning = )`, may be a call ahead of the others from
#'   then on. So unless all ranks leave together, that call is a `zforest_device_error` on the others, and every later
#'   one is on all. Use `withCallingHandlers()` to see a warning and go on.
#' * Every message is checked for its place in the call, its length and a sample of its bytes. One that fails is a
#'   `zforest_device_error` on each rank that still needs data, and so is every later call.
#' * If zforest is the first to load Rmpi, it ends MPI when R quits. Otherwise end the script with `Rmpi::mpi.quit()`.
#'
#' @section Devices:
#' Under `"gpu"` or `"auto"`, the ranks on a machine take its GPUs in turn, and share them if there are fewer. By
#' default the ranks that may run on a core divide it among them, as they do a cgroup's quota. `OMP_NUM_THREADS` caps
#' each rank's share.
#'
#' @section What moves:
#' The ranks sort the points in z-order by a sample, so that each has an equal share to within a few percent, and
#' exchange the boxes of the top of the tree. After that only points near the border of a share are sent, and then the
#' results, back to their rows. Identical points stay on one rank, and a length near the size of a share makes all of
#' it border. In many columns nearly every point is on a border, so more ranks gain little.
#' A rank holds at most 2^31 - 1 points.
#'
#' After such a call, `zforest_last_run()$across` has this rank's `bytes_sent`, `points_held` (its share),
#' `points_crossed` (sent to other ranks after the sort), and the seconds of each step and in MPI.
#'
#' @seealso `vignette("scaling")`
#' @examples
#' # A job for `mpirun -n 4 Rscript job.R`
#' writeLines(readLines(system.file("examples", "mpi-haloes.R", package = "zforest")))
#' @name zforest_mpi
NULL

# Evaluates `code` alone, or together with the other ranks.
run_across <- function(across, code) {
  if (is.null(across)) {
    return(code)
  }
  if (!identical(across, "mpi")) abort_argument("across", "NULL or \"mpi\"", across)
  with_ranks(code)
}

# Joins the other ranks in a call on `sets`, which come back with the `offsets` of all ranks' rows and their `total` of
# points. `world` and `run` are for the library, and `place` is for the result.
join_ranks <- function(call, sets, settings, run, threads) {
  shared <- c(
    list(
      "the function called" = call, "the number of columns" = length(sets$x$period),
      "the names or order of the columns" = usable_names(sets$x$columns), "`period`" = unname(sets$x$period),
      "`lonlat`" = sets$x$lonlat, "the reference system" = sets$x$crs, "having a `query`" = !is.null(sets$query),
      "the units of the columns" = sets$x[["units"]], "`metric`" = metric_of(sets$x),
      "`cell`" = sets$x[["cell"]]
    ),
    stats::setNames(settings, paste0("`", names(settings), "`"))
  )
  given <- Filter(Negate(is.null), sets[c("x", "query")])
  world <- mpi_world(shared, vapply(given, function(points) c(points$n, count_rows(points$columns)), double(2L)))
  for (j in seq_along(given)) {
    sets[[names(given)[j]]][c("offsets", "total")] <-
      list(cumsum(c(0, world$counts[, 2L * j - 1L])), sum(world$counts[, 2L * j]))
  }
  if (is.null(threads)) run$threads <- min(thread_limit(), world$cores)
  place <- list(rank = world$rank, offsets = (sets$query %||% sets$x)$offsets, points = max(sets$x$offsets))
  list(sets = sets, world = world, run = run, place = place)
}

# The number of points in a set, on all ranks.
count_points <- function(points) points[["total"]] %||% count_rows(points$columns)

# The number of rows on the ranks before this one, as an integer if all rows' numbers are.
rows_before <- function(place) {
  if (is.null(place)) {
    return(0L)
  }
  before <- place$offsets[place$rank + 1L]
  if (max(place$offsets) > .Machine$integer.max) before else as.integer(before)
}

nearest_across <- function(sets, k, self, max_dist, shape, run, threads) {
  k <- check_count(k, "k")
  self <- check_flag(self, "self") && is.null(sets$query)
  job <- join_ranks("zknn", sets, list(k = k, self = self, max_dist = max_dist), run, threads)
  check_enough_points(job$sets, k, self)
  queries <- sets$query %||% sets$x
  count <- count_rows(queries$columns)
  if (shape == "long" && as.double(count) * k > .Machine$integer.max) {
    abort_memory(
      "This rank's result would have ", count_of(as.double(count) * k, "row"), ", and a data frame holds at most ",
      "2,147,483,647. Use shape = \"wide\", or more ranks."
    )
  }
  found <- with_named_rows(sets, native(
    cpp_knn_across(job$sets$x, job$sets$query, k, self, max_dist, shape == "wide", job$world, job$run)
  ))
  if (shape == "wide") {
    found <- lapply(found, pad_omitted, queries)
  } else {
    from <- rep.int(rows_before(job$place) + input_rows(seq_len(count), queries), rep.int(k, count))
    found <- list(from = from, to = found$to, rank = rep.int(seq_len(k), count), dist = found$dist)
    if (max_dist < Inf) found <- lapply(found, `[`, which(!is.na(found$to)))
  }
  new_result(
    found, "zknn",
    search = describe_search(sets), k = k, across = job$place, .labels = if (shape == "wide") sets$labels
  )
}

friends_across <- function(sets, link_length, b, min_size, run, threads) {
  job <- join_ranks("zfof", sets, list(link_length = link_length, b = b, min_size = min_size), run, threads)
  link_length <- link_length %||% (b * mean_spacing(job$sets$x))
  found <- with_named_rows(sets, native(cpp_fof_across(job$sets$x, link_length, min_size, job$world, job$run)))
  list(found = found, link_length = link_length, across = job$place)
}

catalogue_across <- function(result, points, weights, values, run, threads) {
  if (length(points$period) > max_catalogue_columns) {
    abort_input("Across ranks, `fof_groups()` takes at most ", max_catalogue_columns, " columns.")
  }
  info <- attr(result, "zforest")
  settings <- list(
    result = list(info$link_length, info$min_size, info$across$offsets),
    weights = is.null(weights), values = names(values)
  )
  job <- join_ranks("fof_groups", list(x = points), settings, run, threads)
  if (!identical(job$place, info$across)) {
    abort_input("`result` was made on another rank, or with another number of ranks.")
  }
  native(cpp_catalogue_across(
    points, without_omitted(result$group, points), without_omitted(result$size, points), weights, values,
    job$world, job$run
  ))
}

# "mpi" if the other ranks will be making this call too. One whose result is no longer a result must fail with them, and
# can tell only by how its last groups were found.
across_of <- function(result) {
  info <- attr(result, "zforest")
  is_groups <- inherits(result, group_classes) && is.list(info)
  if (!is_groups) mpi_state$last_groups else if (!is.null(info[["across"]])) "mpi"
}

# The value of the argument `result`, or its error. It is needed before the call can tell whether it is across ranks,
# so a jump out of it is not seen by with_ranks().
groups_or_error <- function(result) {
  evaluated <- FALSE
  on.exit(if (!evaluated && !is.null(across_of(NULL))) leave_early())
  result <- tryCatch(result, error = identity)
  evaluated <- TRUE
  result
}

refuse_across <- function(info, what) {
  if (!is.null(info[["across"]])) {
    abort_input(what, " needs all the points in one process, but this is one rank's part of a result.")
  }
}

refuse_by_across <- function(by, across) {
  if (!is.null(by) && !is.null(across)) {
    abort_input("`by` cannot be used with `across`. Give each rank whole groups, and leave out `across`.")
  }
}

describe_place <- function(place) {
  if (!is.null(place)) {
    ranks <- length(place$offsets) - 1L
    paste0(", on rank ", place$rank, " of ", ranks, " (", count_of(place$points, "point"), " in all)")
  }
}
