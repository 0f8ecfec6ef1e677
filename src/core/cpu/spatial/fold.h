// Runs a Reducer over all points within a limit, on the CPU: one walk for each query.
#pragma once

#include "cpu/spatial/backend.h"
#include "cpu/spatial/walk.h"

namespace zf::cpu {

template <class Reducer>
struct FoldVisitor : WithinLimit {
  const Walker& walker;
  const spatial::Fold<Reducer>& fold;
  const double* point;
  uint32_t skipped;
  typename Reducer::State state;

  bool enter([[maybe_unused]] uint32_t node, double /*least*/) {
    if (fold.reducer.is_done(state)) return false;
    if constexpr (Reducer::kTakesNodes) {
      const spatial::TreeView& tree = walker.tree();
      // A leaf is measured about as fast as its box is tested.
      if (tree.is_leaf(node) || tree.metric.greatest_square({point, point}, tree.box(node)) > limit) return true;
      fold.whole_node(state, tree.nodes[node], skipped);
    }
    return !Reducer::kTakesNodes;
  }

  void visit(uint32_t node) {
    const spatial::Node& leaf = walker.tree().nodes[node];
    Squares squares;
    uint32_t near = fold.without(skipped, leaf, walker.measure(leaf, point, limit, squares));
    if constexpr (Reducer::kTakesNodes) return fold.reducer.whole_node(state, count_bits(near));
    for (; near != 0; near &= near - 1) {
      const int item = lowest_bit(near);
      fold.reducer.pair(state, {{squares[item], walker.tree().rows[leaf.begin + item]}, fold.ruler});
    }
  }
};

template <class Reducer>
void SpatialBackend::fold(const spatial::TreeView& tree, const spatial::TreeView& queries,
                          const spatial::Fold<Reducer>& search) const {
  const Walker walker(context_, tree);
  for_points(context_, queries, [&](uint32_t position, const double* point, int) {
    const uint32_t row = queries.rows[position];
    const uint32_t skipped = search.skips_own ? position : spatial::kNoRow;
    FoldVisitor<Reducer> visitor{{search.limit_of(row)}, walker, search, point, skipped, search.reducer.start(row)};
    walker.walk({point, point}, visitor);
    search.end(row, visitor.state);
  });
}

}  // namespace zf::cpu
