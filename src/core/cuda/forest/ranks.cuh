// A table encoded as ranks, on the device.
#pragma once

#include <memory>
#include <vector>

#include "cuda/memory.cuh"
#include "forest/grow/ranks.h"
#include "forest/table.h"

namespace zf::cuda {

class RankTable {
 public:
  explicit RankTable(const forest::Table& table);

  forest::RankView view() const;
  const DeviceArray<uint32_t>& factors() const { return factors_; }
  uint32_t highest_rank() const { return highest_rank_; }
  size_t bytes() const;

 private:
  uint32_t rows_;
  forest::RowLayout layout_;
  uint32_t highest_rank_ = 0;
  DeviceArray<forest::Field> fields_;
  std::vector<DeviceArray<double>> values_;
  DeviceArray<uint32_t> factors_;
  DeviceArray<uint32_t> words_;
};

// Encodes the table, unless the cache has it under `key`.
std::shared_ptr<RankTable> rank_table(const forest::Table& table, CacheKey key);

}  // namespace zf::cuda
