// The tensor cores' instruction mma.m16n8k8, with halves in and floats out.
//
// NVIDIA leaves its rounding open, so this one is unkind to a screen: for each of the eight additions, it takes off a
// last place of all that is added. It also refuses subnormal inputs, whose fate is open too.
#pragma once

#include "intrinsics.h"

namespace emulator {

// What one lane brings to the instruction. Each word is two axes of one point.
struct Fragment {
  float* sums;
  uint32_t left[2];
  uint32_t right;
};

inline float half_value(uint32_t word, int place) {
  const uint32_t bits = word >> 16 * place & 0xFFFFU;
  const uint32_t exponent = bits >> 10 & 31;
  if (bits == 0) return 0;
  if (exponent == 0 || exponent == 31) fail("a tensor core was given a subnormal or no number");
  return from_word<float>((bits >> 15) << 31 | (exponent + 112) << 23 | (bits & 1023) << 13);
}

inline void multiply_m16n8k8(float* sums, uint32_t upper_left, uint32_t lower_left, uint32_t right) {
  const Fragment own{sums, {upper_left, lower_left}, right};
  block.meet(~0U, to_word(&own), 0, [](Warp& warp, uint32_t lanes) {
    if (lanes != ~0U) fail("a tensor core needs a whole warp");
    using Four = float __attribute__((vector_size(16)));
    const auto fragment = [&](int lane) -> const Fragment& { return *from_word<const Fragment*>(warp.value[lane]); };
    const auto magnitude = [](Four values) { return values < 0 ? -values : values; };
    // By axis, the factors of the four sums of a lane: those of its left points, and those of its right ones.
    Four left[8][8];
    Four other[4][8] = {};
    for (int axis = 0; axis < 8; ++axis) {
      for (int point = 0; point < 8; ++point) {
        const Fragment& holder = fragment(4 * point + axis / 2);
        const float upper = half_value(holder.left[0], axis % 2);
        const float lower = half_value(holder.left[1], axis % 2);
        left[point][axis] = Four{upper, upper, lower, lower};
        other[point / 2][axis][point % 2] = other[point / 2][axis][2 + point % 2] = half_value(holder.right, axis % 2);
      }
    }
    for (int lane = 0; lane < 32; ++lane) {
      Four total;
      std::memcpy(&total, fragment(lane).sums, sizeof(total));
      Four all = magnitude(total);
      for (int axis = 0; axis < 8; ++axis) {
        const Four product = left[lane / 4][axis] * other[lane % 4][axis];
        total += product;
        all += magnitude(product);
      }
      total -= all * (8 * 0x1p-23F);
      std::memcpy(fragment(lane).sums, &total, sizeof(total));
    }
  });
}

}  // namespace emulator
