// A table encoded as ranks, in host memory.
#pragma once

#include <memory>
#include <vector>

#include "base/cache.h"
#include "base/context.h"
#include "base/host_array.h"
#include "forest/grow/ranks.h"
#include "forest/table.h"

namespace zf::cpu {

class RankTable {
 public:
  RankTable(Context& context, const forest::Table& table);

  forest::RankView view() const;
  const std::vector<uint32_t>& factors() const { return layout_.factors; }
  size_t bytes() const;

 private:
  uint32_t rows_;
  std::vector<forest::Field> fields_;
  std::vector<HostArray<double>> values_;
  forest::RowLayout layout_;
  HostArray<uint32_t> words_;
};

// Encodes the table, unless the cache has it under `key`.
std::shared_ptr<RankTable> rank_table(Context& context, const forest::Table& table, CacheKey key);

}  // namespace zf::cpu
