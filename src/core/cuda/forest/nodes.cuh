// The life of a node: one block surveys it, searches it, parts its rows and passes on its children.
#pragma once

#include "cuda/forest/batch.cuh"
#include "cuda/forest/draws.cuh"
#include "cuda/forest/scan.cuh"

namespace zf::cuda {

// Nodes wait in tiers by size, so that each gets threads and shared memory to suit it. Tiers 0 to 4 hold
// up to 128, 256, 512, 1,024 and 2,048 rows. They affect the speed alone, never the trees.
constexpr int kExactTiers = 5;
constexpr int kLargeTier = 5;
constexpr int kHugeTier = 6;
constexpr int kTiers = 7;
constexpr uint32_t kSmallestTierRows = forest::kExactRows >> (kExactTiers - 1);
constexpr uint32_t kLargeRows = 16384;

ZF_HD int tier_of(uint32_t rows) {
  if (rows > forest::kExactRows) return rows > kLargeRows ? kHugeTier : kLargeTier;
  return bit_width((rows - 1) / kSmallestTierRows);
}

// One launch. Parting moves a node's rows between two arrays, so those at odd depths are in `other_entries`.
struct Round {
  BatchView batch;
  forest::Entry* other_entries;
  uint32_t* queues[kTiers];  // of the nodes' first entries
  uint32_t* queue_sizes;
  const uint32_t* nodes;  // one for each block
  int tier;
  uint32_t search_bytes;  // of shared memory, after the ClassSet's
  uint32_t* spill;        // histograms too large for shared memory
  const int* cancelled;

  __device__ forest::Entry* entries_at(uint32_t depth) const { return depth % 2 == 0 ? batch.entries : other_entries; }

