// Writing a grown tree in its stored form.
#pragma once

#include <vector>

#include "cpu/forest/tree.h"
#include "forest/grow/harvest.h"

namespace zf::cpu {

class TreeWriter {
 public:
  explicit TreeWriter(const forest::Training& training) : training_(training), survey_(training) {}

  forest::Tree write(const GrownTree& tree, uint32_t number, forest::Harvest& harvest);

  // Those of the tree written last.
  const std::vector<forest::RankSplit>& rank_splits() const { return rank_splits_; }

 private:
  void add_leaf(Span<const forest::Entry> entries);
  void add_shares(Span<const forest::Entry> entries);

  const forest::Training& training_;
  NodeSurvey survey_;
  Totals<int64_t> totals_;
  std::vector<forest::Split> splits_;
  std::vector<forest::RankSplit> rank_splits_;
  std::vector<uint32_t> draws_;
  std::vector<double> values_;
  std::vector<uint32_t> codes_;
  std::vector<forest::Share> shares_;
};

}  // namespace zf::cpu
