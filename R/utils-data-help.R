#' How data is read
#'
#' This page says what zforest does with columns that are not plain numbers, such as dates, numbers with units, sf
#' points and text. The rules are the same for coordinates, predictors, responses, weights and values. A forest or a
#' [ztree()] remembers the class and unit of each column, and checks new data against them.
#'
#' @section Classes:
#' | Column | How it is read |
#' |---|---|
#' | Numbers, logical values and `integer64` | As they are. Whole numbers are exact up to 2^53. |
#' | `units` | As numbers, converted as described under "Units". |
#' | haven's labelled vectors | As their values, with SPSS's missing codes as `NA`. For categories, use `as_factor()`. |
#' | Dates, date-times and `difftime` | As days or seconds. They can be predictors, and new data must be of that kind. |
#' | lubridate's periods, durations and intervals | As seconds. |
#' | Factors and text | As categories, which are matched by their names. |
#' | sf's geometry | As the points of a spatial function. A forest leaves it out. |
#' | Any other class | Through its own `as.double()` and `is.na()`. If that fails, an error names the class. |
#'
#' A sparse matrix is made dense, if that fits in memory.
#'
#' The spatial functions do not keep the groups of a grouped tibble apart, and warn you of that. Use `by` to keep them
#' apart.
#'
#' @section Units:
#' If columns have units from the units package, new rows are converted to the units of the training data, and a query
#' to the units of the points. Coordinates that measure the same quantity, such as one in metres and one in kilometres,
#' are all converted to the unit of the first. If the new data has a unit and the old has none, or the other way round,
#' the numbers are taken as they are, with a warning.
#'
#' A length such as `radius` or `period` may have a unit too, provided that the unit of the coordinates is known from
#' their columns, their reference system or `lonlat`. Results are plain numbers, in the unit of the response or of the
#' points.
#'
#' @section sf, spatstat and terra:
#' The coordinates of sf points are X, Y and, if there is one, Z. If they are longitude and latitude, Z is ignored;
#' otherwise points with and without Z cannot be mixed. An empty or null geometry counts as a row with missing
#' coordinates. When a plain table is searched against sf points, its columns `x`, `y` and `z` are matched to sf's, in
#' upper or lower case and in any order. Longitude and latitude on a body other than the Earth are an error.
#'
#' spatstat's `ppp` and terra's `SpatVector` are read as sf points are. Their marks and attributes are not used as
#' coordinates. The unit of a `ppp`, with its multiplier, counts as the unit of its coordinates. A `SpatVector` with a
#' reference system needs sf to be installed.
#'
#' @section Text:
#' Text is compared by its bytes in UTF-8, and is sorted into levels as in the C locale, so that results do not depend
#' on your locale. zforest never guesses an encoding. If a Windows-1252 file was read as UTF-8, an accented name in it
#' matches itself, but not the same name read correctly. A number in new data matches the level that spells it, so `2`
#' matches `"2"`.
#'
#' One stray entry is enough to make `read.csv()` and its like return a whole column as text, and a forest would then
#' treat each number as a category. So a forest warns if it sees any of the following, and names the column, a value and
#' the remedy:
#' * Numbers that became text because of entries such as `"n/a"` or `"#DIV/0!"`, decimal commas, thousands separators or
#'   a row of units.
#' * Dates that are stored as text.
#' * Classes of the response that are blank, or that differ only in case or spaces.
#' * A new response, given for scoring or for more trees, in which no value is one of the forest's classes.
#'
#' These checks are rules of thumb, which are meant to leave postcodes, years and ordinary labels alone. Their warnings
#' have the class `zforest_doubtful_text`. Warnings about levels that were not seen in training have the class
#' `zforest_unseen_level`. To silence either kind, give its class to [suppressWarnings()] as `classes`.
#'
#' @section Changes in place by data.table:
#' data.table can sort or change any data frame in place, which also changes every object that shares a column with it.
#' To be safe from that, trees, clusterings, forests and [gpu_data()] copy the columns that they keep. A matrix of
#' several columns cannot be sorted that way, and is not copied.
#'
#' The danger remains in the other direction. After `table$group <- result$group`, the table shares that column with the
#' result, so sorting the table in place damages the result. Functions that need the result notice this, and give an
#' error. Above a million rows they check only a sample, which reveals a sort but can miss a change to a single value.
#' To avoid the problem, write `table$group <- predict(result)`, which gives a copy of the groups.
#'
#' @examples
#' doses <- data.frame(dose = c("0.5", "1.5", "n/a", "2.5", "4.0"), effect = 1:5)
#' tryCatch(gpu_forest(effect ~ dose, doses), zforest_doubtful_text = conditionMessage)
#' @name zforest_data
NULL
