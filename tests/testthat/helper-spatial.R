# Brute force in plain R, written from the definitions and sharing nothing with the engine.

# A matrix as `period` is a cell, which must be only mildly skewed.
brute_squares <- function(x, query = x, period = NULL) {
  if (is.matrix(period)) {
    offsets <- brute_offsets(x, query, period)
    squares <- function(by) Reduce(`+`, Map(function(offset, along) (offset + along)^2, offsets, by))
    return(Reduce(function(least, by) pmin(least, squares(by)), brute_translations(period, 2), squares(0)))
  }
  x <- as.matrix(x)
  query <- as.matrix(query)
  period <- rep_len(if (is.null(period)) NA else period, ncol(x))
  squares <- matrix(0, nrow(query), nrow(x))
  for (j in seq_len(ncol(x))) {
    box <- period[j]
    wrap <- function(v) if (is.na(box)) v else replace(v %% box, v %% box >= box, 0)
    gap <- abs(outer(wrap(query[, j]), wrap(x[, j]), "-"))
    if (!is.na(box)) {
      gap <- pmin(gap, box - gap)
    }
    squares <- squares + gap * gap
  }
  unname(squares)
}

brute_translations <- function(cell, most) {
  vectors <- cell[!is.na(cell[, 1L]), , drop = FALSE]
  asplit(as.matrix(expand.grid(rep(list(-most:most), nrow(vectors)))) %*% vectors, 1L)
}

# For each axis, the offsets from each query to each point, once both lie in the cell.
brute_offsets <- function(x, query, cell) {
  vectors <- cell[!is.na(cell[, 1L]), , drop = FALSE]
  inside <- function(at) unname(at - floor(at %*% t(vectors) %*% solve(tcrossprod(vectors))) %*% vectors)
  x <- inside(as.matrix(x))
  query <- inside(as.matrix(query))
  lapply(seq_len(ncol(x)), function(j) outer(-query[, j], x[, j], "+"))
}

# Every candidate of every query, in the order that results are sorted in.
brute_pairs <- function(x, query = NULL, period = NULL, self = FALSE) {
  squares <- brute_squares(x, if (is.null(query)) x else query, period)
  from <- c(row(squares))
  to <- c(col(squares))
  is_self <- is.null(query) & from == to
  sorted <- order(from, !is_self, c(squares), to, method = "radix")
  sorted <- sorted[self | !is_self[sorted]]
  data.frame(
    from = from[sorted], to = to[sorted], rank = sequence(tabulate(from[sorted])),
    dist = sqrt(squares[sorted])
  )
}

renumber_rows <- function(frame) `rownames<-`(frame, NULL)

brute_knn <- function(x, k, ..., max_dist = Inf) {
  pairs <- brute_pairs(x, ...)
  renumber_rows(pairs[pairs$rank <= k & pairs$dist <= max_dist, ])
}

brute_radius <- function(x, radius, ...) brute_knn(x, Inf, ..., max_dist = radius)[-3L]

brute_components <- function(linked) {
  label <- rep(NA_integer_, nrow(linked))
  while (anyNA(label)) {
    frontier <- first <- match(NA, label)
    while (length(frontier) > 0L) {
      label[frontier] <- first
      frontier <- which(is.na(label) & colSums(linked[frontier, , drop = FALSE]) > 0)
    }
  }
  label
}

# Any labels, numbered by size and then by first row.
canonical_groups <- function(label) {
  label <- match(label, unique(label[!is.na(label)]))
  sizes <- tabulate(label)
  data.frame(group = match(label, order(-sizes)), size = sizes[label])
}

brute_fof <- function(x, link_length, period = NULL) {
  canonical_groups(brute_components(sqrt(brute_squares(x, period = period)) <= link_length))
}

brute_dbscan <- function(x, eps, min_points, period = NULL) {
  squares <- brute_squares(x, period = period)
  within <- sqrt(squares) <= eps
  core <- rowSums(within) >= min_points
  label <- rep(NA_integer_, length(core))
  label[core] <- brute_components(within[core, core, drop = FALSE])
  for (i in which(!core & rowSums(within[, core, drop = FALSE]) > 0)) {
    label[i] <- label[core][which.min(squares[i, core])]
  }
  cbind(canonical_groups(label), core = core)
}

