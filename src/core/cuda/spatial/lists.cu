// Searches that give each query a warp: many neighbours, scattered queries, and all neighbours within a radius.
#include "cuda/spatial/backend.cuh"
#include "cuda/spatial/nearest.cuh"
#include "cuda/spatial/packet.cuh"
#include "cuda/spatial/warp_list.cuh"

namespace zf::cuda {

using spatial::NearestSearch;

namespace {

// Stands for any number of axes above kMaxTreeAxes.
constexpr int kNoTree = 0;

template <int Axes>
struct ListVisitor : VisitorDefaults<Axes, true> {
  const TreeView& tree;
  const double* point;
  WarpList& list;

  __device__ uint32_t select(uint32_t node, uint32_t lanes, uint32_t least) const {
    if (least < this->reach) return lanes;
    const Neighbour best_case{tree.metric.least_square({point, point}, tree.box<Axes>(node)),
                              tree.nodes[node].first_row};
    return best_case < list.bound() ? lanes : 0;
  }

  __device__ void visit(const Node leaf, uint32_t /*lanes*/) {
    const Tile<Axes> tile(tree, leaf);
    list.offer({tree.metric.square(point, tile.point), tree.rows[tile.position]}, has_lane(tile.lanes));
    this->reach = coarse(list.bound().square);
  }
};

template <int Axes>
__device__ __forceinline__ void gather(const TreeView& any_tree, const TreeView& queries, uint32_t position,
                                       WarpList& list, const int* cancel) {
  if constexpr (Axes == kNoTree) {
    for (uint32_t first = 0; first < any_tree.count && (first % 8192 != 0 || !is_cancelled(cancel));
         first += kWarpSize) {
      const uint32_t point = smaller(first + lane_index(), any_tree.count - 1);
      const double square = any_tree.metric.strided_square(queries.coordinates + position, queries.stride,
                                                           any_tree.coordinates + point, any_tree.stride);
      list.offer({square, any_tree.rows[point]}, first + lane_index() < any_tree.count);
    }
  } else {
    TreeView tree = fix_axes<Axes>(any_tree);
    double point[Axes];
    fix_axes<Axes>(queries).read_point(position, point);
    ListVisitor<Axes> visitor{{coarse(list.bound().square)}, tree, point, list};
    walk(tree, {point, point}, point, kAllLanes, visitor);
  }
  list.sort();
}

ZF_HD size_t list_bytes(uint32_t k) { return WarpList::capacity(k) * (sizeof(double) + sizeof(uint32_t)); }

// The lists are in shared memory, or in `spill` if that is not null.
template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize)
    nearest_lists(TreeView tree, TreeView queries, NearestSearch search, QueryList chosen, char* spill,
                  const int* cancel) {
  const size_t bytes = list_bytes(search.k);
  auto* squares = reinterpret_cast<double*>(spill != nullptr ? spill + warp_index() * bytes : warp_memory(bytes));
  auto* rows = reinterpret_cast<uint32_t*>(squares + WarpList::capacity(search.k));
  const uint32_t count = chosen.count != nullptr ? *chosen.count : queries.count;
  for (uint32_t item = warp_index(); item < count && !is_cancelled(cancel); item += gridDim.x * kWarpsPerBlock) {
    const uint32_t position = chosen.count != nullptr ? chosen.positions[item] : item;
    const uint32_t row = queries.rows[position];
    WarpList list(squares, rows, search.k, search.none(), search.own_row, row);
    gather<Axes>(tree, queries, position, list, cancel);
    for (uint32_t rank = search.first_rank + lane_index(); rank < search.k; rank += kWarpSize) {
      search.write(row, rank, rank < list.count() ? list.get(rank) : search.none());
    }
    __syncwarp();
  }
}

// Each list is gathered and sorted where it belongs in the result.
template <int Axes>
__global__ void __launch_bounds__(kWarpsPerBlock* kWarpSize)
    radius_lists(TreeView tree, TreeView queries, spatial::RadiusSearch search, const int* cancel) {
  if (warp_index() >= queries.count || is_cancelled(cancel)) return;
  const uint32_t row = queries.rows[warp_index()];
  const uint64_t first = search.starts[row];
  if (first == search.starts[row + 1]) return;
  WarpList list(search.columns.dist + first, reinterpret_cast<uint32_t*>(search.columns.to + first), 0,
                {search.limit, kNoRow}, search.own_row, row);
  gather<Axes>(tree, queries, warp_index(), list, cancel);
  for (uint32_t rank = lane_index(); rank < list.count(); rank += kWarpSize) {
    search.from[first + rank] = static_cast<int32_t>(row + 1);
    search.columns.write(first + rank, list.get(rank));
  }
}

}  // namespace

void nearest_by_warp(const TreeView& tree, const TreeView& queries, const NearestSearch& search, QueryList list) {
  constexpr size_t kMaxSharedList = size_t{16} << 10;
  constexpr size_t kMaxSpill = size_t{128} << 20;
  const size_t bytes = list_bytes(search.k);
  const bool spills = bytes > kMaxSharedList;
  // Warps take several queries each, and are few where there may be no work for them or their lists are large.
  size_t warps = static_cast<size_t>(device_profile().multiprocessors) * (spills || list.count != nullptr ? 32 : 1024);
  if (spills) warps = smaller(warps, divide_up(kMaxSpill, bytes));
  const Grid grid = warp_grid(smaller<size_t>(warps, queries.count), spills ? 0 : bytes);
  const DeviceArray<char> spill(spills ? size_t{grid.blocks.x} * kWarpsPerBlock * bytes : 0);
  auto* kernel = nearest_lists<kNoTree>;
  with_axes(tree.metric.axes, [&](auto axes) { kernel = nearest_lists<decltype(axes)::value>; });
  launch(kernel, grid, tree, queries, search, list, spill.data(), cancel_flag());
}

void SpatialBackend::within(const TreeView& tree, const TreeView& queries, const spatial::RadiusSearch& search) {
  with_axes(tree.metric.axes, [&](auto axes) {
    launch(radius_lists<decltype(axes)::value>, warp_grid(queries.count), tree, queries, search, cancel_flag());
  });
}

}  // namespace zf::cuda
