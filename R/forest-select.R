#' Keep the predictors that matter
#'
#' Chooses columns by growing forests on the device: those that matter, or the best `n`. `predict()` selects them from
#' other data. To judge a model built on the selection, use rows that took no part in it.
#'
#' **Without `n`**, forests grow on the columns and on freshly shuffled copies of them, which cannot matter. A column's
#' score is its out-of-bag permutation importance over its standard error, averaged over the forests. Its p-value is the
#' share of the copies that score as much, with an exponential tail beyond their top tenth. While over 10 columns are
#' left, up to three screens of 3 forests drop those with a p-value of 0.3 or more. Then 12 forests test the rest.
#'
#' The p-values are adjusted for all the columns by Holm's method, and those under 0.05 stay, also where two columns say
#' the same. The test is cautious, since an average varies less than the single copies that it is compared with.
#'
#' **With `n`**, each round grows a forest and drops the half of the columns with the lowest out-of-bag permutation
#' importance, until `n` are left. Columns that matter only together, like an exclusive-or pair, gain as the noise thins
#' out.
#'
#' @param x,y,formula,data The predictors and the response, or a formula and its data, as for [gpu_forest()].
#' @param n How many columns to keep. By default, those that beat their shuffled copies.
#' @param ... Other arguments of [gpu_forest()], such as `na` or `balance`.
#' @param trees The number of trees in each round.
#' @param mtry As in [gpu_forest()], but by default a third of the columns in the round.
#' @param object A result of `select_features()`.
#' @param newdata A data frame or matrix with the selected columns.
#' @inheritParams gpu_forest
#' @return `select_features()`: a list of class `select_features` with `selected`, the columns' names from the most
#'   important, and their `importance`. For a numeric response that is in its units squared, and so may round to 0 or
#'   `Inf` without harm to the choice. Without `n` it also has `tests`, a data frame of every `variable`, its
#'   `importance` and its `p_value`.
#'
#'   `predict()`: a copy of those columns of `newdata`, as they were given. A formula's terms are computed.
#' @examples
#' set.seed(1)
#' x <- as.data.frame(matrix(runif(300 * 8), ncol = 8))
#' y <- xor(x$V3 > 0.5, x$V7 > 0.5)
#' chosen <- select_features(x, y, 2)
#' chosen
#' head(predict(chosen, x))
#'
#' select_features(mpg ~ ., cbind(mtcars, noise = runif(32)))$tests
#' @export
select_features <- function(x, y, n = NULL, ..., trees = 200, mtry = NULL, seed = NULL,
                            device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                            progress = interactive(), formula, data, weights = NULL, counts = NULL, clusters = NULL) {
  inputs <- given_inputs(x, y, formula, data)
  frame <- environment()
  found <- as_one_warning(read_candidates(stats::setNames(inputs, input_roles(inputs)), frame))
  if (!is.null(n)) n <- check_count(n, max = length(found$columns))
  if (!is.null(mtry)) mtry <- check_count(mtry)
  seed <- read_seed(seed)
  settings <- run_settings(device, threads, progress)
  unit <- safe_unit(found$y)
  response <- if (unit != 1) without_unit(found$y) / unit else found$y
  # Grows a forest on some columns, and gives their importances.
  assess <- function(columns, seed, is_first, se = FALSE) {
    candidates <- structure(columns, class = "data.frame", row.names = .set_row_names(NROW(response)))
    tried <- min(mtry %||% default_mtry(length(columns), new_target("mean")), length(columns))
    # Later rounds see the same data, and would repeat the warnings of the first.
    repeated <- if (is_first) character() else "zforest_warning"
    fit <- suppressWarnings(classes = repeated, gpu_forest(candidates, response, ...,
      trees = trees, mtry = tried, seed = seed, weights = found$given$weights, clusters = found$given$clusters,
      device = device, threads = threads, progress = progress
    ))
    rows <- out_of_bag_rows(fit, fit_table(fit, candidates, "x", index_in(fit)), TRUE)
    c(permutation_importance(fit, rows, settings, se = se), list(impurity = fit$importance))
  }
  chosen <- if (is.null(n)) {
    test_against_copies(found$columns, assess, seed)
  } else {
    halve_until(n, found$columns, assess, seed)
  }
  chosen$importance <- chosen$importance * unit * unit
  if (is.null(n)) chosen$tests$importance <- chosen$tests$importance * unit * unit
  structure(class = "select_features", c(
    list(format = forest_format, schema = found$schema, selected = names(chosen$importance)), chosen,
    if (!is.null(found$design)) list(design = found$design)
  ))
}

read_candidates <- function(inputs, frame) {
  found <- read_inputs(inputs, frame)
  source <- design_source(found$design, found$data, found$arg)
  schema <- learn_schema(source, found$arg)
  columns <- if (is.matrix(source$cells)) matrix_columns(source$cells) else source$cells
  pick_target(found$y, source$rows, found$label)
  if (!is.null(found$given$counts)) {
    # The rows are repeated here, so that each copy of a row is shuffled by itself.
    omitted <- incomplete_rows(found$y)
    rows <- read_rows(found$given, source$rows, omitted)
    index <- c(rows$index %||% seq_len(source$rows), omitted)
    columns <- lapply(columns, `[`, index)
    found$y <- take_rows(found$y, index)
    found$given <- lapply(rows[c("weights", "clusters")], `[`, seq_along(index))
  }
  c(found, list(schema = schema, columns = stats::setNames(columns, schema$names)))
}

