// Scores the cuts of a column. A group of adjacent lanes shares its steps (rows in order, or bins), each
// lane a stretch of them. Whole warps call these together.
#pragma once

#include "cuda/forest/screen.cuh"
#include "cuda/forest/survey.cuh"

namespace zf::cuda {

// The best cut that a thread has seen.
struct Leader {
  forest::Cut cut;
  uint32_t precedence = 0;  // the lowest wins a tie

  __device__ static uint32_t precedence_of(uint32_t draw, int side) {
    return (2 * draw + side) * kWarpSize + lane_index();
  }

  // The block's best, in every thread.
  __device__ __forceinline__ forest::Cut elect() const {
    __shared__ uint32_t winner[4];
    const uint64_t own = uint64_t{forest::sort_key(cut.score)} << 32 | ~precedence;
    const uint64_t best = over_block(own, uint64_t{0}, [](uint64_t key) { return warp_highest(key); });
    if (best >> 32 == forest::sort_key(forest::kNoScore)) return {};
    if (own == best) *reinterpret_cast<forest::Cut*>(winner) = cut;
    __syncthreads();
    return *reinterpret_cast<const forest::Cut*>(winner);
  }
};

// Sums over some steps. With kChannels = 1 the draws are not kept, and the mass stands in for them.
template <class Sum, int kChannels>
struct Sums {
  Sum mass;
  uint32_t draws;
  Sum channels[kChannels];

  // Calls change(this sum, the other's) for each.
  template <class Change>
  __device__ __forceinline__ void pair_with(Sums& other, Change change) {
    change(mass, other.mass);
    if (kChannels > 1) change(draws, other.draws);
#pragma unroll
    for (int channel = 0; channel < kChannels; ++channel) change(channels[channel], other.channels[channel]);
  }

