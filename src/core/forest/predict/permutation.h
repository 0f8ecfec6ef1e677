// Permutation importance, by the loss of single trees on their out-of-bag rows (Breiman 2001), and the walk that it
// shares with reliance.h.
//
// A row is predicted as it is, and again with a group of columns borrowed from another row, its donor. Only the groups
// on the row's own path can change its leaf, and only from their first split on, so a row costs about ten short walks
// however wide the table is.
#pragma once

#include "forest/alias.h"
#include "forest/grow/options.h"
#include "forest/predict/prediction.h"

namespace zf::forest {

inline constexpr uint32_t kNoGroup = UINT32_MAX;

// Walks a row down a tree with a group of its columns taken from a donor. In host or device memory.
struct Borrower {
  FullView forest;
  const Column* columns;
  uint64_t seed;
  // A group goes by the number of its first column. This has each column's group or kNoGroup, or is empty if each
  // column is a group.
  Span<const uint32_t> groups;
  Span<const AliasCell> donors;  // the rows by their weights, or empty if donors come from a shuffle

  ZF_HD uint32_t group_of(uint32_t column) const { return groups.empty() ? column : groups[column]; }

  ZF_HD uint32_t weighted_donor(uint32_t round, uint32_t group, uint32_t row) const {
    return pick_item(donors, random_words(seed, round, Stream::donors, uint64_t{group} << 32 | row));
  }

  ZF_HD uint32_t own_leaf(const Tree& tree, uint32_t row) const {
    return tree.find_leaf(forest.shape.columns, [&](uint32_t column) { return columns[column].value(row); });
  }

  // Calls visit(group, the leaf that the row reaches with that group from donor_of(group)) until one is false. The
  // row's own_leaf() must be sound.
  template <class DonorOf, class Visit>
  ZF_HD bool for_each_group(const Tree& tree, uint32_t row, const DonorOf& donor_of, const Visit& visit) const {
    const uint32_t width = forest.shape.columns;
    const auto own_value = [&](uint32_t column) { return columns[column].value(row); };
    uint64_t seen = 0;  // of each group met so far, its number modulo 64
    for (Node node = tree.root(); !node.is_leaf(); tree.step(node, width, own_value)) {
      const uint32_t group = group_of(tree.split(node.split).column());
      const uint64_t bit = uint64_t{1} << group % 64;
      if (group == kNoGroup) continue;
      if ((seen & bit) != 0 && (width <= 64 || met_before(tree, node, group, own_value))) continue;
      seen |= bit;
      const uint32_t donor = donor_of(group);
      if (groups.empty() && columns[group].value(donor) == own_value(group)) continue;
      const auto value_of = [&](uint32_t column) {
        return columns[column].value(group_of(column) == group ? donor : row);
      };
      if (!visit(group, descend(tree, node, width, value_of))) return false;
    }
    return true;
  }

  // Whether the row's path splits on `group` above `below`.
  template <class ValueOf>
  ZF_HD bool met_before(const Tree& tree, const Node& below, uint32_t group, const ValueOf& value_of) const {
    for (Node node = tree.root(); node.split != below.split; tree.step(node, forest.shape.columns, value_of)) {
      if (group_of(tree.split(node.split).column()) == group) return true;
    }
    return false;
  }
};

// One tree's out-of-bag rows, ascending, each stored as `base` plus the row.
struct OutOfBag {
  const uint32_t* rows;
  uint32_t count;
  uint32_t base;
};

// Scores one tree on one of its out-of-bag rows, in host or device memory. Rises in loss are integers, in units of
// 2^-loss_bits, which cannot overflow their sums.
struct Permuter {
  Borrower borrower;
  Response response;   // rows of weight 0 count as in every bag
  int error_exponent;  // every error is below 2^error_exponent in size; 0 for classes
  int loss_bits;
  Span<const double> factors;  // for each row, at most 1; empty if all are 1
  Span<const uint32_t> folds;  // each row's, or empty if there is one

  // At most 1, or NaN if the leaf is damaged.
  ZF_HD double loss(const Tree& tree, uint32_t leaf, uint32_t row) const {
    if (leaf == kDamaged) return kMissing;
    bool sound = true;
    const double found = with_target(response.target, [&](auto target) {
      const auto predicted = [&](uint32_t index) {
        const double prediction = decltype(target)::Leaves::of_leaf(tree, leaf, borrower.forest.shape, index);
        sound = sound && fabs(prediction) < kInfinity;
        return prediction;
      };
      return row_loss<decltype(target)>(response, row, predicted, error_exponent);
    });
    return sound ? smaller(found, 1.0) : double{kMissing};
  }

  // Calls add(index, rise in loss) for the tree's out-of-bag row number `index`, where the sums lie fold by fold with
  // one for each column. False if the tree is damaged.
  template <class Add>
  ZF_HD bool score_row(uint32_t tree_index, const OutOfBag& bag, uint32_t index, const Add& add) const {
    const Tree tree = borrower.forest.tree(tree_index);
    const uint32_t row = bag.rows[index] - bag.base;
    const double own_loss = loss(tree, borrower.own_leaf(tree, row), row);
    if (!(own_loss <= 1)) return false;
    const auto donor_of = [&](uint32_t group) {
      if (!borrower.donors.empty()) return borrower.weighted_donor(tree_index, group, row);
      const Shuffle order(bag.count, random_words(borrower.seed, tree_index, Stream::permutation, group));
      return bag.rows[order(index)] - bag.base;
    };
    return borrower.for_each_group(tree, row, donor_of, [&](uint32_t group, uint32_t leaf) {
      const double rise = loss(tree, leaf, row) - own_loss;
      if (rise == 0 || !(rise <= 1)) return rise == 0;
      const double counted = factors.empty() ? rise : rise * factors[row];
      add((folds.empty() ? 0 : size_t{folds[row]} * borrower.forest.shape.columns) + group,
          static_cast<int64_t>(rint(counted * power_of_two(loss_bits))));
      return true;
    });
  }
};

// What a backend is asked for: `sums` sums of Permuter::score_row().
struct PermutationTask {
  const StoredForest& forest;
  Table table;
  CacheKey table_key;
  Sampling sampling;
  Permuter permuter;  // over host memory
  size_t sums;
};

}  // namespace zf::forest
