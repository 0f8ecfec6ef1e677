# The library's numbers for devices: a GPU's own, or one of these.
device_codes <- c(cpu = -1L, auto = -2L, gpu = -3L)

device_code <- function(device) {
  if (!is.character(device) || length(device) != 1 || !grepl("^(auto|cpu|gpu(:[0-9]{1,4})?)$", device)) {
    abort_argument("device", "\"auto\", \"cpu\", \"gpu\" or a GPU such as \"gpu:1\"", device)
  }
  if (device %in% names(device_codes)) device_codes[[device]] else as.integer(substring(device, 5))
}

device_label <- function(code) {
  if (code >= 0) paste0("gpu:", code) else names(device_codes)[device_codes == code]
}

progress_state <- new.env(parent = emptyenv())

# A function that the library calls with the share of its work that is done. The bar appears after two seconds.
progress_reporter <- function() {
  started <- proc.time()[["elapsed"]]
  function(share) {
    if (proc.time()[["elapsed"]] - started < 2) {
      return()
    }
    if (is.null(progress_state$bar)) {
      progress_state$bar <- cli::cli_progress_bar(
        "zforest",
        total = 1000, auto_terminate = FALSE, .auto_close = FALSE, .envir = progress_state
      )
    }
    cli::cli_progress_update(set = floor(1000 * share), id = progress_state$bar, force = TRUE)
  }
}

close_progress <- function() {
  if (!is.null(progress_state$bar)) cli::cli_progress_done(progress_state$bar)
  progress_state$bar <- NULL
}

# The arguments that all functions share, checked, as the library takes them.
run_settings <- function(device = getOption("zforest.device", "auto"), threads = getOption("zforest.threads"),
                         progress = FALSE) {
  device <- device_code(device)
  list(
    device = device,
    gpu_turn = if (device %in% device_codes[c("auto", "gpu")]) default_gpu_turn() else 0L,
    threads = if (is.null(threads)) default_threads() else check_count(threads, "threads", max = 1024),
    gpu_memory = check_number(getOption("zforest.gpu_memory", Inf), "options(zforest.gpu_memory)", infinite = TRUE),
    progress = if (check_flag(progress, "progress")) progress_reporter()
  )
}
