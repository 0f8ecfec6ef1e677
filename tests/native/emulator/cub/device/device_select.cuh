// The part of CUB's selection that zforest uses, for the emulator.
#pragma once

#include <cuda_runtime.h>

namespace cub {

struct DeviceSelect {
  template <class Values, class Flag, class T, class Count>
  static cudaError_t Flagged(void* scratch, size_t& /*bytes*/, Values values, const Flag* flags, T* selected,
                             Count* found, int count) {
    if (scratch == nullptr) return cudaSuccess;
    *found = 0;
    for (int at = 0; at < count; ++at) {
      if (flags[at] != 0) selected[(*found)++] = values[at];
    }
    return cudaSuccess;
  }
};

}  // namespace cub
