#' Devices, threads and memory
#'
#' A *device* is where zforest computes: the CPU, or one of the machine's NVIDIA GPUs. `zforest_devices()` lists them,
#' and says why any of them cannot be used. It opens each GPU to try it, which takes a fraction of a second.
#' `zforest_last_run()` tells you where the last call ran, how long it took and how much memory it used.
#' `zforest_release()` frees the memory that zforest keeps between calls.
#'
#' This page also describes the arguments, options and classes of error that all zforest's functions share.
#'
#' @section Shared arguments:
#' Results never depend on the device, the number of threads or the memory available. These arguments affect only the
#' time that a call takes, and what you see meanwhile.
#'
#' * `device` is `"auto"`, `"cpu"`, `"gpu"`, or a particular GPU such as `"gpu:1"`, counted from 0. The default is
#'   `"auto"`, unless you set `options(zforest.device = )`. With `"gpu"`, a call that cannot run on a GPU gives an
#'   error, and never falls back to the CPU.
#' * `threads` is the number of threads that compute on the CPU, or that copy data to and from a GPU. The default is
#'   this R process's share of the cores, unless you set `options(zforest.threads = )`.
#' * `progress` says whether work that takes over two seconds shows a progress bar.
#'
#' @section Sharing a machine:
#' The default number of threads is the smallest of those of the following that apply:
#'
#' * The cores that the process may use, by its CPU affinity and by the quota of its container or job (its cgroup).
#' * The environment variables `OMP_NUM_THREADS` and `OMP_THREAD_LIMIT`.
#' * Under `mpirun` or `srun`, the process's part of the job's cores.
#' * Inside a future, the option `mc.cores`, which the future package sets to 1 on its workers.
#' * Under `R CMD check`, 2.
#'
#' MPI processes, and the workers of future or of a socket cluster, take their machine's GPUs in turn.
#'
#' A forked process cannot use a GPU once its parent has done so. So in `parallel::mclapply()` after a GPU call,
#' `"auto"` uses the CPU and `"gpu"` gives an error.
#'
#' @section How "auto" chooses:
#' `"auto"` takes the device that it expects to finish first. It goes by the size of the job, the number of threads, and
#' the GPU's size, clock and speed in double precision.
#'
#' The first use of a GPU takes about a third of a second to start it, and sending a forest or a [ztree()] to it takes
#' time too. A call that would gain less than that runs on the CPU. But zforest adds up the time that such calls lose,
#' and once that equals the cost of starting, the next call goes to the GPU. So a loop of small calls moves to the GPU
#' after a while.
#'
#' If the GPU cannot run a job, for lack of memory or any other reason, the job starts again on the CPU.
#' `zforest_last_run()$reason` says why a call under `"auto"` ran on the CPU.
#'
#' @section Kinds of GPU:
#' zforest adapts to the limits of each card, and needs no settings for that. On a card without CUDA's memory pools,
#' such as a fraction of a virtual GPU, it keeps its own list of free memory. On a card that also drives a display, the
#' driver stops any computation that lasts a few seconds, so zforest cuts its work into steps of under a second.
#' [zforest_limits] lists the work that cannot be cut.
#'
#' If zforest was compiled for other cards than yours, the driver has to compile each GPU function when it is first
#' used. The first GPU call then tells you so, in a message of class `zforest_message` that gives the setting to install
#' with.
#'
#' @section Memory:
#' `options(zforest.gpu_memory = bytes)` caps the GPU memory that zforest uses, which is useful on a card that you
#' share. Most jobs that need more than is allowed, or than is free, are done in several pieces. [zforest_limits] lists
#' the exceptions.
#'
#' To make later calls quicker, zforest keeps up to 16 objects in a cache on each device: the search trees of [ztree()],
#' the tables of [gpu_data()], and forests. It drops them when it needs the room, and builds them again when they are
#' next used. Between calls it holds at most a third of a card's memory.
#'
#' @section Errors:
#' Every error that zforest signals has the class `zforest_error`, for use with [tryCatch()]. It also has one of these:
#'
#' * `zforest_input_error`: an argument or the data cannot be used.
#' * `zforest_device_error`: a GPU, or the link between MPI processes, cannot be used.
#' * `zforest_memory_error`: there is not enough memory, or the result would be too large.
#'
#' Every warning has the class `zforest_warning`. [zforest_data] and [zforest_cells] name some narrower classes.
#'
#' @return `zforest_devices()` returns a data frame with a row for each device. `device` is the value to give as that
#'   argument, `name` is the model, and `memory` is in bytes. `usable` says whether zforest can use it, and `reason`
#'   says why not, or is `NA`. If no GPU can be seen at all, a row for the device `"gpu"` gives the reason.
#'
#'   `zforest_last_run()` returns `NULL` before the first call, and afterwards a list:
#'   * `device`: where the call ran.
#'   * `seconds`: `upload` and `download` are the times of the copies to and from the GPU, including the time that R
#'     takes to make room for them. `compute` is the rest of the time in compiled code.
#'   * `peak_bytes`: the most GPU memory that was in use, or on the CPU the most memory in large working arrays. Both
#'     include the cache.
#'   * `reason`: why `"auto"` took the CPU, and otherwise `NA`.
#'   * `across`: further figures, only after a call with `across = "mpi"`. See [zforest_mpi].
#'
#'   `zforest_release()` returns `NULL`, invisibly.
#' @examples
#' zforest_devices()
#'
#' nearest <- zknn(quakes[c("long", "lat")], k = 5, lonlat = TRUE)
#' zforest_last_run()
#'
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
