// A team is kLanes adjacent lanes with a node of their own, a row to a lane. Whole warps call these together.
#pragma once

#include "cuda/forest/survey.cuh"

namespace zf::cuda {

template <int kLanes>
struct Team {
  __device__ static uint32_t member() { return threadIdx.x % kLanes; }

  // The members for which the condition holds, from bit 0.
  __device__ static uint32_t where(bool condition) {
    return lanes_where(condition) >> (lane_index() & -kLanes) & low_bits(kLanes);
  }
  __device__ static uint32_t count_below(uint32_t members) { return count_bits(members & ((1U << member()) - 1)); }

  template <class T>
  __device__ static T from_member(T value, uint32_t member) {
    return __shfl_sync(kAllLanes, value, static_cast<int>(member), kLanes);
  }

  template <class T, class Combine>
  __device__ __forceinline__ static T reduce(T value, Combine combine) {
#pragma unroll
    for (int step = kLanes / 2; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(kAllLanes, value, step));
    return value;
  }

  template <class T>
  __device__ static T lowest(T value) {
    return kLanes == kWarpSize ? warp_min(value) : reduce(value, [](T a, T b) { return smaller(a, b); });
  }
  template <class T>
  __device__ static T highest(T value) {
    return kLanes == kWarpSize ? warp_max(value) : reduce(value, [](T a, T b) { return larger(a, b); });
  }
  __device__ static uint32_t sum(uint32_t value) {
    return kLanes == kWarpSize ? warp_sum(value) : reduce(value, [](uint32_t a, uint32_t b) { return a + b; });
  }
  // Over this member and those before it.
  template <class T>
  __device__ __forceinline__ static T sum_through(T value) {
#pragma unroll
    for (uint32_t step = 1; step < kLanes; step *= 2) {
      const T below = __shfl_up_sync(kAllLanes, value, step);
      if (member() >= step) value += below;
    }
    return value;
  }
  __device__ static uint32_t any_bits(uint32_t bits) {
    return kLanes == kWarpSize ? warp_or(bits) : reduce(bits, [](uint32_t a, uint32_t b) { return a | b; });
  }
};

// What a team learns of its node. Members past the last row hold the last again, with no draws.
template <int kLanes>
struct TeamSurvey {
  using Own = Team<kLanes>;

  __device__ __forceinline__ TeamSurvey(const forest::Training& training, forest::Entry entry) {
    if (training.table.probe_words != 0) {
      const uint4 words = __ldg(reinterpret_cast<const uint4*>(training.table.row(entry.row)));
      const auto differences = [](uint32_t word) { return Own::any_bits(word ^ Own::from_member(word, 0)); };
      changed = make_uint4(differences(words.x), differences(words.y), differences(words.z), differences(words.w));
    }
    if (training.form() == forest::Form::values) extent.anchor = Own::lowest(entry.row);
    training.extend(extent, entry);
    extent.draws = Own::sum(extent.draws);
    if (training.is_weighted()) extent.heaviest = Own::highest(extent.heaviest);
    if (training.has_numbers()) {
      extent.lowest = Own::lowest(extent.lowest);
      extent.highest = Own::highest(extent.highest);
    }
    if (!training.has_labels()) {
      channels = most_channels = training.fixed_channels();
      return;
    }
    constexpr uint32_t kNumbered = UINT32_MAX;
    for (uint32_t label = entry.label; lanes_where(label != kNumbered) != 0; ++most_channels) {
      const uint32_t lowest = Own::lowest(label);
      const uint32_t members = Own::where(label == lowest);
      if (lowest != kNumbered) ++channels;
      if (label != lowest || label == kNumbered) continue;
      channel = most_channels;
      same_class = members;
      label = kNumbered;
    }
  }

  forest::Extent extent;
  uint4 changed{0, 0, 0, 0};
  uint32_t channels = 0;
  uint32_t most_channels = 0;  // in any team of the warp
  uint32_t channel = 0;        // of this member's row
  uint32_t same_class = 0;     // the members of that channel
};

// Lists the columns that vary in a team's node. Each member looks at one slot of the node's order at a time.
template <int kLanes>
class TeamDraws {
 public:
  static constexpr uint32_t kAtOnce = 16;
  static constexpr uint32_t kListWords = kAtOnce + kLanes + 1;

  __device__ TeamDraws(const forest::Shuffle& order, uint32_t wanted) : order_(order), wanted_(wanted) {}

  // Returns how many more there are in `list`, which is the team's own shared memory.
  __device__ __forceinline__ uint32_t take(const forest::RankView& table, uint32_t row, uint4 changed, uint32_t* list) {
    using Own = Team<kLanes>;
    uint32_t listed = 0;
    const auto needs_more = [&] { return listed < smaller(wanted_, kAtOnce) && slot_ < order_.slots(); };
    __syncwarp();
    while (lanes_where(needs_more()) != 0) {
      const uint32_t column = needs_more() ? order_.in_slot(slot_ + Own::member()) : table.columns;
      slot_ += needs_more() ? kLanes : 0;
      const Candidate candidate(table, column, changed);
      bool varies = candidate.varies;
      if (lanes_where(candidate.unknown) != 0) {
        const auto cell = [&](uint32_t member) {
          const uint32_t other = Own::from_member(row, member);
          return candidate.unknown ? table.row(other)[candidate.word] : 0;
        };
        const uint32_t first = cell(0);
#pragma unroll 1
        for (uint32_t member = 1; member < kLanes && lanes_where(candidate.unknown && !varies) != 0; member += 2) {
          const uint32_t one = cell(member);
          varies |= (((one ^ first) | (cell(member + 1) ^ first)) & candidate.bits) != 0;
        }
      }
      const uint32_t members = Own::where(varies);
      if (varies) list[listed + Own::count_below(members)] = column;
      listed += count_bits(members);
    }
    __syncwarp();
    listed = smaller(listed, wanted_);
    wanted_ -= listed;
    return listed;
  }

 private:
  forest::Shuffle order_;
  uint32_t wanted_;
  uint32_t slot_ = 0;
};

}  // namespace zf::cuda
