// The lists of training rows behind quantiles: building, opening and reading them back.
#pragma once

#include "base/context.h"
#include "forest/options.h"
#include "forest/quantiles.h"

namespace zf::cpu {

// Turns `members` from the leaf of each row in each tree into the leaves' lists, and fills `ends`.
// `order` holds the rows, from 1, by ascending response.
void build_leaf_lists(Context& context, const forest::StoredForest& stored, Span<const int32_t> order,
                      Span<uint32_t> members, Span<uint32_t> ends);

// Throws if the lists do not fit the forest.
std::shared_ptr<forest::QuantileIndex> open_leaf_lists(Context& context, const forest::StoredForest& stored,
                                                       const forest::QuantileSource& source);

// Each training row's quantiles by the trees that did not draw it, leaving the row itself out of its leaves.
void out_of_bag_quantiles(Context& context, const forest::StoredForest& stored, const forest::Response& response,
                          const forest::Sampling& sampling, Span<const int32_t> order,
                          const forest::QuantileQuery& query);

}  // namespace zf::cpu
