#' How data is read
#'
#' Coordinates, predictors, responses, weights and values are all read by the class of their column. What the numbers
#' meant at a fit or in a tree is kept, and checked again at each prediction or query.
#'
#' @section Classes:
#' | Column | Read as |
#' |---|---|
#' | Numbers, logical values, `integer64` | Themselves, exactly up to 2^53 |
#' | `units` | Numbers, converted as below |
#' | haven's labelled vectors | Their values, missing where `is.na()` says so. `haven::as_factor()` makes categories. |
#' | Dates, date-times and `difftime` | Days or seconds. They can be predictors, and must be of the same kind later. |
#' | lubridate's periods, durations and intervals | Seconds |
#' | Factors and text | Levels, matched by name |
#' | sf's geometry | The points of a spatial function. A forest leaves it out. |
#' | Any other class | What its own `as.double()` and `is.na()` give, or an error that names it |
#'
#' A sparse matrix is made dense, if that fits in memory. Spatial functions search all the rows of a grouped tibble
#' together, and warn of it, unless they are given `by`.
#'
#' @section Units:
#' New rows are converted to the units of training, and a query to those of the points. Coordinates that measure the
#' same quantity are converted to the unit of the first. A length such as `radius` or `period` may have a unit if the
#' coordinates have one, by their columns, their reference system or `lonlat`. Where only one side has a unit, the
#' numbers are taken as they are, with a warning. Results are bare numbers, in the unit of the response or the points.
#'
#' @section sf points:
#' An empty or null geometry is a row with missing coordinates. Points with and without heights cannot be mixed, unless
#' they are longitude and latitude, where heights are ignored. A table's columns `x`, `y` and `z` are matched to sf's
#' axes in any case and order. Degrees on another body than the Earth are an error.
#'
#' spatstat's `ppp` and terra's `SpatVector` are read as sf points are. Their marks and attributes are not coordinates.
#' A `ppp`'s unit counts, with its multiplier. A `SpatVector` with a reference system needs sf to be installed.
#'
#' @section Text:
#' Text is compared by its bytes in UTF-8, and sorts into levels in C order. No encoding is guessed: a name from a
#' Windows-1252 file read as UTF-8 matches itself, but not the same name read properly. A number matches the level that
#' spells it.
#'
#' One stray entry makes a file's reader return a whole column as text, and a forest would take each number for a
#' category. So these give one warning, with the column, a value and the remedy:
#' * Numbers with entries such as `"n/a"` or `"#DIV/0!"`, decimal commas, thousands separators or a row of units.
#' * Dates as text.
#' * Classes that are blank, or differ only in case or spaces.
#' * A response to score or add to in which no value is one of the forest's classes.
#'
#' These are rules of thumb, which leave postcodes, years and free labels alone. Their warnings have the class
#' `zforest_doubtful_text`, and those for levels not seen in training `zforest_unseen_level`. Either can be given as
#' `classes` to [suppressWarnings()].
#'
#' @section Changes in place:
#' data.table sorts and assigns in place, in any data frame. So trees, clusterings, fits and [gpu_data()] copy the
#' columns that they keep. A matrix of several columns cannot be sorted that way, and is not copied.
#'
#' `table$group <- result$group` shares that column with the result. If data.table then changes it, the functions that
#' need the result refuse it. Above a million rows they check a sample, which shows a sort but can miss a single
#' assignment. `predict(result)` gives a copy of the groups.
#'
#' @examples
#' doses <- data.frame(dose = c("0.5", "1.5", "n/a", "2.5", "4.0"), effect = 1:5)
#' tryCatch(gpu_forest(effect ~ dose, doses), zforest_doubtful_text = conditionMessage)
#' @name zforest_data
NULL
