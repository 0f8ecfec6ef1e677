// What shared_neighbours() reads and writes. It weighs each link between neighbours by the share of their neighbours
// that the two have in common. shared_on.h has the steps.
#pragma once

#include "spatial/engine.h"

namespace zf::spatial {

// Lists of neighbours among one set of points, as pairs of rows from 1. A `to` may be kMissingInteger.
struct NeighbourLinks {
  const int32_t* from;  // Null if `to` is a matrix with a row for each point.
  const int32_t* to;
  size_t count;
  uint32_t points;

  ZF_HD uint32_t from_row(size_t at) const { return from != nullptr ? from[at] - 1 : at % points; }
  // A point is in its own neighbourhood anyway, so that link counts as missing.
  ZF_HD bool is_real(size_t at) const {
    return to[at] != kMissingInteger && static_cast<uint32_t>(to[at] - 1) != from_row(at);
  }
};

struct SharedRequest {
  NeighbourLinks links;
  double min_share;
  AllocatePairs allocate;  // Its `dist` gets the shares.
};

}  // namespace zf::spatial
