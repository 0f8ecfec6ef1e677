// A batch: the trees that grow together on a GPU. Their entries lie end to end, so a place in that array names a cut in
// a tree.
//
// grow.cu takes a batch through these steps, with all its trees in each launch:
//
//   1. Batch() draws the bags, and lists their entries.
//   2. order_levels() gives each tree its orders of the factors' levels.
//   3. split_nodes() grows the trees, as nodes.cuh describes.
//   4. prune_to_best_first() cuts them back to `max_leaves`.
//   5. layout.cuh writes the stored trees, and oob.cuh adds up their out-of-bag votes.
#pragma once

#include <vector>

#include "cuda/forest/bags.cuh"
#include "cuda/forest/ranks.cuh"
#include "forest/grow/growth.h"
#include "forest/grow/harvest.h"

namespace zf::cuda {

// A node that waits to be split.
struct Task {
  uint32_t end;
  uint32_t tree;  // within the batch
  uint32_t depth;
  uint32_t left_turns;
  uint64_t path;

  __device__ Task child(uint32_t middle, bool left) const {
    return {left ? middle : end, tree, depth + 1, left_turns + (left ? 1 : 0), forest::child_path(path, left)};
  }
};

// One for each entry. A split is kept at the first entry of its right child, and a waiting node at its
// second entry, where no split can be until it is taken up. So growth allocates nothing and has no
// capacity to run out of.
union Slot {
  Task task;
  forest::GrownSplit split;
};

// What kernels see of a Batch.
struct BatchView {
  forest::Training training;
  uint32_t first_tree;
  uint32_t trees;
  const uint32_t* tree_begins;  // trees + 1
  forest::Entry* entries;
  uint32_t* orders;
  Slot* slots;
  uint32_t* leaf_bits;  // set at each leaf's first entry

  __device__ const uint32_t* orders_of(uint32_t tree) const {
    return orders + size_t{tree} * training.table.order_words;
  }
  __device__ void start_leaf(uint32_t place) const { atomicOr(&leaf_bits[place / 32], 1U << (place % 32)); }
};

struct Batch {
  // Draws the bags.
  Batch(const forest::Training& training, const DeviceBags& bags, forest::TreeRange range);

  BatchView view() const {
    return {training,       range.first,   range.count,  tree_begins.data(),
            entries.data(), orders.data(), slots.data(), leaf_bits.data()};
  }

  forest::Training training;
  forest::TreeRange range;
  DrawCounts drawn;
  DeviceArray<uint32_t> tree_begins;
  DeviceArray<forest::Entry> entries;
  DeviceArray<uint32_t> orders;
  DeviceArray<Slot> slots;
  DeviceArray<uint32_t> leaf_bits;
};

// The index of the last of `count` ascending starts that is at most `place`. It finds the tree of an entry or a leaf.
__device__ __forceinline__ uint32_t owner_of(uint32_t place, const uint32_t* starts, uint32_t count) {
  uint32_t low = 0;
  while (count > 1) {
    const uint32_t half = count / 2;
    if (starts[low + half] <= place) low += half;
    count -= half;
  }
  return low;
}

// Steps 2 to 4.
void order_levels(const Batch& batch, const RankTable& table);
void split_nodes(const Batch& batch, const RankTable& table);
void prune_to_best_first(const Batch& batch);

}  // namespace zf::cuda
