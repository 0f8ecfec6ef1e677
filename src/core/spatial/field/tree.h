// The plane tree as the fast multipole method needs it: the same z-order cells, halved at medians into leaves of 32.
//
// A search's result does not depend on the shape of its tree, but a sum of expansions does. So here the halving has one
// definition for both backends, and every halving is a node, which lets a walk take sources at just the size that the
// accuracy allows.
#pragma once

#include <vector>

#include "spatial/tree/planes.h"

namespace zf::field {

using spatial::kCellSize;
using spatial::kLeafSize;

// No leaf has more nodes above it.
constexpr int kMaxDepth = 64;

template <class Real>
struct alignas(16) Charge {
  Real place[3];
  Real charge;
};

// A node, with a sphere around its points.
struct alignas(16) Ball {
  double centre[3];  // Of the charges' magnitudes, so that a dominant charge adds little to the higher moments.
  double radius;
  double strength;       // The sum of those magnitudes.
  uint32_t first_child;  // The other follows it. 0 for a leaf.
  uint32_t size;
  uint32_t begin;  // The position of its first point.

  ZF_HD bool is_leaf() const { return first_child == 0; }
};

// A node that gets a local expansion. Those of one tier cover all points, and each lies in one of the tier above.
struct Target {
  uint32_t node;
  uint32_t parent;  // Its place in that tier.
};

// The points of the first half, when a part of a cell with more than a leaf's worth is halved.
ZF_HD uint32_t first_half(uint32_t size) { return (divide_up(size, kLeafSize) + 1) / 2 * kLeafSize; }

// Halving orders a part's points by this key along its longest side, the first of equal ones, and at last each leaf's
// points by item. An item is a point's place in its cell beforehand, and a step is its coordinate on a grid.
struct HalvingKey {
  static constexpr uint32_t kSteps = 1U << 21;

  // Steps per unit of length, in a cell whose longest side is `side`.
  ZF_HD static double density(double side) { return side > 0 ? (kSteps - 1) / side : 0; }
  ZF_HD static uint32_t of(uint32_t step, uint32_t item) { return step * kCellSize + item; }
  ZF_HD static uint32_t item(uint32_t key) { return key % kCellSize; }
};

// A node at or above the cells.
struct UpperNode {
  uint32_t begin;
  uint32_t size;
  uint32_t first_child;
};

// The shape of the tree from its cells upwards. There are few cells, so the host works it out for both backends.
struct Outline {
  std::vector<UpperNode> nodes;  // Level by level from the root. The nodes inside the cells are numbered after them.
  std::vector<uint32_t> level_begin;       // And the number of those nodes.
  std::vector<uint32_t> first_leaf;        // By cell, and the number of leaves.
  std::vector<std::vector<Target>> tiers;  // From the top down to the cells.

  // A cell has two nodes inside it for each of its leaves but one.
  size_t node_count() const { return nodes.size() + 2 * (first_leaf.back() - tiers.back().size()); }
};

Outline outline_tree(const std::vector<spatial::Cut>& cuts);

template <class Backend>
struct Tree {
  template <class T>
  using Array = typename Backend::template Array<T>;

  Outline outline;
  Array<Charge<double>> points;  // By position.
  Array<uint32_t> rows;
  Array<Ball> balls;
  Array<Target> leaves;  // The lowest tier.
};

}  // namespace zf::field
