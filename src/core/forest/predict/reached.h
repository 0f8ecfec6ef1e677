// Figures that the host adds up from the leaves that rows reach, wherever those were found. Each row takes the trees in
// order, so its sums do not depend on the device, the threads or the grouping of the trees.
#pragma once

#include <functional>

#include "base/context.h"
#include "forest/model/stored.h"

namespace zf::forest {

// The leaves of all rows in some adjacent trees, which start at an even number.
struct Reached {
  // The leaf of a row in a tree that has no say about it, because it drew the row.
  static constexpr uint32_t kNoLeaf = UINT32_MAX;

  FullView forest;  // of these trees alone
  size_t rows;
  const uint32_t* leaves;

  uint32_t trees() const { return forest.shape.trees; }
  uint32_t leaf(uint32_t tree, size_t row) const { return leaves[tree * rows + row]; }
};

// A forest and the rows that go down it.
struct Descent {
  Shape shape;
  size_t rows;
  std::function<void(const std::function<void(const Reached&)>&)> for_each_group;
};

// Fills a matrix of rows by outputs with the mean values of their leaves, or NA for a row without a leaf.
void mean_values(Context& context, const Descent& descent, double* means);

// For the variance of a causal forest's effects. A tree gives a row a score: the values of its leaf, times the row's
// line of the matrix `coefficients`. Two trees that share a sample give the product of their scores. Fills a matrix
// whose three columns are each row's number of products, their sum and the sum of their squares.
void sum_twin_products(Context& context, const Descent& descent, const double* coefficients, double* sums);

}  // namespace zf::forest
