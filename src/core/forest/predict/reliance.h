// Permutation importance by the loss of the whole forest, which Fisher, Rudin and Dominici (2019) call reliance.
//
// A Brier score or a log loss judges probabilities, and only the trees' average is one. So a row has the same donor in
// every tree, and its votes are added up once as they are and once for each group of columns.
#pragma once

#include <functional>

#include "forest/predict/loss.h"
#include "forest/predict/permutation.h"

namespace zf::forest {

// Adds up a row's votes tree by tree with cast(), and then turns them into rises in loss with rise(). In host or device
// memory.
struct Reliance {
  Borrower borrower;
  Response response;
  Loss loss;
  uint32_t rows;
  Span<const uint32_t> out_of_bag;  // tree by tree, a bit for each row; empty if every tree counts

  ZF_HD size_t words_per_tree() const { return divide_up(rows, 32); }
  ZF_HD uint32_t width() const { return vote_width(borrower.forest.shape.target, borrower.forest.shape.outputs); }

  // A row's sums are how each column's group changes its totals, then its own totals, then its voters.
  ZF_HD size_t own_totals() const { return size_t{borrower.forest.shape.columns} * width(); }
  ZF_HD size_t sums_per_row() const { return own_totals() + width() + 1; }

  // Calls add(index among the row's sums, amount) for one tree. False if it is damaged.
  template <class Add>
  ZF_HD bool cast(uint32_t round, uint32_t tree_index, uint32_t row, const Add& add) const {
    if (!out_of_bag.empty() && (out_of_bag[tree_index * words_per_tree() + row / 32] >> row % 32 & 1) == 0) return true;
    const Tree tree = borrower.forest.tree(tree_index);
    const auto vote = [&](uint32_t leaf, size_t first, int64_t sign) {
      return leaf != kDamaged && cast_votes(tree, leaf, borrower.forest.shape,
                                            [&](uint32_t total, int64_t votes) { add(first + total, sign * votes); });
    };
    const uint32_t own = borrower.own_leaf(tree, row);
    if (!vote(own, own_totals(), 1)) return false;
    add(sums_per_row() - 1, int64_t{1});
    const auto donor_of = [&](uint32_t group) {
      if (!borrower.donors.empty()) return borrower.weighted_donor(round, group, row);
      return Shuffle(rows, random_words(borrower.seed, round, Stream::donors, group))(row);
    };
    return borrower.for_each_group(tree, row, donor_of, [&](uint32_t group, uint32_t leaf) {
      return leaf == own || (vote(leaf, size_t{group} * width(), 1) && vote(own, size_t{group} * width(), -1));
    });
  }

  // The unit of a squared error is 4 to this power.
  ZF_HD int exponent() const { return loss_exponent(borrower.forest.shape); }

  // How much a group raises a row's loss, from its sums over all trees.
  ZF_HD double rise(uint32_t row, uint32_t group, const int64_t* sums) const {
    const int64_t* own = sums + own_totals();
    const int64_t* change = sums + size_t{group} * width();
    bool changes = false;
    for (uint32_t total = 0; total < width(); ++total) changes |= change[total] != 0;
    if (!changes) return 0;
    const auto loss_with = [&](int64_t times) {
      return vote_loss(loss, borrower.forest.shape, response, row, static_cast<uint32_t>(own[width()]), exponent(),
                       [&](uint32_t total) { return static_cast<double>(own[total] + times * change[total]); });
    };
    return loss_with(1) - loss_with(0);
  }
};

// What a backend is asked for. Round by round and in the order of the rows, it passes batches of rises to `take`: the
// first row, the number of rows, and a column-major matrix of rows by columns.
struct RelianceTask {
  const StoredForest& forest;
  Table table;
  CacheKey table_key;
  Reliance reliance;  // over host memory
  uint32_t rounds;
  std::function<void(size_t first, size_t count, const double* rises)> take;
};

}  // namespace zf::forest
