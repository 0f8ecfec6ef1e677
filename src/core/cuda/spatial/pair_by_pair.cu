// Counts pairs that have weights or a second binning, each of which must be looked at by itself.
//
// A warp takes a leaf of queries through the tree. Only a third of the pairs of two leaves are in reach, so it lists
// those, and bins them 32 at a time by the sieve. The few that are in doubt wait in a second list, so that the work in
// double is done by whole warps too. Boxes are tested in double: there are hundreds of pairs to each.
#include "cuda/spatial/pair_by_pair.cuh"

#include "cuda/spatial/grids.cuh"
#include "cuda/spatial/pair_ledger.cuh"

namespace zf::cuda {
namespace {

using spatial::PairSearch;
using spatial::PairSieve;
using spatial::SecondBinning;

constexpr uint32_t kWarps = 8;
// With so many of the tree's points to a launch, a block counts at most 2^31 pairs.
constexpr uint32_t kLongestStretch = (1U << 31) / (kWarps * kWarpSize) - spatial::kLeafSize;
constexpr size_t kTableBytes = sizeof(uint16_t) * 2 * PairSieve::kSteps;
constexpr uint32_t kTableLoads = kTableBytes / sizeof(uint4);
// More would leave too few warps on a multiprocessor.
constexpr size_t kMostSharedBytes = size_t{100} << 10;

template <int Width>
struct alignas(Width == 3 ? 16 : 4) SeenPoint {
  float at[Width];
  uint32_t first_account;  // What its band adds to a pair's account.
};

// A warp's shared memory. The queries come first, and then the leaf that they meet.
template <int Width>
struct alignas(16) Desk {
  SeenPoint<Width> points[2 * kWarpSize];
  int64_t digits[2 * kWarpSize];
  uint2 doubts[2 * kWarpSize];   // Positions.
  uint16_t near[2 * kWarpSize];  // 32 times the query's lane, plus the point's.
};

// The kernel has an instance for trees of just three columns, whose points stay in registers; one for all others of up
// to three columns, which have room for groups or a skewed cell in 4 axes; and one for the rest.
constexpr int rough_width(int room) { return room <= spatial::kSkewedTreeAxes ? 3 : room; }

// Good to a few units in the last place, which the sieve's margin allows.
__device__ __forceinline__ float quick_root(float value) {
#ifdef __CUDACC__
  asm("sqrt.approx.ftz.f32 %0, %0;" : "+f"(value));
  return value;
#else
  return std::sqrt(value);
#endif
}

__device__ __forceinline__ float quick_ratio(float above, float below) {
#ifdef __CUDACC__
  return __fdividef(above, below);
#else
  return above / below;
#endif
}

template <int Axes>
__device__ __forceinline__ float dot(const float* a, const float* b) {
  float sum = a[0] * b[0];
#pragma unroll
  for (int axis = 1; axis < Axes; ++axis) sum = fmaf(a[axis], b[axis], sum);
  return sum;
}

template <int Room>
struct LeafCounter {
  static constexpr int kWidth = rough_width(Room);
  using Seen = SeenPoint<kWidth>;

  const TreeView& tree;
  const TreeView& queries;
  const PairSearch& search;
  const uint16_t* tables;
  Ledger ledger;
  Desk<kWidth>& desk;
  uint32_t leaf;
  Node own = queries.nodes[leaf];
  spatial::Vantage<kWidth> vantage{search.sieve, sized(search.bins), queries, leaf};
  uint32_t doubts = 0;

  // These tell the compiler the number of axes where it needs it. It would learn that of a member too late to unroll.
  __device__ __forceinline__ static TreeView sized(TreeView set) {
    if (Room != spatial::kSkewedTreeAxes) set.metric = set.metric.never_skewed();
    set.metric.axes = Room == 3 ? 3 : smaller(set.metric.axes, Room);
    return set;
  }
  __device__ __forceinline__ static spatial::PairBins sized(spatial::PairBins bins) {
    if (Room == 3) bins.own_axes = 3;
    if (kWidth > 3) bins.sight = spatial::Sight::kAxis;
    return bins;
  }

