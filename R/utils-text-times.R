# What text may mean as a time. These readings only check an order: none replaces the user's own conversion.

# Whether all of `text` is in one form of ISO 8601, which sorts as it should.
is_iso_time <- function(text) {
  is_form <- function(clock) all(grepl(paste0("^\\d{4}-\\d\\d-\\d\\d", clock, "$"), text, perl = TRUE, useBytes = TRUE))
  is_form("( \\d\\d:\\d\\d[0-9:.]*)?") || is_form("T\\d\\d:\\d\\d[0-9:.]*") || is_form("T\\d\\d:\\d\\d:\\d\\dZ")
}

# The ways to read lower-case `text` that make sense of most of its entries, as a list of vectors, all named "numbers"
# or all named "dates or times". It is empty for labels, of which over half are neither.
text_readings <- function(text) {
  count <- function(readings) vapply(readings, function(reading) sum(!is.na(reading)), 0L)
  known <- sum(!is.na(text) & !grepl(missing_class_pattern, text, perl = TRUE))
  readings <- number_readings(text)
  meaning <- "numbers"
  dates <- if (max(count(readings)) < known) time_readings(text)
  if (max(count(dates), 0L) > max(count(readings))) {
    readings <- dates
    meaning <- "dates or times"
  }
  counts <- count(readings)
  best <- unique(readings[counts == max(counts) & 2L * counts >= max(known, 1L)])
  stats::setNames(best, rep(meaning, length(best)))
}

# The ranks of labels such as "week9" and "week10" by their numbers, from left to right, and NA for the other labels.
# It is NULL unless at least half of `text` differs in its digits alone.
label_ranks <- function(text) {
  shapes <- gsub("\\d+", "0", text, perl = TRUE)
  commonest <- shapes[which.max(tabulate(match(shapes, shapes)))]
  alike <- shapes %in% commonest & grepl("0", shapes, fixed = TRUE)
  if (sum(alike) < max(2, length(text) / 2)) {
    return(NULL)
  }
  numbers <- data.table::tstrsplit(sub("^\\D+", "", text[alike], perl = TRUE), "\\D+", perl = TRUE)
  replace(rep(NA_integer_, length(text)), alike, data.table::frankv(lapply(numbers, as.double), ties.method = "dense"))
}

# The text as numbers, read once with a decimal point and once with a decimal comma.
number_readings <- function(text) {
  plain <- text_numbers(text)
  read <- function(forms, dropped) {
    open <- which(is.na(plain))
    open <- open[grepl(paste(number_patterns[forms], collapse = "|"), text[open], perl = TRUE)]
    replace(plain, open, text_numbers(chartr(",", ".", gsub(dropped, "", text[open], perl = TRUE))))
  }
  list(read(c("thousands", "symbol"), "[^-+0-9.]"), read(c("comma", "symbol"), "[^-+0-9,e]"))
}

clock_pattern <- paste0(
  "(?:^|[t ,_]+)(?<hour>\\d{1,2}):(?<minute>\\d\\d)(?::(?<second>\\d\\d(?:[.]\\d+)?))? ?(?:(?<half>[ap])[.]?m[.]?)?",
  " ?(?:z|[a-z]{3,4})?(?:(?<sign>[+-])(?<zone_hour>\\d\\d):?(?<zone_minute>\\d\\d)?)?$"
)

# The text as times in seconds, read once for each of `rival_layouts`.
time_readings <- function(text) {
  found <- regexpr(clock_pattern, text, perl = TRUE)
  part <- function(name) {
    start <- attr(found, "capture.start")[, name]
    substring(text, start, start + attr(found, "capture.length")[, name] - 1L)
  }
  number <- function(name) data.table::fcoalesce(as.double(part(name)), 0)
  half <- part("half")
  hour <- ifelse(half == "", number("hour"), number("hour") %% 12 + 12 * (half == "p"))
  zone <- ifelse(part("sign") == "-", -1, 1) * (60 * number("zone_hour") + number("zone_minute"))
  seconds <- 60 * (60 * hour + number("minute") - zone) + number("second")
  seconds[!nzchar(text)] <- NA
  days <- ifelse(found > 0L, substring(text, 1L, found - 1L), text)
  distinct <- unique(days)
  fields <- date_fields(distinct)
  index <- match(days, distinct)
  lapply(rival_layouts, function(layouts) 86400 * read_days(fields, c(plain_layouts, layouts))[index] + seconds)
}

# The letters are those of strptime(), but `b` is a named month or a quarter. A clock time alone has no fields.
plain_layouts <- c("Y m d", "Y b d", "d b Y", "b d Y", "d b y", "b d y", "Y m", "m Y", "Y b", "b Y", "d b", "b", "")
rival_layouts <- list(c("m d Y", "m d y", "m d", "b d"), c("d m Y", "d m y", "d m", "b y"), "y m d")

# "tue, 1st sept. 2020" becomes "1 @9 2020". strptime() would know only the names of the locale's months.
date_fields <- function(text) {
  text <- gsub("^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* |(?<=\\d)(st|nd|rd|th)\\b", "", text, perl = TRUE)
  names <- sprintf("(?<![a-z])(%s|%s%s)(?![a-z])", month.name, month.abb, ifelse(month.abb == "Sep", "t?", ""))
  for (month in 1:12) text <- gsub(tolower(names[[month]]), paste0(" @", month, " "), text, perl = TRUE)
  trimws(gsub("[-/., ]+", " ", sub("q([1-4])\\b", " @\\1 ", text, perl = TRUE), perl = TRUE))
}

# Days by the first of `layouts` that fits each of `fields`.
read_days <- function(fields, layouts) {
  shapes <- c(Y = "\\d{4}", y = "\\d\\d", m = "\\d\\d?", d = "\\d\\d?", b = "@\\d\\d?")
  codes <- c(Y = "%Y", y = "%y", m = "%m", d = "%d", b = "@%m")
  days <- rep(NA_real_, length(fields))
  for (layout in strsplit(layouts, " ", fixed = TRUE)) {
    fits <- which(is.na(days) & grepl(paste0("^", paste(shapes[layout], collapse = " "), "$"), fields, perl = TRUE))
    # The date in front supplies the fields that a layout lacks.
    days[fits] <- as.Date(sprintf("2000 1 1 %s", fields[fits]), paste(c("%Y %m %d", codes[layout]), collapse = " "))
  }
  days
}