# Kruskal's algorithm over all pairs.
brute_mst <- function(x, period = NULL) {
  squares <- brute_squares(x, period = period)
  pairs <- which(upper.tri(squares), arr.ind = TRUE)
  pairs <- pairs[order(squares[pairs], pairs[, 1L], pairs[, 2L]), , drop = FALSE]
  label <- seq_len(nrow(squares))
  taken <- logical(nrow(pairs))
  for (e in seq_len(nrow(pairs))) {
    ends <- label[pairs[e, ]]
    taken[e] <- ends[1L] != ends[2L]
    if (taken[e]) {
      label[label == ends[1L]] <- ends[2L]
      if (all(label == ends[2L])) break
    }
  }
  pairs <- unname(pairs[taken, , drop = FALSE])
  data.frame(from = pairs[, 1L], to = pairs[, 2L], dist = sqrt(squares[pairs]))
}

earth_radius <- 6371008.8

# Great-circle metres from each row of `query` to each row of `x`, by Vincenty's formula.
brute_arcs <- function(x, query = x) {
  lon <- outer(query[, 1L], x[, 1L], "-") / 180
  sines <- list(sinpi(query[, 2L] / 180), sinpi(x[, 2L] / 180))
  cosines <- list(cospi(query[, 2L] / 180), cospi(x[, 2L] / 180))
  east <- outer(rep(1, nrow(query)), cosines[[2L]]) * sinpi(lon)
  north <- outer(cosines[[1L]], sines[[2L]]) - outer(sines[[1L]], cosines[[2L]]) * cospi(lon)
  up <- outer(sines[[1L]], sines[[2L]]) + outer(cosines[[1L]], cosines[[2L]]) * cospi(lon)
  unname(earth_radius * atan2(sqrt(east^2 + north^2), up))
}

random_points <- function(n, dims = 3L, seed = 1L) {
  set.seed(seed)
  matrix(runif(n * dims), n, dims)
}

# Clumps of many sizes on a background, in the unit box.
clumped_points <- function(n, dims = 3L, seed = 1L) {
  x <- random_points(n, dims, seed)
  clump <- ceiling(12 * runif(n)^3)
  centres <- matrix(runif(12L * dims), 12L)
  inside <- runif(n) < 0.7
  x[inside, ] <- (centres[clump, , drop = FALSE] + 0.2 * (x - 0.5) * runif(n))[inside, ] %% 1
  x
}

globe_points <- function(n, seed = 1L) {
  x <- random_points(n, 2L, seed)
  cbind(360 * x[, 1L] - 180, asin(2 * x[, 2L] - 1) * 180 / pi)
}

# The middle one of the distances to the `rank`-th neighbours, so that some pairs lie exactly at it.
usual_distance <- function(x, rank, period = NULL) {
  sort(kth_distance(x, rank, period = period, device = "cpu"))[nrow(x) %/% 2]
}

# The emulator is far slower than a card, so it gets the smaller size.
test_size <- function(usual, emulated) {
  if (identical(getOption("zforest.device"), "gpu") && gpu_is_emulated()) emulated else usual
}

# For searches that go past half a period on purpose, to test the nearest images.
at_nearest_images <- function(code) suppressWarnings(code, classes = "zforest_past_half_period")

expect_input_error <- function(code, pattern) testthat::expect_error(code, pattern, class = "zforest_input_error")

# Changes a column behind the back of the result's methods, as damage to a file would.
damage_column <- function(result, name, values) `class<-`(`[[<-`(unclass(result), name, values), class(result))

expect_rows <- function(result, expected, ...) {
  testthat::expect_identical(as.data.frame(result), expected, ...)
}

# For inputs too large for all pairs: some rows of a search of the points among themselves.
expect_sampled_knn <- function(x, k, rows = NULL, period = NULL) {
  x <- as.matrix(x)
  rows <- c(rows, round(seq(1, nrow(x), length.out = 12L)))
  found <- zknn(x, k, period = period, shape = "wide")
  expected <- lapply(rows, function(i) {
    squares <- c(brute_squares(x, x[i, , drop = FALSE], period))
    squares[i] <- Inf
    near <- which(squares <= sort(squares, partial = k)[k])
    to <- near[order(squares[near])][seq_len(k)]
    list(to = to, dist = sqrt(squares[to]))
  })
  testthat::expect_identical(
    lapply(rows, function(i) list(to = found$to[i, ], dist = found$dist[i, ])), expected
  )
}

real_table <- function(name) {
  path <- file.path(Sys.getenv("ZFOREST_DATA"), paste0(name, ".rds"))
  testthat::skip_if_not(file.exists(path), "ZFOREST_DATA does not name the folder of real tables")
  readRDS(path)
}
