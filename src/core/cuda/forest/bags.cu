#include "cuda/forest/bags.cuh"

#include "cuda/transfer.cuh"

namespace zf::cuda {
namespace {

constexpr unsigned kThreads = 256;

__global__ void draw_rows(forest::Bagger bagger, uint32_t first_tree, uint32_t blocks_per_tree, size_t pitch,
                          uint8_t* counts) {
  const uint32_t tree = blockIdx.x / blocks_per_tree;
  const uint32_t pair = blockIdx.x % blocks_per_tree * kThreads + threadIdx.x;
  if (pair >= bagger.pairs()) return;
  auto* words = reinterpret_cast<uint32_t*>(counts + tree * pitch);
  bagger.draw_pair(first_tree + tree, pair, [&](uint32_t row) { atomicAdd(&words[row / 4], 1U << (row % 4 * 8)); });
}

}  // namespace

DeviceBags::DeviceBags(const forest::Bags& bags, size_t rows)
    : row_count_(rows), starts_(to_device(bags.starts())), rows_(to_device(bags.rows())), bagger_(bags.bagger()) {
  bagger_.starts = starts_.data();
  bagger_.rows = rows_.data();
}

DrawCounts DeviceBags::count_draws(uint32_t first_tree, uint32_t trees) const {
  const size_t pitch = divide_up(row_count_, DrawCounts::kRowsPerWarp) * DrawCounts::kRowsPerWarp;
  DrawCounts drawn{zeros<uint8_t>(pitch * trees), pitch};
  const uint32_t blocks_per_tree = divide_up(bagger_.pairs(), kThreads);
  launch(draw_rows, {blocks_per_tree * trees, kThreads}, bagger_, first_tree, blocks_per_tree, pitch,
         drawn.counts.data());
  return drawn;
}

}  // namespace zf::cuda
