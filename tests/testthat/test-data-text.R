# Text as levels, and text that was meant as something else.

town_table <- function(towns) data.frame(town = rep(towns, 10), size = rep(seq_along(towns), 10) + 0)

expect_towns_match <- function(towns) {
  table <- town_table(towns)
  fit <- expect_silent(cpu_forest(size ~ town, table))
  expect_equal(expect_silent(predict(fit, table)), table$size, tolerance = 0.05)
  expect_identical(predict(fit, gpu_data(table)), predict(fit, table))
  expect_identical(predict(fit, transform(table, town = factor(town, towns))), predict(fit, table))
  classes <- expect_silent(cpu_forest(town ~ size, table, na = "omit"))
  expect_identical(classes$rows, nrow(table))
  expect_identical(as.character(predict(classes, table)), table$town)
  expect_identical(forest_score(classes, table), 1)
  classes$classes
}

test_that("text matches itself and sorts in C order, in any encoding", {
  expect_identical(expect_towns_match(c("Malm\xf6", "lund", "Lund2")), c("Lund2", "Malm\xf6", "lund"))
  expect_identical(expect_towns_match(c("\u00c5re", "Ystad")), c("Ystad", "\u00c5re"))
  withr::local_locale(c(LC_CTYPE = "C", LC_COLLATE = "C"))
  expect_identical(expect_towns_match(c("\xc3\x85re", "Ystad")), c("Ystad", "\xc3\x85re"))
  expect_towns_match(c("Malm\xf6", "Lund"))
})

test_that("one name is one level, however its encoding is declared", {
  utf8 <- c("Malm\u00f6", "Lund")
  latin1 <- iconv(utf8, "UTF-8", "latin1")
  fit <- cpu_forest(size ~ town, town_table(utf8))
  expected <- predict(fit, town_table(utf8))
  expect_identical(expect_silent(predict(fit, town_table(latin1))), expected)
  expect_length(cpu_forest(town ~ size, town_table(c(utf8, latin1)))$classes, 2L)
  with_one_warning(predict(fit, town_table(c("Malm\xf6", "Lund"))), c("Malm<f6>", "not in UTF-8"))
  withr::local_locale(c(LC_CTYPE = "C"))
  expect_identical(expect_silent(predict(fit, town_table(c("Malm\xc3\xb6", "Lund")))), expected)
})

measured <- withr::with_seed(1, round(stats::runif(120, 1, 5000), 2))

# Columns of numbers as a reader leaves them, each with what a warning must say.
spoilt_columns <- list(
  list(replace(measured, 17, "n/a"), c("\"n/a\"", "na.strings")),
  list(replace(measured, c(9, 30), c("#DIV/0!", "#N/A")), c("\"#DIV/0!\"", "na.strings")),
  list(replace(measured, 5, "<0.5"), "\"<0.5\""),
  list(replace(measured, 40, "see note"), "\"see note\""),
  list(replace(round(measured / 50), 3, "?"), "\"?\""),
  list(chartr(".", ",", measured), c(encodeString(chartr(".", ",", measured[1]), quote = "\""), "decimal commas")),
  list(formatC(measured, format = "f", digits = 2, big.mark = ","), "thousands"),
  list(paste0(measured, "%"), "symbols"),
  list(c("mg/l", measured[-1]), c("\"mg/l\"", "row of units")),
  list(format(as.Date("2020-01-01") + 1:120, "%d/%m/%Y"), c("\"02/01/2020\"", "as.Date"))
)

test_that("numbers read as text warn once, with the column, a value and the cause", {
  for (case in spoilt_columns) for (convert in list(identity, factor)) {
    table <- data.frame(dose = convert(case[[1]]), other = measured)
    with_one_warning(cpu_forest(other ~ dose, table, trees = 1), c("Column `dose`", case[[2]]))
    with_one_warning(cpu_forest(dose ~ other, table, trees = 1), c("response `dose`", case[[2]], "classes"))
    with_one_warning(gpu_scale(table), c("`dose`", case[[2]]))
    data <- with_one_warning(gpu_data(table), c("`dose`", case[[2]]))
    expect_silent(cpu_forest(other ~ dose, data, trees = 1))
  }
  both <- data.frame(a = spoilt_columns[[1]][[1]], b = spoilt_columns[[6]][[1]], y = spoilt_columns[[2]][[1]])
  with_one_warning(cpu_forest(y ~ ., both, trees = 1), c("`a`", "`b`", "`y`"))
})

