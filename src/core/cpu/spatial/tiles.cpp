#include "cpu/spatial/tiles.h"

#include <algorithm>

#include "cpu/simd.h"

namespace zf::cpu {
namespace {

namespace baseline {
using Vector = double __attribute__((vector_size(16)));
inline uint32_t mask_within(Vector a, Vector b) { return (a[0] <= b[0] ? 1U : 0U) | (a[1] <= b[1] ? 2U : 0U); }
// Moves the values that the mask selects to the front.
inline Vector compress(Vector values, uint32_t mask) { return Vector{values[~mask & 1], values[1]}; }
#define ZF_TARGET
#include "cpu/spatial/tiles_body.h"
#undef ZF_TARGET
}  // namespace baseline

#ifdef ZF_X86_SIMD
namespace avx2 {
using Vector = double __attribute__((vector_size(32)));
#define ZF_TARGET ZF_TARGET_AVX2
ZF_TARGET inline uint32_t mask_within(Vector a, Vector b) {
  return _mm256_movemask_pd(_mm256_cmp_pd(a, b, _CMP_LE_OQ));
}
ZF_TARGET inline Vector compress(Vector values, uint32_t mask) {
  return _mm256_castsi256_pd(chosen_first(_mm256_castpd_si256(values), mask));
}
#include "cpu/spatial/tiles_body.h"
#undef ZF_TARGET
}  // namespace avx2

namespace avx512 {
using Vector = double __attribute__((vector_size(64)));
#define ZF_TARGET ZF_TARGET_AVX512
ZF_TARGET inline uint32_t mask_within(Vector a, Vector b) { return _mm512_cmp_pd_mask(a, b, _CMP_LE_OQ); }
ZF_TARGET inline Vector compress(Vector values, uint32_t mask) { return _mm512_mask_compress_pd(values, mask, values); }
#include "cpu/spatial/tiles_body.h"
#undef ZF_TARGET
}  // namespace avx512
#endif

}  // namespace

const TileKernels& tile_kernels() {
#ifdef ZF_X86_SIMD
  const Simd level = simd_level();
  if (level == Simd::kAvx512) return avx512::kKernels;
  if (level == Simd::kAvx2) return avx2::kKernels;
#endif
  return baseline::kKernels;
}

}  // namespace zf::cpu
