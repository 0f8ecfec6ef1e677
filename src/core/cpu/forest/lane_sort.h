// A bitonic sort of eight columns at once. It has no branch that depends on the keys.
#pragma once

#include "cpu/forest/lanes.h"

#ifdef ZF_X86_SIMD

namespace zf::cpu::lane_sort {

inline constexpr uint32_t kBlock = 8;

ZF_TARGET_AVX2 inline void order(Words& low, Words& high) {
  const Words lowest = lower(low, high);
  high = higher(low, high);
  low = lowest;
}

// Three steps of a merge, in registers, on eight keys that lie `stride` apart.
ZF_TARGET_AVX2 inline void merge_block(Words* keys, size_t stride) {
  Words own[kBlock];
#pragma GCC unroll 8
  for (size_t index = 0; index < kBlock; ++index) own[index] = keys[index * stride];
#pragma GCC unroll 3
  for (size_t step = 0; step < 3; ++step) {
    const size_t apart = 4 >> step;
#pragma GCC unroll 8
    for (size_t index = 0; index < kBlock; ++index) {
      if ((index & apart) == 0) order(own[index], own[index + apart]);
    }
  }
#pragma GCC unroll 8
  for (size_t index = 0; index < kBlock; ++index) keys[index * stride] = own[index];
}

// The shortest network for eight keys.
ZF_TARGET_AVX2 inline void sort_block(Words* keys) {
  constexpr uint8_t kPairs[19][2] = {{0, 2}, {1, 3}, {4, 6}, {5, 7}, {0, 4}, {1, 5}, {2, 6}, {3, 7}, {0, 1}, {2, 3},
                                     {4, 5}, {6, 7}, {2, 4}, {3, 5}, {1, 4}, {3, 6}, {1, 2}, {3, 4}, {5, 6}};
  Words own[kBlock];
#pragma GCC unroll 8
  for (size_t index = 0; index < kBlock; ++index) own[index] = keys[index];
#pragma GCC unroll 19
  for (const auto& pair : kPairs) order(own[pair[0]], own[pair[1]]);
#pragma GCC unroll 8
  for (size_t index = 0; index < kBlock; ++index) keys[index] = own[index];
}

inline uint32_t power_below(uint32_t count) { return 1U << (bit_width(count - 1) - 1); }

// Counts are multiples of kBlock. The keys that would fill a power of two count as the highest, so they never move.
ZF_TARGET_AVX2 inline void merge(Words* keys, uint32_t count) {
  if (count == kBlock) return merge_block(keys, 1);
  const uint32_t half = power_below(count);
  if (count == 2 * half && count >= kBlock * kBlock) {
    const uint32_t part = count / kBlock;
    for (uint32_t index = 0; index < part; ++index) merge_block(keys + index, part);
    for (uint32_t first = 0; first < count; first += part) merge(keys + first, part);
    return;
  }
  for (uint32_t index = half; index < count; index += kBlock) {
#pragma GCC unroll 8
    for (Words* high = keys + index; high < keys + index + kBlock; ++high) order(*(high - half), *high);
  }
  merge(keys, half);
  merge(keys + half, count - half);
}

ZF_TARGET_AVX2 inline void sort(Words* keys, uint32_t count) {
  if (count == kBlock) return sort_block(keys);
  const uint32_t half = power_below(count);
  sort(keys, half);
  sort(keys + half, count - half);
  for (size_t first = 0; first < count - half; first += kBlock) {
#pragma GCC unroll 8
    for (size_t index = first; index < first + kBlock; ++index) order(keys[half - 1 - index], keys[half + index]);
  }
  merge(keys, half);
  merge(keys + half, count - half);
}

}  // namespace zf::cpu::lane_sort

#endif
