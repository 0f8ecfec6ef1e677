# How a result of zhdbscan() is described and summarised.

describe_result.zhdbscan <- function(result, info) {
  paste0(
    "HDBSCAN groups of ", describe_points(info$points), describe_weights(info[["weights"]]), ", with at least ",
    count_of(info$min_size, "point"), " each", describe_by(info$points)
  )
}

summarise_result.zhdbscan <- function(result, info) {
  info <- hierarchy_info(result, "object")
  clusters <- info$clusters
  selected <- selected_clusters(clusters)
  groups <- as.data.frame(lapply(clusters[c("group", "size", "bottom", "top", "stability")], `[`, selected))
  weights <- info[["weights"]]
  n <- if (is.null(weights)) length(info$core) else sum(weights)
  # With one point, every core distance is 0.
  piled <- if (info$min_points > 1L) which(info$core == 0)
  figures <- list(
    points = n, groups = nrow(groups), ungrouped = n - sum(groups$size), largest = max(0L, groups$size),
    sizes = spread_of(groups$size), leaves = sum(!seq_along(clusters$parent) %in% clusters$parent),
    piled = if (is.null(weights)) length(piled) else sum(weights[piled]),
    outlier = spread_of(result$outlier), clusters = groups
  )
  figures$swallowed <- figures$largest > n / 2
  new_summary(figures, result, c(
    paste0(
      "Core distances from ", count_of(info$min_points, "point"), "; ",
      if (info$selection == "leaf") "leaves selected" else "selection by excess of mass",
      if (info$min_dist > 0) paste(", merged up to", format_length(info$min_dist))
    ),
    if (nrow(groups) == 0L) explain_all_noise(info) else hierarchy_lines(figures, info)
  ))
}

hierarchy_lines <- function(figures, info) {
  groups <- figures$clusters
  noise <- figures$ungrouped
  has_finer <- selected_clusters(info$clusters)[1L] %in% info$clusters$parent
  c(
    size_lines(groups$size),
    paste0("Noise: ", count_of(noise, "point"), " (", format_share(noise / figures$points), ")"),
    spread_line("Height at which a group ends", spread_of(groups$top)),
    if (figures$swallowed && has_finer && info$selection == "eom") {
      paste0(
        "The largest group holds ", format_share(figures$largest / figures$points), " of the points. For finer ",
        "groups, try `selection = \"leaf\"`: the hierarchy has ", format_count(figures$leaves), " leaves."
      )
    },
    if (figures$piled > 0L && info$min_dist == 0) {
      paste(
        format_count(figures$piled), "points lie in piles of", format_count(info$min_points), "or more duplicates,",
        "which tend to be groups of their own. `min_dist` joins those that are near each other."
      )
    }
  )
}

explain_all_noise <- function(info) {
  has_by <- !is.null(info$points[["by"]])
  if (length(info$clusters$parent) == 0L) {
    paste0(
      "No groups: ", if (has_by) "each value of `by` has" else "there are", " fewer than ",
      format_count(max(info$min_size, info$min_points)), " points."
    )
  } else {
    paste0(
      "No groups: ", if (has_by) "for each value of `by`, ", "the points never part into two clusters of ",
      format_count(info$min_size), " or more, and a single cluster counts as noise. If you expect several, try a ",
      "smaller `min_size` or `min_points`."
    )
  }
}
