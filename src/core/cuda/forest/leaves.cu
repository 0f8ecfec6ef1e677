// What the leaves hold. A warp has 32 leaves: its lanes do the short or pure ones alone, and the others together. The
// kernels for classes have one warp to a block, which then has the shared memory to itself.
#include "cuda/forest/layout.cuh"
#include "cuda/forest/survey.cuh"
#include "cuda/primitives.cuh"
#include "forest/grow/layout.h"

namespace zf::cuda {
namespace {

using forest::Entry;

constexpr uint32_t kShortLeaf = 24;

__device__ Span<const Entry> entries_of(const BatchView& batch, const LeafView& leaves, uint32_t leaf) {
  return {batch.entries + leaves.begins[leaf], leaves.begins[leaf + 1] - leaves.begins[leaf]};
}

// Calls together(lane) for each lane that needs the warp.
template <class Together>
__device__ void take_turns(bool needs_warp, Together together) {
  for (uint32_t lanes = lanes_where(needs_warp); lanes != 0; lanes &= lanes - 1) together(lowest_bit(lanes));
}

__device__ ClassSet classes_in(const forest::Training& training, Span<const Entry> entries) {
  ClassSet classes(training.labels(), dynamic_shared());
#pragma unroll 4
  for (size_t index = lane_index(); index < entries.size(); index += kWarpSize) classes.add(entries[index].label);
  classes.first = warp_or(classes.first);
  classes.finish();
  return classes;
}

__global__ void sum_draws(BatchView batch, LeafView leaves, uint32_t* draws, uint32_t* most_draws) {
  const uint32_t leaf = smaller(static_cast<uint32_t>(thread_index()), leaves.count - 1);
  const bool own = thread_index() < leaves.count;
  const auto add_up = [&](uint32_t which, size_t first, size_t stride) {
    const Span<const Entry> entries = entries_of(batch, leaves, which);
    uint32_t sum = 0;
#pragma unroll 4
    for (size_t index = first; index < entries.size(); index += stride) sum += entries[index].count;
    return sum;
  };
  const bool is_long = entries_of(batch, leaves, leaf).size() > kShortLeaf;
  uint32_t count = is_long ? 0 : add_up(leaf, 0, 1);
  take_turns(own && is_long, [&](int lane) {
    const uint32_t found = warp_sum(add_up(from_lane(leaf, lane), lane_index(), kWarpSize));
    if (lane == lane_index()) count = found;
  });
  if (!own) return;
  draws[leaf] = count;
  // Only the width of the count matters, so the many small leaves need not report.
  if (forest::bytes_for_draws(count) > 1)
    atomicMax(&most_draws[owner_of(leaf, leaves.first_of_tree, batch.trees)], count);
}

__global__ void write_draws(BatchView batch, LeafView leaves, const uint32_t* draws, StoredView stored) {
  if (thread_index() >= leaves.count) return;
  const auto leaf = static_cast<uint32_t>(thread_index());
  const uint32_t tree = owner_of(leaf, leaves.first_of_tree, batch.trees);
  const forest::TreeHeader header = stored.headers[tree];
  forest::write_unsigned(stored.start_of(tree) + header.draws_at(), header.draw_bytes,
                         leaf - leaves.first_of_tree[tree], draws[leaf]);
}

__global__ void count_classes(BatchView batch, LeafView leaves, uint32_t* shares) {
  const auto leaf = static_cast<uint32_t>(thread_index());
  bool may_be_mixed = false;
  if (leaf < leaves.count) {
    const Span<const Entry> entries = entries_of(batch, leaves, leaf);
    may_be_mixed = entries.size() > kShortLeaf;
    if (!may_be_mixed) {
      for (const Entry& entry : entries) may_be_mixed |= entry.label != entries[0].label;
    }
  }
  uint32_t count = 0;
  take_turns(may_be_mixed, [&](int lane) {
    const uint32_t classes = classes_in(batch.training, entries_of(batch, leaves, from_lane(leaf, lane))).count();
    if (lane == lane_index() && classes > 1) count = classes;
  });
  if (leaf <= leaves.count) shares[leaf] = count;
}

__global__ void write_values(BatchView batch, LeafView leaves, StoredView stored) {
  const forest::Training& training = batch.training;
  const uint32_t leaf = smaller(static_cast<uint32_t>(thread_index()), leaves.count - 1);
  const bool own = thread_index() < leaves.count;
  const Span<const Entry> entries = entries_of(batch, leaves, leaf);
  const uint32_t tree = owner_of(leaf, leaves.first_of_tree, batch.trees);
  double* values = reinterpret_cast<double*>(stored.start_of(tree) + stored.headers[tree].leaves_at()) +
                   size_t{leaf - leaves.first_of_tree[tree]} * training.response.outputs;
  const auto alone = [](auto found) { return found; };
  const auto join_extents = [&](const forest::Extent& extent) { return warp_extent(training, extent); };
  const auto join_sums = [](int64_t sum) { return warp_sum(sum); };
  for (uint32_t output = 0; output < training.response.outputs; ++output) {
    double mean = entries.size() <= kShortLeaf ? forest::leaf_mean(training, entries, output, 0, 1, alone, alone) : 0;
    take_turns(own && entries.size() > kShortLeaf, [&](int lane) {
      const double found = forest::leaf_mean(training, entries_of(batch, leaves, from_lane(leaf, lane)), output,
                                             lane_index(), kWarpSize, join_extents, join_sums);
      if (lane == lane_index()) mean = found;
    });
    if (own) values[output] = mean;
  }
}

__device__ void write_shares(const forest::Training& training, Span<const Entry> entries, forest::Share* shares) {
  const ClassSet classes = classes_in(training, entries);
  forest::Extent extent;
  for (size_t index = lane_index(); index < entries.size(); index += kWarpSize) training.count(extent, entries[index]);
  const forest::Scale<int64_t> scale(warp_extent(training, extent), forest::Origin::middle);
  auto* masses = reinterpret_cast<uint64_t*>(dynamic_shared() + ClassSet::shared_bytes(training.labels()));
  __syncwarp();
  for (uint32_t channel = lane_index(); channel < classes.count(); channel += kWarpSize) masses[channel] = 0;
  __syncwarp();
  int64_t total = 0;
  for (size_t index = lane_index(); index < entries.size(); index += kWarpSize) {
    const int64_t mass = training.mass(scale, entries[index]);
    total += mass;
    const uint32_t channel = classes.channel(entries[index].label);
    // Masses are positive, so just one row finds its class's still 0.
    if (atomicAdd(as_atomic(&masses[channel]), static_cast<uint64_t>(mass)) == 0)
      shares[channel].label = entries[index].label;
  }
  total = warp_sum(total);
  __syncwarp();
  for (uint32_t channel = lane_index(); channel < classes.count(); channel += kWarpSize) {
    shares[channel].last = channel + 1 == classes.count() ? 1 : 0;
    shares[channel].share = forest::class_share(static_cast<int64_t>(masses[channel]), total);
  }
}

__global__ void write_classes(BatchView batch, LeafView leaves, const uint32_t* shares_before, StoredView stored) {
  const auto leaf = static_cast<uint32_t>(thread_index());
  size_t shares_at = 0;
  if (leaf < leaves.count) {
    const uint32_t tree = owner_of(leaf, leaves.first_of_tree, batch.trees);
    const uint32_t first = leaves.first_of_tree[tree];
    const forest::TreeHeader header = stored.headers[tree];
    uint32_t code = batch.entries[leaves.begins[leaf]].label;
    if (shares_before[leaf + 1] != shares_before[leaf]) {
      const uint32_t index = shares_before[leaf] - shares_before[first];
      code = forest::kMixedLeaf + index;
      shares_at = stored.offsets[tree] + header.extras_at() + index * sizeof(forest::Share);
    }
    forest::write_unsigned(stored.start_of(tree) + header.leaves_at(), header.leaf_bytes, leaf - first, code);
  }
  take_turns(shares_at != 0, [&](int lane) {
    write_shares(batch.training, entries_of(batch, leaves, from_lane(leaf, lane)),
                 reinterpret_cast<forest::Share*>(stored.bytes + from_lane(shares_at, lane)));
  });
}

Grid grid_for_leaves(const LeafView& leaves, size_t shared_bytes) {
  return {leaves.count / kWarpSize + 1, kWarpSize, shared_bytes};
}

}  // namespace

LeafCounts::LeafCounts(const Batch& batch, const LeafView& leaves)
    : draws(leaves.count), most_draws(zeros<uint32_t>(batch.range.count)) {
  launch(sum_draws, grid_for(leaves.count), batch.view(), leaves, draws.data(), most_draws.data());
  if (!forest::holds_shares(batch.training.response.target)) return;
  shares_before = DeviceArray<uint32_t>(leaves.count + 1);
  launch(count_classes, grid_for_leaves(leaves, ClassSet::shared_bytes(batch.training.labels())), batch.view(), leaves,
         shares_before.data());
  exclusive_sum(shares_before.data(), shares_before.size());
}

void write_leaves(const Batch& batch, const LeafView& leaves, const LeafCounts& counts, const StoredView& stored) {
  launch(write_draws, grid_for(leaves.count), batch.view(), leaves, counts.draws.data(), stored);
  if (batch.training.lists_rows()) return write_cohorts(batch, leaves, stored);
  if (batch.training.is_honest()) return;
  if (!forest::holds_shares(batch.training.response.target)) {
    return launch(write_values, grid_for(leaves.count, 128), batch.view(), leaves, stored);
  }
  const uint32_t classes = batch.training.labels();
  launch(write_classes, grid_for_leaves(leaves, ClassSet::shared_bytes(classes) + classes * sizeof(uint64_t)),
         batch.view(), leaves, counts.shares_before.data(), stored);
}

}  // namespace zf::cuda
