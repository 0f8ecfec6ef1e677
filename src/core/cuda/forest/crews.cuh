// The threads that relabel a node together: a block, or a team. forest/targets/labels.h says what a crew does.
#pragma once

#include "cuda/forest/team.cuh"
#include "forest/grow/relabel.h"

namespace zf::cuda {

// The highest lane among `lanes`, or 0 if there is none.
__device__ __forceinline__ int last_lane(uint32_t lanes) { return bit_width(lanes | 1) - 1; }

struct BlockCrew {
  Span<const forest::Entry> entries;

  template <class Visit>
  __device__ __forceinline__ void each(const Visit& visit) const {
#pragma unroll 4
    for (uint32_t place = threadIdx.x; place < entries.size(); place += blockDim.x) visit(place, entries[place]);
  }

  template <class T>
  __device__ __forceinline__ static T sum(T own) {
    using Bits = std::make_unsigned_t<T>;
    return static_cast<T>(over_block(static_cast<Bits>(own), Bits{0}, [](Bits part) { return warp_sum(part); }));
  }

  __device__ __forceinline__ static float highest(float own) {
    return over_block(own, float{forest::kNoScore}, [](float part) { return warp_max(part); });
  }

  // The block takes one entry a thread at a time. Running sums never fall, so -1 can stand for "no run starts here".
  template <bool kBackward, class Key, class Amount, class Visit>
  __device__ __forceinline__ void along_runs(const Key& key, const Amount& amount, const Visit& visit) const {
    using Sum = decltype(amount(0, entries[0]));
    struct WarpSums {
      Sum all;
      Sum before_last_run;
    };
    auto* by_warp = dynamic_shared<WarpSums>();
    const auto count = static_cast<uint32_t>(entries.size());
    const auto place_of = [&](uint32_t step) { return kBackward ? count - 1 - step : step; };
    Sum passed = 0;
    Sum before_open_run = 0;
    __syncthreads();
    for (uint32_t first = 0; first < count; first += blockDim.x) {
      const uint32_t step = smaller(first + threadIdx.x, count - 1);
      const bool is_own = first + threadIdx.x < count;
      const forest::Entry entry = entries[place_of(step)];
      const uint32_t starts = lanes_where(is_own && key(entry) != key(entries[place_of(larger(step, 1U) - 1)]));
      const Sum own = is_own ? amount(place_of(step), entry) : 0;
      const Sum through = warp_inclusive_sum(own);
      const uint32_t own_starts = starts & low_bits(lane_index() + 1);
      const Sum before_run = from_lane(through - own, last_lane(own_starts));
      if (lane_index() == kWarpSize - 1) by_warp[warp_in_block()] = {through, starts != 0 ? before_run : -1};
      __syncthreads();

      // Now each lane stands for a warp.
      const WarpSums sums = threadIdx.x % kWarpSize < blockDim.x / kWarpSize ? by_warp[lane_index()] : WarpSums{0, -1};
      const Sum before_warp = passed + warp_inclusive_sum(sums.all) - sums.all;
      const uint32_t starting_warps = lanes_where(sums.before_last_run >= 0);
      const auto before_last_run_in = [&](uint32_t warps) {
        const Sum found = from_lane(before_warp + sums.before_last_run, last_lane(warps));
        return warps != 0 ? found : before_open_run;
      };
      const Sum before_inherited_run = before_last_run_in(starting_warps & low_bits(warp_in_block()));
      const Sum before_own_warp = from_lane(before_warp, warp_in_block());
      before_open_run = before_last_run_in(starting_warps);
      passed = from_lane(before_warp + sums.all, kWarpSize - 1);
      if (is_own) visit(place_of(step), entry, own_starts != 0 ? before_own_warp + before_run : before_inherited_run);
      __syncthreads();
    }
  }
};

// A member's place is its number. Sums have 32 bits.
template <int kLanes>
struct TeamCrew {
  using Own = Team<kLanes>;

  forest::Entry entry;  // has no draws if the member has no row

  template <class Visit>
  __device__ __forceinline__ void each(const Visit& visit) const {
    if (entry.count != 0) visit(Own::member(), entry);
  }

  template <class T>
  __device__ __forceinline__ static T sum(T own) {
    return static_cast<T>(Own::sum(static_cast<uint32_t>(own)));
  }

  __device__ __forceinline__ static float highest(float own) { return Own::highest(own); }

  // Members without a row repeat the last, so they extend its run and add nothing.
  template <bool kBackward, class Key, class Amount, class Visit>
  __device__ __forceinline__ void along_runs(const Key& key, const Amount& amount, const Visit& visit) const {
    const uint64_t own_key = key(entry);
    const uint32_t starts = Own::where(__shfl_up_sync(kAllLanes, own_key, 1) != own_key);
    const int32_t own = entry.count != 0 ? amount(Own::member(), entry) : 0;
    const int32_t through = Own::sum_through(own);
    const uint32_t so_far = low_bits(Own::member() + 1);
    int32_t found = 0;
    if constexpr (kBackward) {
      const uint32_t last_of_run = (starts & ~so_far) != 0 ? lowest_bit(starts & ~so_far) - 1 : kLanes - 1;
      found = Own::from_member(through, kLanes - 1) - Own::from_member(through, last_of_run);
    } else {
      found = Own::from_member(through - own, last_lane(starts & so_far));
    }
    if (entry.count != 0) visit(Own::member(), entry, found);
  }
};

}  // namespace zf::cuda
