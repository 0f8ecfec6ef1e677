// Vector instructions are chosen at run time, so that one binary runs on every processor of its family.
#pragma once

#include <array>
#include <cstdlib>
#include <string_view>

#include "base/portable.h"

// GCC on Windows does not align the stack for wide vectors.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32)
#include <immintrin.h>
#define ZF_X86_SIMD 1
#define ZF_TARGET_AVX2 __attribute__((target("avx2,fma,bmi,bmi2,popcnt")))
#define ZF_TARGET_AVX512 __attribute__((target("avx512f,avx512bw,avx512dq,avx512vl,bmi,bmi2,popcnt")))
#else
#define ZF_TARGET_AVX2
#endif

namespace zf::cpu {

enum class Simd : uint8_t { kBaseline, kAvx2, kAvx512 };

// The widest that the processor has, unless ZFOREST_SIMD is "baseline" or "avx2". Results are the same with each.
inline Simd simd_level() {
#ifdef ZF_X86_SIMD
  const char* setting = std::getenv("ZFOREST_SIMD");
  const std::string_view most = setting == nullptr ? "" : setting;
  const bool has_avx2 =
      __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
  if (most == "baseline" || !has_avx2) return Simd::kBaseline;
  const bool wide =
      __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  return wide && most != "avx2" ? Simd::kAvx512 : Simd::kAvx2;
#else
  return Simd::kBaseline;
#endif
}

#ifdef ZF_X86_SIMD
// For each choice among four 64-bit values, the order of 32-bit halves that brings those to the front.
alignas(32) inline constexpr auto kChosenFirst = [] {
  std::array<std::array<uint32_t, 8>, 16> orders{};
  for (uint32_t chosen = 0; chosen < 16; ++chosen) {
    for (uint32_t half = 0, filled = 0; half < 8; ++half) {
      if ((chosen >> (half / 2) & 1) != 0) orders[chosen][filled++] = half;
    }
  }
  return orders;
}();

ZF_TARGET_AVX2 inline __m256i chosen_first(__m256i four, uint32_t chosen) {
  return _mm256_permutevar8x32_epi32(four, _mm256_load_si256(reinterpret_cast<const __m256i*>(&kChosenFirst[chosen])));
}
#endif

}  // namespace zf::cpu
