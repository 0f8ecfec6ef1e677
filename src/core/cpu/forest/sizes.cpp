#include "cpu/forest/sizes.h"

namespace zf::cpu {
namespace {

// A tree's splits, with the draws of the node that each parts.
class Splits {
 public:
  explicit Splits(const GrownTree& tree) : splits_(tree.splits) {
    std::vector<uint32_t> before(tree.entries.size() + 1);
    for (size_t place = 0; place < tree.entries.size(); ++place) {
      before[place + 1] = before[place] + tree.entries[place].count;
    }
    // In preorder, a node ends at the nearest of its ancestors' cuts that is still ahead.
    std::vector<uint32_t> ends{static_cast<uint32_t>(tree.entries.size())};
    draws_.reserve(splits_.size());
    for (const PlacedSplit& placed : splits_) {
      while (ends.back() <= placed.split.begin) ends.pop_back();
      draws_.push_back(before[ends.back()] - before[placed.split.begin]);
      ends.push_back(placed.middle);
    }
  }

  const std::vector<PlacedSplit>& keep_above(uint32_t size) {
    size_t kept = 0;
    for (size_t index = 0; index < splits_.size(); ++index) {
      splits_[kept] = splits_[index];
      draws_[kept] = draws_[index];
      kept += draws_[index] > size ? 1 : 0;
    }
    splits_.resize(kept);
    return splits_;
  }

 private:
  std::vector<PlacedSplit> splits_;
  std::vector<uint32_t> draws_;
};

}  // namespace

void cut_short(GrownTree& tree, uint32_t size) { tree.splits = Splits(tree).keep_above(size); }

void SizeVoter::vote(const GrownTree& tree, OutOfBag& out_of_bag) {
  Splits splits(tree);
  std::array<forest::Tree, forest::kSizes> versions{};
  std::vector<uint32_t> full_ends;
  for (uint32_t index = 0; index < forest::kSizes; ++index) {
    const auto reserve = [&](size_t bytes) {
      bytes_[index].resize(bytes);
      return bytes_[index].data();
    };
    versions[index] = index == 0 ? writer_.write(tree, reserve)
                                 : writer_.write_leaves(tree, splits.keep_above(forest::trial_size(index)), reserve);
    const std::vector<uint32_t>& ends = writer_.leaf_ends();
    if (index == 0) full_ends = ends;
    leaves_by_size_.resize(forest::kSizes * full_ends.size());
    for (uint32_t leaf = 0, holder = 0; leaf < full_ends.size(); ++leaf) {
      leaves_by_size_[size_t{leaf} * forest::kSizes + index] = holder;
      holder += ends[holder] == full_ends[leaf] ? 1 : 0;
    }
  }
  out_of_bag.add(tree, writer_.rank_splits().data(), {{versions.data(), versions.size()}, leaves_by_size_.data()},
                 nullptr);
}

}  // namespace zf::cpu
