# Without a time zone, loading lubridate asks the system for one, and warns where there is no answer.
withr::local_envvar(TZ = "UTC")

test_that("lag_features() goes by group and time, and keeps the rows' order", {
  data <- data.frame(id = c("b", "a", "a", "b", "a", "a"), t = c(2, 4, 1, 1, 3, 2), v = c(20, 4, 1, 10, 3, 2))
  expected <- cbind(data, v_lag1 = c(10, 3, NA, NA, 2, 1), v_mean2 = c(NA, 2.5, NA, NA, 1.5, NA))
  expect_identical(lag_features(data, "v", 1, 2, by = "id", order_by = "t"), expected)
  table <- data.table::as.data.table(data)
  expect_equal(lag_features(table, "v", 1, 2, by = "id", order_by = "t"), data.table::as.data.table(expected))
  expect_named(table, names(data))
  expect_named(lag_features(data[0, ], "v", 1, 2, by = "id", order_by = "t"), names(expected))
  expect_input_error(lag_features(data, "v", 0), "only the past")
  expect_input_error(lag_features(data, "v", 1, order_by = "t"), "same time")
  expect_input_error(lag_features(data, "w", 1), "no column `w`")
})

test_that("no lagged feature sees its own row, a later one or another group", {
  withr::local_seed(1)
  data <- data.frame(id = sample(c(1:3, NA), 200, TRUE), t = sample(200), v = rnorm(200))
  features <- function(data) lag_features(data, "v", c(1, 4), c(1, 7), by = "id", order_by = "t")[-(1:3)]
  expected <- features(data)
  for (row in sample(200, 25)) {
    hidden <- data$t >= data$t[row] | !data$id %in% data$id[row]
    expect_identical(features(transform(data, v = ifelse(hidden, Inf, v)))[row, ], expected[row, ])
  }
})

test_that("a grouped tibble gives dplyr's lags, and stays grouped", {
  skip_if_not_installed("dplyr")
  withr::local_seed(1)
  data <- dplyr::tibble(id = sample(c("a", "b", NA), 60, TRUE), site = sample(2, 60, TRUE), t = sample(60), v = 1:60)
  lagged <- function(...) dplyr::mutate(dplyr::group_by(data, ...), v_lag1 = dplyr::lag(v, order_by = t))
  grouped <- dplyr::group_by(data, id)
  found <- lag_features(grouped, "v", 1, order_by = "t")
  expect_identical(found, lagged(id))
  expect_identical(dplyr::validate_grouped_df(found, check_bounds = TRUE), found)
  expect_identical(lag_features(grouped, "v", 1, by = "id", order_by = "t"), found)
  expect_identical(lag_features(grouped, "v", 1, by = "site", order_by = "t"), dplyr::group_by(lagged(id, site), id))
  expect_identical(dplyr::group_vars(lag_features(grouped[0, ], "v", 1, 2)), "id")
  expect_identical(lag_features(dplyr::rowwise(data), "v", 1)$v_lag1, c(NA, 1:59))
})

test_that("sorting the input or the result in place leaves the other alone", {
  make <- function() data.frame(t = c(3, 1, 2), v = c(30, 10, 20), label = c("c", "a", "b"))
  for (convert in c(identity, data.table::as.data.table)) {
    data <- convert(make())
    found <- lag_features(data, "v", 1, 1, order_by = "t")
    data.table::setorderv(found, "t")
    expect_identical(as.data.frame(data), make())
    expect_identical(found$v_lag1, c(NA, 10, 20))
    found <- lag_features(data, "v", 1, 1, order_by = "t")
    data.table::setorderv(data, "t")
    expect_identical(as.data.frame(found), cbind(make(), v_lag1 = c(20, NA, 10), v_mean1 = c(20, NA, 10)))
  }
})

