// Which points have enough others within a length to be DBSCAN's cores, where enough is many.
//
// A count takes whole nodes inside its sphere, but must look at the points along the rim, and those grow in number with
// the density. So one point of a node, its anchor, counts for all points within some reach of it. Each of those has at
// least the anchor's count at the length less the reach, and at most its count at the length plus the reach. The reach
// is halved again and again, and only the points that all these bounds leave in doubt count for themselves.
#pragma once

#include "spatial/queries/count.h"
#include "spatial/tree/build.h"

namespace zf::spatial {

// For fewer points than this, a sphere that holds enough is hardly wider than a leaf, and the bounds settle little.
constexpr uint32_t kLeastPointsForAnchors = 512;
// An anchor counts twice, which does not pay for fewer of a leaf's points than this.
constexpr int kLeastFollowers = 6;
// Equal points would follow their anchor at any reach.
constexpr int kMostHalvings = 10;

// What is known of a leaf's points, as masks.
struct LeafVerdicts {
  uint32_t in_doubt;
  uint32_t cores;
  uint32_t followers;  // Those in doubt that are within reach of the anchor of `leader`.
  uint32_t leader;     // The leaf itself, or a node above it.
};

struct Anchors {
  TreeView tree;
  uint32_t* positions;   // By node: its anchor.
  uint32_t* parents;     // By node, with kNoNode in the top plane.
  LeafVerdicts* leaves;  // From the first leaf.

  // Takes the most central of a leaf's points, or of the anchors of a node's children.
  ZF_HD void place(uint32_t node) const {
    const Box<> box = tree.box(node);
    const Node range = tree.nodes[node];
    const bool is_leaf = tree.is_leaf(node);
    const uint32_t parts = is_leaf ? range.size() : tree.child_count(node);
    Neighbour best{kInfinity, range.begin};
    for (uint32_t part = 0; part < parts; ++part) {
      const uint32_t position = is_leaf ? range.begin + part : positions[range.first_child + part];
      double point[kMaxTreeAxes];
      tree.read_point(position, point);
      best = smaller(best, Neighbour{tree.metric.greatest_square({point, point}, box), position});
      if (!is_leaf) parents[range.first_child + part] = node;
    }
    positions[node] = best.row;
    if (is_leaf) leaves[node - tree.first_leaf] = {low_bits(parts), 0, 0, node};
  }

  // The highest node over a leaf that is at most twice the reach across, or else the leaf. A node is no narrower than
  // its children, so no leader lies inside another, and no two have the same anchor.
  ZF_HD uint32_t leader_of(uint32_t node, double reach_square) const {
    for (; parents[node] != kNoNode; node = parents[node]) {
      const Box<> box = tree.box(parents[node]);
      if (tree.metric.greatest_square(box, box) > 4 * reach_square) break;
    }
    return node;
  }

