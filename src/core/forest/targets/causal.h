// The effect of a treatment on an outcome (Athey, Tibshirani and Wager 2019). See target.h for the members, and
// labels.h for relabel().
//
// Both come centred, and scaled to below 1 in size, and no weight is above 1. A node fits the slope of the outcome on
// the treatment, and a row's value exceeds its mass by its pull on that slope. Trees are honest: a leaf holds moments
// of rows that had no part in the splits, as grow/honest_leaves.h describes. The effect is the slope that the forest's
// moments give.
#pragma once

#include "forest/targets/labels.h"
#include "forest/targets/leaves.h"
#include "forest/targets/order_score.h"

namespace zf::forest {

struct Causal {
  static constexpr Form kForm = Form::relabelled;
  using Leaves = ValueLeaves;
  static constexpr Criterion kPlainCriterion = Criterion::mse;
  static constexpr bool kOwnKernels = false;
  static constexpr int kVoteExponent = 1;

  // The means of a row's weight, alone and times w, y, w w and w y, for a treatment w and an outcome y.
  static constexpr uint32_t kMoments = 5;

  enum Input : uint32_t {
    kTreatment,
    kOutcome,
    kPull,  // on the slope of all rows
    kInputs,
  };

  static bool accepts(Criterion criterion) { return criterion == Criterion::mse; }
  static bool has_outputs(uint32_t outputs) { return outputs == kMoments; }
  static double impurity(const Standardiser* inputs) { return inputs[kPull].deviation * inputs[kPull].deviation; }
  ZF_HD static uint32_t pairs(const Response& /*response*/) { return 1; }

  ZF_HD static int32_t order_score(const Response& response, uint32_t row, const Ordering& ordering) {
    return ordering.standard_score(response.value(row, kPull), kPull);
  }

  // Rows with more than the node's mean treatment are marked, so that each child keeps some of both arms.
  template <class Crew, class Node, class Sum>
  ZF_HD static Relabelling relabel(const Crew& crew, const Node& node, const Labels<Sum>& labels) {
    const auto read = [&](auto entry, Input input) {
      return static_cast<float>(node.response.value(entry.row, input));
    };
    Range treatments;
    Range outcomes;
    crew.each([&](uint32_t /*place*/, auto entry) {
      treatments.include(read(entry, kTreatment));
      outcomes.include(read(entry, kOutcome));
    });
    const Stretch to_w(crew, treatments);
    const Stretch to_y(crew, outcomes);

    Sum sums[4] = {};
    crew.each([&](uint32_t /*place*/, auto entry) {
      const float w = to_w(read(entry, kTreatment));
      const float y = to_y(read(entry, kOutcome));
      const float units = node.units(entry);
      sums[0] += static_cast<Sum>(units * w);
      sums[1] += static_cast<Sum>(units * y);
      sums[2] += static_cast<Sum>(units * w * w);
      sums[3] += static_cast<Sum>(units * w * y);
    });
    const auto mean = [&](Sum own) { return static_cast<float>(crew.sum(own)) / node.whole_units(); };
    const float mean_w = mean(sums[0]);
    const float mean_y = mean(sums[1]);
    const float variance = mean(sums[2]) - mean_w * mean_w;
    const float covariance = mean(sums[3]) - mean_w * mean_y;
    // A smaller variance might be no more than rounding.
    const bool has_slope = variance > 0x1p-20F;
    const float slope = has_slope ? covariance / variance : 0;

    // No pull is as large as this, so no value is negative.
    const float reach_w = 1 + fabsf(mean_w);
    const float span = 1.01F * reach_w * (1 + fabsf(mean_y) + fabsf(slope) * reach_w);
    uint32_t treated = 0;
    crew.each([&](uint32_t place, auto entry) {
      const float w = to_w(read(entry, kTreatment)) - mean_w;
      const float pull = w * ((to_y(read(entry, kOutcome)) - mean_y) - slope * w);
      const float units = node.units(entry);
      labels.counts(place) = static_cast<Sum>(Counts::of(entry.count, w > 0));
      labels.mass(place, 0) = nearest_label<Sum>(units);
      labels.value(place, 0) = nearest_label<Sum>(units * (1 + pull / span));
      treated += w > 0 ? entry.count : 0;
    });

    const Room room{least_child_draws(node.draws, node.min_leaf_size), node.min_leaf_size, node.min_leaf_size};
    treated = crew.sum(treated);
    // Deep splits mostly follow noise, and there are twice as many at each level. So each counts half as much.
    const double pull_unit = static_cast<double>(span) * to_w.half_width * to_y.half_width;
    return {has_slope && to_y.factor > 0 && room.fits_twice(node.draws, treated), room,
            node.draws_per_unit() * pull_unit * pull_unit * power_of_two(-static_cast<int>(node.depth))};
  }

 private:
  struct Range {
    float lowest = 1;
    float highest = -1;

    ZF_HD void include(float number) {
      lowest = smaller(lowest, number);
      highest = larger(highest, number);
    }
  };

  // Maps a node's range to that from -1 to 1, or to 0 if it has no width.
  struct Stretch {
    template <class Crew>
    ZF_HD Stretch(const Crew& crew, const Range& own) {
      const float lowest = -crew.highest(-own.lowest);
      const float highest = crew.highest(own.highest);
      middle = (lowest + highest) / 2;
      half_width = larger(highest - middle, middle - lowest);
      factor = half_width > 0x1p-100F ? 1 / half_width : 0;
    }

    ZF_HD float operator()(float number) const { return (number - middle) * factor; }

    float middle;
    float half_width;
    float factor;
  };
};

}  // namespace zf::forest
