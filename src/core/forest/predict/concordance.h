// Harrell's C: of the pairs of rows in which one is known to have its event first, the share in which that one has the
// higher risk. Equal risks count half, and a pair counts by the product of its weights.
#pragma once

#include "base/span.h"

namespace zf::forest {

// The rows come in order of time.
struct Outcomes {
  Span<const double> times;
  Span<const int32_t> events;  // 0 where the time is censored
  Span<const int32_t> risks;   // ranks, from 1 to at most the number of rows
  Span<const double> weights;
};

// NA if there is no such pair. The time grows as n log n.
double concordance(const Outcomes& outcomes);

}  // namespace zf::forest
