// Trees' bags, on the device.
#pragma once

#include "cuda/transfer.cuh"
#include "forest/grow/bag.h"

namespace zf::cuda {

// The bags of some trees: one after another, `pitch` bytes apart, padded with 0.
struct DrawCounts {
  static constexpr uint32_t kRowsPerWarp = 128;

  DrawCounts(size_t rows, uint32_t trees)
      : pitch(divide_up(rows, kRowsPerWarp) * kRowsPerWarp), counts(zeros<uint8_t>(pitch * trees)) {}

  size_t pitch;
  DeviceArray<uint8_t> counts;
};

class DeviceBags {
 public:
  explicit DeviceBags(const forest::Bags& bags);

  DrawCounts count_draws(uint32_t first_tree, uint32_t trees) const;

 private:
  DrawCounts count_unit_draws(uint32_t first_tree, uint32_t trees) const;

  size_t rows_;
  size_t units_;
  forest::Bagger bagger_;
  DeviceCopies copies_;
};

}  // namespace zf::cuda
