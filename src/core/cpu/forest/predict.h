// Using a stored forest on the CPU.
#pragma once

#include "base/context.h"
#include "forest/column_spread.h"
#include "forest/predict/permutation.h"
#include "forest/predict/prediction.h"
#include "forest/predict/quantiles.h"

namespace zf::cpu {

void predict(Context& context, const forest::StoredForest& stored, const forest::Table& table,
             const forest::Predictions& out);

void predict_quantiles(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                       const forest::QuantileIndex& index, const forest::QuantileQuery& query);

// Each training row's quantiles by the trees that did not draw it, leaving the row itself out of its leaves.
void out_of_bag_quantiles(Context& context, const forest::StoredForest& stored, const forest::Response& response,
                          const forest::Sampling& sampling, Span<const int32_t> order,
                          const forest::QuantileQuery& query);

forest::PermutationSums permute_columns(Context& context, const forest::PermutationTask& task);

std::vector<forest::ColumnSpread> column_spreads(Context& context, const forest::Table& table);

}  // namespace zf::cpu
