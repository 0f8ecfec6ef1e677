# The ranks of an MPI job, over Rmpi.
#
# Whatever moves between ranks starts with a round of notes, and a rank that fails sends its error as its next note. So
# each round that a rank waits in is joined by all the others, and an error on one rank is an error on all.

mpi_state <- new.env(parent = emptyenv())
mpi_tag <- 31990L
mpi_world <- 0L
mpi_raw_type <- 4L

# Sent in place of the length of a note.
mpi_farewell <- writeBin(-1L, raw())

mpi_start <- function() {
  if (!is.null(mpi_state$size)) {
    return(check_mpi_is_usable())
  }
  started_here <- !isNamespaceLoaded("Rmpi")
  if (!requireNamespace("Rmpi", quietly = TRUE)) {
    abort_input("`across = \"mpi\"` needs the Rmpi package: install it, and start R with `mpirun`.")
  }
  mpi_state$process <- Sys.getpid()
  mpi_state$finalized <- tryCatch(getNativeSymbolInfo("MPI_Finalized", "Rmpi")$address, error = function(error) NULL)
  check_mpi_is_usable()
  mpi_state$rank <- Rmpi::mpi.comm.rank(mpi_world)
  mpi_state$size <- Rmpi::mpi.comm.size(mpi_world)
  if (started_here && !is.null(mpi_state$finalized)) reg.finalizer(mpi_state, mpi_leave, onexit = TRUE)
}

mpi_obstacle <- function() {
  if (Sys.getpid() != mpi_state$process) {
    "MPI cannot be used in a forked process."
  } else if (!is.null(mpi_state$finalized) && cpp_mpi_has_ended(mpi_state$finalized)) {
    "MPI has been finalized, and cannot start again."
  }
}

check_mpi_is_usable <- function() {
  obstacle <- mpi_obstacle() %||% mpi_state$broken
  if (!is.null(obstacle)) abort_device(obstacle)
}

# Ends the MPI that zforest started, as R quits. A rank that still waits for this one is told, and fails.
mpi_leave <- function(state) {
  if (is.null(mpi_obstacle())) {
    for (rank in setdiff(seq_len(state$size) - 1L, state$rank)) {
      Rmpi::mpi.send(mpi_farewell, mpi_raw_type, rank, mpi_tag, mpi_world)
    }
    Rmpi::mpi.finalize()
  }
}

# Sends one raw vector while another is received, in place. An empty one does not travel.
mpi_swap <- function(outgoing, to, incoming, from) {
  if (length(outgoing) == 0L) to <- Rmpi::mpi.proc.null()
  if (length(incoming) == 0L) from <- Rmpi::mpi.proc.null()
  Rmpi::mpi.sendrecv(outgoing, mpi_raw_type, to, mpi_tag, incoming, mpi_raw_type, from, mpi_tag, mpi_world)
  incoming
}

# Every rank's bytes, whose numbers are known.
mpi_gather <- function(own, counts) {
  all <- vector("list", mpi_state$size)
  all[[mpi_state$rank + 1L]] <- own
  for (step in seq_len(mpi_state$size - 1L)) {
    from <- (mpi_state$rank - step) %% mpi_state$size
    all[[from + 1L]] <- mpi_swap(own, (mpi_state$rank + step) %% mpi_state$size, raw(counts[from + 1L]), from)
  }
  all
}

# An error that all ranks signal together, so that none has to tell the others.
abort_ranks <- function(class, ...) abort(c("zforest_ranks_error", class), ...)

# Every rank's note, which may be NULL.
mpi_notes <- function(note = NULL) {
  own <- if (is.null(note)) raw() else serialize(note, NULL)
  counts <- readBin(unlist(mpi_gather(writeBin(length(own), raw()), rep(4L, mpi_state$size))), 0L, mpi_state$size)
  if (any(counts < 0L)) {
    mpi_state$broken <- paste0("Rank ", which.min(counts) - 1L, " has quit, so the ranks cannot work together.")
    abort_ranks("zforest_device_error", mpi_state$broken)
  }
  if (all(counts == 0L)) {
    return(NULL)
  }
  notes <- lapply(mpi_gather(own, counts), function(bytes) if (length(bytes) > 0L) unserialize(bytes))
  failed <- Position(function(note) !is.null(note[["failure"]]), notes)
  if (!is.na(failed)) abort_ranks(notes[[failed]]$class, "On rank ", failed - 1L, ": ", notes[[failed]]$failure)
  notes
}

failure_note <- function(error) {
  message <- conditionMessage(error)
  own <- intersect(c("zforest_input_error", "zforest_device_error", "zforest_memory_error"), class(error))
  # R's own errors come from evaluating an argument, or from allocating.
  other <- if (grepl("cannot allocate", message)) "zforest_memory_error" else "zforest_input_error"
  list(failure = message, class = c(own, other)[1L])
}

# Evaluates `code`, which all ranks do together.
with_ranks <- function(code) {
  mpi_start()
  together <- function() {
    tryCatch(
      {
        force(code)
        mpi_notes()
        code
      },
      error = function(error) {
        if (inherits(error, "zforest_ranks_error")) stop(error) else mpi_notes(failure_note(error))
      }
    )
  }
  # An interrupt would leave the others waiting. mpirun ends the whole job at Ctrl-C.
  if (mpi_state$size > 1L) suspendInterrupts(together()) else together()
}

# Meets the other ranks, and describes the team as the library takes it. All must give the same `shared`, a list named
# by what to call each item. `counts` are this rank's, and come back as a matrix with one row per rank.
mpi_team <- function(shared, counts) {
  notes <- mpi_notes(list(shared = shared, counts = as.double(counts), host = Sys.info()[["nodename"]]))
  first <- notes[[1L]]$shared
  for (rank in seq_along(notes)) {
    differs <- Find(function(name) !identical(notes[[rank]]$shared[[name]], first[[name]]), names(first))
    if (!is.null(differs)) {
      abort_ranks("zforest_input_error", "Ranks 0 and ", rank - 1L, " differ in ", differs, ", which all must share.")
    }
  }
  is_local <- vapply(notes, `[[`, "", "host") == Sys.info()[["nodename"]]
  list(
    rank = mpi_state$rank, size = mpi_state$size,
    local_rank = sum(is_local[seq_len(mpi_state$rank)]), local_size = sum(is_local),
    counts = do.call(rbind, lapply(notes, `[[`, "counts")),
    swap_all = function(swaps) {
      mpi_notes()
      for (swap in swaps) mpi_swap(swap[[1L]], swap[[2L]], swap[[3L]], swap[[4L]])
    }
  )
}
