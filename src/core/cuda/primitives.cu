#include "cuda/primitives.cuh"

#include <thrust/iterator/counting_iterator.h>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_select.cuh>

#include "cuda/transfer.cuh"

namespace zf::cuda {
namespace {

// CUB says how much scratch memory it needs when called without any.
template <class Algorithm>
void with_scratch(Algorithm algorithm) {
  size_t bytes = 0;
  check(algorithm(nullptr, bytes));
  const DeviceArray<char> scratch(larger<size_t>(bytes, 1));
  check(algorithm(scratch.data(), bytes));
}

uint32_t item_count(size_t count) {
  if (count > std::numeric_limits<int32_t>::max()) {
    throw MemoryError("The GPU sorts and scans at most 2^31 - 1 values at once. Use device = \"cpu\".");
  }
  return static_cast<uint32_t>(count);
}

}  // namespace

template <class Key>
void sort_pairs(DeviceArray<Key>& keys, DeviceArray<uint32_t>& values, int key_bits) {
  if (keys.size() < 2 || key_bits == 0) return;
  DeviceArray<Key> other_keys(keys.size());
  DeviceArray<uint32_t> other_values(keys.size());
  cub::DoubleBuffer<Key> key_buffers(keys.data(), other_keys.data());
  cub::DoubleBuffer<uint32_t> value_buffers(values.data(), other_values.data());
  with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, key_buffers, value_buffers, item_count(keys.size()), 0,
                                           key_bits);
  });
  if (key_buffers.Current() != keys.data()) keys = std::move(other_keys);
  if (value_buffers.Current() != values.data()) values = std::move(other_values);
}

template void sort_pairs(DeviceArray<uint32_t>&, DeviceArray<uint32_t>&, int);
template void sort_pairs(DeviceArray<uint64_t>&, DeviceArray<uint32_t>&, int);

template <class T>
void exclusive_sum(T* values, size_t count) {
  if (count == 0) return;
  with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceScan::ExclusiveSum(scratch, bytes, values, values, item_count(count));
  });
}

template void exclusive_sum(uint32_t*, size_t);
template void exclusive_sum(uint64_t*, size_t);

Flagged select_flagged(const uint8_t* flags, size_t count) {
  if (count == 0) return {zeros<uint32_t>(1)};
  Flagged flagged{DeviceArray<uint32_t>(count + 1)};
  with_scratch([&](void* scratch, size_t& bytes) {
    return cub::DeviceSelect::Flagged(scratch, bytes, thrust::counting_iterator<uint32_t>(0), flags,
                                      flagged.indices.data(), flagged.count(), static_cast<int>(item_count(count)));
  });
  return flagged;
}

DeviceArray<uint32_t> flagged_indices(const uint8_t* flags, size_t count) {
  const Flagged flagged = select_flagged(flags, count);
  DeviceArray<uint32_t> result(read_value(flagged.count()));
  if (result.size() > 0) {
    check(cudaMemcpyAsync(result.data(), flagged.indices.data(), result.bytes(), cudaMemcpyDeviceToDevice));
  }
  return result;
}

}  // namespace zf::cuda