  __device__ void enqueue(uint32_t begin, const Task& task) const {
    const int to = tier_of(task.end - begin);
    batch.slots[begin + 1].task = task;
    queues[to][atomicAdd(&queue_sizes[to], 1U)] = begin;
  }
};

// The commonest fits have kernels of their own, without the branches and registers that the others need.
enum class Kind {
  few_classes,  // Gini on up to 32 classes, without weights
  means,        // squared error, without weights
  any
};

inline Kind kind_of(const forest::Training& training) {
  if (training.weights != nullptr || !training.scoring.uses_squares() || training.classes > 32) return Kind::any;
  return training.classes == 0 ? Kind::means : Kind::few_classes;
}

// The same values, in a form from which the compiler learns what holds for the kind.
template <Kind kKind>
__device__ __forceinline__ forest::Training as_kind(forest::Training training) {
  if (kKind == Kind::any) return training;
  training.weights = nullptr;
  training.classes = kKind == Kind::means ? 0 : (training.classes - 1) % 32 + 1;
  training.scoring.criterion = kKind == Kind::means ? forest::Criterion::mse : forest::Criterion::gini;
  return training;
}

struct Found {
  forest::Cut cut;
  float gain;  // in thread 0
};

// Moves the left rows to the front of `to` and the right ones to its back. Sums are integers, so their
// order does not matter. Returns the number on the left.
template <int kAtOnce>
__device__ __forceinline__ uint32_t part_rows(const forest::RankView& table, const NodeRows& node,
                                              const forest::Cut& cut, forest::Entry* to, forest::GrownSplit& split) {
  __shared__ uint32_t placed[2];
  if (threadIdx.x < 2) placed[threadIdx.x] = 0;
  __syncthreads();
  const forest::Field field = table.fields[cut.column];
  const uint32_t count = node.size();
  uint2 neighbours = make_uint2(0, UINT32_MAX);
  for (uint32_t base = warp_in_block() * kWarpSize * kAtOnce; base < count; base += blockDim.x * kAtOnce) {
    forest::Entry entries[kAtOnce];
    uint32_t ranks[kAtOnce];
#pragma unroll
    for (int part = 0; part < kAtOnce; ++part) {
      entries[part] = node.entries[smaller(base + part * kWarpSize + lane_index(), count - 1)];
      ranks[part] = field.rank(table.row(entries[part].row), node.orders);
    }
    uint32_t left_lanes[kAtOnce];
    uint32_t lefts = 0;
#pragma unroll
    for (int part = 0; part < kAtOnce; ++part) {
      const uint32_t rank = ranks[part];
      if (rank <= cut.last_left_rank) neighbours.x = larger(neighbours.x, rank);
      if (rank > cut.last_left_rank && rank != field.distinct) neighbours.y = smaller(neighbours.y, rank);
      left_lanes[part] =
          lanes_where(base + part * kWarpSize + lane_index() < count && cut.sends_left(rank, field.distinct));
      lefts += count_bits(left_lanes[part]);
    }
    const uint32_t rights = smaller<uint32_t>(count - base, kWarpSize * kAtOnce) - lefts;
    const uint32_t before = lane_index() < 2 ? atomicAdd(&placed[lane_index()], lane_index() == 0 ? lefts : rights) : 0;
    uint32_t next_left = from_lane(before, 0);
    uint32_t next_right = count - from_lane(before, 1) - rights;
#pragma unroll
    for (int part = 0; part < kAtOnce; ++part) {
      const uint32_t lefts_below = count_bits(left_lanes[part] & lanes_below());
      const uint32_t place =
          has_lane(left_lanes[part]) ? next_left + lefts_below : next_right + lane_index() - lefts_below;
      if (base + part * kWarpSize + lane_index() < count) to[place] = entries[part];
      next_left += count_bits(left_lanes[part]);
      next_right += count_bits(~left_lanes[part]);
    }
  }
  neighbours = over_block(neighbours, make_uint2(0, UINT32_MAX),
                          [](uint2 own) { return make_uint2(warp_max(own.x), warp_min(own.y)); });
  split.column_and_flags = forest::column_and_flags(cut, field);
  split.highest_left = neighbours.x;
  split.lowest_right = neighbours.y;
  __syncthreads();
  return placed[0];
}

// Splits the block's node, and goes on with those of its descendants that are in the same tier.
// search(training, node, survey, draws, shared memory) returns a Found.
template <Kind kKind, int kAtOnce, class Search>
__device__ __forceinline__ void split_subtree(const Round& round, Search search) {
  // The smaller child goes first, so the stack is no deeper than the number of times that a tier's size halves.
  constexpr int kStackDepth = 8;
  __shared__ Task tasks[kStackDepth];
  __shared__ uint32_t begins[kStackDepth];
  const BatchView& batch = round.batch;
  const forest::Training training = as_kind<kKind>(batch.training);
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
    const NodeRows node{{round.entries_at(task.depth) + begin, task.end - begin}, batch.orders_of(task.tree)};
    const Survey survey(training, node.entries, shared);
    Found found{};
    if (training.may_split(survey.extent, survey.classes.count(), task.depth)) {
      ColumnDraws draws(training, node, training.column_order(batch.first_tree + task.tree, task.path), survey.changed);
      found = search(training, node, survey, draws, shared + ClassSet::shared_bytes(training.classes));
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
    const uint32_t middle = begin + part_rows<kAtOnce>(training.table, node, found.cut, parted + begin, split);
    if (threadIdx.x == 0) {
      batch.slots[middle].split = split;
      batch.start_leaf(middle);
    }
    // Thread 0 takes the larger child and thread 1 the smaller.
    const bool left = (middle - begin > parent.end - middle) == (lane_index() == 0);
    const uint32_t child_begin = left ? begin : middle;
    const Task child{left ? middle : parent.end, parent.tree, parent.depth + 1, parent.left_turns + (left ? 1 : 0),
                     forest::child_path(parent.path, left)};
    const uint32_t size = child.end - child_begin;
    const bool stays = size > 1 && tier_of(size) == round.tier && round.tier != kHugeTier;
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
void split_exactly(Round round, uint32_t count, uint32_t highest_rank);
void split_by_bins(Round round, uint32_t count);

}  // namespace zf::cuda
