// Cuts a job into pieces of space. They are halved at medians, which makes them equal and their borders small.
#pragma once

#include "cpu/pieces/patch.h"
#include "spatial/engine.h"

namespace zf::cpu {

// One piece's box, which holds its points and its queries. No other piece reaches into its interior.
struct Region {
  std::vector<double> low;
  std::vector<double> high;

  operator spatial::BoxView() const { return {low.data(), high.data()}; }
};

struct Partition {
  size_t capacity = 0;         // No piece has more points, or more queries.
  std::vector<double> period;  // Scaled.
  spatial::Ruler ruler{};
  std::vector<Region> regions;
  std::vector<Patch> points;
  std::vector<Patch> queries;  // None if the points are their own queries.

  const std::vector<Patch>& asking() const { return queries.empty() ? points : queries; }
  spatial::Metric metric() const;

  // A patch, or a stretch of it, as an engine takes it. All lengths in such a job are squares.
  spatial::Points view(const Patch& patch, size_t begin, size_t end) const;
  spatial::Points view(const Patch& patch) const { return view(patch, 0, patch.size()); }
};

// Throws MemoryError if the capacity would take too many pieces.
Partition make_partition(Context& context, const spatial::Points& points, const spatial::Points* queries,
                         size_t capacity);

}  // namespace zf::cpu
