// SHAP values on the current Session's device.
#pragma once

#include "forest/shap/batch.h"

namespace zf::cuda {

// Whether a device has the planned tours of the forest with this key.
bool holds_tours(CacheKey key, int device);

void shap_values(const forest::shap::Outputs& outputs, const forest::Table& table,
                 const forest::shap::Results& results);

}  // namespace zf::cuda
