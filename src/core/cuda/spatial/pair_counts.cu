// Pairs by bins of distance on the GPU. A node that lies wholly in one bin is counted without a look inside. This is no
// Reducer: the lanes of a warp share one set of bins, which no query has room for alone. Weights and a second binning
// need each pair by itself: see pair_by_pair.cu.
#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/packet.cuh"
#include "cuda/spatial/pair_by_pair.cuh"

namespace zf::cuda {

namespace {

// Each warp keeps its own totals, so more bins than this take several passes.
constexpr uint32_t kBinsPerPass = 254;

struct Pass : spatial::Edges {
  bool same_points;
  uint64_t* totals;
};

// A warp's total for each of a pass's slots, and the Threshold of the limit at which that slot ends.
ZF_HD size_t slot_bytes(uint32_t bins) { return (bins + 2) * (sizeof(uint64_t) + sizeof(Threshold)); }

template <int Axes>
struct PairCounter : VisitorDefaults<false> {
  const Packet<Axes>& packet;
  const Pass& search;
  Stretch stretch;
  uint64_t* slots;
  const Threshold* thresholds;
  Node own;  // The packet's positions in the tree; none if the queries are other points.
  Shift shift;
  uint32_t least_slot = 0;
  uint32_t most_slot = 0;

  // With fine bins one warp meets every point, which can take seconds.
  __device__ bool stopped() const { return shift.is_cancelled(); }

  // Edges::slot() of exact_square(), which is called only if the rough square is too near a limit.
  template <class Exact>
  __device__ __forceinline__ uint32_t slot(float square, uint32_t least, uint32_t most, Exact exact_square) const {
    float inner = kRoughInfinity;
    for (uint32_t beyond = most; least < beyond;) {
      const uint32_t middle = (least + beyond) / 2;
      const Threshold threshold = thresholds[middle];
      const bool may_pass = threshold.may_pass(square);
      inner = may_pass ? threshold.inner : inner;
      beyond = may_pass ? middle : beyond;
      least = may_pass ? least : middle + 1;
    }
    return square < inner ? least : search.slot(exact_square(), least, most);
  }

  // Lanes with the same slot add as one, so no two lanes write one word.
  __device__ void add(bool counts, uint32_t slot, uint32_t pairs) const {
    const uint32_t alike = __match_any_sync(kAllLanes, counts ? slot : ~0U);
    if (counts && lowest_bit(alike) == lane_index()) slots[slot] += uint64_t{pairs} * count_bits(alike);
    __syncwarp();
  }

  __device__ bool admits(uint32_t node, const Node& range) const {
    return range.end > own.begin && stretch.meets(packet.tree, node, range);
  }

  __device__ uint32_t select(const Chosen<Axes>& other, uint32_t lanes) {
    const Node range = packet.tree.nodes[other.node];
    least_slot =
        slot(packet.least_square(other), 0, search.bins + 1, [&] { return packet.exact_least_square(other.node); });
    most_slot = slot(packet.greatest_square(other), least_slot, search.bins + 1,
                     [&] { return packet.exact_greatest_square(other.node); });
    lanes &= lanes_where(least_slot <= search.bins && most_slot > 0);
    const bool may_be_whole = range.begin >= own.end && stretch.holds(packet.tree, other.node);
    const uint32_t whole = may_be_whole ? lanes & lanes_where(least_slot == most_slot) : 0;
    if (whole != 0) add(has_lane(whole), least_slot, range.size());
    return lanes & ~whole;
  }

  __device__ void visit(const Node leaf, uint32_t lanes) const {
    const Tile<Axes> tile = packet.tile(leaf);
    for (; lanes != 0; lanes &= lanes - 1) {
      const int query = lowest_bit(lanes);
      const bool counts = has_lane(tile.lanes) && (leaf.begin >= own.end || lane_index() > query);
      const uint32_t least = from_lane(least_slot, query);
      const uint32_t most = from_lane(most_slot, query);
      const float square = packet.lens.square(packet.shared[query].point, tile.point);
      const auto exact_square = [&] { return packet.exact_squares()(packet.own.begin + query, tile.position); };
      add(counts, slot(square, least, counts ? most : least, exact_square), 1);
    }
  }
};

template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize, resident_blocks(Axes, 10))
    count_pairs_in_bins(TreeView any_tree, TreeView any_queries, Pass search, Stretch stretch, Shift shift) {
  const TreeView tree = fix_axes<Axes>(any_tree);
  const TreeView queries = fix_axes<Axes>(any_queries);
  const uint32_t leaf = shift.take(warp_index());
  if (leaf >= queries.leaf_count()) return;
  char* memory = warp_memory(Packet<Axes>::kSharedBytes + slot_bytes(search.bins));
  Packet<Axes> packet(tree, queries, leaf, memory);
  auto* slots = reinterpret_cast<uint64_t*>(memory + Packet<Axes>::kSharedBytes);
  auto* thresholds = reinterpret_cast<Threshold*>(slots + search.bins + 2);
  for (uint32_t slot = lane_index(); slot < search.bins + 2; slot += kWarpSize) {
    slots[slot] = 0;
    if (slot <= search.bins) thresholds[slot] = packet.lens.threshold(search.limits[slot]);
  }
  packet.share(packet.own.lanes, 0);
  const Node own = search.same_points ? queries.nodes[packet.node] : Node{};
  PairCounter<Axes> counter{{thresholds[search.bins].outer}, packet, search, stretch, slots, thresholds, own, shift};
  walk(tree, packet.lens, packet.own.lanes, counter);
  for (uint32_t bin = lane_index(); bin < search.bins; bin += kWarpSize) {
    if (slots[bin + 1] != 0) atomic_add(&search.totals[bin], slots[bin + 1]);
  }
}

}  // namespace

void SpatialBackend::count_pairs(const TreeView& tree, const TreeView& queries, const spatial::PairSearch& search) {
  if (!search.is_plain()) return count_pair_by_pair(tree, queries, search);
  const spatial::Edges& edges = search.bins.first;
  for (uint32_t first = 0; first < edges.bins; first += kBinsPerPass) {
    const Pass pass{
        {edges.limits + first, smaller(edges.bins - first, kBinsPerPass)}, search.same_points, search.pairs + first};
    for (const Stretch stretch : stretches_of(tree, size_t{1} << 18)) {
      with_axes(tree.metric.axes, [&](auto axes) {
        constexpr int kAxes = decltype(axes)::value;
        launch_for_leaves(count_pairs_in_bins<kAxes>, queries, Packet<kAxes>::kSharedBytes + slot_bytes(pass.bins),
                          tree, queries, pass, stretch);
      });
    }
    synchronize();
  }
}

}  // namespace zf::cuda
