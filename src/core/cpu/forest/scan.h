// Scores the cuts of one column, given its rows in order or its histogram.
#pragma once

#include <vector>

#include "cpu/forest/histogram.h"

namespace zf::cpu {

// Rules out most cuts without a loop over the classes. With class sums L on the left and W in all, and masses m and
// M, Gini's terms add up to M^2 L.L - 2 M m L.W + m^2 W.W, and a row changes those products in one class only.
class GiniBound {
 public:
  explicit GiniBound(const Totals<int32_t>& totals) : mass_(totals.all.mass) {
    for (const double sum : totals.by_channel) whole_squares_ += sum * sum;
  }

  void add(int64_t mass, int64_t left_before, int64_t whole) {
    left_squares_ += mass * (2 * left_before + mass);
    products_ += mass * whole;
  }

  // The margins cover this formula's cancellation, and the score's rounding over kMaxClasses terms.
  bool may_beat(float score, double left_mass) const {
    const double positive = mass_ * mass_ * static_cast<double>(left_squares_) + left_mass * left_mass * whole_squares_;
    const double terms = positive * (1 + 1e-11) - 2 * mass_ * left_mass * static_cast<double>(products_);
    return terms * 1.001 >= score * (left_mass * (mass_ - left_mass));
  }

 private:
  double mass_;
  double whole_squares_ = 0;
  int64_t left_squares_ = 0;
  int64_t products_ = 0;
};

// Goes through a column's steps in order, which are its sorted rows or the bins of its Histogram, and scores the cut
// after each. Steps have tally(step), ends_run(step), add_channels(step, sums) and kStepsAreRows. Set `totals` for the
// node first.
template <class Sum>
class Scanner {
 public:
  explicit Scanner(const forest::Training& training) : training_(training) {}

  Totals<Sum> totals;
  forest::Room room{};  // of a relabelled node

  // Replaces `best` by any better cut of a column. The steps from `present` to `count` are its missing
  // values, and last_rank(step) is the highest rank that a step covers.
  template <class Steps, class LastRank>
  void improve(const Steps& steps, uint32_t present, uint32_t count, uint32_t column, LastRank last_rank,
               forest::Cut& best) {
    for (int side = 0; side < (present < count ? 2 : 1); ++side) {
      const Leader leader = sweep(steps, present, side == 0 ? present : count, best.score);
      if (!(leader.score > best.score)) continue;
      // Relabelled masses are no weights, so draws stand in for them.
      const Sum mass = training_.relabels() ? totals.all.draws : totals.all.mass;
      const bool left_is_heavier = leader.left_mass >= mass - leader.left_mass;
      best = {leader.score, column, last_rank(leader.step), present < count ? side == 1 : left_is_heavier};
    }
  }

  template <class LastRank>
  void improve(Histogram<Sum>& histogram, uint32_t column, LastRank last_rank_in_bin, forest::Cut& best) {
    const uint32_t count = histogram.collect_steps();
    improve(
        histogram, count - (histogram.has_missing() ? 1 : 0), count, column,
        [&](uint32_t step) { return last_rank_in_bin(histogram.bin(step)); }, best);
  }

 private:
  struct Leader {
    float score;
    uint32_t step;
    Sum left_mass;
  };

  // The left child starts with the steps from `present` to `ahead`, then takes the others in turn.
  template <class Steps>
  Leader sweep(const Steps& steps, uint32_t present, uint32_t ahead, float to_beat) {
    const forest::Scoring scoring = training_.scoring;
    const Tally<Sum> all = totals.all;
    const auto nothing = [](uint32_t /*step*/) {};
    if (training_.relabels()) return sweep_labels(steps, present, ahead, to_beat);
    if (totals.by_channel.empty() && sizeof(Sum) == 4 && scoring.uses_squares()) {
      // Two classes have the same imbalance, but for its sign.
      const float channels = training_.has_labels() ? 2 : 1;
      return sweep_with<true>(steps, present, ahead, to_beat, nothing, [&](const Tally<Sum>& left) {
        const forest::Part<Sum> mass{left.mass, all.mass};
        return forest::squares_score(channels * forest::squared_imbalance<Sum>({left.value, all.value}, mass), mass);
      });
    }
    if (totals.by_channel.empty()) {
      return sweep_with<false>(steps, present, ahead, to_beat, nothing, [&](const Tally<Sum>& left) {
        const forest::Part<Sum> mass{left.mass, all.mass};
        auto terms = scoring.term<Sum>({left.value, all.value}, mass);
        if (training_.has_labels()) terms += scoring.term<Sum>({left.mass - left.value, all.mass - all.value}, mass);
        return scoring.score(terms, mass);
      });
    }
    return sweep_channels(steps, present, ahead, to_beat);
  }

