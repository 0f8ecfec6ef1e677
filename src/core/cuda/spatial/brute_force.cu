// Nearest neighbours in many axes, where an atlas would not pay: each lane sifts 32 points at a time by their rough
// squares to its query, and measures those that are left. A warp's origin is its first query.
#include "cuda/spatial/lane_list.cuh"
#include "cuda/spatial/nearest.cuh"

namespace zf::cuda {
namespace {

constexpr int kChunkAxes = 8;

// A few axes of a warp's tile and queries. Loading them together hides the wait that each alone would cost.
template <class Real>
struct alignas(16) Chunk {
  Real points[kChunkAxes][kWarpSize];
  Real queries[kChunkAxes][kWarpSize];
};

struct InFloats {
  using Real = float;
  RoughScale scale;

  __device__ float coordinate(double value, double origin) const { return scale.length(value - origin); }
  __device__ float period(double value) const { return scale.period(value); }
  __device__ static float image(float difference, float period) { return rough_image(difference, period); }
  __device__ static float add_square(float sum, float length) { return fmaf(length, length, sum); }
};

struct InDoubles {
  using Real = double;

  __device__ static double coordinate(double value, double /*origin*/) { return value; }
  __device__ static double period(double value) { return value; }
  __device__ static double image(double difference, double period) {
    return spatial::Axis{period}.shortest(difference);
  }
  __device__ static double add_square(double sum, double length) { return sum + length * length; }
};

struct Sifter {
  const TreeView& tree;
  const double* query;
  size_t query_stride;
  void* memory;

  __device__ double own_offset(int axis) const {
    const double value = query[axis * query_stride];
    return value - from_lane(value, 0);
  }

  __device__ RoughScale scale() const {
    uint32_t longest = 0;
    uint32_t magnitude = 0;
    for (int axis = 0; axis < tree.metric.axes; ++axis) {
      longest = larger(longest, coarse_magnitude(own_offset(axis)));
      magnitude = larger(magnitude, coarse_magnitude(query[axis * query_stride]));
    }
    longest = warp_max(longest);
    return longest != 0 ? RoughScale(longest) : RoughScale::below(magnitude);
  }

  // A lane compares only its own query's squares, so the radius is that query's distance from the origin.
  __device__ Margin margin(RoughScale scale) const {
    float radius_square = 0;
    float period_square = 0;
    for (int axis = 0; axis < tree.metric.axes; ++axis) {
      radius_square = InFloats::add_square(radius_square, scale.length(own_offset(axis)));
      const float period = scale.period(tree.metric.along[axis].period);
      if (period != kRoughInfinity) period_square = InFloats::add_square(period_square, period);
    }
    return {tree.metric.axes, radius_square, period_square, tree.metric.wraps ? 0 : kRoughInfinity};
  }

  // A mask of the 32 points from `first` on whose squares to this lane's query are at most `limit`.
  template <class Numbers>
  __device__ __forceinline__ uint32_t sift(Numbers numbers, uint32_t first, typename Numbers::Real limit) const {
    return low_bits(tree.count - first) &
           (tree.metric.wraps ? sift<true>(numbers, first, limit) : sift<false>(numbers, first, limit));
  }

