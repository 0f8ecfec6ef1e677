// The CPU's walk of a tree, for one point or one box.
#pragma once

#include "base/parallel.h"
#include "cpu/spatial/tiles.h"

namespace zf::cpu {

class Walker {
 public:
  // One walk may cross the whole tree, which takes seconds on a large one, so it polls on its way.
  static constexpr uint32_t kBranchesPerPoll = 128;

  Walker(Context& context, const spatial::TreeView& tree) : context_(context), tree_(tree), kernels_(tile_kernels()) {}

  const spatial::TreeView& tree() const { return tree_; }
  const TileKernels& kernels() const { return kernels_; }

  // Squared distances to a leaf's points, and a mask of those within `limit`.
  uint32_t measure(const spatial::Node& leaf, const double* point, double limit, double* squares) const {
    return kernels_.to_points(tree_.metric, point, tree_.coordinates + leaf.begin, tree_.stride, limit, squares) &
           low_bits(leaf.size());
  }

  // Offers the visitor each node that may hold a point before visitor.bound(), which may fall meanwhile:
  //   bool enter(node, least square)  whether to look inside
  //   void visit(leaf)
  //   bool nearest_first()            whether the order is worth its cost just now
  template <class Visitor>
  void walk(spatial::BoxView box, Visitor& visitor) const {
    uint32_t branches = 0;
    if (tree_.top_count > 0) walk_siblings(0, tree_.top_count, box, visitor, branches);
  }

  // The same among the descendants of a node that is no leaf.
  template <class Visitor>
  void walk_below(uint32_t node, spatial::BoxView box, Visitor& visitor) const {
    uint32_t branches = 0;
    walk_siblings(tree_.nodes[node].first_child, tree_.child_count(node), box, visitor, branches);
  }

 private:
  template <class Visitor>
  void walk_siblings(uint32_t first, uint32_t count, spatial::BoxView box, Visitor& visitor, uint32_t& branches) const {
    if (++branches % kBranchesPerPoll == 0) context_.poll();
    Squares least;
    uint32_t pending = low_bits(count) & kernels_.to_boxes(tree_.metric, box, {tree_.low + first, tree_.high + first},
                                                           tree_.box_stride, visitor.bound().square, least);
    const auto best_case = [&](int child) {
      return spatial::Neighbour{least[child], tree_.nodes[first + child].first_row};
    };
    while (pending != 0) {
      int child = lowest_bit(pending);
      if (visitor.nearest_first()) {
        for (uint32_t rest = pending & (pending - 1); rest != 0; rest &= rest - 1) {
          const int other = lowest_bit(rest);
          if (!(best_case(other) < visitor.bound())) pending &= ~(1U << other);
          if (least[other] < least[child]) child = other;
        }
      }
      pending &= ~(1U << child);
      const uint32_t node = first + child;
      if (!(best_case(child) < visitor.bound()) || !visitor.enter(node, least[child])) continue;
      if (tree_.is_leaf(node)) {
        visitor.visit(node);
      } else {
        walk_siblings(tree_.nodes[node].first_child, tree_.child_count(node), box, visitor, branches);
      }
    }
  }

  Context& context_;
  const spatial::TreeView& tree_;
  const TileKernels& kernels_;
};

// The part of a visitor that takes every node within a fixed limit, in any order.
struct WithinLimit {
  double limit;

  spatial::Neighbour bound() const { return {limit, spatial::kNoRow}; }
  static bool nearest_first() { return false; }
};

// Fills a NearLeaves, and stops one leaf past its capacity.
template <class Admits>
struct LeafLister : WithinLimit {
  const spatial::TreeView& tree;
  NearLeaves& around;
  Admits admits;

  bool enter(uint32_t node, double /*least*/) const { return around.count <= NearLeaves::kCapacity && admits(node); }

  void visit(uint32_t leaf) const {
    const uint32_t at = around.count++;
    if (at == NearLeaves::kCapacity) return;
    around.leaves[at] = leaf;
    around.begins[at] = tree.nodes[leaf].begin;
    around.lanes[at] = low_bits(tree.nodes[leaf].size());
    for (int axis = 0; axis < tree.metric.axes; ++axis) {
      around.low[axis * NearLeaves::kStride + at] = tree.low[axis * tree.box_stride + leaf];
      around.high[axis * NearLeaves::kStride + at] = tree.high[axis * tree.box_stride + leaf];
    }
  }
};

// Lists the leaves within a limit of a box, but not under a node that admits(node) denies. False if they do not fit.
template <class Admits>
bool list_leaves_near(const Walker& walker, spatial::BoxView box, double limit, NearLeaves& around, Admits admits) {
  around.count = 0;
  LeafLister<Admits> lister{{limit}, walker.tree(), around, admits};
  walker.walk(box, lister);
  return around.count <= NearLeaves::kCapacity;
}

// Calls body(begin, end, worker) on short stretches of a tree's positions, and reports progress.
template <class Body>
void for_stretches(Context& context, size_t count, size_t stretch, Body body) {
  parallel_for(context, count, stretch, [&](size_t begin, size_t end, int worker) {
    if (worker == 0) context.set_progress(static_cast<double>(begin) / static_cast<double>(count));
    body(static_cast<uint32_t>(begin), static_cast<uint32_t>(end), worker);
  });
}

// Calls body(position, point, worker) for each point of a tree. A query may be slow, so each polls every so often.
template <class Body>
void for_points(Context& context, const spatial::TreeView& tree, Body body) {
  for_stretches(context, tree.count, 256, [&](uint32_t begin, uint32_t end, int worker) {
    for (uint32_t position = begin; position < end; ++position) {
      if (position % 16 == 0) context.poll();
      double point[spatial::kMaxTreeAxes];
      tree.read_point(position, point);
      body(position, point, worker);
    }
  });
}

}  // namespace zf::cpu
