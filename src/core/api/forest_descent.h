// Finds the leaves that rows reach on the best device, for the figures of forest/predict/reached.h.
#pragma once

#include "api/forest_leaves.h"
#include "forest/predict/reached.h"

namespace zf::api {

// With `bags`, the rows are the training rows, and each has leaves only in the trees that it is out of bag in.
// Everything must outlast the result.
forest::Descent descend(Context& context, const forest::StoredForest& stored, const KeyedTable& rows,
                        const forest::Bags* bags);

}  // namespace zf::api
