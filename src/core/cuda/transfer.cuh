// Copies between host and device. Each is ordered after the kernels launched so far, and has ended when it returns.
#pragma once

#include <vector>

#include "base/span.h"
#include "cuda/memory.cuh"

namespace zf::cuda {

struct Copy {
  void* to;
  const void* from;
  size_t bytes;
};

template <class T>
Copy copy_of(T* to, const T* from, size_t count) {
  return {to, from, count * sizeof(T)};
}

// For inputs and results: spread over the context's threads, and booked as upload or download time.
void upload(const std::vector<Copy>& copies);
void download(const std::vector<Copy>& copies);

template <class T>
DeviceArray<T> uploaded(Span<const T> values) {
  DeviceArray<T> array(values.size());
  if (!values.empty()) upload({copy_of(array.data(), values.data(), values.size())});
  return array;
}

// Owns the device's copies of some arrays.
class DeviceCopies {
 public:
  // Uploads each array, and points it to the copy.
  template <class... T>
  void take(Span<const T>&... arrays) {
    (take_one(arrays), ...);
  }

 private:
  template <class T>
  void take_one(Span<const T>& array) {
    copies_.push_back(uploaded(Span(reinterpret_cast<const uint8_t*>(array.data()), array.size() * sizeof(T))));
    array = {reinterpret_cast<const T*>(copies_.back().data()), array.size()};
  }

  std::vector<DeviceArray<uint8_t>> copies_;
};

// Takes the page faults of fresh host memory now, while kernels run, so that a download into it need not.
void prepare_download(const std::vector<Copy>& copies);

// For the small tables and counters that steer the work, which count as compute time.
// to_device() gives an array of at least `count` elements that starts with the values.
template <class T>
DeviceArray<T> to_device(const std::vector<T>& values, size_t count = 0) {
  DeviceArray<T> array(larger(values.size(), count));
  if (values.empty()) return array;
  // The driver has taken its own copy of pageable memory by the time this returns.
  check(cudaMemcpyAsync(array.data(), values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return array;
}

void read_back(const Copy& copy);

template <class T>
std::vector<T> to_host(const T* data, size_t count) {
  std::vector<T> values(count);
  read_back(copy_of(values.data(), data, count));
  return values;
}

template <class T>
T read_value(const T* data) {
  return to_host(data, 1)[0];
}

}  // namespace zf::cuda
