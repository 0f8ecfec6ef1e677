// The leaves of survival trees: their lists of rows, and their risks.
#include "forest/model/cohorts.h"

#include "cuda/forest/layout.cuh"
#include "cuda/primitives.cuh"

namespace zf::cuda {
namespace {

__device__ forest::CohortLayout layout_of(const BatchView& batch, const StoredView& stored, uint32_t tree) {
  return {stored.headers[tree], batch.training.response.outputs, batch.tree_begins[tree + 1] - batch.tree_begins[tree]};
}

__global__ void write_risks(BatchView batch, LeafView leaves, StoredView stored) {
  if (thread_index() >= leaves.count) return;
  const auto leaf = static_cast<uint32_t>(thread_index());
  const uint32_t tree = owner_of(leaf, leaves.first_of_tree, batch.trees);
  const size_t own = leaf - leaves.first_of_tree[tree];
  const forest::Response& response = batch.training.response;
  const uint32_t end = leaves.begins[leaf + 1];
  uint8_t* bytes = stored.start_of(tree);
  reinterpret_cast<uint32_t*>(bytes + layout_of(batch, stored, tree).ends_at)[own] = end - batch.tree_begins[tree];
  forest::add_risks(response, Span<const forest::Entry>(batch.entries + leaves.begins[leaf], end - leaves.begins[leaf]),
                    reinterpret_cast<double*>(bytes + stored.headers[tree].leaves_at()) + own * response.outputs);
}

__global__ void write_members(BatchView batch, size_t entries, StoredView stored) {
  if (thread_index() >= entries) return;
  const auto place = static_cast<uint32_t>(thread_index());
  const uint32_t tree = owner_of(place, batch.tree_begins, batch.trees);
  const uint32_t own = place - batch.tree_begins[tree];
  const forest::CohortLayout layout = layout_of(batch, stored, tree);
  const forest::Entry entry = batch.entries[place];
  reinterpret_cast<uint32_t*>(stored.start_of(tree) + layout.rows_at)[own] = entry.row;
  stored.start_of(tree)[layout.draws_at + own] = static_cast<uint8_t>(entry.count);
}

__global__ void find_positions(Span<const uint32_t> order, uint32_t* positions) {
  if (thread_index() < order.size()) positions[order[thread_index()]] = static_cast<uint32_t>(thread_index());
}

// A key's high word numbers its entry's leaf, and its low word is the row's position in time.
__global__ void key_members(BatchView batch, LeafView leaves, const uint32_t* positions, Span<uint64_t> keys,
                            uint32_t* counts) {
  if (thread_index() >= keys.size()) return;
  const auto place = static_cast<uint32_t>(thread_index());
  keys[place] = uint64_t{leaves.starting_at(batch, place + 1)} << 32 | positions[batch.entries[place].row];
  counts[place] = batch.entries[place].count;
}

__global__ void place_members(BatchView batch, Span<const uint64_t> keys, const uint32_t* counts) {
  const size_t place = thread_index();
  if (place >= keys.size()) return;
  const forest::Training& training = batch.training;
  batch.entries[place] = training.entry(training.response.order[static_cast<uint32_t>(keys[place])], counts[place]);
}

}  // namespace

void write_cohorts(const Batch& batch, const LeafView& leaves, const StoredView& stored) {
  launch(write_risks, grid_for(leaves.count, 128), batch.view(), leaves, stored);
  launch(write_members, grid_for(batch.entries.size()), batch.view(), batch.entries.size(), stored);
}

void sort_cohorts(const Batch& batch) {
  const Span<const uint32_t> order = batch.training.response.order;
  const Leaves leaves(batch);
  const DeviceArray<uint32_t> positions(order.size());
  DeviceArray<uint64_t> keys(batch.entries.size());
  DeviceArray<uint32_t> counts(keys.size());
  launch(find_positions, grid_for(order.size()), order, positions.data());
  launch(key_members, grid_for(keys.size()), batch.view(), leaves.view(), positions.data(),
         Span<uint64_t>(keys.data(), keys.size()), counts.data());
  sort_pairs(keys, counts, 32 + bit_width(leaves.view().count));
  launch(place_members, grid_for(keys.size()), batch.view(), Span<const uint64_t>(keys.data(), keys.size()),
         counts.data());
}

}  // namespace zf::cuda
