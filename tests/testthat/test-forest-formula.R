formula_table <- function(rows = 120) {
  withr::local_seed(1)
  table <- data.frame(
    a = runif(rows, 1, 9), b = rnorm(rows), k = sample(4, rows, TRUE), text = sample(c("u", "v", "w"), rows, TRUE),
    g = factor(sample(c("low", "mid", "top"), rows, TRUE), c("none", "low", "mid", "top")),
    start = as.POSIXct("2020-01-01", "UTC") + runif(rows, 0, 1e6)
  )
  table$end <- table$start + 3600 * table$a^2
  table$gaps <- replace(table$a, c(7, 50), NA)
  table$y <- table$a + table$k + as.integer(table$g) + match(table$text, c("u", "v", "w"))
  table
}

cpu_forest <- function(...) gpu_forest(..., trees = 5, seed = 1, device = "cpu")

term_forest <- function(term, table, response = "y") {
  cpu_forest(reformulate(term, response, env = parent.frame()), table)
}

predictors_of <- function(formula, table = mtcars) cpu_forest(formula, table)$schema$names

expect_same_predictions <- function(fit, changed, table) {
  expect_identical(expect_silent(predict(fit, changed)), predict(fit, table))
  expect_identical(predict(fit, gpu_data(changed, device = "cpu")), predict(fit, table))
}

expect_quiet_and_row_wise <- function(terms, table = formula_table()) {
  for (term in terms) {
    fit <- expect_silent(term_forest(term, table))
    whole <- predict(fit, table)
    for (rows in list(c(7, 3), 11, which(table$k == 2), which(table$text == "w"))) {
      expect_identical(predict(fit, droplevels(table[rows, ])), whole[rows], label = term)
    }
  }
}

test_that("ordinary terms are quiet", {
  expect_quiet_and_row_wise(c(
    "log(a)", "poly(a, 2)", "poly(a, 12)", "poly(k, 2)", "splines::ns(a, 3)", "splines::bs(a, df = 5)", "scale(a)",
    "factor(k)", "a * b", "I(a^2)", "I(a * b)", "cut(a, c(0, 3, 6, 10))", "ifelse(g == 'low', a, 0)", "ordered(k)",
    "interaction(g, text)", "paste(g, text)", "cbind(a, b)", "format(start, '%H')", "I(end - start)", "is.na(gaps)",
    "sapply(a, function(value) value^2)", "I(text %in% c('u', 'v'))", "replace(a, which(a > 8.9), 0)"
  ))
})

test_that("terms keep what they learn from the training rows, at any depth", {
  expect_quiet_and_row_wise(c(
    "I(a - mean(a))", "I((a - min(a)) / diff(range(a)))", "base::scale(a)", "as.numeric(scale(a))", "scale(a)[, 1]",
    "scale(a, TRUE, FALSE)", "scale(cbind(a, b))", "stats::poly(a, 2)[, 1]", "poly(a - mean(a), 2)", "cut(a, 3)",
    "I(2 * splines::ns(a, 3))", "cut(a, 4, labels = FALSE)", "cut(a, quantile(a), include.lowest = TRUE)",
    "I(a > median(a))", "ifelse(is.na(gaps), mean(gaps, na.rm = TRUE), gaps)", "as.integer(factor(text))",
    "factor(k, labels = letters[1:4])", "relevel(factor(text), 'v')", "as.numeric(end - start)", "as.integer(g)",
    "tapply(a, text, mean)[text]", "match(text, unique(text))", "poly(a, b, degree = 2)", "polym(a, k, degree = 2)",
    "poly(a, k, degree = 2, raw = TRUE)", "poly(x = a, degree = 3)"
  ))
})

test_that("a frozen term grows the forest that its values would", {
  table <- formula_table()
  for (term in c("I(a - mean(a))", "as.numeric(scale(a))", "cut(a, 3)", "as.integer(factor(text))")) {
    expect_same_forest(term_forest(term, table), cpu_forest(data.frame(eval(str2lang(term), table)), table$y))
  }
})

test_that("a summary is frozen even if no training row uses it", {
  table <- formula_table()
  fit <- cpu_forest(y ~ ifelse(is.na(a), mean(a, na.rm = TRUE), a), table)
  expect_identical(predict(fit, data.frame(a = c(NA, 1))), predict(fit, data.frame(a = c(mean(table$a), 1))))
})

