// Numbers with a double's digits and an exponent of their own, so that weights and their products neither overflow nor
// vanish. The functions are our own, so that both backends round alike. Every argument must be finite.
#pragma once

#include <cmath>

#include "base/portable.h"

namespace zf::spatial {

struct WideNumber {
  double digits = 0;  // 0, or of a magnitude from 1 to under 2.
  int32_t exponent = 0;

  // value * 2^exponent.
  ZF_HD static WideNumber of(double value, int32_t exponent = 0) {
    if (bit_cast<uint64_t>(value) << 1 == 0) return {};
    const bool is_subnormal = (bit_cast<uint64_t>(value) & kExponentBits) == 0;
    const auto bits = bit_cast<uint64_t>(is_subnormal ? value * 0x1p64 : value);
    const auto own_exponent = static_cast<int32_t>((bits & kExponentBits) >> 52) - (is_subnormal ? 1023 + 64 : 1023);
    return {bit_cast<double>((bits & ~kExponentBits) | uint64_t{1023} << 52), exponent + own_exponent};
  }

  // 2^power, which is taken to be 0 under 2^-(2^28). The power must be under 2^28, and may be minus infinity.
  ZF_HD static WideNumber exp2(double power) {
    if (power < -0x1p28) return {};
    const double whole = floor(power + 0.5);
    const double rest = (power - whole) * kLn2;
    double series = 1;
    for (int term = 13; term > 0; --term) series = 1 + series * rest * (1.0 / term);
    return of(series, static_cast<int32_t>(whole));
  }

  // Of a positive number, by the series of 2 artanh((x - 1) / (x + 1)).
  ZF_HD double log2() const {
    const bool halves = digits > 1.4142;
    const double near_one = halves ? digits / 2 : digits;
    const double ratio = (near_one - 1) / (near_one + 1);
    double series = 0;
    for (int power = 21; power > 0; power -= 2) series = 1.0 / power + series * (ratio * ratio);
    return (exponent + (halves ? 1 : 0)) + ratio * series * (2 / kLn2);
  }

  ZF_HD bool is_zero() const { return bit_cast<uint64_t>(digits) == 0; }
  ZF_HD WideNumber operator*(WideNumber other) const { return of(digits * other.digits, exponent + other.exponent); }
  // `other` is not 0.
  ZF_HD WideNumber operator/(WideNumber other) const { return of(digits / other.digits, exponent - other.exponent); }
  // Of a number that is not negative.
  ZF_HD WideNumber root() const { return of(sqrt(digits * (1 + (exponent & 1))), exponent >> 1); }

  // For numbers that are not negative.
  ZF_HD bool exceeds(WideNumber other) const {
    return is_zero() || other.is_zero() || exponent == other.exponent ? digits > other.digits
                                                                      : exponent > other.exponent;
  }

  // The nearest double, which may be 0 or infinite.
  ZF_HD double narrow() const {
    const int32_t held = larger(-2000, smaller(exponent, 2000));
    return digits * power_of_two(held / 2) * power_of_two(held - held / 2);
  }

  static constexpr double kLn2 = 0.693147180559945309417;

 private:
  static constexpr uint64_t kExponentBits = uint64_t{0x7FF} << 52;

  ZF_HD static double power_of_two(int32_t power) {
    return bit_cast<double>(static_cast<uint64_t>(1023 + power) << 52);
  }
};

}  // namespace zf::spatial
