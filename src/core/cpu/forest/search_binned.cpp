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
  // Ranks that have a bin each give the same cuts whatever their exact range.
  const auto settle = [&](Candidate& candidate) {
    const forest::Field& field = training_.table.fields[candidate.column];
    const bool varies = field.word < forest::kProbeWords || candidate.range.varies();
    if (field.distinct > forest::kBins || !varies) return false;
    candidate.range = {0, field.distinct - 1, true};
    return true;
  };
  const Span<Candidate> added(&group_[first], group_.size() - first);
  if (std::all_of(added.begin(), added.end(), settle)) return;
  for_each_tile(node, [&](Span<const forest::Entry> /*entries*/, uint32_t count) {
    for (Candidate& candidate : added) {
      if (settle(candidate)) continue;
      read_ranks(training_.table.fields[candidate.column], orders, rows_.data(), count, ranks_.data(), candidate.range);
    }
  });
  std::for_each(added.begin(), added.end(), settle);
  group_.erase(std::remove_if(group_.begin(), group_.end(), [](const Candidate& one) { return !one.range.varies(); }),
               group_.end());
}

// Calls add(bin_of) for a column of the group, where bin_of(index) is the bin of a row of the tile.
template <class Add>
void BinnedSearch::with_bins(const Candidate& candidate, const uint32_t* orders, Add add) const {
  const forest::Field field = training_.table.fields[candidate.column];
  const forest::Binning binning = candidate.binning;
  const uint32_t* const* rows = rows_.data();
  if (field.has_missing || field.is_factor()) {
    add([=](uint32_t index) {
      const uint32_t rank = field.rank(rows[index], orders);
      return rank == field.distinct ? forest::kBins : binning.bin(rank);
    });
  } else if (field.distinct <= forest::kBins) {
    add([=](uint32_t index) { return field.cell(rows[index]); });
  } else {
    add([=](uint32_t index) { return binning.bin(field.cell(rows[index])); });
  }
}

void BinnedSearch::sum_tallies(const NodeSurvey& node, const forest::Scale<int64_t>& scale, const uint32_t* orders) {
  for_each_tile(node, [&](Span<const forest::Entry> entries, uint32_t count) {
    for (uint32_t index = 0; index < count; ++index) tallies_[index] = node.tally(scale, entries[index]);
    for (size_t member = 0; member < group_.size(); ++member) {
      with_bins(group_[member], orders, [&](auto bin_of) { histograms_[member].add(tallies_.data(), count, bin_of); });
    }
  });
}

// One 32-bit addition for each cell. Alternate rows go to two copies, so that a run of one bin does not wait on itself.
void BinnedSearch::count_classes(const NodeSurvey& node, const uint32_t* orders) {
  const auto classes = static_cast<uint32_t>(node.classes.size());
  const uint32_t words = (forest::kBins + 1) * classes;
  counts_.assign(2 * group_.size() * words, 0);
  for_each_tile(node, [&](Span<const forest::Entry> entries, uint32_t count) {
    std::array<uint32_t, kTile> offsets;
    for (uint32_t index = 0; index < count; ++index) offsets[index] = index % 2 * words + node.channel(entries[index]);
    for (size_t member = 0; member < group_.size(); ++member) {
      with_bins(group_[member], orders, [&, classes, count, counts = &counts_[2 * member * words]](auto bin_of) {
        const forest::Entry* tile = entries.data();
#pragma GCC unroll 4
        for (uint32_t index = 0; index < count; ++index) {
          counts[bin_of(index) * classes + offsets[index]] += tile[index].count;
        }
      });
    }
  });
  for (size_t member = 0; member < group_.size(); ++member) {
    uint32_t* counts = &counts_[2 * member * words];
    for (uint32_t word = 0; word < words; ++word) counts[word] += counts[words + word];
    histograms_[member].set_counts(counts, classes);
  }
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
      for (uint32_t column = 0; group_.size() < wanted && (more = draws.next(column));)
        group_.push_back({column, {}, {}});
      if (group_.size() > first) find_ranges(node, first, orders);
    }
    if (group_.empty()) break;
    for (size_t index = 0; index < group_.size(); ++index) {
      histograms_[index].reset(forest::kBins + 1, node);
      group_[index].binning = forest::Binning(group_[index].range);
    }
    if (training_.counts_classes()) {
      count_classes(node, orders);
    } else {
      sum_tallies(node, scale, orders);
    }
    if (tried == 0) scanner_.totals = histograms_[0].totals();
    for (size_t index = 0; index < group_.size(); ++index) {
      const forest::Binning binning = group_[index].binning;
      scanner_.improve(
          histograms_[index], group_[index].column, [&](uint32_t bin) { return binning.last_rank_in(bin); }, best);
    }
  }
  return {best, best.found() ? training_.gain(best.score, scale, scanner_.totals.all.mass) : 0};
}

}  // namespace zf::cpu
