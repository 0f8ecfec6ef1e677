# Runs the test files that match a pattern against the installed zforest, several at a time. Each has a process of its
# own, so a crash is one failure. Failures are reported at the end, and the last line is "N passed, N failed".
#
#   Rscript tools/run-tests.R [PATTERN]
#
# ZFOREST_TEST_JOBS sets how many at a time.

Sys.setenv(NOT_CRAN = "true")
folder <- file.path("tests", "testthat")
# The slowest files come late in the alphabet, and should start early so that no core waits for them at the end.
files <- rev(list.files(folder, "^test-.*[.]R$"))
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
  writeLines(sprintf(
    "%-36s %3d passed %3d skipped %3d failed %6.1f s", file, sum(!failed & !skipped), sum(skipped), sum(failed),
    sum(results$real)
  ))
  list(
    passed = sum(!failed & !skipped), failed = sprintf("FAILED %s: %s", file, results$test[failed]),
    skips = messages("expectation_skip"), report = if (any(failed)) readLines(log)
  )
}

jobs <- as.integer(Sys.getenv("ZFOREST_TEST_JOBS", min(8, zforest:::default_threads())))
# MPI ranks yield their core while they wait, so beside a busy test each message takes a whole time slice. Their files
# therefore come after the others. mclapply() would run a lone first file in this process, which then cannot fork CUDA.
comes_later <- grepl("mpi", files) & sum(!grepl("mpi", files)) > 1
outcomes <- unsplit(f = comes_later, lapply(split(files, comes_later), function(files) {
  suppressWarnings(parallel::mclapply(files, run_file, mc.cores = jobs, mc.preschedule = FALSE))
}))
died <- !vapply(outcomes, is.list, NA)

total <- function(name) unlist(lapply(outcomes[!died], `[[`, name))
skips <- table(sub("^Reason: ", "", total("skips")))
writeLines(sprintf("Skipped %d: %s", skips, names(skips)))
failed <- c(total("failed"), sprintf("FAILED %s did not finish: %s", files[died], vapply(outcomes[died], toString, "")))
writeLines(c(total("report"), failed))
cat(sum(total("passed")), " passed, ", length(failed), " failed\n", sep = "")
quit(status = if (length(failed) > 0) 1 else 0)
