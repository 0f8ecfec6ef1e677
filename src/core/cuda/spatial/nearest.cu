// The k nearest neighbours of packets of queries, and the choice between the schedules.
#include "cuda/spatial/nearest.cuh"

#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/lane_list.cuh"
#include "cuda/spatial/packet.cuh"

namespace zf::cuda {

using spatial::NearestSearch;

namespace {

template <int Axes, uint32_t Slots>
struct NearestVisitor : VisitorDefaults<true> {
  const Packet<Axes>& packet;
  LaneList<Slots>& best;
  Threshold threshold;
  int steps_left;

  __device__ bool stopped() const { return steps_left < 0; }

  __device__ uint32_t select(const Chosen<Axes>& other, uint32_t lanes) {
    --steps_left;
    return lanes_where(has_lane(lanes) && packet.may_improve(other, threshold, [&] { return best.worst(); }));
  }

  __device__ void visit(const Node leaf, uint32_t lanes) {
    const Tile<Axes> tile = packet.tile(leaf);
    // Each lane takes its near points one at a time, from the lanes that hold them.
    uint32_t near = has_lane(lanes) ? tile.lanes : 0;
    if (this->reach < kRoughInfinity) near = packet.candidates(tile, lanes, threshold.outer);
    near = best.others(leaf.begin, near);
    const auto rounds = static_cast<int>(warp_max(static_cast<uint32_t>(count_bits(near))));
    if (rounds == 0) return;
    steps_left -= rounds;
#pragma unroll 1
    for (int round = rounds; round > 0; --round, near &= near - 1) {
      const int source = lowest_bit(near | 1U << 31);
      RoughPoint<Axes> point;
      for (int axis = 0; axis < Axes; ++axis) point.at[axis] = from_lane(tile.point.at[axis], source);
      best.offer(packet.lens.square(packet.own.point, point), leaf.begin + source, near != 0);
    }
    threshold = best.threshold();
    this->reach = warp_reach(has_lane(packet.own.lanes) ? threshold.outer : 0);
  }
};

template <int Axes, uint32_t Slots>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize, resident_blocks(Axes, Slots == 16 ? 7 : 0))
    nearest_packets(TreeView any_tree, TreeView any_queries, const __grid_constant__ NearestSearch search, int steps,
                    QueryList deferred, Shift shift) {
  const TreeView tree = fix_axes<Axes>(any_tree);
  const TreeView queries = fix_axes<Axes>(any_queries);
  const uint32_t leaf = shift.take(warp_index());
  if (leaf >= queries.leaf_count()) return;
  char* memory = warp_memory(Packet<Axes>::kSharedBytes + lane_list_bytes(search.k));
  Packet<Axes> packet(tree, queries, leaf, memory);
  Measurements<Slots> measured;
  LaneList<Slots> best(search, packet.exact_squares(), packet.lens.margin(), packet.lens.rough(search.limit),
                       packet.own.position, memory + Packet<Axes>::kSharedBytes, measured);
  NearestVisitor<Axes, Slots> visitor{{best.threshold().outer}, packet, best, best.threshold(), steps};
  walk(tree, packet.lens, packet.own.lanes, visitor);

  const uint32_t count = count_bits(packet.own.lanes);
  if (!visitor.stopped()) {
    best.write(count, packet.lens.metric().wraps);
    return;
  }
  const uint32_t first = from_lane(lane_index() == 0 ? atomic_add(deferred.count, count) : 0, 0);
  if (has_lane(packet.own.lanes)) deferred.positions[first + lane_index()] = packet.own.position;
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
      launch_for_leaves(nearest_packets<kAxes, decltype(slots)::value>, queries,
                        Packet<kAxes>::kSharedBytes + lane_list_bytes(search.k), tree, queries, search,
                        step_allowance(kAxes, search.k), deferred);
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
    const Array<uint32_t> positions(search.query_count(queries));
    const auto count = zeros<uint32_t>(1);
    nearest_by_packet(tree, queries, search, {positions.data(), count.data()});
    nearest_by_warp(tree, queries, search, {positions.data(), count.data()});
  } else {
    nearest_by_brute_force(tree, queries, search);
  }
}

}  // namespace zf::cuda
