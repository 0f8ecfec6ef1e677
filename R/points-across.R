#' Points across MPI ranks
#'
#' MPI lets you search or cluster more points than one process can hold, or use several GPUs or machines for one job.
#' You start several copies of one R script, as in `mpirun -n 4 Rscript job.R`. Each copy is a process called a *rank*,
#' and the ranks are numbered from 0.
#'
#' With `across = "mpi"`, [zknn()] and [zfof()] treat the rows of all the ranks as one set of points, and [fof_groups()]
#' does the same for the groups found that way. Each rank passes its own rows, however many they are and wherever they
#' lie in space, and gets back the results for those rows. The results are those that one process would give for all the
#' rows, stacked in the order of the ranks. You need the Rmpi package.
#'
#' @section Calls and results:
#' * Every rank must make the same call, with the same columns and settings. Only the rows, `device`, `threads` and
#'   `progress` may differ.
#' * Row numbers count through the rows of all the ranks. Row numbers, group numbers and sizes are doubles if there are
#'   more than 2^31 - 1 rows in all.
#' * In [fof_groups()], each group is described on the rank that holds its first row. The points may have at most 8
#'   columns there.
#' * `print()`, `summary()` and `plot()` show the part of the result that this rank holds. `predict()`,
#'   [shared_neighbours()], [as_nb()] and the other conversions need all the points in one process, and give an error.
#' * `by` and `vectors` cannot be used.
#' * If zforest is the first to load Rmpi, it shuts MPI down when R quits. If you load Rmpi yourself, end the script
#'   with `Rmpi::mpi.quit()`.
#'
#' @section When something fails:
#' An error on one rank is signalled on all of them. Its message gives that rank's number, and counts rows within that
#' rank's own input. The ranks can then go on to the next call.
#'
#' Do not let one rank leave a call in any other way, as it does when `tryCatch(warning = )` catches a warning. It might
#' be a call ahead of the others from then on. So unless all the ranks leave together, the others get a
#' `zforest_device_error`, and so does every later call on every rank. To see a warning and carry on, use
#' `withCallingHandlers()`.
#'
#' Every message between ranks is checked for its order, its length and a sample of its bytes. If a check fails, each
#' rank that is still waiting for data gets a `zforest_device_error`, and so does every later call.
#'
#' @section Devices and threads:
#' With `device = "gpu"` or `"auto"`, the ranks on a machine take its GPUs in turn, and share them if there are fewer
#' GPUs than ranks. By default the ranks also divide the machine's cores, or a container's quota of them, among
#' themselves. `OMP_NUM_THREADS` caps the number of threads of each rank.
#'
#' @section What is sent between ranks:
#' The ranks first redistribute the points, so that each holds one region of space, with an equal share of the points to
#' within a few percent. After that they send only the points near the borders of the regions, and finally the results,
#' which go back to the ranks that own the rows.
#'
#' So more ranks help most when few points are near a border. They gain little if the search reaches about as far as a
#' region is wide, or if the points have many columns, since nearly every point is then near a border. Identical points
#' always stay on one rank, and a rank can hold at most 2^31 - 1 points.
#'
#' After such a call, `zforest_last_run()$across` reports on this rank. It has `bytes_sent`, `points_held` (the points
#' in its region), `points_crossed` (the border points that it sent to other ranks), and the seconds spent in each step
#' and in MPI.
#'
#' @seealso `vignette("scaling")` has scripts for a cluster.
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
