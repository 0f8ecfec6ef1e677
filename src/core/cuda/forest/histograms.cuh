// The histograms of a node's columns, which a block fills together.
#pragma once

#include "cuda/forest/survey.cuh"

namespace zf::cuda {

using forest::kBins;

constexpr uint32_t kPlaneWords = kBins + 1;  // missing values have the last bin
constexpr int kRowsInHand = 4;

// A column's histogram is planes of one word per bin: the draws, the mass if there are weights, and the
// channels. Shared memory adds only 32 bits at a time, so a sum that needs more has a low and a high plane.
// Relabelled rows have their masses among their channels, and the marked draws in the place of the mass.
struct Planes {
  ZF_HD Planes(const forest::Training& training, uint32_t channels)
      : weighted(training.is_weighted() && !training.relabels()),
        wide(weighted || !training.has_labels()),
        first_channel(weighted              ? 3
                      : training.relabels() ? 2
                                            : 1),
        words(channel_at(channels)) {}

  static constexpr uint32_t kMassAt = kPlaneWords;
  static constexpr uint32_t kMarksAt = kPlaneWords;
  ZF_HD uint32_t channel_at(uint32_t channel) const { return (first_channel + (wide ? 2 : 1) * channel) * kPlaneWords; }

  __device__ static int64_t read_wide(const uint32_t* low) {
    return static_cast<int64_t>(uint64_t{low[kPlaneWords]} << 32 | *low);
  }

  __device__ static void add_wide(uint32_t* low, int64_t value) {
    const auto part = static_cast<uint32_t>(value);
    const uint32_t carry = atomicAdd(low, part) + part < part ? 1 : 0;
    const uint32_t high = static_cast<uint32_t>(value >> 32) + carry;
    if (high != 0) atomicAdd(low + kPlaneWords, high);
  }

  bool weighted;
  bool wide;
  uint32_t first_channel;
  uint32_t words;
};

// Calls visit(entries, ranks, first place, stride) on handfuls of this thread's share of the rows in its column. The
// last handful is filled up with entries of no draws. Adjacent threads read the columns of one row.
template <bool kFromCopy, class Visit>
__device__ __forceinline__ void for_each_rank(const forest::RankView& table, const NodeRows& node,
                                              const forest::Field& field, const CopiedColumn& copy, uint32_t columns,
                                              Visit visit) {
  const uint32_t stride = blockDim.x / columns;
  if (threadIdx.x / columns >= stride) return;
  for_each_handful<kRowsInHand>(node.entries, threadIdx.x / columns, stride, [&](const auto& handful, uint32_t first) {
    uint32_t ranks[kRowsInHand];
    if constexpr (kFromCopy) {
      copy.read(node, first, stride, ranks);
    } else {
      read_ranks(table, field, node.orders, handful, ranks);
    }
    visit(handful, ranks, first, stride);
  });
}

template <bool kCopies>
__device__ CopiedColumn copied_column(uint32_t* copies, uint32_t slot, uint32_t taken) {
  return kCopies ? CopiedColumn{copies + slot, taken} : CopiedColumn{};
}

// The columns that a block has in hand.
struct Group {
  uint32_t columns[kWarpSize];
  uint32_t lowest[kWarpSize];
  uint32_t highest[kWarpSize];
  uint32_t ranged[kWarpSize];

