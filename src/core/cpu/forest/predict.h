// The CPU backend's entry points for using a stored forest. Each throws if it meets damage. The headers in
// forest/predict define the results, and cuda/forest/predict.h is the GPU's side.
#pragma once

#include "base/context.h"
#include "forest/column_spread.h"
#include "forest/predict/jackknife.h"
#include "forest/predict/proximity.h"
#include "forest/predict/quantiles.h"
#include "forest/predict/reliance.h"

namespace zf::cpu {

void predict(Context& context, const forest::StoredForest& stored, const forest::Table& table,
             const forest::Predictions& out);

void predict_quantiles(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                       const forest::QuantileIndex& index, const forest::QuantileQuery& query);

// Each training row's quantiles by the trees that did not draw it, leaving the row or its cluster out of its leaves.
void out_of_bag_quantiles(Context& context, const forest::StoredForest& stored, const forest::Response& response,
                          const forest::Sampling& sampling, Span<const int32_t> order,
                          const forest::QuantileQuery& query);

std::vector<int64_t> permute_columns(Context& context, const forest::PermutationTask& task);
void measure_reliance(Context& context, const forest::RelianceTask& task);

// A forest::SquareProducts.
void square_products(Context& context, const forest::TreeLines& series, const forest::TreeLines& draws,
                     Span<uint64_t> sums);

void find_closest(Context& context, const forest::ProximityTask& task);

std::vector<forest::ColumnSpread> column_spreads(Context& context, const forest::Table& table);

}  // namespace zf::cpu