  __device__ __forceinline__ void run(Stretch stretch, Shift shift) {
    lay_out(queries, own, search.query_weights, 0);
    // For each plane on the way down, the first of some siblings and those that are still to be opened.
    uint2 above[spatial::kMaxPlanes];
    int depth = 0;
    uint2 siblings{0, wanted(0, tree.top_count, stretch)};
    while (siblings.y != 0 || depth > 0) {
      if (siblings.y == 0) {
        --depth;
        siblings = {from_lane(above[depth].x, 0), from_lane(above[depth].y, 0)};
        continue;
      }
      const uint32_t node = siblings.x + lowest_bit(siblings.y);
      siblings.y &= siblings.y - 1;
      if (tree.is_leaf(node)) {
        meet(node);
        continue;
      }
      if (shift.is_cancelled()) return;
      above[depth++] = siblings;
      const uint32_t first = tree.nodes[node].first_child;
      siblings = {first, wanted(first, tree.child_count(node), stretch)};
    }
    settle();
  }

  // Those of some siblings that may have a pair with a query.
  __device__ __forceinline__ uint32_t wanted(uint32_t first, uint32_t count, Stretch stretch) const {
    const uint32_t child = first + smaller<uint32_t>(lane_index(), count - 1);
    const Node range = tree.nodes[child];
    return low_bits(count) &
           lanes_where((!search.same_points || range.end > own.begin) && stretch.meets(tree, child, range) &&
                       sized(search.bins)
                           .may_meet(sized(tree).metric, sized(queries).template box<Room>(leaf),
                                     sized(tree).template box<Room>(child)));
  }

  // Puts a leaf's points on the desk. The lanes past its end repeat the last.
  __device__ __forceinline__ Seen lay_out(const TreeView& set, const Node& range, spatial::SplitWeights weights,
                                          int first) const {
    const uint32_t position = smaller(range.begin + lane_index(), range.end - 1);
    Seen seen{{}, search.is_weighted() ? weights.bands[position] * search.bins.count() : 0};
#pragma unroll
    for (int axis = 0; axis < kWidth; ++axis)
      seen.at[axis] = vantage.offset(search.sieve, sized(search.bins), set, position, axis);
    __syncwarp();
    desk.points[first + lane_index()] = seen;
    desk.digits[first + lane_index()] = search.is_weighted() ? weights.digits[position] : 0;
    __syncwarp();
    return seen;
  }

  __device__ __forceinline__ void separate(const Seen& query, const Seen& point, float* apart) const {
    for (int axis = 0; axis < kWidth; ++axis) apart[axis] = point.at[axis] - query.at[axis];
    for (int axis = 0; vantage.wraps && axis < kWidth; ++axis) {
      apart[axis] = fminf(fabsf(apart[axis]), vantage.rough_periods[axis] - fabsf(apart[axis]));
    }
  }

