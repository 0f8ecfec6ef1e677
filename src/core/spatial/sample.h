// Picks rows for a sample without random numbers, on either backend.
#pragma once

#include "base/portable.h"

namespace zf::spatial {

// Cuts `count` rows into `size` equal stretches, and picks one from stretch `at`, at a place that no pattern in the
// rows is likely to follow.
ZF_HD size_t sampled_row(size_t at, size_t size, size_t count) {
  const size_t first = at * count / size;
  const size_t length = larger<size_t>((at + 1) * count / size - first, 1);
  return first + (at * 0x9E3779B97F4A7C15ULL >> 32) % length;
}

}  // namespace zf::spatial
