// Nodes of up to kExactRows rows: several columns at a time are sorted in registers, and every cut is scored.
#include "cuda/forest/crews.cuh"
#include "cuda/forest/items.cuh"
#include "cuda/forest/nodes.cuh"
#include "cuda/forest/sort.cuh"

namespace zf::cuda {
namespace {

// Rows are sorted by keys of 32 bits, which have the row's place in the node in their low bits and its rank in the
// rest. With millions of values in a column the rank does not fit, and loses this many of its low bits, at most 10.
__device__ __forceinline__ int dropped_bits(const forest::Field& field, int place_bits) {
  return larger(bit_width(field.distinct) + place_bits - 32, 0);
}

// A lane's stretch of a sorted column.
template <bool kRelabels>
struct SortedSteps {
  uint32_t* keys;  // kWarpSize apart
  int steps;
  int place_bits;
  int dropped;
  uint32_t following;  // the next lane's first key
  uint32_t missing_rank;
  const forest::Training& training;
  const forest::Field& field;
  const NodeRows& node;
  const Item* items;
  LaterChannels later;

  __device__ uint32_t& key(int step) const { return keys[step * kWarpSize]; }
  __device__ uint32_t place(int step) const { return key(step) & ((1U << place_bits) - 1); }

  __device__ int count() const { return steps; }
  __device__ bool may_have_missing() const { return missing_rank != UINT32_MAX; }
  __device__ uint32_t last_rank(int step) const {
    if (dropped == 0) return key(step) >> place_bits;
    return field.rank(training.table.row(node.entries[place(step)].row), node.orders);
  }
  __device__ bool is_missing(int step) const { return last_rank(step) == missing_rank; }
  __device__ bool ends_run(int step) const {
    return (key(step) ^ (step + 1 < steps ? key(step + 1) : following)) >> place_bits != 0;
  }

  template <int kChannels>
  __device__ __forceinline__ void add(int step, uint32_t first, Sums<int32_t, kChannels>& sums) const {
    if constexpr (kRelabels) {
      later.add_labels(sums, first, place(step));
    } else {
      const Item item = items[place(step)];
      item.add_to(sums, first, training.form(), later, place(step));
      if (kChannels > 1) sums.draws += training.is_weighted() ? node.entries[place(step)].count : item.mass;
    }
  }

