// What code shared by both backends needs to compile, and round alike, on the host and on the device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>

#ifdef __CUDACC__
#define ZF_HD __host__ __device__ __forceinline__
#define ZF_LAMBDA __host__ __device__
#else
#define ZF_HD inline
#define ZF_LAMBDA
#endif

namespace zf {

using std::int32_t;
using std::int64_t;
using std::size_t;
using std::uint16_t;
using std::uint32_t;
using std::uint64_t;
using std::uint8_t;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kGreatestDouble = std::numeric_limits<double>::max();

// R's NA_integer_, and the bits of NA_real_.
constexpr int32_t kMissingInteger = std::numeric_limits<int32_t>::min();
constexpr uint64_t kMissingRealBits = 0x7FF00000000007A2ULL;

template <class To, class From>
ZF_HD To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <class T>
ZF_HD constexpr T smaller(T a, T b) {
  return b < a ? b : a;
}

template <class T>
ZF_HD constexpr T larger(T a, T b) {
  return a < b ? b : a;
}

template <class T, class U>
ZF_HD constexpr T divide_up(T count, U size) {
  return (count + static_cast<T>(size) - 1) / static_cast<T>(size);
}

// How many bits `value` takes to write: 0 for 0.
ZF_HD int bit_width(uint64_t value) {
#ifdef __CUDA_ARCH__
  return 64 - __clzll(static_cast<int64_t>(value));
#else
  return value == 0 ? 0 : 64 - __builtin_clzll(value);
#endif
}

ZF_HD int count_bits(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __popc(bits);
#else
  return __builtin_popcount(bits);
#endif
}

// The place of the lowest set bit; `bits` is not 0.
ZF_HD int lowest_bit(uint32_t bits) {
#ifdef __CUDA_ARCH__
  return __ffs(static_cast<int>(bits)) - 1;
#else
  return __builtin_ctz(bits);
#endif
}

// A mask of the lowest `count` bits, for a count of 0 to 32 or more.
ZF_HD uint32_t low_bits(uint32_t count) { return count >= 32 ? ~0U : (1U << count) - 1; }

// A power of two that brings a positive number near 1, so that its square neither overflows nor vanishes.
ZF_HD double scale_for(double extent) {
  const uint64_t exponent = smaller<uint64_t>(larger<uint64_t>(bit_cast<uint64_t>(extent) >> 52, 1), 2045);
  return bit_cast<double>((2046 - exponent) << 52);
}

// An integer that sorts as the double does, with -0 below 0, and its inverse.
ZF_HD uint64_t ordered_bits(double value) {
  const auto bits = bit_cast<uint64_t>(value);
  return (bits >> 63) != 0 ? ~bits : bits | (1ULL << 63);
}

ZF_HD double from_ordered_bits(uint64_t bits) {
  return bit_cast<double>((bits >> 63) != 0 ? bits ^ (1ULL << 63) : ~bits);
}

}  // namespace zf
