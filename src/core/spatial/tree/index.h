// An Index holds one job's points and queries, and runs the searches of queries/searches.h on them, so that engine_on.h
// need not know how they are stored. This is the one for the plane tree. AtlasIndex, in spatial/wide/index.h, has the
// same members.
#pragma once

#include "spatial/cluster/cores.h"
#include "spatial/cluster/dbscan.h"
#include "spatial/cluster/spanning_tree.h"
#include "spatial/queries/pair_search.h"

namespace zf::spatial {

template <class Backend>
class TreeIndex {
 public:
  // Whether count_pairs() can use a PairSieve. Only then is there a diameter(), from which that is planned.
  static constexpr bool kSievesPairs = true;

  // Above kMaxTreeAxes the trees have no nodes, and only nearest() may be called. It then compares every pair.
  TreeIndex(Backend& backend, const Points& points, const Points* queries)
      : backend_(backend), trees_(build_trees(backend, points, queries)) {}

  const Ruler& ruler() const { return trees_.ruler; }
  // count_pairs() wants the weights in the index's own order. These give the row at each position of that order, or are
  // null if it is the order of the rows.
  const uint32_t* point_rows() const { return points().rows; }
  const uint32_t* query_rows() const { return queries().rows; }

  // No point is farther from a query than this, once they are embedded and scaled.
  double diameter() const {
    const Frame& frame = trees_.points->frame;
    double length = 0;
    for (size_t axis = 0; axis < frame.extents.size(); ++axis) {
      Extent extent = frame.extents[axis];
      extent.add(trees_.queries->frame.extents[axis]);
      length = std::hypot(length, larger(extent.high * frame.scale - extent.low * frame.scale, 0.0));
    }
    return length * (1 + 0x1p-40);
  }

  // Makes room for the delivery of the results. Nothing may be searched afterwards.
  void release() { trees_ = {}; }

  // This and within() may return before a GPU has finished. Call the backend's wait() before any use of their results
  // but delivery.
  void nearest(const NearestSearch& search) const { backend_.nearest(points(), queries(), search); }

  // Lists about so many pairs at a time, in memory of its own, and shows each batch when it is whole.
  void nearest_in_batches(size_t pairs, NearestSearch search, const SeeBatch& see) const {
    const TreeView& all = queries();
    const size_t leaves = larger<size_t>(pairs / search.k / kLeafSize, 1);
    const BatchLists<Backend> lists(backend_, smaller<size_t>(leaves * kLeafSize, all.count), search);
    for (TreeView batch = all; batch.first_leaf < all.node_count; batch.first_leaf = batch.node_count) {
      batch.node_count = smaller<size_t>(batch.first_leaf + leaves, all.node_count);
      search.batch_begin += search.batch_size;
      search.batch_size = backend_.to_host(all.nodes + batch.node_count - 1, 1)[0].end - search.batch_begin;
      backend_.nearest(points(), batch, search);
      backend_.wait();
      see(all.rows, search);
    }
  }

  template <class Reducer>
  void fold(const Fold<Reducer>& search) const {
    backend_.fold(points(), queries(), search);
  }
  void within(const RadiusSearch& search, size_t /*queries*/) const { backend_.within(points(), queries(), search); }
  void count_pairs(const PairSearch& search) const { backend_.count_pairs(points(), queries(), search); }

  // The groups of points that are linked within a limit.
  Roots<Backend> link(double limit) const { return {link_points(backend_, points(), limit), points().rows}; }

  // Counts neighbours for DBSCAN, which asks only whether a count reaches the reducer's `enough`. A count may be wrong
  // in any other way.
  void count_for_cores(const CountSearch& search) const {
    if constexpr (Backend::kCountsByAnchors) {
      spatial::count_for_cores(backend_, *trees_.points, search);
    } else {
      fold(search);
    }
  }

  void dbscan(double limit, uint32_t min_points, int32_t* group, int32_t* size, int32_t* core) const {
    spatial::dbscan(backend_, *trees_.points, limit, min_points, group, size, core);
  }

  // Gives `spanning` its edges. Its points, ruler and cores must be set.
  void find_edges(Spanning<Backend>& spanning) const {
    const auto node_cores = backend_.template array<double>(spanning.cores.size() > 0 ? points().node_count : 0);
    const auto node_components = backend_.template array<uint32_t>(points().node_count);
    spatial::find_edges(backend_, points().rows, spanning, [&](BridgeSearch search) {
      search.node_components = node_components.data();
      search.node_cores = node_cores.data();
      start_round(backend_, *trees_.points, search, node_components.data(), node_cores.data());
      backend_.find_bridges(points(), search);
    });
  }

 private:
  const TreeView& points() const { return trees_.points->view; }
  const TreeView& queries() const { return trees_.queries->view; }

  Backend& backend_;
  Trees<Backend> trees_;
};

}  // namespace zf::spatial
