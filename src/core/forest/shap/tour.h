// Trees in the form that SHAP values are computed from. walk.h has the method.
//
// A tour is a connected part of one tree, for one output, as a list of edges in the order of a walk from the top. It
// starts with the path from the root, merged into one edge for each column, and each branch ends at a leaf. So tours
// can be walked in any order, by any number of threads, and their results added.
#pragma once

#include <array>
#include <vector>

#include "forest/shap/quadrature.h"
#include "forest/table.h"

namespace zf::forest::shap {

inline constexpr uint32_t kNoEdge = (1U << 27) - 1;

// The most quadrature points that a walk holds in registers.
inline constexpr uint32_t kMostPoints = 12;

// The most forks at which a walk may be waiting to take the second branch.
inline constexpr uint32_t kMostForks = 4;

// The numbers above `above` and up to `up_to`. `above` is NaN where there is no such bound, since -Inf is a value.
struct alignas(16) Interval {
  double above;
  double up_to;
};

// The step from a node to a child. It sums up all the splits on its column, from the root down to the child.
struct Edge {
  static constexpr uint32_t kKeepsMissing = 1;  // a missing value follows all those splits
  static constexpr uint32_t kFactor = 2;        // the interval holds positions in the tree's order of the levels
  static constexpr uint32_t kToLeaf = 4;
  static constexpr uint32_t kFirstBranch = 8;
  static constexpr uint32_t kSecondBranch = 16;

  Interval kept;  // the values that follow all those splits
  double share;   // the product of their shares of the draws
  double rise;    // the child's value less the node's, in the units of the totals
  uint32_t column;
  uint32_t order_at;       // for a factor, where the tree's order of its levels starts
  uint32_t parent;         // edges count from the start of their tour
  uint32_t previous : 27;  // the nearest edge above on the same column
  uint32_t flags : 5;
};

// Stands for the previous edge where there is none.
ZF_HD constexpr Edge no_splits() { return {{kMissing, kInfinity}, 1, 0, 0, 0, kNoEdge, kNoEdge, Edge::kKeepsMissing}; }

// One walk of a tour, over an even number of its quadrature points. Few tours need more than one.
struct Pass {
  size_t first_edge;
  size_t first_order;
  uint32_t edges;
  uint32_t output;
  uint32_t points;
  int coarseness;  // the low bits that a term of an interaction gives up, so as to fit 64 bits
  std::array<QuadraturePoint, kMostPoints> rule;
};

// The tours of some trees. Threads fill adjacent ones, so each has a cache line of its own.
struct alignas(128) Tours {
  std::vector<Pass> passes;
  std::vector<Edge> edges;
  std::vector<uint32_t> orders;  // as in the trees

  void clear() {
    passes.clear();
    edges.clear();
    orders.clear();
  }
};

}  // namespace zf::forest::shap
