// Single linkage: the groups that form as the edges of a spanning tree are added in order.
#pragma once

#include "base/span.h"

namespace zf::spatial {

// Edges between points numbered from 1 to `points`. A bad number or a cycle is an InputError.
struct OrderedEdges {
  Span<const int32_t> from;
  Span<const int32_t> to;
  size_t points;
};

// Writes the size of the largest group before any edge and after each: one more value than there are edges.
void largest_groups(const OrderedEdges& edges, int32_t* largest);

// Writes the dendrogram of a spanning tree as R's hclust() lays it out. Step s joins left[s - 1] and right[s - 1],
// each a point (negative) or an earlier step; `order` lists the points so that no branches cross.
void dendrogram(const OrderedEdges& edges, int32_t* left, int32_t* right, int32_t* order);

}  // namespace zf::spatial
