# Text that was probably meant as something else. One stray entry makes a file's reader give up on a whole column of
# numbers, and a forest would then take each number for a category. The rules here must leave real categories alone.

# What files hold where a number is missing or could not be had. A comparison is a limit of detection.
missing_number_pattern <- paste0(
  "^(n[./]? ?[ad][.]?|nan|null|none|nil|missing|[-.?*]+|\u2013|\u2014|\\\\n|#.+|err:[0-9]+|[<>]=? ?[0-9.,]+)$"
)
# A response has fewer spellings of a missing value, since "None", "Na" and "-" are often real classes.
missing_class_pattern <- "^(|n/a|n[.]a[.]|#.+[!?]|#n/a|null|[.?])$"

number_patterns <- c(
  either = "^[+-]?[1-9][0-9]{0,2},[0-9]{3}$",
  thousands = "^[+-]?[1-9][0-9]{0,2}([, '\u00a0\u202f][0-9]{3})+([.][0-9]+)?$",
  comma = "^[+-]?([0-9]*|[1-9][0-9]{0,2}([. \u00a0\u202f][0-9]{3})+),[0-9]+(e[+-]?[0-9]+)?$",
  symbol = "^-?([$\u00a3\u20ac] ?[0-9][0-9,.]*|[0-9][0-9,.]* ?[%\u20ac])$"
)

date_pattern <- local({
  month <- "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[.]?"
  dates <- c(
    "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}", "[0-9]{1,2}[-/.][0-9]{1,2}[-/.][0-9]{4}",
    "[0-9]{1,2}/[0-9]{1,2}/[0-9]{2}", paste0("[0-9]{1,2}[- .]*", month, "[- ,]*[0-9]{2,4}"),
    paste0(month, " [0-9]{1,2},? [0-9]{4}")
  )
  paste0("^(", paste(dates, collapse = "|"), ")([t ].*)?$")
})

# The distinct entries of a column that are not blank, by their first rows, with the `form` and the `rows` of each.
survey_text <- function(column) {
  distinct <- unique(column)
  rows <- tabulate(if (is.factor(column)) column else match(column, distinct))
  if (is.factor(column)) rows <- rows[as.integer(distinct)]
  text <- trimws(printable(distinct))
  kept <- !is.na(text) & nzchar(text)
  text <- text[kept]
  form <- ifelse(is.na(text_numbers(text)), "other", "number")
  patterns <- c(missing = missing_number_pattern, number_patterns, date = date_pattern)
  for (name in names(patterns)) {
    open <- which(form == "other")
    form[open[grepl(patterns[[name]], text[open], ignore.case = TRUE, perl = TRUE)]] <- name
  }
  list(text = text, form = form, rows = rows[kept], starts_with_text = isTRUE(kept[1L] && form[1L] == "other"))
}

# Why numbers or dates were read as text, with the first entry that shows it and the remedy.
explain_text <- function(survey) {
  first <- function(forms) quote_text(survey$text[[match(TRUE, survey$form %in% forms)]])
  has <- function(forms) any(survey$form %in% forms)
  if (has("date") && !has("number")) {
    return(paste0("dates read as text, such as ", first("date"), ": convert them with `as.Date()`"))
  }
  paste0("numbers read as text", if (survey$starts_with_text) {
    paste0(", because its first row is ", first("other"), ": skip a title or a row of units when reading")
  } else if (has("comma")) {
    paste0(
      ", with decimal commas such as ", first(c("comma", "either")),
      ": read the file with `dec = \",\"` or `read.csv2()`"
    )
  } else if (has(c("thousands", "symbol"))) {
    shown <- first(c("either", "thousands", "symbol"))
    paste0(", with thousands separators or symbols as in ", shown, ": remove those")
  } else if (has("either")) {
    paste0(
      ", with thousands separators or decimal commas as in ", first("either"),
      ": remove the first, or read the second with `dec = \",\"`"
    )
  } else if (has(c("missing", "other", "date"))) {
    paste0(", because of entries such as ", first(c("missing", "other", "date")), ": name those in `na.strings`")
  } else {
    paste0(", such as ", first("number"), ": convert it with `as.numeric(as.character())`")
  })
}

# For text where only numbers will do: the likely cause as a sentence, or NULL.
text_cause <- function(column) {
  survey <- survey_text(if (is.factor(column)) column else as.character(column))
  lines <- grep("[0-9][;\t]|[;\t]-?[0-9]", survey$text, value = TRUE)
  readable <- sum(survey$rows[!survey$form %in% c("other", "missing")])
  if (2L * length(lines) > length(survey$text)) {
    paste0("It holds whole lines such as ", quote_text(lines[[1L]]), ": give `sep` when reading, or use `read.csv2()`.")
  } else if (readable >= max(1L, sum(survey$rows[survey$form == "other"]))) {
    paste0("It holds ", explain_text(survey), ".")
  }
}

# For text that may well be categories: why it probably is not, or NULL.
text_doubt <- function(column, levels) {
  # The levels alone clear most columns, without a look at the rows: few start as numbers or dates do, or all are codes.
  sample <- if (length(levels) > 100L) levels[seq(1, length(levels), length.out = 100L)] else levels
  numeric <- grepl("^([^A-Za-z]*|[A-Za-z]{3,9}[.]? )[0-9]", sample, perl = TRUE, useBytes = TRUE)
  if (3L * sum(numeric) <= length(sample) || !any(grepl("[^0-9]", levels, perl = TRUE, useBytes = TRUE))) {
    return(NULL)
  }
  survey <- survey_text(column)
  if (is.factor(column) && names_periods(survey$text)) {
    return(NULL)
  }
  if (looks_like_dates(survey) || looks_like_numbers(survey, is.factor(column))) explain_text(survey)
}

