// Device memory, from one pool per GPU. Allocation and release are ordered with the kernels, and cost microseconds.
#pragma once

#include <utility>

#include "base/cache.h"
#include "cuda/runtime.cuh"

namespace zf::cuda {

// Readies a device's pool for a call under a cap, and resets its peak.
void open_pool(int device, size_t cap);
size_t peak_bytes(int device);

// Ends a call whose work has been waited for: the pool gives back what it holds beyond its reserve.
void close_pool(int device) noexcept;

// Evicts cached objects if need be, and throws MemoryError if that is not enough.
void* allocate(size_t bytes);
void release(void* data, size_t bytes, int device) noexcept;
bool starts_allocation(const void* address);

size_t cache_limit();

// zf::cached() on the current device.
template <class T, class Build>
std::shared_ptr<T> cached_on_device(CacheKey key, Build build) {
  return cached<T>(key, Session::current().device(), cache_limit(), build);
}

// Owns device memory that is not initialised.
template <class T>
class DeviceArray {
 public:
  DeviceArray() = default;
  explicit DeviceArray(size_t size)
      : data_(static_cast<T*>(allocate(size * sizeof(T)))), size_(size), device_(Session::current().device()) {}
  DeviceArray(const DeviceArray&) = delete;
  DeviceArray& operator=(const DeviceArray&) = delete;
  DeviceArray(DeviceArray&& other) noexcept { *this = std::move(other); }
  DeviceArray& operator=(DeviceArray&& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(device_, other.device_);
    return *this;
  }
  ~DeviceArray() { release(data_, bytes(), device_); }

  T* data() const { return data_; }
  size_t size() const { return size_; }
  size_t bytes() const { return size_ * sizeof(T); }

  void fill_bytes(int byte) const {
    if (size_ > 0) check(cudaMemsetAsync(data_, byte, bytes()));
  }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
  int device_ = 0;
};

template <class T>
DeviceArray<T> zeros(size_t size) {
  DeviceArray<T> array(size);
  array.fill_bytes(0);
  return array;
}

}  // namespace zf::cuda
