// A copy of a response on the device.
#pragma once

#include "cuda/transfer.cuh"
#include "forest/targets/response.h"

namespace zf::cuda {

// Points `response` to a copy that lasts as long as `copies`.
inline void take_response(DeviceCopies& copies, forest::Response& response) {
  copies.take(response.labels, response.values, response.scales, response.order, response.weights);
}

}  // namespace zf::cuda
