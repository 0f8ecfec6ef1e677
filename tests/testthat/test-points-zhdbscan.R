test_on_devices("clusters in open space are those of the definition", {
  for (dims in c(1, 2, 3, 8, 20)) {
    expect_gt(expect_hdbscan_as_defined(clumped_points(130, dims, seed = dims), 5), 2)
  }
})

test_on_devices("min_points may be 1, or above min_size", {
  x <- clumped_points(120, 2)
  for (sizes in list(c(2, 1), c(6, 1), c(2, 2), c(12, 3), c(3, 9), c(2, 35))) {
    expect_hdbscan_as_defined(x, sizes[1L], sizes[2L])
  }
})

test_on_devices("clusters in every space are those of the definition", {
  x <- clumped_points(120)
  globe <- cbind(360 * x[, 1L], 180 * x[, 2L] - 90)
  expect_gt(expect_hdbscan_as_defined((x + 0.4) %% 1, 5, space = list(period = 1)), 2)
  expect_gt(expect_hdbscan_as_defined(x, 4, 2, space = list(period = c(0.7, NA, 1))), 2)
  expect_gt(expect_hdbscan_as_defined(globe, 5, space = list(lonlat = TRUE)), 2)
  expect_gt(expect_hdbscan_as_defined(x - 0.5, 5, space = list(metric = "cosine")), 2)
  expect_gt(expect_hdbscan_as_defined(clumped_points(120, 12), 5, 3, space = list(metric = "correlation")), 2)
})

test_on_devices("min_dist joins clusters whose top it reaches", {
  at_and_below_tops <- function(tree) {
    tops <- stats::quantile(tree$top[tree$top < Inf], c(0.3, 0.7), type = 1, names = FALSE)
    c(tops, tops * (1 - 1e-12), Inf)
  }
  expect_hdbscan_as_defined(clumped_points(150, 2), 4, 2, min_dists = at_and_below_tops)
  expect_hdbscan_as_defined(round(20 * clumped_points(150, 2, seed = 2)), 3, min_dists = at_and_below_tops)
})

test_on_devices("all changes of one height happen at once", {
  for (dims in 1:3) {
    lattice <- round(c(60, 14, 7)[dims] * clumped_points(130, dims, seed = dims))
    expect_hdbscan_as_defined(lattice, 4)
    expect_hdbscan_as_defined(lattice, 6, 1, space = list(period = max(lattice) + 1))
    expect_hdbscan_as_defined(unique(lattice), 3, 2)
  }
  expect_hdbscan_as_defined(round(12 * clumped_points(120, 2)) * 10 - 60, 4, space = list(lonlat = TRUE))
  expect_hdbscan_as_defined(round(2 * clumped_points(120, 10)), 4)
  # The point at 5 meets both sides at the height where they end, and so is in neither.
  expect_identical(zhdbscan(c(0:2, 5, 8:10), 3, 1)$group, c(1L, 1L, 1L, NA, 2L, 2L, 2L))
  expect_true(all(is.na(zhdbscan(expand.grid(1:9, 1:9), 4, 1)$group)))
})

test_on_devices("a cluster as stable as its children is selected, however the sums round", {
  # Two pairs start at the first height and merge at the second, whose reciprocal lies midway to that of the third.
  for (heights in list(c(3, 4, 6), c(2, 3, 6), c(10, 12, 15), c(5, 9, 45))) {
    line <- function(top) cumsum(c(0, heights[c(1, 2, 1)], top, 1))
    expect_identical(zhdbscan(line(heights[3L]), 2, 1)$group, rep(1:2, c(4, 2)))
    expect_identical(zhdbscan(line(heights[3L] - 1e-6), 2, 1)$group, rep(1:3, each = 2))
  }
})

