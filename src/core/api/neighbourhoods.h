// Figures of each point's neighbourhood that take more than one Reducer, or more columns than one can hold.
#pragma once

#include "api/points.h"

namespace zf::api {

// The k nearest of `points` to each of them, itself first; or if `k` is 0, all within `radius`.
struct Neighbourhoods {
  const spatial::Points& points;
  uint32_t k;
  double radius;
};

// One of each for each of the caller's columns.
struct ShapeColumns {
  std::vector<double*> lengths;
  std::vector<double*> normal;
};

// Whether find_shapes() takes the job. `rows` are the points as the caller gave them, without the axes of any groups.
inline bool can_find_shapes(const Neighbourhoods& around, const spatial::Points& rows) {
  return (around.k > 0 ? rows : around.points).axes() <= spatial::kMaxTreeAxes;
}

void find_shapes(Context& context, const Neighbourhoods& around, const spatial::Points& rows,
                 const ShapeColumns& results);

// Shows each neighbourhood's rows, the point's own first, on any thread. They are listed a batch at a time. `check`
// first gets the size of the largest, and may throw.
void each_neighbourhood(Context& context, const Neighbourhoods& around, const std::function<void(size_t)>& check,
                        const std::function<void(Span<const uint32_t>)>& see);

// See spatial/queries/outliers.h.
struct OutlierColumns {
  double* factor;
  double* reach;
  double* piled;
};

void find_outliers(Context& context, const spatial::Points& points, uint32_t k, OutlierColumns results);

}  // namespace zf::api