test_that("terms that depend on other rows give one warning that names them", {
  table <- formula_table()
  centre <- function(x) x - mean(x)
  terms <- c(
    "rank(a)", "cumsum(a)", "centre(a)", "ave(a, g)", "c(NA, diff(a))", "duplicated(k)", "scale(rank(a))", "jitter(a)",
    "seq_along(a)", "ecdf(a)(a)", "rev(a)"
  )
  for (term in terms) expect_warning(term_forest(term, table), term, fixed = TRUE, class = "zforest_warning")
  warnings <- capture_warnings(cpu_forest(rank(y) ~ log(a) + rank(b) + centre(a), table))
  expect_length(warnings, 1)
  expect_match(warnings, "of `rank(y)`, `rank(b)`, `centre(a)` in one row", fixed = TRUE)
})

test_that("the response is frozen too", {
  table <- formula_table()
  rows <- which(table$y > 13)
  for (response in c("scale(y)", "I(y - mean(y))", "cut(y, 3)", "I(y > median(y))")) {
    fit <- expect_silent(term_forest(c("a", "k", "g", "text"), table, str2lang(response)))
    expected <- forest_score(fit, table[rows, ], y = eval(str2lang(response), table)[rows])
    expect_identical(forest_score(fit, table[rows, ]), expected)
    expect_identical(add_trees(fit, 1, table, device = "cpu")$trees, 6L)
  }
})

test_that("trials draw no random numbers, and the fit keeps no column", {
  table <- formula_table()
  state_after <- function(code) withr::with_seed(1, list(code, runif(1))[[2]])
  expect_identical(state_after(cpu_forest(scale(y) ~ I(a - mean(a)), table)), state_after(NULL))
  expect_identical(
    state_after(suppressWarnings(cpu_forest(jitter(y) ~ jitter(a), table))), state_after(runif(3 * nrow(table)))
  )
  design_bytes <- function(rows) {
    formula <- scale(y) ~ I(a - mean(a)) + match(b, sort(b)) + as.integer(g) + poly(a, 2) + ecdf(a)(a)
    length(serialize(suppressWarnings(cpu_forest(formula, formula_table(rows)))$design, NULL))
  }
  expect_identical(design_bytes(2000), design_bytes(100))
})

test_that("terms may call the S4 generics of attached packages", {
  skip_if_not_installed("Matrix")
  skip_if_not_installed("terra")
  table <- formula_table()
  fit <- in_new_process(given = list(table = table), {
    options(warn = 2)
    suppressMessages(library(Matrix))
    suppressMessages(library(terra))
    above <- function(x) x - mean(1:3)
    gpu_forest(y ~ I(a - mean(a)) + scale(b) + above(k), table, trees = 5, seed = 1, device = "cpu")
  })
  expected <- predict(cpu_forest(y ~ I(a - mean(a)) + scale(b) + I(k - 2), table), table)
  expect_identical(predict(fit, table[1:2, ]), expected[1:2])
})

test_that("later assignments change no prediction", {
  found <- in_new_process(given = list(table = formula_table()), {
    workspace <- globalenv()
    evalq(envir = workspace, {
      shift <- 2
      known <- 1:9
      turn <- function(x) x * pi + shift
    })
    fit <- gpu_forest(y ~ I(a * pi) + log(a) + turn(k) + ecdf(known)(a), table, trees = 5, device = "cpu")
    before <- predict(fit, table)
    list2env(list(pi = 0, log = exp, shift = 9, turn = abs, known = 0), workspace)
    list(before, predict(fit, table))
  })
  expect_identical(found[[2]], found[[1]])
})

test_that("a fit owns the vectors that its terms name", {
  table <- formula_table()
  lookup <- data.frame(value = c(40, 10, 30, 20))
  values <- lookup$value
  look <- function(k) values[k]
  formulas <- c(y ~ I(values[k]), y ~ look(k), y ~ I(lookup$value[k]), eval(bquote(y ~ I(.(values)[k]))))
  fits <- lapply(formulas, cpu_forest, table)
  before <- lapply(fits, predict, table)
  data.table::setorderv(lookup, "value")
  expect_identical(values, c(10, 20, 30, 40))
  expect_identical(lapply(fits, predict, table), before)
})

test_that("functions made by other functions are copied whole", {
  table <- formula_table()
  share <- stats::ecdf(1:9)
  each <- Vectorize(function(x, limit) if (x > limit) x else 0)
  is_even <- function(n) n == 0 || is_odd(n - 1)
  is_odd <- function(n) n != 0 && is_even(n - 1)
  fit <- expect_silent(cpu_forest(y ~ share(a) + each(a, 3) + sapply(k, is_even), table))
  expect_identical(predict(through_rds(fit), table[1:2, ]), predict(fit, table)[1:2])
})