# cut() names each week, month, quarter or year of some dates by its first day.
names_periods <- function(text) {
  if (!all(grepl("^[0-9]{4}-[0-9]{2}-[0-9]{2}$", text))) {
    return(FALSE)
  }
  all(endsWith(text, "-01")) || isTRUE(all(diff(as.integer(as.Date(text, "%Y-%m-%d"))) %% 7L == 0L))
}

# A column with only a few dates may use them as the names of batches.
looks_like_dates <- function(survey) {
  dates <- survey$form == "date"
  sum(survey$rows[dates]) >= 0.9 * sum(survey$rows[survey$form != "missing"]) &&
    sum(dates) > max(3, min(12, sum(survey$rows) / 2))
}

looks_like_numbers <- function(survey, is_factor) {
  form <- survey$form
  numbers <- survey$text[form == "number"]
  formatted <- sum(form %in% names(number_patterns))
  distinct <- length(numbers) + formatted
  stray_rows <- sum(survey$rows[form %in% c("other", "date")])
  fractions <- sum(grepl(".", numbers, fixed = TRUE))
  # Digits with leading zeros are codes, and not measurements.
  if (distinct < 2L || (fractions + formatted == 0L && any(grepl("^0[0-9]", numbers)))) {
    FALSE
  } else if (stray_rows == 0L) {
    # With nothing to stop the reader, numbers are text by someone's choice: doses, years, postcodes.
    any(form == "missing") || (formatted > 0L && distinct > 4L) ||
      (!is_factor && 2L * fractions > max(20L, sum(survey$rows)))
  } else if (stray_rows == 1L && survey$starts_with_text && !is_factor) {
    sum(survey$rows) > 4L
  } else {
    # Whole numbers of one width, four digits or more, are years or postcodes. Others, with few strays, are measured.
    widths <- unique(nchar(numbers))
    is_code <- all(fractions + formatted == 0L, length(widths) == 1L, widths >= 4L)
    share <- if (2L * (fractions + formatted) > distinct) 0.2 else 0.02
    !is_code && distinct >= 8L && stray_rows <= max(1, share * sum(survey$rows))
  }
}

# Why some classes are probably not classes of their own, or NULL.
class_doubt <- function(classes) {
  text <- printable(classes[!is.na(classes)])
  trimmed <- trimws(text, whitespace = "[\\h\\v]")
  # Case is all that tells some short labels apart, such as the genotypes "AA" and "Aa", or the vowels "hid" and "hId".
  case_matters <- any(grepl("[a-z][A-Z]", trimmed[nchar(trimmed) <= 4L], perl = TRUE))
  folded <- ifelse(!case_matters & (nchar(trimmed) > 2L | tolower(trimmed) == "no"), tolower(trimmed), trimmed)
  twin <- anyDuplicated(folded)
  blank <- grep(missing_class_pattern, trimmed, ignore.case = TRUE)
  doubts <- c(
    if (twin > 0L) {
      paste0(
        "classes that differ only in case or spaces, such as ", quote_text(text[[match(folded[[twin]], folded)]]),
        " and ", quote_text(text[[twin]])
      )
    },
    if (length(blank) > 0L) {
      paste0("the class ", quote_text(text[[blank[[1L]]]]), ", which looks like a missing value: make it `NA`")
    }
  )
  if (length(doubts) > 0L) paste(doubts, collapse = ", and ")
}

# One warning for the text `columns`, a named list, that are in doubt. `effect` says what becomes of them.
warn_doubtful_text <- function(columns, effect, levels = lapply(columns, known_levels)) {
  doubts <- unlist(Map(text_doubt, columns, levels))
  if (length(doubts) > 0L) {
    shown <- utils::head(doubts, 3L)
    warn(
      paste0("Column `", printable(names(shown)), "` holds ", shown, ". ", collapse = ""),
      if (length(doubts) > 3L) paste0("Also in doubt: ", quote_names(names(doubts)[-(1:3)]), ". "), effect,
      class = "zforest_doubtful_text"
    )
  }
}

# Why a table has no column `wanted`, if its names show that the file was misread: a sentence after a space, or NULL.
absence_cause <- function(wanted, present) {
  wanted <- printable(wanted)
  present <- printable(present)
  unmarked <- sub("^(\ufeff|\u00ef\u00bb\u00bf|\u00ef[.]+|X[.]U[.]FEFF[.]|X[.]{3})", "", present)
  simplified <- function(names) tolower(gsub("[^[:alnum:]]", "", names))
  fields <- strsplit(present, "[.;\t]")
  holds_wanted <- lengths(fields) > 1L & vapply(fields, function(parts) wanted %in% parts, NA)
  alike <- present[simplified(present) == simplified(wanted)]
  if (wanted %in% unmarked) {
    " A byte-order mark is part of the first name: read the file with `fileEncoding = \"UTF-8-BOM\"`."
  } else if (length(present) > 1L && all(grepl("^(X([.][0-9]+)?|V[0-9]+|[.]{3}[0-9]+)$", present[-1L]))) {
    " Its columns have no names of their own: if the file starts with a title, `skip` it when reading."
  } else if (length(alike) > 0L) {
    paste0(" Did you mean `", alike[[1L]], "`?")
  } else if (length(present) == 1L && any(holds_wanted)) {
    paste0(" Its one column is `", present, "`: give `sep` when reading the file, or use `read.csv2()`.")
  }
}
