#include "cpu/forest/oob.h"

#include <array>
#include <vector>

#include "base/parallel.h"

namespace zf::cpu {
namespace {

constexpr uint32_t kBlockRows = 1024;

// A tree in the form that is quickest to walk: steps name their children, and leaves are steps that lead to themselves.
class Walk {
 public:
  Walk(const forest::RankView& table, const forest::RankSplit* splits, const forest::Tree& tree, const uint32_t* orders)
      : table_(table), orders_(orders), splits_(tree.header.splits), steps_(2 * size_t{splits_} + 1) {
    for (uint32_t leaf = splits_; leaf < steps_.size(); ++leaf) steps_[leaf] = {0, 0, 0, {leaf, leaf}};
    const auto step_of = [&](forest::Node node) { return node.is_leaf() ? splits_ + node.leaf : node.split; };
    for (std::vector<forest::Node> waiting{tree.root()}; !waiting.empty();) {
      const forest::Node node = waiting.back();
      waiting.pop_back();
      if (node.is_leaf()) continue;
      const forest::RankSplit& split = splits[node.split];
      waiting.push_back(node.child(false, split.left_splits));
      waiting.push_back(node.child(true, split.left_splits));
      steps_[node.split] = {split.word, split.mask, split.limit, {step_of(waiting.end()[-2]), step_of(waiting.back())}};
    }
  }

  // Takes each row one step in turn, so that their cache misses overlap, and sets leaves[row - first].
  void find_leaves(const uint32_t* rows, uint32_t count, uint32_t first, int32_t* leaves) const {
    constexpr int kStepsBetweenChecks = 4;
    const forest::RankView table = table_;
    const Step* steps = steps_.data();
    std::array<const uint32_t*, kBlockRows> words;
    std::array<uint32_t, kBlockRows> places;
    std::array<uint32_t, kBlockRows> offsets;
    for (uint32_t index = 0; index < count; ++index) {
      words[index] = table.row(rows[index]);
      places[index] = 0;
      offsets[index] = rows[index] - first;
    }
    while (count > 0) {
      for (int turn = 0; turn < kStepsBetweenChecks; ++turn) {
        for (uint32_t index = 0; index < count; ++index) {
          const Step& step = steps[places[index]];
          const forest::RankSplit split{step.word, step.mask, step.limit, 0};
          places[index] = step.next[split.goes_left(words[index], table.fields, orders_) ? 1 : 0];
        }
      }
      uint32_t going = 0;
      for (uint32_t index = 0; index < count; ++index) {
        const uint32_t place = places[going] = places[index];
        words[going] = words[index];
        leaves[offsets[going] = offsets[index]] = static_cast<int32_t>(place - splits_);
        going += place < splits_ ? 1 : 0;
      }
      count = going;
    }
  }

 private:
  struct Step {
    uint32_t word, mask, limit;
    std::array<uint32_t, 2> next;  // right, then left
  };

  const forest::RankView& table_;
  const uint32_t* orders_;
  uint32_t splits_;
  std::vector<Step> steps_;
};

}  // namespace

OutOfBag::OutOfBag(Context& context, const forest::Training& training, const forest::FitSums& sums)
    : context_(context), training_(training), sums_(sums), block_locks_(divide_up(training.table.rows, kBlockRows)) {
  parallel_each(context, sums.oob_votes.size(), [&](size_t index) { sums.oob_votes[index] = 0; });
  parallel_each(context, sums.oob_trees.size(), [&](size_t row) { sums.oob_trees[row] = 0; });
}

void OutOfBag::add(const GrownTree& grown, const forest::RankSplit* splits, const Versions& versions, int32_t* trace) {
  const size_t rows = training_.table.rows;
  const forest::Shape shape = training_.shape();
  const Walk walk(training_.table, splits, versions.trees[0], grown.orders.data());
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
