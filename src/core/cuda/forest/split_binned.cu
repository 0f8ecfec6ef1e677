// Nodes of more than kExactRows rows: histograms of several columns at a time, in shared memory.
#include "cuda/forest/crews.cuh"
#include "cuda/forest/histograms.cuh"
#include "cuda/forest/nodes.cuh"

namespace zf::cuda {
namespace {

constexpr int kBinsPerLane = kBins / kWarpSize;
constexpr int kManyChannels = 2;

// A lane's stretch of a histogram.
template <bool kRelabels>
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
    if constexpr (kRelabels) {
      sums.mass += Planes::read_wide(bin + planes.channel_at(first));
      sums.channels[0] += Planes::read_wide(bin + planes.channel_at(first + 1));
      sums.channels[1] += bin[Planes::kMarksAt];
      return;
    }
    sums.mass += planes.weighted ? Planes::read_wide(bin + Planes::kMassAt) : *bin;
#pragma unroll
    for (int channel = 0; channel < kManyChannels; ++channel) {
      if (first + channel >= channels) break;
      const uint32_t* word = bin + planes.channel_at(first + channel);
      sums.channels[channel] += planes.wide ? Planes::read_wide(word) : *word;
    }
  }
};

// With kCopies, all the columns must fit in hand at once.
template <bool kRelabels, bool kSpills, bool kCopies>
__device__ __forceinline__ Found search_by_bins(const Round& round, const forest::Training& training,
                                                const NodeRows& node, const Survey& survey, ColumnDraws& draws,
                                                char* shared) {
  __shared__ Group group;
  const Planes planes(training, survey.channels);
  uint32_t* histograms =
      kSpills ? round.spill + size_t{blockIdx.x} * (round.search_bytes / 4) : reinterpret_cast<uint32_t*>(shared);
  const uint32_t room = smaller<uint32_t>(round.search_bytes / 4 / planes.words, kWarpSize);
  Leader leader;
  int64_t mass = 1;
  uint32_t* copies = kCopies ? round.rank_copies + size_t{node.begin} * training.mtry : nullptr;
  forest::Labels<int64_t> labels{};
  forest::Relabelling relabelling{};
  if constexpr (kRelabels) {
    labels = labels.in_planes(round.labels + size_t{node.begin} * (1 + survey.channels), node.size());
    relabelling = forest::relabel(training, BlockCrew{node.entries}, survey.extent, node.depth, labels);
    if (!relabelling.may_split) return {};
  }
  while (true) {
    const uint32_t before = draws.drawn();
    const uint32_t taken = draws.take(room, group.columns);
    if (taken == 0) break;
    for (uint32_t word = threadIdx.x; word < taken * planes.words; word += blockDim.x) histograms[word] = 0;
    find_ranges<kCopies>(training.table, node, group, taken, copies);
    if constexpr (kRelabels) {
      fill_from_labels(training.table, node, labels, survey.channels, group, taken, planes, histograms);
    } else {
      fill_histograms<kCopies>(training, node, survey, group, taken, planes, histograms, copies);
    }
    __syncthreads();
    for (uint32_t slot = warp_in_block(); slot < taken; slot += blockDim.x / kWarpSize) {
      const BinSteps<kRelabels> steps{histograms + slot * planes.words + lane_index() * kBinsPerLane, planes,
                                      survey.channels, group.binning(slot)};
      ColumnScan scan{group.columns[slot], before + slot, kWarpSize, survey.channels};
      scan.room = relabelling.room;
      mass = scan_column<int64_t, kManyChannels, kBinsPerLane, kRelabels>(training, steps, scan, leader);
    }
  }
  const forest::Cut cut = leader.elect();
  if (kRelabels) return {cut, forest::gain_of(cut, relabelling)};
  Found found{cut, training.gain(cut.score, training.scale<int64_t>(survey.extent), mass)};
  if (kCopies && cut.found()) {
    const auto lane = static_cast<uint32_t>(lane_index());
    const int slot = lowest_bit(lanes_where(lane < draws.drawn() && group.columns[lane] == cut.column));
    found.copy = copied_column<kCopies>(copies, slot, draws.drawn());
  }
  return found;
}

