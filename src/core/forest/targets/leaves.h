// The two things that a leaf can hold, and how the leaves that a row reaches add up to its prediction.
//
// A leaf casts votes, which are added to the row's totals. Votes are integers, so any order of adding them gives the
// same bits, and totals over up to kMaxTrees trees are exact in doubles. Each kind of leaf has
//
//   Cell                   the type of a prediction
//   predictions(outputs)   how many of them a row has
//   totals(outputs)        how many totals
//   cast_votes()           calls add(total's index, int64_t vote), and is false if the leaf is damaged
//   of_leaf()              one prediction of a single leaf, NaN if it is damaged
//   of_votes()             one prediction from total(index) over some trees
#pragma once

#include <cmath>

#include "forest/arithmetic.h"
#include "forest/model/tree.h"
#include "forest/table.h"

namespace zf::forest {

inline constexpr int64_t kMaxTrees = 1 << 22;

// The shares of the classes. The prediction is the likeliest class from 1, with ties going to the first.
struct ShareLeaves {
  using Cell = int32_t;

  ZF_HD static uint32_t predictions(uint32_t /*outputs*/) { return 1; }
  ZF_HD static uint32_t totals(uint32_t outputs) { return outputs; }
  ZF_HD static Cell missing() { return kMissingInteger; }

  template <class AnyTree, class Add>
  ZF_HD static bool cast_votes(const AnyTree& tree, uint32_t leaf, const Shape& shape, const Add& add) {
    return tree.for_each_share(leaf, shape.outputs,
                               [&](uint32_t label, uint32_t share) { add(label, int64_t{share}); });
  }

  template <class AnyTree>
  ZF_HD static double of_leaf(const AnyTree& tree, uint32_t leaf, const Shape& shape, uint32_t /*index*/) {
    uint32_t best = 0;
    uint32_t most = 0;
    const bool sound = tree.for_each_share(leaf, shape.outputs, [&](uint32_t label, uint32_t share) {
      if (share > most) best = label;
      most = larger(most, share);
    });
    return sound ? best + 1.0 : double{kMissing};
  }

  template <class Total>
  ZF_HD static Cell of_votes(const Total& total, uint32_t /*voters*/, const Shape& shape, uint32_t /*index*/) {
    uint32_t best = 0;
    double most = 0;
    for (uint32_t label = 0; label < shape.outputs; ++label) {
      const double votes = total(label);
      if (votes > most) best = label;
      most = larger(most, votes);
    }
    return static_cast<Cell>(best + 1);
  }
};

// One number for each output. The prediction is their average over the trees.
struct ValueLeaves {
  using Cell = double;

  // A number is cut into three digits of 30 bits, which resolves ordinary values beside huge ones.
  static constexpr uint32_t kDigits = 3;
  static constexpr int kDigitBits = 30;

  ZF_HD static uint32_t predictions(uint32_t outputs) { return outputs; }
  ZF_HD static uint32_t totals(uint32_t outputs) { return kDigits * outputs; }
  ZF_HD static Cell missing() { return bit_cast<double>(uint64_t{kMissingRealBits}); }

  template <class AnyTree, class Add>
  ZF_HD static bool cast_votes(const AnyTree& tree, uint32_t leaf, const Shape& shape, const Add& add) {
    for (uint32_t output = 0; output < shape.outputs; ++output) {
      double rest = of_leaf(tree, leaf, shape, output) * power_of_two(kDigitBits - shape.exponent);
      if (!(fabs(rest) <= power_of_two(kDigitBits))) return false;
      for (uint32_t place = 0; place < kDigits; ++place) {
        const auto digit = static_cast<int32_t>(rest);
        add(kDigits * output + place, int64_t{digit});
        rest = (rest - digit) * power_of_two(kDigitBits);
      }
    }
    return true;
  }

  template <class AnyTree>
  ZF_HD static double of_leaf(const AnyTree& tree, uint32_t leaf, const Shape& shape, uint32_t output) {
    return tree.value(size_t{leaf} * shape.outputs + output);
  }

  template <class Total>
  ZF_HD static Cell of_votes(const Total& total, uint32_t voters, const Shape& shape, uint32_t output) {
    // Dividing first keeps the average of equal numbers exact.
    const auto average = [&](uint32_t place) { return total(kDigits * output + place) / voters; };
    const double digit = power_of_two(-kDigitBits);
    return (average(0) + (average(1) + average(2) * digit) * digit) * power_of_two(shape.exponent - kDigitBits);
  }
};

}  // namespace zf::forest
