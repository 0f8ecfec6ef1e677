#include "cpu/spatial/products.h"

#include <algorithm>

#include "cpu/simd.h"
#include "cpu/spatial/backend.h"

namespace zf::cpu {

using spatial::kPanelSize;

namespace {

namespace baseline {
using Floats = float __attribute__((vector_size(16)));
constexpr uint32_t kVectors = 2;
inline Floats multiply_add(Floats a, Floats b, Floats sum) { return a * b + sum; }
inline uint32_t sign_bits(Floats values) {
  uint32_t bits = 0;
  for (int lane = 0; lane < 4; ++lane) bits |= bit_cast<uint32_t>(float{values[lane]}) >> 31 << lane;
  return bits;
}
inline float least_lane(Floats values) { return std::min<float>({values[0], values[1], values[2], values[3]}); }
#define ZF_TARGET
#include "cpu/spatial/products_body.h"
#undef ZF_TARGET
}  // namespace baseline

#ifdef ZF_X86_SIMD
namespace avx2 {
using Floats = float __attribute__((vector_size(32)));
constexpr uint32_t kVectors = 2;
#define ZF_TARGET ZF_TARGET_AVX2
ZF_TARGET inline Floats multiply_add(Floats a, Floats b, Floats sum) { return _mm256_fmadd_ps(a, b, sum); }
ZF_TARGET inline uint32_t sign_bits(Floats values) { return _mm256_movemask_ps(values); }
ZF_TARGET inline float least_lane(Floats values) {
  const __m128 four = _mm_min_ps(_mm256_castps256_ps128(values), _mm256_extractf128_ps(values, 1));
  const __m128 two = _mm_min_ps(four, _mm_movehl_ps(four, four));
  return smaller<float>(two[0], two[1]);
}
#include "cpu/spatial/products_body.h"
#undef ZF_TARGET
}  // namespace avx2

namespace avx512 {
using Floats = float __attribute__((vector_size(64)));
constexpr uint32_t kVectors = 4;
#define ZF_TARGET ZF_TARGET_AVX512
ZF_TARGET inline Floats multiply_add(Floats a, Floats b, Floats sum) { return _mm512_fmadd_ps(a, b, sum); }
ZF_TARGET inline uint32_t sign_bits(Floats values) { return _mm512_movepi32_mask(_mm512_castps_si512(values)); }
ZF_TARGET inline float least_lane(Floats values) {
  avx2::Floats halves[2];
  memcpy(halves, &values, sizeof(values));
  return avx2::least_lane(_mm256_min_ps(halves[0], halves[1]));
}
#include "cpu/spatial/products_body.h"
#undef ZF_TARGET
}  // namespace avx512
#endif

}  // namespace

RoughPanel::RoughPanel(const spatial::RoughPanels& panels, uint32_t panel)
    : values(static_cast<const float*>(panels.values) + size_t{panel} * kPanelSize * panels.width),
      terms(panels.terms + size_t{panel} * kPanelSize),
      width(panels.width),
      size(kPanelSize) {
  constexpr uint32_t kStep = 16;
  while (size > 0 && terms[size - kStep] == spatial::kShutTerm) size -= kStep;
}

const ProductKernels& product_kernels() {
#ifdef ZF_X86_SIMD
  const Simd level = simd_level();
  if (level == Simd::kAvx512) return avx512::kKernels;
  if (level == Simd::kAvx2) return avx2::kKernels;
#endif
  return baseline::kKernels;
}

void SpatialBackend::find_shortfalls(const spatial::ShortfallSearch& search) const {
  constexpr uint32_t kPanelsPerTask = 32;
  const ProductKernels& kernels = product_kernels();
  const size_t width = search.left.width;
  const size_t parts = divide_up(search.right.count, kPanelsPerTask);
  std::vector<std::vector<float>> points_by_worker(context_.threads);
  parallel_for(context_, search.left.count * parts, 1, [&](size_t task, size_t, int worker) {
    const auto left_panel = static_cast<uint32_t>(task % search.left.count);
    const auto first_right = static_cast<uint32_t>(task / search.left.count * kPanelsPerTask);
    const RoughPanel left(search.left, left_panel);
    std::vector<float>& points = points_by_worker[worker];
    points.resize(kPanelSize * width);
    for (uint32_t slot = 0; slot < left.size; ++slot) left.read(slot, &points[slot * width]);
    for (uint32_t panel = first_right; panel < smaller(first_right + kPanelsPerTask, search.right.count); ++panel) {
      const RoughPanel right(search.right, panel);
      for (uint32_t first = 0; first < left.size; first += kBandSize) {
        const uint32_t count = smaller(kBandSize, left.size - first);
        Band band{};
        for (uint32_t row = 0; row < kBandSize; ++row) {
          const uint32_t slot = first + smaller(row, count - 1);
          band.points[row] = &points[slot * width];
          band.terms[row] = left.terms[slot];
        }
        float least[kBandSize];
        kernels.least_shortfalls(band, right, panel * kPanelSize, least);
        // Panels that share an entry are hubs, which are few enough for one task. So no other thread has this entry.
        for (uint32_t row = 0; row < count; ++row) {
          uint32_t* entry = search.entry(size_t{left_panel} * kPanelSize + first + row, panel);
          *entry = smaller(*entry, spatial::ordered_word(least[row]));
        }
      }
    }
  });
  static_assert(spatial::kMaxHubs <= kPanelsPerTask * kPanelSize);
}

}  // namespace zf::cpu
