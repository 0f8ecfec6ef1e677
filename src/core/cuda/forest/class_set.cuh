// The classes that occur in a node or a leaf, which are its channels. All threads of the block fill a set together.
#pragma once

#include "cuda/warp.cuh"

namespace zf::cuda {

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

}  // namespace zf::cuda
