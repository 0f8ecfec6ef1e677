// Friends-of-friends on the CPU: leaf against leaf, each pair of leaves once.
#include <array>

#include "cpu/spatial/backend.h"
#include "cpu/spatial/walk.h"

namespace zf::cpu {

using spatial::find_root;
using spatial::LinkSearch;
using spatial::Node;
using spatial::TreeView;

namespace {

void link_within_leaf(const Walker& walker, const LinkSearch& search, uint32_t leaf) {
  const Node& own = walker.tree().nodes[leaf];
  for (uint32_t unseen = low_bits(own.size()); unseen != 0;) {
    // Grows the component of the first point not yet seen, until it stops growing or nothing is left to add.
    const int first = lowest_bit(unseen);
    uint32_t component = 1U << first;
    for (uint32_t measured = 0; measured != component && component != unseen;) {
      const int item = lowest_bit(component & ~measured);
      double point[spatial::kMaxTreeAxes];
      Squares squares;
      walker.tree().read_point(own.begin + item, point);
      component |= walker.measure(own, point, search.limit, squares);
      measured |= 1U << item;
    }
    for (uint32_t rest = component; rest != 0; rest &= rest - 1) {
      search.parents[own.begin + lowest_bit(rest)] = own.begin + first;
      search.mates[own.begin + lowest_bit(rest)] = component;
    }
    unseen &= ~component;
  }
  search.connected[leaf] = search.mates[own.begin] == low_bits(own.size());
}

// Unites the points of one leaf with their friends in the leaves after it.
struct Linker : WithinLimit {
  const Walker& walker;
  const LinkSearch& search;
  Node own;

  bool enter(uint32_t node, double /*least*/) const {
    const Node& other = walker.tree().nodes[node];
    if (other.end <= own.end) return false;
    if (search.connected[node] == 0) return true;
    const uint32_t root = find_root(search.parents, other.begin);
    for (uint32_t rest = low_bits(own.size()); rest != 0; rest &= ~search.mates[own.begin + lowest_bit(rest)]) {
      if (find_root(search.parents, own.begin + lowest_bit(rest)) != root) return true;
    }
    return false;
  }

  void visit(uint32_t leaf) const {
    const TreeView& tree = walker.tree();
    const Node& other = tree.nodes[leaf];
    const double* tile = tree.coordinates + own.begin;
    Squares squares;
    uint32_t near = walker.kernels().to_boxes(tree.metric, tree.box(leaf), {tile, tile}, tree.stride, limit, squares) &
                    low_bits(own.size());
    // For each component of this leaf, by its first point, the other leaf's points that it is united with.
    std::array<uint32_t, spatial::kLeafSize> joined{};
    while (near != 0) {
      const uint32_t position = own.begin + lowest_bit(near);
      near &= near - 1;
      uint32_t& done = joined[lowest_bit(search.mates[position])];
      double point[spatial::kMaxTreeAxes];
      tree.read_point(position, point);
      for (uint32_t friends = walker.measure(other, point, limit, squares) & ~done; friends != 0; friends &= ~done) {
        spatial::unite(search.parents, position, other.begin + lowest_bit(friends));
        done |= search.mates[other.begin + lowest_bit(friends)];
      }
      if (done == low_bits(other.size())) near &= ~search.mates[position];
    }
  }
};

template <class Body>
void for_leaves(Context& context, const TreeView& tree, Body body) {
  for_stretches(context, tree.leaf_count(), 32, [&](uint32_t begin, uint32_t end, int) {
    for (uint32_t leaf = begin; leaf < end; ++leaf) body(tree.first_leaf + leaf);
  });
}

}  // namespace

void SpatialBackend::link_within_leaves(const TreeView& tree, const LinkSearch& search) const {
  const Walker walker(context_, tree);
  for_leaves(context_, tree, [&](uint32_t leaf) { link_within_leaf(walker, search, leaf); });
}

void SpatialBackend::link_across_leaves(const TreeView& tree, const LinkSearch& search) const {
  const Walker walker(context_, tree);
  for_leaves(context_, tree, [&](uint32_t leaf) {
    Linker linker{{search.limit}, walker, search, tree.nodes[leaf]};
    walker.walk(tree.box(leaf), linker);
  });
}

void SpatialBackend::tally(const spatial::Grouping& points, spatial::Tally* tallies) const {
  // Threads would fight over a large group's tally, so each counts the roots that it met last by itself.
  struct Recent {
    uint32_t root = spatial::kNoRow;
    uint32_t first_row = 0;
    uint32_t count = 0;
  };
  parallel_for(context_, points.count, chunk_size(context_, points.count), [&](size_t begin, size_t end, int) {
    std::array<Recent, 64> recent;
    const auto flush = [&](const Recent& entry) {
      if (entry.root != spatial::kNoRow) tallies[entry.root].add(entry.first_row, entry.count);
    };
    for (size_t point = begin; point < end; ++point) {
      const uint32_t root = points.roots[point];
      const uint32_t row = points.row(point);
      Recent& entry = recent[(root * 2654435761U) >> 26];
      if (entry.root != root) {
        if (root != spatial::kNoRow) __builtin_prefetch(&tallies[root], 1);
        flush(std::exchange(entry, {root, row, 0}));
      }
      entry.first_row = smaller(entry.first_row, row);
      ++entry.count;
    }
    std::for_each(recent.begin(), recent.end(), flush);
  });
}

}  // namespace zf::cpu
