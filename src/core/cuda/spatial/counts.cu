// Counting on the GPU. A node that lies wholly in range, or in one bin, is counted without a look inside.
#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/packet.cuh"

namespace zf::cuda {

using spatial::CountSearch;
using spatial::PairSearch;

namespace {

template <int Axes>
struct PointCounter : VisitorDefaults<Axes, false> {
  const TreeView& tree;
  const Packet<Axes>& packet;
  const CountSearch& search;
  uint32_t count;

  __device__ uint32_t select(uint32_t node, uint32_t lanes, uint32_t /*least*/) {
    lanes &= lanes_where(count < search.enough && packet.least_square(tree, node) <= search.limit);
    if (lanes == 0) return 0;
    const uint32_t whole = lanes & lanes_where(packet.greatest_square(tree, node) <= search.limit);
    if (has_lane(whole)) count += tree.nodes[node].size();
    return lanes & ~whole;
  }

  __device__ void visit(const Node leaf, uint32_t lanes) {
    count += count_bits(packet.near_points(tree, Tile<Axes>(tree, leaf), lanes, search.limit));
  }

  __device__ bool stopped() const { return (packet.lanes & lanes_where(count < search.enough)) == 0; }
};

template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize)
    count_points(TreeView any_tree, TreeView any_queries, CountSearch search, const int* cancel) {
  TreeView tree = fix_axes<Axes>(any_tree);
  const TreeView queries = fix_axes<Axes>(any_queries);
  if (warp_index() >= queries.leaf_count() || is_cancelled(cancel)) return;
  const Packet<Axes> packet(queries, queries.first_leaf + warp_index(), warp_memory(Packet<Axes>::kSharedBytes));
  PointCounter<Axes> counter{{coarse(search.limit)}, tree, packet, search, 0};
  packet.walk(tree, queries, packet.lanes, counter);
  if (has_lane(packet.lanes))
    search.counts[queries.rows[packet.position]] = static_cast<int32_t>(counter.count) + search.offset;
}

// Each warp keeps its own totals, so more bins than this take several passes.
constexpr uint32_t kBinsPerPass = 254;

template <int Axes>
struct PairCounter : VisitorDefaults<Axes, false> {
  static constexpr size_t kSharedBytes = Packet<Axes>::kSharedBytes + (kBinsPerPass + 2) * sizeof(uint64_t);

  const TreeView& tree;
  const Packet<Axes>& packet;
  const PairSearch& search;
  uint64_t* slots;
  Node own;  // The packet's positions in the tree; none if the queries are other points.
  uint32_t least_slot;
  uint32_t most_slot;
  const int* cancel;

  // With fine bins one warp meets every point, which can take seconds.
  __device__ bool stopped() const { return is_cancelled(cancel); }

  // Lanes with the same slot add as one, so no two lanes write one word.
  __device__ void add(bool counts, uint32_t slot, uint32_t pairs) const {
    const uint32_t alike = __match_any_sync(kAllLanes, counts ? slot : ~0U);
    if (counts && lowest_bit(alike) == lane_index()) slots[slot] += uint64_t{pairs} * count_bits(alike);
    __syncwarp();
  }

  __device__ bool admits(uint32_t node) const { return tree.nodes[node].end > own.begin; }

  __device__ uint32_t select(uint32_t node, uint32_t lanes, uint32_t /*least*/) {
    const Node other = tree.nodes[node];
    least_slot = search.slot(packet.least_square(tree, node));
    most_slot = search.slot(packet.greatest_square(tree, node), least_slot, search.bins + 1);
    lanes &= lanes_where(least_slot <= search.bins && most_slot > 0);
    const uint32_t whole = other.begin >= own.end ? lanes & lanes_where(least_slot == most_slot) : 0;
    if (whole != 0) add(has_lane(whole), least_slot, other.size());
    return lanes & ~whole;
  }

  __device__ void visit(const Node leaf, uint32_t lanes) const {
    const Tile<Axes> tile(tree, leaf);
    for (; lanes != 0; lanes &= lanes - 1) {
      const int query = lowest_bit(lanes);
      const double square = tree.metric.square(packet.shared[query].point, tile.point);
      const uint32_t slot = search.slot(square, from_lane(least_slot, query), from_lane(most_slot, query));
      add(has_lane(tile.lanes) && (leaf.begin >= own.end || lane_index() > query), slot, 1);
    }
  }
};

template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize)
    count_pairs_in_bins(TreeView any_tree, TreeView any_queries, PairSearch search, const int* cancel) {
  TreeView tree = fix_axes<Axes>(any_tree);
  const TreeView queries = fix_axes<Axes>(any_queries);
  if (warp_index() >= queries.leaf_count() || is_cancelled(cancel)) return;
  char* memory = warp_memory(PairCounter<Axes>::kSharedBytes);
  auto* slots = reinterpret_cast<uint64_t*>(memory + Packet<Axes>::kSharedBytes);
  for (uint32_t slot = lane_index(); slot < search.bins + 2; slot += kWarpSize) slots[slot] = 0;
  const double limit = search.limits[search.bins];
  const Packet<Axes> packet(queries, queries.first_leaf + warp_index(), memory);
  packet.share(packet.lanes, limit);
  const Node own = search.same_points ? queries.nodes[packet.node] : Node{};
  PairCounter<Axes> counter{{coarse(limit)}, tree, packet, search, slots, own, 0, 0, cancel};
  packet.walk(tree, queries, packet.lanes, counter);
  for (uint32_t bin = lane_index(); bin < search.bins; bin += kWarpSize) {
    if (slots[bin + 1] != 0) atomic_add(&search.totals[bin], slots[bin + 1]);
  }
}

}  // namespace

void SpatialBackend::count(const TreeView& tree, const TreeView& queries, const CountSearch& search) {
  with_axes(tree.metric.axes, [&](auto axes) {
    constexpr int kAxes = decltype(axes)::value;
    launch(count_points<kAxes>, warp_grid(queries.leaf_count(), Packet<kAxes>::kSharedBytes), tree, queries, search,
           cancel_flag());
  });
  synchronize();
}

void SpatialBackend::count_pairs(const TreeView& tree, const TreeView& queries, const PairSearch& search) {
  for (uint32_t first = 0; first < search.bins; first += kBinsPerPass) {
    const PairSearch pass{search.limits + first, smaller(search.bins - first, kBinsPerPass), search.same_points,
                          search.totals + first};
    with_axes(tree.metric.axes, [&](auto axes) {
      constexpr int kAxes = decltype(axes)::value;
      launch(count_pairs_in_bins<kAxes>, warp_grid(queries.leaf_count(), PairCounter<kAxes>::kSharedBytes), tree,
             queries, pass, cancel_flag());
    });
    synchronize();
  }
}

}  // namespace zf::cuda
