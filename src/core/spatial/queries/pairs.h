// A request to count pairs by bins, and its answer. The pointers are to the caller's memory.
#pragma once

#include <vector>

#include "base/portable.h"

namespace zf::spatial {

struct PairRequest {
  std::vector<double> breaks;
  const double* weights = nullptr;        // By row of the points. Null stands for weights of 1.
  const double* query_weights = nullptr;  // Likewise, if the queries are other points.
};

struct PairTotals {
  std::vector<uint64_t> pairs;  // By bin.

  // Takes in the totals of other pairs in the same bins. Nothing is rounded.
  void add(const PairTotals& other) {
    pairs.resize(other.pairs.size());
    for (size_t bin = 0; bin < pairs.size(); ++bin) pairs[bin] += other.pairs[bin];
  }
};

}  // namespace zf::spatial
