// One round of the spanning tree's search on the CPU.
#include "cpu/spatial/backend.h"
#include "cpu/spatial/walk.h"

namespace zf::cpu {

using spatial::Neighbour;
using spatial::TreeView;

namespace {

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

}  // namespace

void SpatialBackend::find_bridges(const TreeView& tree, const spatial::BridgeSearch& search) const {
  const Walker walker(context_, tree);
  for_points(context_, tree, [&](uint32_t position, const double* point, int) {
    const uint32_t component = search.components[position];
    BridgeFinder finder{
        walker, search, point, component, search.core_at(position), {search.shortest_of(component), spatial::kNoRow}};
    if (search.floors[position] <= finder.best.square) walker.walk({point, point}, finder);
    atomic_lower(&search.shortest[component], bit_cast<uint64_t>(finder.best.square));
    search.record(position, finder.best);
  });
}

}  // namespace zf::cpu
