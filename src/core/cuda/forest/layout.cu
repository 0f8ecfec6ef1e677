#include "cuda/forest/layout.cuh"

#include "cuda/primitives.cuh"
#include "cuda/transfer.cuh"
#include "cuda/warp.cuh"
#include "forest/grow/layout.h"

namespace zf::cuda {
namespace {

__global__ void count_leaves(const uint32_t* bits, size_t words, uint32_t* counts) {
  const size_t word = thread_index();
  if (word <= words) counts[word] = word < words ? count_bits(bits[word]) : 0;
}

__global__ void list_leaves(BatchView batch, LeafView leaves, size_t words, uint32_t* begins, uint32_t* first_of_tree) {
  const size_t index = thread_index();
  if (index <= batch.trees) first_of_tree[index] = leaves.starting_at(batch, batch.tree_begins[index]);
  if (index == 0) begins[leaves.count] = batch.tree_begins[batch.trees];
  if (index >= words) return;
  uint32_t leaf = leaves.before_word[index];
  for (uint32_t bits = batch.leaf_bits[index]; bits != 0; bits &= bits - 1)
    begins[leaf++] = index * 32 + lowest_bit(bits);
}

__global__ void make_headers(BatchView batch, LeafView leaves, const uint32_t* shares_before,
                             const uint32_t* most_draws, forest::TreeHeader* headers) {
  const size_t tree = thread_index();
  if (tree >= batch.trees) return;
  const uint32_t first = leaves.first_of_tree[tree];
  const uint32_t end = leaves.first_of_tree[tree + 1];
  const uint32_t shares =
      forest::holds_shares(batch.training.response.target) ? shares_before[end] - shares_before[first] : 0;
  const uint32_t entries = batch.tree_begins[tree + 1] - batch.tree_begins[tree];
  headers[tree] = forest::tree_header(batch.training, end - first - 1, entries, shares, most_draws[tree]);
}

__global__ void write_headers_and_orders(BatchView batch, StoredView stored) {
  const uint32_t tree = blockIdx.x;
  const forest::TreeHeader header = stored.headers[tree];
  if (threadIdx.x == 0) *reinterpret_cast<forest::TreeHeader*>(stored.start_of(tree)) = header;
  auto* orders = reinterpret_cast<uint32_t*>(stored.start_of(tree) + header.orders_at());
  for (uint32_t word = threadIdx.x; word < header.order_words; word += blockDim.x)
    orders[word] = batch.orders_of(tree)[word];
}

__global__ void write_splits(BatchView batch, LeafView leaves, StoredView stored, ImportanceView importance) {
  if (thread_index() >= leaves.count) return;
  const SplitPlace place(batch, leaves, static_cast<uint32_t>(thread_index()));
  if (place.grown == nullptr) return;
  const forest::RankView& table = batch.training.table;
  forest::Split& split =
      reinterpret_cast<forest::Split*>(stored.start_of(place.tree) + sizeof(forest::TreeHeader))[place.index];
  forest::finish_split(*place.grown, place.left_splits, table.fields, split,
                       stored.rank_splits[place.first_leaf + place.index]);
  const size_t copy = thread_index() % importance.copies;
  atomicAdd(as_atomic(&importance.sums[copy * table.columns + split.column()]),
            static_cast<uint64_t>(forest::importance_units(place.grown->gain)));
}

}  // namespace

Leaves::Leaves(const Batch& batch) : before_word_(batch.leaf_bits.size() + 1), first_of_tree_(batch.range.count + 1) {
  const size_t words = batch.leaf_bits.size();
  launch(count_leaves, grid_for(words + 1), batch.leaf_bits.data(), words, before_word_.data());
  exclusive_sum(before_word_.data(), words + 1);
  count_ = read_value(before_word_.data() + words);
  begins_ = DeviceArray<uint32_t>(count_ + 1);
  launch(list_leaves, grid_for(larger(words, first_of_tree_.size())), batch.view(), view(), words, begins_.data(),
         first_of_tree_.data());
}

StoredTrees::StoredTrees(const Batch& batch, const Leaves& leaves) : headers(batch.range.count) {
  const LeafCounts counts(batch, leaves.view());
  launch(make_headers, grid_for(headers.size()), batch.view(), leaves.view(), counts.shares_before.data(),
         counts.most_draws.data(), headers.data());
  std::vector<size_t> starts{0};
  for (const forest::TreeHeader& header : to_host(headers.data(), headers.size()))
    starts.push_back(starts.back() + header.bytes());
  offsets = to_device(starts);
  bytes = zeros<uint8_t>(starts.back());

  launch(write_headers_and_orders, {batch.range.count, 128}, batch.view(), view());
  write_leaves(batch, leaves.view(), counts, view());
}

StoredTrees::StoredTrees(const Batch& batch, const Leaves& leaves, ImportanceView importance)
    : StoredTrees(batch, leaves) {
  rank_splits = DeviceArray<forest::RankSplit>(leaves.view().count);
  const auto filled = zeros<uint32_t>(batch.training.is_honest() ? leaves.view().count : 0);
  launch(write_splits, grid_for(leaves.view().count), batch.view(), leaves.view(), view(), importance);
  if (batch.training.is_honest()) fill_honest_leaves(batch, leaves, *this, filled.data());
}

}  // namespace zf::cuda
