#' One tree of a forest
#'
#' Shows the rules inside one tree. `forest_tree()` lists its nodes as a data frame. `forest_dot()` describes it in the
#' dot language, from which the program Graphviz draws a diagram.
#'
#' To follow a row through the table, start at node 1. If the row's value of `variable` is missing, or is a level that
#' was not seen in training, go to the node `missing`. Otherwise go to the node `left` if the value is at most
#' `threshold` or is among `levels`, and to the node `right` if it is not. Repeat until you reach a leaf, which has a
#' `prediction`.
#'
#' @param fit A forest from [gpu_forest()] or [gpu_causal_forest()].
#' @param tree The number of the tree, from 1 to `fit$trees`.
#' @param shares For classes, whether to add the column `shares`.
#' @param data The training data. It is needed only to count `draws` for a forest saved by zforest 0.1.0, which did not
#'   store them. Other forests ignore it.
#' @param max_depth How many splits deep to draw. Branches that go deeper are shown as `...`.
#' @return `forest_tree()` gives a data frame with one row for each node, the splits first and then the leaves:
#'   * `node`: the node's number, which is also its row number.
#'   * `left`, `right`, `missing`: the numbers of the nodes that a split leads to.
#'   * `variable`: the predictor that is split.
#'   * `threshold`: the highest value that goes left, for a predictor that is not a factor. For dates it counts days
#'     since 1970, and for times seconds.
#'   * `levels`: a list column. For a factor it holds the levels that go left, of those that can reach the node.
#'   * `prediction`: a leaf's likeliest class or its mean response. In a survival forest it is the risk, and in a causal
#'     forest the effect.
#'   * `shares`, if asked for: a matrix with each class's share of each leaf. The forest's probabilities are averages of
#'     these.
#'   * `draws`: how many rows of the tree's sample reach the node, where a row that was drawn twice counts twice. It is
#'     `NA` after [quantize_forest()], and for a forest that needs `data` if that is not given.
#'
#'   Whatever does not apply to a node is `NA`, or `NULL` in `levels`.
#'
#'   `forest_dot()` gives one string. Save it with [writeLines()], and draw it with `dot -Tpng tree.dot -o tree.png`.
#' @seealso [predict.gpu_forest()], whose `type = "leaf"` gives the node that each row reaches.
#' @examples
#' fit <- gpu_forest(Species ~ ., iris, trees = 10, seed = 1)
#' forest_tree(fit, 1)
#' cat(forest_dot(fit, 1, max_depth = 2))
#' @export
forest_tree <- function(fit, tree = 1, shares = FALSE, data = NULL) {
  fit <- read_forest(fit)
  tree <- check_count(tree, max = fit$trees)
  shares <- check_flag(shares)
  if (shares) require_feature(fit$target, "shares", "`shares`")
  if (!is.null(data)) fit <- with_draws(fit, data, run_settings(), "forest_tree() with `data`")
  node_table(fit, tree, shares)
}

# Listing a node's levels costs as much as there are levels, so the nodes below `max_depth` are left blank.
node_table <- function(fit, tree, shares = FALSE, max_depth = .Machine$integer.max) {
  schema <- fit$schema
  found <- native(cpp_node_table(native_model(fit), tree, level_counts(schema), max_depth))
  links <- matrix(found$links, nrow = 4L)
  values <- matrix(found$values, nrow = 2L)
  column <- links[4L, ]
  levels <- vector("list", length(column))
  pairs <- matrix(found$levels, nrow = 2L)
  codes <- split(pairs[2L, ], factor(pairs[1L, ], which(schema$kinds[column] == "factor")))
  nodes <- as.integer(names(codes))
  levels[nodes] <- Map(`[`, schema$levels[column[nodes]], codes)
  ordered <- which(schema$kinds[column] == "ordered" & !is.na(values[1L, ]))
  check_level_memory(schema$scores, column[ordered], values[1L, ordered])
  for (node in ordered) {
    levels[[node]] <- schema$levels[[column[[node]]]][schema$scores[[column[[node]]]] <= values[1L, node]]
    values[1L, node] <- NA
  }
  result <- list2DF(list(
    node = seq_along(column), left = links[1L, ], right = links[2L, ], variable = schema$names[column],
    threshold = values[1L, ], levels = levels, missing = links[3L, ]
  ))
  triples <- matrix(found$shares, nrow = 3L)
  result$prediction <- decode_nodes(fit$target, values[2L, ], triples)
  if (shares) result$shares <- share_matrix(triples, is.na(column), fit$classes)
  result$draws <- found$draws
  result
}

