# zfield() on a Plummer sphere: its time at each tolerance, its error against summing every pair, and jz-fmm.

field_softening <- 0.001

# The exact field at some rows. With softening a point adds nothing to its own field, so they can be queries.
field_sample <- function(x) {
  set.seed(2)
  rows <- sample.int(nrow(x), min(nrow(x), if (has_gpu()) 20000 else 500))
  list(rows = rows, field = zfield(x, 1, x[rows, ], softening = field_softening, tolerance = 0)$field)
}

time_field <- function(x, exact, tolerance, devices) {
  error_of <- function(found) sqrt(sum((found$field[exact$rows, ] - exact$field)^2) / sum(exact$field^2))
  job <- list(
    n = nrow(x),
    call = function(...) zfield(x, 1, softening = field_softening, tolerance = tolerance, ...),
    check = function(found) error_of(found) <= tolerance
  )
  run_job(
    job,
    workload = paste("Plummer, tolerance", format(tolerance)), devices = devices,
    extra = function(timing, device) list(error = error_of(timing$value))
  )
}

# Each setting is "bits,order,angle", and is compiled for some seconds.
time_jzfmm <- function(x, exact, settings) {
  files <- c(as_raw_file(x), as_raw_file(cbind(exact$rows, exact$field)))
  on.exit(unlink(files))
  printed <- suppressWarnings(run_python("field_peer.py", files, field_softening, settings, timeout = 300))
  for (setting in settings) {
    line <- printed[startsWith(printed, paste("result", setting, ""))]
    values <- if (length(line) == 1) as.numeric(strsplit(line, " ")[[1]][3:5]) else rep(NA_real_, 3)
    record(
      workload = paste("Plummer, bits, order and angle", setting), n = nrow(x), tool = "jz-fmm", device = "gpu",
      ms = values[1], compute_ms = values[2], error = values[3]
    )
  }
}

bench_part("points-field", "zfield() on 10^6 points of a Plummer sphere, on both devices", function() {
  x <- plummer_points(scaled(1e6, least = 5000))
  exact <- field_sample(x)
  for (tolerance in 10^-(2:6)) time_field(x, exact, tolerance, bench_devices())
})

bench_part("points-field-large", "zfield() on 10^7 points on the GPU, beside jz-fmm if that is installed", function() {
  if (!has_gpu()) {
    return(message("This part needs a GPU: left out."))
  }
  x <- plummer_points(scaled(1e7, least = 5000))
  exact <- field_sample(x)
  for (tolerance in c(1e-3, 3e-4, 1e-4, 8e-5, 3e-5, 1e-6)) time_field(x, exact, tolerance, "gpu")
  if (has_python_module("jzfmm")) time_jzfmm(x, exact, c("32,5,0.8", "32,5,0.6", "32,5,0.5"))
})
