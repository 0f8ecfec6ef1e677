#' @section Arguments that all functions share:
#' See [zforest_devices()] for `device`, `threads`, `progress`, the options and the classes of errors.
#' @useDynLib zforest, .registration = TRUE
#' @importFrom Rcpp evalCpp
#' @keywords internal
"_PACKAGE"

# The library stays loaded, because live objects hold finalizers that point into it.
.onUnload <- function(libpath) {
  cpp_release()
  cpp_stop_workers()
}
