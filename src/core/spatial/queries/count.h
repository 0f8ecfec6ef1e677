// The Reducers that count each query's neighbours.
#pragma once

#include "spatial/queries/reducer.h"

namespace zf::spatial {

struct Counting : ReducerDefaults {
  using State = uint32_t;

  int32_t* counts;
  uint32_t enough = ~0U;  // Counting may stop here.

  ZF_HD static State start(uint32_t /*query*/) { return 0; }
  ZF_HD static void merge(State& count, State other) { count += other; }
  ZF_HD bool is_done(State count) const { return count >= enough; }
  ZF_HD void finish(uint32_t query, State count) const { counts[query] = static_cast<int32_t>(count); }
};

struct Count : Counting {
  static constexpr bool kTakesNodes = true;
  // DBSCAN and the lists within a radius count too, in any number of axes.
  static constexpr bool kHasKernelForEachWidth = true;

  ZF_HD static void pair(State& count, const Pair& /*pair*/) { ++count; }
  ZF_HD static void whole_node(State& count, uint32_t points) { count += points; }
  std::vector<Column> columns() { return {{Column::kResult, counts}}; }
  static double pair_nanoseconds() { return 0; }
};

// Counts each neighbour as so many, and so must look at them all. The weights add up to under 2^31.
struct WeightedCount : Counting {
  const int32_t* weights;

  ZF_HD void pair(State& count, const Pair& pair) const { count += weights[pair.row]; }
  std::vector<Column> columns() { return {{Column::kOfPoints, weights}, {Column::kResult, counts}}; }
  static double pair_nanoseconds() { return 2; }
};

using CountSearch = Fold<Count>;

}  // namespace zf::spatial
