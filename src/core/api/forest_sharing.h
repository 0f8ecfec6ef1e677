// Growing one forest on several devices at once.
#pragma once

#include "api/forest_fit.h"

namespace zf::api {

// One device's part. Its context names the device, and it must fill its sums.
using SharedWork = std::function<void(Context& context, forest::TreeSupply& trees, const forest::FitSums& sums)>;

// Runs `work` for each device at once, and adds up their sums.
void share_trees(Context& context, const forest::Plan& plan, CacheKey table_key, const Sharing& sharing,
                 const forest::FitSums& sums, const SharedWork& work);

}  // namespace zf::api
