gpu_row <- zforest_devices()[2, ]

# The emulator is a thousand times slower than a card, so large cases shrink or skip on it.
gpu_is_emulated <- function() identical(gpu_row$name, "CUDA emulator")

skip_without_gpu <- function() skip_if_not(gpu_row$usable, paste("needs a GPU:", gpu_row$reason))

# One test per backend, with `device` in scope and as the default device.
test_on_devices <- function(description, code) {
  code <- substitute(code)
  caller <- parent.frame()
  for (device in c("cpu", "gpu")) {
    test <- bquote(test_that(.(paste0(description, " (", device, ")")), {
      device <- .(device)
      if (device == "gpu") skip_without_gpu()
      withr::local_options(zforest.device = device)
      .(code)
    }))
    eval(test, caller)
  }
}
