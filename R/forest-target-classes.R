# Classification: the target of a factor, text or logical response, whose leaves hold each class's share. It keeps the
# `classes`, among which `y` holds codes, and whether they are `ordered`.

max_classes <- 4096L

target_traits.classes_target <- function(target) {
  list(
    code = 1L, outputs = length(target$classes), storage = "integer", columns = 1L,
    criteria = c("gini", "entropy", "balanced_gini"), node_size = 1L, mtry_divisor = Inf,
    features = c(response_features, "classes", "shares", "quantize"), tree_bytes = 12,
    losses = c(error = 0L, brier = 1L, log_loss = 2L),
    holds = "classes", title = "%s classes", error = "misclassified share"
  )
}

is_sound_target.classes_target <- function(target) is.character(target$classes) && is_flag(target$ordered)

accepts_response.classes_target <- function(target, y) {
  is.null(dim(y)) && column_kind(y) %in% c("logical", "factor", "ordered")
}

read_response.classes_target <- function(target, y, label) {
  found <- read_classes(y, label)
  if (!is.ordered(y)) warn_doubtful_classes(y, found, label)
  list(y = found$codes, target = new_target("classes", classes = found$classes, ordered = is.ordered(y)))
}

read_classes <- function(y, label) {
  classes <- switch(typeof(y), logical = c("FALSE", "TRUE"), character = known_levels(y), c(levels(y)))
  check_class_count(classes, label, y)
  codes <- switch(typeof(y), logical = as.integer(y) + 1L, character = match_text(y, classes), as.integer(y))
  list(classes = classes, codes = codes)
}

check_class_count <- function(classes, label, y = classes) {
  if (length(classes) > max_classes) {
    abort_input(
      "`", label, "` has ", format_count(length(classes)), " classes, and a forest can have ",
      format_count(max_classes), ". ", text_cause(y)
    )
  }
}

warn_doubtful_classes <- function(y, found, label) {
  classes <- found$classes
  doubt <- text_doubt(if (is.factor(y)) y else classes[found$codes], classes)
  if (is.null(doubt) && !is.null(class_doubt(classes))) {
    doubt <- class_doubt(classes[tabulate(found$codes, length(classes)) > 0L])
  }
  if (!is.null(doubt)) {
    warn(
      "The response `", label, "` holds ", doubt, ". The forest has ", format_count(length(classes)), " classes.",
      class = "zforest_doubtful_text"
    )
  }
}

conform_response.classes_target <- function(target, y, rows, fit) {
  # Labels such as 0 and 1 often come back from a file as numbers.
  if (accepts_response(new_target("mean"), y)) {
    codes <- match_text(without_unit(y), target$classes)
    if (identical(is.na(codes), is.na(as.vector(y)))) y <- target$classes[codes]
  }
  require_same_target(y, rows, fit)
  found <- read_classes(y, fit$response)
  known <- match_text(found$classes, target$classes)
  if (anyNA(known)) {
    warn_strange_classes(found, known, target$classes, fit$response)
    # New classes go last, which is no place in an order.
    target <- new_target("classes", classes = union(target$classes, found$classes[is.na(known)]), ordered = FALSE)
    known[is.na(known)] <- match(found$classes[is.na(known)], target$classes)
  }
  list(y = known[found$codes], target = target)
}

# A new class is no fault, unless there is no old one beside it, or it is an old one misspelt.
warn_strange_classes <- function(found, known, classes, label) {
  present <- tabulate(found$codes, length(known)) > 0L
  added <- found$classes[present & is.na(known)]
  if (length(added) == 0L) {
    return(invisible())
  }
  if (!any(present & !is.na(known))) {
    warn(
      "No value of the response `", label, "` is a class of the forest: it holds ", quote_names(added, 3L),
      ", and the classes are ", quote_names(classes, 3L), ".", class = "zforest_doubtful_text"
    )
  } else if (is.null(class_doubt(classes)) && !is.null(doubt <- class_doubt(c(classes, added)))) {
    warn("With the forest's own, the response `", label, "` has ", doubt, ".", class = "zforest_doubtful_text")
  }
}

decode_predictions.classes_target <- function(target, values, type = "response") {
  if (type == "trees") {
    return(target$classes[values])
  }
  # c() copies the classes, as own() would, in a fraction of its time.
  structure(as.integer(values), levels = c(target$classes), class = c(if (target$ordered) "ordered", "factor"))
}

decode_dependence.classes_target <- function(target, means) {
  list(class = decode_predictions(target, rep_len(seq_along(target$classes), length(means))), prediction = means)
}

residuals_of.classes_target <- function(target, y, predict) {
  shares <- predict("prob")[seq_along(y) + (y - 1) * length(y)]
  1 - replace(shares, which(y > length(target$classes)), 0)
}

response_spreads.classes_target <- function(target, fit) rep(1, length(target$classes))

target_metrics.classes_target <- function(target) {
  list(
    accuracy = function(rows) mean_by(as.integer(rows$predicted) == rows$observed, rows$weights),
    brier = brier_score, log_loss = log_loss, auc = area_under_curve
  )
}

describe_errors.classes_target <- function(target, rows, detailed) {
  classes <- target$classes
  observed <- decode_predictions(target, rows$observed)
  weights <- relative_weights(rows)
  by_class <- function(values) c(tapply(values, observed, sum, default = 0), use.names = FALSE)
  counts <- by_class(weights)
  hits <- by_class(weights * (rows$observed == as.integer(rows$predicted)))
  found <- list(
    baseline = 1 - max(counts) / sum(counts), commonest = classes[[which.max(counts)]],
    recall = stats::setNames(ifelse(counts > 0, hits / counts, NA_real_), classes),
    brier = score_of(target, rows, "brier"), brier_baseline = 1 - sum((counts / sum(counts))^2)
  )
  if (detailed) {
    pairs <- list(observed = observed, predicted = rows$predicted)
    found$confusion <- table(pairs)
    if (!is.null(rows$weights)) found$confusion[] <- tapply(rows$weights, pairs, sum, default = 0)
  }
  found
}

print_errors.classes_target <- function(target, found) {
  most <- 12L
  recall <- found$recall
  cat(
    "Out-of-bag error: ", format_share(found$oob_error), " (always guessing ",
    encodeString(found$commonest, quote = "\""), ": ", format_share(found$baseline), ")\n",
    if (!is.null(found$brier)) {
      c(
        "  Brier score ", format(found$brier, digits = 3L), " (always giving the classes' shares: ",
        format(found$brier_baseline, digits = 3L), ")\n"
      )
    },
    "Recall by class", if (length(recall) > most) paste0(", the lowest ", most), ":\n",
    sep = ""
  )
  if (length(recall) > most) recall <- recall[order(recall)[seq_len(most)]]
  shown <- ifelse(is.na(recall), "-", format_share(recall))
  print(stats::setNames(shown, cli::ansi_strtrim(encodeString(names(recall)), 24L)), quote = FALSE, right = TRUE)
}
