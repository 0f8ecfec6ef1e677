// How weights become draws.
//
// A leaf that is grown until it is pure cancels any weight that only multiplies its rows' mass. So a row is drawn at a
// rate in proportion to its weight, and only what the rate cannot express multiplies its mass.
//
// The constants here are part of the algorithm. Saved fits make their bags again from them, so a change needs a new
// rule beside this one.
#pragma once

#include <vector>

#include "base/span.h"

namespace zf::forest {

// Whether the weights that are above 0 differ.
bool are_uneven(Span<const double> weights);

// For each item, weight = `unit` * rate * excess.
struct Rates {
  std::vector<double> rates;   // the expected draws in a bootstrap sample; exactly 1 if all weights are equal
  std::vector<double> excess;  // 1, unless a limit has changed the rate
  double unit = 1;

  double total() const;

  // Multiplies the rates by one factor so that they add up to `wanted`, holding each to `most`.
  void scale_to(double wanted, double most);
};

// Weights must be finite and above 0. `labels` has each item's class from 0, or is empty.
Rates rates_of(Span<const double> weights, Span<const uint32_t> labels);

}  // namespace zf::forest
