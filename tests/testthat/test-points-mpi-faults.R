# Ranks that fall out of step, messages that go astray, and ranks that share cores. They share a real job.

skip_without_mpi()

jobs <- list(
  setup = function(rank) is.list(source(faults, local = parent.env(environment()))),
  threads = function(rank) {
    threads_of <- function(threads) {
      with_ranks(join_ranks("zknn", list(x = ztree(1)$points), list(k = 1), run_settings(threads = threads), threads))
    }
    # Each rank is told that the job has 6 of a machine's cores, and rank 2 that it has 4 others to itself.
    replace_binding("zforest", "cpp_allowed_cores", function() if (rank == 2) 20:23 else 8:13)
    replace_binding("zforest", "cpp_core_quota", function() Inf)
    Sys.unsetenv(c("OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "_R_CHECK_LIMIT_CORES_", "_R_CHECK_PACKAGE_NAME_"))
    found <- c(default = threads_of(NULL)$run$threads, given = threads_of(7)$run$threads)
    Sys.setenv(OMP_NUM_THREADS = 2)
    c(found, capped = threads_of(NULL)$run$threads, turn = run_settings("gpu")$gpu_turn)
  },
  all_leave = function(rank) {
    tryCatch(zknn(warning("odd"), across = "mpi"), warning = function(warning) zknn(rank^2, across = "mpi")$dist)
  },
  one_leaves = function(rank) {
    on_one <- function(jump, value) {
      if (rank == 1) jump()
      value
    }
    calls <- list(
      function(jump) zknn(on_one(jump, rank), across = "mpi"),
      function(jump) zknn(zfof(on_one(jump, rank), 1, across = "mpi")$size, across = "mpi"),
      function(jump) {
        groups <- zfof(rank, 1, across = "mpi")
        fof_groups(on_one(jump, groups))
      }
    )
    jumps <- list(function() warning("odd"), function() invokeRestart("skip"))
    Map(calls[c(1, 1, 2, 3)], jumps[c(1, 2, 1, 1)], f = function(call, jump) {
      start_afresh()
      first <- withRestarts(tryCatch(outcome(call(jump)), warning = function(warning) "left"), skip = function() "left")
      list(first = first, later = replicate(2, outcome(zknn(10 * rank, across = "mpi"))))
    })
  },
  one_leaves_the_library = function(rank) {
    start_afresh()
    leave <- function(arguments) signalCondition(simpleCondition("odd"))
    call <- function() zknn(rank, across = "mpi")
    first <- tryCatch(
      with_faulty_receive(call(), leave, (rank == 1) * 21)$outcome,
      simpleCondition = function(condition) "left"
    )
    list(first = first, later = outcome(call()))
  },
  one_runs_ahead = function(rank) {
    start_afresh()
    # All ranks fail in the inner call, but only rank 0 catches that inside the outer one.
    inner <- function() zfof(rank, -1, across = "mpi")
    first <- function() zknn(if (rank == 0) tryCatch(inner(), error = function(error) 0) else inner(), across = "mpi")
    if (rank == 0) {
      return(outcome(first()))
    }
    try(first(), silent = TRUE)
    outcome(zknn(10 * rank, across = "mpi"))
  },
  lost_messages = function(rank) {
    start_afresh()
    # The larger messages are beyond the size that MPI sends without waiting for the receiver.
    x <- random_points(3000, seed = rank)
    call <- function() zknn(x, 2, across = "mpi")$dist
    sound <- with_faulty_receive(call())
    places <- unique(c(1:3, which.max(sound$sizes) - 1:0, length(sound$sizes) %/% 2))
    places <- unserialize(with_ranks(mpi_gather(serialize(places, NULL)))[[2]])
    found <- lapply(sendrecv_faults, function(fault) {
      lapply(places, function(at) {
        start_afresh()
        list(with_faulty_receive(call(), fault, (rank == 1) * at)$outcome, outcome(call()))
      })
    })
    list(sound = sound$outcome, largest = max(sound$sizes), faulty = unlist(found, use.names = FALSE))
  }
)
faults <- list(faults = normalizePath(test_path("mpi", "faults.R")))
delayedAssign("found", on_ranks(3, jobs, faults))

test_that("ranks in a part of a machine divide that part", {
  expected <- cbind(default = c(3L, 3L, 4L), given = 7L, capped = 2L, turn = 0:2)
  expect_identical(do.call(rbind, found$threads), expected)
})

test_that("ranks that all jump out of a call can go on", {
  expect_identical(found$all_leave, list(1, 1, 3))
})

test_that("a rank that jumps out of a call alone makes that call and later ones errors", {
  for (rank in 0:2) {
    expect_length(found$one_leaves[[rank + 1]], 4)
    for (case in c(found$one_leaves[[rank + 1]], found$one_leaves_the_library[rank + 1])) {
      expect_match(case$first, if (rank == 1) "^left$" else "ranks cannot work together")
      expect_match(case$later, "ranks cannot work together")
    }
  }
  expect_match(found$one_leaves[[3]][[1]]$first, "^Rank 1 left a call before its end")
})

test_that("messages of different calls are never paired", {
  for (message in found$one_runs_ahead) expect_match(message, "was in another call")
})

test_that("a message that MPI fails to deliver is an error on every rank", {
  # With two ranks, each sends to the one that it receives from.
  pair <- on_ranks(2, jobs[c("setup", "lost_messages")], faults)
  for (ranks in list(found$lost_messages, pair$lost_messages)) {
    stacked <- do.call(rbind, lapply(seq_along(ranks) - 1L, function(rank) random_points(3000, seed = rank)))
    expect_identical(unlist(lapply(ranks, `[[`, "sound")), zknn(stacked, 2, device = "cpu")$dist)
    for (rank in ranks) {
      expect_gt(rank$largest, 8192)
      expect_match(rank$faulty, "did not get a message whole from MPI")
    }
  }
})

test_that("the digest of a message sees any page that is not filled, even with zeros", {
  for (size in c(1, 300, 4096, 5 * 4096 + 3)) {
    buffer <- raw(size)
    cpp_mark_unfilled(buffer)
    for (page in split(seq_len(size), (seq_len(size) - 1) %/% 4096)) {
      expect_true(cpp_message_digest(replace(raw(size), page, buffer[page])) != cpp_message_digest(raw(size)))
    }
  }
})
