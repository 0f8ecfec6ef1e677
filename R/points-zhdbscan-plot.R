#' Plot HDBSCAN groups and their hierarchy
#'
#' `plot()` maps the groups of a [zhdbscan()] result, with noise in grey. With `type = "tree"` it draws the hierarchy of
#' clusters instead, which shows why those groups were chosen.
#'
#' The vertical axis of the tree is the height, on a logarithmic scale: see "Definition" in [zhdbscan()]. Each cluster
#' is a shape that reaches from the height at which it starts to that at which it merges into its parent. Its width at
#' either end is its number of rows there. A cluster that was chosen as a group has the same colour as on the map, and
#' the clusters inside it are paler. So a tall shape is a cluster that stands well apart, and a wide grey one is a
#' cluster whose parts were chosen instead. With `by`, the hierarchies stand side by side.
#'
#' @inheritParams plot.zfof
#' @param x A result of [zhdbscan()].
#' @param type `"map"`, `"tree"`, or `"sizes"` for the distribution of the groups' sizes.
#' @param min_size On the map, smaller groups are grey. In the tree, smaller clusters are left out. By default the map
#'   colours every group, and the tree leaves out only clusters that are smaller than the 5,000th largest group.
#' @param col The colours of the groups, largest first.
#' @param ... Arguments of [plot.default()], such as `main`, or `xlim` and `ylim` to look closer.
#' @return `x`, invisibly.
#' @examples
#' swarms <- zhdbscan(quakes, min_size = 15, coords = c("long", "lat"), lonlat = TRUE)
#' plot(swarms)
#' plot(swarms, type = "tree")
#' @export
plot.zhdbscan <- function(x, type = c("map", "tree", "sizes"), dims = c(1, 2), min_size = NULL, col = NULL, ...) {
  info <- hierarchy_info(x, "x")
  type <- check_choice(type, c("map", "tree", "sizes"), "type")
  if (type == "tree") {
    plot_hierarchy(info, min_size, colours_of(col), list(...))
  } else {
    plot.zfof(x, type, dims, min_size, col, ...)
  }
  invisible(x)
}

# More would only cover each other, and swell a PDF.
most_drawn_groups <- 5000L

plot_hierarchy <- function(info, min_size, colours, given) {
  tree <- lay_out_hierarchy(info$clusters)
  last_drawn <- tree$size[which(tree$is_selected & tree$group == most_drawn_groups)]
  min_size <- check_count(min_size %||% max(info$min_size, last_drawn), "min_size")
  shown <- tree[tree$size >= min_size, ]
  heights <- finite_range(c(shown$bottom[shown$bottom > 0], shown$top), c(1, 10))
  # A root has no top, so it gets a margin above the last merge.
  heights[2L] <- heights[2L] * max(1.5, (heights[2L] / heights[1L])^0.06)
  open_scaled(
    c(0, max(1, tree$centre + tree$size / 2)), heights,
    list(xlab = "Points", ylab = if (info$points$lonlat) "Height (m)" else "Height"), given,
    c(is_log_axis("x", given, FALSE), is_log_axis("y", given, TRUE)),
    counts = 1L
  )
  draw_clusters(shown, colours)
  graphics::box()
  groups <- sum(tree$is_selected)
  add_caption(if (nrow(shown) == nrow(tree)) {
    paste(count_of(groups, "group"), "in colour")
  } else {
    paste0(
      "Clusters of ", format_count(min_size), " or more, with ", format_count(sum(shown$is_selected)), " of the ",
      count_of(groups, "group"), " in colour"
    )
  })
}

# The clusters as a data frame with the `centre` of each, in rows, and the `group` that it is or lies within. Children
# stand side by side under the bottom of their parent, largest first, and share the room that is left there.
lay_out_hierarchy <- function(clusters) {
  tree <- as.data.frame(clusters)
  tree$is_selected <- !is.na(tree$group)
  parent <- tree$parent
  family <- replace(parent, is.na(parent), 0L)
  sorted <- order(family, -tree$size, tree$bottom)
  size <- as.double(tree$size[sorted])
  ends <- cumsum(size)
  runs <- rle(family[sorted])$lengths
  family_end <- rep(ends[cumsum(runs)], runs)
  family_start <- rep((ends - size)[cumsum(runs) - runs + 1L], runs)
  centre <- numeric(nrow(tree))
  centre[sorted] <- ends - size / 2 - ifelse(family[sorted] == 0L, 0, (family_start + family_end) / 2)
  group <- tree$group
  for (i in rev(which(family > 0L))) {
    centre[i] <- centre[i] + centre[parent[i]]
    if (is.na(group[i])) group[i] <- group[parent[i]]
  }
  tree$centre <- centre
  tree$group <- group
  tree
}

# What lies within a group is paler than the group. Outlines keep a cluster visible when it is under a pixel wide.
draw_clusters <- function(tree, colours) {
  if (nrow(tree) == 0L) {
    return()
  }
  tree <- tree[order(!is.na(tree$group), tree$is_selected), ]
  frame <- graphics::grconvertY(0:1, from = "npc")
  top <- ifelse(is.finite(tree$top), tree$top, pmax(tree$bottom, max(frame)))
  bottom <- ifelse(tree$bottom > 0, tree$bottom, min(frame))
  pale <- grDevices::adjustcolor(colours, red.f = 0.4, green.f = 0.4, blue.f = 0.4, offset = c(0.6, 0.6, 0.6, 0))
  shade <- (tree$group - 1L) %% length(colours) + 1L
  fill <- ifelse(is.na(shade), quiet_colour, ifelse(tree$is_selected, colours[shade], pale[shade]))
  # Lines between the clusters of a long trunk would only darken it.
  is_ruled <- is.na(shade) & sum(is.na(shade)) <= 100L
  half_widths <- rbind(-tree$size, tree$size, tree$bottom_size, -tree$bottom_size, NA) / 2
  graphics::polygon(
    c(half_widths + rep(tree$centre, each = 5L)), c(rbind(top, top, bottom, bottom, NA)),
    col = fill, border = ifelse(is_ruled, "grey60", fill), lwd = 0.6
  )
}
