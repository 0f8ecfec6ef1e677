// What a GPU can do. Every launch takes its limits from here, and every estimate of time its speeds.
#pragma once

#include "base/portable.h"

namespace zf {

struct DeviceProfile {
  int multiprocessors;
  double clock_hertz;
  int doubles_per_cycle;  // The double-precision operations that one multiprocessor starts in a cycle.
  size_t shared_bytes_per_block;
  size_t l2_bytes;
  bool has_pools;
  bool has_watchdog;  // The card drives a display, and the driver ends any launch that lasts a few seconds.

  constexpr double cycles_per_second() const { return multiprocessors * clock_hertz; }

  // An instruction is that of a whole warp, 32 operations.
  constexpr double double_instructions_per_second() const { return cycles_per_second() * doubles_per_cycle / 32; }
};

// The H100, on which the constants of all estimates were measured.
constexpr DeviceProfile kReferenceCard{132, 1.98e9, 64, size_t{227} << 10, size_t{50} << 20, true, false};

}  // namespace zf
