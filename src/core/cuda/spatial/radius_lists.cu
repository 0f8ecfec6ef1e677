// All neighbours within a radius, on the GPU. Packets of queries walk the tree and note the positions of their
// neighbours, where the result's rows will go. Then a warp for each query measures its list, and sorts it in place.
#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/packet.cuh"
#include "cuda/spatial/warp_list.cuh"

namespace zf::cuda {

using spatial::OwnRow;
using spatial::RadiusSearch;

namespace {

template <int Axes>
struct PositionLister : VisitorDefaults<false> {
  const Packet<Axes>& packet;
  const RadiusSearch& search;
  Stretch stretch;
  Limit limit;
  uint64_t next;  // Where this lane's query has its next neighbour.

  __device__ bool admits(uint32_t node, const Node& range) const { return stretch.meets(packet.tree, node, range); }

  __device__ uint32_t select(const Chosen<Axes>& other, uint32_t lanes) const {
    return lanes_where(has_lane(lanes) && packet.reaches(other, limit));
  }

  // The lanes hold the leaf's points, and write for one query at a time, so that their writes lie side by side.
  __device__ void visit(const Node leaf, uint32_t lanes) {
    const uint32_t skipped = search.own_row == OwnRow::kLeftOut ? packet.own.position : kNoRow;
    const uint32_t near = packet.near_points(packet.tile(leaf), lanes, limit, search.limits == nullptr);
    const uint32_t own = spatial::CountSearch::without(skipped, leaf, near);
    for (uint32_t rest = lanes_where(own != 0); rest != 0; rest &= rest - 1) {
      const uint32_t found = from_lane(own, lowest_bit(rest));
      const uint64_t at = from_lane(next, lowest_bit(rest)) + count_bits(found & lanes_below());
      if (has_lane(found)) search.columns.to[at] = static_cast<int32_t>(leaf.begin + lane_index());
    }
    next += count_bits(own);
  }
};

// `carried` holds each query's next place between stretches, by position.
template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize, resident_blocks(Axes, 10))
    list_positions(TreeView any_tree, TreeView any_queries, const __grid_constant__ RadiusSearch search,
                   Stretch stretch, uint64_t* carried, Shift shift) {
  const TreeView tree = fix_axes<Axes>(any_tree);
  const TreeView queries = fix_axes<Axes>(any_queries);
  const uint32_t leaf = shift.take(warp_index());
  if (leaf >= queries.leaf_count()) return;
  Packet<Axes> packet(tree, queries, leaf, warp_memory(Packet<Axes>::kSharedBytes));
  const uint32_t row = queries.rows[packet.own.position];
  const Limit limit = packet.limit(search.limit_of(row));
  const uint64_t next = stretch.begin == 0 ? search.starts[row] : carried[packet.own.position];
  const uint32_t lanes = packet.own.lanes & lanes_where(next < search.starts[row + 1]);
  PositionLister<Axes> lister{{warp_reach(has_lane(lanes) ? limit.outer : 0)}, packet, search, stretch, limit, next};
  if (lanes != 0) walk(tree, packet.lens, lanes, lister);
  if (stretch.end < tree.count && has_lane(packet.own.lanes)) carried[packet.own.position] = lister.next;
}

// A list of up to a few neighbours for each lane. Each finds its place by counting those before it, which takes a
// fraction of the steps of a sorting network, and no round trips to the device's memory.
struct ShortList {
  static constexpr uint32_t kCapacity = 4 * kWarpSize;

  // A key has a square's leading bits. Four are read at once.
  alignas(16) uint32_t keys[kCapacity];
  double squares[kCapacity];
  uint32_t rows[kCapacity];

  __device__ static uint32_t key_of(double square) {
    const auto bits = bit_cast<int64_t>(square);
    return bits < 0 ? 0 : static_cast<uint32_t>(bits >> 31) + 1;
  }

  __device__ Neighbour get(uint32_t at) const { return {squares[at], rows[at]}; }

  // `count` is rounded up to whole tiles, and the keys past the end come last.
  __device__ void put(uint32_t at, Neighbour neighbour, bool is_real) {
    keys[at] = is_real ? key_of(neighbour.square) : ~0U;
    squares[at] = neighbour.square;
    rows[at] = neighbour.row;
  }

