// The BinnedSearch of search.h, for nodes of more than kExactRows rows.
#include "cpu/forest/search.h"

namespace zf::cpu {
namespace {

// Calls visit(part) on stretches of up to `size` entries.
template <class Visit>
void in_parts(Context& context, Span<const forest::Entry> entries, size_t size, Visit visit) {
  constexpr size_t kPollRows = size_t{1} << 19;
  for (size_t first = 0; first < entries.size(); first += size) {
    if (first % kPollRows == 0) context.poll();
    visit(entries.slice(first, smaller(size, entries.size() - first)));
  }
}

}  // namespace

void BinnedSearch::point_to_rows(Span<const forest::Entry> tile) {
  for (size_t index = 0; index < tile.size(); ++index) rows_[index] = training_.table.row(tile[index].row);
}

// Ranks that have a bin each give the same cuts whatever their exact range, so only other columns are read.
void BinnedSearch::find_ranges(const NodeSurvey& node, const uint32_t* orders) {
  ColumnLanes lanes;
  std::array<forest::RankRange*, kColumnLanes> ranges{};
  for (Candidate& candidate : group_) {
    const forest::Field& field = training_.table.fields[candidate.column];
    if (field.distinct <= forest::kBins) {
      candidate.range = {0, field.distinct - 1, true};
    } else {
      ranges[lanes.count] = &candidate.range;
      lanes.add(candidate.column, field);
    }
  }
  if (lanes.count == 0) return;
  if constexpr (kWithLanes) {
    if (has_lanes_) {
      return in_parts(context_, node.entries, size_t{kTile} << 10, [&](Span<const forest::Entry> part) {
        const LaneRanges found = find_lane_ranges(lanes, {training_.table, orders}, part);
        for (uint32_t lane = 0; lane < lanes.count; ++lane) {
          ranges[lane]->lowest = smaller(ranges[lane]->lowest, found[lane].lowest);
          ranges[lane]->highest = larger(ranges[lane]->highest, found[lane].highest);
        }
      });
    }
  }
  in_parts(context_, node.entries, kTile, [&](Span<const forest::Entry> tile) {
    point_to_rows(tile);
    for (uint32_t lane = 0; lane < lanes.count; ++lane) {
      read_ranks(training_.table.fields[lanes.column[lane]], orders, rows_.data(), static_cast<uint32_t>(tile.size()),
                 ranks_.data(), *ranges[lane]);
    }
  });
}

void BinnedSearch::find_bins(const ColumnLanes& lanes, const LaneBinning& binning, Span<const forest::Entry> tile,
                             const uint32_t* orders) {
  if constexpr (kWithLanes) {
    if (has_lanes_) return find_lane_bins(lanes, binning, {training_.table, orders}, tile, places_.data());
  }
  point_to_rows(tile);
  for (uint32_t lane = 0; lane < lanes.count; ++lane) {
    const forest::Field field = training_.table.fields[lanes.column[lane]];
    const forest::Binning own = group_[lane].binning;
    const uint32_t first = binning.first[lane];
    const uint32_t stride = binning.stride;
    for (size_t index = 0; index < tile.size(); ++index) {
      const uint32_t rank = field.rank(rows_[index], orders);
      places_[index][lane] = first + stride * (rank == field.distinct ? forest::kBins : own.bin(rank));
    }
  }
}

// Calls add(entry, places) for each row, with a place for each column of the group. That of the group's column number
// `member` is (member * member_stride + the row's bin) * stride.
template <class Add>
void BinnedSearch::for_each_row(const NodeSurvey& node, const uint32_t* orders, uint32_t member_stride, uint32_t stride,
                                Add add) {
  ColumnLanes lanes;
  LaneBinning binning{{}, {}, {}, stride};
  for (const Candidate& candidate : group_) {
    binning.below[lanes.count] = candidate.binning.below();
    binning.scale[lanes.count] = candidate.binning.scale();
    binning.first[lanes.count] = lanes.count * member_stride * stride;
    lanes.add(candidate.column, training_.table.fields[candidate.column]);
  }
  const forest::RankView table = training_.table;
  const double* responses = training_.response.values.data();
  const size_t response_stride = training_.response.row_stride;
  const forest::Entry* last = node.entries.end() - 1;
  in_parts(context_, node.entries, kTile, [&](Span<const forest::Entry> tile) {
    find_bins(lanes, binning, tile, orders);
    // The next tile's rows arrive while this one's are added.
    const forest::Entry* ahead = last - tile.end() >= kTile ? tile.end() : tile.begin();
    for (size_t index = 0; index < tile.size(); ++index) {
      lanes.prefetch(table.row(ahead[index].row));
      if (responses != nullptr) __builtin_prefetch(responses + ahead[index].row * response_stride);
      add(tile[index], places_[index]);
    }
  });
}

void BinnedSearch::sum_tallies(const NodeSurvey& node, const forest::Scale<int64_t>& scale, const uint32_t* orders) {
  const size_t members = group_.size();
  for_each_row(node, orders, 0, 1, [&](const forest::Entry& entry, const ByLane& bins) {
    const Tally<int64_t> tally = node.tally(scale, entry);
    const RowSums<int64_t> sums = node.row_sums(scale, {&entry, 1}, room_for_sums_);
    for (size_t member = 0; member < members; ++member) histograms_[member].add(tally, sums, bins[member]);
  });
}

// Fills the histograms for classes without weights, which takes just one 32-bit addition for each cell.
void BinnedSearch::count_classes(const NodeSurvey& node, const uint32_t* orders) {
  constexpr uint32_t kAllBins = forest::kBins + 1;
  const auto classes = static_cast<uint32_t>(node.classes.size());
  const size_t members = group_.size();
  counts_.assign(members * kAllBins * classes, 0);
  for_each_row(node, orders, kAllBins, classes, [&, all = counts_.data()](forest::Entry entry, const ByLane& places) {
    uint32_t* counts = all + node.channel(entry);
#pragma GCC unroll 8
    for (size_t member = 0; member < kColumnLanes; ++member) {
      if (member == members) break;
      counts[places[member]] += entry.count;
    }
  });
  for (size_t member = 0; member < members; ++member) {
    histograms_[member].set_counts(&counts_[member * kAllBins * classes], classes);
  }
}

BestCut BinnedSearch::search(const NodeSurvey& node, ColumnDraws& draws, const uint32_t* orders) {
  const auto scale = training_.scale<int64_t>(node.extent);
  // The histograms of a group should fit a core's own cache.
  const auto most = std::clamp<uint32_t>(512 / (4 + node.channels()), 1, kColumnLanes);
  scanner_.room = node.relabelling.room;
  forest::Cut best;
  for (uint32_t tried = 0; tried < training_.mtry; tried += group_.size()) {
    group_.clear();
    const uint32_t wanted = smaller(most, training_.mtry - tried);
    for (uint32_t column = 0; group_.size() < wanted && draws.next(column);) group_.push_back({column, {}, {}});
    if (group_.empty()) break;
    find_ranges(node, orders);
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
  if (training_.relabels()) return {best, forest::gain_of(best, node.relabelling)};
  return {best, best.found() ? training_.gain(best.score, scale, scanner_.totals.all.mass) : 0};
}

}  // namespace zf::cpu
