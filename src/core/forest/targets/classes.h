// Classification: a row has one of several classes, and a leaf holds their shares. See target.h for the members.
#pragma once

#include "forest/targets/criterion.h"
#include "forest/targets/leaves.h"
#include "forest/targets/order_score.h"

namespace zf::forest {

struct Classes {
  static constexpr Form kForm = Form::label;
  using Leaves = ShareLeaves;
  static constexpr Criterion kPlainCriterion = Criterion::gini;
  static constexpr bool kOwnKernels = true;

  static bool accepts(Criterion criterion) { return criterion != Criterion::mse && criterion != Criterion::poisson; }

  // More than two classes have no order, so each tree gives them scores at random.
  ZF_HD static int32_t order_score(const Response& response, uint32_t row, const Ordering& ordering) {
    const uint32_t label = response.label(row);
    return static_cast<int32_t>(response.outputs == 2 ? label * kScoreUnit : ordering.chance(label) % kScoreUnit);
  }

  template <class Predicted>
  ZF_HD static double loss(const Response& response, size_t row, const Predicted& predicted, int /*exponent*/) {
    return predicted(0) == response.labels[row] ? 0 : 1;
  }
};

}  // namespace zf::forest
