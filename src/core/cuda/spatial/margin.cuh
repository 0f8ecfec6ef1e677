// Rough squares: squared distances in single precision, and what they prove about the exact ones of spatial::Metric.
//
// Most cards do 32 or 64 times as many operations on floats as on doubles. So a search compares rough squares, and
// turns to the exact ones only where two rough ones lie within a margin of each other. The margin decides no result:
// where it is too wide to tell anything apart, the search is merely slower.
#pragma once

#include <cmath>

#include "cuda/runtime.cuh"

namespace zf::cuda {

constexpr float kRoughInfinity = std::numeric_limits<float>::infinity();

// The upper half of a double's bits without its sign. These sort as magnitudes do, though not strictly.
__device__ __forceinline__ uint32_t coarse_magnitude(double value) {
  return static_cast<uint32_t>(bit_cast<uint64_t>(value) >> 32) & 0x7FFFFFFFU;
}

// Turns doubles into floats, times a power of two that brings the lengths of a search into the range of floats.
// It works on the bits, because the conversion instruction is as slow as a card's doubles are.
class RoughScale {
 public:
  // A length whose coarse_magnitude() is `unit` becomes about 2^-30. That leaves room for squares of lengths 2^94 times
  // as long, and the margin hides those that are much shorter anyway.
  __device__ explicit RoughScale(uint32_t unit)
      : shift_(larger(-kMostShift, smaller(1023 - 30 - static_cast<int>(unit >> 20), kMostShift))) {}

  // For a search that has no length of its own: the unit is a billionth of `magnitude`, or of 1 if that is 0.
  __device__ static RoughScale below(uint32_t magnitude) {
    return RoughScale(larger(magnitude != 0 ? magnitude : coarse_magnitude(1), 30U << 20) - (30U << 20));
  }

  // Rounds towards 0, and stops at 2^126, whose square is infinite.
  __device__ float length(double value) const { return truncate(value, shift_); }

  __device__ float period(double value) const {
    return coarse_magnitude(value) == coarse_magnitude(kInfinity) ? kRoughInfinity : length(value);
  }

  // Infinite if it is too large. The negative squares that stand for "before all others" become 0.
  __device__ float square(double value) const { return 4 * fmaxf(truncate(value, 2 * shift_ - 2), 0); }

 private:
  // Within this, even in a square, 0 stays 0 and infinity stays out of range.
  static constexpr int kMostShift = 440;

  // The double's upper half is held to the exponents that a float can have. Its bits sort alike when they are read as
  // a float, whose comparisons ignore the sign for free.
  __device__ static float truncate(double value, int shift) {
    const auto lowest = static_cast<uint32_t>(1023 - 127 - shift) << 20;
    const auto bits = bit_cast<uint64_t>(value);
    const auto upper = bit_cast<float>(static_cast<uint32_t>(bits >> 32));
    const float held = fmaxf(fminf(fabsf(upper), bit_cast<float>(lowest + (253U << 20))), bit_cast<float>(lowest));
    const auto moved =
        static_cast<uint32_t>((uint64_t{bit_cast<uint32_t>(held)} << 32 | static_cast<uint32_t>(bits)) >> 29);
    return copysignf(bit_cast<float>(moved - (lowest << 3)), upper);
  }

  int shift_;
};

// Where a rough square can be trusted about an exact limit: under `inner` the exact square is surely less than the
// limit, and over `outer` surely greater.
struct alignas(8) Threshold {
  float inner;
  float outer;

  __device__ bool may_pass(float rough) const { return rough <= outer; }
  __device__ bool surely_passes(float rough) const { return rough < inner; }

  // What passes_exactly() would say, which is called only in doubt.
  template <class Test>
  __device__ __forceinline__ bool passes(float rough, Test passes_exactly) const {
    return may_pass(rough) && (surely_passes(rough) || passes_exactly());
  }
};

// How far apart two rough squares must be for the exact ones to be in the same order.
//
// The proof. Let u = 2^-23. A rough coordinate is an offset from an origin, subtracted in double and then truncated,
// so it is off by at most u of itself. The queries lie within R of that origin. On each axis the rough difference l
// from a query q to a point x, or to a box's corner, is then off by at most u (|x| + |q|) + u l / 2, which is at most
// 1.5 u l + 2 u |q|. Adding up the squares of n axes costs the length n u / 4 more, and the exact square's own rounding
// is 2^29 times smaller. For up to 8 axes, a rough length L is thus within 4 u L + 3 u R of the exact one, and a length
// over (1 + 9 u) L + 7 u R is surely the greater. Now square that, with (a + b)^2 <= (1 + e) a^2 + (1 + 1 / e) b^2 and
// e = 40 u: it is under (1 + 59 u) L^2 + 1.3 u R^2. The margin takes 64 u and 2 u, which covers its own rounding, and
// 2 u more for each axis. A floor of 2^-110 covers whatever underflows. Overflow gives an infinite square, which is
// surely greater than others and never surely less.
//
// The way round a periodic axis, the period less a difference, is off by up to 4 u of the period. With P the length of
// the vector of periods, 7 u R becomes 7 u (R + 4 P / 3), whose square is under 49 u^2 (9 R^2 + 2 P^2). Taking e a
// little under 2^-11 gives the wider margin below. That one is needed only from `wraps_from` on, a square that both the
// rough and the exact square of any way round exceed. Under it, the lesser of the two squares has the narrow error; and
// the greater either has it too, or is surely greater because it is past `wraps_from`.
//
// In a skewed cell a way round is a difference less a translation, which is rounded to a float. It too is off by up to
// 4 u of that, so the same holds with P the longest translation.
class Margin {
 public:
  // R^2 and P^2 are rough. In open space P is 0 and `wraps_from` infinite.
  __device__ Margin(int axes, float radius_square, float period_square, float wraps_from)
      : growth_(1 + 0x1p-17F + 0x1p-22F * static_cast<float>(axes)),
        slack_(fmaf(radius_square, 0x1p-22F, 0x1p-110F)),
        wrap_slack_(fmaf(period_square, 0x1p-28F, slack_)),
        wraps_from_(wraps_from) {}

  // For rough squares whose lowest bits, `values` different values of them, have been put to another use.
  __device__ Margin without_low_bits(uint32_t values) const {
    Margin wider = *this;
    wider.growth_ += 0x1p-21F * static_cast<float>(values);
    return wider;
  }

  __device__ float wraps_from() const { return wraps_from_; }

  // A rough square above this is surely greater than `rough`.
  __device__ float widen(float rough) const {
    const float direct = fmaf(rough, growth_, slack_);
    return direct < wraps_from_ ? direct : fmaf(rough, growth_ + kWrapGrowth, wrap_slack_);
  }

  // A rough square under this is surely less than `rough`.
  __device__ float narrow(float rough) const {
    const float finite = fminf(rough, 0x1p126F);
    return finite < wraps_from_ ? (finite - slack_) * (2 - growth_)
                                : (finite - wrap_slack_) * (2 - growth_ - kWrapGrowth);
  }

  __device__ Threshold around(float rough) const { return {narrow(rough), widen(rough)}; }

 private:
  static constexpr float kWrapGrowth = 0x1p-11F;

  float growth_;
  float slack_;
  float wrap_slack_;
  float wraps_from_;
};

// As spatial::Axis::shortest().
__device__ __forceinline__ float rough_image(float difference, float period) {
  return fminf(fabsf(difference), period - fabsf(difference));
}

// Rough squares are not negative, so their bits sort as they do.
__device__ __forceinline__ uint32_t rough_bits(float square) { return bit_cast<uint32_t>(square); }

}  // namespace zf::cuda
