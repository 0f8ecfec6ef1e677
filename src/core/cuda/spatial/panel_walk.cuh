// The order in which a panel of queries visits an atlas's panels. The lanes of a warp test 32 districts, or 32 panels
// of one, at a time. Every warp of a block does the same, which costs less than telling each other.
#pragma once

#include "cuda/spatial/products.cuh"

namespace zf::cuda {

// A place in a walk, from which it can be taken up again.
struct Stop {
  uint32_t turn;
  uint32_t step;
  uint32_t panel;
};

class PanelWalk {
 public:
  __device__ PanelWalk(const spatial::Screening& screening, uint32_t query_panel, Stop from)
      : screening_(screening), query_panel_(query_panel), next_turn_(from.turn), first_step_(from.step) {}

  // The next panel within `reach`, which only ever falls. At the end it is PanelProduct::kNoPanel.
  __device__ __forceinline__ Stop next(float reach) {
    while (reach >= 0) {
      panels_left_ &= lanes_where(panel_gap_ <= reach);
      if (panels_left_ != 0) {
        const uint32_t step = next_step_ - kWarpSize + take_lane(panels_left_);
        return {turn_, step, spatial::Screening::panel_at(here_, step, query_panel_)};
      }
      if (next_step_ < here_.panels) {
        test_panels();
        continue;
      }
      districts_left_ &= lanes_where(seen_.gap() <= reach);
      if (districts_left_ != 0) {
        enter_district(take_lane(districts_left_));
      } else if (next_turn_ < screening_.atlas.districts.count) {
        test_districts();
      } else {
        break;
      }
    }
    return {0, 0, PanelProduct::kNoPanel};
  }

 private:
  __device__ static int take_lane(uint32_t& lanes) {
    const int lane = lowest_bit(lanes);
    lanes &= lanes - 1;
    return lane;
  }

  __device__ void test_districts() {
    const uint32_t left = screening_.atlas.districts.count - next_turn_;
    seen_ = screening_.approach(query_panel_, next_turn_ + smaller<uint32_t>(lane_index(), left - 1));
    districts_left_ = low_bits(left);
    // A walk that is taken up again starts in the middle of its first district.
    if (has_tested_) first_step_ = 0;
    has_tested_ = true;
    next_turn_ += kWarpSize;
  }

  __device__ void enter_district(int lane) {
    here_.first_panel = from_lane(seen_.first_panel, lane);
    here_.panels = from_lane(seen_.panels, lane);
    here_.own_lead = from_lane(seen_.own_lead, lane);
    here_.closeness = from_lane(seen_.closeness, lane);
    turn_ = next_turn_ - kWarpSize + lane;
    next_step_ = lane == 0 ? first_step_ : 0;
  }

  __device__ void test_panels() {
    const uint32_t step = smaller(next_step_ + lane_index(), here_.panels - 1);
    const uint32_t panel = spatial::Screening::panel_at(here_, step, query_panel_);
    panel_gap_ = here_.gap(screening_.lead_of(panel, query_panel_));
    panels_left_ = low_bits(here_.panels - next_step_) & lanes_where(!screening_.skips_panel(panel, query_panel_));
    next_step_ += kWarpSize;
  }

  const spatial::Screening& screening_;
  uint32_t query_panel_;
  uint32_t next_turn_;
  uint32_t first_step_;
  bool has_tested_ = false;
  spatial::Approach seen_{};  // This lane's district.
  uint32_t districts_left_ = 0;
  spatial::Approach here_{};
  uint32_t turn_ = 0;
  uint32_t next_step_ = 0;
  float panel_gap_ = 0;  // Of this lane's panel.
  uint32_t panels_left_ = 0;
};

}  // namespace zf::cuda
