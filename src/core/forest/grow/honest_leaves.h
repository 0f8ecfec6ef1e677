// What the leaves of a causal tree hold: moments of the rows that its bag withholds from growth.
//
// While those rows arrive, a leaf's values are integers, so that the order of arrival cannot matter. A leaf that gets
// no row keeps moments of 0, and so has no say in a prediction.
#pragma once

#include "forest/grow/growth.h"

namespace zf::forest {

// No moment of a row is above 1, so sums over all rows stay below 2^62 of these units.
ZF_HD int moment_bits(const Training& training) { return 62 - bit_width(training.table.rows); }

// Calls add(moment, int64_t amount) for each of a row's moments.
template <class Add>
ZF_HD void add_moments(const Training& training, uint32_t row, const Add& add) {
  const Response& response = training.response;
  const double weight = (training.is_weighted() ? response.weights[row] : 1) * power_of_two(moment_bits(training));
  const double w = response.value(row, Causal::kTreatment);
  const double y = response.value(row, Causal::kOutcome);
  const double moments[Causal::kMoments] = {1, w, y, w * w, w * y};
  for (uint32_t index = 0; index < Causal::kMoments; ++index) add(index, static_cast<int64_t>(weight * moments[index]));
}

// What the leaf stores, once all its `rows` have arrived.
ZF_HD double mean_moment(const Training& training, int64_t sum, uint32_t rows) {
  return rows == 0 ? 0 : static_cast<double>(sum) / rows * power_of_two(-moment_bits(training));
}

}  // namespace zf::forest
