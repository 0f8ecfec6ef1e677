// Using stored forests. A table has the forest's columns; a device's copy of it is kept under `table_key`.
#pragma once

#include <functional>

#include "base/context.h"
#include "forest/column_spread.h"
#include "forest/grow/options.h"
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

// A series of changes to some columns of a table.
struct Sweep {
  Span<const uint32_t> columns;
  size_t points;
  // The cells of those columns at a point, which must last until the next call. Called on the context's own thread.
  std::function<Span<const forest::Column>(size_t)> cells_at;
};

// The responses or class shares at each point of the sweep: their means over the rows, or with `by_row` those of one
// row after another. In `out`, the outputs of a point lie together.
void partial_dependence(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                        const Sweep& sweep, bool by_row, double* out);

// Each column's mean and deviation, for any table.
std::vector<forest::ColumnSpread> column_spreads(Context& context, const forest::Table& table, CacheKey table_key);

}  // namespace zf::api
