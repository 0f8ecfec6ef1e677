// What follows from the leaves that rows reach: standard errors, the weights of the training rows, and proximities.
// A table has the forest's columns; a device's copy of it is kept under its key.
#pragma once

#include "forest/predict/jackknife.h"
#include "forest/predict/row_weights.h"
#include "forest/table.h"

namespace zf::api {

// `bags` are those that all the forest's trees grew from.
forest::JackknifeNoise jackknife(Context& context, const forest::StoredForest& stored, const forest::Bags& bags,
                                 const forest::Table& table, CacheKey table_key, const forest::JackknifeOutput& out);

// A table, and the key that a device keeps its copy under.
struct KeyedTable {
  forest::Table table;
  CacheKey key;
};

// See forest::weigh_rows().
void row_weights(Context& context, const forest::StoredForest& stored, const forest::Bags& bags,
                 const forest::Sources& sources, const KeyedTable& training, const KeyedTable& queries, bool out_of_bag,
                 const forest::SparseLines& out);

// Row by row, the k closest rows from 1, the closest first, and the share of the trees in which each has the same leaf.
// k must be from 1 to below the number of rows.
void proximities(Context& context, const forest::StoredForest& stored, const forest::Table& table, CacheKey table_key,
                 uint32_t k, Span<int32_t> closest, Span<double> shares);

}  // namespace zf::api
