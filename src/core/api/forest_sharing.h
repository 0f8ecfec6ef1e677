// Growing one forest on several devices at once.
#pragma once

#include "api/forest_fit.h"
#include "forest/grow/harvest.h"

namespace zf::api {

void grow_shared(Context& context, const forest::Plan& plan, CacheKey table_key, const Sharing& sharing,
                 forest::Harvest& harvest, const forest::FitSums& sums);

}  // namespace zf::api
