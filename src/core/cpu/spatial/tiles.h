// The CPU's vector kernels. Each works on a tile of 32 points or boxes, and agrees bit for bit with spatial::Metric.
#pragma once

#include "spatial/queries/searches.h"

namespace zf::cpu {

using Squares = double[spatial::kLeafSize];

// The most neighbours that TileKernels::sort takes.
constexpr uint32_t kMaxTileSort = 96;

// The leaves within some limit of a leaf of queries, with their boxes side by side.
struct NearLeaves {
  static constexpr uint32_t kCapacity = 8 * spatial::kLeafSize;
  // Odd multiples of 32 keep the axes apart in a cache.
  static constexpr uint32_t kStride = kCapacity + spatial::kLeafSize;

  alignas(64) double low[spatial::kMaxTreeAxes * kStride];
  alignas(64) double high[spatial::kMaxTreeAxes * kStride];
  uint32_t leaves[kCapacity];
  uint32_t begins[kCapacity];
  uint32_t lanes[kCapacity];
  uint32_t count;
};

struct TileKernels {
  // Squared distances from `point` to the 32 points at `tile`. Returns a mask of those within `limit`. In a skewed
  // cell, the others may be too great.
  uint32_t (*to_points)(const spatial::Metric& metric, const double* point, const double* tile, size_t stride,
                        double limit, double* squares);
  // The same for the least squares from `box` to the 32 boxes at `tile`.
  uint32_t (*to_boxes)(const spatial::Metric& metric, spatial::BoxView box, spatial::BoxView tile, size_t stride,
                       double limit, double* squares);
  // Sorts distinct neighbours by counting, for each, those before it: no branch depends on the data.
  void (*sort)(spatial::Neighbour* neighbours, uint32_t count);
  // Lists those leaves' points within `limit` in order, `own_row` first if it is one. Returns their number; if
  // that is below `least` or above kMaxTileSort, nothing is listed.
  uint32_t (*list_within)(const spatial::TreeView& tree, const NearLeaves& around, const double* point,
                          uint32_t own_row, double limit, uint32_t least, spatial::Neighbour* sorted);
};

const TileKernels& tile_kernels();

}  // namespace zf::cpu
