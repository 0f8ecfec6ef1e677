#include "cpu/forest/layout.h"

#include <algorithm>

#include "forest/grow/threshold.h"

namespace zf::cpu {
namespace {

template <class Stored, class T>
void put(uint8_t* place, const std::vector<T>& values) {
  std::copy(values.begin(), values.end(), reinterpret_cast<Stored*>(place));
}

}  // namespace

void TreeWriter::add_leaf(Span<const forest::Entry> entries) {
  survey_.survey(entries);
  const std::vector<uint16_t>& classes = survey_.classes;
  if (classes.size() == 1) {
    codes_.push_back(classes[0]);
    return;
  }
  const forest::Scale<int64_t> scale(survey_.extent, true);
  totals_.all = {};
  totals_.by_channel.assign(classes.size(), 0);
  for (const forest::Entry entry : entries) totals_.add(survey_.tally(scale, entry));
  if (classes.empty()) {
    means_.push_back(scale.mean(totals_.all.value, totals_.all.mass));
    return;
  }
  codes_.push_back(forest::kMixedLeaf + static_cast<uint32_t>(shares_.size()));
  for (size_t channel = 0; channel < classes.size(); ++channel) {
    shares_.push_back({classes[channel], static_cast<uint16_t>(channel + 1 == classes.size()),
                       forest::class_share(totals_.by_channel[channel], totals_.all.mass)});
  }
}

forest::Tree TreeWriter::write(const GrownTree& tree, uint32_t number, forest::Harvest& harvest) {
  const auto count = static_cast<uint32_t>(tree.splits.size());
  splits_.resize(count);
  rank_splits_.resize(count);
  means_.clear();
  codes_.clear();
  shares_.clear();

  // A split stays open while its left subtree goes by. Splits close from left to right, each ending a leaf.
  std::vector<uint32_t> open;
  uint32_t leaf_begin = 0;
  const auto end_leaf = [&](uint32_t end) {
    add_leaf({&tree.entries[leaf_begin], end - leaf_begin});
    leaf_begin = end;
  };
  for (uint32_t next = 0; next <= count; ++next) {
    const uint32_t begin = next < count ? tree.splits[next].split.begin : UINT32_MAX;
    for (; !open.empty() && tree.splits[open.back()].middle <= begin; open.pop_back()) {
      const uint32_t index = open.back();
      forest::finish_split(tree.splits[index].split, next - index - 1, training_.table.fields, splits_[index],
                           rank_splits_[index]);
      end_leaf(tree.splits[index].middle);
    }
    open.push_back(next);
  }
  end_leaf(static_cast<uint32_t>(tree.entries.size()));

  const forest::TreeHeader header = forest::tree_header(training_, count, static_cast<uint32_t>(shares_.size()));
  uint8_t* bytes = harvest.reserve({number, 1}, header.bytes());
  memcpy(bytes, &header, sizeof header);
  put<forest::Split>(bytes + sizeof header, splits_);
  std::fill(bytes + header.leaves_at(), bytes + header.bytes(), 0);
  put<double>(bytes + header.leaves_at(), means_);
  if (header.leaf_kind == forest::LeafKind::small_class) {
    put<uint8_t>(bytes + header.leaves_at(), codes_);
  } else {
    put<uint32_t>(bytes + header.leaves_at(), codes_);
  }
  put<forest::Share>(bytes + header.shares_at(), shares_);
  put<uint32_t>(bytes + header.orders_at(), tree.orders);
  return {bytes, header};
}

}  // namespace zf::cpu
