// The entry point of pair_counts(). It checks a request, fills in the rest of it, and runs it on a device.
#pragma once

#include "base/context.h"
#include "spatial/engine.h"
#include "spatial/queries/pairs.h"

namespace zf::api {

spatial::PairTotals count_pairs(Context& context, const spatial::Subjects& subjects,
                                const spatial::PairRequest& request);

// The same for every periodic image. No pair in a bin is longer than `reach` in the directions that repeat.
spatial::PairTotals count_pairs_of_images(Context& context, const spatial::Subjects& subjects,
                                          const spatial::PairRequest& request, double reach);

}  // namespace zf::api
