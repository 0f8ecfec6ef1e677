// The k nearest with a warp for each query, which suits many neighbours, or scattered queries.
#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/nearest.cuh"
#include "cuda/spatial/walk.cuh"
#include "cuda/spatial/warp_list.cuh"

namespace zf::cuda {

using spatial::NearestSearch;

namespace {

// Stands for any number of axes above kMaxTreeAxes.
constexpr int kNoTree = 0;

template <int Axes>
struct ListVisitor : VisitorDefaults<true> {
  // With one query, Chosen::least says all there is to know of a box.
  static constexpr bool kWantsBoxes = false;

  TreeView tree;
  const Lens<Axes>& lens;
  WarpList& list;
  Threshold threshold;

  __device__ uint32_t select(const Chosen<Axes>& other, uint32_t lanes) const {
    const auto may_improve = [&] {
      const double least = lens.metric().least_square({lens.origin(), lens.origin()}, tree.box<Axes>(other.node));
      return Neighbour{least, tree.nodes[other.node].first_row} < list.bound();
    };
    return threshold.passes(other.least, may_improve) ? lanes : 0;
  }

  __device__ void visit(const Node leaf, uint32_t /*lanes*/) {
    const Tile<Axes> tile(tree, lens, leaf);
    if (lanes_where(threshold.may_pass(lens.square({}, tile.point))) == 0) return;
    const double square = lens.metric().strided_square(lens.origin(), 1, tree.coordinates + tile.position, tree.stride);
    if (!list.offer({square, tree.rows[tile.position]}, has_lane(tile.lanes))) return;
    threshold = lens.threshold(list.bound().square);
    this->reach = threshold.outer;
  }
};

template <int Axes>
__device__ __forceinline__ void gather_from_tree(const TreeView& any_tree, const TreeView& queries, uint32_t position,
                                                 WarpList& list) {
  const TreeView tree = fix_axes<Axes>(any_tree);
  double point[Axes];
  fix_axes<Axes>(queries).read_point(position, point);
  Lens<Axes> lens(tree.metric, point);
  const Threshold threshold = lens.threshold(list.bound().square);
  ListVisitor<Axes> visitor{{threshold.outer}, tree, lens, list, threshold};
  walk(tree, lens, kAllLanes, visitor);
}

// Whether a point may lie within `bound` of the query, by its rough square. The query is its own origin.
__device__ __forceinline__ bool may_be_within(const ExactSquares& exact, uint32_t query, uint32_t point, double bound) {
  // Half the exponent of a square is that of its length.
  const RoughScale scale((coarse_magnitude(bound) + coarse_magnitude(1)) / 2);
  float square = 0;
  // Loading several axes together hides the wait that each alone would cost.
  constexpr int kAtOnce = 8;
  for (int first = 0; first < exact.metric.axes; first += kAtOnce) {
    double differences[kAtOnce];
    for (int at = 0; at < kAtOnce; ++at) {
      const int axis = smaller(first + at, exact.metric.axes - 1);
      differences[at] = exact.tree.coordinates[axis * exact.tree.stride + point] -
                        exact.queries.coordinates[axis * exact.queries.stride + query];
    }
    for (int at = 0; at < kAtOnce; ++at) {
      const float length = first + at < exact.metric.axes ? scale.length(differences[at]) : 0;
      square = fmaf(length, length, square);
    }
  }
  return square <= Margin(exact.metric.axes, 0, 0, kRoughInfinity).widen(scale.square(bound));
}

// `carried` holds the query's best rows of the stretches before, which without a tree are positions too.
__device__ __forceinline__ void gather_by_brute_force(const ExactSquares& exact, uint32_t query, Stretch stretch,
                                                      Span<const uint32_t> carried, WarpList& list, Shift shift) {
  const auto offer = [&](uint32_t point, bool is_real) {
    list.offer({exact(query, point), exact.tree.rows[point]}, is_real);
  };
  for (uint32_t first = 0; stretch.begin > 0 && first < carried.size(); first += kWarpSize) {
    const uint32_t point = first + lane_index() < carried.size() ? carried[first + lane_index()] : kNoRow;
    offer(point != kNoRow ? point : 0, point != kNoRow);
  }
  // A tile that passes the filter is read twice, so the filter rests until a tile has had no candidate.
  bool filters = false;
  for (uint32_t first = stretch.begin; first < stretch.end && (first % 8192 != 0 || !shift.is_cancelled());
       first += kWarpSize) {
    const uint32_t point = smaller(first + lane_index(), stretch.end - 1);
    if (filters && lanes_where(may_be_within(exact, query, point, list.bound().square)) == 0) continue;
    const uint32_t before = list.count();
    offer(point, first + lane_index() < stretch.end);
    filters = !filters && list.count() == before && !exact.metric.wraps;
  }
}

ZF_HD size_t list_bytes(uint32_t k) { return WarpList::capacity(k) * (sizeof(double) + sizeof(uint32_t)); }

struct ListMemory {
  char* spill;        // Null if the lists are in shared memory.
  uint32_t* carried;  // k rows for each query, if there are several stretches.
};

template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize)
    nearest_lists(TreeView tree, TreeView queries, NearestSearch search, QueryList chosen, ListMemory memory,
                  Stretch stretch, Shift shift) {
  const size_t bytes = list_bytes(search.k);
  auto* squares =
      reinterpret_cast<double*>(memory.spill != nullptr ? memory.spill + warp_index() * bytes : warp_memory(bytes));
  auto* rows = reinterpret_cast<uint32_t*>(squares + WarpList::capacity(search.k));
  const uint32_t count = chosen.count != nullptr ? *chosen.count : search.query_count(queries);
  for (uint32_t item = shift.take(warp_index()); item < count; item = shift.take(item + gridDim.x * kWarpsPerBlock)) {
    const uint32_t position = chosen.count != nullptr ? chosen.positions[item] : search.batch_begin + item;
    const uint32_t row = queries.rows[position];
    WarpList list(squares, rows, search.k, search.none(), search.own_row, row);
    uint32_t* carried = memory.carried != nullptr ? memory.carried + size_t{position} * search.k : nullptr;
    if constexpr (Axes == kNoTree) {
      const ExactSquares exact{tree.metric.never_skewed(), tree, queries};
      gather_by_brute_force(exact, position, stretch, {carried, search.k}, list, shift);
    } else {
      gather_from_tree<Axes>(tree, queries, position, list);
    }
    list.sort();
    const bool is_last = Axes != kNoTree || stretch.end == tree.count;
    for (uint32_t ordinal = (is_last ? search.first_ordinal : 0) + lane_index(); ordinal < search.k;
         ordinal += kWarpSize) {
      const Neighbour found = ordinal < list.count() ? list.get(ordinal) : search.none();
      if (is_last) {
        search.write(search.list_of(queries, position), ordinal, found);
      } else {
        carried[ordinal] = found.row;
      }
    }
    __syncwarp();
  }
}

}  // namespace

