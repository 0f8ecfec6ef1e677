// Out-of-bag permutation importance (Breiman 2001).
//
// Each tree predicts its out-of-bag rows as they are, and again with one column shuffled among them.
// Only the columns on a row's own path can change its leaf, and only from their first split on, so a
// row costs about ten short walks however wide the table is.
#pragma once

#include "forest/grow/options.h"
#include "forest/predict/prediction.h"
#include "forest/random.h"

namespace zf::forest {

// One tree's out-of-bag rows, ascending, each stored as `base` plus the row.
struct OutOfBag {
  const uint32_t* rows;
  uint32_t count;
  uint32_t base;
};

// In host or device memory. Losses are integers, in units that cannot overflow their sums.
struct Permuter {
  FullView forest;
  const Column* columns;
  Response response;
  uint64_t seed;
  int error_exponent;  // every error is below 2^error_exponent in size; 0 for classes
  int loss_bits;

  // At most 1, or NaN if the leaf is damaged.
  ZF_HD double loss(const Tree& tree, uint32_t leaf, uint32_t row) const {
    if (leaf == kDamaged) return kMissing;
    bool sound = true;
    const double found = with_target(response.target, [&](auto target) {
      const auto predicted = [&](uint32_t index) {
        const double prediction = decltype(target)::Leaves::of_leaf(tree, leaf, forest.shape, index);
        sound = sound && fabs(prediction) < kInfinity;
        return prediction;
      };
      return target.loss(response, row, predicted, error_exponent);
    });
    return sound ? smaller(found, 1.0) : double{kMissing};
  }

  // The mean rise in the target's loss, from the sum over `predictions`.
  double mean_rise(int64_t sum, double predictions) const {
    const double mean = static_cast<double>(sum) / predictions;
    return std::ldexp(mean, 2 * error_exponent - loss_bits);
  }

  // Calls add(column, rise in loss) for the tree's out-of-bag row number `index`. False if the tree is damaged.
  template <class Add>
  ZF_HD bool score_row(uint32_t tree_index, const OutOfBag& bag, uint32_t index, const Add& add) const {
    const Tree tree = forest.tree(tree_index);
    const uint32_t width = forest.shape.columns;
    const uint32_t row = bag.rows[index] - bag.base;
    const auto own_value = [&](uint32_t column) { return columns[column].value(row); };
    const double own_loss = loss(tree, tree.find_leaf(width, own_value), row);
    if (!(own_loss <= 1)) return false;

    uint64_t seen = 0;  // of each column met so far, its number modulo 64
    for (Node node = tree.root(); !node.is_leaf(); tree.step(node, width, own_value)) {
      const uint32_t shuffled = tree.split(node.split).column();
      const uint64_t bit = uint64_t{1} << shuffled % 64;
      if ((seen & bit) != 0 && (width <= 64 || met_before(tree, node, shuffled, own_value))) continue;
      seen |= bit;
      const Shuffle order(bag.count, random_words(seed, tree_index, Stream::permutation, shuffled));
      const double borrowed = columns[shuffled].value(bag.rows[order(index)] - bag.base);
      const double own = own_value(shuffled);
      if (borrowed == own) continue;
      const uint32_t leaf = descend(tree, node, width,
                                    [&](uint32_t column) { return column == shuffled ? borrowed : own_value(column); });
      const double rise = loss(tree, leaf, row) - own_loss;
      if (!(rise <= 1)) return false;
      if (rise != 0) add(shuffled, static_cast<int64_t>(rint(rise * power_of_two(loss_bits))));
    }
    return true;
  }

  // Whether the row's path splits on `column` above `below`.
  template <class ValueOf>
  ZF_HD bool met_before(const Tree& tree, const Node& below, uint32_t column, const ValueOf& value_of) const {
    for (Node node = tree.root(); node.split != below.split; tree.step(node, forest.shape.columns, value_of)) {
      if (tree.split(node.split).column() == column) return true;
    }
    return false;
  }
};

// What a backend is asked for.
struct PermutationTask {
  const StoredForest& forest;
  Table table;
  CacheKey table_key;
  Sampling sampling;
  Permuter permuter;  // over host memory
};

// Rows of weight 0 count as in every bag.
struct PermutationSums {
  std::vector<int64_t> rises;  // by column
  int64_t predictions = 0;
};

}  // namespace zf::forest
