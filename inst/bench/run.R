# Times the installed zforest beside the peers that are installed, and checks the results.
#
#   Rscript inst/bench/run.R DATA OUT [PART ...]
#
# DATA is the folder of real tables; rows that need a missing table are left out. Each part prints its table and writes
# OUT/PART.csv, and OUT/hardware.csv says where. A PART may have wildcards, as in 'points-*'; none means all.
# ZFOREST_BENCH_SCALE=0.01 shrinks the generated inputs, for a trial run.

bench_folder <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
bench_folder <- normalizePath(gsub("~+~", " ", bench_folder, fixed = TRUE))
arguments <- commandArgs(trailingOnly = TRUE)

library(zforest)
for (file in union("helpers.R", setdiff(list.files(bench_folder, "[.]R$"), "run.R"))) {
  source(file.path(bench_folder, file))
}

patterns <- if (length(arguments) > 2) arguments[-(1:2)] else "*"
chosen <- lapply(patterns, function(pattern) grep(utils::glob2rx(pattern), names(bench$parts), value = TRUE))
if (length(arguments) < 2 || any(lengths(chosen) == 0)) {
  message("Usage: Rscript run.R DATA OUT [PART ...], where the parts are:")
  message(paste0("  ", format(names(bench$parts)), "  ", vapply(bench$parts, `[[`, "", "about"), collapse = "\n"))
  quit(status = 2)
}

bench$data <- arguments[1]
bench$out <- arguments[2]
dir.create(bench$out, showWarnings = FALSE, recursive = TRUE)
options(width = 200, warn = 1)
record_hardware()
# A slow call is timed only once, and must not pay for the start of CUDA.
if (has_gpu()) invisible(zknn(1:2, device = "gpu"))
finished <- vapply(unique(unlist(chosen)), run_part, NA)
quit(status = if (all(finished)) 0 else 1)
