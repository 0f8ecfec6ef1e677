# What to expect of other cards. Their doubles are 32 or 64 times slower than their floats, so the instructions in
# double precision that a call takes on this card give a time that it cannot beat on those.

# Millions of warp instructions in double precision, over all the kernels of `call`, in a new process under ncu.
count_doubles <- function(call, given) {
  log <- tempfile()
  on.exit(unlink(log))
  ncu <- c(
    "ncu", "--target-processes=all", "--clock-control=none", "--metrics=smsp__inst_executed_pipe_fp64.sum", "--csv",
    "--log-file", log
  )
  in_new_process(call = call, given = given, under = ncu, {
    options(zforest.device = "gpu")
    eval(call, given)
    NULL
  })
  kernels <- utils::read.csv(text = grep("^==", readLines(log), value = TRUE, invert = TRUE))
  sum(as.numeric(gsub(",", "", kernels$Metric.Value))) / 1e6
}

bench_part("cards-doubles", "instructions in double precision; needs a GPU and ncu", function() {
  if (!has_gpu() || !nzchar(Sys.which("ncu"))) {
    return()
  }
  measure <- function(workload, call, ...) {
    given <- list(...)
    call <- substitute(call)
    before <- options(zforest.device = "gpu")
    on.exit(options(before))
    timing <- time_zforest(function() eval(call, given), repeats = 3)
    record(workload = workload, compute_ms = timing$compute_ms, million_doubles = count_doubles(call, given))
  }
  haloes <- halo_input(1e7)
  measure("kNN, 10^7 uniform, k = 16", zknn(x, 16, self = TRUE), x = uniform_input(1e7))
  measure("FoF, 10^7 haloes", zfof(x, b = 0.2, period = 1), x = haloes)
  measure("zmst, 10^7 haloes", zmst(x, period = 1), x = haloes)
  measure("kNN, 10^5 uniform in 50-D, k = 15", zknn(x, 15), x = uniform_input(1e5, 50))
  covtype <- real_task("covtype_binary")
  for (criterion in if (!is.null(covtype)) c("gini", "entropy", "balanced_gini")) {
    measure(
      paste("covtype_binary, 500 trees,", criterion), gpu_forest(lodgepole ~ ., data, criterion = criterion, seed = 1),
      data = covtype$train, criterion = criterion
    )
  }
  if (!is.null(covtype)) {
    fit <- grow_task(covtype, trees = 10)
    explain <- function(name, rows, pairs) {
      measure(name, forest_shap(fit, rows, pairs), fit = fit, rows = covtype$test[seq_len(rows), ], pairs = pairs)
    }
    explain("SHAP, covtype_binary, 10 trees, 10,000 rows", 10000, FALSE)
    explain("The same with interactions, 500 rows", 500, TRUE)
  }
  friedman <- friedman_task(1e6)$train
  friedman$y <- abs(friedman$y)
  for (criterion in c("mse", "poisson")) {
    measure(
      paste("Friedman, 100 trees,", criterion), gpu_forest(y ~ ., data, trees = 100, criterion = criterion, seed = 1),
      data = friedman, criterion = criterion
    )
  }
})
