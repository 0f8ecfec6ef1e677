// forest/grow/level_order.h for a whole batch, in one sort. A segment is one factor in one tree, and its places in the
// batch's orders are adjacent.
#include "forest/grow/level_order.h"

#include "cuda/forest/batch.cuh"
#include "cuda/primitives.cuh"
#include "cuda/warp.cuh"

namespace zf::cuda {
namespace {

using forest::LevelSums;

constexpr unsigned kThreads = 256;
constexpr uint32_t kSharedLevels = 1024;
// So many scores add up within 32 bits.
constexpr uint32_t kRowsAtOnce = 1024 - kThreads;

struct Segment {
  __device__ Segment(const BatchView& batch, Span<const uint32_t> factors)
      : tree(blockIdx.x / factors.size()),
        field(batch.training.table.fields[factors[blockIdx.x % factors.size()]]),
        first(tree * batch.training.table.order_words + field.order_at) {}

  uint32_t tree;
  forest::Field field;
  uint32_t first;
};

__device__ void add_atomically(int64_t& total, int64_t value) {
  if (value != 0) atomicAdd(as_atomic(reinterpret_cast<uint64_t*>(&total)), static_cast<uint64_t>(value));
}

__device__ void add_atomically(LevelSums& total, const LevelSums& part) {
  add_atomically(total.rows, part.rows);
  add_atomically(total.sum, part.sum);
  add_atomically(total.squares, part.squares);
}

// Factors with few levels add up in shared memory first, as their rows would queue for a few addresses.
__global__ void sum_levels(BatchView batch, Span<const uint32_t> factors, LevelSums* all_sums) {
  __shared__ uint32_t near[kSharedLevels][3];
  const Segment segment(batch, factors);
  LevelSums* sums = all_sums + segment.first;
  const uint32_t cells = segment.field.distinct + 1;
  const uint32_t shared_cells = cells <= kSharedLevels ? cells : 0;
  const uint32_t end = batch.tree_begins[segment.tree + 1];
  for (uint32_t first = batch.tree_begins[segment.tree] + blockIdx.y * kRowsAtOnce; first < end;
       first += gridDim.y * kRowsAtOnce) {
    for (uint32_t cell = threadIdx.x; cell < shared_cells; cell += kThreads)
      near[cell][0] = near[cell][1] = near[cell][2] = 0;
    __syncthreads();
    for (uint32_t place = first + threadIdx.x; place < smaller(end, first + kRowsAtOnce); place += kThreads) {
      const forest::Entry entry = batch.entries[place];
      const int32_t score = forest::order_score(batch.training, batch.first_tree + segment.tree, entry);
      const uint32_t cell = segment.field.cell(batch.training.table.row(entry.row));
      if (shared_cells == 0) {
        add_atomically(sums[cell], {1, score, int64_t{score} * score});
        continue;
      }
      atomicAdd(&near[cell][0], 1U);
      atomicAdd(&near[cell][1], static_cast<uint32_t>(score));
      atomicAdd(&near[cell][2], static_cast<uint32_t>(score * score));
    }
    __syncthreads();
    for (uint32_t cell = threadIdx.x; cell < shared_cells; cell += kThreads) {
      add_atomically(sums[cell], {near[cell][0], static_cast<int32_t>(near[cell][1]), near[cell][2]});
    }
  }
}

// One warp to a segment. Its first place sorts first, and its levels after it by their keys.
__global__ void make_keys(BatchView batch, Span<const uint32_t> factors, const LevelSums* sums, uint64_t* keys,
                          uint32_t* places) {
  const Segment segment(batch, factors);
  forest::FactorSums factor;
  for (uint32_t code = 1 + lane_index(); code <= segment.field.distinct; code += kWarpSize) {
    factor.add(sums[segment.first + code]);
  }
  factor = {{warp_sum(factor.all.rows), warp_sum(factor.all.sum), warp_sum(factor.all.squares)},
            warp_sum(factor.levels),
            warp_sum(factor.explained)};
  for (uint32_t code = lane_index(); code <= segment.field.distinct; code += kWarpSize) {
    const uint32_t place = segment.first + code;
    const uint32_t key = code == 0 ? 0
                                   : factor.key(sums[place], batch.training.seed, batch.first_tree + segment.tree,
                                                segment.field.order_at + code);
    keys[place] = uint64_t{blockIdx.x} << 32 | key;
    places[place] = place;
  }
}

__global__ void write_positions(BatchView batch, Span<const uint32_t> factors, const uint32_t* sorted_places) {
  const Segment segment(batch, factors);
  for (uint32_t index = threadIdx.x; index <= segment.field.distinct; index += blockDim.x) {
    batch.orders[sorted_places[segment.first + index]] = index == 0 ? segment.field.distinct : index - 1;
  }
}

}  // namespace

void order_levels(const Batch& batch, const RankTable& table) {
  const Span<const uint32_t> factors(table.factors().data(), table.factors().size());
  if (factors.empty()) return;
  const auto segments = static_cast<uint32_t>(factors.size() * batch.range.count);
  const auto sums = zeros<LevelSums>(batch.orders.size());
  const uint32_t shares = smaller(divide_up(batch.training.table.rows, 16 * kRowsAtOnce), 1024U);
  launch(sum_levels, {{segments, shares}, kThreads}, batch.view(), factors, sums.data());
  DeviceArray<uint64_t> keys(sums.size());
  DeviceArray<uint32_t> places(sums.size());
  launch(make_keys, {segments, kWarpSize}, batch.view(), factors, sums.data(), keys.data(), places.data());
  sort_pairs(keys, places, 32 + bit_width(segments - 1));
  launch(write_positions, {segments, 64}, batch.view(), factors, places.data());
}

}  // namespace zf::cuda
