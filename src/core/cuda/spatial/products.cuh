// The scores of one panel of rough points with another, on tensor cores. spatial/wide/screen.h bounds their error.
//
// A block has a thread for each slot of a panel. Its four warps each take 64 slots of the left panel and 64 of the
// right, in steps of 16 axes, and a lane ends up with the 128 scores of 8 left and 16 right slots.
#pragma once

#include "cuda/spatial/backend.cuh"

namespace zf::cuda {

using spatial::kPanelSize;

// The 16-byte words that hold one step of 16 points, and of a panel.
constexpr int kGroupWords = 16 * 16 * sizeof(spatial::Half) / sizeof(uint4);
constexpr int kStepWords = kGroupWords * kPanelSize / 16;

// So many blocks should fit a multiprocessor, so that some multiply while others wait. Their scores fill its registers.
constexpr int kResidentProducts = 2;

// The emulator plays cards of both kinds.
__device__ __forceinline__ bool has_tensor_cores() {
#ifndef __CUDACC__
  return emulator::card().capability >= 75;
#elif __CUDA_ARCH__ >= 750
  return true;
#else
  return false;
#endif
}

// A lane's share of a group of 16 points by 16 axes: two axes of one point from each of the four squares. The
// instruction wants a left group square by square, and a right one with the two squares of the same points together.
template <bool IsRight>
__device__ __forceinline__ uint4 load_group(const uint4* group) {
  const auto square = [](int place) { return IsRight ? place % 2 * 2 + place / 2 : place; };
#if __CUDA_ARCH__ >= 750
  const uint4* row = group + square(lane_index() / 8) * 8 + lane_index() % 8;
  uint4 words;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "r"(static_cast<uint32_t>(__cvta_generic_to_shared(row)))
               : "memory");
  return words;
#else
  const auto word = [&](int place) {
    return reinterpret_cast<const uint32_t*>(group)[square(place) * kWarpSize + lane_index()];
  };
  return {word(0), word(1), word(2), word(3)};
#endif
}

// Adds the products of 16 left and 8 right points over 16 axes. Turing has the instruction for 8 axes, and later cards
// have one that does two of those at once.
__device__ __forceinline__ void multiply_on_tensor_cores([[maybe_unused]] float (&sums)[4], [[maybe_unused]] uint4 left,
                                                         [[maybe_unused]] uint32_t low,
                                                         [[maybe_unused]] uint32_t high) {
#ifndef __CUDACC__
  emulator::multiply_m16n8k8(sums, left.x, left.y, low);
  emulator::multiply_m16n8k8(sums, left.z, left.w, high);
#elif __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(low), "r"(high));
#elif __CUDA_ARCH__ >= 750
  asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%8}, {%0,%1,%2,%3};"
      "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%6,%7}, {%9}, {%0,%1,%2,%3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(left.x), "r"(left.y), "r"(left.z), "r"(left.w), "r"(low), "r"(high));
#endif
}

// One lane's scores. Each of its bands is two left slots with all its right slots.
struct Scores {
  static constexpr int kBands = 4;
  static constexpr int kPerBand = 32;

  float at[kBands][kPerBand / 4][4];

  __device__ float get(int band, int index) const { return at[band][index / 4][index % 4]; }
  __device__ static uint32_t left_slot(int band, int index) {
    return warp_in_block() / 2 * 64 + band * 16 + index % 4 / 2 * 8 + lane_index() / 4;
  }
  __device__ static uint32_t right_slot(int index) {
    return warp_in_block() % 2 * 64 + index / 4 * 8 + lane_index() % 4 * 2 + index % 2;
  }

  __device__ __forceinline__ void start(const float* left_terms, const float* right_terms) {
#pragma unroll
    for (int band = 0; band < kBands; ++band) {
#pragma unroll
      for (int index = 0; index < kPerBand; ++index) {
        at[band][index / 4][index % 4] = left_terms[left_slot(band, index)] + right_terms[right_slot(index)];
      }
    }
  }

  __device__ __forceinline__ void add_step(const uint4* left, const uint4* right) {
    if (!has_tensor_cores()) return add_step_plainly(left, right);
    uint4 own[kBands];
#pragma unroll
    for (int band = 0; band < kBands; ++band)
      own[band] = load_group<false>(left + (warp_in_block() / 2 * 4 + band) * kGroupWords);
#pragma unroll
    for (int group = 0; group < 4; ++group) {
      const uint4 others = load_group<true>(right + (warp_in_block() % 2 * 4 + group) * kGroupWords);
#pragma unroll
      for (int band = 0; band < kBands; ++band) {
        multiply_on_tensor_cores(at[band][2 * group], own[band], others.x, others.y);
        multiply_on_tensor_cores(at[band][2 * group + 1], own[band], others.z, others.w);
      }
    }
  }

  // A bit for each positive score of a band. Mostly there is none, which the signs show at half the cost.
  __device__ __forceinline__ uint32_t positive(int band) const {
    uint32_t all = ~0U;
#pragma unroll
    for (int index = 0; index < kPerBand; ++index) all &= bit_cast<uint32_t>(get(band, index));
    if (all >> 31 != 0) return 0;
    uint32_t negative = 0;
#pragma unroll
    for (int index = kPerBand - 1; index >= 0; --index) {
      negative = __funnelshift_r(bit_cast<uint32_t>(get(band, index)), negative, 31);
    }
    return ~negative;
  }

