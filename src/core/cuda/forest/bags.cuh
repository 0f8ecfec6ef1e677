// Trees' bags, on the device.
#pragma once

#include "cuda/memory.cuh"
#include "forest/grow/bag.h"

namespace zf::cuda {

// How often each of some trees drew each row: tree after tree, `pitch` bytes apart, padded with 0.
struct DrawCounts {
  static constexpr uint32_t kRowsPerWarp = 128;

  DeviceArray<uint8_t> counts;
  size_t pitch;
};

class DeviceBags {
 public:
  DeviceBags(const forest::Bags& bags, size_t rows);

  DrawCounts count_draws(uint32_t first_tree, uint32_t trees) const;

 private:
  size_t row_count_;
  DeviceArray<uint32_t> starts_;
  DeviceArray<uint32_t> rows_;
  forest::Bagger bagger_;
};

}  // namespace zf::cuda
