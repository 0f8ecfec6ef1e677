#' Devices, threads and memory
#'
#' `zforest_devices()` lists the CPU and each GPU, and says why one cannot be used. `zforest_last_run()` says where the
#' last call ran and what it took. `zforest_release()` frees the memory that zforest keeps between calls.
#'
#' @section Shared arguments:
#' Results never depend on the device, the number of threads or the memory available.
#'
#' * `device`: `"auto"`, `"cpu"`, `"gpu"`, or a GPU by its number from 0, such as `"gpu:1"`. The default is the option
#'   `zforest.device`, or `"auto"`, which is described below. `"gpu"` never falls back to the CPU.
#' * `threads`: how many threads compute on the CPU, or copy to and from the GPU. The default is the option
#'   `zforest.threads`, or else the process's share of the cores. That is those it may use by its affinity and cgroup
#'   quota, and at most `OMP_NUM_THREADS`, `OMP_THREAD_LIMIT`, its part of the job's cores under `mpirun` or `srun`, and
#'   2 under `R CMD check`. Inside a future it is also at most the option `mc.cores`, which future sets to 1 on its
#'   workers. Ranks, and the workers of future or of a socket cluster, take their machine's GPUs in turn.
#' * `progress`: whether work of over two seconds shows a progress bar.
#'
#' CUDA does not survive a fork. In `parallel::mclapply()` after a GPU call, `"auto"` means the CPU and `"gpu"` fails.
#'
#' @section How "auto" chooses:
#' It takes the device that it expects to finish first, going by the size of the job, the number of threads, and the
#' card's multiprocessors, clock and speed in double precision.
#'
#' Starting CUDA takes a third of a second, and sending a forest or a [ztree()] to the card takes time too. A call that
#' would gain less than that runs on the CPU, but the time that such calls lose is added up. Once it equals the cost,
#' the next call goes to the GPU. So a loop moves there after its first few turns.
#'
#' A job that the GPU cannot run, for lack of memory or any other reason, starts again on the CPU.
#' `zforest_last_run()$reason` says why a call under `"auto"` ran there.
#'
#' @section Cards:
#' Every launch takes its limits from the card. On one without memory pools, such as a fraction of a virtual GPU,
#' zforest keeps a list of free blocks instead. On one that drives a display, whose driver ends long launches, the work
#' is cut into launches of under a second: see [zforest_limits] for what cannot be cut.
#'
#' If zforest was built without machine code for the card, the driver compiles each function at its first use. The first
#' GPU call then says so in a message of class `zforest_message`, with the setting that avoids it.
#'
#' `zforest_devices()` opens each card to try it, which takes a fraction of a second, and closes it again.
#'
#' @section Memory:
#' `options(zforest.gpu_memory = bytes)` caps the GPU memory in use. Built trees, encoded tables and models are cached
#' on their device, at most 16 of them, and are evicted and rebuilt as needed. Between calls zforest holds at most a
#' third of a card.
#'
#' @section Errors:
#' Every error has class `zforest_error`, and one of `zforest_input_error`, `zforest_device_error` and
#' `zforest_memory_error`. Every warning has class `zforest_warning`: see [zforest_data].
#'
#' @return `zforest_devices()`: a data frame with the columns `device`, `name`, `memory` (bytes), `usable` and `reason`
#'   (`NA` for a usable device). Where no GPU can be seen, one row named `"gpu"` gives the reason.
#'
#'   `zforest_last_run()`: `NULL` before the first call, and then a list of `device`, `seconds`, `peak_bytes` and
#'   `reason`. Of the seconds, `upload` and `download` are the copies to and from the GPU, with any room that R makes
#'   for them on the way, and `compute` is the rest of the time in the library. `peak_bytes` is the most GPU memory in
#'   use, or on the CPU the most in large working arrays, cached objects included. `reason` is why `"auto"` took the
#'   CPU, and otherwise `NA`. A call across MPI ranks adds `across`: see [zforest_mpi].
#'
#'   `zforest_release()`: `NULL`, invisibly.
#' @examples
#' zforest_devices()
#' zforest_last_run()
#' zforest_release()
#' @export
zforest_devices <- function() {
  cpu <- list(device = device_codes[["cpu"]], name = cpu_name(), memory = cpp_host_memory(), problem = "")
  rows <- lapply(c(list(cpu), native(cpp_gpus())), function(found) {
    seen <- nzchar(found$name)
    data.frame(
      device = device_label(found$device),
      name = if (seen) found$name else NA_character_,
      memory = if (seen) found$memory else NA_real_,
      usable = !nzchar(found$problem),
      reason = if (nzchar(found$problem)) found$problem else NA_character_
    )
  })
  do.call(rbind, rows)
}

cpu_name <- function() {
  lines <- if (file.exists("/proc/cpuinfo")) readLines("/proc/cpuinfo", n = 30)
  model <- sub("^[^:]*: *", "", grep("^model name", lines, value = TRUE))
  paste0(c(model, R.version$arch)[[1]], ", ", cpp_usable_cores(), " cores")
}

#' @rdname zforest_devices
#' @export
zforest_last_run <- function() {
  run <- cpp_last_run()
  if (run$device == device_codes[["auto"]]) {
    return(NULL)
  }
  run$device <- device_label(run$device)
  names(run$seconds) <- c("upload", "compute", "download")
  if (length(run$across) == 0L) run$across <- NULL
  if (!nzchar(run$reason)) run$reason <- NA_character_
  run
}

#' @rdname zforest_devices
#' @export
zforest_release <- function() {
  invisible(native(cpp_release()))
}
