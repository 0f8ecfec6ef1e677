// Using stored forests. A table has the forest's columns; a device's copy of it is kept under `table_key`.
#pragma once

#include "base/context.h"
#include "forest/moments.h"
#include "forest/node_table.h"
#include "forest/options.h"
#include "forest/prediction.h"
#include "forest/quantiles.h"

namespace zf::api {

void predict_forest(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                    CacheKey table_key, const forest::Predictions& out);

void predict_quantiles(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                       CacheKey table_key, const forest::QuantileQuery& query);

// For each value of `grid`, the mean response or class shares with `column` set to it in every row.
std::vector<double> partial_dependence(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                                       size_t column, Span<const double> grid);

// For each column, the mean rise in a tree's out-of-bag loss when it is shuffled. The table is the training table.
std::vector<double> permutation_importance(Context& context, const forest::StoredForest& stored,
                                           const forest::Table& table, CacheKey table_key,
                                           const forest::Response& response, const forest::Sampling& sampling);

std::vector<forest::Moments> column_moments(Context& context, const forest::Table& table, CacheKey table_key);

}  // namespace zf::api
