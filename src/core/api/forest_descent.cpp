#include "api/forest_descent.h"

#include <memory>

#include "api/forest_use.h"
#include "base/parallel.h"

namespace zf::api {
namespace {

// Finds the leaves of one group of trees at a time, which bounds the memory. Groups start at even trees, so that the
// twins of a causal forest stay together.
class Groups {
 public:
  Groups(Context& context, const forest::StoredForest& stored, const KeyedTable& rows, const forest::Bags* bags)
      : context_(context), stored_(stored), rows_(rows), bags_(bags), count_(static_cast<size_t>(rows.table.rows)) {
    constexpr size_t kMostLeaves = size_t{1} << 26;
    constexpr size_t kFewestTrees = 16;
    const size_t fitting = larger(kMostLeaves / larger<size_t>(count_, 1) / 2 * 2, kFewestTrees);
    size_ = static_cast<uint32_t>(smaller<size_t>(fitting, stored.shape().trees));
    leaves_ = HostArray<uint32_t>(count_ * size_);
  }

  void for_each(const std::function<void(const forest::Reached&)>& use) {
    const uint32_t trees = stored_.shape().trees;
    for (uint32_t first = 0; first < trees; first += size_) {
      const forest::StoredForest group = stored_.slice(first, smaller(size_, trees - first));
      if (first != held_) find_leaves(group, first);
      use({group.full(), count_, leaves_.data()});
      context_.set_progress(static_cast<double>(first + group.shape().trees) / trees);
    }
  }

 private:
  void find_leaves(const forest::StoredForest& group, uint32_t first) {
    predict_forest(context_, group, rows_.table, rows_.key, {forest::Wanted::leaves, leaves_.data(), count_});
    held_ = first;
    if (bags_ == nullptr) return;
    parallel_for(context_, group.shape().trees, 1, [&](size_t tree, size_t, int) {
      const HostArray<uint8_t> cells = bags_->bag_of(first + tree);
      uint32_t* leaves = leaves_.data() + tree * count_;
      for (size_t row = 0; row < count_; ++row) leaves[row] = cells[row] != 0 ? forest::Reached::kNoLeaf : leaves[row];
    });
  }

  Context& context_;
  const forest::StoredForest& stored_;
  KeyedTable rows_;
  const forest::Bags* bags_;
  size_t count_;
  uint32_t size_;
  uint32_t held_ = UINT32_MAX;  // the first tree of the group in `leaves_`
  HostArray<uint32_t> leaves_;
};

}  // namespace

forest::Descent descend(Context& context, const forest::StoredForest& stored, const KeyedTable& rows,
                        const forest::Bags* bags) {
  const auto count = static_cast<size_t>(rows.table.rows);
  if (bags != nullptr && bags->rows() != count) forest::throw_damaged(forest::kDamagedRows);
  const auto groups = std::make_shared<Groups>(context, stored, rows, bags);
  return {stored.shape(), count, [groups](const auto& use) { groups->for_each(use); }};
}

}  // namespace zf::api
