// Fills the leaves of causal trees from the rows that their bags withhold.
#include "forest/grow/honest_leaves.h"

#include "cuda/forest/rank_walk.cuh"

namespace zf::cuda {
namespace {

constexpr uint32_t kMoments = forest::Causal::kMoments;

__device__ uint64_t* sums_of(const StoredView& stored, uint32_t tree, uint32_t leaf) {
  return reinterpret_cast<uint64_t*>(stored.start_of(tree) + stored.headers[tree].leaves_at()) +
         size_t{leaf} * kMoments;
}

__global__ void __launch_bounds__(RankWalk::kThreads)
    sum_moments(const __grid_constant__ RankWalk walk, uint32_t* filled) {
  walk.for_each_row_with(forest::kWithheld, [&](uint32_t tree, uint32_t row) {
    const uint32_t leaf = walk.leaf_of(tree, row);
    atomicAdd(&filled[walk.leaves.first_of_tree[tree] + leaf], 1U);
    uint64_t* sums = sums_of(walk.stored, tree, leaf);
    forest::add_moments(walk.batch.training, row, [&](uint32_t moment, int64_t amount) {
      atomicAdd(as_atomic(&sums[moment]), static_cast<uint64_t>(amount));
    });
  });
}

__global__ void average_moments(const __grid_constant__ RankWalk walk, const uint32_t* filled) {
  if (thread_index() >= walk.leaves.count) return;
  const auto leaf = static_cast<uint32_t>(thread_index());
  const uint32_t tree = owner_of(leaf, walk.leaves.first_of_tree, walk.batch.trees);
  uint64_t* sums = sums_of(walk.stored, tree, leaf - walk.leaves.first_of_tree[tree]);
  for (uint32_t moment = 0; moment < kMoments; ++moment) {
    const auto sum = static_cast<int64_t>(sums[moment]);
    sums[moment] = bit_cast<uint64_t>(forest::mean_moment(walk.batch.training, sum, filled[leaf]));
  }
}

}  // namespace

void fill_honest_leaves(const Batch& batch, const Leaves& leaves, const StoredTrees& stored, uint32_t* filled) {
  const RankWalk walk(batch, leaves, stored);
  launch(sum_moments, walk.grid(), walk, filled);
  launch(average_moments, grid_for(walk.leaves.count), walk, filled);
}

}  // namespace zf::cuda
