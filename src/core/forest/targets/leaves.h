// What a leaf adds to a row's totals. Votes are integers, so any order of adding them gives the same
// bits, and totals over up to kMaxTrees trees are exact in doubles.
#pragma once

#include <cmath>

#include "base/portable.h"
#include "forest/arithmetic.h"
#include "forest/model/tree.h"

namespace zf::forest {

inline constexpr int64_t kMaxTrees = 1 << 22;

// A mean is cut into three digits of 30 bits, which resolves ordinary values beside huge ones.
inline constexpr int kMeanDigits = 3;
inline constexpr int kDigitBits = 30;

// The number of totals that a row has. `classes` is 0 for regression.
ZF_HD int vote_width(int classes) { return classes == 0 ? kMeanDigits : classes; }

// Calls add(total's index, int64_t vote). `exponent` is the largest in the forest's tree
// headers. False if the leaf is damaged.
template <class AnyTree, class Add>
ZF_HD bool cast_votes(const AnyTree& tree, uint32_t leaf, int classes, int exponent, const Add& add) {
  if (classes != 0) {
    return tree.for_each_share(leaf, classes,
                               [&](uint32_t label, uint32_t share) { add(static_cast<int>(label), int64_t{share}); });
  }
  double rest = tree.mean(leaf) * power_of_two(kDigitBits - exponent);
  if (!(fabs(rest) <= power_of_two(kDigitBits))) return false;
  for (int index = 0; index < kMeanDigits; ++index) {
    const auto digit = static_cast<int32_t>(rest);
    add(index, int64_t{digit});
    rest = (rest - digit) * power_of_two(kDigitBits);
  }
  return true;
}

// The average of `trees` means, from their three totals.
ZF_HD double mean_of_votes(double high, double middle, double low, double trees, int exponent) {
  const double digit = power_of_two(-kDigitBits);
  // Dividing first keeps the average of equal means exact.
  return (high / trees + (middle / trees + low / trees * digit) * digit) * power_of_two(exponent - kDigitBits);
}

}  // namespace zf::forest
