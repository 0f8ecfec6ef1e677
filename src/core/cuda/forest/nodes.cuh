// How the nodes of a batch are split. They wait in queues by size, called tiers, and each launch empties one. There are
// three kernels:
//
//   split_tiny.cu     up to 32 rows: a team of lanes takes a node, with a row in each lane
//   split_exact.cu    up to kExactRows: a block takes a node, and sorts its columns
//   split_binned.cu   more: a block takes a node, and fills histograms of its columns
//
// The last two share split_subtree(), in which the block surveys a node, searches it, parts its rows and passes on its
// children.
#pragma once

#include "cuda/forest/batch.cuh"
#include "cuda/forest/draws.cuh"
#include "cuda/forest/kinds.cuh"
#include "cuda/forest/parting.cuh"
#include "cuda/forest/scan.cuh"

namespace zf::cuda {

// The tiers give each node threads and shared memory to suit it. They affect the speed alone, never the trees. Those up
// to kExactTier hold up to 2^tier rows, and the one of 64 rows is not used.
constexpr int kTeamTier = 5;
constexpr int kWarpTier = 7;
constexpr int kExactTier = 11;
constexpr int kLargeTier = 12;
constexpr int kHugeTier = 13;
constexpr int kTiers = 14;
constexpr uint32_t kLargeRows = 16384;

ZF_HD constexpr uint32_t tier_rows(int tier) { return 1U << tier; }
static_assert(tier_rows(kExactTier) == forest::kExactRows);

// What one launch of a split kernel is given. Parting moves a node's rows between two arrays, so those at odd depths
// are in `other_entries`.
struct Round {
  BatchView batch;
  forest::Entry* other_entries;
  uint32_t* queues[kTiers];  // of the nodes' first entries
  uint32_t* queue_sizes;
  const uint32_t* nodes;  // one for each block
  int tier;
  uint32_t team_rows;     // the most that a team takes: none, if its keys cannot hold the ranks
  uint32_t search_bytes;  // of shared memory, after the ClassSet's
  uint32_t* spill;        // for each block, what a search cannot hold in shared memory
  const int* cancelled;
  // A table larger than the cache costs a random read for each row in each pass. So if there is memory for these, a
  // binned node reads its ranks once into a copy, and responses move with their entries.
  uint32_t* rank_copies;  // mtry for each entry
  double* responses[2];   // for even and odd depths
  int64_t* labels;        // for the binned nodes of a fit that relabels: each entry's counts and channels

  __device__ forest::Entry* entries_at(uint32_t depth) const { return depth % 2 == 0 ? batch.entries : other_entries; }
  __device__ double* responses_at(uint32_t depth, uint32_t begin) const {
    return responses[0] == nullptr ? nullptr : responses[depth % 2] + begin;
  }

  ZF_HD int tier_of(uint32_t rows) const {
    if (rows > forest::kExactRows) return rows > kLargeRows ? kHugeTier : kLargeTier;
    const int tier = bit_width(rows - 1);
    return rows <= team_rows ? tier : larger(tier, kWarpTier);
  }

  __device__ void enqueue(uint32_t begin, const Task& task) const {
    const int to = tier_of(task.end - begin);
    batch.slots[begin + 1].task = task;
    queues[to][atomicAdd(&queue_sizes[to], 1U)] = begin;
  }

