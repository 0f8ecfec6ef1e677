// Sends training rows, as ranks, down the trees of a batch that has just grown.
#pragma once

#include "cuda/forest/layout.cuh"
#include "cuda/warp.cuh"

namespace zf::cuda {

struct RankWalk {
  static constexpr uint32_t kThreads = 256;
  static constexpr uint32_t kBlockRows = 4096;

  RankWalk(const Batch& grown, const Leaves& its_leaves, const StoredTrees& trees)
      : batch(grown.view()),
        leaves(its_leaves.view()),
        stored(trees.view()),
        counts(grown.drawn.counts.data()),
        pitch(grown.drawn.pitch),
        blocks_per_tree(divide_up(grown.training.table.rows, kBlockRows)) {}

  // For a kernel that calls for_each_row_with().
  Grid grid() const { return {blocks_per_tree * batch.trees, kThreads}; }

  __device__ uint32_t cell(uint32_t tree, uint32_t row) const { return counts[tree * pitch + row]; }

  __device__ __forceinline__ uint32_t leaf_of(uint32_t tree, uint32_t row) const {
    const forest::RankView& table = batch.training.table;
    const forest::RankSplit* splits = stored.rank_splits + leaves.first_of_tree[tree];
    const uint32_t* words = table.row(row);
    forest::Node node{0, 0, stored.headers[tree].splits};
    while (!node.is_leaf()) {
      const auto split = bit_cast<forest::RankSplit>(__ldg(reinterpret_cast<const uint4*>(splits + node.split)));
      node = node.child(split.goes_left(words, table.fields, batch.orders_of(tree)), split.left_splits);
    }
    return node.leaf;
  }

  // Calls visit(tree, row) for the rows that have this byte in a tree's bag. A block has one stretch of one tree, and
  // lists its rows first, so that no lane idles on the others.
  template <class Visit>
  __device__ __forceinline__ void for_each_row_with(uint32_t wanted, const Visit& visit) const {
    __shared__ uint16_t listed[kBlockRows];
    __shared__ uint32_t count;
    const uint32_t rows = batch.training.table.rows;
    const uint32_t tree = blockIdx.x / blocks_per_tree;
    const uint32_t first = blockIdx.x % blocks_per_tree * kBlockRows;
    if (threadIdx.x == 0) count = 0;
    __syncthreads();
    for (uint32_t offset = threadIdx.x; offset < kBlockRows && first + offset - lane_index() < rows;
         offset += kThreads) {
      const uint32_t lanes = lanes_where(first + offset < rows && cell(tree, first + offset) == wanted);
      const uint32_t before =
          from_lane(lane_index() == 0 ? atomicAdd(&count, static_cast<uint32_t>(count_bits(lanes))) : 0, 0);
      if (has_lane(lanes)) listed[before + count_bits(lanes & lanes_below())] = static_cast<uint16_t>(offset);
    }
    __syncthreads();
    for (uint32_t index = threadIdx.x; index < count; index += kThreads) visit(tree, first + listed[index]);
  }

  BatchView batch;
  LeafView leaves;
  StoredView stored;
  const uint8_t* counts;
  size_t pitch;
  uint32_t blocks_per_tree;
};

}  // namespace zf::cuda