test_on_devices("piles of duplicates give finite figures", {
  x <- clumped_points(80, 2)[c(1:80, rep(1:4, c(30, 12, 5, 3))), ]
  for (sizes in list(c(5, 5), c(10, 2), c(3, 14))) expect_hdbscan_as_defined(x, sizes[1L], sizes[2L])
  piles <- zhdbscan(rep(c(0, 1, 8), c(5, 6, 1)), 4)
  expect_identical(piles$group, rep(c(2L, 1L, NA), c(5, 6, 1)))
  expect_equal(piles$outlier, rep(c(0, 1 - 0.5 / 7), c(11, 1)))
  expect_rows(
    zhdbscan(matrix(3, 40, 2), 5),
    data.frame(group = rep(NA_integer_, 40), size = NA_integer_, probability = 0, outlier = 0)
  )
})

test_on_devices("too few rows for a cluster are noise without a score", {
  expect_rows(
    zhdbscan(c(1, 2, 4), 5, 2),
    data.frame(group = rep(NA_integer_, 3), size = NA_integer_, probability = 0, outlier = NA_real_)
  )
  expect_identical(zhdbscan(1, 2, 1)$outlier, NA_real_)
  expect_identical(zhdbscan(c(1, 2), 2)$outlier, c(0, 0))
})

test_on_devices("a weight is that many repeated rows", {
  for (dims in c(2, 12)) {
    x <- clumped_points(70, dims, seed = 3)
    weights <- sample(c(1, 1, 1, 2, 3, 9), 70, replace = TRUE)
    repeated <- x[rep(1:70, weights), ]
    expect_hdbscan_as_defined(repeated, 8, 5)
    for (sizes in list(c(8, 5), c(2, 1), c(4, 12), c(20, 90))) {
      for (selection in c("eom", "leaf")) {
        expect_same_columns(
          zhdbscan(x, sizes[1L], sizes[2L], selection = selection, weights = weights)[rep(1:70, weights), ],
          zhdbscan(repeated, sizes[1L], sizes[2L], selection = selection)
        )
      }
    }
  }
  heavy <- zhdbscan(data.frame(at = c(0, 1, 5), n = c(1e9, 0, 1e9 + 1)), 1000, weights = "n")
  expect_identical(heavy$size, c(1000000000L, NA, 1000000001L))
})

test_on_devices("`by` equals a loop over the groups", {
  for (dims in c(2, 10)) {
    x <- clumped_points(260, dims)
    by <- sample(rep(letters[1:6], c(120, 100, 30, 5, 4, 1)))
    x[by == "b", ] <- round(6 * x[by == "b", ])
    for (weights in list(NULL, sample(2, 260, replace = TRUE))) {
      for (sizes in list(c(5, 3), c(3, 5))) {
        looped <- data.frame(group = rep(NA, 260), size = NA_integer_, probability = 0, outlier = NA_real_)
        for (rows in split(1:260, by)) {
          if (max(length(rows), sum(weights[rows])) < sizes[2L]) next
          looped[rows, ] <- zhdbscan(x[rows, , drop = FALSE], sizes[1L], sizes[2L], weights = weights[rows])
        }
        label <- ifelse(is.na(looped$group), NA, paste(by, looped$group))
        looped$group <- match(label, unique(label[order(-looped$size, na.last = NA)]))
        expect_rows(zhdbscan(x, sizes[1L], sizes[2L], weights = weights, by = by), looped)
      }
    }
  }
})

test_on_devices("the order of the rows changes nothing but the numbers of equal groups", {
  n <- test_size(5000, 500)
  for (x in list(clumped_points(n), round(40 * clumped_points(n, 2)), round(3 * clumped_points(n / 2, 10)))) {
    shuffled <- sample(nrow(x))
    found <- zhdbscan(x, 6, 4)
    again <- zhdbscan(x[shuffled, ], 6, 4)[order(shuffled), ]
    again$group <- canonical_groups(again$group)$group
    expect_gt(max(found$group, na.rm = TRUE), 3)
    expect_same_columns(again, found)
  }
})

