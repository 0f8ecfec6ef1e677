#include "cuda/forest/sizes.cuh"

#include "cuda/primitives.cuh"
#include "cuda/warp.cuh"

namespace zf::cuda {
namespace {

__global__ void read_draws(BatchView batch, LeafView leaves, StoredView stored, uint32_t* draws) {
  if (thread_index() > leaves.count) return;
  const auto leaf = static_cast<uint32_t>(thread_index());
  const uint32_t tree = owner_of(leaf, leaves.first_of_tree, batch.trees);
  const forest::Tree own{stored.start_of(tree), stored.headers[tree]};
  draws[leaf] = leaf == leaves.count ? 0 : own.draws(leaf - leaves.first_of_tree[tree]);
}

// The draws of the node whose split lies just before a leaf. A tree's first leaf begins at every size.
__device__ uint32_t draws_parted_at(const LeafView& leaves, const StoredView& stored, uint32_t trees,
                                    const uint32_t* draws_before, uint32_t leaf) {
  const uint32_t tree = owner_of(leaf, leaves.first_of_tree, trees);
  const uint32_t first = leaves.first_of_tree[tree];
  if (leaf == first) return UINT32_MAX;
  forest::Node node{first, first, stored.headers[tree].splits};
  while (true) {
    const uint32_t left_splits = stored.rank_splits[node.split].left_splits;
    const uint32_t first_right = node.leaf + left_splits + 1;
    if (leaf == first_right) return draws_before[node.leaf + node.splits + 1] - draws_before[node.leaf];
    node = node.child(leaf < first_right, left_splits);
  }
}

struct Cuts {
  uint32_t* bits[forest::kSizes];
};

__global__ void mark_cuts(LeafView leaves, StoredView stored, uint32_t trees, const uint32_t* draws_before, Cuts cuts) {
  if (thread_index() >= leaves.count) return;
  const auto leaf = static_cast<uint32_t>(thread_index());
  const uint32_t draws = draws_parted_at(leaves, stored, trees, draws_before, leaf);
  const uint32_t place = leaves.begins[leaf];
#pragma unroll
  for (uint32_t index = 0; index < forest::kSizes; ++index) {
    if (draws > forest::trial_size(index)) atomicOr(&cuts.bits[index][place / 32], 1U << (place % 32));
  }
}

}  // namespace

LeafBitsBySize cut_at_each_size(const Batch& batch, const Leaves& leaves, const StoredTrees& stored) {
  // The running sum may wrap round, which does no harm to its differences.
  const DeviceArray<uint32_t> draws_before(leaves.view().count + size_t{1});
  launch(read_draws, grid_for(draws_before.size()), batch.view(), leaves.view(), stored.view(), draws_before.data());
  exclusive_sum(draws_before.data(), draws_before.size());
  LeafBitsBySize found;
  Cuts cuts{};
  for (uint32_t index = 0; index < forest::kSizes; ++index) {
    found[index] = zeros<uint32_t>(batch.leaf_bits.size());
    cuts.bits[index] = found[index].data();
  }
  launch(mark_cuts, grid_for(leaves.view().count), leaves.view(), stored.view(), batch.range.count, draws_before.data(),
         cuts);
  return found;
}

}  // namespace zf::cuda
