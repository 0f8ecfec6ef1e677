// From a grown batch to its stored trees.
#pragma once

#include "cuda/forest/batch.cuh"

namespace zf::cuda {

// The batch's leaves, numbered from left to right through all its trees.
struct LeafView {
  uint32_t count;
  const uint32_t* begins;         // count + 1 places in the entries
  const uint32_t* first_of_tree;  // trees + 1
  const uint32_t* before_word;    // for each word of the leaf bits

  __device__ uint32_t starting_at(const BatchView& batch, uint32_t place) const {
    return before_word[place / 32] + count_bits(batch.leaf_bits[place / 32] & ((1U << (place % 32)) - 1));
  }
};

// Numbers the leaves that the batch's `leaf_bits` mark.
class Leaves {
 public:
  explicit Leaves(const Batch& batch);
  LeafView view() const { return {count_, begins_.data(), first_of_tree_.data(), before_word_.data()}; }

 private:
  uint32_t count_;
  DeviceArray<uint32_t> before_word_;
  DeviceArray<uint32_t> begins_;
  DeviceArray<uint32_t> first_of_tree_;
};

// Every leaf but a tree's first begins at a split. This finds that split's place in its tree.
struct SplitPlace {
  __device__ SplitPlace(const BatchView& batch, const LeafView& leaves, uint32_t leaf)
      : tree(owner_of(leaf, leaves.first_of_tree, batch.trees)), first_leaf(leaves.first_of_tree[tree]) {
    if (leaf == first_leaf) return;
    grown = &batch.slots[leaves.begins[leaf]].split;
    const uint32_t leftmost = leaves.starting_at(batch, grown->begin);
    index = leftmost - first_leaf + grown->left_turns;
    left_splits = leaf - 1 - leftmost;
  }

  uint32_t tree;
  uint32_t first_leaf;
  const forest::GrownSplit* grown = nullptr;  // null for a tree's first leaf
  uint32_t index = 0;                         // in preorder
  uint32_t left_splits = 0;
};

struct StoredView {
  uint8_t* bytes;
  const size_t* offsets;
  const forest::TreeHeader* headers;
  forest::RankSplit* rank_splits;  // a tree's start at the number of its first leaf

  __device__ uint8_t* start_of(uint32_t tree) const { return bytes + offsets[tree]; }
};

// Adds to one of several copies of the importances, so that few threads queue for one address.
struct ImportanceView {
  uint64_t* sums;
  uint32_t copies;
};

// A batch's trees in the layout of forest/model/tree.h, end to end in device memory.
struct StoredTrees {
  // Leaves the splits blank, which is enough to cast votes.
  StoredTrees(const Batch& batch, const Leaves& leaves);

  // Changes `importance` only once nothing can fail for want of memory.
  StoredTrees(const Batch& batch, const Leaves& leaves, ImportanceView importance);
  StoredView view() const { return {bytes.data(), offsets.data(), headers.data(), rank_splits.data()}; }

  DeviceArray<uint8_t> bytes;
  DeviceArray<size_t> offsets;
  DeviceArray<forest::TreeHeader> headers;
  DeviceArray<forest::RankSplit> rank_splits;
};

// What must be known of the leaves before the trees' lengths are.
struct LeafCounts {
  LeafCounts(const Batch& batch, const LeafView& leaves);

  DeviceArray<uint32_t> draws;
  DeviceArray<uint32_t> most_draws;     // for each tree: those of its fullest leaf, or 0 if they fit a byte
  DeviceArray<uint32_t> shares_before;  // for each leaf and one more, in the leaves before it; empty for values
};

// The steps of StoredTrees() that have files of their own: leaves.cu, cohorts.cu and honest_leaves.cu.
void write_leaves(const Batch& batch, const LeafView& leaves, const LeafCounts& counts, const StoredView& stored);
void write_cohorts(const Batch& batch, const LeafView& leaves, const StoredView& stored);

// Puts each leaf's entries back in order of time, after leaves have been joined.
void sort_cohorts(const Batch& batch);

// The trees must have their splits. `filled` has a 0 for each leaf.
void fill_honest_leaves(const Batch& batch, const Leaves& leaves, const StoredTrees& stored, uint32_t* filled);

}  // namespace zf::cuda
