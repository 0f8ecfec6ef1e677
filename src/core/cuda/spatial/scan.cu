// Nearest neighbours in more axes than a tree can prune: each lane measures its query against 32 points at a time.
#include "cuda/spatial/lane_list.cuh"
#include "cuda/spatial/nearest.cuh"
#include "cuda/spatial/packet.cuh"

namespace zf::cuda {
namespace {

constexpr int kChunkAxes = 8;

// A few axes of a warp's tile and queries. Loading them together hides the wait that each alone would cost.
struct alignas(16) Chunk {
  double points[kChunkAxes][kWarpSize];
  double queries[kChunkAxes][kWarpSize];
};

// A mask of the 32 points from `first` on that lie within `limit` of this lane's query. All lanes call this.
template <bool Periodic>
__device__ __forceinline__ uint32_t near_in_tile(const TreeView& tree, uint32_t first, const double* query,
                                                 size_t query_stride, double limit, Chunk& chunk) {
  double sums[kWarpSize] = {};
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
      chunk.points[at][lane_index()] = points[at];
      chunk.queries[at][lane_index()] = queries[at];
    }
    __syncwarp();
#pragma unroll 1
    for (int at = 0; at < axes; ++at) {
      const double own = chunk.queries[at][lane_index()];
      const double period = Periodic ? tree.metric.period[first_axis + at] : 0;
#pragma unroll
      for (int other = 0; other < kWarpSize; ++other) {
        const double difference = own - chunk.points[at][other];
        const double length = Periodic ? spatial::nearest_image(difference, period) : difference;
        sums[other] += length * length;
      }
    }
  }
  uint32_t near = 0;
#pragma unroll
  for (int point = 0; point < kWarpSize; ++point) near |= sums[point] <= limit ? 1U << point : 0;
  return near & low_bits(tree.count - first);
}

template <uint32_t Slots>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize, 3)
    scan_tiles(TreeView tree, TreeView queries, spatial::NearestSearch search, const int* cancel) {
  const uint32_t first_query = warp_index() * kWarpSize;
  if (first_query >= queries.count) return;
  const uint32_t position = smaller(first_query + lane_index(), queries.count - 1);
  const double* query = queries.coordinates + position;
  char* memory = warp_memory(sizeof(Chunk) + lane_list_bytes(search.k));
  auto& chunk = *reinterpret_cast<Chunk*>(memory);
  LaneList<Slots> best(search, queries.rows[position], memory + sizeof(Chunk));
  for (uint32_t first = 0; first < tree.count; first += kWarpSize) {
    if (first % 8192 == 0 && is_cancelled(cancel)) return;
    // Rows ascend, so a point that ties with the worst of a full list loses to it: duplicates are not measured twice.
    const Neighbour worst = best.worst();
    const double limit = worst.row == kNoRow ? worst.square : nextafter(worst.square, -1.0);
    uint32_t near = tree.metric.periodic ? near_in_tile<true>(tree, first, query, queries.stride, limit, chunk)
                                         : near_in_tile<false>(tree, first, query, queries.stride, limit, chunk);
    for (; near != 0; near &= near - 1) {
      const uint32_t point = first + lowest_bit(near);
      best.offer(
          {tree.metric.strided_square(query, queries.stride, tree.coordinates + point, tree.stride), tree.rows[point]});
    }
  }
  best.write(search, smaller<uint32_t>(queries.count - first_query, kWarpSize));
}

}  // namespace

void nearest_by_scan(const TreeView& tree, const TreeView& queries, const spatial::NearestSearch& search) {
  with_slots(search.k, [&](auto slots) {
    launch(scan_tiles<decltype(slots)::value>,
           warp_grid(divide_up(queries.count, kWarpSize), sizeof(Chunk) + lane_list_bytes(search.k)), tree, queries,
           search, cancel_flag());
  });
}

}  // namespace zf::cuda