  __device__ __forceinline__ void meet(uint32_t node) {
    const Node range = tree.nodes[node];
    const spatial::Box<Room> box = sized(tree).template box<Room>(node);
    double query[Room];
    sized(queries).read_point(smaller(own.begin + lane_index(), own.end - 1), query);
    uint32_t asking =
        lanes_where(sized(search.bins).is_in_reach(sized(tree).metric, {query, query}, box)) & low_bits(own.size());
    if (asking == 0) return;
    const Seen point = lay_out(tree, range, search.weights, kWarpSize);
    const bool is_sharp =
        vantage.sees(sized(search.bins), sized(queries).template box<Room>(leaf), box, sized(tree).metric.axes);
    // This lane's point pairs with the queries before this lane.
    const int partners = lane_index() >= static_cast<int>(range.size())   ? 0
                         : search.same_points && range.begin == own.begin ? lane_index()
                                                                          : kWarpSize;
    const bool is_upright = search.bins.is_upright(sized(tree).metric);
    const float most_across = is_upright ? search.sieve.most_first : search.sieve.most_square;
    const float most_depth = is_upright ? search.sieve.most_depth : search.sieve.most_square;
    for (uint32_t listed = 0; asking != 0 || listed > 0;) {
      for (; asking != 0 && listed < kWarpSize; asking &= asking - 1) {
        const int lane = lowest_bit(asking);
        float apart[kWidth];
        separate(desk.points[lane], point, apart);
        const float across = dot<kWidth - 1>(apart, apart);
        const float depth = apart[kWidth - 1] * apart[kWidth - 1];
        const bool is_in_reach = (across <= most_across) & ((is_upright ? depth : across + depth) <= most_depth);
        const bool is_near = (lane < partners) & (is_in_reach | !is_sharp);
        const uint32_t near = lanes_where(is_near);
        if (is_near) desk.near[listed + count_bits(near & lanes_below())] = lane * kWarpSize + lane_index();
        listed += count_bits(near);
      }
      const uint32_t taken = smaller<uint32_t>(listed, kWarpSize);
      listed -= taken;
      __syncwarp();
      const bool has_pair = static_cast<uint32_t>(lane_index()) < taken;
      const uint32_t pair = has_pair ? desk.near[listed + lane_index()] : 0;
      const bool is_doubt = has_pair && !(is_sharp && sieve(pair / kWarpSize, kWarpSize + pair % kWarpSize));
      const uint32_t in_doubt = lanes_where(is_doubt);
      if (is_doubt) {
        desk.doubts[doubts + count_bits(in_doubt & lanes_below())] = {own.begin + pair / kWarpSize,
                                                                      range.begin + pair % kWarpSize};
      }
      doubts += count_bits(in_doubt);
      __syncwarp();
      if (doubts >= kWarpSize) settle();
    }
  }

  // Counts a pair of the desk's points, unless it is in doubt, which gives false.
  __device__ __forceinline__ bool sieve(uint32_t one, uint32_t other) const {
    const spatial::PairBins bins = sized(search.bins);
    const Seen query = desk.points[one];
    const Seen point = desk.points[other];
    float apart[kWidth];
    separate(query, point, apart);
    float across = dot<kWidth - 1>(apart, apart);
    float depth = apart[kWidth - 1] * apart[kWidth - 1];
    const float square = across + depth;
    if (bins.binning != SecondBinning::kNone && bins.sight == spatial::Sight::kMidpoint) {
      float line[kWidth];
      for (int axis = 0; axis < kWidth; ++axis) line[axis] = vantage.observer[axis] + (query.at[axis] + point.at[axis]);
      const float along = dot<kWidth>(apart, line);
      const float share = quick_ratio(along, dot<kWidth>(line, line));
      for (int axis = 0; axis < kWidth; ++axis) apart[axis] = fmaf(-share, line[axis], apart[axis]);
      across = dot<kWidth>(apart, apart);
      depth = share * along;
    }
    const bool is_depth = bins.binning == SecondBinning::kDepth;
    if (is_depth && (across > search.sieve.most_first || depth > search.sieve.most_depth)) return true;
    const uint32_t outer = tables[static_cast<int>(quick_root(is_depth ? across : square) * search.sieve.first_steps)];
    uint32_t inner = 0;
    if (bins.binning != SecondBinning::kNone) {
      const float value = quick_root(is_depth ? depth : fminf(fabsf(quick_ratio(depth, square)), 1));
      inner = tables[PairSieve::kSteps + static_cast<int>(value * search.sieve.second_steps)];
    }
    if ((outer | inner) >= PairSieve::kOutside) return (outer | inner) < PairSieve::kDoubt;
    ledger.add(search, query.first_account + point.first_account + outer * bins.second.bins + inner, desk.digits[one],
               desk.digits[other]);
    return true;
  }

