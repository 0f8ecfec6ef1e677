#include "cuda/forest/nodes.cuh"

#include <array>

#include "cuda/transfer.cuh"

namespace zf::cuda {
namespace {

__global__ void enqueue_roots(const __grid_constant__ Round round) {
  const auto tree = static_cast<uint32_t>(thread_index());
  if (tree >= round.batch.trees) return;
  const uint32_t begin = round.batch.tree_begins[tree];
  const uint32_t end = round.batch.tree_begins[tree + 1];
  round.batch.start_leaf(begin);
  if (end - begin > 1) round.enqueue(begin, {end, tree, 0, 0, 0});
}

// The nodes in a queue do not overlap, so their smallest size bounds their number.
size_t queue_capacity(const Round& round, int tier, size_t entries) {
  for (uint32_t rows = 1; rows <= kLargeRows; rows *= 2) {
    if (round.tier_of(rows + 1) == tier) return entries / (rows + 1);
  }
  return 0;
}

__global__ void copy_responses(BatchView batch, size_t entries, double* responses) {
  if (thread_index() < entries) responses[thread_index()] = batch.training.number(batch.entries[thread_index()]);
}

// Owns a Round's `rank_copies` and `responses`, and makes them only where they pay and fit.
class Copies {
 public:
  Copies(const Batch& batch, const RankTable& table, Round& round) {
    const forest::Training& training = batch.training;
    const size_t entries = batch.entries.size();
    const size_t table_bytes = size_t{training.table.rows} * training.table.stride * sizeof(uint32_t);
    if (table_bytes <= device_profile().l2_bytes || table.highest_rank() <= forest::kBins) return;
    if (!can_copy_ranks(training)) return;
    const size_t responses = training.form() == forest::Form::value ? 2 * entries : 0;
    if (entries * training.mtry * sizeof(uint32_t) + responses * sizeof(double) > available_bytes()) return;
    ranks_ = DeviceArray<uint32_t>(entries * training.mtry);
    round.rank_copies = ranks_.data();
    if (responses == 0) return;
    responses_ = DeviceArray<double>(responses);
    round.responses[0] = responses_.data();
    round.responses[1] = responses_.data() + entries;
    launch(copy_responses, grid_for(entries), round.batch, entries, responses_.data());
  }

 private:
  DeviceArray<uint32_t> ranks_;
  DeviceArray<double> responses_;
};

}  // namespace

// Tiers go from the largest down, each in one launch. Only huge nodes go level by level, to spread over the card.
void split_nodes(const Batch& batch, const RankTable& table) {
  const DeviceArray<forest::Entry> other_entries(batch.entries.size());
  const auto queue_sizes = zeros<uint32_t>(kTiers);
  std::array<DeviceArray<uint32_t>, kTiers> queues;
  Round round{};
  round.batch = batch.view();
  round.other_entries = other_entries.data();
  round.queue_sizes = queue_sizes.data();
  round.team_rows = bit_width(table.highest_rank() + 1) + kTeamTier <= 32 ? tier_rows(kTeamTier) : 0;
  round.cancelled = cancel_flag();
  for (int tier = 0; tier < kTiers; ++tier) {
    queues[tier] = DeviceArray<uint32_t>(queue_capacity(round, tier, batch.entries.size()));
    round.queues[tier] = queues[tier].data();
  }
  DeviceArray<uint32_t> level(queues[kHugeTier].size());
  const Copies copies(batch, table, round);
  const bool has_binned_labels = batch.training.relabels() && batch.training.table.rows > forest::kExactRows;
  const DeviceArray<int64_t> labels(has_binned_labels ? batch.entries.size() * (1 + batch.training.fixed_channels())
                                                      : 0);
  round.labels = labels.data();
  launch(enqueue_roots, grid_for(batch.range.count), round);

  for (std::vector<uint32_t> sizes = to_host(queue_sizes.data(), kTiers); true;
       sizes = to_host(queue_sizes.data(), kTiers)) {
    int tier = kHugeTier;
    while (tier >= 0 && sizes[tier] == 0) --tier;
    if (tier < 0) return;
    round.tier = tier;
    round.nodes = round.queues[tier];
    check(cudaMemsetAsync(round.queue_sizes + tier, 0, sizeof(uint32_t)));
    if (tier == kHugeTier) {
      std::swap(level, queues[tier]);
      round.queues[tier] = queues[tier].data();
    }
    if (tier <= kTeamTier) {
      split_in_teams(round, sizes[tier]);
    } else if (tier <= kExactTier) {
      split_exactly(round, sizes[tier], table.highest_rank());
    } else {
      split_by_bins(round, sizes[tier]);
    }
  }
}

}  // namespace zf::cuda
