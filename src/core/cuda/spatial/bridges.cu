// One round of the spanning tree's search on the GPU.
#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/packet.cuh"

namespace zf::cuda {

using spatial::BridgeSearch;

namespace {

// The first of the neighbours that `lanes` hold; their squares are not negative.
__device__ __forceinline__ Neighbour warp_first(Neighbour own, uint32_t lanes) {
  const auto bits = bit_cast<uint64_t>(own.square);
  for (const uint32_t word : {static_cast<uint32_t>(bits >> 32), static_cast<uint32_t>(bits), own.row}) {
    if (count_bits(lanes) > 1) lanes &= lanes_where(word == warp_min(has_lane(lanes) ? word : ~0U));
  }
  return {from_lane(own.square, lowest_bit(lanes)), from_lane(own.row, lowest_bit(lanes))};
}

template <int Axes>
struct BridgeFinder : VisitorDefaults<Axes, true> {
  const TreeView& tree;
  const Packet<Axes>& packet;
  const BridgeSearch& search;
  uint32_t component;
  Neighbour best;
  bool searches;

  __device__ bool admits(uint32_t node) const {
    const uint32_t other = search.node_components[node];
    return other == spatial::kMixedComponents || other != search.node_components[packet.node];
  }

  __device__ uint32_t select(uint32_t node, uint32_t lanes, uint32_t /*least*/) const {
    return lanes & lanes_where(search.node_components[node] != component &&
                               Neighbour{packet.least_square(tree, node), tree.nodes[node].first_row} < best);
  }

  __device__ void visit(const Node leaf, uint32_t lanes) {
    const Tile<Axes> tile(tree, leaf);
    const uint32_t row = tree.rows[tile.position];
    const uint32_t other_component = search.components[tile.position];
    packet.share(lanes, best.square);
    for (int place = 0; lanes != 0; lanes &= lanes - 1, ++place) {
      const int query = lowest_bit(lanes);
      const SharedQuery<Axes> from = packet.shared[place];
      const bool foreign = other_component != from_lane(component, query);
      const double square = tree.metric.square(from.point, tile.point);
      const uint32_t near = tile.lanes & lanes_where(foreign && square <= from.limit);
      if (near == 0) continue;
      const Neighbour nearest = warp_first({square, row}, near);
      if (lane_index() == query && nearest < best) best = nearest;
    }
    share_bound();
  }

  // A bridge from any point of the component bounds the search of all its points.
  __device__ void share_bound() {
    const double shortest = search.shortest_of(component);
    if (best.square < shortest) atomic_lower(&search.shortest[component], bit_cast<uint64_t>(best.square));
    if (shortest < best.square) best = {shortest, kNoRow};
    this->reach = warp_max(searches ? coarse(best.square) : 0);
  }
};

template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize)
    search_bridges(TreeView any_tree, BridgeSearch search, const int* cancel) {
  TreeView tree = fix_axes<Axes>(any_tree);
  if (warp_index() >= tree.leaf_count() || is_cancelled(cancel)) return;
  const Packet<Axes> packet(tree, tree.first_leaf + warp_index(), warp_memory(Packet<Axes>::kSharedBytes));
  const uint32_t component = search.components[packet.position];
  const Neighbour bound{search.shortest_of(component), kNoRow};
  const bool searches = has_lane(packet.lanes) && search.floors[packet.position] <= bound.square;
  BridgeFinder<Axes> finder{{0}, tree, packet, search, component, bound, searches};
  if (const uint32_t lanes = lanes_where(searches); lanes != 0) {
    finder.share_bound();
    packet.walk(tree, tree, lanes, finder);
  }
  if (has_lane(packet.lanes)) search.record(packet.position, finder.best);
}

}  // namespace

void SpatialBackend::find_bridges(const TreeView& tree, const BridgeSearch& search) {
  with_axes(tree.metric.axes, [&](auto axes) {
    constexpr int kAxes = decltype(axes)::value;
    launch(search_bridges<kAxes>, warp_grid(tree.leaf_count(), Packet<kAxes>::kSharedBytes), tree, search,
           cancel_flag());
  });
  synchronize();
}

}  // namespace zf::cuda
