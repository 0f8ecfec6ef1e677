// Several numeric responses: a cut is scored by the squared errors of all of them, standardised, and a leaf holds the
// mean of each. See target.h for the members.
#pragma once

#include "forest/targets/mean.h"

namespace zf::forest {

struct Means {
  static constexpr Form kForm = Form::values;
  using Leaves = ValueLeaves;
  static constexpr Criterion kPlainCriterion = Criterion::mse;
  static constexpr bool kOwnKernels = false;

  static bool accepts(Criterion criterion) { return criterion == Criterion::mse; }

  // Measuring from the anchor changes no score. It brings the responses together around 0, so that the one scale which
  // a node has for all its channels is spent on how they vary within the node.
  ZF_HD static double contribution(const Response& response, uint32_t row, uint32_t channel, uint32_t anchor) {
    return (response.value(row, channel) - response.value(anchor, channel)) * response.scales[channel];
  }

  // Each tree goes by one of the responses, at random.
  ZF_HD static int32_t order_score(const Response& response, uint32_t row, const Ordering& ordering) {
    const uint32_t output = high_product(ordering.chance(0), response.outputs);
    return ordering.standard_score(response.value(row, output), output);
  }

  template <class Predicted>
  ZF_HD static double loss(const Response& response, size_t row, const Predicted& predicted, int exponent) {
    double squares = 0;
    for (uint32_t output = 0; output < response.outputs; ++output) {
      const double error =
          scaled_difference(predicted(output), response.value(row, output), exponent) * response.scales[output];
      squares += error * error;
    }
    return squares / response.outputs;
  }
};

}  // namespace zf::forest
