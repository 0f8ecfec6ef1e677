# Text as levels: how it sorts and matches. Levels keep the user's own strings, and are compared by their keys.

# The bytes of text in UTF-8. Text with no declared encoding is in the locale's. Under UTF-8 there is nothing to
# convert, and the C locale has no encoding, so there its bytes stand as they are, valid or not.
text_key <- function(text) {
  text <- as.character(text)
  has_native_encoding <- !l10n_info()[["UTF-8"]] && !Sys.getlocale("LC_CTYPE") %in% c("C", "POSIX")
  declared <- has_native_encoding | Encoding(text) != "unknown"
  text[declared] <- enc2utf8(text[declared])
  Encoding(text) <- "bytes"
  text
}

# Valid text, for messages and regular expressions.
printable <- function(text) iconv(text_key(text), "UTF-8", "UTF-8", sub = "byte")

quote_text <- function(text) encodeString(cli::ansi_strtrim(printable(text), 40L), quote = "\"")

# The distinct values of text, in C order.
sorted_text <- function(text) {
  distinct <- unique(as.character(text))
  keys <- text_key(distinct)
  kept <- which(!is.na(distinct) & !duplicated(keys))
  distinct[kept[order(keys[kept], method = "radix")]]
}

# As match(), whatever the encodings, and however a number came to be written.
match_text <- function(values, levels) {
  codes <- match(as.character(values), levels)
  missed <- if (anyNA(codes)) which(is.na(codes) & !is.na(values))
  if (length(missed) > 0L) {
    distinct <- unique(values[missed])
    found <- match(text_key(distinct), text_key(levels))
    if (anyNA(found)) found[is.na(found)] <- match_numbers(distinct[is.na(found)], levels)
    codes[missed] <- found[match(values[missed], distinct)]
  }
  codes
}

# A number matches the one level that has its value. Two texts must also differ only in that R wrote one of them as
# 1e+05, since "01234" and "1234" are different codes.
match_numbers <- function(values, levels) {
  numbers <- text_numbers(levels)
  numbers[numbers %in% numbers[duplicated(numbers)]] <- NA
  found <- match(if (is.numeric(values)) values else text_numbers(values), numbers, incomparables = NA)
  if (!is.numeric(values)) found[!grepl("e[+-]", paste(values, levels[found]), useBytes = TRUE)] <- NA
  found
}

text_numbers <- function(text) suppressWarnings(as.numeric(iconv(text_key(text), "UTF-8", "ASCII")))
