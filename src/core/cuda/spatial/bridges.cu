// One round of the spanning tree's search on the GPU.
#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/packet.cuh"

namespace zf::cuda {

using spatial::BridgeSearch;

namespace {

template <int Axes, bool HasCores>
struct BridgeFinder : VisitorDefaults<true> {
  const Packet<Axes>& packet;
  const BridgeSearch& search;
  uint32_t component;
  Neighbour best;
  bool searches;
  Threshold threshold{};

  __device__ double own_core() const { return search.cores[packet.own.position]; }

  __device__ bool admits(uint32_t node, const Node& /*range*/) const {
    const uint32_t other = search.node_components[node];
    return other == spatial::kMixedComponents || other != search.node_components[packet.node];
  }

  __device__ uint32_t select(const Chosen<Axes>& other, uint32_t lanes) const {
    return lanes_where(has_lane(lanes) && search.node_components[other.node] != component &&
                       (!HasCores || search.may_beat(packet.tree, other.node, own_core(), best)) &&
                       packet.may_improve(other, threshold, [&] { return best; }));
  }

  // The warp finds each query's nearest foreign points by their rough squares. There are few, so the queries then
  // measure theirs all at once. The greatest of some rough squares is as near its exact one as they are to theirs.
  __device__ void visit(const Node leaf, uint32_t lanes) {
    const Tile<Axes> tile = packet.tile(leaf);
    const uint32_t other_component = search.components[tile.position];
    [[maybe_unused]] const float other_core = HasCores ? packet.lens.rough(search.cores[tile.position]) : 0;
    [[maybe_unused]] const float core = HasCores ? packet.lens.rough(own_core()) : 0;
    packet.share(lanes, threshold.outer);
    uint32_t nearest = 0;
    for (int place = 0; lanes != 0; lanes &= lanes - 1, ++place) {
      const int query = lowest_bit(lanes);
      const SharedQuery<Axes> from = packet.shared[place];
      const bool foreign = other_component != from_lane(component, query);
      float square = packet.lens.square(from.point, tile.point);
      if constexpr (HasCores) square = fmaxf(square, other_core);
      const uint32_t near = tile.lanes & lanes_where(foreign && square <= from.outer);
      if (near == 0) continue;
      auto least = bit_cast<float>(warp_min(has_lane(near) ? rough_bits(square) : ~0U));
      if constexpr (HasCores) least = fmaxf(least, from_lane(core, query));
      const uint32_t rivals = near & lanes_where(square <= packet.lens.margin().widen(least));
      if (lane_index() == query) nearest = rivals;
    }
    for (; nearest != 0; nearest &= nearest - 1) {
      const uint32_t position = leaf.begin + lowest_bit(nearest);
      double square = packet.exact_square(position);
      if constexpr (HasCores) square = larger(square, larger(own_core(), search.cores[position]));
      best = smaller(best, Neighbour{square, packet.tree.rows[position]});
    }
    share_bound();
  }

  // A bridge from any point of the component bounds the search of all its points.
  __device__ void share_bound() {
    const uint64_t shortest = atomic_read(&search.shortest[component]);
    const auto own = bit_cast<uint64_t>(best.square);
    if (own < shortest) atomic_lower(&search.shortest[component], own);
    if (shortest < own) best = {bit_cast<double>(shortest), kNoRow};
    threshold = packet.lens.threshold(best.square);
    this->reach = warp_reach(searches ? threshold.outer : 0);
  }
};

// Testing for cores as it runs would cost a plain spanning tree a tenth of its time.
template <int Axes, bool HasCores>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize, resident_blocks(Axes, 9))
    search_bridges(TreeView any_tree, BridgeSearch search, Shift shift) {
  const TreeView tree = fix_axes<Axes>(any_tree);
  const uint32_t index = shift.take(warp_index());
  if (index >= tree.leaf_count()) return;
  const Node leaf = tree.nodes[tree.first_leaf + index];
  const bool has_point = static_cast<uint32_t>(lane_index()) < leaf.size();
  const uint32_t position = smaller(leaf.begin + lane_index(), leaf.end - 1);
  const uint32_t component = search.components[position];
  Neighbour best{search.shortest_of(component), kNoRow};
  const bool searches = has_point && search.needs_search(position, best.square);
  if (const uint32_t lanes = lanes_where(searches); lanes != 0) {
    Packet<Axes> packet(tree, tree, index, warp_memory(Packet<Axes>::kSharedBytes));
    BridgeFinder<Axes, HasCores> finder{{0}, packet, search, component, best, searches};
    finder.share_bound();
    walk(tree, packet.lens, lanes, finder);
    best = finder.best;
  }
  if (has_point) search.record(position, best);
}

}  // namespace

void SpatialBackend::find_bridges(const TreeView& tree, const BridgeSearch& search) {
  with_axes(tree.metric.axes, [&](auto axes) {
    constexpr int kAxes = decltype(axes)::value;
    auto* kernel = search.cores != nullptr ? search_bridges<kAxes, true> : search_bridges<kAxes, false>;
    launch_for_leaves(kernel, tree, Packet<kAxes>::kSharedBytes, tree, search);
  });
  synchronize();
}

}  // namespace zf::cuda
