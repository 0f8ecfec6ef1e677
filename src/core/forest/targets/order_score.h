// What the targets share in scoring rows for the order of a factor's levels, which grow/level_order.h makes.
#pragma once

#include "forest/random.h"
#include "forest/targets/response.h"

namespace zf::forest {

// A score is at most 8 of these in size.
inline constexpr int32_t kScoreUnit = 256;

// The tree that is ordering its levels.
struct Ordering {
  uint64_t seed;
  uint32_t tree;
  const Standardiser* standardisers;  // one for each numeric output

  // The tree's own random word for `index`.
  ZF_HD uint32_t chance(uint32_t index) const { return random_words(seed, tree, Stream::order_scores, index).a; }

  ZF_HD int32_t standard_score(double value, uint32_t output) const {
    const double deviations = (value - standardisers[output].mean) / standardisers[output].deviation;
    return static_cast<int32_t>(smaller(larger(deviations, -8.0), 8.0) * kScoreUnit);
  }
};

}  // namespace zf::forest
