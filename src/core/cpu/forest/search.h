// Finding a node's best cut.
#pragma once

#include <array>
#include <vector>

#include "base/context.h"
#include "cpu/forest/scan.h"

namespace zf::cpu {

struct BestCut {
  forest::Cut cut;
  float gain = 0;
};

// For nodes of up to kExactRows rows: sorts each column, or counts it if it has few ranks.
class ExactSearch {
 public:
  ExactSearch(Context& context, const forest::Training& training)
      : context_(context), training_(training), scanner_(training) {}

  BestCut search(const NodeSurvey& node, ColumnDraws& draws, const uint32_t* orders);

 private:
  // Fills offsets_ with the ranks less the lowest, and missing values one above the highest.
  forest::RankRange gather(const forest::Field& field, const uint32_t* orders);
  const uint64_t* sort(uint32_t highest_offset);

  template <class T>
  using PerRow = std::array<T, forest::kExactRows + 8>;

  Context& context_;
  const forest::Training& training_;
  Scanner<int32_t> scanner_;
  Histogram<int32_t> histogram_;
  uint32_t count_ = 0;
  PerRow<const uint32_t*> rows_{};
  PerRow<Tally<int32_t>> tallies_{};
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
  static constexpr uint32_t kGroup = 16;
  static constexpr uint32_t kTile = 128;

  struct Candidate {
    uint32_t column;
    forest::RankRange range;
    forest::Binning binning;
  };

  template <class Visit>
  void for_each_tile(const NodeSurvey& node, Visit visit);
  void find_ranges(const NodeSurvey& node, size_t first, const uint32_t* orders);
  template <class Add>
  void with_bins(const Candidate& candidate, const uint32_t* orders, Add add) const;
  void sum_tallies(const NodeSurvey& node, const forest::Scale<int64_t>& scale, const uint32_t* orders);
  void count_classes(const NodeSurvey& node, const uint32_t* orders);

  Context& context_;
  const forest::Training& training_;
  Scanner<int64_t> scanner_;
  std::vector<Candidate> group_;
  std::array<Histogram<int64_t>, kGroup> histograms_;
  std::vector<uint32_t> counts_;
  std::array<const uint32_t*, kTile> rows_{};
  std::array<uint32_t, kTile> ranks_{};
  std::array<Tally<int64_t>, kTile> tallies_{};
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