test_that("several columns can be removed at once, and a removal that does nothing warns", {
  expected <- setdiff(names(mtcars), c("mpg", "wt", "hp"))
  expect_identical(predictors_of(mpg ~ . - c(wt, hp)), expected)
  expect_identical(predictors_of(mpg ~ . - c("wt", "hp")), expected)
  expect_input_error(predictors_of(mpg ~ . - c(wt, weight)), "no column `weight`")
  expect_warning(predictors_of(mpg ~ . - c(2, 3)), "takes nothing out", class = "zforest_warning")
  expect_warning(predictors_of(mpg ~ . - log(wt)), "`log(wt)`", fixed = TRUE, class = "zforest_warning")
  expect_silent(predictors_of(mpg ~ . - mpg + log(wt) - wt - 1))
})

test_that("an sf table's geometry is left out of the dot", {
  skip_if_not_installed("sf")
  table <- formula_table()[c("a", "b", "k", "g", "y")]
  shapes <- sf::st_as_sf(table, coords = c("a", "b"))
  expected <- cpu_forest(y ~ k + g, table)
  for (formula in c(y ~ ., y ~ . - geometry)) expect_same_forest(expect_silent(cpu_forest(formula, shapes)), expected)
  expect_same_predictions(cpu_forest(y ~ ., shapes), shapes, table)
  expect_same_forest(expect_silent(cpu_forest(y ~ sf::st_coordinates(geometry), shapes)), cpu_forest(y ~ a + b, table))
})

test_that("a column enters a term in the unit of training", {
  skip_if_not_installed("units")
  in_unit <- function(unit, metres) transform(formula_table(), len = units::as_units(k * 1000 / metres, unit))
  table <- in_unit("m", 1)
  for (term in c("log(len)", "as.numeric(len)", "I(len - mean(len))")) {
    fit <- expect_silent(term_forest(term, table))
    expect_same_predictions(fit, in_unit("km", 1000), table)
    expect_input_error(predict(fit, in_unit("s", 1)), "`len` of `newdata` is in s")
    bare <- transform(table, len = k * 1000)
    expect_warning(found <- predict(fit, bare), "taken to be in m", class = "zforest_warning")
    expect_identical(found, predict(fit, table))
  }
  fit <- cpu_forest(as.numeric(len) ~ k, table)
  expect_equal(forest_score(fit, in_unit("km", 1000)), forest_score(fit, table))
})

test_that("time differences, time zones and levels enter a term as in training, also from gpu_data()", {
  table <- transform(formula_table(), days = as.difftime(k, units = "days"))
  changed <- transform(table, days = as.difftime(24 * k, units = "hours"), text = factor(text, c("w", "v", "u")))
  changed$g <- factor(table$g, c("top", "other", "mid", "low"))
  changed$k <- factor(table$k, 4:1)
  attr(changed$start, "tzone") <- "Asia/Tokyo"
  for (term in c("as.numeric(days)", "as.integer(g)", "format(start, '%H')", "nchar(text)", "as.numeric(k)")) {
    fit <- term_forest(term, table)
    expect_same_predictions(fit, changed, table)
    expect_same_forest(term_forest(term, gpu_data(table, device = "cpu")), fit)
  }
  expect_same_predictions(term_forest("as.integer(g)", table), transform(table, g = as.character(g)), table)
})

test_that("a term warns where it reads the code of a new level, and only there", {
  table <- transform(formula_table(), size = factor(k), grade = ordered(text))
  new <- transform(table[1:3, ], g = c("low", "new", NA), text = c("new", "u", "u"), size = c("9", "1", "1"))
  new$grade <- ordered(new$text)
  for (term in c("as.integer(g)", "I(a * as.numeric(g))", "as.integer(factor(text))", "as.integer(grade)")) {
    fit <- term_forest(term, table)
    found <- with_one_warning(predict(fit, new), c("not seen in training", "`new`", term))
    expect_identical(expect_silent(predict(fit, new[3, ])), found[3])
  }
  for (term in c("as.numeric(g == 'low')", "as.numeric(as.character(size))", "as.numeric(cbind(a, b)[, 1])")) {
    expect_silent(predict(term_forest(term, table), new))
  }
})

test_that("a term's column of another kind warns", {
  table <- formula_table()
  fit <- cpu_forest(y ~ as.numeric(start), table)
  dated <- transform(table, start = as.Date(start))
  expect_warning(predict(fit, dated), "`start` of `newdata` holds dates", class = "zforest_warning")
  expect_silent(predict(fit, data.frame(start = NA)))
})

