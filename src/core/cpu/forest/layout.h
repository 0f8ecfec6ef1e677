// Writing a grown tree in its stored form.
#pragma once

#include <functional>
#include <vector>

#include "cpu/forest/tree.h"

namespace zf::cpu {

// Each thread has one, and reuses it from tree to tree. A tree's bytes go where reserve(their number) says.
class TreeWriter {
 public:
  explicit TreeWriter(const forest::Training& training) : training_(training), survey_(training) {}

  using Reserve = std::function<uint8_t*(size_t bytes)>;

  forest::Tree write(const GrownTree& tree, const Reserve& reserve);

  // Writes the leaves that the tree would have with only these of its splits. The splits themselves are not written, so
  // the result can cast votes but cannot be walked.
  forest::Tree write_leaves(const GrownTree& tree, const std::vector<PlacedSplit>& splits, const Reserve& reserve);

  // Where each leaf's entries end, in the tree that was written last.
  const std::vector<uint32_t>& leaf_ends() const { return leaf_ends_; }

  // Those of the last write().
  const std::vector<forest::RankSplit>& rank_splits() const { return rank_splits_; }

 private:
  template <class CloseSplit>
  void add_leaves(const GrownTree& tree, const std::vector<PlacedSplit>& splits, const CloseSplit& close_split);
  forest::Tree store(const GrownTree& tree, Span<const forest::Split> splits, const Reserve& reserve) const;
  void add_leaf(Span<const forest::Entry> entries);
  void add_shares(Span<const forest::Entry> entries);
  void add_cohort(Span<const forest::Entry> entries);
  void fill_honest_leaves(const GrownTree& tree);
  void write_cohorts(const forest::TreeHeader& header, uint8_t* bytes) const;

  const forest::Training& training_;
  NodeSurvey survey_;
  Totals<int64_t> totals_;
  std::vector<forest::Split> splits_;
  std::vector<forest::RankSplit> rank_splits_;
  std::vector<uint32_t> leaf_ends_;
  std::vector<uint32_t> draws_;
  std::vector<double> values_;
  std::vector<uint32_t> codes_;
  std::vector<forest::Share> shares_;
  std::vector<forest::Entry> members_;
};

}  // namespace zf::cpu
