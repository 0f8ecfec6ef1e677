#include "cuda/forest/bags.cuh"

#include "cuda/warp.cuh"

namespace zf::cuda {
namespace {

constexpr unsigned kThreads = 256;

__global__ void draw_units(forest::Bagger bagger, uint32_t first_tree, uint32_t blocks_per_tree, size_t pitch,
                           uint8_t* counts) {
  const uint32_t tree = blockIdx.x / blocks_per_tree;
  const uint32_t pair = blockIdx.x % blocks_per_tree * kThreads + threadIdx.x;
  if (pair >= bagger.pairs()) return;
  auto* words = reinterpret_cast<uint32_t*>(counts + tree * pitch);
  bagger.draw_pair(first_tree + tree, pair,
                   [&](uint32_t unit, uint32_t added) { atomicAdd(&words[unit / 4], added << (unit % 4 * 8)); });
}

// A block sweeps one stratum of one tree.
__global__ void sweep_units(forest::Bagger bagger, uint32_t first_tree, size_t pitch, uint8_t* counts) {
  __shared__ uint64_t warp_sums[kThreads / kWarpSize];
  const uint32_t tree = blockIdx.x / bagger.strata();
  const forest::Sweep sweep(bagger, first_tree + tree, blockIdx.x % bagger.strata());
  uint64_t reached = sweep.offset;
  for (uint32_t first = 0; first < sweep.size; first += kThreads) {
    const bool has_unit = first + threadIdx.x < sweep.size;
    const uint32_t place = has_unit ? sweep.place(first + threadIdx.x) : 0;
    const uint64_t chance = has_unit ? bagger.chances[place] : 0;
    const uint64_t within_warp = warp_inclusive_sum(chance);
    if (lane_index() == kWarpSize - 1) warp_sums[warp_in_block()] = within_warp;
    __syncthreads();
    uint64_t end = within_warp;
    for (int warp = 0; warp < static_cast<int>(kThreads / kWarpSize); ++warp) {
      if (warp == warp_in_block()) end += reached;
      reached += warp_sums[warp];
    }
    __syncthreads();
    if (has_unit) counts[tree * pitch + bagger.unit_at(place)] = forest::Sweep::crossings(end - chance, end);
  }
}

__global__ void spread_to_rows(forest::Bagger bagger, uint32_t first_tree, const uint8_t* cluster_draws,
                               size_t cluster_pitch, Span<uint8_t> cells, size_t pitch) {
  const size_t tree = thread_index() / pitch;
  const size_t row = thread_index() % pitch;
  if (thread_index() >= cells.size() || row >= bagger.clusters.size()) return;
  cells[thread_index()] = bagger.cell_of(static_cast<uint32_t>(first_tree + tree), static_cast<uint32_t>(row),
                                         cluster_draws + tree * cluster_pitch);
}

}  // namespace

DeviceBags::DeviceBags(const forest::Bags& bags) : rows_(bags.rows()), units_(bags.units()), bagger_(bags.bagger()) {
  copies_.take(bagger_.starts, bagger_.units, bagger_.aliases, bagger_.chances, bagger_.clusters, bagger_.keeps);
}

DrawCounts DeviceBags::count_unit_draws(uint32_t first_tree, uint32_t trees) const {
  DrawCounts drawn(units_, trees);
  if (bagger_.chances.empty()) {
    const uint32_t blocks_per_tree = divide_up(bagger_.pairs(), kThreads);
    launch(draw_units, {blocks_per_tree * trees, kThreads}, bagger_, first_tree, blocks_per_tree, drawn.pitch,
           drawn.counts.data());
  } else {
    launch(sweep_units, {bagger_.strata() * trees, kThreads}, bagger_, first_tree, drawn.pitch, drawn.counts.data());
  }
  return drawn;
}

DrawCounts DeviceBags::count_draws(uint32_t first_tree, uint32_t trees) const {
  DrawCounts units = count_unit_draws(first_tree, trees);
  if (bagger_.clusters.empty()) return units;
  DrawCounts rows(rows_, trees);
  launch(spread_to_rows, grid_for(rows.counts.size()), bagger_, first_tree, units.counts.data(), units.pitch,
         Span<uint8_t>(rows.counts.data(), rows.counts.size()), rows.pitch);
  return rows;
}

}  // namespace zf::cuda
