# One small table, saved as people save it. Each way of reading it gives the clean result, or says what went wrong.

clean_table <- withr::with_seed(1, {
  x <- round(stats::runif(60, 0, 50), 2)
  town <- rep(c("Malm\u00f6", "Lund", "Ume\u00e5"), 20)
  data.frame(
    x = x, y = round(stats::runif(60, 0, 50), 2), town = town, day = as.Date("2021-01-01") + sample(300, 60),
    rain = replace(round(stats::runif(60, 0, 9), 1), c(4, 31), NA), price = round(x + 20 * (town == "Lund"), 2)
  )
})

table_lines <- function(table = clean_table, sep = ",", dec = ".", na = "NA", dates = "%Y-%m-%d") {
  table$day <- format(table$day, dates)
  numeric <- vapply(table, is.numeric, NA)
  table[numeric] <- lapply(table[numeric], function(column) replace(chartr(".", dec, column), is.na(column), na))
  c(paste(names(table), collapse = sep), do.call(paste, c(table, sep = sep)))
}

as_bytes <- function(lines, to = "UTF-8", end = "\n") {
  iconv(paste0(lines, end, collapse = ""), "UTF-8", to, toRaw = TRUE)[[1]]
}

# Each file, with the cause that a message about it must name. Without one, only its dates may be in doubt.
saved_files <- list(
  plain = list(as_bytes(table_lines())),
  windows_lines = list(as_bytes(table_lines(), end = "\r\n")),
  semicolons = list(as_bytes(table_lines(sep = ";", dec = ",")), "`sep`|decimal commas"),
  semicolons_only = list(as_bytes(table_lines(sep = ";")), "`sep`"),
  tabs = list(as_bytes(table_lines(sep = "\t")), "`sep`"),
  title = list(as_bytes(c("Sales in 2021,,,,,", table_lines())), "title"),
  units_row = list(as_bytes(append(table_lines(), "km,km,name,date,mm,SEK", 1)), "row of units"),
  blank_lines = list(as_bytes(c(table_lines(), "", ""))),
  empty_rows = list(as_bytes(c(table_lines(), ",,,,,", ",,,,,")), "row 61|empty cells"),
  windows_1252 = list(as_bytes(table_lines(), "CP1252"), "not in UTF-8"),
  byte_order_mark = list(c(as.raw(c(0xef, 0xbb, 0xbf)), as_bytes(table_lines())), "byte-order mark"),
  day_first = list(as_bytes(table_lines(dates = "%d.%m.%Y"))),
  month_first = list(as_bytes(table_lines(dates = "%m/%d/%y"))),
  with_time = list(as_bytes(table_lines(dates = "%d/%m/%Y 00:00"))),
  not_available = list(as_bytes(table_lines(na = "n/a")), "\"n/a\".*na.strings"),
  spreadsheet_error = list(as_bytes(table_lines(na = "#N/A")), "\"#N/A\".*na.strings"),
  dash = list(as_bytes(table_lines(na = "-")), "\"-\".*na.strings"),
  full_stop = list(as_bytes(table_lines(na = ".")), "\"[.]\".*na.strings"),
  blank_cells = list(as_bytes(table_lines(na = "")))
)

forest_of_all <- cpu_forest(price ~ x + y + town + rain, clean_table)
forest_of_days <- cpu_forest(price ~ day, clean_table)

# Rows that are empty may stay, as long as the others' results do.
uses <- list(
  fit = function(table) predict(cpu_forest(price ~ x + y + town + rain, table)),
  predict = function(table) predict(forest_of_all, table)[1:60],
  cluster = function(table) zfof(table, 6, coords = c("x", "y"), device = "cpu")$group,
  fit_days = function(table) predict(cpu_forest(price ~ day, table)),
  predict_days = function(table) predict(forest_of_days, table)[1:60]
)

expect_clean_or_explained <- function(name, reader) {
  path <- withr::local_tempfile()
  writeBin(saved_files[[name]][[1]], path)
  table <- reader(path)
  for (use in names(uses)) {
    found <- tryCatch(uses[[use]](table), zforest_warning = conditionMessage, zforest_input_error = conditionMessage)
    causes <- c(unlist(saved_files[[name]][-1]), if (endsWith(use, "days")) "dates read as text", "^$")
    if (is.character(found)) {
      expect_match(found, paste(causes, collapse = "|"), info = paste(name, use))
    } else {
      expect_identical(found, uses[[use]](clean_table), info = paste(name, use))
    }
  }
}

for (locale in c("the session's", "the C")) {
  test_that(paste("files give the clean result or name their fault, in", locale, "locale"), {
    if (locale == "the C") withr::local_locale(c(LC_CTYPE = "C"))
    for (name in names(saved_files)) {
      expect_clean_or_explained(name, data.table::fread)
      # With decimal commas, the rows have more fields than the header, and read.csv() stops by itself.
      if (name != "semicolons") expect_clean_or_explained(name, utils::read.csv)
    }
  })
}

test_that("following each message's advice gives the clean result", {
  advice <- list(
    semicolons = list(sep = ";", dec = ","), title = list(skip = 1), not_available = list(na.strings = "n/a"),
    windows_1252 = list(fileEncoding = "CP1252"), byte_order_mark = list(fileEncoding = "UTF-8-BOM")
  )
  skip_if_not(l10n_info()[["UTF-8"]], "needs a UTF-8 locale")
  path <- withr::local_tempfile()
  for (name in names(advice)) {
    writeBin(saved_files[[name]][[1]], path)
    table <- transform(do.call(utils::read.csv, c(path, advice[[name]])), day = as.Date(day))
    for (use in uses) expect_identical(expect_silent(use(table)), use(clean_table), info = name)
  }
})
