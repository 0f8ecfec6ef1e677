# Single columns of a user's table, as the spatial functions and the forests both read them.

`%||%` <- function(value, otherwise) if (is.null(value)) otherwise else value

# The values of a bit64 vector, which keeps each 64-bit integer in the bits of a double. Reading
# the two halves here gives the same answer whether or not bit64 is loaded.
integer64_to_double <- function(x) {
  bytes <- writeBin(as.vector(unclass(x)), raw(), endian = "little")
  halves <- as.double(readBin(bytes, "integer", 2 * length(x), endian = "little"))
  halves[is.na(halves)] <- -2^31
  dim(halves) <- c(2L, length(x))
  values <- halves[2L, ] * 2^32 + halves[1L, ] %% 2^32
  values[halves[2L, ] == -2^31 & halves[1L, ] == 0] <- NA
  dim(values) <- dim(x)
  dimnames(values) <- dimnames(x)
  values
}

without_integer64 <- function(values) if (inherits(values, "integer64")) integer64_to_double(values) else values

# Why a text or factor column may have been meant as numbers, as a sentence, or NULL.
text_cause <- function(x) {
  text <- trimws(as.character(utils::head(x, 1000L)))
  text <- text[!is.na(text) & nzchar(text)]
  parses <- function(text) !is.na(suppressWarnings(as.numeric(text)))
  plain <- parses(text)
  with_comma <- !plain & parses(sub(",", ".", gsub("[. ]", "", text), fixed = TRUE)) &
    grepl(",", text, fixed = TRUE)
  if (length(text) == 0L || mean(plain | with_comma) < 0.5) {
    NULL
  } else if (any(with_comma)) {
    paste0(
      "It holds numbers read as text, with decimal commas such as ",
      encodeString(text[with_comma][1L], quote = "\""),
      ": read the file with `dec = \",\"` or `read.csv2()`."
    )
  } else if (all(plain)) {
    "It holds numbers read as text: convert it with `as.numeric(as.character())`."
  } else {
    paste0(
      "It holds numbers read as text, because of entries such as ",
      encodeString(text[!plain][1L], quote = "\""), ": name those in `na.strings` when reading."
    )
  }
}
