// The Reducer of zlof(), in three steps over the k nearest other points. Each needs the one before for all points.
//
// A point's reach is the mean, over its neighbours, of the greater of its distance to one and that one's distance to
// its own last neighbour. Its factor is the mean ratio of its reach to theirs. Only a pile of copies has a reach of 0.
#pragma once

#include "spatial/queries/reducer.h"

namespace zf::spatial {

struct OutlierStep : ReducerDefaults {
  // Lists come in order, so their sums may be doubles.
  static constexpr bool kTakesRadius = false;

  enum Kind : uint8_t { kLastDistance, kReach, kFactor };
  struct State {
    double own_reach = 0;
    double total = 0;
    uint32_t count = 0;
    uint32_t piled = 0;
  };

  Kind kind;
  const double* before;  // The results of the step before, or null.
  double* results;       // NA for a point without neighbours.
  // Of kFactor: the share of the neighbours that are in piles. Their ratios are left for the caller to add.
  double* piled = nullptr;

  ZF_HD State start(uint32_t query) const { return {kind == kFactor ? before[query] : 0}; }

  ZF_HD void pair(State& state, const Pair& pair) const {
    ++state.count;
    if (kind == kLastDistance) {
      state.total = pair.ruler.length(pair.square);
    } else if (kind == kReach) {
      state.total += larger(pair.ruler.length(pair.square), before[pair.row]);
    } else if (before[pair.row] > 0) {
      state.total += state.own_reach / before[pair.row];
    } else {
      ++state.piled;
    }
  }

  // `other` has the later neighbours.
  ZF_HD void merge(State& state, const State& other) const {
    state.total = kind == kLastDistance ? larger(state.total, other.total) : state.total + other.total;
    state.count += other.count;
    state.piled += other.piled;
  }

  ZF_HD void finish(uint32_t query, const State& state) const {
    const double result = kind == kLastDistance ? state.total : state.total / state.count;
    // The backends give NaN different bits, so each is replaced.
    results[query] = state.count > 0 && result >= 0 ? result : bit_cast<double>(kMissingRealBits);
    if (kind == kFactor) piled[query] = state.piled > 0 ? static_cast<double>(state.piled) / state.count : 0;
  }

  std::vector<Column> columns() {
    return {{Column::kOfPoints, before}, {Column::kResult, results}, {Column::kResult, piled}};
  }
  static double pair_nanoseconds() { return 15; }
};

}  // namespace zf::spatial
