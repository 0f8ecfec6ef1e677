// What the leaves hold. A block is one warp with 32 leaves: lanes do the short or pure ones alone, and
// the others together.
#include "cuda/forest/layout.cuh"
#include "cuda/forest/survey.cuh"
#include "cuda/primitives.cuh"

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
  ClassSet classes(training.classes, dynamic_shared());
#pragma unroll 4
  for (size_t index = lane_index(); index < entries.size(); index += kWarpSize) classes.add(entries[index].label);
  classes.first = warp_or(classes.first);
  classes.finish();
  return classes;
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

template <bool kTogether>
__device__ forest::Scale<int64_t> scale_of(const forest::Training& training, Span<const Entry> entries) {
  forest::Extent extent;
  for (size_t index = kTogether ? lane_index() : 0; index < entries.size(); index += kTogether ? kWarpSize : 1) {
    training.extend(extent, entries[index]);
  }
  return {kTogether ? warp_extent(training, extent) : extent, true};
}

template <bool kTogether>
__device__ double mean_of(const forest::Training& training, Span<const Entry> entries) {
  const auto scale = scale_of<kTogether>(training, entries);
  int64_t masses = 0;
  int64_t values = 0;
  for (size_t index = kTogether ? lane_index() : 0; index < entries.size(); index += kTogether ? kWarpSize : 1) {
    int64_t mass = 0;
    int64_t value = 0;
    training.weigh(scale, entries[index], mass, value);
    masses += mass;
    values += value;
  }
  return kTogether ? scale.mean(warp_sum(values), warp_sum(masses)) : scale.mean(values, masses);
}

__global__ void write_means(BatchView batch, LeafView leaves, StoredView stored) {
  const uint32_t leaf = smaller(static_cast<uint32_t>(thread_index()), leaves.count - 1);
  const bool own = thread_index() < leaves.count;
  const Span<const Entry> entries = entries_of(batch, leaves, leaf);
  double mean = entries.size() <= kShortLeaf ? mean_of<false>(batch.training, entries) : 0;
  take_turns(own && entries.size() > kShortLeaf, [&](int lane) {
    const double found = mean_of<true>(batch.training, entries_of(batch, leaves, from_lane(leaf, lane)));
    if (lane == lane_index()) mean = found;
  });
  if (!own) return;
  const uint32_t tree = owner_of(leaf, leaves.first_of_tree, batch.trees);
  reinterpret_cast<double*>(stored.start_of(tree) +
                            stored.headers[tree].leaves_at())[leaf - leaves.first_of_tree[tree]] = mean;
}

__device__ void write_shares(const forest::Training& training, Span<const Entry> entries, forest::Share* shares) {
  const ClassSet classes = classes_in(training, entries);
  const auto scale = scale_of<true>(training, entries);
  auto* masses = reinterpret_cast<uint64_t*>(dynamic_shared() + ClassSet::shared_bytes(training.classes));
  __syncwarp();
  for (uint32_t channel = lane_index(); channel < classes.count(); channel += kWarpSize) masses[channel] = 0;
  __syncwarp();
  int64_t total = 0;
  for (size_t index = lane_index(); index < entries.size(); index += kWarpSize) {
    int64_t mass = 0;
    int64_t unused = 0;
    training.weigh(scale, entries[index], mass, unused);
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
      shares_at = stored.offsets[tree] + header.shares_at() + index * sizeof(forest::Share);
    }
    uint8_t* codes = stored.start_of(tree) + header.leaves_at();
    if (header.leaf_kind == forest::LeafKind::small_class) {
      codes[leaf - first] = static_cast<uint8_t>(code);
    } else {
      reinterpret_cast<uint32_t*>(codes)[leaf - first] = code;
    }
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

DeviceArray<uint32_t> count_shares(const Batch& batch, const LeafView& leaves) {
  DeviceArray<uint32_t> shares(leaves.count + 1);
  launch(count_classes, grid_for_leaves(leaves, ClassSet::shared_bytes(batch.training.classes)), batch.view(), leaves,
         shares.data());
  exclusive_sum(shares.data(), shares.size());
  return shares;
}

void write_leaves(const Batch& batch, const LeafView& leaves, const uint32_t* shares_before, const StoredView& stored) {
  const uint32_t classes = batch.training.classes;
  if (classes == 0) return launch(write_means, grid_for_leaves(leaves, 0), batch.view(), leaves, stored);
  launch(write_classes, grid_for_leaves(leaves, ClassSet::shared_bytes(classes) + classes * sizeof(uint64_t)),
         batch.view(), leaves, shares_before, stored);
}

}  // namespace zf::cuda