  ZF_HD void find_followers(uint32_t leaf, double reach_square) const {
    LeafVerdicts& own = leaves[leaf];
    own.followers = 0;
    if (count_bits(own.in_doubt) < kLeastFollowers) return;
    own.leader = leader_of(tree.first_leaf + leaf, reach_square);
    const double* anchor = tree.coordinates + positions[own.leader];
    const double* points = tree.coordinates + tree.nodes[tree.first_leaf + leaf].begin;
    uint32_t near = 0;
    for (uint32_t rest = own.in_doubt; rest != 0; rest &= rest - 1) {
      const int item = lowest_bit(rest);
      if (tree.metric.strided_square(anchor, tree.stride, points + item, tree.stride) <= reach_square) {
        near |= 1U << item;
      }
    }
    if (count_bits(near) >= kLeastFollowers) own.followers = near;
  }
};

// More than rounding can add to the three sides of a triangle, where they are not much longer than `length`: a share
// of each, the error of a way round each axis that wraps, and squares that underflow.
inline double triangle_margin(const Frame& frame, double length) {
  return length * 0x1p-40 + 4 * frame.axes * frame.space.embedded(frame.axes, frame.scale).wrap_error() + 0x1p-500;
}

template <class Backend>
void place_anchors(Backend& backend, const Tree<Backend>& tree, Anchors anchors) {
  for (size_t plane = tree.plane_begin.size() - 1; plane > 0; --plane) {
    const uint32_t first = tree.plane_begin[plane - 1];
    backend.for_each(tree.plane_begin[plane] - first,
                     [=] ZF_LAMBDA(size_t at) { anchors.place(first + static_cast<uint32_t>(at)); });
  }
}

// A tree of the anchors that have followers.
template <class Backend>
Tree<Backend> followed_anchors(Backend& backend, const Tree<Backend>& tree, Anchors anchors) {
  const auto followed_array = backend.template filled<uint32_t>(tree.view.node_count, 0);
  const auto flag_array = backend.template filled<uint8_t>(tree.view.count, 0);
  uint32_t* is_followed = followed_array.data();
  uint8_t* flags = flag_array.data();
  backend.for_each(tree.view.leaf_count(), [=] ZF_LAMBDA(size_t leaf) {
    if (anchors.leaves[leaf].followers != 0) atomic_write(is_followed + anchors.leaves[leaf].leader, 1U);
  });
  backend.for_each(tree.view.node_count, [=] ZF_LAMBDA(size_t node) {
    if (is_followed[node] != 0) flags[anchors.positions[node]] = 1;
  });
  return build_subtree(backend, tree, flags);
}

enum class CountBound : uint8_t { kLower, kUpper };

// Settles the followers whose anchor's count within `length` decides them. False if there are no followers.
template <class Backend>
bool settle_followers(Backend& backend, const Tree<Backend>& tree, Anchors anchors, CountSearch search, double length,
                      CountBound bound) {
  const Tree<Backend> followed = followed_anchors(backend, tree, anchors);
  if (followed.view.count == 0) return false;
  search.limit = length * length;
  backend.fold(tree.view, followed.view, search);
  backend.for_each(tree.view.leaf_count(), [=] ZF_LAMBDA(size_t leaf) {
    LeafVerdicts& own = anchors.leaves[leaf];
    if (own.followers == 0) return;
    const uint32_t row = anchors.tree.rows[anchors.positions[own.leader]];
    const bool has_enough = static_cast<uint32_t>(search.reducer.counts[row]) >= search.reducer.enough;
    if (has_enough != (bound == CountBound::kLower)) return;
    if (has_enough) own.cores |= own.followers;
    own.in_doubt &= ~own.followers;
    own.followers = 0;
  });
  return true;
}

// Uses the search's counts as working memory. False if the points are too far apart for any to follow an anchor.
template <class Backend>
bool settle_by_anchors(Backend& backend, const Tree<Backend>& tree, Anchors anchors, CountSearch search) {
  const double length = std::sqrt(search.limit);
  const double margin = triangle_margin(tree.frame, length);
  int halvings = 0;
  for (; halvings < kMostHalvings; ++halvings) {
    const double reach = length / (2 << halvings);
    if (reach <= margin) break;
    const double reach_square = reach * reach;
    backend.for_each(tree.view.leaf_count(),
                     [=] ZF_LAMBDA(size_t leaf) { anchors.find_followers(static_cast<uint32_t>(leaf), reach_square); });
    if (!settle_followers(backend, tree, anchors, search, length - reach - margin, CountBound::kLower)) break;
    settle_followers(backend, tree, anchors, search, length + reach + margin, CountBound::kUpper);
  }
  return halvings > 0;
}

// Gives the settled points a count of `enough` or 0, and returns a tree of the others.
template <class Backend>
Tree<Backend> points_in_doubt(Backend& backend, const Tree<Backend>& tree, Anchors anchors, CountSearch search) {
  const auto flag_array = backend.template array<uint8_t>(tree.view.count);
  uint8_t* flags = flag_array.data();
  backend.for_each(size_t{tree.view.leaf_count()} * kLeafSize, [=] ZF_LAMBDA(size_t at) {
    const LeafVerdicts own = anchors.leaves[at / kLeafSize];
    const Node leaf = anchors.tree.nodes[anchors.tree.first_leaf + at / kLeafSize];
    const uint32_t item = at % kLeafSize;
    if (item >= leaf.size()) return;
    const bool is_core = (own.cores >> item & 1) != 0;
    search.reducer.counts[anchors.tree.rows[leaf.begin + item]] =
        is_core ? static_cast<int32_t>(search.reducer.enough) : 0;
    flags[leaf.begin + item] = own.in_doubt >> item & 1;
  });
  return build_subtree(backend, tree, flags);
}

// A count of the points among themselves, of which only this holds: each is on the right side of `enough`.
template <class Backend>
void count_for_cores(Backend& backend, const Tree<Backend>& tree, CountSearch search) {
  const TreeView& all = tree.view;
  if (search.reducer.enough < kLeastPointsForAnchors || all.count == 0) return backend.fold(all, all, search);
  const auto positions = backend.template array<uint32_t>(all.node_count);
  const auto parents = backend.template filled<uint32_t>(all.node_count, 0xFF);
  const auto leaves = backend.template array<LeafVerdicts>(all.leaf_count());
  const Anchors anchors{all, positions.data(), parents.data(), leaves.data()};
  place_anchors(backend, tree, anchors);
  if (!settle_by_anchors(backend, tree, anchors, search)) return backend.fold(all, all, search);
  backend.fold(all, points_in_doubt(backend, tree, anchors, search).view, search);
}

}  // namespace zf::spatial
