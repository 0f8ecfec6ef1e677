// A grown batch cut short at each size of a trial: see forest/grow/sizes.h.
#pragma once

#include "cuda/forest/layout.cuh"
#include "forest/grow/sizes.h"

namespace zf::cuda {

// For each size, what Batch::leaf_bits would be had the trees grown with it.
using LeafBitsBySize = std::array<DeviceArray<uint32_t>, forest::kSizes>;

LeafBitsBySize cut_at_each_size(const Batch& batch, const Leaves& leaves, const StoredTrees& stored);

}  // namespace zf::cuda
