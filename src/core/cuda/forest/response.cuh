// A copy of a response on the device.
#pragma once

#include "cuda/transfer.cuh"
#include "forest/targets/response.h"

namespace zf::cuda {

class DeviceResponse {
 public:
  // Points `response` to the copy, which lasts as long as this does.
  explicit DeviceResponse(forest::Response& response)
      : labels_(take(response.labels)),
        values_(take(response.values)),
        scales_(take(response.scales)),
        weights_(take(response.weights)) {}

 private:
  template <class T>
  static DeviceArray<T> take(Span<const T>& values) {
    DeviceArray<T> copy = uploaded(values);
    values = {copy.data(), values.size()};
    return copy;
  }

  DeviceArray<int32_t> labels_;
  DeviceArray<double> values_;
  DeviceArray<double> scales_;
  DeviceArray<double> weights_;
};

}  // namespace zf::cuda
