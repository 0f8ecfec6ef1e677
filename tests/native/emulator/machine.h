// What a test can set and see of the emulated machine, through the environment.
#pragma once

#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace emulator {

// ZFOREST_EMULATOR_FAULT is no_driver, old_driver, stub_driver, no_card, other_card or full_card.
inline bool has_fault(std::string_view fault) {
  const char* setting = std::getenv("ZFOREST_EMULATOR_FAULT");
  return setting != nullptr && setting == fault;
}

// Appends the kernel's address within its library, as addr2line takes it, to the file ZFOREST_EMULATOR_LAUNCHES.
inline void log_launch(void* kernel) {
  static const char* const path = std::getenv("ZFOREST_EMULATOR_LAUNCHES");
  Dl_info library{};
  if (path == nullptr || dladdr(kernel, &library) == 0) return;
  const auto address = static_cast<char*>(kernel) - static_cast<char*>(library.dli_fbase);
  if (std::FILE* log = std::fopen(path, "a")) {
    (void)std::fprintf(log, "%tx\n", address);
    (void)std::fclose(log);
  }
}

}  // namespace emulator
