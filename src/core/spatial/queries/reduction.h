// The list of all Reducers, and the request to run some of them. Its pointers are to the caller's memory.
#pragma once

#include <variant>

#include "spatial/queries/count.h"
#include "spatial/queries/local.h"
#include "spatial/queries/outliers.h"
#include "spatial/queries/shape.h"

namespace zf::spatial {

using AnyReducer =
    std::variant<Count, WeightedCount, LocalFigures, LocalVote, Shape<3>, Shape<kMaxTreeAxes>, OutlierStep>;

// The k nearest are listed for a batch of queries at a time, of at most about so many pairs, and folded where they lie.
constexpr size_t kMostListedPairs = size_t{1} << 25;

// How far a search looks, as lengths: one radius for all queries, or one for each.
struct Radii {
  double common = kInfinity;
  const double* each = nullptr;  // By query, in place of `common`.

  double of(size_t query) const { return each != nullptr ? each[query] : common; }
};

// Runs some reducers over each query's neighbours: those within its radius, or its k nearest.
struct Reduction {
  std::vector<AnyReducer> reducers;
  Radii radii{};
  uint32_t k = 0;  // Unless 0, in place of the radii. Only a small group of `by` may have fewer points.

  // For one reducer on a piece of a larger job: the job's ruler, and room for the states in place of the results.
  const Ruler* ruler = nullptr;
  void* states = nullptr;

  // With `k`: reducers that each need the results of those before, for all points. They run in turn, on the same
  // lists if those fit.
  std::vector<AnyReducer> sequels{};
};

// The Reduction that writes each query's number of neighbours.
inline Reduction counting(Radii radii, int32_t* counts) { return {{Count{{{}, counts}}}, radii}; }

}  // namespace zf::spatial
