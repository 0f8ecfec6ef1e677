// Operations of a whole warp: all 32 lanes call each of them together. Blocks are one-dimensional.
#pragma once

#include "base/atomic.h"
#include "cuda/runtime.cuh"

namespace zf::cuda {

constexpr int kWarpSize = 32;
constexpr uint32_t kAllLanes = ~0U;

__device__ __forceinline__ int lane_index() { return static_cast<int>(threadIdx.x % kWarpSize); }
__device__ __forceinline__ int warp_in_block() { return static_cast<int>(threadIdx.x / kWarpSize); }
__device__ __forceinline__ uint32_t lanes_below() { return (1U << lane_index()) - 1; }
__device__ __forceinline__ bool has_lane(uint32_t lanes) { return ((lanes >> lane_index()) & 1U) != 0; }
__device__ __forceinline__ uint32_t lanes_where(bool condition) { return __ballot_sync(kAllLanes, condition); }

template <class T>
__device__ __forceinline__ T from_lane(T value, int lane) {
  return __shfl_sync(kAllLanes, value, lane);
}

template <class T, class Combine>
__device__ __forceinline__ T warp_reduce(T value, Combine combine) {
#pragma unroll
  for (int step = kWarpSize / 2; step > 0; step /= 2) value = combine(value, __shfl_xor_sync(kAllLanes, value, step));
  return value;
}

template <class T>
__device__ __forceinline__ T warp_min(T value) {
  return warp_reduce(value, [](T a, T b) { return smaller(a, b); });
}

template <class T>
__device__ __forceinline__ T warp_max(T value) {
  return warp_reduce(value, [](T a, T b) { return larger(a, b); });
}

template <class T>
__device__ __forceinline__ T warp_sum(T value) {
  return warp_reduce(value, [](T a, T b) { return a + b; });
}

// One instruction each, from Ampere on.
#if !defined(__CUDA_ARCH__) || __CUDA_ARCH__ >= 800
__device__ __forceinline__ uint32_t warp_min(uint32_t value) { return __reduce_min_sync(kAllLanes, value); }
__device__ __forceinline__ uint32_t warp_max(uint32_t value) { return __reduce_max_sync(kAllLanes, value); }
__device__ __forceinline__ uint32_t warp_sum(uint32_t value) { return __reduce_add_sync(kAllLanes, value); }
__device__ __forceinline__ uint32_t warp_or(uint32_t bits) { return __reduce_or_sync(kAllLanes, bits); }
#else
__device__ __forceinline__ uint32_t warp_or(uint32_t bits) {
  return warp_reduce(bits, [](uint32_t a, uint32_t b) { return a | b; });
}
#endif

template <class T>
__device__ __forceinline__ T warp_inclusive_sum(T value) {
#pragma unroll
  for (int step = 1; step < kWarpSize; step *= 2) {
    const T below = __shfl_up_sync(kAllLanes, value, step);
    if (lane_index() >= step) value += below;
  }
  return value;
}

}  // namespace zf::cuda
