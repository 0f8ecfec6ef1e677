# Large numbers, failures, traffic and the ends of MPI jobs.

test_that("row numbers past 2^31 are doubles", {
  skip_without_mpi()
  x <- clumped_points(900)
  # Each rank's rows are the last of 2^31 - 1, as if all before them had been omitted.
  job <- function(rank) {
    tree <- ztree(x[300 * rank + 1:300, ])
    tree$points[c("n", "rows")] <- list(.Machine$integer.max, .Machine$integer.max - 299:0)
    groups <- with_ranks(friends_across(list(x = tree$points), 0.05, NULL, 2L, run_settings(), NULL))$found
    catalogue <- with_ranks({
      job <- join_ranks("fof_groups", list(x = tree$points), list(k = 1), run_settings(), NULL)
      cpp_catalogue_across(tree$points, groups$group, groups$size, NULL, list(), job$world, job$run)
    })
    list(
      knn = as.data.frame(zknn(tree, 4, across = "mpi")), fof = as.data.frame(groups),
      catalogue = as.data.frame(catalogue[c("group", "size", "r_rms")]),
      queries = as.data.frame(zknn(tree, query = x[rank + 1, ], across = "mpi"))
    )
  }
  found <- on_ranks(3, list(job = job), list(x = x))$job
  stacked <- function(name) do.call(rbind, lapply(found, `[[`, name))
  row_of <- rep(1:3 * (2^31 - 1), each = 300) - 299:0
  expect_identical(stacked("knn"), transform(as.data.frame(zknn(x, 4)), from = row_of[from], to = row_of[to]))
  expect_identical(as.list(stacked("queries")[1:2]), list(from = 1:3, to = row_of[1:3]))
  groups <- zfof(x, 0.05, min_size = 2)
  expect_identical(as.list(stacked("fof")), lapply(groups, as.double))
  catalogue <- stacked("catalogue")
  expect_identical(
    as.list(catalogue[order(catalogue$group), ]), lapply(fof_groups(groups)[names(catalogue)], as.double)
  )
})

test_that("a failure on one rank is the same error on all, and the next call works", {
  skip_without_mpi()
  failures <- list(
    "On rank 1: `x` has NA in row 7" = function() zfof(if (rank == 1) replace(x, 7, NA) else x, 0.1, across = "mpi"),
    "On rank 2: `query` has Inf" = function() zknn(x, query = x / (rank != 2), across = "mpi"),
    "On rank 2: .*numeric" = function() zknn(if (rank == 2) letters else x, across = "mpi"),
    "On rank 0: no such file" = function() zfof(if (rank == 0) stop("no such file") else x, 1, across = "mpi"),
    "On rank 1: `k` must be" = function() zknn(x, 1 - rank %% 2, across = "mpi"),
    "Did you mean `link_length`" = function() zfof(x, eps = 1, across = "mpi"),
    "only 599 other points" = function() zknn(x, 600, across = "mpi"),
    "Ranks 0 and 1 differ in `k`" = function() zknn(x, rank + 1, across = "mpi"),
    "Ranks 0 and 2 differ in `link_length`" = function() zfof(x, rank %/% 2, across = "mpi"),
    "differ in `period`" = function() zfof(x, 0.1, period = if (rank == 1) 1, across = "mpi"),
    "differ in the number of columns" = function() zfof(x[, 0:rank + 1], 0.1, across = "mpi"),
    "differ in the names or order" = function() zknn(data.frame(x)[(0:2 + rank) %% 3 + 1], across = "mpi"),
    "differ in the function" = function() (if (rank == 1) zknn else zfof)(x, 1, across = "mpi"),
    "On rank 1: `weights` must" = function() fof_groups(zfof(x, 0.1, across = "mpi"), x[, 1] - rank %% 2),
    "differ in `values`" = function() fof_groups(zfof(x, 0.1, across = "mpi"), values = if (rank == 0) x),
    "On rank 2: `result` must be" = function() {
      groups <- zfof(x, 0.1, across = "mpi")
      fof_groups(if (rank == 2) groups[-1, ] else groups)
    },
    "damaged" = function() {
      groups <- zfof(x, 0.1, across = "mpi")
      fof_groups(if (rank == 1) damage_column(groups, "group", groups$group * 1000L) else groups)
    },
    "needs all the points" = function() predict(zfof(x, 0.1, across = "mpi"), x),
    "all the points in one process" = function() as_nb(zknn(x, across = "mpi"))
  )
  others <- list(
    no_gpu = function() zfof(x, 0.1, across = "mpi", device = if (rank == 1) "gpu:99" else "cpu"),
    works = function() zfof(x, 0, across = "mpi")$size
  )
  found <- on_ranks(3, c(failures, others), list(x = random_points(200)))
  for (pattern in names(failures)) {
    for (error in found[[pattern]]) expect_input_error(stop(error), pattern)
  }
  for (error in found$no_gpu) expect_error(stop(error), "On rank 1: The GPU cannot", class = "zforest_device_error")
  expect_identical(found$works, rep(list(rep(3L, 200)), 3))
})