  // Becomes the sum over the group's lanes before this one, and returns that over all of them.
  __device__ __forceinline__ Sums accumulate(int lanes) {
    Sums through = *this;
    for (int step = 1; step < lanes; step *= 2) {
      const bool has_below = (lane_index() & (lanes - 1)) >= step;
      through.pair_with(through, [&](auto& sum, auto& /*same*/) {
        const auto below = __shfl_up_sync(kAllLanes, sum, step);
        sum += has_below ? below : 0;
      });
    }
    pair_with(through, [&](auto& own, auto& sum) {
      own = sum - own;
      sum = from_lane(sum, lane_index() | (lanes - 1));
    });
    return through;
  }
};

// The column that a group of lanes scans, and how they share the warp.
struct ColumnScan {
  uint32_t column;
  uint32_t draw;  // how many columns the node drew before it
  int lanes;
  uint32_t channels;
  uint32_t most_channels = channels;  // in any group of the warp
  int node_lanes = kWarpSize;         // the adjacent lanes that work on the same node
  forest::Room room{};                // of a relabelled node
};

// forest::squared_imbalance() for counts of draws in a node that is searched exactly, whose products fit 32 bits.
// They would not if its rows were drawn 22 times each, which a Bagger all but rules out.
__device__ __forceinline__ float squared_count_imbalance(forest::Part<int32_t> channel, forest::Part<int32_t> mass) {
  const auto imbalance = static_cast<float>(channel.left * mass.whole - channel.whole * mass.left);
  return imbalance * imbalance;
}

template <class Sum>
__device__ __forceinline__ forest::Real<Sum> squares_term(const forest::Training& training, forest::Part<Sum> channel,
                                                          forest::Part<Sum> mass) {
  if constexpr (sizeof(Sum) == 4) {
    if (training.counts_classes()) return squared_count_imbalance(channel, mass);
  }
  return forest::squared_imbalance(channel, mass);
}

template <class Sum>
__device__ __attribute__((noinline)) forest::Real<Sum> other_term(forest::Scoring scoring, forest::Part<Sum> channel,
                                                                  forest::Part<Sum> mass) {
  return scoring.term(channel, mass);
}

// Updates `leader` with this lane's cuts, and returns the node's mass.
//
// `steps` is the lane's stretch of the column. It has count() steps; add(step, first channel, sums) adds one to the
// sums; ends_run(step) says whether a cut may follow it, and last_rank(step) where. Missing values come last, and are
// told by may_have_missing() and is_missing(step). They are tried on the right (side 0), and then on the left.
//
// kChannels = 1 is the quick case: a criterion of squares, one channel or the first of two classes, and no need to
// count draws. Otherwise channels go by kChannels at a time, with the terms so far in local memory. A criterion that
// uses logarithms goes over the steps twice, as screen.cuh explains.
//
// With kRelabels, two channels are a pair of labels: the sums' mass is the pair's own, their first channel is its
// value, and their second counts the marked draws.
template <class Sum, int kChannels, int kMaxSteps, bool kRelabels = false, class Steps>
__device__ __forceinline__ Sum scan_column(const forest::Training& training, const Steps& steps, const ColumnScan& scan,
                                           Leader& leader) {
  using Tally = Sums<Sum, kChannels>;
  using Real = forest::Real<Sum>;
  constexpr bool kQuick = kChannels == 1;
  const int count = steps.count();
  const uint32_t channels = kQuick ? 1 : scan.most_channels;
  const forest::Scoring scoring = training.scoring;
  const bool screens = !kQuick && scoring.uses_logarithms();
  const Real twice = training.has_labels() ? 2 : 1;
  Real earlier_terms[kQuick ? 1 : kMaxSteps];
  earlier_terms[0] = 0;

  int present = count;
  bool has_missing = false;
  bool warp_has_missing = false;
  if (lanes_where(steps.may_have_missing()) != 0) {
    while (present > 0 && steps.is_missing(present - 1)) --present;
    const uint32_t lanes = lanes_where(present < count);
    warp_has_missing = lanes != 0;
    has_missing = (lanes >> (lane_index() & -scan.lanes) & low_bits(scan.lanes)) != 0;
  }

  Sum mass = 0;
  for (int side = 0; side < (warp_has_missing ? 2 : 1); ++side) {
    float best_score = leader.cut.score;
    int best_step = -1;
    Sum best_mass = 0;
    Contenders<kMaxSteps> contenders(channels);
#pragma unroll 1
    for (bool is_rough = screens; true; is_rough = false) {
      for (uint32_t first = 0; first < channels; first += kChannels) {
        Tally left{};
#pragma unroll 4
        for (int step = 0; step < count; ++step) steps.add(step, first, left);
        const Tally all = left.accumulate(scan.lanes);
        mass = kRelabels ? all.draws : all.mass;
        if (side == 1) {
          Tally missing{};
          for (int step = present; step < count; ++step) steps.add(step, first, missing);
          missing = missing.accumulate(scan.lanes);
          if (present == 0 || !has_missing) continue;
          left.pair_with(missing, [](auto& sum, auto& more) { sum += more; });
        }

        const bool last_channels = first + kChannels >= channels;
#pragma unroll 2
        for (int step = 0; step < present; ++step) {
          steps.add(step, first, left);
          const forest::Part<Sum> masses{left.mass, all.mass};
          const bool allowed = steps.ends_run(step) && (kQuick ? training.leaves_room(left.mass, all.mass)
                                                               : training.leaves_room(left.draws, all.draws));
          if (!allowed || (screens && !is_rough && !contenders.has(step))) continue;
          Real terms = kQuick || first == 0 ? 0 : earlier_terms[step];
          if constexpr (kRelabels) {
            const forest::Part<uint32_t> marks{static_cast<uint32_t>(left.channels[1]),
                                               static_cast<uint32_t>(all.channels[1])};
            if (!scan.room.holds_both({left.draws, all.draws}, marks)) continue;
            terms += forest::pair_score<Sum>(left.channels[0], masses);
          } else if (kQuick) {
            terms = twice * squares_term<Sum>(training, {left.channels[0], all.channels[0]}, masses);
          } else {
#pragma unroll
            for (int channel = 0; channel < kChannels; ++channel) {
              if (first + channel >= scan.channels) break;
              const forest::Part<Sum> part{left.channels[channel], all.channels[channel]};
              terms += scoring.uses_squares() ? squares_term(training, part, masses)
                       : is_rough             ? rough_term(scoring, part, masses)
                                              : other_term(scoring, part, masses);
            }
          }
          if (!last_channels) {
            earlier_terms[step] = terms;
            continue;
          }
          if (is_rough) {
            const Sum total = training.has_labels() ? all.mass : all.channels[0];
            contenders.add(step, static_cast<float>(terms), static_cast<float>(total));
            continue;
          }
          const float score = kRelabels ? static_cast<float>(terms)
                              : kQuick  ? forest::squares_score(terms, masses)
                                        : scoring.score(terms, masses);
          if (score > best_score) {
            best_score = score;
            best_step = step;
            best_mass = kRelabels ? left.draws : left.mass;
          }
        }
      }
      if (!is_rough || !contenders.compete(scan.node_lanes, leader.cut.score)) break;
    }
    if (best_step < 0) continue;
    const bool missing_left = has_missing ? side == 1 : best_mass >= mass - best_mass;
    leader = {{best_score, scan.column, steps.last_rank(best_step), missing_left},
              Leader::precedence_of(scan.draw, side)};
  }
  return mass;
}

}  // namespace zf::cuda
