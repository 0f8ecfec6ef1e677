#' Keep the predictors that matter
#'
#' Chooses which predictors to keep, by growing forests and measuring the permutation importance of each (see
#' [forest_importance()]). By default it keeps every predictor that does clearly better than noise. With `n` it keeps
#' the best `n`. `predict()` then takes the chosen columns from any table.
#'
#' The choice is fitted to the rows that you give. So judge a model that is built on it with rows that took no part in
#' the choice, and not by its out-of-bag error on the same rows.
#'
#' @section Without `n`:
#' Each forest is grown on the columns together with freshly shuffled copies of them. The copies cannot matter, so they
#' show how important pure noise can look. A column's score is its importance divided by its standard error, averaged
#' over several forests. Its p-value is the share of the copies that score at least as much. Beyond the top tenth of the
#' copies, that share is extrapolated with an exponential tail.
#'
#' Hopeless columns are dropped first. While more than 10 columns are left, up to three rounds of 3 forests each drop
#' those with a p-value of 0.3 or more. Then 12 forests test the rest.
#'
#' The p-values are adjusted for the number of all the columns by Holm's method, and columns with a p-value under 0.05
#' are kept. Two columns that carry the same information may both be kept. The test is cautious, because a column's
#' average score varies less than the scores of the single copies that it is compared with.
#'
#' @section With `n`:
#' Each round grows a forest and drops the less important half of the columns, until `n` are left. Columns that matter
#' only in combination become easier to see as the noise thins out.
#'
#' @param x,y,formula,data The predictors and the response, or a formula and its data, as for [gpu_forest()].
#' @param n How many columns to keep. By default, all that beat their shuffled copies are kept.
#' @param ... Other arguments of [gpu_forest()], such as `na` or `balance`. For `predict()` it must be empty.
#' @param trees The number of trees in each forest.
#' @param mtry How many columns are tried at each split. The default is a third of the columns in that forest, or their
#'   square root if that is more.
#' @param object A result of `select_features()`.
#' @param newdata A data frame or matrix that has the selected columns.
#' @inheritParams gpu_forest
#' @return `select_features()` gives a list of class `select_features`:
#'   * `selected`: the names of the chosen columns, the most important first.
#'   * `importance`: their permutation importance. For a numeric response it is in the response's unit squared, so on an
#'     extreme scale it may round to 0 or `Inf`. That does not harm the choice.
#'   * `tests`, without `n`: a data frame with every `variable`, its `importance` and its adjusted `p_value`.
#'
#'   `predict()` gives a copy of the chosen columns of `newdata`. If a formula's term such as `log(x)` was chosen, it is
#'   computed.
#' @examples
#' # Of eight columns, only V3 and V7 matter, and only together.
#' set.seed(1)
#' x <- as.data.frame(matrix(runif(300 * 8), ncol = 8))
#' y <- xor(x$V3 > 0.5, x$V7 > 0.5)
#' chosen <- select_features(x, y, n = 2)
#' chosen
#' head(predict(chosen, x))
#'
#' # Without `n`, each column gets a p-value.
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
