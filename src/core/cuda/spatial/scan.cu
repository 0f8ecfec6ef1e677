// Nearest neighbours in more axes than a tree can prune: each lane measures its query against 32 points at a time.
#include "cuda/spatial/lane_list.cuh"
#include "cuda/spatial/nearest.cuh"
#include "cuda/spatial/packet.cuh"

namespace zf::cuda {
namespace {

// A mask of the 32 points from `first` on that lie within `limit` of this lane's query.
template <bool Periodic>
__device__ __forceinline__ uint32_t near_in_tile(const TreeView& tree, uint32_t first, const double* query,
                                                 size_t query_stride, double limit) {
  double sums[kWarpSize] = {};
  const double* tile = tree.coordinates + first;
  for (int axis = 0; axis < tree.metric.axes; ++axis, tile += tree.stride, query += query_stride) {
    const double own = *query;
    const auto add = [&](double& sum, double other) {
      const double length = Periodic ? spatial::nearest_image(own - other, tree.metric.period[axis]) : own - other;
      sum += length * length;
    };
#pragma unroll
    for (int pair = 0; pair < kWarpSize / 2; ++pair) {
      const double2 others = __ldg(reinterpret_cast<const double2*>(tile) + pair);
      add(sums[2 * pair], others.x);
      add(sums[2 * pair + 1], others.y);
    }
  }
  uint32_t near = 0;
#pragma unroll
  for (int point = 0; point < kWarpSize; ++point) near |= sums[point] <= limit ? 1U << point : 0;
  return near & low_bits(tree.count - first);
}

template <uint32_t Slots>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize)
    scan_tiles(TreeView tree, TreeView queries, spatial::NearestSearch search, const int* cancel) {
  const uint32_t first_query = warp_index() * kWarpSize;
  if (first_query >= queries.count) return;
  const uint32_t position = smaller(first_query + lane_index(), queries.count - 1);
  const double* query = queries.coordinates + position;
  LaneList<Slots> best(search, queries.rows[position], warp_memory(lane_list_bytes(search.k)));
  for (uint32_t first = 0; first < tree.count; first += kWarpSize) {
    if (first % 8192 == 0 && is_cancelled(cancel)) return;
    // Rows ascend, so a point that ties with the worst of a full list loses to it: duplicates are not measured twice.
    const Neighbour worst = best.worst();
    const double limit = worst.row == kNoRow ? worst.square : nextafter(worst.square, -1.0);
    uint32_t near = tree.metric.periodic ? near_in_tile<true>(tree, first, query, queries.stride, limit)
                                         : near_in_tile<false>(tree, first, query, queries.stride, limit);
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
           warp_grid(divide_up(queries.count, kWarpSize), lane_list_bytes(search.k)), tree, queries, search,
           cancel_flag());
  });
}

}  // namespace zf::cuda