test_on_devices("results are the same for any device and number of threads, and from a tree", {
  x <- round(clumped_points(test_size(20000, 1200)), 2)
  expected <- zhdbscan(x, 10, 5, device = "cpu", threads = 1)
  expect_identical(zhdbscan(x, 10, 5, threads = 2), expected)
  expect_same_columns(zhdbscan(ztree(x), 10, 5), expected)
})

test_on_devices("omitted rows are NA, and row names carry over", {
  x <- as.data.frame(clumped_points(100, 2), row.names = paste0("p", 1:100))
  x[c(1, 50), 1] <- NA
  expect_input_error(zhdbscan(x, 5), "row 1")
  found <- zhdbscan(x, 5, na = "omit")
  expect_identical(rownames(found), rownames(x))
  expect_true(all(is.na(found[c(1, 50), ])))
  expect_same_columns(found[-c(1, 50), ], zhdbscan(x[-c(1, 50), ], 5))
  expect_identical(as.hclust(found)$labels, rownames(x)[-c(1, 50)])
})

test_on_devices("a cut of as.hclust() gives the core groups of zdbscan()", {
  x <- clumped_points(300, 2)
  for (weights in list(NULL, sample(3, 300, replace = TRUE))) {
    dendrogram <- as.hclust(zhdbscan(x, 10, 6, weights = weights))
    expect_identical(sort(dendrogram$order), 1:300)
    for (eps in dendrogram$height[c(60, 150, 280)]) {
      flat <- zdbscan(x, eps, 6, weights = weights)
      cut <- stats::cutree(dendrogram, h = eps)
      expect_identical(canonical_groups(cut[flat$core]), canonical_groups(flat$group[flat$core]))
      expect_true(all(tabulate(cut)[cut[!flat$core]] == 1L))
    }
  }
  expect_input_error(as.hclust(zhdbscan(x, 10, by = rep(1:2, 150))), "`by`")
})

# The peers put a point that joins two clusters at their top into one of them.
expect_same_up_to_ties <- function(group, peer) {
  is_grouped <- !is.na(group)
  expect_identical(canonical_groups(peer[is_grouped]), canonical_groups(group[is_grouped]))
  expect_lte(sum(!is.na(peer[!is_grouped])), max(group, na.rm = TRUE))
}

test_on_devices("groups are those of the dbscan package, up to ties", {
  skip_if_not_installed("dbscan")
  for (x in list(unequal_clusters(150)$x, clumped_points(250, 2), clumped_points(250, 3, seed = 2))) {
    found <- zhdbscan(x, 8)
    peer <- dbscan::hdbscan(x, minPts = 8)
    expect_same_up_to_ties(found$group, replace(peer$cluster, peer$cluster == 0, NA))
    expect_gt(cor(found$outlier, peer$outlier_scores), 0.9)
  }
})

test_on_devices("groups and probabilities are those of scikit-learn, up to ties", {
  stored <- readRDS(test_path("fixtures", "hdbscan-scikit-learn.rds"))
  for (i in seq_len(nrow(stored$cases))) {
    peer <- lapply(stored$cases, `[[`, i)
    found <- zhdbscan(stored$x, stored$min_size, peer$min_points, selection = peer$selection, min_dist = peer$min_dist)
    # Up to 2, no core distance exceeds a link, so nothing ties.
    if (peer$min_points <= 2) expect_identical(found$group, peer$group)
    expect_same_up_to_ties(found$group, peer$group)
    expect_equal(found$probability[!is.na(found$group)], peer$probability[!is.na(found$group)], tolerance = 1e-9)
  }
})

