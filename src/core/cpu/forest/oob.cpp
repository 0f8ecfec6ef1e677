#include "cpu/forest/oob.h"

#include <array>
#include <vector>

#include "base/parallel.h"
#include "cpu/forest/rank_walk.h"

namespace zf::cpu {

OutOfBag::OutOfBag(Context& context, const forest::Training& training, const forest::FitSums& sums)
    : context_(context),
      training_(training),
      sums_(sums),
      block_locks_(divide_up(training.table.rows, RankWalk::kMostRows)) {
  parallel_each(context, sums.oob_votes.size(), [&](size_t index) { sums.oob_votes[index] = 0; });
  parallel_each(context, sums.oob_trees.size(), [&](size_t row) { sums.oob_trees[row] = 0; });
}

void OutOfBag::add(const GrownTree& grown, const forest::RankSplit* splits, const Versions& versions, int32_t* trace) {
  constexpr uint32_t kBlockRows = RankWalk::kMostRows;
  const size_t rows = training_.table.rows;
  const forest::Shape shape = training_.shape();
  const RankWalk walk(training_.table, splits, versions.trees[0].header.splits, grown.orders.data());
  const size_t count_of_versions = versions.trees.size();
  std::array<uint32_t, kBlockRows> out_of_bag;
  std::array<int32_t, kBlockRows> leaves;
  int64_t traced = 0;
  for (uint32_t first = 0; first < rows; first += kBlockRows) {
    context_.poll();
    const auto end = static_cast<uint32_t>(smaller<size_t>(first + kBlockRows, rows));
    uint32_t count = 0;
    for (uint32_t row = first; row < end; ++row) {
      const int32_t in_bag = grown.counts[row] != 0 ? 1 : 0;
      out_of_bag[count] = row;
      leaves[row - first] = -in_bag;
      count += 1 - in_bag;
    }
    walk.find_leaves(out_of_bag.data(), count, first, leaves.data());

    for (; trace != nullptr && traced < forest::traced_rows(rows) && forest::traced_row(traced, rows) < end; ++traced) {
      trace[traced] = leaves[forest::traced_row(traced, rows) - first];
    }
    const std::lock_guard lock(block_locks_[first / kBlockRows]);
    for (uint32_t index = 0; index < count; ++index) ++sums_.oob_trees[out_of_bag[index]];
    for (size_t version = 0; version < count_of_versions; ++version) {
      double* votes = &sums_.oob_votes[version * (sums_.oob_votes.size() / count_of_versions)];
      for (uint32_t index = 0; index < count; ++index) {
        const uint32_t row = out_of_bag[index];
        const auto reached = static_cast<uint32_t>(leaves[row - first]);
        const uint32_t leaf = version == 0 ? reached : versions.leaves[reached * count_of_versions + version];
        forest::cast_votes(versions.trees[version], leaf, shape, [&](uint32_t total, int64_t vote) {
          votes[total * rows + row] += static_cast<double>(vote);
        });
      }
    }
  }
}

}  // namespace zf::cpu
