// Nodes of more than kExactRows rows: histograms of several columns at a time, in shared memory.
#include "cuda/forest/nodes.cuh"

namespace zf::cuda {
namespace {

using forest::kBins;

constexpr uint32_t kPlaneWords = kBins + 1;  // missing values have the last bin
constexpr int kBinsPerLane = kBins / kWarpSize;
constexpr int kManyChannels = 2;
constexpr int kAtOnce = 4;

// A column's histogram is planes of one word per bin: the draws, the mass if there are weights, and the
// channels. Shared memory adds only 32 bits at a time, so a sum that needs more has a low and a high plane.
struct Planes {
  ZF_HD Planes(const forest::Training& training, uint32_t channels)
      : weighted(training.weights != nullptr),
        wide(weighted || training.classes == 0),
        has_classes(training.classes != 0),
        words((1 + (weighted ? 2 : 0) + (wide ? 2 : 1) * larger(channels, 1U)) * kPlaneWords) {}

  static constexpr uint32_t kMassAt = kPlaneWords;
  ZF_HD uint32_t channel_at(uint32_t channel) const {
    return ((weighted ? 3 : 1) + (wide ? 2 : 1) * channel) * kPlaneWords;
  }

  __device__ static int64_t read_wide(const uint32_t* low) {
    return static_cast<int64_t>(uint64_t{low[kPlaneWords]} << 32 | *low);
  }

  __device__ static void add_wide(uint32_t* low, int64_t value) {
    const auto part = static_cast<uint32_t>(value);
    const uint32_t carry = atomicAdd(low, part) + part < part ? 1 : 0;
    atomicAdd(low + kPlaneWords, static_cast<uint32_t>(value >> 32) + carry);
  }

  bool weighted;
  bool wide;
  bool has_classes;
  uint32_t words;
};

// A lane's stretch of a histogram.
struct BinSteps {
  const uint32_t* bins;
  Planes planes;
  uint32_t channels;
  forest::Binning binning;

  __device__ int count() const { return kBinsPerLane + (may_have_missing() ? 1 : 0); }
  __device__ bool may_have_missing() const { return lane_index() == kWarpSize - 1 && bins[kBinsPerLane] != 0; }
  __device__ static bool is_missing(int step) { return step == kBinsPerLane; }
  __device__ bool ends_run(int step) const { return bins[step] != 0; }
  __device__ uint32_t last_rank(int step) const { return binning.last_rank_in(lane_index() * kBinsPerLane + step); }

  __device__ __forceinline__ void add(int step, uint32_t first, Sums<int64_t, kManyChannels>& sums) const {
    const uint32_t* bin = bins + step;
    sums.draws += *bin;
    sums.mass += planes.weighted ? Planes::read_wide(bin + Planes::kMassAt) : *bin;
#pragma unroll
    for (int channel = 0; channel < kManyChannels; ++channel) {
      if (first + channel >= channels) break;
      const uint32_t* word = bin + planes.channel_at(first + channel);
      sums.channels[channel] += planes.wide ? Planes::read_wide(word) : *word;
    }
  }
};

// Calls visit(entries, ranks) on handfuls of this thread's share of the rows in its column. The last handful is filled
// up with entries of no draws. Adjacent threads read the columns of one row.
template <class Visit>
__device__ __forceinline__ void for_each_rank(const forest::RankView& table, const NodeRows& node,
                                              const forest::Field& field, uint32_t columns, Visit visit) {
  const uint32_t stride = blockDim.x / columns;
  if (threadIdx.x / columns >= stride) return;
  for_each_handful<kAtOnce>(node.entries, threadIdx.x / columns, stride, [&](const auto& handful, uint32_t /*first*/) {
    uint32_t ranks[kAtOnce];
    read_ranks(table, field, node.orders, handful, ranks);
    visit(handful, ranks);
  });
}

// The columns that a block has in hand.
struct Group {
  uint32_t columns[kWarpSize];
  uint32_t lowest[kWarpSize];
  uint32_t highest[kWarpSize];
  uint32_t ranged[kWarpSize];