test_on_devices("clusters of unequal density are found where no one length finds them", {
  known <- unequal_clusters(200)
  recovered <- function(group) {
    counts <- table(factor(known$truth), factor(group, 1:3))
    min(apply(counts, 1L, max), apply(counts, 2L, max)) / 200
  }
  found <- zhdbscan(known$x, 30, 10)
  expect_identical(max(found$group, na.rm = TRUE), 3L)
  expect_gt(recovered(found$group), 0.97)
  expect_gt(mean(is.na(found$group[is.na(known$truth)])), 0.75)
  expect_gt(median(found$outlier[is.na(known$truth)]), quantile(found$outlier[!is.na(known$truth)], 0.99))
  flat <- vapply(2^seq(-6, 2, by = 0.5), function(eps) recovered(zdbscan(known$x, eps, 10, device = "cpu")$group), 0)
  expect_lt(max(flat), recovered(found$group))
})

test_on_devices("taxi pickups, full of duplicates, give finite and sensible groups", {
  skip_if(device == "gpu" && gpu_is_emulated(), "too large for the emulator")
  pickups <- real_table("pickups")[c("lon", "lat")]
  found <- zhdbscan(pickups, 200, 20, lonlat = TRUE)
  figures <- summary(found)
  expect_true(all(found$probability >= 0 & found$probability <= 1 & found$outlier >= 0 & found$outlier < 1))
  expect_true(all(is.finite(as.matrix(figures$clusters))))
  expect_gte(min(figures$clusters$size), 200)
  expect_gt(figures$groups, 50)
  expect_lt(figures$ungrouped, 0.6 * nrow(pickups))
  expect_false(figures$swallowed)
  place <- paste(pickups$lon, pickups$lat)
  first <- which(!duplicated(place))
  place <- match(place, place[first])
  expect_same_columns(zhdbscan(pickups[first, ], 200, 20, lonlat = TRUE, weights = tabulate(place))[place, ], found)
  expect_identical(predict(found, pickups), found$group)
})

test_that("a job too large for the card is a memory error, or runs on the CPU", {
  skip_without_gpu()
  x <- clumped_points(2000)
  withr::local_options(zforest.gpu_memory = 5e4)
  expect_error(zhdbscan(x, 10, device = "gpu"), "[0-9] [kM]B.*[0-9] [kM]B", class = "zforest_memory_error")
  found <- zhdbscan(x, 10, device = "auto")
  expect_identical(zforest_last_run()$device, "cpu")
  expect_identical(found, zhdbscan(x, 10, device = "cpu"))
})

test_that("min_dist takes a unit", {
  skip_if_not_installed("units")
  places <- quakes[c("long", "lat")]
  found <- zhdbscan(places, 8, min_dist = units::set_units(90, "km"), lonlat = TRUE)
  expect_identical(found, zhdbscan(places, 8, min_dist = 90e3, lonlat = TRUE))
  expect_lt(summary(found)$groups, summary(zhdbscan(places, 8, lonlat = TRUE))$groups)
})

test_that("bad arguments are named", {
  x <- random_points(10)
  expect_input_error(zhdbscan(x), "`min_size` is missing")
  expect_input_error(zhdbscan(x, 1), "`min_size` must be a whole number of at least 2, not 1")
  expect_input_error(zhdbscan(x, 2, 0), "`min_points` must be")
  expect_input_error(zhdbscan(x, 2, 11), "`min_points` is 11, but `x` has only 10 rows\\.")
  expect_input_error(zhdbscan(x, 11), "by default, `min_size`")
  expect_input_error(zhdbscan(x, 2, 21, weights = rep(2, 10)), "only 10 rows, weighted to 20")
  expect_input_error(zhdbscan(replace(x, 1, NA), 10, na = "omit"), "only 9 rows, apart from those omitted")
  expect_input_error(zhdbscan(x[0, ], 2), "only 0 rows")
  expect_input_error(zhdbscan(x, 2, selection = "best"), "`selection` must be one of")
  expect_input_error(zhdbscan(x, 2, min_dist = -1), "`min_dist` must be")
  expect_input_error(zhdbscan(x, 2, weights = rep(0.5, 10)), "whole numbers")
  expect_input_error(zhdbscan(replace(x, 4, Inf), 2), "row 4")
  expect_input_error(zhdbscan(x, 2, min_samples = 3), "Did you mean `min_points`")
})
