#include "forest/predict/reached.h"

#include <algorithm>

#include "base/parallel.h"
#include "forest/targets/leaf_values.h"

namespace zf::forest {
namespace {

// Calls visit(the leaves, tree, row) for every `step`th tree that a row has a leaf in.
template <class Visit>
void for_each_leaf(Context& context, const Descent& descent, uint32_t step, const Visit& visit) {
  constexpr size_t kBlockRows = 1024;
  descent.for_each_group([&](const Reached& reached) {
    parallel_for(context, reached.rows, kBlockRows, [&](size_t begin, size_t end, int /*worker*/) {
      for (uint32_t tree = 0; tree + step <= reached.trees(); tree += step) {
        for (size_t row = begin; row < end; ++row) {
          if (reached.leaf(tree, row) != Reached::kNoLeaf) visit(reached, tree, row);
        }
      }
    });
  });
}

}  // namespace

void mean_values(Context& context, const Descent& descent, double* means) {
  const size_t rows = descent.rows;
  const size_t cells = rows * descent.shape.outputs;
  std::fill_n(means, cells, 0);
  std::vector<uint32_t> voters(rows);
  for_each_leaf(context, descent, 1, [&](const Reached& reached, uint32_t tree, size_t row) {
    ++voters[row];
    for_each_value(reached.forest.tree(tree), reached.leaf(tree, row), descent.shape,
                   [&](uint32_t output, double value) { means[output * rows + row] += value; });
  });
  parallel_each(context, cells, [&](size_t cell) {
    means[cell] = voters[cell % rows] == 0 ? ValueLeaves::missing() : means[cell] / voters[cell % rows];
  });
}

void sum_twin_products(Context& context, const Descent& descent, const double* coefficients, double* sums) {
  const size_t rows = descent.rows;
  std::fill_n(sums, 3 * rows, 0);
  for_each_leaf(context, descent, 2, [&](const Reached& reached, uint32_t first, size_t row) {
    double product = 1;
    for (const uint32_t tree : {first, first + 1}) {
      double score = 0;
      for_each_value(reached.forest.tree(tree), reached.leaf(tree, row), descent.shape,
                     [&](uint32_t output, double value) { score += value * coefficients[output * rows + row]; });
      product *= score;
    }
    sums[row] += 1;
    sums[rows + row] += product;
    sums[2 * rows + row] += product * product;
  });
}

}  // namespace zf::forest
