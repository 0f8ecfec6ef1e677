// Sends training rows, as ranks, down a tree that has just grown.
#pragma once

#include <array>
#include <vector>

#include "forest/grow/ranks.h"

namespace zf::cpu {

// A tree in the form that is quickest to walk: steps name their children, and leaves are steps that lead to themselves.
class RankWalk {
 public:
  static constexpr uint32_t kMostRows = 1024;

  RankWalk(const forest::RankView& table, const forest::RankSplit* splits, uint32_t count, const uint32_t* orders)
      : table_(table), orders_(orders), splits_(count), steps_(2 * size_t{splits_} + 1) {
    for (uint32_t leaf = splits_; leaf < steps_.size(); ++leaf) steps_[leaf] = {0, 0, 0, {leaf, leaf}};
    const auto step_of = [&](forest::Node node) { return node.is_leaf() ? splits_ + node.leaf : node.split; };
    for (std::vector<forest::Node> waiting{{0, 0, splits_}}; !waiting.empty();) {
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
    std::array<const uint32_t*, kMostRows> words;
    std::array<uint32_t, kMostRows> places;
    std::array<uint32_t, kMostRows> offsets;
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

}  // namespace zf::cpu
