// What a row adds to the sums of an exact search.
#pragma once

#include "cuda/forest/scan.cuh"

namespace zf::cuda {

// A row's mass, and its value or its class's channel. In the quick scan of two classes, the first's mass.
struct alignas(8) Item {
  static constexpr int kManyChannels = 4;

  // Whether a node of so many classes can take scan_column()'s quick case.
  __device__ static bool is_quick(const forest::Training& training, uint32_t channels) {
    const bool counts_draws = training.weights != nullptr && training.min_leaf_size > 1;
    return training.scoring.uses_squares() && channels <= 2 && !counts_draws;
  }

  __device__ __forceinline__ static Item of(const forest::Training& training, const forest::Scale<int32_t>& scale,
                                            forest::Entry entry, uint32_t channel, bool quick) {
    Item item{};
    training.weigh(scale, entry, item.mass, item.value);
    if (training.classes != 0) item.value = quick ? (channel == 0 ? item.mass : 0) : static_cast<int32_t>(channel);
    return item;
  }

  // Leaves the draws to the caller.
  template <int kChannels>
  __device__ __forceinline__ void add_to(Sums<int32_t, kChannels>& sums, uint32_t first, bool has_classes) const {
    sums.mass += mass;
    if (kChannels == 1 || !has_classes) {
      sums.channels[0] += value;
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