 private:
  __device__ __forceinline__ void add_step_plainly(const uint4* left, const uint4* right) {
    const auto value = [](const uint4* step, uint32_t slot, int axis) {
      return reinterpret_cast<const spatial::Half*>(step)[SpatialBackend::PanelLayout::place(slot, axis, 16)].value();
    };
#pragma unroll 1
    for (int axis = 0; axis < 16; ++axis) {
#pragma unroll
      for (int band = 0; band < kBands; ++band) {
#pragma unroll
        for (int index = 0; index < kPerBand; ++index) {
          float& sum = at[band][index / 4][index % 4];
          sum = fmaf(value(left, left_slot(band, index), axis), value(right, right_slot(index), axis), sum);
        }
      }
    }
  }
};

// From Ampere on, this copy runs while the block works on something else.
__device__ __forceinline__ void start_copy(uint4* to_shared, const uint4* from) {
#if __CUDA_ARCH__ >= 800
  const auto address = static_cast<uint32_t>(__cvta_generic_to_shared(to_shared));
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
#else
  *to_shared = *from;
#endif
}

// Waits for this thread's copies. A barrier after it shows them to the others.
__device__ __forceinline__ void finish_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

inline bool fits_resident(size_t shared_bytes, int blocks = kResidentProducts) {
  // The driver keeps 1 kB for each block.
  return blocks * (shared_bytes + 1024) <= device_profile().shared_bytes_per_block + 1024;
}

// How the panels pass through shared memory: some steps at a time, on two sides that take turns. A left panel that fits
// one side stays there.
struct Staging {
  static constexpr int kMostSteps = 4;

  int steps;
  int steps_per_side;

  // `spare_bytes` is what the kernel needs besides.
  Staging(int width, size_t spare_bytes) : steps(width / 16), steps_per_side(smaller(steps, kMostSteps)) {
    if (!keeps_left() && !fits_resident(bytes() + spare_bytes)) steps_per_side = 2;
  }

  ZF_HD bool keeps_left() const { return steps <= steps_per_side; }
  ZF_HD int side_words() const { return steps_per_side * kStepWords; }
  ZF_HD size_t bytes() const {
    return side_words() * sizeof(uint4) * (keeps_left() ? 3 : 4) + 2 * kPanelSize * sizeof(float);
  }
};

// Scores one left panel with right panels, one after another. All threads call each member together.
class PanelProduct {
 public:
  static constexpr uint32_t kNoPanel = ~0U;

  // Starts to fetch the left panel and the first right one.
  __device__ PanelProduct(Staging staging, char* memory, const spatial::RoughPanels& left, uint32_t left_panel,
                          const spatial::RoughPanels& right, uint32_t right_panel)
      : staging_(staging), memory_(reinterpret_cast<uint4*>(memory)), left_(words_of(left, left_panel)), right_(right) {
    if (staging_.keeps_left() && right_panel != kNoPanel) copy_steps(left_side(0), left_, staging_.steps);
    fetch(right_panel, 0, 0);
  }

  // finish_copies() and a barrier come before this. It starts to fetch `next` meanwhile.
  __device__ __forceinline__ void score(const float* left_terms, uint32_t panel, uint32_t next, Scores& scores) {
    scores.start(left_terms, reinterpret_cast<const float*>(terms_side(side_)));
    for (int first = 0;;) {
      const int end = smaller(first + staging_.steps_per_side, staging_.steps);
      const bool is_last = end == staging_.steps;
      fetch(is_last ? next : panel, is_last ? 0 : end, side_ ^ 1);
      const uint4* left = left_side(side_);
      const uint4* right = right_side(side_);
#pragma unroll 1
      for (; first < end; ++first, left += kStepWords, right += kStepWords) scores.add_step(left, right);
      side_ ^= 1;
      if (is_last) return;
      finish_copies();
      __syncthreads();
    }
  }

 private:
  static constexpr int kTermWords = kPanelSize * sizeof(float) / sizeof(uint4);

  __device__ uint4* terms_side(int side) const { return memory_ + side * kTermWords; }
  __device__ uint4* right_side(int side) const { return terms_side(2) + side * staging_.side_words(); }
  __device__ uint4* left_side(int side) const { return right_side(staging_.keeps_left() ? 2 : 2 + side); }

  __device__ const uint4* words_of(const spatial::RoughPanels& panels, uint32_t panel) const {
    return static_cast<const uint4*>(panels.values) + size_t{panel} * staging_.steps * kStepWords;
  }

  __device__ static void copy_steps(uint4* to, const uint4* from, int steps) {
    to += threadIdx.x;
    from += threadIdx.x;
#pragma unroll
    for (int word = 0; word < Staging::kMostSteps * kStepWords; word += kPanelSize) {
      if (word / kStepWords < steps) start_copy(to + word, from + word);
    }
  }

  __device__ __forceinline__ void fetch(uint32_t panel, int first, int side) const {
    if (panel == kNoPanel) return;
    const int steps = smaller(staging_.steps_per_side, staging_.steps - first);
    copy_steps(right_side(side), words_of(right_, panel) + first * kStepWords, steps);
    if (!staging_.keeps_left()) copy_steps(left_side(side), left_ + first * kStepWords, steps);
    if (first > 0 || threadIdx.x >= kTermWords) return;
    const auto* terms = reinterpret_cast<const uint4*>(right_.terms + size_t{panel} * kPanelSize);
    start_copy(terms_side(side) + threadIdx.x, terms + threadIdx.x);
  }

  Staging staging_;
  uint4* memory_;
  const uint4* left_;
  const spatial::RoughPanels& right_;
  int side_ = 0;
};

}  // namespace zf::cuda
