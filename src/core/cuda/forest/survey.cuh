// What a block learns of a node in one pass over its rows. All threads of the block call these together.
#pragma once

#include "cuda/forest/rows.cuh"
#include "cuda/warp.cuh"

namespace zf::cuda {

// Two 32-bit reductions are much quicker than five rounds of shuffles.
__device__ __forceinline__ uint64_t warp_highest(uint64_t value) {
  const auto own = static_cast<uint32_t>(value >> 32);
  const uint32_t high = warp_max(own);
  return uint64_t{high} << 32 | warp_max(own == high ? static_cast<uint32_t>(value) : 0U);
}

__device__ __forceinline__ double warp_highest(double value) {
  return from_ordered_bits(warp_highest(ordered_bits(value)));
}

// over_block() has the start of the block's dynamic shared memory.
constexpr uint32_t kScratchPerWarp = 64;
ZF_HD uint32_t scratch_bytes(uint32_t threads) { return threads / kWarpSize * kScratchPerWarp; }

// Reduces over the block, given the reduction over a warp. `nothing` leaves a result as it is.
template <class T, class OverWarp>
__device__ __forceinline__ T over_block(T value, const T& nothing, OverWarp over_warp) {
  value = over_warp(value);
  if (blockDim.x == kWarpSize) return value;
  static_assert(sizeof(T) <= kScratchPerWarp);
  T* by_warp = dynamic_shared<T>();
  __syncthreads();
  if (lane_index() == 0) by_warp[warp_in_block()] = value;
  __syncthreads();
  return over_warp(threadIdx.x % kWarpSize < blockDim.x / kWarpSize ? by_warp[lane_index()] : nothing);
}

// Numbers the classes in a node from 0, in order. The first 32 are a mask in a register; any others are
// masks in shared memory, each with the count of classes before it.
class ClassSet {
 public:
  ZF_HD static uint32_t shared_bytes(uint32_t classes) { return classes <= 32 ? 0 : divide_up(classes, 64) * 16; }

  __device__ ClassSet(uint32_t classes, void* shared)
      : words_(divide_up(classes, 32)), later_(static_cast<uint2*>(shared)) {
    if (words_ <= 1) return;
    __syncthreads();
    for (uint32_t word = threadIdx.x; word < words_; word += blockDim.x) later_[word].x = 0;
    __syncthreads();
  }

  __device__ void add(uint32_t label) {
    if (is_early(label)) {
      first |= 1U << label;
    } else {
      atomicOr(&later_[label / 32].x, 1U << (label % 32));
    }
  }

  // Once `first` is the whole block's.
  __device__ void finish() {
    count_ = count_bits(first);
    if (words_ <= 1) return;
    __syncthreads();
    for (uint32_t base = 1; base < words_; base += kWarpSize) {
      const uint32_t word = base + lane_index();
      const uint32_t here = word < words_ ? count_bits(later_[word].x) : 0;
      const uint32_t through = warp_inclusive_sum(here);
      if (word < words_ && warp_in_block() == 0) later_[word].y = count_ + through - here;
      count_ += from_lane(through, kWarpSize - 1);
    }
    __syncthreads();
  }

  __device__ uint32_t count() const { return count_; }

  __device__ uint32_t channel(uint32_t label) const {
    const uint32_t below = (1U << (label % 32)) - 1;
    return is_early(label) ? count_bits(first & below)
                           : later_[label / 32].y + count_bits(later_[label / 32].x & below);
  }

  uint32_t first = 0;

 private:
  __device__ bool is_early(uint32_t label) const { return words_ <= 1 || label < 32; }

  uint32_t words_;
  uint32_t count_ = 0;
  uint2* later_;
};

__device__ __forceinline__ forest::Extent warp_extent(const forest::Training& training, forest::Extent extent) {
  extent.draws = warp_sum(extent.draws);
  if (training.is_weighted()) extent.heaviest = warp_highest(extent.heaviest);
  if (training.has_numbers()) {
    extent.lowest = -warp_highest(-extent.lowest);
    extent.highest = warp_highest(extent.highest);
  }
  return extent;
}

// A column that a node has drawn. It is known to vary, or to be constant, if it lies in the first words of a row (the
// probe), whose differences the survey has noted. Otherwise it is `unknown`. Numbers past the last column are blanks.
struct Candidate {
  __device__ __forceinline__ Candidate(const forest::RankView& table, uint32_t column, uint4 changed) {
    if (column >= table.columns) return;
    const forest::Field& field = table.fields[column];
    word = field.word;
    bits = field.mask << field.shift;
    const uint32_t probed = word < 2 ? (word == 0 ? changed.x : changed.y) : (word == 2 ? changed.z : changed.w);
    unknown = word >= table.probe_words && bits != 0;
    varies = !unknown && (probed & bits) != 0;
  }

  uint32_t word = 0;
  uint32_t bits = 0;
  bool varies = false;
  bool unknown = false;
};

__device__ __forceinline__ uint32_t lowest_row(const NodeRows& node) {
  uint32_t lowest = UINT32_MAX;
#pragma unroll 4
  for (uint32_t place = threadIdx.x; place < node.size(); place += blockDim.x) {
    lowest = smaller(lowest, node.entries[place].row);
  }
  return over_block(lowest, UINT32_MAX, [](uint32_t own) { return warp_min(own); });
}

struct Survey {
  forest::Extent extent;
  uint4 changed;  // the bits of the probe words in which the rows differ
  ClassSet classes;
  uint32_t channels;

  __device__ __forceinline__ Survey(const forest::Training& training, const NodeRows& node, void* shared)
      : changed{0, 0, 0, 0}, classes(training.labels(), shared) {
    const auto probe = [&](forest::Entry entry) {
      if (training.table.probe_words == 0) return make_uint4(0, 0, 0, 0);
      return __ldg(reinterpret_cast<const uint4*>(training.table.row(entry.row)));
    };
    const uint4 first = probe(node.entries[0]);
    const uint32_t anchor = training.form() == forest::Form::values ? lowest_row(node) : 0;
    extent.anchor = anchor;
    constexpr int kAtOnce = 4;
    for_each_handful<kAtOnce>(node.entries, threadIdx.x, blockDim.x, [&](const auto& handful, uint32_t place) {
#pragma unroll
      for (int part = 0; part < kAtOnce; ++part) {
        const forest::Entry entry = handful[part];
        const uint4 words = probe(entry);
        changed = make_uint4(changed.x | (words.x ^ first.x), changed.y | (words.y ^ first.y),
                             changed.z | (words.z ^ first.z), changed.w | (words.w ^ first.w));
        training.extend(extent, entry, node.response(training, place + part * blockDim.x, entry));
        if (training.has_labels()) classes.add(entry.label);
      }
    });
    struct Seen {
      forest::Extent extent;
      uint32_t x, y, z, w, classes;
    };
    const Seen seen = over_block(Seen{extent, changed.x, changed.y, changed.z, changed.w, classes.first}, Seen{},
                                 [&](const Seen& own) {
                                   return Seen{warp_extent(training, own.extent),
                                               warp_or(own.x),
                                               warp_or(own.y),
                                               warp_or(own.z),
                                               warp_or(own.w),
                                               warp_or(own.classes)};
                                 });
    extent = seen.extent;
    extent.anchor = anchor;
    changed = make_uint4(seen.x, seen.y, seen.z, seen.w);
    classes.first = training.has_labels() ? seen.classes : 1;
    classes.finish();
    channels = training.has_labels() ? classes.count() : training.fixed_channels();
  }
};

}  // namespace zf::cuda
