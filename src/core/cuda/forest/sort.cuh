// A bitonic sort in registers, for groups of adjacent lanes. Whole warps call it together.
#pragma once

#include "cuda/warp.cuh"

namespace zf::cuda {

template <int kKeys>
class LaneSort {
 public:
  using Key = uint32_t;

  // Key i of a lane lies at own[i * kWarpSize], before and after. Afterwards each lane of a group has the
  // next kKeys of the group's keys in order. Keys from `filled` on count as the highest there is.
  __device__ __forceinline__ static void sort(Key* own, int filled, int lanes) {
    LaneSort sorter;
#pragma unroll
    for (int index = 0; index < kKeys; ++index) sorter.keys_[index] = index < filled ? own[index * kWarpSize] : ~Key{0};
    sorter.sort_own<kKeys>();
#pragma unroll 1
    for (int width = 2; width <= lanes; width *= 2) sorter.merge_lanes(width);
#pragma unroll
    for (int index = 0; index < kKeys; ++index) own[index * kWarpSize] = sorter.keys_[index];
  }

  // With one key to a lane, and a group's size that the compiler knows.
  template <int kLanes>
  __device__ __forceinline__ static void sort_one(Key& key) {
#pragma unroll
    for (int width = 2; width <= kLanes; width *= 2) {
#pragma unroll
      for (int apart = width / 2; apart > 0; apart /= 2) {
        const int partner = apart == width / 2 ? width - 1 : apart;
        key = keep((lane_index() & apart) == 0, key, __shfl_xor_sync(kAllLanes, key, partner));
      }
    }
  }

 private:
  // Orders each key with the one whose index differs in the bits of kPartner.
  template <int kPartner>
  __device__ __forceinline__ void exchange() {
#pragma unroll
    for (int index = 0; index < kKeys; ++index) {
      if (index > (index ^ kPartner)) continue;
      const Key low = min(keys_[index], keys_[index ^ kPartner]);
      keys_[index ^ kPartner] = max(keys_[index], keys_[index ^ kPartner]);
      keys_[index] = low;
    }
  }

  // Sorts bitonic runs of kRun keys.
  template <int kRun>
  __device__ __forceinline__ void merge_own() {
    if constexpr (kRun > 1) {
      exchange<kRun / 2>();
      merge_own<kRun / 2>();
    }
  }

  template <int kRun>
  __device__ __forceinline__ void sort_own() {
    if constexpr (kRun > 1) {
      sort_own<kRun / 2>();
      exchange<kRun - 1>();
      merge_own<kRun / 2>();
    }
  }

  __device__ __forceinline__ static Key keep(bool low, Key own, Key other) {
    return low ? min(own, other) : max(own, other);
  }

  // Merges the two sorted halves of each `width` lanes.
  __device__ __forceinline__ void merge_lanes(int width) {
    const bool first_half = (lane_index() & width / 2) == 0;
#pragma unroll
    for (int index = 0; index < (kKeys + 1) / 2; ++index) {
      const int mirror = kKeys - 1 - index;
      const Key for_index = __shfl_xor_sync(kAllLanes, keys_[mirror], width - 1);
      if (kKeys > 1)
        keys_[mirror] = keep(first_half, keys_[mirror], __shfl_xor_sync(kAllLanes, keys_[index], width - 1));
      keys_[index] = keep(first_half, keys_[index], for_index);
    }
#pragma unroll 1
    for (int apart = width / 4; apart > 0; apart /= 2) {
      const bool low = (lane_index() & apart) == 0;
#pragma unroll
      for (int index = 0; index < kKeys; ++index) {
        keys_[index] = keep(low, keys_[index], __shfl_xor_sync(kAllLanes, keys_[index], apart));
      }
    }
    merge_own<kKeys>();
  }

  Key keys_[kKeys];
};

// For a number of keys per lane that is a power of two, up to kMaxKeys.
template <int kMaxKeys>
__device__ __forceinline__ void sort_in_lanes(uint32_t* own, int filled, int keys, int lanes) {
  if constexpr (kMaxKeys > 1) {
    if (keys < kMaxKeys) return sort_in_lanes<kMaxKeys / 2>(own, filled, keys, lanes);
  }
  LaneSort<kMaxKeys>::sort(own, filled, lanes);
}

}  // namespace zf::cuda
