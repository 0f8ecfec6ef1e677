// Using stored forests. A table has the forest's columns; a device's copy of it is kept under `table_key`.
#pragma once

#include "base/context.h"
#include "forest/column_spread.h"
#include "forest/grow/options.h"
#include "forest/model/node_table.h"
#include "forest/predict/prediction.h"
#include "forest/predict/quantiles.h"

namespace zf::api {

void predict_forest(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                    CacheKey table_key, const forest::Predictions& out);

void predict_quantiles(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                       CacheKey table_key, const forest::QuantileQuery& query);

// Each training row's quantiles by the trees that did not draw it, leaving the row or its cluster out of its leaves.
void out_of_bag_quantiles(Context& context, const forest::StoredForest& stored, const forest::Response& response,
                          const forest::Sampling& sampling, Span<const int32_t> order,
                          const forest::QuantileQuery& query);

// For each value of `grid`, the mean response or class shares with `column` set to it in every row.
std::vector<double> partial_dependence(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                                       size_t column, Span<const double> grid);

std::vector<forest::ColumnSpread> column_spreads(Context& context, const forest::Table& table, CacheKey table_key);

}  // namespace zf::api
