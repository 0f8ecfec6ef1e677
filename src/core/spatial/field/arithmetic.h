// The arithmetic of fields, which rounds alike on every device.
//
// A `Real` is float or double. A `Pack` is one Real for each of 32 lanes: on a GPU the plain number that a thread
// holds, and on the CPU a few vectors. A pack has + - and *, and its own fused(), least() and guess_inverse_root().
#pragma once

#include <cmath>

#include "base/portable.h"

// A GPU keeps an array in registers only if its loops are unrolled. The CPU gains little, and would compile for long.
#ifdef __CUDA_ARCH__
#define ZF_UNROLL _Pragma("unroll")
#define ZF_UNROLL_PAIRS _Pragma("unroll 8")
#else
#define ZF_UNROLL
#define ZF_UNROLL_PAIRS
#endif

namespace zf::field {

template <class Real>
struct Precision;

template <>
struct Precision<float> {
  using Bits = uint32_t;
  static constexpr Bits kRootGuess = 0x5F200000;
  // The least squared distance whose inverse powers, summed over any number of charges, stay finite.
  static constexpr float kLeastSquare = 0x1p-72F;
  static constexpr int kOrder = 5;
};

template <>
struct Precision<double> {
  using Bits = uint64_t;
  static constexpr Bits kRootGuess = 0x5FE4000000000000;
  static constexpr double kLeastSquare = 0x1p-600;
  static constexpr int kOrder = 7;
};

template <class Real>
constexpr bool kIsSingle = sizeof(Real) == sizeof(float);

// a * b + c, rounded once. IEEE 754 defines the result, so it is the same everywhere if it is asked for by name.
ZF_HD float fused(float a, float b, float c) { return fmaf(a, b, c); }
ZF_HD double fused(double a, double b, double c) { return fma(a, b, c); }

ZF_HD float least(float a, float b) { return fminf(a, b); }
ZF_HD double least(double a, double b) { return fmin(a, b); }

// Halving a number's bits halves its exponent. The guess g for x has x g^2 between 3/4 and 27/32.
ZF_HD float guess_inverse_root(float x) {
  return bit_cast<float>(Precision<float>::kRootGuess - (bit_cast<uint32_t>(x) >> 1));
}
ZF_HD double guess_inverse_root(double x) {
  return bit_cast<double>(Precision<double>::kRootGuess - (bit_cast<uint64_t>(x) >> 1));
}

// 1 / sqrt(x), to 7e-7 in float and to the last bit or two in double. The processors' own instructions for this differ.
template <class Real, class Pack>
ZF_HD Pack inverse_root(const Pack& x) {
  const Pack guess = guess_inverse_root(x);
  const Pack excess = x * guess * guess;
  // The cubic that is nearest to 1 / sqrt(excess) over that range.
  Pack factor = fused(Pack(Real(-0.693642683)), excess, Pack(Real(2.32145222)));
  factor = fused(factor, excess, Pack(Real(-3.0812901)));
  const Pack root = guess * fused(factor, excess, Pack(Real(2.45248126)));
  if constexpr (kIsSingle<Real>) {
    return root;
  } else {
    // One step of Halley's method triples the digits.
    const Pack shortfall = fused(-(x * root), root, Pack(1.0));
    return fused(root * shortfall, fused(shortfall, Pack(0.375), Pack(0.5)), root);
  }
}

template <class Pack>
ZF_HD Pack softened_square(const Pack* offset, const Pack& softening_square) {
  return fused(offset[2], offset[2], fused(offset[1], offset[1], fused(offset[0], offset[0], softening_square)));
}

// ldexp(), which is slow, for any power.
ZF_HD double times_two_to(double value, int power) {
  const auto two_to = [](int exponent) { return bit_cast<double>(static_cast<uint64_t>(1023 + exponent) << 52); };
  if (power > -1023 && power < 1024) return value * two_to(power);
  power = larger(smaller(power, 3000), -3000);
  return value * two_to(power / 3) * two_to(power / 3) * two_to(power - power / 3 * 2);
}

// 1 / length, or 0 for a node of no size, whose offsets are all 0.
ZF_HD double inverse_or_zero(double length) { return length > 0 ? 1 / length : 0; }

}  // namespace zf::field
