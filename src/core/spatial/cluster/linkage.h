// Single linkage: the groups that form as the edges of a spanning tree are added in order.
#pragma once

#include "base/span.h"

namespace zf::spatial {

// Edges in the order of joining, between points numbered from 1 to `points`.
struct OrderedEdges {
  const int32_t* from;
  const int32_t* to;
  uint32_t count;
  uint32_t points;
};

// What to make of the edges, in the caller's memory. A bad number or a cycle is an InputError.
struct LinkageRequest {
  OrderedEdges edges;

  // For each of these ascending numbers of edges, `largest` gets the size of the largest group that so many make.
  Span<const int32_t> linked{};
  int32_t* largest = nullptr;

  // Unless null, these get the dendrogram of a whole tree as R's hclust() lays it out. Row s of the two columns of
  // `merge` has what step s joins, each a point (negative) or an earlier step. `order` lists the points so that no
  // branches cross.
  int32_t* merge = nullptr;
  int32_t* order = nullptr;
};

}  // namespace zf::spatial