  // For a whole warp, with one addition to each queue's size.
  __device__ __forceinline__ void enqueue_together(bool has_node, uint32_t begin, const Task& task) const {
    const int to = has_node ? tier_of(task.end - begin) : 0;
    const uint32_t lanes = __match_any_sync(kAllLanes, to);
    const uint32_t place = count_bits(lanes & lanes_below());
    const uint32_t added = count_bits(lanes);
    const uint32_t first =
        from_lane(has_node && place == 0 ? atomicAdd(&queue_sizes[to], added) : 0, lowest_bit(lanes));
    if (!has_node) return;
    batch.slots[begin + 1].task = task;
    queues[to][first + place] = begin;
  }
};

// Splits the block's node, and goes on with those of its descendants that are in the same tier.
// search(training, node, survey, draws, shared memory) returns a Found.
template <class Kind, bool kCopies, class Search>
__device__ __forceinline__ void split_subtree(const Round& round, Search search) {
  // The smaller child goes first, so the stack is no deeper than the number of times that a tier's size halves.
  constexpr int kStackDepth = 8;
  __shared__ Task tasks[kStackDepth];
  __shared__ uint32_t begins[kStackDepth];
  const BatchView& batch = round.batch;
  const forest::Training training = Kind::narrow(batch.training);
  char* shared = dynamic_shared() + scratch_bytes(blockDim.x);
  if (__syncthreads_or(*round.cancelled) != 0) return;
  if (threadIdx.x == 0) {
    begins[0] = round.nodes[blockIdx.x];
    tasks[0] = batch.slots[begins[0] + 1].task;
  }
  for (int waiting = 1; waiting > 0;) {
    __syncthreads();
    const uint32_t begin = begins[--waiting];
    const Task& task = tasks[waiting];
    const NodeRows node{begin,
                        task.depth,
                        {round.entries_at(task.depth) + begin, task.end - begin},
                        batch.orders_of(task.tree),
                        kCopies && training.form() == forest::Form::value,
                        round.responses_at(task.depth, begin)};
    const Survey survey(training, node, shared);
    Found found{};
    if (training.may_split(survey.extent, survey.channels, task.depth)) {
      ColumnDraws draws(training, node, training.column_order(batch.first_tree + task.tree, task.path), survey.changed);
      found = search(training, node, survey, draws, shared + ClassSet::shared_bytes(training.labels()));
    }
    if (!found.cut.found()) {
      // Leaves end up in the batch's own array.
      if (task.depth % 2 == 0) continue;
      for (uint32_t index = threadIdx.x; index < node.size(); index += blockDim.x)
        batch.entries[begin + index] = node.entries[index];
      continue;
    }

    const Task parent = task;
    forest::Entry* parted = round.entries_at(parent.depth + 1);
    forest::GrownSplit split{begin, parent.left_turns, 0, 0, 0, found.gain};
    const uint32_t middle =
        begin + (Kind::kRelabels ? part_rows_in_order(training.table, node, found.cut, parted + begin, split)
                                 : part_rows<kCopies>(training.table, node, found, parted + begin,
                                                      round.responses_at(parent.depth + 1, begin), split));
    if (threadIdx.x == 0) {
      batch.slots[middle].split = split;
      batch.start_leaf(middle);
    }
    // Thread 0 takes the larger child and thread 1 the smaller.
    const bool left = (middle - begin > parent.end - middle) == (lane_index() == 0);
    const uint32_t child_begin = left ? begin : middle;
    const Task child = parent.child(middle, left);
    const uint32_t size = child.end - child_begin;
    const bool stays = size > 1 && round.tier_of(size) == round.tier && round.tier != kHugeTier;
    const uint32_t staying = lanes_where(stays) & 3;
    if (threadIdx.x < 2) {
      if (stays) {
        const int place = waiting + count_bits(staying & lanes_below());
        begins[place] = child_begin;
        tasks[place] = child;
      } else if (size > 1) {
        round.enqueue(child_begin, child);
      } else {
        batch.entries[child_begin] = parted[child_begin];
      }
    }
    waiting += count_bits(staying);
  }
}

// Each splits `count` nodes of round.tier.
void split_in_teams(Round round, uint32_t count);
void split_exactly(Round round, uint32_t count, uint32_t highest_rank);
void split_by_bins(Round round, uint32_t count);

// Whether split_by_bins() may be given copies.
bool can_copy_ranks(const forest::Training& training);

}  // namespace zf::cuda
