// Prediction. A block holds a tile of 32 rows in shared memory, one per lane, and its warps take the
// trees of one group in turn. The grid finishes a group before it starts the next, so the trees
// being walked stay in L2 while the forest as a whole does not fit there.
#include "cuda/forest/predict.h"

#include "cuda/forest/predict_inputs.cuh"
#include "cuda/warp.cuh"

namespace zf::cuda {
namespace {

constexpr unsigned kWarps = 8;
constexpr size_t kMostTileBytes = size_t{56} * 1024;

// Walks wait on their loads, so registers are rationed to fill a multiprocessor on the cards that hold 2,048 threads.
#if __CUDA_ARCH__ == 700 || __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr unsigned kResidentBlocks = 8;
#else
constexpr unsigned kResidentBlocks = 4;
#endif

// Cells by tile, then column, then lane: whichever columns a warp's lanes read, their banks differ.
template <class View>
__global__ void fill_tiles(View view, const forest::Column* columns, size_t rows, typename View::Cell* tiles) {
  const size_t cell = thread_index();
  const size_t line = cell / kWarpSize;
  const size_t row = line / view.shape.columns * kWarpSize + lane_index();
  const auto column = static_cast<uint32_t>(line % view.shape.columns);
  if (row >= divide_up(rows, kWarpSize) * kWarpSize) return;
  tiles[cell] = view.cell(column, columns[column], static_cast<int64_t>(smaller(row, rows - 1)));
}

struct Walk {
  forest::Predictions out;
  uint64_t* totals;  // rows x vote_width(), column-major
  uint32_t trees_per_group;
  int* damage;
  const int* cancelled;
};

template <class View, bool kTileIsShared>
__global__ void __launch_bounds__(kWarps* kWarpSize, kResidentBlocks)
    walk_trees(View view, const typename View::Cell* tiles, Walk walk) {
  using Cell = typename View::Cell;
  const uint32_t tile_cells = view.shape.columns * kWarpSize;
  const Cell* tile = tiles + size_t{blockIdx.x} * tile_cells;
  if constexpr (kTileIsShared) {
    Cell* copy = dynamic_shared<Cell>();
    for (uint32_t cell = threadIdx.x; cell < tile_cells; cell += blockDim.x) copy[cell] = tile[cell];
    __syncthreads();
    tile = copy;
  }
  // The shuffle hides the lane from the compiler, which would otherwise work it out again at each step of a walk.
  const Cell* own = tile + from_lane(lane_index(), lane_index());
  const size_t row = size_t{blockIdx.x} * kWarpSize + lane_index();
  if (row >= walk.out.rows || *walk.cancelled != 0) return;

  const auto cell_of = [own](uint32_t column) { return own[column * kWarpSize]; };
  const auto add = [&](uint32_t total, int64_t vote) {
    atomicAdd(as_atomic(walk.totals + total * walk.out.rows + row), static_cast<uint64_t>(vote));
  };
  const uint32_t first = blockIdx.y * walk.trees_per_group;
  const uint32_t end = smaller(first + walk.trees_per_group, view.shape.trees);
  for (uint32_t index = first + warp_in_block(); index < end; index += kWarps) {
    const auto tree = view.tree(index);
    const uint32_t leaf = forest::descend(tree, tree.root(), view.shape.columns, cell_of);
    if (leaf == forest::kDamaged || !forest::record_leaf(walk.out, view.shape, tree, index, leaf, row, add)) {
      atomicExch(walk.damage, 1);
    }
  }
}

__global__ void finish_rows(forest::Predictions out, forest::Shape shape, const uint64_t* totals) {
  const size_t row = thread_index();
  if (row >= out.rows) return;
  forest::finish_row(out, shape, row, shape.trees, [&](uint32_t total) {
    return static_cast<double>(static_cast<int64_t>(totals[total * out.rows + row]));
  });
}

// Small enough for a part of L2 and for a few rows to fill the device, and at least a tree per warp.
uint32_t trees_per_group(const forest::StoredForest& stored, size_t tiles) {
  constexpr size_t kMostGroups = 65535;
  const size_t trees = stored.shape().trees;
  const size_t for_cache = device_profile().l2_bytes / 4 * trees / stored.bytes().size();
  const size_t for_occupancy = trees * tiles / (size_t{32} * device_profile().multiprocessors);
  const size_t wanted = larger(smaller(smaller(for_cache, for_occupancy), size_t{256}), divide_up(trees, kMostGroups));
  return static_cast<uint32_t>(divide_up(wanted, kWarps) * kWarps);
}

}  // namespace

size_t walk_bytes_per_row(const forest::Shape& shape) {
  return sizeof(double) * (size_t{shape.columns} + forest::vote_width(shape.target, shape.outputs));
}

void predict_batch(const DeviceForest& model, const DeviceRows& rows, const forest::Predictions& out) {
  const forest::Shape& shape = model.stored().shape();
  const size_t tiles = divide_up(out.rows, kWarpSize);
  const auto totals =
      zeros<uint64_t>(out.sums_votes() ? out.rows * forest::vote_width(shape.target, shape.outputs) : 0);
  model.visit([&](auto view) {
    using View = decltype(view);
    const DeviceArray<typename View::Cell> cells(tiles * kWarpSize * shape.columns);
    launch(fill_tiles<View>, grid_for(cells.size()), view, rows.columns(), out.rows, cells.data());
    const size_t tile_bytes = cells.bytes() / tiles;
    const bool shared = tile_bytes <= smaller(kMostTileBytes, device_profile().shared_bytes_per_block);
    const Walk walk{out, totals.data(), trees_per_group(model.stored(), tiles), model.damage(), cancel_flag()};
    const dim3 blocks(static_cast<unsigned>(tiles), divide_up(shape.trees, walk.trees_per_group));
    launch(shared ? walk_trees<View, true> : walk_trees<View, false>,
           {blocks, kWarps * kWarpSize, shared ? tile_bytes : 0}, view, cells.data(), walk);
  });
  // Totals that an interrupt left incomplete are still safe to read.
  if (out.sums_votes()) launch(finish_rows, grid_for(out.rows), out, shape, totals.data());
  model.wait();
}

void predict(const forest::StoredForest& stored, const forest::Table& table, CacheKey table_key,
             const forest::Predictions& out) {
  const DeviceForest model(stored);
  const MatrixShape matrix{out.rows, out.columns(stored.shape()), out.holds_reals(stored.shape()) ? 8U : 4U};
  const size_t result_bytes = matrix.columns * matrix.cell_bytes;
  const size_t scratch = walk_bytes_per_row(stored.shape()) + result_bytes;
  for_each_batch(table, table_key, {scratch, stored.shape().trees}, kWarpSize,
                 [&](const DeviceRows& rows, size_t first) {
                   const DeviceArray<uint8_t> result(rows.count() * result_bytes);
                   predict_batch(model, rows, {out.wanted, result.data(), rows.count()});
                   download_rows(out.cells, matrix, result.data(), first, rows.count());
                 });
}

}  // namespace zf::cuda
