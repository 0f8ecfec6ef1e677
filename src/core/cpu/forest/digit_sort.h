// One stable pass of a radix sort, for callers that know how few bits their keys have.
#pragma once

#include <algorithm>
#include <array>

#include "base/portable.h"

namespace zf::cpu {

inline constexpr int kMaxDigitBits = 11;

// Moves `from` to `to` in the order of digit(item), which has `bits` bits.
template <class Item, class Digit>
void sort_by_digit(const Item* from, Item* to, uint32_t count, int bits, Digit digit) {
  std::array<uint32_t, 1 << kMaxDigitBits> next;
  const uint32_t digits = 1U << bits;
  std::fill_n(next.begin(), digits, 0);
  for (uint32_t index = 0; index < count; ++index) ++next[digit(from[index])];
  uint32_t before = 0;
  for (uint32_t value = 0; value < digits; ++value) {
    const uint32_t size = next[value];
    next[value] = before;
    before += size;
  }
  for (uint32_t index = 0; index < count; ++index) to[next[digit(from[index])]++] = from[index];
}

}  // namespace zf::cpu
