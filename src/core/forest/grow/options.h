// What a fit is asked to do, and where its results go.
#pragma once

#include <functional>

#include "forest/targets/criterion.h"
#include "forest/targets/response.h"

namespace zf::forest {

inline constexpr int64_t kMaxRows = (int64_t{1} << 30) - 1;
inline constexpr int64_t kMaxColumns = int64_t{1} << 24;
inline constexpr int32_t kUnlimited = INT32_MAX;

// Rows of weight 0 are never drawn.
struct Sampling {
  uint64_t seed = 0;
  bool replace = true;
  double fraction = 1;             // in (0, 1]
  bool balance = false;            // each class draws `fraction` of the rarest class's rows
  bool by_weight = false;          // whether rows are drawn by their weights, or those only multiply their mass
  Span<const int32_t> clusters{};  // each row's, from 1 to at most the number of rows; or empty
};

struct GrowthOptions {
  Sampling sampling;
  int64_t first_tree = 0;  // a tree depends on its number, not on the trees grown with it
  int64_t trees = 0;
  int32_t mtry = 1;
  int32_t min_node_size = 1;
  int32_t min_leaf_size = 1;
  int32_t max_depth = kUnlimited;
  int32_t max_leaves = kUnlimited;
  Criterion criterion = Criterion::gini;
  // For Criterion::tabulated: f at evenly spaced shares from 0 to 1, interpolated between them.
  Span<const double> impurity;
};

// The rows whose leaves are noted during growth, from which error_curve() finds the error after each tree.
ZF_HD int64_t traced_rows(int64_t rows) { return rows < 2048 ? rows : 2048; }
ZF_HD int64_t traced_row(int64_t index, int64_t rows) { return index * rows / traced_rows(rows); }

// The caller's memory, which may be uninitialised. Matrices are column-major. The results for two
// ranges of trees merge exactly: add the sums, and append the forests and the traces.
struct FitOutput {
  // Called once, on the calling thread. The memory must be aligned to 8 bytes.
  std::function<uint8_t*(size_t bytes)> allocate_forest;
  Span<double> oob_votes;   // rows x vote_width(): totals of cast_votes()
  Span<int32_t> oob_trees;  // for each row, the trees that it is out of bag in
  Span<double> importance;  // for each column, the fall in impurity, summed over trees
  Span<int32_t> trace;      // traced_rows() x trees: the leaf reached, or -1 when in bag
};

}  // namespace zf::forest
