#include "cpu/spatial/pair_tiles.h"

#include <algorithm>

#include "cpu/simd.h"

namespace zf::cpu {
namespace {

using spatial::kLeafSize;
using spatial::PairSearch;
using spatial::PairSieve;
using spatial::SecondBinning;

// For each choice among eight lanes, those lanes in order.
constexpr auto kChosenLanes = [] {
  std::array<std::array<uint8_t, 8>, 256> orders{};
  for (uint32_t chosen = 0; chosen < orders.size(); ++chosen) {
    for (uint8_t lane = 0, filled = 0; lane < 8; ++lane) {
      if ((chosen >> lane & 1) != 0) orders[chosen][filled++] = lane;
    }
  }
  return orders;
}();

namespace baseline {
using Floats = float __attribute__((vector_size(16)));
using Words = int32_t __attribute__((vector_size(16)));
inline uint32_t mask_of(Words flags) { return (flags[0] & 1) | (flags[1] & 2) | (flags[2] & 4) | (flags[3] & 8); }
inline Words lanes_of(uint32_t mask) {
  const std::array<uint8_t, 8>& lanes = kChosenLanes[mask];
  return Words{lanes[0], lanes[1], lanes[2], lanes[3]};
}
inline Floats pick(Floats values, Words lanes) {
  return Floats{values[lanes[0]], values[lanes[1]], values[lanes[2]], values[lanes[3]]};
}
inline Floats root(Floats a) { return Floats{std::sqrt(a[0]), std::sqrt(a[1]), std::sqrt(a[2]), std::sqrt(a[3])}; }
inline Floats multiply_add(Floats a, Floats b, Floats c) { return a * b + c; }
#define ZF_TARGET
#include "cpu/spatial/pair_tiles_body.h"
#undef ZF_TARGET
}  // namespace baseline

#ifdef ZF_X86_SIMD
namespace avx2 {
using Floats = float __attribute__((vector_size(32)));
using Words = int32_t __attribute__((vector_size(32)));
#define ZF_TARGET ZF_TARGET_AVX2
ZF_TARGET inline uint32_t mask_of(Words flags) { return _mm256_movemask_ps(reinterpret_cast<Floats>(flags)); }
ZF_TARGET inline Words lanes_of(uint32_t mask) {
  return reinterpret_cast<Words>(
      _mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(&kChosenLanes[mask]))));
}
ZF_TARGET inline Floats pick(Floats values, Words lanes) {
  return _mm256_permutevar8x32_ps(values, reinterpret_cast<__m256i>(lanes));
}
ZF_TARGET inline Floats root(Floats a) { return _mm256_sqrt_ps(a); }
ZF_TARGET inline Floats multiply_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
#include "cpu/spatial/pair_tiles_body.h"
#undef ZF_TARGET
}  // namespace avx2
#endif

}  // namespace

const PairKernels& pair_kernels() {
#ifdef ZF_X86_SIMD
  if (simd_level() != Simd::kBaseline) return avx2::kKernels;
#endif
  return baseline::kKernels;
}

}  // namespace zf::cpu
