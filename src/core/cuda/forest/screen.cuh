// Entropy and the Poisson deviance take two logarithms and five divisions for each cut and channel, in doubles, which
// most cards are slow at. So all cuts are scored roughly first, in floats, and only those that could be the best are
// scored exactly. A cut is passed over only if another surely beats it, so the tree is the same.
#pragma once

#include <cmath>
#include <type_traits>

#include "cuda/warp.cuh"
#include "forest/targets/criterion.h"

namespace zf::cuda {

// The quick instructions. A quotient is off by 2 units in its last place, and a logarithm by 3, or by 2^-21.4 near 0.
#ifdef __CUDACC__
__device__ __forceinline__ float rough_quotient(float a, float b) { return __fdividef(a, b); }
__device__ __forceinline__ float rough_logarithm(float value) { return __logf(value); }
#else
inline float rough_quotient(float a, float b) { return a / b; }
inline float rough_logarithm(float value) { return std::log(value); }
#endif

__device__ __forceinline__ float rough_surprise(float sum, float expected) {
  return sum > 0 ? sum * rough_logarithm(rough_quotient(sum, expected)) : 0;
}

// As forest::Scoring::term().
template <class Sum>
__device__ __forceinline__ float rough_term(forest::Scoring scoring, forest::Part<Sum> channel,
                                            forest::Part<Sum> mass) {
  if (scoring.criterion == forest::Criterion::poisson && (channel.left <= 0 || channel.right() <= 0))
    return forest::kNoScore;
  const float mean = rough_quotient(static_cast<float>(channel.whole), static_cast<float>(mass.whole));
  return rough_surprise(static_cast<float>(channel.left), mean * static_cast<float>(mass.left)) +
         rough_surprise(static_cast<float>(channel.right()), mean * static_cast<float>(mass.right()));
}

// The steps of a lane whose cuts could be the best of their node.
//
// Let u = 2^-24, and T be the sum of the node's channels. Each ratio r under a logarithm is off by 13 u of itself, and
// the logarithm by 6 u more, or by 6 u of itself. Multiplying by the sum s and adding the two sides takes 3 u. So a
// score is off by at most 19 u T + 9 u times the sum of |s log r|. The negative ones among those add up to at most
// T / e, which makes that sum at most the score plus 0.74 T. No channel's term is negative, so adding n of them in
// floats, here and in the exact score, costs 2 n u of the score. In all that is under 26 u T + (10 + 2 n) u of the
// score, and the margin takes 32 u T + (16 + 2 n) u.
template <int kMaxSteps>
class Contenders {
 public:
  __device__ explicit Contenders(uint32_t channels) : share_(0x1p-24F * static_cast<float>(16 + 2 * channels)) {}

  __device__ bool has(int step) const { return (steps_ >> step & 1U) != 0; }

  // `total` is T.
  __device__ void add(int step, float rough_score, float total) {
    const float at_least = fmaf(rough_score, 1 - share_, -0x1p-19F * total);
    const float at_most = fmaf(rough_score, 1 + share_, 0x1p-19F * total);
    if (at_least > best_at_most_) steps_ = 0;
    if (at_most >= best_at_least_) steps_ |= StepSet{1} << step;
    best_at_least_ = fmaxf(best_at_least_, at_least);
    best_at_most_ = fmaxf(best_at_most_, at_most);
  }

  // Drops this lane's steps if another lane of its node has a better one, or an exact score that is better. False if
  // that leaves the warp with none. All lanes call this.
  __device__ bool compete(int node_lanes, float exact_score) {
    float to_beat = fmaxf(best_at_least_, exact_score);
    for (int step = 1; step < node_lanes; step *= 2)
      to_beat = fmaxf(to_beat, __shfl_xor_sync(kAllLanes, to_beat, step));
    if (best_at_most_ < to_beat) steps_ = 0;
    return lanes_where(steps_ != 0) != 0;
  }

 private:
  using StepSet = std::conditional_t<(kMaxSteps > 32), uint64_t, uint32_t>;

  float share_;
  StepSet steps_ = 0;
  float best_at_least_ = forest::kNoScore;
  float best_at_most_ = forest::kNoScore;
};

}  // namespace zf::cuda
