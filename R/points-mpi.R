# The ranks of an MPI job, over Rmpi.
#
# Whatever moves between ranks starts with a round of notes, and a rank that fails sends its error as its next note. So
# each round that a rank waits in is joined by all the others, and an error on one rank is an error on all. A rank that
# jumps out of a call sends a note too. R/points-mpi-messages.R carries the notes and the data.

mpi_state <- new.env(parent = emptyenv())
world_comm <- 0L # Rmpi's number for MPI_COMM_WORLD.

mpi_start <- function() {
  if (!is.null(mpi_state$size)) {
    return(check_mpi_is_usable())
  }
  started_here <- !isNamespaceLoaded("Rmpi")
  require_package("Rmpi", "`across = \"mpi\"`", "install it, and start R with `mpirun`")
  mpi_state$process <- Sys.getpid()
  mpi_state$finalized <- tryCatch(getNativeSymbolInfo("MPI_Finalized", "Rmpi")$address, error = function(error) NULL)
  check_mpi_is_usable()
  mpi_state$rank <- Rmpi::mpi.comm.rank(world_comm)
  mpi_state$size <- Rmpi::mpi.comm.size(world_comm)
  mpi_state$rounds <- 0
  mpi_state$sent <- mpi_state$received <- double(mpi_state$size)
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
    say_farewell("quit")
    Rmpi::mpi.finalize()
  }
}

# An error that all ranks signal together, so that none has to tell the others.
abort_ranks <- function(class, ...) abort(c("zforest_ranks_error", class), ...)

# Every rank's note, which may be NULL.
mpi_notes <- function(note = NULL) {
  mpi_state$rounds <- mpi_state$rounds + 1
  notes <- mpi_gather(if (is.null(note)) raw() else serialize(note, NULL))
  if (all(lengths(notes) == 0L)) {
    return(NULL)
  }
  notes <- lapply(notes, function(bytes) if (length(bytes) > 0L) unserialize(bytes))
  has_left <- vapply(notes, function(note) isTRUE(note[["has_left"]]), NA)
  # The next call of a rank that left alone may be a second try at this one, or the one after it. Nothing tells which,
  # so no later call could be paired safely.
  if (any(has_left) && !all(has_left)) {
    say_farewell("left", which.max(has_left) - 1L)
    stop_if_broken()
  }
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

# Tells the others that this rank is jumping out of a call. It signals nothing, so that the jump goes on.
leave_early <- function() {
  if (!is.null(mpi_state$size) && is.null(mpi_obstacle())) {
    suspendInterrupts(with_call_number(
      tryCatch(mpi_notes(list(has_left = TRUE)), zforest_ranks_error = function(error) NULL)
    ))
  }
}

# Messages carry the number of their call, which is the count of rounds before it. A call in another's arguments shares
# that one's number, because a rank may fail before it gets to that argument.
with_call_number <- function(code) {
  if (is.null(mpi_state$call_number)) {
    mpi_state$call_number <- mpi_state$rounds
    on.exit(mpi_state$call_number <- NULL)
  }
  code
}

# Evaluates `code`, which all ranks do together.
with_ranks <- function(code) {
  mpi_start()
  together <- function() {
    jumped <- TRUE
    on.exit(if (jumped) leave_early())
    tryCatch(
      {
        force(code)
        mpi_notes()
        jumped <- FALSE
        code
      },
      error = function(error) {
        jumped <<- FALSE
        if (inherits(error, "zforest_ranks_error")) stop(error) else mpi_notes(failure_note(error))
      }
    )
  }
  # An interrupt would leave the others waiting. mpirun ends the whole job at Ctrl-C.
  with_call_number(if (mpi_state$size > 1L) suspendInterrupts(together()) else together())
}

# Meets the other ranks, and describes the world as the library takes it. All must give the same `shared`, a list named
# by what to call each item. `counts` are this rank's, and come back as a matrix with one row per rank.
mpi_world <- function(shared, counts) {
  own <- own_cores()
  notes <- mpi_notes(list(shared = shared, counts = as.double(counts), cores = own))
  first <- notes[[1L]]$shared
  for (rank in seq_along(notes)) {
    differs <- Find(function(name) !identical(notes[[rank]]$shared[[name]], first[[name]]), names(first))
    if (!is.null(differs)) {
      abort_ranks("zforest_input_error", "Ranks 0 and ", rank - 1L, " differ in ", differs, ", which all must share.")
    }
  }
  everyone <- lapply(notes, `[[`, "cores")
  list(
    rank = mpi_state$rank, size = mpi_state$size,
    local_rank = length(on_same_machine(own, everyone[seq_len(mpi_state$rank)])), cores = share_of_cores(own, everyone),
    counts = do.call(rbind, lapply(notes, `[[`, "counts")),
    swap_all = function(swaps) {
      mpi_notes()
      mpi_exchange(swaps)
    }
  )
}