test_that("ranks get even shares, few points cross, and each part of a result describes itself", {
  skip_without_mpi()
  jobs <- list(
    traffic = function(rank) {
      x <- rbind(random_points(if (rank == 0) 9e4 else 1e4, seed = rank), 1e30)
      zfof(x, 0.01, across = "mpi")
      groups <- zforest_last_run()$across
      zknn(x, 2, across = "mpi")
      rbind(groups, zforest_last_run()$across)
    },
    shown = function(rank) {
      x <- random_points(300, seed = rank)
      groups <- zfof(x, 0.3, across = "mpi")
      results <- list(groups, zknn(x, 2, across = "mpi"), fof_groups(groups))
      grDevices::pdf(NULL)
      for (result in results) plot(result)
      list(printed = capture.output(results), summaries = lapply(results, summary))
    }
  )
  found <- on_ranks(4, jobs)
  traffic <- do.call(rbind, found$traffic)
  expect_lt(max(traffic[, "points_held"]), 1.1 * 1.2e5 / 4)
  expect_lt(mean(traffic[, "points_crossed"]), 0.15 * 1.2e5 / 4)
  expect_gt(min(traffic[, "points_crossed"], traffic[, "bytes_sent"]), 0)
  shown <- found$shown[[3]]
  expect_match(paste(trimws(shown$printed), collapse = " "), "on rank 2 of 4 (1,200 points in all)", fixed = TRUE)
  expect_identical(shown$summaries[[1]][c("ungrouped", "largest")], list(ungrouped = 0L, largest = 1200L))
  expect_identical(shown$summaries[[2]][c("pairs", "isolated")], list(pairs = 600, isolated = 0L))
})

test_that("a script need not know of Rmpi, and a rank that quits does not leave the others waiting", {
  skip_without_mpi()
  script <- withr::local_tempfile(lines = c(
    "found <- zforest::zknn(1:3, across = 'mpi')",
    "if (found$from[1] == 1) quit()",
    "for (i in 1:2) writeLines(tryCatch(zforest::zknn(1:3, across = 'mpi'), zforest_device_error = conditionMessage))"
  ))
  expect_identical(mpirun(2, script, timeout = 60), rep("Rank 0 has quit, so the ranks cannot work together.", 2))
})

test_that("the example job runs", {
  skip_without_mpi()
  folder <- withr::local_tempdir()
  expect_identical(mpirun(2, system.file("examples", "mpi-haloes.R", package = "zforest"), folder), character())
  catalogue <- do.call(rbind, lapply(list.files(folder, full.names = TRUE), readRDS))
  expect_identical(sort(catalogue$group), seq_len(max(catalogue$group)))
})

test_that("`across` is checked", {
  expect_input_error(zfof(1:3, 1, across = "future"), "`across` must be NULL or \"mpi\"")
})
