// Regression: a row has one number, and a leaf holds their mean. See target.h for the members.
#pragma once

#include "forest/targets/criterion.h"
#include "forest/targets/leaves.h"
#include "forest/targets/order_score.h"

namespace zf::forest {

// (a - b) / 2^exponent. Halving first keeps the difference of any two finite numbers finite.
ZF_HD double scaled_difference(double a, double b, int exponent) {
  return (a / 2 - b / 2) * power_of_two(1 - exponent);
}

struct Mean {
  static constexpr Form kForm = Form::value;
  using Leaves = ValueLeaves;
  static constexpr Criterion kPlainCriterion = Criterion::mse;
  static constexpr bool kOwnKernels = true;

  static bool accepts(Criterion criterion) { return criterion == Criterion::mse || criterion == Criterion::poisson; }

  ZF_HD static double contribution(const Response& response, uint32_t row, uint32_t /*channel*/, uint32_t /*anchor*/) {
    return response.values[row];
  }

  ZF_HD static int32_t order_score(const Response& response, uint32_t row, const Ordering& ordering) {
    return ordering.standard_score(response.values[row], 0);
  }

  template <class Predicted>
  ZF_HD static double loss(const Response& response, size_t row, const Predicted& predicted, int exponent) {
    const double error = scaled_difference(predicted(0), response.values[row], exponent);
    return error * error;
  }
};

}  // namespace zf::forest
