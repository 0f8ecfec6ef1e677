// Friends-of-friends on the GPU: a warp per leaf, each pair of leaves once.
#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/packet.cuh"

namespace zf::cuda {

using spatial::find_root;
using spatial::LinkSearch;

namespace {

template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize) link_inside(TreeView any_tree, LinkSearch search) {
  TreeView tree = fix_axes<Axes>(any_tree);
  if (warp_index() >= tree.leaf_count()) return;
  if (tree.metric.periodic) {
    const uint32_t wraps_from = clearance(tree.metric, tree.box<Axes>(tree.first_leaf + warp_index()));
    tree.metric.periodic = coarse(search.limit) >= wraps_from;
  }
  const Packet<Axes> packet(tree, tree.first_leaf + warp_index(), warp_memory(Packet<Axes>::kSharedBytes));
  uint32_t mates = packet.near_points(tree, packet, packet.lanes, search.limit);
  // Grows each component of more than one point from its first point's friends.
  for (uint32_t unseen = lanes_where(count_bits(mates) > 1); unseen != 0;) {
    uint32_t component = 0;
    for (uint32_t grown = from_lane(mates, lowest_bit(unseen)); grown != component;
         grown = lanes_where((mates & component) != 0)) {
      component = grown;
    }
    if (has_lane(component)) mates = component;
    unseen &= ~component;
  }
  if (!has_lane(packet.lanes)) return;
  search.parents[packet.position] = packet.position - lane_index() + lowest_bit(mates);
  search.mates[packet.position] = mates;
  if (lane_index() == 0) search.connected[packet.node] = mates == packet.lanes;
}

template <int Axes>
struct Linker : VisitorDefaults<Axes, false> {
  const TreeView& tree;
  const Packet<Axes>& packet;
  const LinkSearch& search;
  Node own;
  uint32_t mates;

  __device__ bool is_joined(uint32_t position, uint32_t node) const {
    return search.connected[node] != 0 &&
           find_root(search.parents, position) == find_root(search.parents, tree.nodes[node].begin);
  }

  __device__ bool admits(uint32_t node) const {
    return tree.nodes[node].end > own.end && !(mates == packet.lanes && is_joined(own.begin, node));
  }

  __device__ uint32_t select(uint32_t node, uint32_t lanes, uint32_t /*least*/) const {
    return lanes_where(has_lane(lanes) && packet.least_square(tree, node) <= search.limit &&
                       !is_joined(packet.position, node));
  }

  // Each point unites, once, with each component of the other leaf that it touches. One does for a connected leaf.
  __device__ void visit(const Node leaf, uint32_t lanes) const {
    uint32_t friends = packet.near_points(tree, Tile<Axes>(tree, leaf), lanes, search.limit);
    if (mates == packet.lanes) {
      const uint32_t touched = warp_reduce(friends, [](uint32_t a, uint32_t b) { return a | b; });
      friends = lane_index() == 0 ? touched : 0;
    }
    while (friends != 0) {
      const uint32_t other = leaf.begin + lowest_bit(friends);
      friends &= ~search.mates[other];
      spatial::unite(search.parents, packet.position, other);
    }
  }
};

template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize)
    link_across(TreeView any_tree, LinkSearch search, const int* cancel) {
  TreeView tree = fix_axes<Axes>(any_tree);
  if (warp_index() >= tree.leaf_count() || is_cancelled(cancel)) return;
  const Packet<Axes> packet(tree, tree.first_leaf + warp_index(), warp_memory(Packet<Axes>::kSharedBytes));
  Linker<Axes> linker{{coarse(search.limit)},       tree, packet, search, tree.nodes[packet.node],
                      search.mates[packet.position]};
  packet.walk(tree, tree, packet.lanes, linker);
}

// A warp's points with one root count as one, which spares a huge group's tally most of its atomics.
__global__ void tally_points(spatial::Grouping points, spatial::Tally* tallies) {
  const bool has_point = thread_index() < points.count;
  const uint32_t root = has_point ? points.roots[thread_index()] : kNoRow;
  const uint32_t row = has_point ? points.row(thread_index()) : kNoRow;
  const uint32_t alike = __match_any_sync(kAllLanes, root);
  uint32_t first_row = row;
  uint32_t later = root == kNoRow || lowest_bit(alike) != lane_index() ? 0 : alike & (alike - 1);
  for (; lanes_where(later != 0) != 0; later &= later - 1) {
    first_row = smaller(first_row, from_lane(row, later == 0 ? lane_index() : lowest_bit(later)));
  }
  if (root != kNoRow && lowest_bit(alike) == lane_index()) tallies[root].add(first_row, count_bits(alike));
}

}  // namespace

void SpatialBackend::link_within_leaves(const TreeView& tree, const LinkSearch& search) {
  with_axes(tree.metric.axes, [&](auto axes) {
    constexpr int kAxes = decltype(axes)::value;
    launch(link_inside<kAxes>, warp_grid(tree.leaf_count(), Packet<kAxes>::kSharedBytes), tree, search);
  });
}

void SpatialBackend::link_across_leaves(const TreeView& tree, const LinkSearch& search) {
  with_axes(tree.metric.axes, [&](auto axes) {
    constexpr int kAxes = decltype(axes)::value;
    launch(link_across<kAxes>, warp_grid(tree.leaf_count(), Packet<kAxes>::kSharedBytes), tree, search, cancel_flag());
  });
}

void SpatialBackend::tally(const spatial::Grouping& points, spatial::Tally* tallies) {
  launch(tally_points, grid_for(points.count), points, tallies);
}

}  // namespace zf::cuda
