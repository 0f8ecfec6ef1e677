#include "cpu/forest/search.h"

namespace zf::cpu {

// Calls visit(entries) with rows_ set for them. A tile's rows stay in the nearest cache for all its columns.
template <class Visit>
void BinnedSearch::for_each_tile(const NodeSurvey& node, Visit visit) {
  const size_t size = node.entries.size();
  const uint32_t word = training_.table.fields[group_.back().column].word;
  for (size_t first = 0; first < size; first += kTile) {
    if (first % (size_t{kTile} * 4096) == 0) context_.poll();
    const auto count = static_cast<uint32_t>(smaller<size_t>(kTile, size - first));
    for (uint32_t index = 0; index < count; ++index) {
      rows_[index] = training_.table.row(node.entries[first + index].row);
      __builtin_prefetch(training_.table.row(node.entries[smaller(first + index + kTile, size - 1)].row) + word);
    }
    visit(node.entries.slice(first, count), count);
  }
}

// Finds the ranges of the group's columns from `first` on, and drops those that are constant.
void BinnedSearch::find_ranges(const NodeSurvey& node, size_t first, const uint32_t* orders) {
  for_each_tile(node, [&](Span<const forest::Entry> /*entries*/, uint32_t count) {
    for (size_t index = first; index < group_.size(); ++index) {
      const forest::Field& field = training_.table.fields[group_[index].column];
      forest::RankRange& range = group_[index].range;
      // Ranks that have a bin each give the same cuts whatever their exact range.
      if (field.distinct <= forest::kBins && range.varies()) {
        range = {0, field.distinct - 1, true};
      } else {
        read_ranks(field, orders, rows_.data(), count, ranks_.data(), range);
      }
    }
  });
  group_.erase(std::remove_if(group_.begin(), group_.end(), [](const Candidate& one) { return !one.range.varies(); }),
               group_.end());
}

void BinnedSearch::fill_histograms(const NodeSurvey& node, const forest::Scale<int64_t>& scale,
                                   const uint32_t* orders) {
  scanner_.totals.reset(node);
  std::array<forest::Binning, kGroup> binnings{};
  for (size_t index = 0; index < group_.size(); ++index) {
    histograms_[index].reset(forest::kBins + 1, scanner_.totals);
    binnings[index] = forest::Binning(group_[index].range);
  }
  for_each_tile(node, [&](Span<const forest::Entry> entries, uint32_t count) {
    for (uint32_t index = 0; index < count; ++index) {
      tallies_[index] = node.tally(scale, entries[index]);
      scanner_.totals.add(tallies_[index]);
    }
    for (size_t index = 0; index < group_.size(); ++index) {
      const forest::Field field = training_.table.fields[group_[index].column];
      const forest::Binning binning = binnings[index];
      const uint32_t* const* rows = rows_.data();
      if (!field.has_missing && !field.is_factor()) {
        histograms_[index].add(tallies_.data(), count,
                               [=](uint32_t row) { return binning.bin(field.cell(rows[row])); });
        continue;
      }
      histograms_[index].add(tallies_.data(), count, [=](uint32_t row) {
        const uint32_t rank = field.rank(rows[row], orders);
        return rank == field.distinct ? forest::kBins : binning.bin(rank);
      });
    }
  });
}

BestCut BinnedSearch::search(const NodeSurvey& node, ColumnDraws& draws, const uint32_t* orders) {
  const auto scale = training_.scale<int64_t>(node.extent);
  // The histograms of a group should fit a core's own cache.
  const auto most = std::clamp<uint32_t>(256 / (4 + node.classes.size()), 1, kGroup);
  forest::Cut best;
  bool more = true;
  for (uint32_t tried = 0; more && tried < training_.mtry; tried += group_.size()) {
    group_.clear();
    const uint32_t wanted = smaller(most, training_.mtry - tried);
    while (more && group_.size() < wanted) {
      const size_t first = group_.size();
      for (uint32_t column = 0; group_.size() < wanted && (more = draws.next(column));) group_.push_back({column, {}});
      if (group_.size() > first) find_ranges(node, first, orders);
    }
    if (group_.empty()) break;
    fill_histograms(node, scale, orders);
    for (size_t index = 0; index < group_.size(); ++index) {
      const forest::Binning binning(group_[index].range);
      scanner_.improve(
          histograms_[index], group_[index].column, [&](uint32_t bin) { return binning.last_rank_in(bin); }, best);
    }
  }
  return {best, best.found() ? training_.gain(best.score, scale, scanner_.totals.all.mass) : 0};
}

}  // namespace zf::cpu
