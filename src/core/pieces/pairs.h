// Counts of pairs in a partitioned job: those of each piece, and those between a piece and its borders.
#pragma once

#include "pieces/partition.h"
#include "spatial/queries/pairs.h"

namespace zf::pieces {

spatial::PairTotals count_pairs(Context& context, spatial::Engine& engine, const Partition& partition,
                                const spatial::PairRequest& request);

}  // namespace zf::pieces
