// Arithmetic built from operations that IEEE 754 fixes, so that every backend gets the same bits.
#pragma once

#include "base/portable.h"

namespace zf::forest {

ZF_HD uint32_t high_product(uint32_t a, uint32_t b) { return static_cast<uint32_t>(uint64_t{a} * b >> 32); }

// 2^exponent, with the exponent held to the range of normal doubles.
ZF_HD double power_of_two(int exponent) {
  return bit_cast<double>(static_cast<uint64_t>(smaller(larger(exponent, -1022), 1023) + 1023) << 52);
}

// The least e with |value| < 2^e, but no less than -900, so that scaling by 2^(64 - e) is finite.
ZF_HD int exponent_above(double value) {
  return larger(static_cast<int>(bit_cast<uint64_t>(value) >> 52 & 0x7FF) - 1022, -900);
}

// An integer that sorts as the number does. -0 sorts as 0.
ZF_HD uint64_t sort_key(double value) { return ordered_bits(value + 0.0); }

ZF_HD uint32_t sort_key(float value) {
  const auto bits = bit_cast<uint32_t>(value + 0.0F);
  return bits >> 31 != 0 ? ~bits : bits | 1U << 31;
}

// The natural logarithm of a positive normal number, to about 1e-12.
ZF_HD double logarithm(double value) {
  // value = mantissa * 2^exponent with the mantissa in [sqrt(1/2), sqrt(2)).
  const auto bits = bit_cast<int64_t>(value);
  const int64_t exponent = (bits - 0x3FE6A09E667F3BCD) >> 52;
  const auto mantissa = bit_cast<double>(bits - exponent * (int64_t{1} << 52));
  const double z = (mantissa - 1) / (mantissa + 1);
  const double square = z * z;
  const double tail = 2.0 / 7 + square * (2.0 / 9 + square * (2.0 / 11 + square * (2.0 / 13)));
  const double series = 2 + square * (2.0 / 3 + square * (2.0 / 5 + square * tail));
  return static_cast<int32_t>(exponent) * 0.6931471805599453 + z * series;
}

}  // namespace zf::forest