# The order in which lag_features() takes the rows of a table with these times.
order_taken <- function(times) {
  data <- data.frame(row = seq_along(times))
  data$t <- times
  before <- lag_features(data, "row", 1, order_by = "t")$row_lag1
  Reduce(function(row, step) match(row, before), seq_along(times), NA, accumulate = TRUE)[-1]
}

test_that("times of any class are put in order", {
  expect_identical(order_taken(as.POSIXlt(c("2020-10-01", "2019-12-31", "2020-09-01"), "UTC")), c(2L, 3L, 1L))
  expect_input_error(order_taken(as.POSIXlt(c("2020-10-01", NA), "UTC")), "no time in row 2")
  expect_input_error(order_taken(list(2, 1)), "`t` is of type list")
  for (package in c("bit64", "haven", "lubridate", "units")) skip_if_not_installed(package)
  expect_identical(order_taken(lubridate::hm(c("10:00", "5:05", "9:30"))), c(2L, 3L, 1L))
  expect_identical(order_taken(units::set_units(c(3, 1, 2), "s")), c(2L, 3L, 1L))
  expect_identical(order_taken(bit64::as.integer64("1600000000000000000") + c(3L, 1L, 2L)), c(2L, 3L, 1L))
  expect_identical(order_taken(bit64::as.integer64(c(3, -2, -1))), c(2L, 3L, 1L))
  expect_input_error(order_taken(haven::labelled_spss(c(1, -99), na_values = -99)), "no time in row 2")
})

test_that("text that does not sort as its dates or numbers do is refused", {
  dates <- list(
    c("9/1/2020", "10/1/2020"), c("12/31/2019", "01/01/2020"), c("31.01.2020", "01.02.2020"), c("12/31/99", "01/01/00"),
    c("2020-9-1", "2020-10-1"), c("2020-09-01 9:00", "2020-09-01 10:00"), c("9:30", "10:00"), c("2020-9", "2020-10"),
    c("1/1/2020 11:00 AM", "1/1/2020 01:00 PM"), c("2020-10-25T02:30:00+02:00", "2020-10-25T02:10:00+01:00"),
    c("2020-01-01T01:00", "2020-01-01 02:00"), c("31JAN2020", "01FEB2020"), c("March 1st, 2020", "April 1st, 2020"),
    c("Jan 2020", "Feb 2020"), c("Jan-20", "Feb-20"), c("Jan", "Feb"), c("Q4 2019", "Q1 2020"),
    c("2019-12-31", "1/1/2020"), c("Wed, 1 Jan 2020", "Thu, 2 Jan 2020"), c("12/2019", "01/2020")
  )
  numbers <- list(
    c("9", "10"), c("-2", "-1"), c("9.5", "10.5"), c("9,5", "10,5"), c("999.5", "1,000.5"), c("9%", "10%")
  )
  for (convert in c(identity, function(text) factor(text, sort(text, method = "radix")))) {
    for (text in dates) expect_input_error(order_taken(convert(text)), "`t` holds dates or times read as text")
    for (text in numbers) expect_input_error(order_taken(convert(text)), "`t` holds numbers read as text")
    expect_input_error(order_taken(convert(c("9", "10", "end"))), "sorts \"10\" before \"9\"")
    with_one_warning(order_taken(convert(c("01/02/2020", "02/01/2020"))), "might see the future")
    expect_input_error(order_taken(convert(c("2020-01-01", "", "2020-01-02"))), "no time in row 2")
    expect_input_error(order_taken(convert(c("1", "2", "n/a"))), "no time in row 3")
  }
  days <- format(as.Date("2015-01-01") + 0:1999, "%m/%d/%Y")
  expect_input_error(order_taken(days), "sorts \"01/01/2020\" before \"01/02/2015\"")
  expect_input_error(order_taken(ordered(c("9", "10"))), "numbers read as text")
  joined <- c(factor(c("9/1/2020", "10/1/2020")), factor("11/1/2020"))
  expect_input_error(order_taken(joined), "sorts \"10/1/2020\" before \"9/1/2020\"")
})