void nearest_by_warp(const TreeView& tree, const TreeView& queries, const NearestSearch& search, QueryList list) {
  if (device_profile().has_watchdog && search.k > kLongestListUnderWatchdog)
    refuse_long_list(kLongestListUnderWatchdog);
  constexpr size_t kMaxSpill = size_t{128} << 20;
  const size_t most_shared = smaller(size_t{16} << 10, device_profile().shared_bytes_per_block / 2 / kWarpsPerBlock);
  const size_t bytes = list_bytes(search.k);
  const bool spills = bytes > most_shared;
  // A warp for each query keeps those that run together close in space, and their leaves in the cache. Where there may
  // be no work for them, or their lists are large, a few warps take many queries each.
  const uint32_t count = search.query_count(queries);
  size_t warps = spills || list.count != nullptr ? size_t{32} * device_profile().multiprocessors : count;
  if (spills) warps = smaller(warps, divide_up(kMaxSpill, bytes));
  const Grid grid = warp_grid(smaller<size_t>(warps, count), spills ? 0 : bytes);
  const DeviceArray<char> spill(spills ? size_t{grid.blocks.x} * kWarpsPerBlock * bytes : 0);
  auto* kernel = nearest_lists<kNoTree>;
  std::vector<Stretch> stretches = stretches_of(tree, (size_t{1} << 23) / tree.metric.axes);
  with_axes(tree.metric.axes, [&](auto axes) {
    kernel = nearest_lists<decltype(axes)::value>;
    stretches = {{0, tree.count}};
  });
  const DeviceArray<uint32_t> carried(stretches.size() > 1 ? size_t{queries.count} * search.k : 0);
  for (const Stretch stretch : stretches) {
    launch_in_shifts(kernel, grid, count, tree, queries, search, list, ListMemory{spill.data(), carried.data()},
                     stretch);
  }
}

}  // namespace zf::cuda
