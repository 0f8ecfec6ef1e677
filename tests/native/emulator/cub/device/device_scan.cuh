// The part of CUB's prefix sum that zforest uses, for the emulator.
#pragma once

#include <cuda_runtime.h>

namespace cub {

struct DeviceScan {
  template <class T>
  static cudaError_t ExclusiveSum(void* scratch, size_t& /*bytes*/, const T* values, T* sums, size_t count) {
    if (scratch == nullptr) return cudaSuccess;
    T sum = 0;
    for (size_t at = 0; at < count; ++at) {
      const T value = values[at];
      sums[at] = sum;
      sum += value;
    }
    return cudaSuccess;
  }
};

}  // namespace cub
