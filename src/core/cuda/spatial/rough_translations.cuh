// The translations of a skewed cell that one warp's queries need, in single precision. Each lane watches one of the
// gates of spatial::Translations. Away from the cell's faces all are shut, and a search costs what it does in the open.
#pragma once

#include "cuda/spatial/margin.cuh"
#include "cuda/warp.cuh"
#include "spatial/space/metric.h"

namespace zf::cuda {

// With any other number of axes than a skewed cell's, table() is known to be null, and all this compiles to nothing.
template <int Axes>
class RoughTranslations {
 public:
  __device__ explicit RoughTranslations(const spatial::Metric& metric) : table_(metric.translations) {}

  __device__ const spatial::Translations* table() const { return Axes == spatial::kSkewedTreeAxes ? table_ : nullptr; }

  // Opens all gates, and gives the queries' margin. All lanes call this and set_reach() together.
  __device__ Margin start(spatial::BoxView queries, RoughScale scale, float radius_square) {
    if constexpr (Axes != spatial::kSkewedTreeAxes) {
      return {Axes, radius_square, 0, kRoughInfinity};
    } else {
      open_ = table_->gates;
      unit_ = scale.length(table_->rough_unit);
      const float longest = scale.length(table_->lattice.longest);
      const double gap = table_->gap_to_cell(table_->rises_of(queries.low, queries.high), lane_index());
      // The rounding of a way round is under 2^-19 of the longest translation. Where the square of that overflows, no
      // rough length can be trusted.
      const float clearance = longest * longest < kRoughInfinity ? fmaxf(scale.length(gap) - longest * 0x1p-19F, 0) : 0;
      const float sure = scale.length(table_->lattice.shortest) / 2 - (longest + sqrtf(radius_square)) * 0x1p-19F;
      sure_square_ = sure > 0 && longest * longest < kRoughInfinity ? sure * sure : 0;
      opens_from_ = has_lane(open_) ? clearance * clearance : kRoughInfinity;
      return {Axes, radius_square, longest * longest, bit_cast<float>(warp_min(rough_bits(opens_from_)))};
    }
  }

  __device__ void set_reach(float reach) { open_ = table_->gates & lanes_where(reach >= opens_from_); }

  // Whether points that are no further apart than this are surely each other's nearest images. That spares most of the
  // translations to a search for the nearest, whose reach is infinite until its list is full.
  __device__ bool is_direct(float square) const { return square < sure_square_; }

  // Calls body(the three values of a translation).
  template <class Body>
  __device__ __forceinline__ void each(Body body) const {
    int index = -1;
#pragma unroll 1
    for (uint32_t rest = open_; rest != 0;) {
      index = table_->take_next(rest, index);
      const spatial::Translations::Rough rough = table_->rough[index];
      const float by[spatial::kLatticeAxes] = {rough.at[0] * unit_, rough.at[1] * unit_, rough.at[2] * unit_};
      body(by);
    }
  }

 private:
  const spatial::Translations* table_;
  uint32_t open_ = 0;
  float unit_ = 0;
  float sure_square_ = 0;
  float opens_from_ = 0;  // The least rough square at which this lane's gate lets anything through.
};

}  // namespace zf::cuda
