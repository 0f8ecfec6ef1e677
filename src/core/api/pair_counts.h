// The entry point for counts of pairs.
#pragma once

#include "base/context.h"
#include "spatial/engine.h"
#include "spatial/queries/pairs.h"

namespace zf::api {

spatial::PairTotals count_pairs(Context& context, const spatial::Subjects& subjects,
                                const spatial::PairRequest& request);

}  // namespace zf::api
