// Finding a node's best cut on one thread.
//
// The node's size decides between ExactSearch and BinnedSearch, which is part of the algorithm. Every choice within
// them, such as sorting or counting, and lanes or none, affects the speed alone. A thread keeps its searches from node
// to node, so that their arrays are reused.
#pragma once

#include <array>
#include <vector>

#include "base/context.h"
#include "cpu/forest/draws.h"
#include "cpu/forest/lanes.h"
#include "cpu/forest/scan.h"

namespace zf::cpu {

struct BestCut {
  forest::Cut cut;
  float gain = 0;
};

// Something for each row of a node that is searched exactly, with room for vectors to run past the last.
template <class T>
using PerRow = std::array<T, forest::kExactRows + 8>;

// The exact search of the commonest fits, on eight columns at once.
class LaneSearch {
 public:
  explicit LaneSearch(const forest::Training& training)
      : training_(training),
        usable_(simd_level() != Simd::kBaseline && (training.is_plain() || training.relabels())),
        sums_(usable_ ? smaller(training.fixed_channels(), kMostChannels) : 0) {}

  // Each is false where this search cannot be used, or does not pay.
  bool prepare(const NodeSurvey& node, const forest::Scale<int32_t>& scale);
  bool search(const NodeSurvey& node, const ColumnLanes& lanes, const uint32_t* orders);

  // A lane's cut is void if the node has missing values in its column.
  bool met_missing(const ColumnLanes& lanes, uint32_t lane) const {
    return keys_[count_ - 1][lane] >> tag_bits_ == lanes.missing[lane];
  }
  forest::Cut cut(const NodeSurvey& node, const ColumnLanes& lanes, uint32_t lane) const {
    return {scores_[lane], lanes.column[lane], last_ranks_[lane], 2 * left_masses_[lane] >= node.extent.draws};
  }

 private:
  static constexpr uint32_t kMostChannels = 32;
  static constexpr int kDrawBits = 8;

  ZF_TARGET_AVX2 void sort(const NodeSurvey& node, const ColumnLanes& lanes, const uint32_t* orders);
  template <class Score>
  ZF_TARGET_AVX2 void sweep(uint32_t draws, Score score_at);
  template <class Terms>
  ZF_TARGET_AVX2 void sweep_squares(uint32_t draws, Terms terms);
  ZF_TARGET_AVX2 void score_labels(uint32_t draws, forest::Room room);
  ZF_TARGET_AVX2 void score_numbers(uint32_t draws);
  ZF_TARGET_AVX2 void score_classes(uint32_t draws, uint32_t channels);

  void load_labels(const NodeSurvey& node);

  const forest::Training& training_;
  bool usable_;
  uint32_t count_ = 0;
  int tag_bits_ = 0;  // a key's low bits are a tag, which tells what its row adds to the sums; the rest are its rank
  std::array<int32_t, kMostChannels> wholes_{};
  std::array<float, kColumnLanes> scores_{};
  ByLane last_ranks_{}, left_masses_{};
  PerRow<uint32_t> tags_{};
  uint32_t marks_ = 0;
  PerRow<int32_t> draws_{};            // for relabelled rows, their Counts
  std::vector<PerRow<int32_t>> sums_;  // for each channel but those of classes
  PerRow<ByLane> keys_{}, terms_{};
};

// For nodes of up to kExactRows rows: sorts each column, or counts it if it has few ranks.
class ExactSearch {
 public:
  ExactSearch(Context& context, const forest::Training& training)
      : context_(context), training_(training), scanner_(training), lanes_(training) {}

  BestCut search(const NodeSurvey& node, ColumnDraws& draws, const uint32_t* orders);

 private:
  forest::Cut search_in_lanes(const NodeSurvey& node, ColumnDraws& draws, const uint32_t* orders);
  void try_column(const NodeSurvey& node, uint32_t column, const uint32_t* orders, forest::Cut& best);
  void load(const NodeSurvey& node);
  // Fills offsets_ with each row's rank less the node's lowest. Missing values get one more than the highest offset.
  forest::RankRange gather(const forest::Field& field, const uint32_t* orders);
  const uint64_t* sort(uint32_t highest_offset);

  Context& context_;
  const forest::Training& training_;
  Scanner<int32_t> scanner_;
  Histogram<int32_t> histogram_;
  LaneSearch lanes_;
  uint32_t count_ = 0;  // 0 until the node is loaded
  PerRow<const uint32_t*> rows_{};
  PerRow<Tally<int32_t>> tallies_{};
  std::vector<int32_t> room_for_sums_;
  RowSums<int32_t> sums_;
  PerRow<uint32_t> offsets_{};
  std::array<PerRow<uint64_t>, 2> keys_{};
};

// For larger nodes: histograms of several columns from each pass over the rows.
class BinnedSearch {
 public:
  BinnedSearch(Context& context, const forest::Training& training)
      : context_(context), training_(training), scanner_(training) {}

  BestCut search(const NodeSurvey& node, ColumnDraws& draws, const uint32_t* orders);

 private:
  static constexpr uint32_t kTile = 64;

  struct Candidate {
    uint32_t column;
    forest::RankRange range;
    forest::Binning binning;
  };

  void point_to_rows(Span<const forest::Entry> tile);
  void find_ranges(const NodeSurvey& node, const uint32_t* orders);
  void find_bins(const ColumnLanes& lanes, const LaneBinning& binning, Span<const forest::Entry> tile,
                 const uint32_t* orders);
  template <class Add>
  void for_each_row(const NodeSurvey& node, const uint32_t* orders, uint32_t member_stride, uint32_t stride, Add add);
  void sum_tallies(const NodeSurvey& node, const forest::Scale<int64_t>& scale, const uint32_t* orders);
  void count_classes(const NodeSurvey& node, const uint32_t* orders);

  Context& context_;
  const forest::Training& training_;
  Scanner<int64_t> scanner_;
  bool has_lanes_ = simd_level() != Simd::kBaseline;
  std::vector<Candidate> group_;
  std::array<Histogram<int64_t>, kColumnLanes> histograms_;
  std::vector<uint32_t> counts_;
  std::vector<int64_t> room_for_sums_;
  std::array<const uint32_t*, kTile> rows_{};
  std::array<uint32_t, kTile> ranks_{};
  std::array<ByLane, kTile> places_{};
};

// Reads one column of some rows, and widens `range` to cover them.
inline void read_ranks(const forest::Field field, const uint32_t* orders, const uint32_t* const* rows, uint32_t count,
                       uint32_t* ranks, forest::RankRange& range) {
  uint32_t lowest = range.lowest;
  uint32_t highest = range.highest;
  if (!field.has_missing && !field.is_factor()) {
    // Rows go in pairs, which halves the chains of comparisons.
    for (uint32_t index = 0, other = count - 1; index < (count + 1) / 2; ++index, --other) {
      const uint32_t first = field.cell(rows[index]);
      const uint32_t second = field.cell(rows[other]);
      ranks[index] = first;
      ranks[other] = second;
      lowest = smaller(lowest, smaller(first, second));
      highest = larger(highest, larger(first, second));
    }
  } else {
    uint32_t missing = 0;
    for (uint32_t index = 0; index < count; ++index) {
      const uint32_t rank = ranks[index] = field.rank(rows[index], orders);
      const uint32_t if_missing = -static_cast<uint32_t>(rank == field.distinct);
      missing |= if_missing;
      lowest = smaller(lowest, rank | if_missing);
      highest = larger(highest, rank & ~if_missing);
    }
    range.has_missing |= missing != 0;
  }
  range.lowest = lowest;
  range.highest = highest;
}

}  // namespace zf::cpu
