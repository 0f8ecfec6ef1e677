#include "cpu/spatial/field.h"

#include <numeric>

#include "cpu/spatial/backend.h"
#include "cpu/spatial/field_lanes.h"
#include "spatial/field/field_on.h"

namespace zf::cpu {
namespace {

using field::HalvingKey;
using field::kCellSize;
using field::kLeafSize;

// Orders the rows of one cell as spatial/field/tree.h defines.
class CellHalver {
 public:
  CellHalver(const spatial::Source& source, const uint32_t* rows, uint32_t size) {
    std::array<spatial::Extent, 3> extents;
    for (uint32_t item = 0; item < size; ++item) {
      rows_[item] = rows[item];
      keys_[item] = item;
      for (int axis = 0; axis < 3; ++axis) extents[axis].add(source.at(rows[item], axis));
    }
    double side = 0;
    for (const spatial::Extent& extent : extents) side = larger(side, extent.high - extent.low);
    const double density = HalvingKey::density(side);
    for (uint32_t item = 0; item < size; ++item) {
      for (int axis = 0; axis < 3; ++axis)
        steps_[axis][item] = static_cast<uint32_t>((source.at(rows[item], axis) - extents[axis].low) * density);
    }
    halve(keys_.data(), size);
  }

  uint32_t row_at(uint32_t place) const { return rows_[keys_[place]]; }

 private:
  void halve(uint32_t* items, uint32_t size) {
    if (size <= kLeafSize) return std::sort(items, items + size);
    const uint32_t* steps = steps_[longest_axis(items, size)].data();
    const uint32_t half = field::first_half(size);
    std::transform(items, items + size, items, [&](uint32_t item) { return HalvingKey::of(steps[item], item); });
    std::nth_element(items, items + half, items + size);
    std::transform(items, items + size, items, HalvingKey::item);
    halve(items, half);
    halve(items + half, size - half);
  }

  int longest_axis(const uint32_t* items, uint32_t size) const {
    std::array<uint32_t, 3> sides{};
    for (int axis = 0; axis < 3; ++axis) {
      uint32_t low = HalvingKey::kSteps;
      uint32_t high = 0;
      for (uint32_t at = 0; at < size; ++at) {
        low = smaller(low, steps_[axis][items[at]]);
        high = larger(high, steps_[axis][items[at]]);
      }
      sides[axis] = high - low;
    }
    return static_cast<int>(std::max_element(sides.begin(), sides.end()) - sides.begin());
  }

  std::array<std::array<uint32_t, kCellSize>, 3> steps_;
  std::array<uint32_t, kCellSize> rows_;
  std::array<uint32_t, kCellSize> keys_;
};

template <class Pass>
void run_baseline(const Pass& pass, uint32_t item, field::Scratch& scratch) {
  pass.template run<Lanes<BaselineSet>>(item, scratch);
}

#ifdef ZF_X86_SIMD
template <class Pass>
ZF_TARGET_AVX2 __attribute__((flatten)) void run_avx2(const Pass& pass, uint32_t item, field::Scratch& scratch) {
  pass.template run<Lanes<Avx2Set>>(item, scratch);
}

template <class Pass>
ZF_TARGET_AVX512 __attribute__((flatten)) void run_avx512(const Pass& pass, uint32_t item, field::Scratch& scratch) {
  pass.template run<Lanes<Avx512Set>>(item, scratch);
}
#endif

template <class Pass>
auto widest_runner() {
#ifdef ZF_X86_SIMD
  const Simd level = simd_level();
  if (level == Simd::kAvx512) return run_avx512<Pass>;
  if (level == Simd::kAvx2) return run_avx2<Pass>;
#endif
  return run_baseline<Pass>;
}

class FieldBackend : public SpatialBackend {
 public:
  explicit FieldBackend(Context& context) : SpatialBackend(context), context_(context) {}

  void halve_cells(const spatial::Source& source, const Array<spatial::Cut>& cuts, uint32_t* rows) const {
    parallel_for(context_, cuts.size() - 1, 1, [&](size_t index, size_t, int) {
      const spatial::Node cell = spatial::cell_after(&cuts[index]);
      const CellHalver halver(source, rows + cell.begin, cell.size());
      for (uint32_t place = 0; place < cell.size(); ++place) rows[cell.begin + place] = halver.row_at(place);
    });
  }

  template <class Pass>
  void run(const Pass& pass, uint32_t items, field::Stage stage) const {
    const auto run_item = widest_runner<Pass>();
    parallel_for(context_, items, 4, [&](size_t begin, size_t end, int worker) {
      field::Scratch scratch;
      for (size_t item = begin; item < end; ++item) run_item(pass, static_cast<uint32_t>(item), scratch);
      if (worker == 0) context_.set_progress(stage.share_at(static_cast<double>(end) / items));
    });
  }

 private:
  Context& context_;
};

}  // namespace

field::Report find_field(Context& context, const field::Request& request) {
  FieldBackend backend(context);
  return field::find_field(backend, request);
}

}  // namespace zf::cpu
