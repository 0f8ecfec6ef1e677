// The CUDA backend's entry points for growing forests.
#pragma once

#include "base/cache.h"
#include "forest/grow/sizes.h"

namespace zf::cuda {

// Grows trees from the supply until it is empty, in batches that fit the memory there is.
void grow_trees(const forest::Plan& plan, CacheKey table_key, forest::TreeSupply& supply, forest::Harvest& harvest,
                const forest::FitSums& sums);

// Encodes a table as ranks, and keeps it under `key`. holds_ranks() says whether a device has it.
void prepare_table(const forest::Table& table, CacheKey key);
bool holds_ranks(CacheKey key, int device);

// Fills `sums` with the votes of each size in turn. The result must not outlast the Session.
forest::Finisher try_sizes(const forest::Plan& plan, CacheKey table_key, forest::TreeSupply& supply,
                           const forest::FitSums& sums, bool may_keep);

}  // namespace zf::cuda