test_that("numbered labels that sort against their numbers warn", {
  numbered <- list(
    c("week9", "week10"), c("baseline", "visit 2", "Visit 12 "), c("2020-W9", "2020-W10"), c("6 months", "12 months"),
    c("", "T2", "T10"), paste0("step", 1:1500)
  )
  for (text in numbered) {
    with_one_warning(order_taken(text), "`t` holds numbered labels")
    with_one_warning(order_taken(factor(text)), "`t` holds numbered labels")
    expect_identical(order_taken(factor(rev(text), text)), rev(seq_along(text)))
  }
  with_one_warning(order_taken(c("week9", "week10")), "sorts \"week10\" before \"week9\"")
  apart <- data.frame(id = c(1, 1, 2, 2), t = c("week9", "week8", "week10", "week11"), v = 1:4)
  expect_identical(lag_features(apart, "v", 1, by = "id", order_by = "t")$v_lag1, c(2L, NA, NA, 3L))
})

test_that("text that sorts as it should, and labels, give the order", {
  in_order <- list(
    c("2019-12-31", "2020-09-01", "2020-10-01"), c("2020-01-01T09:00:00Z", "2020-01-01T10:00:00Z"),
    c("2020/09/01 09:00", "2020/09/01 10:00"), c("2020-09", "2020-10"), c("01/31/2020", "02/01/2020"),
    c("08", "09", "10"), c("1.10", "1.5"), c("2019 Q4", "2020 Q1"), c("after", "before"), c("week09", "week10"),
    c("", "a", "b"), c("Lund", "Malm\xf6"), c("marker", "mayor", "octave")
  )
  for (text in in_order) {
    expect_identical(order_taken(rev(text)), rev(seq_along(text)))
    expect_identical(order_taken(factor(rev(text), text)), rev(seq_along(text)))
  }
  for (levels in list(c("9/1/2020", "9/2/2020", "10/1/2020"), c("11", "12", "1"), c("Nov", "Dec", "Jan"))) {
    expect_identical(order_taken(factor(rev(levels), levels)), 3:1)
  }
  expect_identical(order_taken(factor(c("9", "8"), c("10", "8", "9", "n/a"))), 2:1)
  # Text need only be in order among the rows that it decides between.
  data <- data.frame(year = c(2020, 2019, 2020), day = c("01/14/2020", "12/31/2019", "01/13/2020"), v = 1:3)
  expect_identical(lag_features(data, "v", 1, order_by = c("year", "day"))$v_lag1, c(3L, NA, 2L))
  expect_identical(lag_features(data, "v", 1, by = "year", order_by = "day")$v_lag1, c(3L, NA, NA))
  expect_named(lag_features(data[0, ], "v", 1, order_by = "day"), c(names(data), "v_lag1"))
})

test_that("groups are told apart whatever their encoding or class", {
  lags_by <- function(id) lag_features(list2DF(list(id = id, v = seq_along(id))), "v", 1, by = "id")$v_lag1
  marked <- "Malm\u00f6"
  spellings <- c(marked, "Malm\xf6", iconv(marked, "UTF-8", "latin1"), "Malm\xf6", "Malm\xc3\xb6", "Malm\xe5")
  for (locale in c("C", if (l10n_info()[["UTF-8"]]) Sys.getlocale("LC_CTYPE"))) {
    withr::with_locale(c(LC_CTYPE = locale), {
      expect_identical(lags_by(spellings), c(NA, NA, 1L, 2L, 3L, NA))
      expect_identical(lags_by(factor(spellings, unique(spellings))), c(NA, NA, 1L, 2L, 3L, NA))
    })
  }
  for (package in c("bit64", "haven", "lubridate")) skip_if_not_installed(package)
  expect_identical(lags_by(bit64::as.integer64("9007199254740992") + c(0L, 1L, 0L)), c(NA, NA, 1L))
  expect_identical(lags_by(lubridate::hm(c("1:00", "2:00", "1:00"))), c(NA, NA, 1L))
  expect_identical(lags_by(haven::labelled_spss(c(-98, -99, -98), na_range = c(-99, -90))), c(NA, NA, 1L))
})

