// The plane tree. Its cells are the largest z-order cells of at most 1,024 points, each cut at medians into leaves of
// 32. Each plane above joins up to 32 nodes, so a warp or a few vectors test all of a node's children at once.
// No result depends on the shape of the tree.
#pragma once

#include <vector>

#include "spatial/space/scale.h"

namespace zf::spatial {

constexpr uint32_t kLeafSize = 32;
constexpr uint32_t kMaxChildren = 32;
constexpr uint32_t kCellSize = kLeafSize * kMaxChildren;
constexpr int kMaxPlanes = 16;
constexpr uint32_t kNoRow = ~0U;
constexpr uint32_t kNoNode = ~0U;

// Nodes are numbered plane by plane from the top, so a node's children end where the next node's begin.
struct alignas(16) Node {
  uint32_t begin;  // Its points' positions.
  uint32_t end;
  uint32_t first_child;
  uint32_t first_row;  // The lowest row in it, which settles ties without a visit. That keeps duplicates cheap.

  ZF_HD uint32_t size() const { return end - begin; }
};

// Room for one box of up to `Axes` axes.
template <int Axes = kMaxTreeAxes>
struct Box {
  double low[Axes];
  double high[Axes];

  ZF_HD operator BoxView() const { return {low, high}; }
};

// A node's children, or a leaf's points, as boxes stored axis by axis.
struct Parts {
  BoxView boxes;
  size_t stride;
  uint32_t count;
};

// A tree as the searches read it, by pointers to a backend's memory. Coordinates and corners are stored axis by axis,
// with a leaf's worth of zeros after each axis, so that a vector load never runs past the end.
struct TreeView {
  Metric metric;
  uint32_t count;
  size_t stride;
  double* coordinates;
  uint32_t* rows;  // The input row at each position.

  uint32_t top_count;  // The nodes of the top plane. There are no nodes above kMaxTreeAxes axes.
  uint32_t first_leaf;
  uint32_t node_count;
  size_t box_stride;
  Node* nodes;
  double* low;
  double* high;

  ZF_HD uint32_t leaf_count() const { return node_count - first_leaf; }
  ZF_HD bool is_leaf(uint32_t node) const { return node >= first_leaf; }
  ZF_HD uint32_t child_count(uint32_t node) const { return nodes[node + 1].first_child - nodes[node].first_child; }

  ZF_HD Parts parts(uint32_t node) const {
    const uint32_t first = is_leaf(node) ? nodes[node].begin : nodes[node].first_child;
    if (is_leaf(node)) return {{coordinates + first, coordinates + first}, stride, nodes[node].size()};
    return {{low + first, high + first}, box_stride, child_count(node)};
  }

  ZF_HD uint32_t first_row_of_part(uint32_t node, uint32_t part) const {
    return is_leaf(node) ? rows[nodes[node].begin + part] : nodes[nodes[node].first_child + part].first_row;
  }

  ZF_HD void read_point(uint32_t position, double* point) const {
    for (int axis = 0; axis < metric.axes; ++axis) point[axis] = coordinates[axis * stride + position];
  }

  template <int Axes = kMaxTreeAxes>
  ZF_HD Box<Axes> box(uint32_t node) const {
    Box<Axes> corners{};
    for (int axis = 0; axis < metric.axes; ++axis) {
      corners.low[axis] = low[axis * box_stride + node];
      corners.high[axis] = high[axis * box_stride + node];
    }
    return corners;
  }
};

// Unsorted points that a tree is built from: all of a row-major table, or some positions of another tree.
struct Source {
  const double* coordinates;
  size_t point_stride;
  size_t axis_stride;
  const uint32_t* rows;  // Null if each point is its own row.

  ZF_HD double at(uint32_t point, int axis) const { return coordinates[point * point_stride + axis * axis_stride]; }
  ZF_HD uint32_t row(uint32_t point) const { return rows == nullptr ? point : rows[point]; }
};

// What a tree knows of its points' coordinates.
struct Frame {
  int axes = 0;                 // Without padding.
  std::vector<Extent> extents;  // Before scaling; one per axis, or one in all above kMaxTreeAxes.
  Space space;                  // That of the embedded points, with padding, before scaling.
  double scale = 1;

  Extent whole_extent() const { return join_extents(extents, 1)[0]; }
};

// Owns the arrays that its view points to.
template <class Backend>
struct Tree {
  template <class T>
  using Array = typename Backend::template Array<T>;

  Frame frame;
  std::vector<uint32_t> plane_begin;  // Each plane's first node, and the number of nodes.
  TreeView view{};
  Array<double> coordinates;
  Array<uint32_t> rows;
  Array<Node> nodes;
  Array<double> corners;
  Array<Axis> along;
  Array<Translations> translations;  // One in a skewed cell, or else none.

  size_t bytes() const { return coordinates.bytes() + rows.bytes() + nodes.bytes() + corners.bytes(); }

  // Calls step(first node, count) for each plane, from the leaves up.
  template <class Step>
  void each_plane_upwards(Step step) const {
    for (size_t plane = plane_begin.size() - 1; plane > 0; --plane) {
      step(plane_begin[plane - 1], plane_begin[plane] - plane_begin[plane - 1]);
    }
  }
};

}  // namespace zf::spatial