halve_until <- function(n, columns, assess, seed) {
  kept <- names(columns)
  repeat {
    found <- assess(columns[kept], seed, length(kept) == length(columns))
    best <- utils::head(order(-found$importance, -found$impurity), max(n, length(kept) %/% 2L))
    kept <- kept[best]
    if (length(kept) == n) break
  }
  list(importance = stats::setNames(found$importance[best], kept))
}

selection_level <- 0.05

test_against_copies <- function(columns, assess, seed) {
  # The forests that follow would warn of a column and of each of its copies.
  assess(columns, seed, TRUE)
  tests <- data.frame(variable = names(columns), importance = 0, p_value = 1)
  kept <- seq_along(columns)
  # Noise takes splits from a weak column, so the hopeless ones go first. The rest still answer for all that were tried.
  for (screen in 1:3) {
    if (length(kept) <= 10L) break
    tests[kept, -1L] <- compare_with_copies(columns[kept], assess, seed, rounds = 3L * screen - 2:0)
    kept <- kept[tests$p_value[kept] < 0.3]
  }
  if (length(kept) > 0L) tests[kept, -1L] <- compare_with_copies(columns[kept], assess, seed, rounds = 10:21)
  tests$p_value <- stats::p.adjust(tests$p_value, "holm")
  tests <- `row.names<-`(tests[order(-tests$importance), ], NULL)
  chosen <- tests$p_value < selection_level
  list(importance = stats::setNames(tests$importance[chosen], tests$variable[chosen]), tests = tests)
}

# Each column's mean importance and its p-value by itself, from a forest for each of the numbers `rounds`.
compare_with_copies <- function(columns, assess, seed, rounds, fewest_copies = 20L) {
  real <- seq_along(columns)
  found <- lapply((seed + rounds) %% 2^53, function(own_seed) {
    # A set of copies shares one shuffle, so that they are related to each other as the columns are.
    sets <- with_own_seed(own_seed, replicate(ceiling(fewest_copies / length(columns)), simplify = FALSE, {
      lapply(columns, `[`, sample.int(length(columns[[1L]])))
    }))
    all <- c(columns, do.call(c, sets))
    assess(stats::setNames(all, make.unique(names(all))), own_seed, FALSE, se = TRUE)
  })
  importance <- vapply(found, `[[`, found[[1L]]$importance, "importance")
  if (anyNA(importance)) abort_input("Selecting needs rows that are out of bag. Lower `sample_fraction`.")
  scores <- importance / vapply(found, `[[`, found[[1L]]$se, "se")
  scores[is.na(scores)] <- 0
  list(
    rowMeans(importance[real, , drop = FALSE]), upper_tail(rowMeans(scores[real, , drop = FALSE]), c(scores[-real, ]))
  )
}

# The chance that a draw from the law of `null` is at least each of `scores`.
upper_tail <- function(scores, null) {
  null <- sort(null[is.finite(null)])
  share <- function(value) (length(null) - findInterval(value, null, left.open = TRUE) + 1) / (length(null) + 1)
  knee <- null[[ceiling(0.9 * length(null))]]
  # Scores are in standard errors, so the tail is never thinner than a normal one near 2.5, even if no copy is used.
  scale <- max(mean(null[null > knee] - knee), 0.35, na.rm = TRUE)
  ifelse(scores > knee, share(knee) * exp((knee - scores) / scale), share(scores))
}

#' @rdname select_features
#' @export
predict.select_features <- function(object, newdata, ...) {
  check_dots(...)
  check_stored(object, "select_features", "object")
  if (inherits(newdata, "gpu_data")) newdata <- stored_predictors(newdata)
  if (length(dim(newdata)) != 2L) abort_argument("newdata", "a data frame or a matrix", newdata)
  computes <- length(object[["design"]]$computed) > 0L
  if (computes) newdata <- formula_data(newdata, "newdata")
  source <- design_source(if (computes) object$design, newdata, "newdata")
  index <- if (object$schema$named && !is.null(source$names)) {
    locate_predictors(source, list(named = TRUE, names = object$selected), "newdata")
  } else {
    locate_predictors(source, object$schema, "newdata")[match(object$selected, object$schema$names)]
  }
  if (!is.data.frame(newdata)) {
    return(newdata[, index, drop = FALSE])
  }
  kind <- class(newdata)[class(newdata) %in% c("data.table", "tbl_df", "tbl", "data.frame")]
  own(structure(source$given[index], class = kind, row.names = .row_names_info(newdata, 0L)))
}

#' @export
print.select_features <- function(x, ...) {
  found <- length(x$selected) > 0L
  cat(
    length(x$selected), " of ", count_of(length(x$schema$names), "column"),
    if (!is.null(x[["tests"]])) c(" beat their shuffled copies", if (found) "," else "."),
    if (found) " by permutation importance:", "\n",
    sep = ""
  )
  if (found) print(utils::head(x$importance, 30L), digits = 3L)
  invisible(x)
}
