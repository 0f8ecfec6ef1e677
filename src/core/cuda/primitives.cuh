// Device-wide sorts, scans and selection. CUB is slow to compile, so primitives.cu alone includes it.
#pragma once

#include "cuda/memory.cuh"

namespace zf::cuda {

// Stably sorts both arrays by the keys' lowest `key_bits` bits; the arrays may come back at other addresses.
// Keys are uint32_t or uint64_t.
template <class Key>
void sort_pairs(DeviceArray<Key>& keys, DeviceArray<uint32_t>& values, int key_bits = 8 * sizeof(Key));

// Replaces each value by the sum of those before it. Values are uint32_t or uint64_t.
template <class T>
void exclusive_sum(T* values, size_t count);

// The indices of the flags that are not 0, ascending, and in the array's last element their number.
struct Flagged {
  DeviceArray<uint32_t> indices;

  uint32_t* count() const { return indices.data() + indices.size() - 1; }
};
Flagged select_flagged(const uint8_t* flags, size_t count);

// Those indices alone. Waits for the device.
DeviceArray<uint32_t> flagged_indices(const uint8_t* flags, size_t count);

}  // namespace zf::cuda
