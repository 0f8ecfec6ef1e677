// The CPU backend's entry for growing trees: each thread takes one tree at a time from the supply.
#pragma once

#include "base/cache.h"
#include "forest/grow/sizes.h"

namespace zf::cpu {

// Grows trees from the supply until it is empty, one to a thread.
void grow_trees(Context& context, const forest::Plan& plan, CacheKey table_key, forest::TreeSupply& supply,
                forest::Harvest& harvest, const forest::FitSums& sums);

// Fills `sums` with the votes of each size in turn. With `may_keep`, the supply must have all the plan's trees.
forest::Finisher try_sizes(Context& context, const forest::Plan& plan, CacheKey table_key, forest::TreeSupply& supply,
                           const forest::FitSums& sums, bool may_keep);

}  // namespace zf::cpu
