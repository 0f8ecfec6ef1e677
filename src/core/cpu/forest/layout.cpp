#include "cpu/forest/layout.h"

#include <algorithm>

#include "cpu/forest/rank_walk.h"
#include "forest/grow/honest_leaves.h"
#include "forest/grow/layout.h"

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
  if (training_.lists_rows()) return add_cohort(entries);
  if (training_.is_honest()) return;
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

void TreeWriter::add_cohort(Span<const forest::Entry> entries) {
  const forest::Response& response = training_.response;
  members_.insert(members_.end(), entries.begin(), entries.end());
  const Span<forest::Entry> own(&members_[members_.size() - entries.size()], entries.size());
  // Best-first growth parts the rows of nodes that it then leaves whole.
  if (training_.max_leaves < training_.table.rows) {
    std::sort(own.begin(), own.end(), [&](forest::Entry a, forest::Entry b) {
      return std::pair(response.value(a.row, forest::Survival::kTime), a.row) <
             std::pair(response.value(b.row, forest::Survival::kTime), b.row);
    });
  }
  values_.resize(values_.size() + response.outputs);
  forest::add_risks(response, own, &values_[values_.size() - response.outputs]);
}

void TreeWriter::write_cohorts(const forest::TreeHeader& header, uint8_t* bytes) const {
  const forest::CohortLayout layout(header, training_.response.outputs, members_.size());
  put(bytes + layout.ends_at, leaf_ends_);
  for (size_t index = 0; index < members_.size(); ++index) {
    reinterpret_cast<uint32_t*>(bytes + layout.rows_at)[index] = members_[index].row;
    bytes[layout.draws_at + index] = static_cast<uint8_t>(members_[index].count);
  }
}

void TreeWriter::fill_honest_leaves(const GrownTree& tree) {
  constexpr uint32_t kMoments = forest::Causal::kMoments;
  const RankWalk walk(training_.table, rank_splits_.data(), static_cast<uint32_t>(rank_splits_.size()),
                      tree.orders.data());
  std::vector<int64_t> sums(draws_.size() * kMoments);
  std::vector<uint32_t> filled(draws_.size());
  std::array<uint32_t, RankWalk::kMostRows> withheld;
  std::array<int32_t, RankWalk::kMostRows> leaves;
  for (uint32_t first = 0; first < training_.table.rows; first += RankWalk::kMostRows) {
    uint32_t count = 0;
    for (uint32_t row = first; row < smaller(first + RankWalk::kMostRows, training_.table.rows); ++row) {
      withheld[count] = row;
      count += tree.counts[row] == forest::kWithheld ? 1 : 0;
    }
    walk.find_leaves(withheld.data(), count, first, leaves.data());
    for (uint32_t index = 0; index < count; ++index) {
      const auto leaf = static_cast<size_t>(leaves[withheld[index] - first]);
      ++filled[leaf];
      forest::add_moments(training_, withheld[index],
                          [&](uint32_t moment, int64_t amount) { sums[leaf * kMoments + moment] += amount; });
    }
  }
  for (size_t index = 0; index < sums.size(); ++index) {
    values_.push_back(forest::mean_moment(training_, sums[index], filled[index / kMoments]));
  }
}

// Calls close_split(its index, the splits in its left subtree) for each split.
template <class CloseSplit>
void TreeWriter::add_leaves(const GrownTree& tree, const std::vector<PlacedSplit>& splits,
                            const CloseSplit& close_split) {
  leaf_ends_.clear();
  draws_.clear();
  values_.clear();
  codes_.clear();
  shares_.clear();
  members_.clear();

  // A split stays open while its left subtree goes by. Splits close from left to right, each ending a leaf.
  std::vector<uint32_t> open;
  const auto end_leaf = [&](uint32_t end) {
    const uint32_t begin = leaf_ends_.empty() ? 0 : leaf_ends_.back();
    add_leaf({&tree.entries[begin], end - begin});
    leaf_ends_.push_back(end);
  };
  for (uint32_t next = 0; next <= splits.size(); ++next) {
    const uint32_t begin = next < splits.size() ? splits[next].split.begin : UINT32_MAX;
    for (; !open.empty() && splits[open.back()].middle <= begin; open.pop_back()) {
      close_split(open.back(), next - open.back() - 1);
      end_leaf(splits[open.back()].middle);
    }
    open.push_back(next);
  }
  end_leaf(static_cast<uint32_t>(tree.entries.size()));
}

forest::Tree TreeWriter::write(const GrownTree& tree, const Reserve& reserve) {
  splits_.resize(tree.splits.size());
  rank_splits_.resize(tree.splits.size());
  add_leaves(tree, tree.splits, [&](uint32_t index, uint32_t left_splits) {
    forest::finish_split(tree.splits[index].split, left_splits, training_.table.fields, splits_[index],
                         rank_splits_[index]);
  });
  if (training_.is_honest()) fill_honest_leaves(tree);
  return store(tree, splits_, reserve);
}

forest::Tree TreeWriter::write_leaves(const GrownTree& tree, const std::vector<PlacedSplit>& splits,
                                      const Reserve& reserve) {
  add_leaves(tree, splits, [](uint32_t /*index*/, uint32_t /*left_splits*/) {});
  return store(tree, {}, reserve);
}

forest::Tree TreeWriter::store(const GrownTree& tree, Span<const forest::Split> splits, const Reserve& reserve) const {
  const forest::TreeHeader header = forest::tree_header(
      training_, static_cast<uint32_t>(draws_.size() - 1), static_cast<uint32_t>(tree.entries.size()),
      static_cast<uint32_t>(shares_.size()), *std::max_element(draws_.begin(), draws_.end()));
  uint8_t* bytes = reserve(header.bytes());
  memcpy(bytes, &header, sizeof header);
  std::copy(splits.begin(), splits.end(), reinterpret_cast<forest::Split*>(bytes + sizeof header));
  std::fill(bytes + header.leaves_at(), bytes + header.bytes(), 0);
  put(bytes + header.leaves_at(), values_);
  put_unsigned(bytes + header.leaves_at(), header.leaf_bytes, codes_);
  put(bytes + header.extras_at(), shares_);
  if (training_.lists_rows()) write_cohorts(header, bytes);
  put(bytes + header.orders_at(), tree.orders);
  put_unsigned(bytes + header.draws_at(), header.draw_bytes, draws_);
  return {bytes, header};
}

}  // namespace zf::cpu
