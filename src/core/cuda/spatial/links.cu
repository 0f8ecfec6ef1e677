// Friends-of-friends on the GPU: a warp per leaf, each pair of leaves once.
#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/packet.cuh"

namespace zf::cuda {

using spatial::find_root;
using spatial::LinkSearch;

namespace {

template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize) link_inside(TreeView any_tree, LinkSearch search) {
  const TreeView tree = fix_axes<Axes>(any_tree);
  if (warp_index() >= tree.leaf_count()) return;
  Packet<Axes> packet(tree, tree, warp_index(), warp_memory(Packet<Axes>::kSharedBytes));
  const Tile<Axes>& own = packet.own;
  const Limit limit = packet.limit(search.limit);
  packet.lens.set_reach(limit.outer);
  uint32_t mates = packet.near_points(own, own.lanes, limit);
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
  if (!has_lane(own.lanes)) return;
  search.parents[own.position] = own.begin + lowest_bit(mates);
  search.mates[own.position] = mates;
  if (lane_index() == 0) search.connected[packet.node] = mates == own.lanes;
}

template <int Axes>
struct Linker : VisitorDefaults<false> {
  const Packet<Axes>& packet;
  const LinkSearch& search;
  Limit limit;
  uint32_t mates;

  __device__ bool is_joined(uint32_t position, uint32_t node) const {
    return search.connected[node] != 0 &&
           find_root(search.parents, position) == find_root(search.parents, packet.tree.nodes[node].begin);
  }

  __device__ bool admits(uint32_t node, const Node& range) const {
    const Tile<Axes>& own = packet.own;
    return range.end > own.begin + count_bits(own.lanes) && !(mates == own.lanes && is_joined(own.begin, node));
  }

  __device__ uint32_t select(const Chosen<Axes>& other, uint32_t lanes) const {
    // A third of the nodes that come here contain the packet itself. For those, admits() has made every test already.
    if (packet.tree.nodes[other.node].begin <= packet.own.begin) return lanes;
    return lanes_where(has_lane(lanes) && packet.reaches(other, limit) && !is_joined(packet.own.position, other.node));
  }

  // Each point unites, once, with each component of the other leaf that it touches. One does for a connected leaf.
  __device__ void visit(const Node leaf, uint32_t lanes) const {
    uint32_t friends = packet.near_points(packet.tile(leaf), lanes, limit);
    if (mates == packet.own.lanes) {
      const uint32_t touched = warp_or(friends);
      friends = lane_index() == 0 ? touched : 0;
    }
    while (friends != 0) {
      const uint32_t other = leaf.begin + lowest_bit(friends);
      friends &= ~search.mates[other];
      spatial::unite(search.parents, packet.own.position, other);
    }
  }
};

template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize, resident_blocks(Axes, 10))
    link_across(TreeView any_tree, LinkSearch search, Shift shift) {
  const TreeView tree = fix_axes<Axes>(any_tree);
  const uint32_t leaf = shift.take(warp_index());
  if (leaf >= tree.leaf_count()) return;
  Packet<Axes> packet(tree, tree, leaf, warp_memory(Packet<Axes>::kSharedBytes));
  const Limit limit = packet.limit(search.limit);
  Linker<Axes> linker{{limit.outer}, packet, search, limit, search.mates[packet.own.position]};
  walk(tree, packet.lens, packet.own.lanes, linker);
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
    launch_for_leaves(link_across<kAxes>, tree, Packet<kAxes>::kSharedBytes, tree, search);
  });
}

void SpatialBackend::tally(const spatial::Grouping& points, spatial::Tally* tallies) {
  launch(tally_points, grid_for(points.count), points, tallies);
}

}  // namespace zf::cuda