test_that("values are read by their class, whether or not its package is loaded", {
  for (package in c("bit64", "haven", "lubridate", "units")) skip_if_not_installed(package)
  data <- list2DF(list(
    coded = haven::labelled_spss(c(2, 4, -99, 6), na_values = -99), long = bit64::as.integer64(c(2, 4, NA, 6)),
    length = units::set_units(c(2, 4, NA, 6), "km"), period = lubridate::minutes(c(2, 4, NA, 6))
  ))
  found <- lag_features(data, names(data), 1, 2)
  means <- c(NA, NA, 3, NA)
  expect_identical(found$coded_mean2, means)
  expect_identical(found$long_mean2, means)
  expect_identical(found$length_mean2, units::set_units(means, "km"))
  expect_identical(found$period_mean2, 60 * means)
  for (name in names(data)) {
    lagged <- found[[paste0(name, "_lag1")]]
    expect_identical(lagged[-1], data[[name]][-4])
    expect_identical(is.na(lagged), c(TRUE, FALSE, FALSE, TRUE))
  }
  fresh <- in_new_process(given = list(data = data[1:3]), lag_features(data, names(data), 1, 2))
  expect_identical(fresh$coded_lag1, c(NA, 2, 4, NA))
  expect_identical(fresh$long_lag1, c(NA, 2, 4, NA))
  expect_identical(fresh$length_lag1, found$length_lag1)
  expect_identical(fresh$long_mean2, means)
  expect_input_error(lag_features(data.frame(v = c("1,5", "2,5")), "v", windows = 1), "decimal commas")
})

trailing_means <- function(v, window) lag_features(data.frame(v = v), "v", windows = window)[[2]]

test_that("windows of every length give the mean of their own values alone", {
  withr::local_seed(1)
  v <- rnorm(4000, 5)
  v[c(200, 700, 1200, 1700, 2200, 2230, 2700, 3200:3203)] <- c(1e300, Inf, NA, NaN, Inf, -Inf, -1e18, rep(1.5e308, 4))
  for (window in c(1, 2, 100, 101, 250, 333, 3999, 4000, 2^31 - 1)) {
    expected <- vapply(seq_along(v), function(i) if (i > window) 8 * mean(v[i - seq_len(window)] / 8) else NA, 0)
    found <- trailing_means(v, window)
    finite <- is.finite(expected)
    expect_equal(found[!finite], expected[!finite])
    expect_lt(max(abs(found / expected - 1)[finite], 0), 1e-15)
  }
})

test_that("long series and long windows lose no digits", {
  withr::local_seed(1)
  whole <- as.double(sample(1e6, 1e5, TRUE))
  for (window in c(8, 101, 1e4)) {
    sums <- diff(c(0, cumsum(whole)), lag = window)
    expect_identical(trailing_means(whole, window), c(rep(NA, window), utils::head(sums, -1) / window))
  }
  v <- rnorm(1e5)
  expect_identical(trailing_means(v, 30)[-1], data.table::frollmean(v, 30, algo = "exact")[-1e5])
  expect_identical(unique(trailing_means(rep(0.1, 2000), 365)), c(NA, 0.1))
  expect_identical(unique(trailing_means(rep(c(1e17, 1, -1e17, 1), 500), 200)), c(NA, 0.5))
})

test_that("a long window stays within its group", {
  withr::local_seed(1)
  data <- data.frame(id = sample(3, 1500, TRUE), v = rnorm(1500))
  expected <- stats::ave(data$v, data$id, FUN = function(v) trailing_means(v, 150))
  expect_identical(lag_features(data, "v", windows = 150, by = "id")$v_mean150, expected)
})
