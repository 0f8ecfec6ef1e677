// The CUDA backend's entry points for using a stored forest, on the current Session's device. Each throws if it meets
// damage. The headers in forest/predict define the results, and cpu/forest/predict.h is the CPU's side.
#pragma once

#include "base/context.h"
#include "forest/column_spread.h"
#include "forest/predict/jackknife.h"
#include "forest/predict/proximity.h"
#include "forest/predict/quantiles.h"
#include "forest/predict/reliance.h"

namespace zf::cuda {

// Whether a device has a forest, or a table's rows, in its cache under this key.
bool holds_forest(CacheKey key, int device);
bool holds_rows(CacheKey key, int device);

void predict(const forest::StoredForest& stored, const forest::Table& table, CacheKey table_key,
             const forest::Predictions& out);

void predict_quantiles(const forest::StoredForest& stored, const forest::Table& table, CacheKey table_key,
                       const forest::QuantileIndex& index, const forest::QuantileQuery& query);

std::vector<int64_t> permute_columns(const forest::PermutationTask& task);
void measure_reliance(const forest::RelianceTask& task);

// A forest::SquareProducts.
void square_products(const forest::TreeLines& series, const forest::TreeLines& draws, Span<uint64_t> sums);

void find_closest(const forest::ProximityTask& task);

std::vector<forest::ColumnSpread> column_spreads(const forest::Table& table, CacheKey table_key);

}  // namespace zf::cuda
