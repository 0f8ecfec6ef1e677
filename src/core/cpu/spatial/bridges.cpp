// One round of the spanning tree's search on the CPU.
#include "cpu/spatial/backend.h"
#include "cpu/spatial/walk.h"

namespace zf::cpu {

using spatial::Neighbour;
using spatial::TreeView;

namespace {

// Looks for one point's nearest point in another component.
struct BridgeFinder {
  const Walker& walker;
  const spatial::BridgeSearch& search;
  const double* point;
  uint32_t component;
  double core;
  Neighbour best;

  Neighbour bound() const { return best; }
  static bool nearest_first() { return true; }
  bool enter(uint32_t node, double /*least*/) const {
    return search.node_components[node] != component && search.may_beat(walker.tree(), node, core, best);
  }

  void visit(uint32_t leaf) {
    const spatial::Node& other = walker.tree().nodes[leaf];
    Squares squares;
    for (uint32_t near = walker.measure(other, point, best.square, squares); near != 0; near &= near - 1) {
      const uint32_t position = other.begin + lowest_bit(near);
      const Neighbour candidate{larger(squares[lowest_bit(near)], larger(core, search.core_at(position))),
                                walker.tree().rows[position]};
      if (search.components[position] != component && candidate < best) best = candidate;
    }
  }
};

// Visits the listed leaves instead of walking the tree. The point's own leaf comes first, since it is the likeliest to
// lower the bound.
void visit_listed(BridgeFinder& finder, uint32_t own_leaf, const NearLeaves& around) {
  const TreeView& tree = finder.walker.tree();
  if (finder.enter(own_leaf, 0)) finder.visit(own_leaf);
  for (uint32_t first = 0; first < around.count; first += spatial::kLeafSize) {
    Squares least;
    uint32_t near = low_bits(around.count - first) &
                    finder.walker.kernels().to_boxes(tree.metric, {finder.point, finder.point},
                                                     {around.low + first, around.high + first}, NearLeaves::kStride,
                                                     finder.best.square, least);
    for (; near != 0; near &= near - 1) {
      const int item = lowest_bit(near);
      const uint32_t leaf = around.leaves[first + item];
      if (Neighbour{least[item], tree.nodes[leaf].first_row} < finder.best && finder.enter(leaf, 0)) finder.visit(leaf);
    }
  }
}

// The points of a leaf share one walk, which lists the other leaves that any of them may want.
void search_leaf(const Walker& walker, const spatial::BridgeSearch& search, uint32_t leaf, NearLeaves& around) {
  // For fewer points, that walk costs more than it spares.
  constexpr int kLeastSharing = 3;
  const spatial::Node range = walker.tree().nodes[leaf];
  uint32_t asking = 0;
  double limit = 0;
  for (uint32_t item = 0; item < range.size(); ++item) {
    const double bound = search.shortest_of(search.components[range.begin + item]);
    if (!search.needs_search(range.begin + item, bound)) continue;
    asking |= 1U << item;
    limit = larger(limit, bound);
  }
  const uint32_t whole = search.node_components[leaf];
  const auto may_be_wanted = [&](uint32_t node) {
    return node != leaf && (whole == spatial::kMixedComponents || search.node_components[node] != whole);
  };
  const bool is_listed = count_bits(asking) >= kLeastSharing &&
                         list_leaves_near(walker, walker.tree().box(leaf), limit, around, may_be_wanted);
  for (; asking != 0; asking &= asking - 1) {
    const uint32_t position = range.begin + lowest_bit(asking);
    const uint32_t component = search.components[position];
    const Neighbour bound{search.shortest_of(component), spatial::kNoRow};
    if (!search.needs_search(position, bound.square)) continue;
    double point[spatial::kMaxTreeAxes];
    walker.tree().read_point(position, point);
    BridgeFinder finder{walker, search, point, component, search.core_at(position), bound};
    is_listed ? visit_listed(finder, leaf, around) : walker.walk({point, point}, finder);
    atomic_lower(&search.shortest[component], bit_cast<uint64_t>(finder.best.square));
    search.record(position, finder.best);
  }
}

}  // namespace

void SpatialBackend::find_bridges(const TreeView& tree, const spatial::BridgeSearch& search) const {
  const Walker walker(context_, tree);
  std::vector<NearLeaves> near_leaves(smaller<size_t>(context_.threads, tree.leaf_count()));
  for_stretches(context_, tree.leaf_count(), 8, [&](uint32_t begin, uint32_t end, int worker) {
    for (uint32_t leaf = begin; leaf < end; ++leaf) {
      context_.poll();
      search_leaf(walker, search, tree.first_leaf + leaf, near_leaves[worker]);
    }
  });
}

}  // namespace zf::cpu
