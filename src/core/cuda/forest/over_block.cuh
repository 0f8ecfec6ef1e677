// Combining a value from every thread of a block, for the split kernels. All the threads call these together.
#pragma once

#include "cuda/warp.cuh"

namespace zf::cuda {

// Two 32-bit reductions are much quicker than five rounds of shuffles.
__device__ __forceinline__ uint64_t warp_highest(uint64_t value) {
  const auto own = static_cast<uint32_t>(value >> 32);
  const uint32_t high = warp_max(own);
  return uint64_t{high} << 32 | warp_max(own == high ? static_cast<uint32_t>(value) : 0U);
}

__device__ __forceinline__ double warp_highest(double value) {
  return from_ordered_bits(warp_highest(ordered_bits(value)));
}

// over_block() uses the start of the block's dynamic shared memory, so a launch must allow scratch_bytes() for it.
constexpr uint32_t kScratchPerWarp = 64;
ZF_HD uint32_t scratch_bytes(uint32_t threads) { return threads / kWarpSize * kScratchPerWarp; }

// Reduces over the block, given the reduction over a warp. `nothing` leaves a result as it is.
template <class T, class OverWarp>
__device__ __forceinline__ T over_block(T value, const T& nothing, OverWarp over_warp) {
  value = over_warp(value);
  if (blockDim.x == kWarpSize) return value;
  static_assert(sizeof(T) <= kScratchPerWarp);
  T* by_warp = dynamic_shared<T>();
  __syncthreads();
  if (lane_index() == 0) by_warp[warp_in_block()] = value;
  __syncthreads();
  return over_warp(threadIdx.x % kWarpSize < blockDim.x / kWarpSize ? by_warp[lane_index()] : nothing);
}

}  // namespace zf::cuda