  template <class Steps>
  Leader sweep_labels(const Steps& steps, uint32_t present, uint32_t ahead, float to_beat) {
    const Tally<Sum> all = totals.all;
    const forest::Room needed = room;
    const size_t channels = totals.by_channel.size();
    left_by_channel_.assign(channels, 0);
    Sum* sums = left_by_channel_.data();
    const Sum* whole = totals.by_channel.data();
    const auto add_channels = [&](uint32_t step) {
      if (channels != 0) steps.add_channels(step, sums);
    };
    const auto counted = [](Sum left, Sum both) {
      return forest::Part<uint32_t>{static_cast<uint32_t>(left), static_cast<uint32_t>(both)};
    };
    return sweep_with<false, &Tally<Sum>::draws>(steps, present, ahead, to_beat, add_channels, [&](const auto& left) {
      if (!needed.holds_both(counted(left.draws, all.draws), counted(left.channel, all.channel))) {
        return forest::kNoScore;
      }
      auto terms = forest::pair_score<Sum>(left.value, {left.mass, all.mass});
      for (size_t mass = 2; mass < channels; mass += 2) {
        terms += forest::pair_score<Sum>(sums[mass + 1], {sums[mass], whole[mass]});
      }
      return static_cast<float>(terms);
    });
  }

  template <class Steps>
  Leader sweep_channels(const Steps& steps, uint32_t present, uint32_t ahead, float to_beat) {
    const forest::Scoring scoring = training_.scoring;
    const Sum whole_mass = totals.all.mass;
    const size_t channels = totals.by_channel.size();
    left_by_channel_.assign(channels, 0);
    Sum* sums = left_by_channel_.data();
    const Sum* whole = totals.by_channel.data();
    const auto add_channels = [&](uint32_t step) { steps.add_channels(step, sums); };
    const auto score_with = [&](const Tally<Sum>& left, auto term) {
      const forest::Part<Sum> mass{left.mass, whole_mass};
      forest::Real<Sum> terms = 0;
      for (size_t channel = 0; channel < channels; ++channel) terms += term({sums[channel], whole[channel]}, mass);
      return scoring.score(terms, mass);
    };
    using Part = forest::Part<Sum>;
    if (!scoring.uses_squares()) {
      return sweep_with<false>(steps, present, ahead, to_beat, add_channels, [&](const Tally<Sum>& left) {
        return score_with(left, [&](Part channel, Part mass) { return scoring.term(channel, mass); });
      });
    }
    const auto squares = [&](const Tally<Sum>& left) {
      return score_with(left, [](Part channel, Part mass) { return forest::squared_imbalance(channel, mass); });
    };
    if constexpr (Steps::kStepsAreRows) {
      if (training_.has_labels()) {
        GiniBound bound(totals);
        float best = to_beat;
        const auto add_row = [&](uint32_t step) {
          const Tally<Sum>& row = steps.tally(step);
          bound.add(row.mass, sums[row.channel], whole[row.channel]);
          sums[row.channel] += row.mass;
        };
        return sweep_with<false>(steps, present, ahead, to_beat, add_row, [&](const Tally<Sum>& left) {
          if (bound.may_beat(best, left.mass)) best = larger(best, squares(left));
          return best;
        });
      }
    }
    return sweep_with<false>(steps, present, ahead, to_beat, add_channels, squares);
  }

  // A cheap score is worked out at every step, which costs less than guessing wrong where runs of ties end.
  template <bool kCheap, Sum Tally<Sum>::* kMass = &Tally<Sum>::mass, class Steps, class AddChannels, class Score>
  Leader sweep_with(const Steps& steps, uint32_t present, uint32_t ahead, float to_beat, AddChannels add_channels,
                    Score score_of) const {
    Tally<Sum> left{};
    const auto take = [&](uint32_t step) {
      const Tally<Sum>& next = steps.tally(step);
      left.draws += next.draws;
      left.mass += next.mass;
      left.value += next.value;
      left.channel += next.channel;
      add_channels(step);
    };
    const auto draws = static_cast<uint32_t>(totals.all.draws);
    const auto allowed = [&](uint32_t step) {
      return training_.leaves_room(static_cast<uint32_t>(left.draws), draws) && steps.ends_run(step);
    };
    for (uint32_t step = present; step < ahead; ++step) take(step);
    Leader leader{to_beat, 0, 0};
    for (uint32_t step = 0; step < present; ++step) {
      take(step);
      if (!kCheap && !allowed(step)) continue;
      const float score = score_of(left);
      if (score > leader.score && (!kCheap || allowed(step))) leader = {score, step, left.*kMass};
    }
    return leader;
  }

  const forest::Training& training_;
  std::vector<Sum> left_by_channel_;
};

}  // namespace zf::cpu
