// What the targets of Form::relabelled share. Their rows have no number that holds for a whole tree. Each node works
// out labels for its own rows, and its cuts are scored on those.
//
// A row's labels are one or more pairs of a mass and a value, and a count of marked draws. Over the node, a pair's
// values add up to its masses. Its score is the fall in squared error that the cut would bring if value / mass were a
// response, and the scores of all pairs are added.
//
// A target's relabel(crew, node, labels) is written once, for whatever threads share the node. They are its crew:
//
//   each(visit)             calls visit(place, entry) once for each of the node's entries
//   sum(x), highest(x)      combine one value from each thread, and give the result to all
//   along_runs<kBackward>(key, amount, visit)
//                           calls visit(place, entry, sum) once for each entry. Adjacent entries with the same
//                           key(entry) are a run, and the sum is that of amount(place, entry) over the runs before
//                           the entry's own, or with kBackward over those after it.
//
// All threads of a crew must make the same calls. Sums are of integers, so it does not matter who adds what.
#pragma once

#include "forest/targets/criterion.h"

namespace zf::forest {

// A row's draws and marked draws in one word. A target marks the rows of a kind that each child needs some of, as the
// causal one marks the treated.
struct Counts {
  static constexpr int kMarkShift = 16;

  ZF_HD static uint32_t of(uint32_t draws, bool marked) { return marked ? draws << kMarkShift | draws : draws; }
  ZF_HD static uint32_t draws(uint32_t counts) { return counts & low_bits(kMarkShift); }
  ZF_HD static uint32_t marks(uint32_t counts) { return counts >> kMarkShift; }
};

// The labels of a node's rows, by their places in the node. None is negative.
template <class Sum>
struct Labels {
  Sum* all_counts;
  Sum* pairs;
  size_t place_stride;
  size_t channel_stride;

  // Channel 2 k is the mass of pair k, and the next its value.
  ZF_HD Sum& at(uint32_t place, uint32_t channel) const {
    return pairs[place * place_stride + channel * channel_stride];
  }
  ZF_HD Sum& mass(uint32_t place, uint32_t pair) const { return at(place, 2 * pair); }
  ZF_HD Sum& value(uint32_t place, uint32_t pair) const { return at(place, 2 * pair + 1); }
  ZF_HD Sum& counts(uint32_t place) const { return all_counts[place]; }

  // The counts and then each channel, `places` apart.
  ZF_HD static Labels in_planes(Sum* planes, size_t places) { return {planes, planes + places, 1, places}; }
};

// The fewest draws that a child may have: in all, marked, and not marked.
struct Room {
  uint32_t draws;
  uint32_t marked;
  uint32_t unmarked;

  ZF_HD bool holds(uint32_t all, uint32_t marks) const {
    return all >= draws && marks >= marked && all - marks >= unmarked;
  }
  ZF_HD bool holds_both(Part<uint32_t> all, Part<uint32_t> marks) const {
    return holds(all.left, marks.left) && holds(all.right(), marks.right());
  }
  ZF_HD bool fits_twice(uint32_t all, uint32_t marks) const {
    return all / 2 >= draws && marks / 2 >= marked && (all - marks) / 2 >= unmarked;
  }
};

// What relabel() says of its node.
struct Relabelling {
  bool may_split;
  Room room;
  double gain_unit;  // what a score of 1 adds to a column's importance
};

// Cuts near the end of a column have the noisiest scores, so a child needs this share of its node's draws.
ZF_HD uint32_t least_child_draws(uint32_t draws, uint32_t min_leaf_size) {
  constexpr uint32_t kParts = 20;
  return larger(draws / kParts, min_leaf_size);
}

// A label from a number that is not negative. Rounding down would leave the sums of a pair apart.
template <class Sum>
ZF_HD Sum nearest_label(float number) {
  return static_cast<Sum>(number + 0.5F);  // NOLINT(bugprone-incorrect-roundings): lroundf() is a call.
}

// One pair's part in the score of a cut, from its sums over the left child.
template <class Sum>
ZF_HD Real<Sum> pair_score(Sum left_value, Part<Sum> mass) {
  const auto real = [](Sum sum) { return static_cast<Real<Sum>>(sum); };
  const Real<Sum> excess = real(left_value - mass.left);
  const Real<Sum> masses = real(mass.left) * real(mass.right());
  return masses > 0 ? excess * excess * real(mass.whole) / masses : 0;
}

}  // namespace zf::forest
