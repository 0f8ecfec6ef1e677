// Counts of pairs with weights or a second binning, on the GPU.
#pragma once

#include "spatial/queries/pair_search.h"

namespace zf::cuda {

void count_pair_by_pair(const spatial::TreeView& tree, const spatial::TreeView& queries,
                        const spatial::PairSearch& search);

}  // namespace zf::cuda