  // Rows whose ranks differ only in the dropped bits come out of the sort as one run of equal keys, in any order. This
  // gives each row a new key, made of its run's number, the bits that were dropped and its place, and returns true if
  // the warp must sort again. The three parts take at most 11, 10 and 11 bits, so they fit. Such ties are rare, which
  // makes a second sort cheaper than keys of 64 bits.
  __device__ __forceinline__ bool break_ties(int lanes) const {
    const int own_steps = dropped == 0 ? 0 : steps;
    uint32_t runs = 0;
    for (int step = 0; step < own_steps; ++step) runs += ends_run(step) ? 1 : 0;
    if (lanes_where(runs != static_cast<uint32_t>(own_steps)) == 0) return false;
    const uint32_t before = warp_inclusive_sum(runs) - runs;
    uint32_t run = before - from_lane(before, lane_index() & -lanes);
    bool starts = __shfl_up_sync(kAllLanes, own_steps > 0 && ends_run(steps - 1) ? 1 : 0, 1) != 0;
    for (int step = 0; step < own_steps; ++step) {
      const bool ends = ends_run(step);
      const uint32_t low = starts && ends ? 0 : last_rank(step) & low_bits(dropped);
      key(step) = (run << dropped | low) << place_bits | place(step);
      run += ends ? 1 : 0;
      starts = ends;
    }
    return true;
  }
};

// The words of shared memory for one warp's keys. The spare ones let each warp's keys start in a different bank.
ZF_HD uint32_t keys_per_warp(int keys_per_lane) { return (keys_per_lane + 1) * kWarpSize; }

template <bool kRelabels, int kMaxKeys, bool kDrops>
__device__ __forceinline__ Found search_exactly(const Round& round, const forest::Training& training,
                                                const NodeRows& node, const Survey& survey, ColumnDraws& draws,
                                                char* shared) {
  __shared__ uint32_t columns[kWarpSize];
  const uint32_t count = node.size();
  auto* items = reinterpret_cast<Item*>(shared);
  auto* after_items = reinterpret_cast<uint32_t*>(items + (kRelabels ? 0 : tier_rows(round.tier)));
  const uint32_t later_words = LaterChannels::count_for(training) * tier_rows(round.tier);
  const bool spills = later_words != 0 && round.spill != nullptr;
  const LaterChannels later{
      reinterpret_cast<int32_t*>(spills ? round.spill + size_t{blockIdx.x} * later_words : after_items),
      tier_rows(round.tier), LaterChannels::count_for(training)};
  uint32_t* all_keys = after_items + (spills ? 0 : later_words);

  const auto scale = training.scale<int32_t>(survey.extent);
  const bool quick = Item::is_quick(training, survey.channels);
  forest::Relabelling relabelling{};
  if constexpr (kRelabels) {
    relabelling = forest::relabel(training, BlockCrew{node.entries}, survey.extent, node.depth, later.labels());
    if (!relabelling.may_split) return {};
  } else {
#pragma unroll 4
    for (uint32_t place = threadIdx.x; place < count; place += blockDim.x) {
      const forest::Entry entry = node.entries[place];
      items[place] = Item::of(training, scale, survey.extent, entry, survey.classes.channel(entry.label), quick);
      later.fill(training, scale, survey.extent, entry, place);
    }
  }

  // All sizes here are powers of two, held as their exponents.
  const int place_bits = 32 - __clz(static_cast<int>(count - 1));
  const int thread_bits = 31 - __clz(static_cast<int>(blockDim.x));
  const int fewest_lane_bits = larger(larger(place_bits - bit_width(kMaxKeys - 1), thread_bits - 5), 0);
  Leader leader;
  int32_t mass = 1;
  while (true) {
    // A round that is nearly empty costs less on more lanes per column, so 9 columns go as 8 and 1.
    const uint32_t before = draws.drawn();
    const uint32_t wanted = smaller(draws.wanted(), 1U << (thread_bits - fewest_lane_bits));
    const uint32_t even = wanted == 0 ? 0 : 1U << (31 - __clz(static_cast<int>(wanted)));
    const uint32_t taken = draws.take(count > 8 && 2 * wanted < 3 * even ? even : wanted, columns);
    if (taken == 0) break;
    const int slot_bits = larger(32 - __clz(static_cast<int>(taken - 1)), thread_bits - 5);
    const int lane_bits = thread_bits - slot_bits;
    const int key_bits = larger(place_bits - lane_bits, 0);
    const int lanes = 1 << lane_bits;
    const auto keys_of = [&](uint32_t thread) {
      const uint32_t warp = thread / kWarpSize;
      return all_keys + warp * keys_per_warp(kMaxKeys) + (warp << (10 - thread_bits)) + thread % kWarpSize;
    };

    // Gather. Adjacent threads read the columns of one row, which share a sector or a few.
    if (const uint32_t slot = threadIdx.x & ((1U << slot_bits) - 1); slot < taken) {
      const forest::Field field = training.table.fields[columns[slot]];
      const int dropped = kDrops ? dropped_bits(field, place_bits) : 0;
      uint32_t* key = keys_of((slot << lane_bits) + (threadIdx.x >> slot_bits));
      constexpr int kAtOnce = 8;
      for_each_handful<kAtOnce>(node.entries, threadIdx.x >> slot_bits, lanes,
                                [&](const auto& handful, uint32_t first) {
                                  uint32_t ranks[kAtOnce];
                                  read_ranks(training.table, field, node.orders, handful, ranks);
#pragma unroll
                                  for (int part = 0; part < kAtOnce; ++part, key += kWarpSize) {
                                    if (const uint32_t place = first + part * lanes; place < count)
                                      *key = ranks[part] >> dropped << place_bits | place;
                                  }
                                });
    }
    __syncthreads();

    // Sort and scan. Now adjacent lanes share a column.
    if (static_cast<uint32_t>(warp_in_block() * kWarpSize) >> lane_bits >= taken) continue;
    const uint32_t slot = threadIdx.x >> lane_bits;
    const int member = lane_index() & (lanes - 1);
    const int rows = slot < taken ? static_cast<int>(count) : 0;
    const uint32_t column = columns[slot < taken ? slot : 0];
    const forest::Field& field = training.table.fields[column];
    SortedSteps<kRelabels> steps{keys_of(threadIdx.x),
                                 smaller(larger(rows - (member << key_bits), 0), 1 << key_bits),
                                 place_bits,
                                 kDrops ? dropped_bits(field, place_bits) : 0,
                                 0,
                                 UINT32_MAX,
                                 training,
                                 field,
                                 node,
                                 items,
                                 later};
    int filled = (rows - member + lanes - 1) >> lane_bits;
#pragma unroll 1
    for (bool may_be_tied = kDrops; true; may_be_tied = false) {
      sort_in_lanes<kMaxKeys>(steps.keys, filled, 1 << key_bits, lanes);
      steps.following = __shfl_down_sync(kAllLanes, steps.key(0), 1);
      if (!may_be_tied || !steps.break_ties(lanes)) break;
      filled = steps.steps;
    }
    if (field.has_missing) steps.missing_rank = field.distinct;
    ColumnScan scan{column, before + slot, lanes, survey.channels};
    if constexpr (kRelabels) {
      scan.room = relabelling.room;
      scan_column<int32_t, 2, kMaxKeys, true>(training, steps, scan, leader);
    } else {
      mass = quick ? scan_column<int32_t, 1, kMaxKeys>(training, steps, scan, leader)
                   : scan_column<int32_t, Item::kManyChannels, kMaxKeys>(training, steps, scan, leader);
    }
  }
  const forest::Cut cut = leader.elect();
  if (kRelabels) return {cut, forest::gain_of(cut, relabelling)};
  return {cut, threadIdx.x == 0 ? training.gain(cut.score, scale, mass) : 0};
}

constexpr int kMaxThreads = 256;

template <class Kind, int kMaxKeys, bool kDrops>
__global__ void __launch_bounds__(kMaxThreads, kMaxKeys > 32    ? 2
                                               : Kind::kIsPlain ? 4
                                                                : 3)
    split_small_nodes(const __grid_constant__ Round round) {
  split_subtree<Kind, false>(round, [&](auto&&... arguments) {
    return search_exactly<Kind::kRelabels, kMaxKeys, kDrops>(round, arguments...);
  });
}

template <class Kind, int kMaxKeys>
void launch_tier(Round round, uint32_t count, bool drops) {
  constexpr size_t kStaticBytes = 4096;
  const uint32_t rows = tier_rows(round.tier);
  const forest::Training& training = round.batch.training;
  // Later channels go to device memory where they would crowd the keys out of a small card's shared memory.
  constexpr size_t kMostLaterBytes = size_t{32} << 10;
  const size_t later_words = size_t{LaterChannels::count_for(training)} * rows;
  const bool spills = later_words * sizeof(int32_t) > kMostLaterBytes;
  const DeviceArray<uint32_t> spill(spills ? count * later_words : 0);
  round.spill = spills ? spill.data() : nullptr;
  const auto shared_bytes = [&](uint32_t threads) {
    return scratch_bytes(threads) + ClassSet::shared_bytes(training.labels()) +
           (Kind::kRelabels ? 0 : rows * sizeof(Item)) + (spills ? 0 : later_words * sizeof(int32_t)) +
           size_t{threads} / kWarpSize * keys_per_warp(kMaxKeys) * sizeof(uint32_t);
  };
  // Room for eight columns at a time, if the node tries so many and the card has the memory.
  uint32_t threads = smaller<uint32_t>(rows / 4, kMaxThreads);
  while (threads > kWarpSize && (threads / kWarpSize >= 2 * training.mtry ||
                                 shared_bytes(threads) + kStaticBytes > device_profile().shared_bytes_per_block)) {
    threads /= 2;
  }
  // Each instance takes seconds to compile, so only the plain kinds have one for ranks that fit their keys whole.
  launch(drops ? split_small_nodes<Kind, kMaxKeys, true> : split_small_nodes<Kind, kMaxKeys, !Kind::kIsPlain>,
         {count, threads, shared_bytes(threads)}, round);
}

}  // namespace

void split_exactly(Round round, uint32_t count, uint32_t highest_rank) {
  const bool drops = bit_width(highest_rank) + round.tier > 32;
  with_kind(round.batch.training, [&](auto kind) {
    if (tier_rows(round.tier) > 32 * kWarpSize) return launch_tier<decltype(kind), 64>(round, count, drops);
    launch_tier<decltype(kind), 32>(round, count, drops);
  });
}

}  // namespace zf::cuda
