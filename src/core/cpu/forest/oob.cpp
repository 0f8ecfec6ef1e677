#include "cpu/forest/oob.h"

#include <array>

#include "base/parallel.h"
#include "forest/votes.h"

namespace zf::cpu {
namespace {

constexpr uint32_t kBlockRows = 1024;

struct Walker {
  uint32_t row;
  forest::Node node;
};

// Takes each row one step in turn, so that their cache misses overlap, and sets leaves[row - first].
void walk(const forest::RankView& table, const forest::RankSplit* splits, const uint32_t* orders, Walker* walkers,
          uint32_t count, uint32_t first, int32_t* leaves) {
  while (count > 0) {
    uint32_t going = 0;
    for (uint32_t index = 0; index < count; ++index) {
      Walker walker = walkers[index];
      const forest::RankSplit split = splits[walker.node.split];
      walker.node = walker.node.child(split.goes_left(table.row(walker.row), table.fields, orders), split.left_splits);
      leaves[walker.row - first] = static_cast<int32_t>(walker.node.leaf);
      walkers[going] = walker;
      going += walker.node.is_leaf() ? 0 : 1;
    }
    count = going;
  }
}

}  // namespace

OutOfBag::OutOfBag(Context& context, const forest::Training& training, const forest::FitSums& sums)
    : context_(context), training_(training), sums_(sums), block_locks_(divide_up(training.table.rows, kBlockRows)) {
  parallel_each(context, sums.oob_votes.size(), [&](size_t index) { sums.oob_votes[index] = 0; });
  parallel_each(context, sums.oob_trees.size(), [&](size_t row) { sums.oob_trees[row] = 0; });
}

void OutOfBag::add(const GrownTree& grown, const forest::RankSplit* splits, const forest::Tree& tree, int32_t* trace) {
  const size_t rows = training_.table.rows;
  std::array<Walker, kBlockRows> walkers;
  std::array<uint32_t, kBlockRows> out_of_bag;
  std::array<int32_t, kBlockRows> leaves;
  int64_t traced = 0;
  for (uint32_t first = 0; first < rows; first += kBlockRows) {
    context_.poll();
    const auto end = static_cast<uint32_t>(smaller<size_t>(first + kBlockRows, rows));
    uint32_t count = 0;
    for (uint32_t row = first; row < end; ++row) {
      const int32_t in_bag = grown.counts[row] != 0 ? 1 : 0;
      walkers[count] = {row, tree.root()};
      out_of_bag[count] = row;
      leaves[row - first] = -in_bag;
      count += 1 - in_bag;
    }
    if (!tree.root().is_leaf())
      walk(training_.table, splits, grown.orders.data(), walkers.data(), count, first, leaves.data());

    for (; traced < forest::traced_rows(rows) && forest::traced_row(traced, rows) < end; ++traced) {
      trace[traced] = leaves[forest::traced_row(traced, rows) - first];
    }
    const std::lock_guard lock(block_locks_[first / kBlockRows]);
    for (uint32_t index = 0; index < count; ++index) {
      const uint32_t row = out_of_bag[index];
      ++sums_.oob_trees[row];
      forest::cast_votes(
          tree, leaves[row - first], static_cast<int>(training_.classes), training_.vote_exponent,
          [&](int total, int64_t vote) { sums_.oob_votes[total * rows + row] += static_cast<double>(vote); });
    }
  }
}

}  // namespace zf::cpu