  // The ordinal of this lane's neighbour in the tile at `first`. All lanes call this together.
  __device__ uint32_t ordinal(uint32_t first, uint32_t count) const {
    const uint32_t at = first + lane_index();
    const uint32_t key = keys[at];
    uint32_t before = 0;
    uint32_t after = 0;
    for (uint32_t other = 0; other < count; other += 4) {
      for (int part = 0; part < 4; ++part) {
        before += keys[other + part] < key ? 1 : 0;
        after += keys[other + part] > key ? 1 : 0;
      }
    }
    const bool has_tie = at < count && before + after + 1 != divide_up(count, 4) * 4;
    if (lanes_where(has_tie) == 0) return before;
    const Neighbour own = get(at);
    before = 0;
    for (uint32_t other = 0; other < count; ++other) before += get(other) < own ? 1 : 0;
    return before;
  }
};

// Puts a query's list in order and finishes it. measure(place in the result) gives the neighbour that was noted there.
template <class Measure>
__device__ __forceinline__ void finish_list(const RadiusSearch& search, uint32_t row, Measure measure) {
  const uint64_t start = search.starts[row];
  const auto count = static_cast<uint32_t>(search.starts[row + 1] - start);
  for (uint32_t at = lane_index(); at < count; at += kWarpSize) search.from[start + at] = static_cast<int32_t>(row + 1);
  if (count <= ShortList::kCapacity) {
    auto& list = *reinterpret_cast<ShortList*>(warp_memory(sizeof(ShortList)));
    for (uint32_t at = lane_index(); at - lane_index() < count; at += kWarpSize) {
      list.put(at, at < count ? measure(start + at) : Neighbour{}, at < count);
    }
    __syncwarp();
    for (uint32_t first = 0; first < count; first += kWarpSize) {
      const uint32_t ordinal = list.ordinal(first, count);
      if (first + lane_index() < count) search.columns.write(start + ordinal, list.get(first + lane_index()));
    }
    return;
  }
  double* squares = search.columns.dist + start;
  auto* rows = reinterpret_cast<uint32_t*>(search.columns.to + start);
  for (uint32_t at = lane_index(); at < count; at += kWarpSize) {
    const Neighbour found = measure(start + at);
    squares[at] = found.square;
    rows[at] = found.row;
  }
  WarpList list(squares, rows, 0, {}, OwnRow::kNotAmongPoints, row);
  list.adopt(count);
  list.sort();
  for (uint32_t at = lane_index(); at < count; at += kWarpSize) search.columns.write(start + at, list.get(at));
}

// Queries go by position, so that those which run together read the same leaves.
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize)
    measure_radius_lists(ExactSquares exact, RadiusSearch search, Shift shift) {
  const uint32_t query = shift.take(warp_index());
  if (query >= exact.queries.count) return;
  const uint32_t row = exact.queries.rows[query];
  finish_list(search, row, [&](uint64_t at) {
    const auto position = static_cast<uint32_t>(search.columns.to[at]);
    if (search.own_row == OwnRow::kFirst && position == query) return spatial::itself(row);
    return Neighbour{exact(query, position), exact.tree.rows[position]};
  });
}

// An atlas leaves squares and rows in the result.
__global__ void sort_radius_lists(RadiusSearch search, uint32_t queries, Shift shift) {
  const uint32_t row = shift.take(warp_index());
  if (row >= queries) return;
  finish_list(search, row, [&](uint64_t at) {
    return Neighbour{search.columns.dist[at], static_cast<uint32_t>(search.columns.to[at])};
  });
}

}  // namespace

void SpatialBackend::refuse_long_lists(const RadiusSearch& search, size_t queries) const {
  if (!device_profile().has_watchdog) return;
  const auto too_long = zeros<uint32_t>(1);
  const uint64_t* starts = search.starts;
  uint32_t* found = too_long.data();
  for_each(queries, [=] ZF_LAMBDA(size_t row) {
    if (starts[row + 1] - starts[row] > kLongestListUnderWatchdog) atomic_write(found, 1U);
  });
  if (read_value(too_long.data()) != 0) refuse_long_list(kLongestListUnderWatchdog);
}

void SpatialBackend::sort_lists(const RadiusSearch& search, size_t queries) const {
  refuse_long_lists(search, queries);
  launch_in_shifts(sort_radius_lists, warp_grid(queries, sizeof(ShortList)), queries, search,
                   static_cast<uint32_t>(queries));
}

void SpatialBackend::within(const TreeView& tree, const TreeView& queries, const RadiusSearch& search) const {
  if (tree.count > kLongestListUnderWatchdog) refuse_long_lists(search, queries.count);
  const std::vector<Stretch> stretches = stretches_of(tree, size_t{1} << (tree.metric.axes <= 3 ? 28 : 20));
  const Array<uint64_t> carried(stretches.size() > 1 ? queries.count : 0);
  for (const Stretch stretch : stretches) {
    with_axes(tree.metric.axes, [&](auto axes) {
      constexpr int kAxes = decltype(axes)::value;
      launch_for_leaves(list_positions<kAxes>, queries, Packet<kAxes>::kSharedBytes, tree, queries, search, stretch,
                        carried.data());
    });
  }
  // After an interrupt some positions are missing, and must not be followed.
  synchronize();
  launch_in_shifts(measure_radius_lists, warp_grid(queries.count, sizeof(ShortList)), queries.count,
                   ExactSquares{tree.metric, tree, queries}, search);
}

}  // namespace zf::cuda