test_that("missing codes enter a term as missing", {
  skip_if_not_installed("haven")
  table <- formula_table()
  coded <- table
  coded$gaps <- haven::labelled_spss(replace(table$gaps, is.na(table$gaps), -99), c(refused = -99), na_values = -99)
  for (term in c("as.numeric(gaps)", "log(gaps)", "I(gaps - mean(gaps, na.rm = TRUE))")) {
    fit <- expect_silent(term_forest(term, coded))
    expect_same_forest(fit, term_forest(term, table))
    expect_same_predictions(fit, coded, table)
  }
})

test_that("a term gets a column with its own class", {
  withr::local_envvar(TZ = "UTC") # Loading lubridate otherwise asks the system, which may not answer.
  skip_if_not_installed("lubridate")
  table <- formula_table()
  table$clock <- lubridate::hm(paste0(table$k, ":05"))
  fit <- expect_silent(cpu_forest(y ~ lubridate::hour(clock), table))
  expect_same_forest(fit, cpu_forest(y ~ k, table))
  expect_same_predictions(fit, table, table)
})

test_that("update() takes terms as they were written", {
  table <- formula_table()
  fit <- gpu_forest(scale(y) ~ scale(a) + I(b - mean(b)), table, trees = 5, seed = 1, device = "cpu")
  expect_identical(deparse(formula(fit)), "scale(y) ~ scale(a) + I(b - mean(b))")
  expect_identical(update(fit, . ~ . - scale(a))$schema$names, "I(b - mean(b))")
  expect_same_forest(update(fit, . ~ ., data = table[1:50, ]), cpu_forest(formula(fit), table[1:50, ]))
})

test_that("formulas may be very long", {
  table <- as.data.frame(matrix(seq_len(6 * 20000), 6))
  table$y <- 1:6
  fit <- update(gpu_forest(y ~ ., table, trees = 1, device = "cpu"), . ~ . - V1)
  expect_identical(update(through_rds(fit), . ~ . - V2)$schema$names, paste0("V", 3:20000))
  expect_lt(length(capture.output(print(fit))), 30)
  terms <- sprintf("log(V%d)", 1:4000)
  fit <- term_forest(terms, table)
  expect_identical(fit$schema$names, terms)
  expect_length(predict(fit, table), 6)
})

test_that("a design needs none of its optional parts, and damaged ones are refused", {
  table <- formula_table()
  fit <- bare <- cpu_forest(scale(y) ~ scale(a) + as.integer(g), table)
  for (part in c("prototypes", "written", "frozen_response")) {
    bare$design[[part]] <- NULL
    damaged <- fit
    damaged$design[[part]] <- 1
    expect_input_error(predict(damaged, table), "part `design`")
  }
  expect_identical(forest_score(bare, table), forest_score(fit, table))
})

test_that("other packages' arguments get the hints of ?forest_arguments", {
  hints <- list(
    trees = c("num.trees", "ntree", "n_estimators"), mtry = "max_features", max_depth = "max.depth",
    min_node_size = c("min.node.size", "nodesize", "min_samples_split"), max_leaves = c("maxnodes", "max_leaf_nodes"),
    min_leaf_size = c("min.bucket", "min_samples_leaf"), replace = "bootstrap", criterion = "splitrule",
    sample_fraction = c("sample.fraction", "sampsize", "max_samples"), weights = c("case.weights", "sample_weight"),
    class_weights = c("class.weights", "classwt", "class_weight"), quantiles = "quantreg", na = "na.action",
    seed = "random_state", threads = c("num.threads", "n_jobs"), progress = c("verbose", "do.trace"),
    `predict(type = "prob")` = "probability", `forest_importance()` = "importance", oob_error = "oob_score",
    `add_trees()` = "warm_start"
  )
  for (ours in names(hints)) {
    for (theirs in hints[[ours]]) {
      call <- c(list(mpg ~ ., mtcars), stats::setNames(list(TRUE), theirs))
      expect_error(do.call(gpu_forest, call), paste0("`", ours, "`"), fixed = TRUE, class = "zforest_input_error")
    }
  }
  fit <- cpu_forest(Species ~ ., iris)
  expect_input_error(predict(fit, iris, probability = TRUE), "\"prob\"")
  expect_input_error(predict(fit, iris, predict.all = TRUE), "\"trees\"")
  expect_input_error(predict(fit, iris, nodes = TRUE), "\"leaf\"")
  expect_input_error(predict(fit, iris, type = "terminalNodes"), "\"leaf\"")
})