# A split of an ordered factor lists every level up to its threshold.
check_level_memory <- function(scores, columns, thresholds) {
  listed <- vapply(unique(columns), function(j) {
    sum(as.double(findInterval(thresholds[columns == j], sort(scores[[j]]))))
  }, 0)
  require_memory(8 * sum(listed), "Draw the top of the tree with `forest_dot()`.")
}

share_matrix <- function(triples, is_leaf, classes) {
  require_memory(8 * length(is_leaf) * length(classes), "Use `shares = FALSE`.")
  shares <- matrix(ifelse(is_leaf, 0, NA_real_), length(is_leaf), length(classes), dimnames = list(NULL, classes))
  shares[t(triples[1:2, , drop = FALSE])] <- triples[3L, ]
  shares
}

#' @rdname forest_tree
#' @export
forest_dot <- function(fit, tree = 1, max_depth = 4) {
  fit <- read_forest(fit)
  tree <- check_count(tree, max = fit$trees)
  max_depth <- check_count(max_depth, min = 0, infinite = TRUE)
  nodes <- node_table(fit, tree, max_depth = max_depth)
  splits <- integer()
  frontier <- 1L
  while (max_depth > 0L && length(frontier) > 0L) {
    frontier <- frontier[!is.na(nodes$left[frontier])]
    splits <- c(splits, frontier)
    frontier <- c(nodes$left[frontier], nodes$right[frontier])
    max_depth <- max_depth - 1L
  }
  ends <- setdiff(c(1L, nodes$left[splits], nodes$right[splits]), splits)
  leaves <- ends[is.na(nodes$left[ends])]
  predictions <- leaf_labels(take_rows(nodes$prediction, leaves))
  edges <- function(children, answer) {
    takes_missing <- children == nodes$missing[splits]
    sprintf("  %d -> %d [label=\"%s%s\"];", splits, children, answer, ifelse(takes_missing, ", NA", ""))
  }
  lines <- c(
    "digraph tree {",
    "  graph [ordering=out];",
    "  node [shape=box, fontname=\"Helvetica\"];",
    "  edge [fontname=\"Helvetica\", fontsize=10];",
    sprintf("  %d [label=%s];", splits, dot_string(vapply(splits, split_question, "", nodes, fit$schema))),
    sprintf("  %d [label=%s, style=\"rounded,filled\", fillcolor=\"#DCEAF6\"];", leaves, dot_string(predictions)),
    sprintf("  %d [label=\"...\", style=dashed];", setdiff(ends, leaves)),
    edges(nodes$left[splits], "yes"),
    edges(nodes$right[splits], "no"),
    "}\n"
  )
  paste(lines, collapse = "\n")
}

# Predictions that are a matrix get a line for each column.
leaf_labels <- function(predictions) {
  if (is.numeric(predictions)) predictions <- signif(predictions, 5L)
  lines <- function(row) paste0(printable(colnames(predictions)), ": ", predictions[row, ], collapse = "\n")
  if (is.matrix(predictions)) vapply(seq_len(nrow(predictions)), lines, "") else predictions
}

split_question <- function(node, nodes, schema) {
  j <- match(nodes$variable[[node]], schema$names)
  name <- printable(schema$names[[j]])
  levels <- nodes$levels[[node]]
  threshold <- nodes$threshold[[node]]
  if (!is.null(levels)) {
    more <- if (length(levels) > 4L) paste(" and", format_count(length(levels) - 4L), "more")
    return(paste0(name, " in\n", toString(printable(utils::head(levels, 4L))), more))
  }
  if (threshold == Inf) {
    return(paste(name, "is known"))
  }
  switch(schema$kinds[[j]],
    logical = paste(name, "is FALSE"),
    time = paste(name, "<=", format(.POSIXct(threshold, "UTC"), usetz = TRUE)),
    paste(name, "<=", format(decode_values(threshold, schema, j), digits = 7L))
  )
}

# Graphviz reads escapes and HTML entities inside quotes, so both are disarmed.
dot_string <- function(text) {
  text <- gsub("([\"\\\\])", "\\\\\\1", printable(text))
  text <- gsub("\r\n|\r|\n", "\\\\n", gsub("&", "&amp;", text, fixed = TRUE))
  sprintf("\"%s\"", gsub("[[:cntrl:]]", " ", text))
}
