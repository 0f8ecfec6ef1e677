// The numbers of a tour that are the same for every row, worked out once so that a walk needs no division. walk.h
// defines z, f and the slope.
#pragma once

#include <type_traits>

#include "forest/shap/tour.h"

// A CPU's walk gets its vector instructions from the function that it is inlined into.
#ifdef __CUDACC__
#define ZF_WALK __device__ __forceinline__
#define ZF_EACH_POINT _Pragma("unroll")
#else
#define ZF_WALK __attribute__((always_inline)) inline
#define ZF_EACH_POINT _Pragma("GCC unroll 12")
#endif

namespace zf::forest::shap {

// A number for each quadrature point.
template <uint32_t kPoints>
struct alignas(16) Line {
  double at[kPoints];
};

// The integers of an Edge, which a GPU reads in one load.
struct alignas(16) Links {
  // Beside an Edge's flags: its kKeepsMissing for the splits above, and whether it has no rise.
  static constexpr uint32_t kKeptMissing = 32;
  static constexpr uint32_t kLevel = 64;

  uint32_t column;
  uint32_t order_at;
  uint32_t parent;
  uint32_t flags;
};

// An edge, with its numbers at the points of a pass.
template <uint32_t kPoints>
struct Step {
  Links links;
  Interval kept_above;
  Interval kept;
  double share;  // of this split alone
  double rise;
  Line<kPoints> known;     // the chance that the column is known, for a row that has followed its splits above
  Line<kPoints> followed;  // the slope times the point's weight, for such a row that follows this split too,
  Line<kPoints> strayed;   // and for one that does not; for any other row it is 0
};

ZF_HD size_t step_bytes(uint32_t points) { return sizeof(Step<2>) + 3 * sizeof(double) * (points - 2); }

// Calls use() with the number of points as a constant.
template <uint32_t kPoints = 2, class Use>
ZF_WALK void with_points(uint32_t points, const Use& use) {
  if constexpr (kPoints < kMostPoints) {
    if (points > kPoints) return with_points<kPoints + 2>(points, use);
  }
  use(std::integral_constant<uint32_t, kPoints>{});
}

// `edges` are those of the pass's tour.
template <uint32_t kPoints>
ZF_WALK void fill_step(const Pass& pass, const Edge* edges, uint32_t index, Step<kPoints>& step) {
  const Edge edge = edges[index];
  const Edge above = edge.previous == kNoEdge ? no_splits() : edges[edge.previous];
  const uint32_t kept_missing = (above.flags & Edge::kKeepsMissing) != 0 ? Links::kKeptMissing : 0;
  step.links = {edge.column, edge.order_at, edge.parent,
                edge.flags | kept_missing | (edge.rise == 0 ? Links::kLevel : 0)};
  step.kept_above = above.kept;
  step.kept = edge.kept;
  step.share = edge.share / above.share;
  step.rise = edge.rise;
  ZF_EACH_POINT
  for (uint32_t point = 0; point < kPoints; ++point) {
    const double t = pass.rule[point].t;
    const double rest = 1 - t;
    const double f_above = above.share * rest + t;
    const double f = edge.share * rest + t;
    // One division serves all three.
    const double inverse = 1 / (f_above * f * rest);
    const double weighted = pass.rule[point].weight * inverse;
    step.known.at[point] = t * inverse * (f * rest);
    step.followed.at[point] = weighted * rest * (above.share - edge.share);
    step.strayed.at[point] = -weighted * f;
  }
}

}  // namespace zf::forest::shap
