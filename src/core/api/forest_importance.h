// Permutation importance. The table has the forest's columns; a device's copy of it is kept under `table_key`.
#pragma once

#include "base/context.h"
#include "forest/predict/reliance.h"

namespace zf::api {

// Which columns are shuffled together, and how the rows count.
struct Shuffling {
  Span<const uint32_t> groups;  // as in forest::Borrower
  Span<const double> weights;   // what each row counts for, and its chance to be a donor; empty if all are equal
  Span<const int32_t> voters;   // for each training row, the trees that it is out of bag in; empty for other rows
  Span<const uint32_t> folds;   // each row's from 0, such that folds are independent; empty for no standard errors
};

// Both have a number for each column. A group's is at its first column, and is NA if no row counts.
struct Importance {
  std::vector<double> means;
  std::vector<double> errors;
};

// The mean rise in a tree's loss on its out-of-bag rows. The table is the training table.
Importance permutation_importance(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                                  CacheKey table_key, const forest::Response& response,
                                  const forest::Sampling& sampling, const Shuffling& shuffling);

// The mean rise in the forest's loss. With `shuffling.voters` the table is the training table, and a row is predicted
// out of bag. Otherwise only the seed of `sampling` is used.
Importance reliance(Context& context, const forest::StoredForest& stored, const forest::Table& table,
                    CacheKey table_key, const forest::Response& response, const forest::Sampling& sampling,
                    const Shuffling& shuffling, forest::Loss loss);

}  // namespace zf::api
