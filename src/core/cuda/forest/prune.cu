// A node's split does not depend on when it is made. So growing best first gives the same tree as growing
// everything at once, which suits a GPU, and then keeping the splits that best-first growth would reach.
#include "cuda/forest/layout.cuh"

namespace zf::cuda {
namespace {

// A split in preorder, or a subtree that waits in the heap.
struct Candidate {
  uint64_t priority;  // the greatest gain first, and of equal gains the leftmost
  uint32_t middle;
  uint32_t left_splits;
};

struct Waiting {
  uint64_t priority;
  uint32_t split;
  uint32_t splits;
};

class Heap {
 public:
  __device__ explicit Heap(Waiting* memory) : items_(memory) {}

  __device__ bool empty() const { return size_ == 0; }

  __device__ void push(Waiting item) {
    uint32_t place = size_++;
    for (; place > 0 && items_[(place - 1) / 2].priority < item.priority; place = (place - 1) / 2) {
      items_[place] = items_[(place - 1) / 2];
    }
    items_[place] = item;
  }

  __device__ Waiting pop() {
    const Waiting top = items_[0];
    const Waiting last = items_[--size_];
    uint32_t place = 0;
    for (uint32_t child = 1; child < size_; child = 2 * place + 1) {
      if (child + 1 < size_ && items_[child + 1].priority > items_[child].priority) ++child;
      if (items_[child].priority < last.priority) break;
      items_[place] = items_[child];
      place = child;
    }
    items_[place] = last;
    return top;
  }

 private:
  Waiting* items_;
  uint32_t size_ = 0;
};

__global__ void list_candidates(BatchView batch, LeafView leaves, Candidate* candidates) {
  if (thread_index() >= leaves.count) return;
  const auto leaf = static_cast<uint32_t>(thread_index());
  const SplitPlace place(batch, leaves, leaf);
  if (place.grown == nullptr) return;
  candidates[place.first_leaf + place.index] = {
      uint64_t{forest::sort_key(place.grown->gain)} << 32 | ~place.grown->begin, leaves.begins[leaf],
      place.left_splits};
}

// One thread to a tree.
__global__ void keep_best(BatchView batch, LeafView leaves, const Candidate* all_candidates, Waiting* heaps) {
  const uint32_t tree = blockIdx.x;
  const uint32_t first = leaves.first_of_tree[tree];
  const Candidate* candidates = all_candidates + first;
  Heap heap(heaps + first);
  const auto offer = [&](forest::Node node) {
    if (!node.is_leaf()) heap.push({candidates[node.split].priority, node.split, node.splits});
  };
  batch.start_leaf(batch.tree_begins[tree]);
  offer({0, 0, leaves.first_of_tree[tree + 1] - first - 1});
  for (uint32_t kept = 1; kept < batch.training.max_leaves && !heap.empty(); ++kept) {
    const Waiting best = heap.pop();
    const Candidate split = candidates[best.split];
    batch.start_leaf(split.middle);
    const forest::Node node{best.split, 0, best.splits};
    offer(node.child(true, split.left_splits));
    offer(node.child(false, split.left_splits));
  }
}

}  // namespace

void prune_to_best_first(const Batch& batch) {
  if (batch.training.max_leaves >= batch.training.table.rows) return;
  const Leaves leaves(batch);
  const DeviceArray<Candidate> candidates(leaves.view().count);
  const DeviceArray<Waiting> heaps(candidates.size());
  launch(list_candidates, grid_for(candidates.size()), batch.view(), leaves.view(), candidates.data());
  batch.leaf_bits.fill_bytes(0);
  launch(keep_best, {batch.range.count, 1}, batch.view(), leaves.view(), candidates.data(), heaps.data());
  if (batch.training.lists_rows()) sort_cohorts(batch);
}

}  // namespace zf::cuda
