// What a test can set and see of the emulated machine, through the environment.
#pragma once

#include <dlfcn.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string_view>

namespace emulator {

struct Card {
  std::string_view name;
  int capability;
  int multiprocessors;
  int clock_khz;
  int floats_per_double;
  int shared_kb;
  int l2_kb;
  bool has_pools;
  bool has_watchdog;
};

// The real cards' figures are from NVIDIA's data sheets and its programming guide. The two small ones have so few
// multiprocessors and so little cache that small inputs take the paths of large ones. "small" has the H100's other
// limits and its speed, and "tightest" the worst limit of each kind.
constexpr std::array<Card, 7> kCards = {{{"small", 90, 2, 130680000, 2, 227, 256, true, false},
                                         {"tightest", 75, 2, 1590000, 32, 64, 256, false, true},
                                         {"t4", 75, 40, 1590000, 32, 64, 4096, true, false},
                                         {"v100", 70, 80, 1530000, 2, 96, 6144, true, false},
                                         {"l4", 89, 58, 2040000, 64, 99, 49152, true, false},
                                         {"rtx5090", 120, 170, 2410000, 64, 99, 98304, true, true},
                                         {"no_pools", 86, 12, 1695000, 64, 99, 6144, false, false}}};

// The one that ZFOREST_EMULATOR_CARD names when the process first asks, by default the first.
inline const Card& card() {
  static const Card chosen = [] {
    const char* name = std::getenv("ZFOREST_EMULATOR_CARD");
    for (const Card& known : kCards) {
      if (name == nullptr || known.name == name) return known;
    }
    (void)std::fprintf(stderr, "CUDA emulator: there is no card %s\n", name);
    std::abort();
  }();
  return chosen;
}

// Each reading is later by 5 ms, so that even small kernels run past a deadline.
inline uint64_t clock_nanoseconds() {
  static uint64_t now = 0;
  return now += 5000000;
}

// ZFOREST_EMULATOR_FAULT is no_driver, old_driver, stub_driver, no_card, other_card, ptx_only, taken_card, full_card or
// failed_launch.
inline bool has_fault(std::string_view fault) {
  const char* setting = std::getenv("ZFOREST_EMULATOR_FAULT");
  return setting != nullptr && setting == fault;
}

// The file ZFOREST_EMULATOR_CONTEXT exists while this process has a context on the card.
inline bool has_context = false;
inline void set_context(bool is_open) {
  const char* path = std::getenv("ZFOREST_EMULATOR_CONTEXT");
  if (path != nullptr && is_open != has_context) {
    if (!is_open) (void)std::remove(path);
    if (std::FILE* mark = is_open ? std::fopen(path, "w") : nullptr) (void)std::fclose(mark);
  }
  has_context = is_open;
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
