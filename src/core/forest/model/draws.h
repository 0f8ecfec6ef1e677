// Adds the draws of each leaf to trees that were stored without them, as those of format 1 were.
#pragma once

#include <vector>

#include "base/context.h"
#include "forest/grow/bag.h"
#include "forest/model/stored.h"

namespace zf::forest {

// The bytes that growing the forest again would give. `table` and `bags` must be those that all its trees grew from.
std::vector<uint8_t> recover_draws(Context& context, const StoredForest& stored, const Table& table, const Bags& bags);

}  // namespace zf::forest
