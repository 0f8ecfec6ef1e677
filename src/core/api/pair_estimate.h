// Tells from samples whether a list of the pairs within a radius would be far too long. Counting them all can take
// minutes, which is too long to wait for a refusal.
#pragma once

#include "base/context.h"
#include "spatial/engine.h"

namespace zf::api {

// A cautious estimate of the pairs within the radius, if samples leave no doubt that they exceed `most`. Otherwise 0.
double pairs_if_over(Context& context, const spatial::Subjects& subjects, spatial::Radii radii, double most);

}  // namespace zf::api
