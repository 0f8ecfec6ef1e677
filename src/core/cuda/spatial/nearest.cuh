// The three ways in which a GPU finds the nearest neighbours in a TreeView. SpatialBackend::nearest() chooses among
// them, and all give the same results.
#pragma once

#include "spatial/queries/searches.h"

namespace zf::cuda {

// The positions of some queries, and their number, both on the device. Null stands for all queries.
struct QueryList {
  uint32_t* positions = nullptr;
  uint32_t* count = nullptr;
};

// A lane per query. A packet that turns out too spread out to gain by walking together is added to `deferred`.
void nearest_by_packet(const spatial::TreeView& tree, const spatial::TreeView& queries,
                       const spatial::NearestSearch& search, QueryList deferred);

// A warp per query, for any k and any number of axes.
void nearest_by_warp(const spatial::TreeView& tree, const spatial::TreeView& queries,
                     const spatial::NearestSearch& search, QueryList list = {});

// A lane per query, against all points.
void nearest_by_brute_force(const spatial::TreeView& tree, const spatial::TreeView& queries,
                            const spatial::NearestSearch& search);

}  // namespace zf::cuda
