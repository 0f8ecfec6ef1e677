// A forest as a weighted mean of its training rows. Each tree spreads one unit over the mass in the leaf that a row
// reaches, and a row's weights are the trees' average. The host works them out, whichever device walked the trees.
#pragma once

#include <functional>

#include "base/context.h"
#include "forest/grow/bag.h"
#include "forest/model/stored.h"

namespace zf::forest {

// The user's table may have rows that were left out of training, or repeated. Its rows are called sources.
struct Sources {
  Span<const int32_t> of_row;  // for each training row, from 1
  size_t count;
};

// Fills a column-major matrix of sources by trees with their draws.
void count_source_draws(Context& context, const Bags& bags, const Sources& sources, Span<int32_t> draws);

// A sparse matrix with a line for each query, in the caller's memory.
struct SparseLines {
  Span<int32_t> starts;  // queries + 1 offsets into the others
  // Called once, on the calling thread, for so many sources from 0, which ascend in a line, and their weights.
  std::function<std::pair<int32_t*, double*>(size_t)> allocate;
};

// Leaves are column-major matrices of rows by trees. With `out_of_bag` the queries are the sources, and a tree counts
// once for each of a source's training rows that it did not draw, or just once if the source has none.
struct WeightQuery {
  Span<const uint32_t> training_leaves;
  Span<const uint32_t> query_leaves;
  bool out_of_bag;
};

// Fills `out`. Throws ResultSizeError if the weights are too many for a sparse matrix.
void weigh_rows(Context& context, const StoredForest& stored, const Bags& bags, const Sources& sources,
                const WeightQuery& query, const SparseLines& out);

}  // namespace zf::forest
