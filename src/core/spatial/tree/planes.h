// The shape of the tree from its cells upwards. There are few cells, so the host works it out for both backends.
#pragma once

#include <vector>

#include "spatial/tree/tree.h"

namespace zf::spatial {

struct Cut {
  uint32_t position;  // Where a cell starts.
  uint32_t depth;     // Smaller where the cells on its two sides part higher in the z-order.
};

// The points between two cuts.
ZF_HD Node cell_after(const Cut* cut) { return {cut[0].position, cut[1].position, 0, 0}; }

struct Planes {
  std::vector<Node> nodes;      // All above the leaves, and one more to end the last one's children.
  std::vector<uint32_t> begin;  // Each plane's first node, and then the number of nodes.
};

// `cuts` ascend from position 0, at most kCellSize apart, and end with one at the number of points.
Planes plan_planes(const std::vector<Cut>& cuts);

}  // namespace zf::spatial