  __device__ forest::Binning binning(uint32_t slot) const { return forest::Binning({lowest[slot], highest[slot]}); }
};

// Ranks that have a bin each give the same cuts whatever their exact range, so only other columns are read, unless
// all are to be copied.
template <bool kCopies>
__device__ __forceinline__ void find_ranges(const forest::RankView& table, const NodeRows& node, Group& group,
                                            uint32_t taken, uint32_t* copies) {
  const auto lane = static_cast<uint32_t>(lane_index());
  const uint32_t distinct = lane < taken ? table.fields[group.columns[lane]].distinct : 0;
  const uint32_t ranged = kCopies ? low_bits(taken) : lanes_where(distinct > kBins);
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
  const CopiedColumn copy = copied_column<kCopies>(copies, slot, taken);
  const auto visit = [&](const auto& /*entries*/, const auto& ranks, uint32_t first, uint32_t stride) {
#pragma unroll
    for (int part = 0; part < kRowsInHand; ++part) {
      lowest = smaller(lowest, ranks[part]);
      highest = larger(highest, ranks[part] == field.distinct ? 0 : ranks[part]);
      if (kCopies && first + part * stride < node.size()) copy[first + part * stride] = ranks[part];
    }
  };
  for_each_rank<false>(table, node, field, copy, count_bits(ranged), visit);
  atomicMin(&group.lowest[slot], lowest);
  atomicMax(&group.highest[slot], highest);
  __syncthreads();
}

template <bool kCopies>
__device__ __forceinline__ void fill_histograms(const forest::Training& training, const NodeRows& node,
                                                const Survey& survey, const Group& group, uint32_t taken,
                                                const Planes& planes, uint32_t* histograms, uint32_t* copies) {
  const uint32_t slot = threadIdx.x % taken;
  const forest::Field field = training.table.fields[group.columns[slot]];
  const forest::Binning binning = group.binning(slot);
  uint32_t* bins = histograms + slot * planes.words;
  const auto bin_of = [&](uint32_t rank) { return bins + (rank == field.distinct ? kBins : binning.bin(rank)); };
  const auto for_own_rows = [&](auto visit) {
    for_each_rank<kCopies>(training.table, node, field, copied_column<kCopies>(copies, slot, taken), taken, visit);
  };
  if (!planes.wide) {
    for_own_rows([&](const auto& entries, const auto& ranks, uint32_t /*first*/, uint32_t /*stride*/) {
#pragma unroll
      for (int part = 0; part < kRowsInHand; ++part) {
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
  for_own_rows([&](const auto& entries, const auto& ranks, uint32_t first, uint32_t stride) {
    // What each row adds to one channel. All are worked out before any is added, so that their reads overlap.
    int64_t amounts[kRowsInHand];
#pragma unroll
    for (int part = 0; part < kRowsInHand && training.form() != forest::Form::values; ++part) {
      const double number = node.response(training, first + part * stride, entries[part]);
      amounts[part] =
          training.has_labels() ? training.mass(scale, entries[part]) : training.sum(scale, entries[part], number);
    }
#pragma unroll
    for (int part = 0; part < kRowsInHand; ++part) {
      uint32_t* bin = bin_of(ranks[part]);
      atomicAdd(bin, uint32_t{entries[part].count});
      if (planes.weighted) Planes::add_wide(bin + Planes::kMassAt, training.mass(scale, entries[part]));
      if (training.form() == forest::Form::values) continue;
      Planes::add_wide(bin + planes.channel_at(survey.classes.channel(entries[part].label)), amounts[part]);
    }
    for (uint32_t channel = 0; training.form() == forest::Form::values && channel < survey.channels; ++channel) {
#pragma unroll
      for (int part = 0; part < kRowsInHand; ++part) {
        amounts[part] = training.sum(scale, entries[part], training.number(entries[part], channel, survey.extent));
      }
#pragma unroll
      for (int part = 0; part < kRowsInHand; ++part) {
        Planes::add_wide(bin_of(ranks[part]) + planes.channel_at(channel), amounts[part]);
      }
    }
  });
}

__device__ __forceinline__ void fill_from_labels(const forest::RankView& table, const NodeRows& node,
                                                 const forest::Labels<int64_t>& labels, uint32_t channels,
                                                 const Group& group, uint32_t taken, const Planes& planes,
                                                 uint32_t* histograms) {
  const uint32_t slot = threadIdx.x % taken;
  const forest::Field field = table.fields[group.columns[slot]];
  const forest::Binning binning = group.binning(slot);
  const auto visit = [&](const auto& /*entries*/, const auto& ranks, uint32_t first, uint32_t stride) {
    uint32_t* bins[kRowsInHand];
    int64_t amounts[kRowsInHand];
    const auto read = [&](const int64_t* plane) {
#pragma unroll
      for (int part = 0; part < kRowsInHand; ++part) {
        amounts[part] = first + part * stride < node.size() ? plane[first + part * stride] : 0;
      }
    };
    read(&labels.counts(0));
#pragma unroll
    for (int part = 0; part < kRowsInHand; ++part) {
      const auto counts = static_cast<uint32_t>(amounts[part]);
      bins[part] =
          histograms + slot * planes.words + (ranks[part] == field.distinct ? kBins : binning.bin(ranks[part]));
      atomicAdd(bins[part], forest::Counts::draws(counts));
      if (forest::Counts::marks(counts) != 0) atomicAdd(bins[part] + Planes::kMarksAt, forest::Counts::marks(counts));
    }
    for (uint32_t channel = 0; channel < channels; ++channel) {
      read(&labels.at(0, channel));
#pragma unroll
      for (int part = 0; part < kRowsInHand; ++part) {
        if (amounts[part] != 0) Planes::add_wide(bins[part] + planes.channel_at(channel), amounts[part]);
      }
    }
  };
  for_each_rank<false>(table, node, field, {}, taken, visit);
}

}  // namespace zf::cuda
