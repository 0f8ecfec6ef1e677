// The CUDA backend's entry points for growing forests.
#pragma once

#include "base/cache.h"
#include "forest/grow/harvest.h"

namespace zf::cuda {

// Grows trees from the queue until it is empty, in batches that fit the memory there is.
void grow_trees(const forest::Plan& plan, CacheKey table_key, forest::TreeSource& queue, forest::Harvest& harvest,
                const forest::FitSums& sums);

void prepare_table(const forest::Table& table, CacheKey key);
bool has_table(CacheKey key, int device);

}  // namespace zf::cuda
