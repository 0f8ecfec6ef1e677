# Faults for the jobs of test-points-mpi-faults.R, which run on real ranks.

replace_binding <- function(package, name, value) {
  unlockBinding(name, asNamespace(package))
  assign(name, value, asNamespace(package))
}

# Starting a job takes seconds. So ranks that have given up forget it, and move to a tag that no old message has.
start_afresh <- function() {
  Rmpi::mpi.barrier(0)
  rm(list = ls(mpi_state), envir = mpi_state)
  replace_binding("zforest", "mpi_tag", mpi_tag + 1L)
}

# The value of `code`, or the message of its device error.
outcome <- function(code) tryCatch(code, zforest_device_error = conditionMessage)

true_sendrecv <- Rmpi::mpi.sendrecv

# Ways for MPI_Sendrecv() to fail in silence. Each takes its arguments, of which the fifth is the buffer to fill.
sendrecv_faults <- list(
  does_nothing = function(arguments) NULL,
  receives_nothing = function(arguments) do.call(true_sendrecv, replace(arguments, 7, Rmpi::mpi.proc.null())),
  fills_nothing = function(arguments) do.call(true_sendrecv, replace(arguments, 5, list(raw(length(arguments[[5]])))))
)

# Evaluates `code` with `fault` in place of the `at`th receive. Returns its outcome, and the sizes of the receives.
with_faulty_receive <- function(code, fault = NULL, at = 0) {
  sizes <- integer()
  replace_binding("Rmpi", "mpi.sendrecv", function(...) {
    if (..7 != Rmpi::mpi.proc.null()) {
      sizes <<- c(sizes, length(..5))
      if (length(sizes) == at) {
        return(fault(list(...)))
      }
    }
    true_sendrecv(...)
  })
  on.exit(replace_binding("Rmpi", "mpi.sendrecv", true_sendrecv))
  list(outcome = outcome(code), sizes = sizes)
}
