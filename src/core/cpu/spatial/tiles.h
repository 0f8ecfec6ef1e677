// The CPU's vector kernels. Each works on a tile of 32 points or boxes, and agrees bit for bit with spatial/metric.h.
#pragma once

#include "spatial/searches.h"

namespace zf::cpu {

using Squares = double[spatial::kLeafSize];

// The most neighbours that TileKernels::sort takes.
constexpr uint32_t kMaxRankSort = 96;

struct TileKernels {
  // Squared distances from `point` to the 32 points at `tile`. Returns a mask of those within `limit`.
  uint32_t (*to_points)(const spatial::Metric& metric, const double* point, const double* tile, size_t stride,
                        double limit, double* squares);
  // The same for the least squares from `box` to the 32 boxes at `tile`.
  uint32_t (*to_boxes)(const spatial::Metric& metric, spatial::BoxView box, spatial::BoxView tile, size_t stride,
                       double limit, double* squares);
  // Sorts distinct neighbours by counting, for each, those before it: no branch depends on the data.
  void (*sort)(spatial::Neighbour* neighbours, uint32_t count);
};

const TileKernels& tile_kernels();

}  // namespace zf::cpu
