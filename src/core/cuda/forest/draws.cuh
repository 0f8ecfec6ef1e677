// Drawing the columns that a node tries. All threads of the block call these together.
#pragma once

#include "cuda/forest/survey.cuh"

namespace zf::cuda {

// Each lane looks at one slot of the node's column order, and every warp does the same.
class ColumnDraws {
 public:
  __device__ ColumnDraws(const forest::Training& training, const NodeRows& node, const forest::Shuffle& order,
                         uint4 changed)
      : training_(training), node_(node), order_(order), changed_(changed) {}

  __device__ uint32_t drawn() const { return drawn_; }
  __device__ uint32_t wanted() const { return training_.mtry - drawn_; }

  // Lists up to `most` more columns that vary, in shared memory, and returns how many.
  __device__ __forceinline__ uint32_t take(uint32_t most, uint32_t* list) {
    most = smaller(most, wanted());
    uint32_t listed = 0;
    if (most == 0) return 0;
    __syncthreads();
    while (listed < most && (ready_ != 0 || slot_ < order_.slots())) {
      if (ready_ == 0) look_at_next_slots(wanted() - listed);
      const uint32_t place = listed + count_bits(ready_ & lanes_below());
      const bool taken = has_lane(ready_) && place < most;
      if (taken && warp_in_block() == 0) list[place] = column_;
      const uint32_t lanes = lanes_where(taken);
      listed += count_bits(lanes);
      ready_ &= ~lanes;
    }
    __syncthreads();
    drawn_ += listed;
    return listed;
  }

 private:
  __device__ __forceinline__ void look_at_next_slots(uint32_t needed) {
    const forest::RankView& table = training_.table;
    column_ = order_.in_slot(slot_ + lane_index());
    slot_ += kWarpSize;
    const Candidate candidate(table, column_, changed_);
    const bool unknown = candidate.unknown;
    bool varies = candidate.varies;
    ready_ = lanes_where(varies);
    // Only so many of the lanes that may vary can be needed, unless some turn out constant.
    const uint32_t possible = lanes_where(varies || unknown);
    const bool matters = has_lane(possible) && static_cast<uint32_t>(count_bits(possible & lanes_below())) < needed;
    if (lanes_where(matters && unknown) == 0) return;

    // Past the probe, warps compare rows with the first. Most columns differ at once.
    const auto cell = [&](uint32_t index) { return unknown ? table.row(node_.entries[index].row)[candidate.word] : 0; };
    const uint32_t first = cell(0);
    const uint32_t last = node_.size() - 1;
    for (uint32_t index = 1 + 2 * warp_in_block(); index <= last; index += 2 * (blockDim.x / kWarpSize)) {
      varies |= (((cell(index) ^ first) | (cell(smaller(index + 1, last)) ^ first)) & candidate.bits) != 0;
      if (lanes_where(matters && !varies) == 0) break;
    }
    ready_ = over_block(varies ? 1U << lane_index() : 0U, 0U, [](uint32_t lanes) { return warp_or(lanes); });
  }

  const forest::Training& training_;
  const NodeRows& node_;
  forest::Shuffle order_;
  uint4 changed_;
  uint32_t slot_ = 0;
  uint32_t column_ = 0;
  uint32_t ready_ = 0;
  uint32_t drawn_ = 0;
};

}  // namespace zf::cuda