constexpr uint32_t kMaxThreads = 1024;

template <class Kind, bool kSpills, bool kCopies>
__global__ void __launch_bounds__(kMaxThreads, 1) split_large_nodes(const __grid_constant__ Round round) {
  split_subtree<Kind, kCopies>(round, [&](auto&&... arguments) {
    return search_by_bins<Kind::kRelabels, kSpills, kCopies>(round, arguments...);
  });
}

constexpr size_t kStaticBytes = 6144;

size_t bytes_per_column(const forest::Training& training) {
  return Planes(training, training.labels() + training.fixed_channels()).words * sizeof(uint32_t);
}

size_t room_for_histograms(const forest::Training& training) {
  return device_profile().shared_bytes_per_block - kStaticBytes - ClassSet::shared_bytes(training.labels());
}

}  // namespace

bool can_copy_ranks(const forest::Training& training) {
  // Copying more columns takes longer than reading their row again.
  constexpr uint32_t kMostColumns = 16;
  const bool may_copy = with_kind(training, [](auto kind) { return decltype(kind)::kMayCopyRanks; });
  return may_copy && training.mtry <= kMostColumns &&
         training.mtry * bytes_per_column(training) <= room_for_histograms(training);
}

void split_by_bins(Round round, uint32_t count) {
  const forest::Training& training = round.batch.training;
  const uint32_t class_bytes = ClassSet::shared_bytes(training.labels());
  const size_t column_bytes = bytes_per_column(training);
  const size_t columns = smaller<size_t>(training.mtry, kWarpSize);
  const bool copies = round.rank_copies != nullptr;
  const size_t least_bytes = column_bytes * (copies ? columns : smaller<size_t>(columns, 4));
  const size_t limit = room_for_histograms(training);
  const auto processors = static_cast<uint32_t>(device_profile().multiprocessors);

  if (column_bytes <= limit) {
    // Blocks are as small as keeps the card busy, but their share of its shared memory must hold the histograms.
    uint32_t threads = round.tier == kHugeTier ? kMaxThreads : 256;
    const auto share = [&] { return (limit + kStaticBytes) * threads / kMaxThreads - kStaticBytes; };
    while (threads < kMaxThreads && (count * threads < processors * kMaxThreads / 2 || share() < least_bytes)) {
      threads *= 2;
    }
    round.search_bytes = static_cast<uint32_t>(smaller(columns * column_bytes, share()));
    const Grid grid{count, threads, scratch_bytes(threads) + class_bytes + round.search_bytes};
    with_kind(training, [&](auto kind) {
      using Kind = decltype(kind);
      launch(copies ? split_large_nodes<Kind, false, Kind::kMayCopyRanks> : split_large_nodes<Kind, false, false>, grid,
             round);
    });
    return;
  }

  if (training.relabels()) throw DeviceError("This card has too little shared memory for so many causes.");

  // Very many channels: the histograms go to device memory, for a few nodes at a time.
  round.search_bytes = static_cast<uint32_t>(least_bytes);
  uint32_t at_once = smaller(count, 4 * processors);
  while (at_once > 1 && !can_allocate(size_t{at_once} * round.search_bytes)) at_once /= 2;
  const DeviceArray<uint32_t> spill(size_t{at_once} * (round.search_bytes / 4));
  round.spill = spill.data();
  const bool several = training.form() == forest::Form::values;
  for (uint32_t first = 0; first < count; first += at_once, round.nodes += at_once) {
    launch(several ? split_large_nodes<General<true>, true, false> : split_large_nodes<General<false>, true, false>,
           {smaller(at_once, count - first), 256, scratch_bytes(256) + class_bytes}, round);
  }
}

}  // namespace zf::cuda
