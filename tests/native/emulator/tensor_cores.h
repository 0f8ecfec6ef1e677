// The tensor cores' instruction mma.m16n8k8, with halves in and floats out.
//
// NVIDIA leaves its rounding open, so this one is as unkind to a screen as it may be: it rounds every sum down. It also
// refuses subnormal inputs, whose fate is open too.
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

inline float sum_rounded_down(float a, float b) {
  const double exact = double{a} + b;
  const auto nearest = static_cast<float>(exact);
  const int32_t step = nearest <= exact ? 0 : nearest > 0 ? -1 : 1;
  return from_word<float>(static_cast<uint32_t>(static_cast<uint32_t>(to_word(nearest)) + step));
}

inline void multiply_m16n8k8(float* sums, uint32_t upper_left, uint32_t lower_left, uint32_t right) {
  const Fragment own{sums, {upper_left, lower_left}, right};
  block.meet(~0U, to_word(&own), 0, [](Warp& warp, uint32_t lanes) {
    if (lanes != ~0U) fail("a tensor core needs a whole warp");
    float left[16][8];
    float other[8][8];
    for (int lane = 0; lane < 32; ++lane) {
      const Fragment& fragment = *from_word<const Fragment*>(warp.value[lane]);
      for (int place = 0; place < 2; ++place) {
        const int axis = lane % 4 * 2 + place;
        left[lane / 4][axis] = half_value(fragment.left[0], place);
        left[lane / 4 + 8][axis] = half_value(fragment.left[1], place);
        other[lane / 4][axis] = half_value(fragment.right, place);
      }
    }
    float totals[128];
    for (int at = 0; at < 128; ++at) totals[at] = from_word<const Fragment*>(warp.value[at / 4])->sums[at % 4];
    for (int axis = 0; axis < 8; ++axis) {
      for (int at = 0; at < 128; ++at) {
        const float product = left[at / 16 + at % 4 / 2 * 8][axis] * other[at / 4 % 4 * 2 + at % 2][axis];
        totals[at] = sum_rounded_down(totals[at], product);
      }
    }
    for (int at = 0; at < 128; ++at) from_word<const Fragment*>(warp.value[at / 4])->sums[at % 4] = totals[at];
  });
}

}  // namespace emulator
