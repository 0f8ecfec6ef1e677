# What `by` must equal: a call for each group, put together again.

# The pairs that `search(x, query)` finds in each group, with the rows of the whole input.
looped_pairs <- function(search, x, by, query = NULL, query_by = by) {
  parts <- lapply(intersect(query_by, by), function(value) {
    rows <- which(by == value)
    from <- which(query_by == value)
    part <- as.data.frame(search(x[rows, , drop = FALSE], if (!is.null(query)) query[from, , drop = FALSE]))
    part$from <- from[part$from]
    part$to <- rows[part$to]
    part
  })
  pairs <- do.call(rbind, parts)
  renumber_rows(pairs[order(pairs$from), ])
}

# The clusters that `cluster(rows)` finds in each group, numbered over the whole input.
looped_clusters <- function(cluster, by) {
  rows <- split(seq_along(by), by, drop = TRUE)
  parts <- lapply(seq_along(rows), function(i) {
    part <- as.data.frame(cluster(rows[[i]]))
    part$group <- part$group + i * length(by)
    part
  })
  found <- renumber_rows(do.call(rbind, parts)[match(seq_along(by), unlist(rows)), ])
  found$group <- canonical_groups(found$group)$group
  found
}

# One large group, some middling ones, one of two rows and two of one, in no order.
uneven_groups <- function(n) sample(c(11L, 12L, 13L, 13L, sample(4L, n - 4L, TRUE, c(12, 4, 2, 1))))
