// The part of CUB's radix sort that zforest uses, for the emulator.
#pragma once

#include <cuda_runtime.h>

#include <numeric>

namespace cub {

template <class T>
struct DoubleBuffer {
  DoubleBuffer(T* current, T* alternate) : current(current), alternate(alternate) {}
  T* Current() const { return current; }
  T* current;
  T* alternate;
};

struct DeviceRadixSort {
  template <class Key, class Value>
  static cudaError_t SortPairs(void* scratch, size_t& /*bytes*/, DoubleBuffer<Key>& keys, DoubleBuffer<Value>& values,
                               size_t count, int begin_bit, int end_bit) {
    if (scratch == nullptr) return cudaSuccess;
    const auto digits = [&](size_t at) {
      return uint64_t{keys.current[at]} << (64 - end_bit) >> (64 - end_bit + begin_bit);
    };
    std::vector<size_t> order(count);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return digits(a) < digits(b); });
    for (size_t at = 0; at < count; ++at) {
      keys.alternate[at] = keys.current[order[at]];
      values.alternate[at] = values.current[order[at]];
    }
    std::swap(keys.current, keys.alternate);
    std::swap(values.current, values.alternate);
    return cudaSuccess;
  }
};

}  // namespace cub