test_that("where only numbers will do, the error names the cause", {
  fit <- cpu_forest(y ~ dose, data.frame(dose = measured, y = measured), trees = 1)
  text <- spoilt_columns[[1]][[1]]
  expect_input_error(predict(fit, data.frame(dose = text)), "`dose`.*\"n/a\"")
  expect_input_error(forest_score(fit, data.frame(dose = measured, y = text)), "`y`.*\"n/a\"")
  expect_input_error(cpu_forest(measured, measured, weights = text), "`weights`.*\"n/a\"")
  expect_input_error(zknn(data.frame(x = text, y = measured)), "`x`.*\"n/a\"")
  expect_input_error(fof_groups(zfof(measured, 1), values = data.frame(dose = text)), "`dose`.*\"n/a\"")
})

test_that("real categories stay quiet", {
  withr::local_seed(1)
  pools <- list(
    sprintf("%05d", sample(99999, 60)), c(sample(10000:99999, 60), "unknown"), c("SW1A 1AA", "M1 1AE", "B33 8TH"),
    sprintf("%d-%04d", 90210:90240, 1:31), 1990:2020, c(1990:2020, "earlier"), c("0", "1", "2", "3+"),
    c("0-17", "18-64", "65+"), c("0.5", "1", "2"), c("<=50K", ">50K"), c("AA", "Aa", "aa"), c("None", "Some", "Many"),
    sprintf("%d%s", 1:30, c("A", "B")), sprintf("ID%03d", 1:60), c("2020-01-05", "2020-03-09"), c(1:22, "X", "Y"),
    c("1.2.1", "1.10.0", "2.0.0"), sprintf("2020-Q%d", 1:4), state.name, c("+", "-"), levels(cut(1:100, 12)),
    c("hid", "hId", "hEd"), c("AABB", "AaBb", "aabb")
  )
  for (pool in pools) for (convert in list(as.character, factor)) {
    table <- data.frame(label = convert(sample(pool, 120, TRUE)), number = measured)
    expect_silent(cpu_forest(number ~ label, table, trees = 1))
    expect_silent(cpu_forest(label ~ number, table, trees = 1))
  }
})

test_that("dates cut into periods are categories", {
  table <- data.frame(day = as.Date("2020-01-01") + 11 * (1:120), number = measured)
  expect_silent(cpu_forest(number ~ cut(day, "month") + cut(day, "week") + cut(day, "quarter"), table, trees = 1))
})

test_that("classes that are blank or differ only in case or spaces warn", {
  fit_classes <- function(classes) cpu_forest(measured, rep_len(classes, 120), trees = 1)
  fit <- with_one_warning(fit_classes(c("", "yes", "Yes", "yes ")), c("`y`", "case or spaces", "missing value"))
  expect_length(fit$classes, 4L)
  with_one_warning(fit_classes(c("no", "yes", "yes\u00a0")), "case or spaces")
  with_one_warning(fit_classes(c("no", "yes", "N/A")), "\"N/A\"")
})

test_that("a response with none of the forest's classes warns", {
  fit <- cpu_forest(Species ~ ., iris)
  shouted <- transform(iris, Species = toupper(Species))
  expect_identical(with_one_warning(forest_score(fit, shouted), c("`Species`", "`SETOSA`", "`setosa`")), 0)
  with_one_warning(add_trees(fit, shouted, trees = 1, new_batch = TRUE), c("`Species`", "`SETOSA`"))
  one_new <- transform(iris, Species = replace(as.character(Species), 1, "other"))
  expect_silent(forest_score(fit, one_new))
  with_one_warning(forest_score(fit, transform(one_new, Species = replace(Species, 2, "Setosa"))), "\"Setosa\"")
})

test_that("a level matches the number that it spells, and codes stay apart", {
  table <- town_table(c("100000", "200000", "5"))
  fit <- cpu_forest(size ~ town, table)
  numbers <- transform(table, town = as.numeric(town))
  for (newdata in list(numbers, transform(numbers, town = factor(town)), transform(table, town = as.integer(town)))) {
    expect_identical(expect_silent(predict(fit, newdata)), predict(fit, table))
  }
  expect_identical(forest_score(cpu_forest(town ~ size, table), numbers), 1)
  reverse <- cpu_forest(size ~ town, transform(numbers, town = factor(town)))
  expect_equal(expect_silent(predict(reverse, table)), table$size, tolerance = 0.05)
  with_one_warning(predict(fit, data.frame(town = "05")), "`05`")
})

test_that("unseen levels in many columns give one short warning", {
  wide <- as.data.frame(matrix(c("a", "b"), 4, 3000))
  fit <- cpu_forest(wide, 1:4, trees = 1)
  wide[1, ] <- "new"
  with_one_warning(predict(fit, wide), c("`new` in column `V1`", "2,997 more columns"))
})
