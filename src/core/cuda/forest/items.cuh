// What a row adds to the sums of an exact search. It is worked out once for a node, and read for each column.
#pragma once

#include "cuda/forest/scan.cuh"

namespace zf::cuda {

// What a node's rows add to the channels after the first, which only Form::values has: a plane for each channel.
// Relabelled rows have no Item, and all their labels here.
struct LaterChannels {
  ZF_HD static uint32_t count_for(const forest::Training& training) {
    if (training.relabels()) return 1 + training.relabelled_channels();
    return training.form() == forest::Form::values ? training.numbers() - 1 : 0;
  }

  __device__ int32_t& at(uint32_t channel, uint32_t place) const { return planes[(channel - 1) * places + place]; }

  __device__ __forceinline__ void fill(const forest::Training& training, const forest::Scale<int32_t>& scale,
                                       const forest::Extent& extent, forest::Entry entry, uint32_t place) const {
    for (uint32_t channel = 1; channel <= count; ++channel) {
      at(channel, place) = training.sum(scale, entry, training.number(entry, channel, extent));
    }
  }

  // Those of the rows from `first` on.
  __device__ forest::Labels<int32_t> labels(uint32_t first = 0) const {
    return forest::Labels<int32_t>::in_planes(planes + first, places);
  }

  // Adds a row's pair of labels from channel `first`, as scan_column() wants them.
  __device__ __forceinline__ void add_labels(Sums<int32_t, 2>& sums, uint32_t first, uint32_t place) const {
    const auto counts = static_cast<uint32_t>(planes[place]);
    sums.draws += forest::Counts::draws(counts);
    sums.mass += planes[(first + 1) * places + place];
    sums.channels[0] += planes[(first + 2) * places + place];
    sums.channels[1] += static_cast<int32_t>(forest::Counts::marks(counts));
  }

  int32_t* planes;
  uint32_t places;  // in a plane
  uint32_t count;
};

// A row's mass, and what it adds to the first channel. With labels `value` is instead its class's channel, except in
// the quick scan of two classes.
struct alignas(8) Item {
  static constexpr int kManyChannels = 4;

  // Whether a node of so many classes can take scan_column()'s quick case.
  __device__ static bool is_quick(const forest::Training& training, uint32_t channels) {
    const bool counts_draws = training.is_weighted() && training.min_leaf_size > 1;
    return training.scoring.uses_squares() && channels <= 2 && training.form() != forest::Form::values && !counts_draws;
  }

  __device__ __forceinline__ static Item of(const forest::Training& training, const forest::Scale<int32_t>& scale,
                                            const forest::Extent& extent, forest::Entry entry, uint32_t channel,
                                            bool quick) {
    const int32_t mass = training.mass(scale, entry);
    if (training.has_labels()) return {mass, quick ? (channel == 0 ? mass : 0) : static_cast<int32_t>(channel)};
    const bool several = training.form() == forest::Form::values;
    return {mass, training.sum(scale, entry, several ? training.number(entry, 0, extent) : training.number(entry))};
  }

  // Leaves the draws to the caller. Under Form::values, `later` has the row's other channels at `place`.
  template <int kChannels>
  __device__ __forceinline__ void add_to(Sums<int32_t, kChannels>& sums, uint32_t first, forest::Form form,
                                         const LaterChannels& later, uint32_t place) const {
    sums.mass += mass;
    if (kChannels == 1 || form == forest::Form::value) {
      sums.channels[0] += value;
    } else if (form == forest::Form::values) {
#pragma unroll
      for (int channel = 0; channel < kChannels; ++channel) {
        if (first + channel > later.count) break;
        sums.channels[channel] += first + channel == 0 ? value : later.at(first + channel, place);
      }
    } else {
#pragma unroll
      for (int channel = 0; channel < kChannels; ++channel) {
        sums.channels[channel] += value == static_cast<int32_t>(first) + channel ? mass : 0;
      }
    }
  }

  int32_t mass;
  int32_t value;
};

}  // namespace zf::cuda
