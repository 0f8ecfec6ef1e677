# Running code that draws from R's generator, without changing the numbers that the user will draw next.

keeping_random_state <- function(code) {
  workspace <- globalenv()
  state <- workspace$.Random.seed
  on.exit(if (!identical(workspace$.Random.seed, state)) {
    if (is.null(state)) rm(".Random.seed", envir = workspace) else assign(".Random.seed", state, workspace)
  })
  code
}

# The value of `code` under a generator that depends on `seed` alone, and that leaves the user's as it was.
with_own_seed <- function(seed, code) {
  kinds <- RNGkind()
  keeping_random_state(tryCatch(finally = quietly(do.call(RNGkind, as.list(kinds))), {
    set.seed(seed %% .Machine$integer.max, "Mersenne-Twister", "Inversion", "Rejection")
    code
  }))
}