  // Counts up to 32 of the pairs that are in doubt.
  __device__ __forceinline__ void settle() {
    const uint32_t taken = smaller<uint32_t>(doubts, kWarpSize);
    doubts -= taken;
    if (static_cast<uint32_t>(lane_index()) < taken) {
      const uint2 pair = desk.doubts[doubts + lane_index()];
      double query[Room];
      double point[Room];
      sized(queries).read_point(pair.x, query);
      sized(tree).read_point(pair.y, point);
      const uint32_t bin = sized(search.bins).of(sized(tree).metric, query, point);
      if (bin != spatial::kNoBin) {
        ledger.add(search, search.account(bin, pair.x, pair.y), desk.digits[pair.x - own.begin],
                   search.is_weighted() ? search.weights.digits[pair.y] : 0);
      }
    }
    __syncwarp();
  }
};

template <int Room>
__global__ void __launch_bounds__(kWarps* kWarpSize, Room == 3 ? 4 : 2)
    count_each_pair(TreeView tree, TreeView queries, PairSearch search, Ledger ledger, Stretch stretch, Shift shift) {
  auto* desks = dynamic_shared<Desk<rough_width(Room)>>();
  auto* tables = reinterpret_cast<uint4*>(desks + kWarps);
  ledger.words = reinterpret_cast<uint32_t*>(tables + kTableLoads);
  const uint32_t leaf = shift.take(blockIdx.x * kWarps + from_lane(warp_in_block(), 0));
  if (__syncthreads_or(leaf < queries.leaf_count()) == 0) return;
  for (uint32_t at = threadIdx.x; search.sieve.tables != nullptr && at < kTableLoads; at += blockDim.x) {
    tables[at] = reinterpret_cast<const uint4*>(search.sieve.tables)[at];
  }
  ledger.open(search);
  __syncthreads();
  if (leaf < queries.leaf_count()) {
    LeafCounter<Room> counter{tree,
                              queries,
                              search,
                              reinterpret_cast<const uint16_t*>(tables),
                              ledger,
                              desks[warp_in_block()],
                              queries.first_leaf + leaf};
    counter.run(stretch, shift);
  }
  __syncthreads();
  ledger.close(search);
}

template <int Room>
void launch_counts(const TreeView& tree, const TreeView& queries, const PairSearch& search) {
  const size_t fixed_bytes = kWarps * sizeof(Desk<rough_width(Room)>) + kTableBytes;
  const size_t account_bytes = Ledger::words_per_account(search) * sizeof(uint32_t);
  const size_t room = smaller(device_profile().shared_bytes_per_block, kMostSharedBytes) - fixed_bytes;
  const auto accounts =
      static_cast<uint32_t>(smaller<size_t>(search.usual_end - search.usual_begin, room / account_bytes));
  const Ledger ledger{search.first_of_busiest(accounts), accounts, nullptr};
  const Grid grid{divide_up(queries.leaf_count(), kWarps), kWarps * kWarpSize, fixed_bytes + accounts * account_bytes};
  for (const Stretch whole : stretches_of(tree, size_t{1} << 16)) {
    for (uint32_t begin = whole.begin; begin < whole.end; begin += kLongestStretch) {
      launch_in_shifts(count_each_pair<Room>, grid, queries.leaf_count(), tree, queries, search, ledger,
                       Stretch{begin, smaller(begin + kLongestStretch, whole.end)});
    }
  }
}

}  // namespace

void count_pair_by_pair(const TreeView& tree, const TreeView& queries, const PairSearch& search) {
  if (search.bins.own_axes > 3) {
    launch_counts<spatial::kMaxTreeAxes>(tree, queries, search);
  } else if (search.bins.own_axes == 3 && tree.metric.axes == 3) {
    launch_counts<3>(tree, queries, search);
  } else {
    launch_counts<spatial::kSkewedTreeAxes>(tree, queries, search);
  }
  synchronize();
}

}  // namespace zf::cuda
