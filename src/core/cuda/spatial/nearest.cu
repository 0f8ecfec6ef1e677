// The k nearest neighbours of packets of queries, and the choice between the schedules.
#include "cuda/spatial/nearest.cuh"

#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/lane_list.cuh"
#include "cuda/spatial/packet.cuh"

namespace zf::cuda {

using spatial::NearestSearch;

namespace {

template <int Axes, uint32_t Slots>
struct NearestVisitor : VisitorDefaults<Axes, true> {
  const TreeView& tree;
  const Packet<Axes>& packet;
  LaneList<Slots>& best;
  int steps_left;

  __device__ bool stopped() const { return steps_left < 0; }

  __device__ uint32_t select(uint32_t node, uint32_t lanes, uint32_t /*least*/) {
    --steps_left;
    return lanes & lanes_where(Neighbour{packet.least_square(tree, node), tree.nodes[node].first_row} < best.worst());
  }

  __device__ void visit(const Node leaf, uint32_t lanes) {
    const Tile<Axes> tile(tree, leaf);
    const uint32_t row = tree.rows[tile.position];
    // Each lane takes its near points one at a time, from the lanes that hold them.
    uint32_t near = has_lane(lanes) ? tile.lanes : 0;
    if (this->reach < coarse(kInfinity)) near = packet.near_points(tree, tile, lanes, best.worst().square);
    const auto rounds = static_cast<int>(warp_max(static_cast<uint32_t>(count_bits(near))));
    if (rounds == 0) return;
    steps_left -= rounds;
#pragma unroll 1
    for (int round = rounds; round > 0; --round, near &= near - 1) {
      const int source = lowest_bit(near | 1U << 31);
      double point[Axes];
      for (int axis = 0; axis < Axes; ++axis) point[axis] = from_lane(tile.point[axis], source);
      const uint32_t source_row = from_lane(row, source);
      best.offer({tree.metric.square(packet.point, point), source_row}, near != 0);
    }
    this->reach = warp_max(has_lane(packet.lanes) ? coarse(best.worst().square) : 0);
  }
};

// The kernel waits on its own chains, so the smallest lists trade registers for all the blocks that shared memory
// holds.
template <int Axes, uint32_t Slots>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize, Axes <= 3 && Slots == 16 ? 7 : 0)
    nearest_packets(TreeView any_tree, TreeView any_queries, NearestSearch search, int steps, QueryList deferred,
                    const int* cancel) {
  TreeView tree = fix_axes<Axes>(any_tree);
  const TreeView queries = fix_axes<Axes>(any_queries);
  if (warp_index() >= queries.leaf_count() || is_cancelled(cancel)) return;
  char* memory = warp_memory(Packet<Axes>::kSharedBytes + lane_list_bytes(search.k));
  const Packet<Axes> packet(queries, queries.first_leaf + warp_index(), memory);
  LaneList<Slots> best(search, queries.rows[packet.position], memory + Packet<Axes>::kSharedBytes);
  NearestVisitor<Axes, Slots> visitor{{coarse(search.limit)}, tree, packet, best, steps};
  packet.walk(tree, queries, packet.lanes, visitor);

  const uint32_t count = count_bits(packet.lanes);
  if (!visitor.stopped()) {
    best.write(search, count);
    return;
  }
  const uint32_t first = from_lane(lane_index() == 0 ? atomic_add(deferred.count, count) : 0, 0);
  if (has_lane(packet.lanes)) deferred.positions[first + lane_index()] = packet.position;
}

// Several times the steps that a packet takes among uniform points.
int step_allowance(int axes, uint32_t k) {
  return static_cast<int>(500 + 30 * k) << (axes <= 3 ? 0 : 3 * (axes - 3) / 2);
}

}  // namespace

void nearest_by_packet(const TreeView& tree, const TreeView& queries, const NearestSearch& search, QueryList deferred) {
  with_axes(tree.metric.axes, [&](auto axes) {
    with_slots(search.k, [&](auto slots) {
      constexpr int kAxes = decltype(axes)::value;
      launch(nearest_packets<kAxes, decltype(slots)::value>,
             warp_grid(queries.leaf_count(), Packet<kAxes>::kSharedBytes + lane_list_bytes(search.k)), tree, queries,
             search, step_allowance(kAxes, search.k), deferred, cancel_flag());
    });
  });
}

void SpatialBackend::nearest(const TreeView& tree, const TreeView& queries, const NearestSearch& search) {
  const bool has_tree = tree.metric.axes <= spatial::kMaxTreeAxes;
  // Packets pay when they fill the card, and when their queries share most of their leaves.
  const bool many = queries.count >= static_cast<uint32_t>(device_profile().multiprocessors) * 2 * kWarpSize;
  const bool sparse = has_tree && queries.count < tree.count / 32;
  if (search.k > kMaxLaneList || !many || sparse) {
    nearest_by_warp(tree, queries, search);
  } else if (has_tree) {
    const Array<uint32_t> positions(queries.count);
    const auto count = zeros<uint32_t>(1);
    nearest_by_packet(tree, queries, search, {positions.data(), count.data()});
    nearest_by_warp(tree, queries, search, {positions.data(), count.data()});
  } else {
    nearest_by_scan(tree, queries, search);
  }
}

}  // namespace zf::cuda
