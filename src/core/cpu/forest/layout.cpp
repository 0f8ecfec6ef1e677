#include "cpu/forest/layout.h"

#include <algorithm>

#include "forest/grow/threshold.h"

namespace zf::cpu {
namespace {

template <class T>
void put(uint8_t* place, const std::vector<T>& values) {
  std::copy(values.begin(), values.end(), reinterpret_cast<T*>(place));
}

void put_unsigned(uint8_t* place, uint32_t width, const std::vector<uint32_t>& values) {
  for (uint32_t index = 0; index < values.size(); ++index) forest::write_unsigned(place, width, index, values[index]);
}

}  // namespace

void TreeWriter::add_leaf(Span<const forest::Entry> entries) {
  draws_.push_back(0);
  for (const forest::Entry entry : entries) draws_.back() += entry.count;
  if (forest::holds_shares(training_.response.target)) return add_shares(entries);
  const auto alone = [](auto own) { return own; };
  for (uint32_t output = 0; output < training_.response.outputs; ++output) {
    values_.push_back(forest::leaf_mean(training_, entries, output, 0, 1, alone, alone));
  }
}

void TreeWriter::add_shares(Span<const forest::Entry> entries) {
  survey_.survey(entries);
  const std::vector<uint16_t>& classes = survey_.classes;
  if (classes.size() == 1) {
    codes_.push_back(classes[0]);
    return;
  }
  const forest::Scale<int64_t> scale(survey_.extent, forest::Origin::middle);
  totals_.all = {};
  totals_.by_channel.assign(classes.size(), 0);
  for (const forest::Entry entry : entries) totals_.add(survey_.tally(scale, entry));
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
  draws_.clear();
  values_.clear();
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

  const forest::TreeHeader header = forest::tree_header(training_, count, static_cast<uint32_t>(shares_.size()),
                                                        *std::max_element(draws_.begin(), draws_.end()));
  uint8_t* bytes = harvest.reserve({number, 1}, header.bytes());
  memcpy(bytes, &header, sizeof header);
  put(bytes + sizeof header, splits_);
  std::fill(bytes + header.leaves_at(), bytes + header.bytes(), 0);
  put(bytes + header.leaves_at(), values_);
  put_unsigned(bytes + header.leaves_at(), header.leaf_bytes, codes_);
  put(bytes + header.extras_at(), shares_);
  put(bytes + header.orders_at(), tree.orders);
  put_unsigned(bytes + header.draws_at(), header.draw_bytes, draws_);
  return {bytes, header};
}

}  // namespace zf::cpu
