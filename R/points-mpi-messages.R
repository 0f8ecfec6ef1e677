# Checked messages between MPI ranks. Rmpi drops the return code of MPI_Sendrecv(), so no buffer is taken on trust.
#
# Bytes move in three steps. The sender announces them in an envelope, the receiver answers with one that says "ready",
# and only then are they sent. Envelopes are so small that MPI sends them without waiting for the receiver. So a rank
# can give up by sending a farewell to all the others: whichever message they wait for, the farewell arrives in its
# place, and none is stuck sending to a rank that no longer listens.

mpi_tag <- 31990L
mpi_raw_type <- 4L

# An envelope is five doubles: its kind, its call's number, its place among the envelopes from its sender to its
# receiver, and the length and digest of the bytes that it announces. A farewell has a reason and a rank instead.
envelope_kinds <- c(note = 1, data = 2, ready = 3, farewell = 4)
envelope_bytes <- 40L

farewell_reasons <- c(
  quit = "has quit",
  left = "left a call before its end, as a caught warning makes it do",
  out_of_step = "was in another call than the rank that it heard from",
  damaged = "did not get a message whole from MPI"
)

# Ends all work across ranks, because of what `rank` did, and tells the others so. Only the first farewell counts.
say_farewell <- function(reason, rank = mpi_state$rank) {
  if (is.null(mpi_state$broken)) {
    mpi_state$broken <- paste0("Rank ", rank, " ", farewell_reasons[[reason]], ", so the ranks cannot work together.")
    farewell <- writeBin(c(envelope_kinds[["farewell"]], match(reason, names(farewell_reasons)), rank, 0, 0), raw())
    for (other in setdiff(seq_len(mpi_state$size) - 1L, mpi_state$rank)) {
      Rmpi::mpi.send(farewell, mpi_raw_type, other, mpi_tag, world_comm)
    }
  }
}

stop_if_broken <- function() {
  if (!is.null(mpi_state$broken)) abort_ranks("zforest_device_error", mpi_state$broken)
}

# Sends one raw vector while another is received, in place. `to` or `from` is NULL to leave that half out. Returns
# whether MPI counts as many bytes received as were expected.
mpi_sendrecv <- function(outgoing, to, incoming, from) {
  Rmpi::mpi.sendrecv(
    outgoing, mpi_raw_type, to %||% Rmpi::mpi.proc.null(), mpi_tag,
    incoming, mpi_raw_type, from %||% Rmpi::mpi.proc.null(), mpi_tag, world_comm
  )
  is.null(from) || identical(Rmpi::mpi.get.count(mpi_raw_type), length(incoming))
}

# Returns the length and digest that `from` announces, or says farewell if its envelope is not the one that is due.
swap_envelopes <- function(kind, to, from, announced = c(0, 0)) {
  heading <- c(envelope_kinds[[kind]], mpi_state$call_number)
  outgoing <- raw()
  if (!is.null(to)) {
    mpi_state$sent[to + 1L] <- mpi_state$sent[to + 1L] + 1
    outgoing <- writeBin(c(heading, mpi_state$sent[to + 1L], announced), raw())
  }
  incoming <- raw(envelope_bytes)
  is_whole <- mpi_sendrecv(outgoing, to, incoming, from)
  if (is.null(from)) {
    return(c(0, 0))
  }
  mpi_state$received[from + 1L] <- mpi_state$received[from + 1L] + 1
  envelope <- readBin(incoming, 0, 5L)
  if (!is_whole || !identical(envelope[1:3], c(heading, mpi_state$received[from + 1L]))) {
    refuse_envelope(if (is_whole) envelope, from)
  }
  envelope[4:5]
}

refuse_envelope <- function(envelope, from) {
  if (!isTRUE(envelope[1L] %in% envelope_kinds)) {
    say_farewell("damaged")
  } else if (envelope[1L] == envelope_kinds[["farewell"]]) {
    mpi_state$silent_rank <- from
    say_farewell(names(farewell_reasons)[envelope[2L]], envelope[3L])
  } else {
    say_farewell(if (identical(envelope[2L], mpi_state$call_number)) "damaged" else "out_of_step")
  }
}

# Sends `outgoing`, and returns what `from` sends. Data go into `incoming`, in place, and do not travel if they are
# empty. A note has no `incoming`, because its receiver does not know its length, and so is announced even if empty.
mpi_swap <- function(outgoing, to, incoming, from) {
  is_note <- is.null(incoming)
  sends <- length(outgoing) > 0L
  announced <- swap_envelopes(
    if (is_note) "note" else "data", if (is_note || sends) to, if (is_note || length(incoming) > 0L) from,
    c(length(outgoing), cpp_message_digest(outgoing))
  )
  if (!is_note && !identical(announced[1L], as.double(length(incoming)))) say_farewell("damaged")
  stop_if_broken()
  if (is_note) incoming <- raw(announced[1L])
  receives <- length(incoming) > 0L
  if (sends || receives) move_bytes(outgoing, if (sends) to, incoming, if (receives) from, announced[2L])
  incoming
}

move_bytes <- function(outgoing, to, incoming, from, digest) {
  swap_envelopes("ready", from, to)
  if (is.null(mpi_state$broken)) {
    cpp_mark_unfilled(incoming)
    is_whole <- mpi_sendrecv(outgoing, to, incoming, from)
    if (is.null(from) || (is_whole && identical(cpp_message_digest(incoming), digest))) {
      return()
    }
    say_farewell("damaged")
    if (!is_whole && is_unfilled(incoming)) release_sender(incoming, from)
  } else if (!identical(from, mpi_state$silent_rank)) {
    release_sender(incoming, from)
  }
  stop_if_broken()
}

# A sender that has heard "ready" waits until its bytes are taken, unless they are few. So a rank that has given up
# still takes them, or the farewell in their place. An envelope that MPI failed to take earlier may come first.
release_sender <- function(buffer, from) {
  while (length(buffer) > envelope_bytes) {
    Rmpi::mpi.recv(buffer, mpi_raw_type, from, mpi_tag, world_comm)
    is_envelope <- identical(Rmpi::mpi.get.count(mpi_raw_type), envelope_bytes)
    if (!is_envelope || !identical(readBin(buffer, 0), envelope_kinds[["ready"]])) break
  }
}

# Whether nothing was written since cpp_mark_unfilled(). It spoils the buffer.
is_unfilled <- function(buffer) {
  digest <- cpp_message_digest(buffer)
  cpp_mark_unfilled(buffer)
  digest == cpp_message_digest(buffer)
}

# Makes swaps in order, each a list of the arguments of mpi_swap(), and returns what they bring.
mpi_exchange <- function(swaps) {
  stop_if_broken()
  # In the middle of an exchange the others cannot be reached by a note.
  on.exit(say_farewell("left"))
  arrivals <- lapply(swaps, function(swap) mpi_swap(swap[[1L]], swap[[2L]], swap[[3L]], swap[[4L]]))
  on.exit()
  arrivals
}

# Every rank's bytes. At each step all ranks send the same way round a ring, so every send meets its receive.
mpi_gather <- function(own) {
  steps <- seq_len(mpi_state$size - 1L)
  to <- (mpi_state$rank + steps) %% mpi_state$size
  from <- (mpi_state$rank - steps) %% mpi_state$size
  all <- rep(list(own), mpi_state$size)
  all[from + 1L] <- mpi_exchange(lapply(steps, function(step) list(own, to[step], NULL, from[step])))
  all
}
