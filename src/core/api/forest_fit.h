// The entry points for growing forests. Each checks its input, and picks a device or shares the trees among several.
#pragma once

#include <vector>

#include "base/cache.h"
#include "base/context.h"
#include "forest/grow/sizes.h"
#include "forest/table.h"

namespace zf::api {

// The devices that share a fit's trees, in place of the context's one.
struct Sharing {
  std::vector<int> devices;  // kCpuDevice, kAnyGpu or a GPU's number; empty for the context's device
  int64_t gpu_trees = -1;    // how many trees the GPUs grow between them; negative to share from one queue
};

// Grows the trees that `options` numbers. The encoded table is kept under
// `table_key`. Throws InputError for anything outside the ranges in forest/grow/options.h.
void fit_forest(Context& context, const forest::Table& table, CacheKey table_key, const forest::Response& response,
                const forest::GrowthOptions& options, const forest::FitOutput& output, const Sharing& sharing = {});

// The same with the best `min_node_size` of a trial, on one device. Options must not limit the leaves. The trees grow
// once if the device can hold them all, and otherwise again at the size that wins.
forest::SizeChoice fit_best_size(Context& context, const forest::Table& table, CacheKey table_key,
                                 const forest::Response& response, const forest::GrowthOptions& options,
                                 const forest::FitOutput& output);

// The trial alone, for trees that are shared out. The sums of several ranges add up, for forest::choose_size().
void try_sizes(Context& context, const forest::Table& table, CacheKey table_key, const forest::Response& response,
               const forest::GrowthOptions& options, const forest::FitSums& trial, const Sharing& sharing = {});

// Encodes a table ahead of many fits, and keeps it under `table_key`.
void prepare_table(Context& context, const forest::Table& table, CacheKey table_key);

}  // namespace zf::api
