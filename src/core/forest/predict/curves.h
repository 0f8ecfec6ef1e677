// A survival forest's curves. Each is the mean, over the trees, of the curve of the cohort in a row's leaf.
//
// `response` is the one that the trees grew on, with the bags' masses for weights. A row without a leaf gets NA.
#pragma once

#include "forest/predict/reached.h"
#include "forest/targets/response.h"

namespace zf::forest {

enum class Curve : int32_t { survival, hazard, incidence };

// Fills an array of rows by `times`, which ascend, and for incidences by causes.
void mean_curves(Context& context, const Descent& descent, const Response& response, Curve curve,
                 Span<const double> times, double* curves);

// Each row's first time at which survival is a half or less, or NA if there is none.
void median_times(Context& context, const Descent& descent, const Response& response, double* medians);

}  // namespace zf::forest
