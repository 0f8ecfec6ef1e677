// Right-censored times, with one or several causes. See target.h for the members, and labels.h for relabel().
//
// A cut is scored by the log-rank test with a Poisson variance (Sverdrup and others, arXiv 2510.03665). For
// each cause, a row's mass is the events that it is expected to have, which is the node's Nelson-Aalen hazard at its
// own time, and its value the events that it had. A node's entries stay in order of time, so that takes no sorting.
//
// A leaf lists its rows, and has one risk for each cause. predict/curves.h makes curves from the lists.
#pragma once

#include "forest/targets/labels.h"
#include "forest/targets/leaves.h"
#include "forest/targets/order_score.h"

namespace zf::forest {

struct Survival {
  static constexpr Form kForm = Form::relabelled;
  using Leaves = ValueLeaves;
  static constexpr Criterion kPlainCriterion = Criterion::mse;
  static constexpr bool kOwnKernels = false;

  // The histograms of one column must fit the least shared memory that a card has.
  static constexpr uint32_t kMostCauses = 8;

  // A hazard is at most 1 plus the logarithm of the masses' sum, which is below 2^63.
  static constexpr int kVoteExponent = 6;

  enum Input : uint32_t {
    kTime,
    kCause,   // from 1, or 0 if the time is censored
    kLater,   // the share of the times that risks are averaged over which are not before this one
    kHazard,  // of any cause at this time, among all rows
    kInputs,
  };

  static bool accepts(Criterion criterion) { return criterion == Criterion::mse; }
  static bool has_outputs(uint32_t outputs) { return outputs <= kMostCauses; }
  static double impurity(const Standardiser* /*inputs*/) { return 1; }
  ZF_HD static uint32_t pairs(const Response& response) { return response.outputs; }

  ZF_HD static uint32_t cause(const Response& response, uint32_t row) {
    return static_cast<uint32_t>(response.value(row, kCause));
  }

  // Events less those expected, of one cause that the tree picks at random. A scale is a cause's share of the events.
  ZF_HD static int32_t order_score(const Response& response, uint32_t row, const Ordering& ordering) {
    const uint32_t picked = high_product(ordering.chance(0), response.outputs);
    const double residual =
        (cause(response, row) == picked + 1 ? 1 : 0) - response.scales[picked] * response.value(row, kHazard);
    return static_cast<int32_t>(larger(4 * residual, -8.0) * kScoreUnit);
  }

  // Entry::label is a row's cause. Events are marked, but the Room asks for no marks, so a child need not have an
  // event.
  template <class Crew, class Node, class Sum>
  ZF_HD static Relabelling relabel(const Crew& crew, const Node& node, const Labels<Sum>& labels) {
    constexpr float kHazardUnit = sizeof(Sum) == 4 ? 0x1p25F : 0x1p50F;
    const uint32_t causes = node.response.outputs;
    const auto time = [&](auto entry) { return bit_cast<uint64_t>(node.response.value(entry.row, kTime)); };

    // At first a row's mass holds what its event adds to the hazard.
    uint32_t events = 0;
    const auto mass = [&](uint32_t /*place*/, auto entry) { return node.mass(entry); };
    crew.template along_runs<false>(time, mass, [&](uint32_t place, auto entry, Sum gone) {
      const float rise = static_cast<float>(node.mass(entry)) / static_cast<float>(node.whole_mass - gone);
      for (uint32_t pair = 0; pair < causes; ++pair) {
        labels.mass(place, pair) = entry.label == pair + 1 ? nearest_label<Sum>(rise * kHazardUnit) : 0;
      }
      labels.counts(place) = static_cast<Sum>(Counts::of(entry.count, entry.label != 0));
      events += entry.label != 0 ? entry.count : 0;
    });
    for (uint32_t pair = 0; pair < causes; ++pair) {
      const auto rise = [&](uint32_t place, auto /*entry*/) { return labels.mass(place, pair); };
      Sum own_rises = 0;
      crew.each([&](uint32_t place, auto entry) { own_rises += rise(place, entry); });
      const Sum last_hazard = crew.sum(own_rises);
      crew.template along_runs<true>(time, rise, [&](uint32_t place, auto entry, Sum later_rises) {
        const float units = node.units(entry);
        labels.mass(place, pair) =
            nearest_label<Sum>(static_cast<float>(last_hazard - later_rises) / kHazardUnit * units);
        labels.value(place, pair) = entry.label == pair + 1 ? nearest_label<Sum>(units) : 0;
      });
    }
    const Room room{least_child_draws(node.draws, node.min_leaf_size), 0, 0};
    events = crew.sum(events);
    return {events > 0 && room.fits_twice(node.draws, events), room, node.draws_per_unit()};
  }
};

}  // namespace zf::forest