  template <bool Wraps, class Numbers, class Real>
  __device__ __forceinline__ uint32_t sift(Numbers numbers, uint32_t first, Real limit) const {
    auto& chunk = *static_cast<Chunk<Real>*>(memory);
    Real sums[kWarpSize] = {};
    const double* point = tree.coordinates + first + lane_index();
    for (int first_axis = 0; first_axis < tree.metric.axes; first_axis += kChunkAxes) {
      const int axes = smaller(kChunkAxes, tree.metric.axes - first_axis);
      double points[kChunkAxes];
      double queries[kChunkAxes];
      for (int at = 0; at < kChunkAxes; ++at) {
        const int axis = first_axis + smaller(at, axes - 1);
        points[at] = point[axis * tree.stride];
        queries[at] = query[axis * query_stride];
      }
      __syncwarp();
      for (int at = 0; at < kChunkAxes; ++at) {
        const double origin = sizeof(Real) == sizeof(float) ? from_lane(queries[at], 0) : 0;
        chunk.points[at][lane_index()] = numbers.coordinate(points[at], origin);
        chunk.queries[at][lane_index()] = numbers.coordinate(queries[at], origin);
      }
      __syncwarp();
#pragma unroll 1
      for (int at = 0; at < axes; ++at) {
        const Real own = chunk.queries[at][lane_index()];
        const Real period = Wraps ? numbers.period(tree.metric.along[first_axis + at].period) : 0;
#pragma unroll
        for (int other = 0; other < kWarpSize; ++other) {
          const Real difference = own - chunk.points[at][other];
          sums[other] = Numbers::add_square(sums[other], Wraps ? Numbers::image(difference, period) : difference);
        }
      }
    }
    uint32_t near = 0;
#pragma unroll
    for (int other = 0; other < kWarpSize; ++other) near |= sums[other] <= limit ? 1U << other : 0;
    return near;
  }
};

ZF_HD size_t sifting_bytes(uint32_t k) { return sizeof(Chunk<double>) + lane_list_bytes(k); }

// `carried` holds the lists between stretches: k entries for each lane of each warp.
template <uint32_t Slots>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize, 3)
    sift_all_tiles(TreeView tree, TreeView queries, const __grid_constant__ spatial::NearestSearch search,
                   Stretch stretch, uint2* carried, Shift shift) {
  const uint32_t packet = shift.take(warp_index());
  if (packet >= divide_up(queries.count, kWarpSize)) return;
  const uint32_t first_query = packet * kWarpSize;
  const uint32_t position = smaller(first_query + lane_index(), queries.count - 1);
  char* memory = warp_memory(sifting_bytes(search.k));
  const Sifter sifter{tree, queries.coordinates + position, queries.stride, memory};
  const RoughScale scale = sifter.scale();
  const Margin margin = sifter.margin(scale);
  const ExactSquares exact{tree.metric.never_skewed(), tree, queries};
  Measurements<Slots> measured;
  LaneList<Slots> best(search, exact, margin, scale.square(search.limit), position, memory + sizeof(Chunk<double>),
                       measured);
  const size_t own_entries = size_t{first_query} * search.k + lane_index();
  if (stretch.begin > 0) best.restore(carried + own_entries, kWarpSize);

  // Where floats leave many points in doubt, as among duplicates, sifting in double is quicker than measuring each.
  constexpr int kManyPoints = 8;
  constexpr int kTilesBetweenTrials = 16;
  int tiles_in_double = 0;
  for (uint32_t first = stretch.begin; first < stretch.end; first += kWarpSize) {
    if (first % 8192 == 0 && shift.is_cancelled()) return;
    uint32_t near = 0;
    if (tiles_in_double == 0) {
      near = sifter.sift(InFloats{scale}, first, best.threshold().outer);
      if (lanes_where(count_bits(near) > kManyPoints) != 0) tiles_in_double = kTilesBetweenTrials;
    }
    if (tiles_in_double > 0) {
      --tiles_in_double;
      // Rows ascend, so a point that ties with the worst of a full list loses to it: duplicates are not measured twice.
      const Neighbour worst = best.worst();
      near = sifter.sift(InDoubles{}, first, worst.row == kNoRow ? worst.square : nextafter(worst.square, -1.0));
    }
    for (near = best.others(first, near); near != 0; near &= near - 1) {
      const uint32_t point = first + lowest_bit(near);
      best.offer(scale.square(exact(position, point)), point);
    }
  }
  if (stretch.end < tree.count) {
    best.save(carried + own_entries, kWarpSize);
  } else {
    best.write(smaller<uint32_t>(queries.count - first_query, kWarpSize), tree.metric.wraps);
  }
}

}  // namespace

void nearest_by_brute_force(const TreeView& tree, const TreeView& queries, const spatial::NearestSearch& search) {
  const uint32_t packets = divide_up(queries.count, kWarpSize);
  const std::vector<Stretch> stretches = stretches_of(tree, (size_t{1} << 20) / tree.metric.axes);
  const DeviceArray<uint2> carried(stretches.size() > 1 ? size_t{packets} * kWarpSize * search.k : 0);
  for (const Stretch stretch : stretches) {
    with_slots(search.k, [&](auto slots) {
      launch_in_shifts(sift_all_tiles<decltype(slots)::value>, warp_grid(packets, sifting_bytes(search.k)), packets,
                       tree, queries, search, stretch, carried.data());
    });
  }
}

}  // namespace zf::cuda
