# Runs the test files that match a pattern against the installed zforest, several at a time. Each has a process of its
# own, so a crash is one failure. The last line is "N passed, N failed".
#
#   Rscript tools/run-tests.R [PATTERN]
#
# ZFOREST_TEST_JOBS sets how many at a time.

Sys.setenv(NOT_CRAN = "true")
folder <- file.path("tests", "testthat")
files <- list.files(folder, "^test-.*[.]R$")
files <- files[grepl(c(commandArgs(TRUE), "")[1], files)]
if (length(files) == 0) stop("No test file matches.", call. = FALSE)
invisible(lapply(c("testthat", "zforest"), loadNamespace))

run_file <- function(file) {
  log <- tempfile()
  results <- as.data.frame(testthat::test_file(
    file.path(folder, file), testthat::CheckReporter$new(file = log),
    package = "zforest", load_package = "installed"
  ))
  failed <- results$failed > 0 | results$error | results$warning > 0
  skipped <- results$skipped & !failed
  expectations <- unlist(results$result, recursive = FALSE)
  messages <- function(class) vapply(Filter(function(e) inherits(e, class), expectations), conditionMessage, "")
  status <- sprintf(
    "%-36s %3d passed %3d skipped %3d failed %6.1f s", file, sum(!failed & !skipped), sum(skipped), sum(failed),
    sum(results$real)
  )
  writeLines(c(status, if (any(failed)) c(readLines(log), sprintf("Warning: %s", messages("expectation_warning")))))
  list(passed = sum(!failed & !skipped), failed = sum(failed), skips = messages("expectation_skip"))
}

jobs <- as.integer(Sys.getenv("ZFOREST_TEST_JOBS", min(8, zforest:::default_threads())))
outcomes <- suppressWarnings(parallel::mclapply(files, run_file, mc.cores = jobs, mc.preschedule = FALSE))
died <- !vapply(outcomes, is.list, NA)
writeLines(sprintf("%-36s did not finish: %s", files[died], vapply(outcomes[died], toString, "")))

total <- function(name) unlist(lapply(outcomes[!died], `[[`, name))
skips <- table(sub("^Reason: ", "", total("skips")))
writeLines(sprintf("Skipped %d: %s", skips, names(skips)))
failed <- sum(total("failed"), died)
cat(sum(total("passed")), " passed, ", failed, " failed\n", sep = "")
quit(status = if (failed > 0) 1 else 0)
