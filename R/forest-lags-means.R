# Means over a sliding window. A running sum that subtracts the value leaving the window would carry rounding errors,
# infinities and missing values into every later window, so each mean here is added up from its own values alone.

# Up to this length, it is about as quick to add up every window afresh.
longest_direct_window <- 100L

# The mean of the `window` values that end at each of `values`, or NA if there are too few.
window_means <- function(values, window) {
  means <- rep(NA_real_, length(values))
  if (window > length(values)) {
    return(means)
  }
  # The work is done in pieces, because R notices Ctrl-C only between them.
  piece <- max(2^15, 4 * window)
  for (first in seq(window, length(values), by = piece)) {
    last <- min(first + piece - 1, length(values))
    seen <- values[(first - window + 1):last]
    means[first:last] <- if (window > longest_direct_window) {
      means_by_blocks(seen, window)
    } else {
      data.table::frollmean(seen, window, algo = "exact")[window:length(seen)]
    }
  }
  means
}

# The means of the full windows. With the values cut into blocks as long as the window, each window is the tail of one
# block and the head of the next, and one pass each way gives the sums of all heads and tails.
means_by_blocks <- function(values, window) {
  starts <- seq_len(length(values) - window + 1L)
  values <- c(values, numeric(-length(values) %% window))
  backward <- length(values) + 1L - starts
  ends <- starts + (window - 1L)
  tail_of <- function(sums) sums[backward]
  head_of <- function(sums) replace(sums, seq(window, length(sums), by = window), 0)[ends]
  tails <- lapply(sums_with_errors(rev(values), window), tail_of)
  heads <- lapply(sums_with_errors(values, window), head_of)
  errors <- tails$errors + heads$errors + addition_error(tails$sums, heads$sums)
  means <- divide_with_error(tails$sums + heads$sums, errors, window)
  # An infinite sum has no rounding error to speak of, and a sum of huge values fits only once they are scaled down.
  odd <- which(!is.finite(means))
  if (length(odd) > 0L) {
    sums <- tail_of(block_sums(rev(values) / 2^64, window)) + head_of(block_sums(values / 2^64, window))
    means[odd] <- sums[odd] / window * 2^64
  }
  means
}

block_sums <- function(values, window) {
  dim(values) <- c(window, length(values) / window)
  as.vector(vapply(seq_len(ncol(values)), function(block) cumsum(values[, block]), numeric(window)))
}

# The running sums of each block, and what rounding took from them. Without that, equal windows would differ in their
# last digits by their place in a block, and a forest could split on the difference.
sums_with_errors <- function(values, window) {
  sums <- block_sums(values, window)
  before <- replace(c(0, sums[-length(sums)]), seq(1, length(sums), by = window), 0)
  list(sums = sums, errors = block_sums(before + values - sums + addition_error(before, values), window))
}

# Exactly what rounding takes from `a + b`: Knuth's two-sum.
addition_error <- function(a, b) {
  total <- a + b
  from_b <- total - a
  (a - (total - from_b)) + (b - from_b)
}

# `(sums + errors) / count`. The quotient's leading 26 bits times `count` are exact, and so is what they leave of a sum.
divide_with_error <- function(sums, errors, count) {
  quotient <- sums / count
  shifted <- quotient * (2^27 + 1)
  leading <- shifted - (shifted - quotient)
  leading + (sums - leading * count + errors) / count
}