  __device__ forest::Binning binning(uint32_t slot) const { return forest::Binning({lowest[slot], highest[slot]}); }
};

// Ranks that have a bin each give the same cuts whatever their exact range, so only other columns are read.
__device__ __forceinline__ void find_ranges(const forest::RankView& table, const NodeRows& node, Group& group,
                                            uint32_t taken) {
  const auto lane = static_cast<uint32_t>(lane_index());
  const uint32_t distinct = lane < taken ? table.fields[group.columns[lane]].distinct : 0;
  const uint32_t ranged = lanes_where(distinct > kBins);
  if (threadIdx.x < taken) {
    group.lowest[lane] = has_lane(ranged) ? UINT32_MAX : 0;
    group.highest[lane] = has_lane(ranged) ? 0 : distinct - 1;
    if (has_lane(ranged)) group.ranged[count_bits(ranged & lanes_below())] = lane;
  }
  __syncthreads();
  if (ranged == 0) return;
  const uint32_t slot = group.ranged[threadIdx.x % count_bits(ranged)];
  const forest::Field field = table.fields[group.columns[slot]];
  uint32_t lowest = UINT32_MAX;
  uint32_t highest = 0;
  for_each_rank(table, node, field, count_bits(ranged), [&](const auto& /*entries*/, const auto& ranks) {
#pragma unroll
    for (const uint32_t rank : ranks) {
      lowest = smaller(lowest, rank);
      highest = larger(highest, rank == field.distinct ? 0 : rank);
    }
  });
  atomicMin(&group.lowest[slot], lowest);
  atomicMax(&group.highest[slot], highest);
  __syncthreads();
}

__device__ __forceinline__ void fill_histograms(const forest::Training& training, const NodeRows& node,
                                                const Survey& survey, const Group& group, uint32_t taken,
                                                const Planes& planes, uint32_t* histograms) {
  const uint32_t slot = threadIdx.x % taken;
  const forest::Field field = training.table.fields[group.columns[slot]];
  const forest::Binning binning = group.binning(slot);
  uint32_t* bins = histograms + slot * planes.words;
  const auto bin_of = [&](uint32_t rank) { return bins + (rank == field.distinct ? kBins : binning.bin(rank)); };
  if (!planes.wide) {
    for_each_rank(training.table, node, field, taken, [&](const auto& entries, const auto& ranks) {
#pragma unroll
      for (int part = 0; part < kAtOnce; ++part) {
        const uint32_t plane = 1 + survey.classes.channel(entries[part].label);
        atomicAdd(bin_of(ranks[part]) + plane * kPlaneWords, uint32_t{entries[part].count});
      }
    });
    // The draws are the classes' sum, which is quicker to take once per bin than once per row.
    __syncthreads();
    for (uint32_t index = threadIdx.x; index < taken * kPlaneWords; index += blockDim.x) {
      uint32_t* bin = histograms + index / kPlaneWords * planes.words + index % kPlaneWords;
      uint32_t draws = 0;
      for (uint32_t word = kPlaneWords; word < planes.words; word += kPlaneWords) draws += bin[word];
      *bin = draws;
    }
    return;
  }
  const auto scale = training.scale<int64_t>(survey.extent);
  for_each_rank(training.table, node, field, taken, [&](const auto& entries, const auto& ranks) {
    int64_t masses[kAtOnce];
    int64_t values[kAtOnce];
#pragma unroll
    for (int part = 0; part < kAtOnce; ++part) training.weigh(scale, entries[part], masses[part], values[part]);
#pragma unroll
    for (int part = 0; part < kAtOnce; ++part) {
      uint32_t* bin = bin_of(ranks[part]);
      atomicAdd(bin, uint32_t{entries[part].count});
      if (planes.weighted) Planes::add_wide(bin + Planes::kMassAt, masses[part]);
      Planes::add_wide(bin + planes.channel_at(survey.classes.channel(entries[part].label)),
                       planes.has_classes ? masses[part] : values[part]);
    }
  });
}

template <bool kSpills>
__device__ __forceinline__ Found search_by_bins(const Round& round, const forest::Training& training,
                                                const NodeRows& node, const Survey& survey, ColumnDraws& draws,
                                                char* shared) {
  __shared__ Group group;
  const Planes planes(training, survey.classes.count());
  uint32_t* histograms =
      kSpills ? round.spill + size_t{blockIdx.x} * (round.search_bytes / 4) : reinterpret_cast<uint32_t*>(shared);
  const uint32_t room = smaller<uint32_t>(round.search_bytes / 4 / planes.words, kWarpSize);
  Leader leader;
  int64_t mass = 1;
  while (true) {
    const uint32_t before = draws.drawn();
    const uint32_t taken = draws.take(room, group.columns);
    if (taken == 0) break;
    for (uint32_t word = threadIdx.x; word < taken * planes.words; word += blockDim.x) histograms[word] = 0;
    find_ranges(training.table, node, group, taken);
    fill_histograms(training, node, survey, group, taken, planes, histograms);
    __syncthreads();
    for (uint32_t slot = warp_in_block(); slot < taken; slot += blockDim.x / kWarpSize) {
      const BinSteps steps{histograms + slot * planes.words + lane_index() * kBinsPerLane, planes,
                           survey.classes.count(), group.binning(slot)};
      const Trial trial{group.columns[slot], before + slot, kWarpSize, survey.classes.count()};
      mass = scan_column<int64_t, kManyChannels, kBinsPerLane>(training, steps, trial, leader);
    }
  }
  const forest::Cut cut = leader.elect();
  return {cut, training.gain(cut.score, training.scale<int64_t>(survey.extent), mass)};
}

constexpr uint32_t kMaxThreads = 1024;

template <Kind kKind, bool kSpills = false>
__global__ void __launch_bounds__(kMaxThreads, 1) split_large_nodes(const __grid_constant__ Round round) {
  split_subtree<kKind>(round, [&](auto&&... arguments) { return search_by_bins<kSpills>(round, arguments...); });
}

using Kernel = void (*)(Round);

Kernel kernel_for(Kind kind) {
  if (kind == Kind::few_classes) return split_large_nodes<Kind::few_classes>;
  return kind == Kind::means ? split_large_nodes<Kind::means> : split_large_nodes<Kind::any>;
}

}  // namespace

void split_by_bins(Round round, uint32_t count) {
  constexpr size_t kStaticBytes = 6144;
  const forest::Training& training = round.batch.training;
  const uint32_t class_bytes = ClassSet::shared_bytes(training.classes);
  const size_t column_bytes = Planes(training, training.classes).words * sizeof(uint32_t);
  const size_t columns = smaller<size_t>(training.mtry, kWarpSize);
  const size_t limit = device_limits().shared_bytes_per_block - kStaticBytes - class_bytes;
  const auto processors = static_cast<uint32_t>(device_limits().multiprocessors);

  if (column_bytes <= limit) {
    // Blocks are as small as keeps the card busy, but their share of its shared memory must hold the histograms.
    uint32_t threads = round.tier == kHugeTier ? kMaxThreads : 256;
    const auto share = [&] { return (limit + kStaticBytes) * threads / kMaxThreads - kStaticBytes; };
    while (threads < kMaxThreads &&
           (count * threads < processors * kMaxThreads / 2 || share() < column_bytes * smaller<size_t>(columns, 4))) {
      threads *= 2;
    }
    round.search_bytes = static_cast<uint32_t>(smaller(columns * column_bytes, share()));
    launch(kernel_for(kind_of(training)), {count, threads, scratch_bytes(threads) + class_bytes + round.search_bytes},
           round);
    return;
  }

  // Hundreds of classes: the histograms go to device memory, for a few nodes at a time.
  round.search_bytes = static_cast<uint32_t>(column_bytes * smaller<size_t>(columns, 4));
  uint32_t at_once = smaller(count, 4 * processors);
  while (at_once > 1 && !can_allocate(size_t{at_once} * round.search_bytes)) at_once /= 2;
  const DeviceArray<uint32_t> spill(size_t{at_once} * (round.search_bytes / 4));
  round.spill = spill.data();
  for (uint32_t first = 0; first < count; first += at_once, round.nodes += at_once) {
    launch(split_large_nodes<Kind::any, true>, {smaller(at_once, count - first), 256, scratch_bytes(256) + class_bytes},
           round);
  }
}

}  // namespace zf::cuda
