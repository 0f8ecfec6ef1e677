// From the caller's points to the tree of tree.h, on either backend.
#pragma once

#include "spatial/field/arithmetic.h"
#include "spatial/field/tree.h"
#include "spatial/tree/build.h"

namespace zf::field {

// Calls `body` for the parents from node `first` on that have more than `above` points, and at most `most`.
template <class Body>
struct ParentsOfSize {
  const Ball* balls;
  uint32_t first;
  uint32_t above;
  uint32_t most;
  Body body;

  ZF_HD void operator()(size_t at) const {
    const Ball& ball = balls[first + at];
    if (!ball.is_leaf() && ball.size > above && ball.size <= most) body(static_cast<uint32_t>(first + at));
  }
};

// Calls body(node) for each node that is no leaf, after its children.
template <class Backend, class Body>
void each_parent_upwards(Backend& backend, const Tree<Backend>& tree, Body body) {
  const std::vector<uint32_t>& level_begin = tree.outline.level_begin;
  const auto visit = [&](uint32_t first, size_t end, uint32_t above, uint32_t most) {
    backend.for_each_task(end - first, ParentsOfSize<Body>{tree.balls.data(), first, above, most, body});
  };
  for (uint32_t size = kLeafSize; 2 * size < kCellSize; size *= 2)
    visit(level_begin.back(), tree.balls.size(), size, 2 * size);
  for (size_t level = level_begin.size() - 1; level > 0; --level)
    visit(level_begin[level - 1], level_begin[level], 0, ~0U);
}

// Gives every node its points and children, and lists the leaves.
template <class Backend>
void link_nodes(Backend& backend, Tree<Backend>& tree) {
  const Outline& outline = tree.outline;
  tree.balls = backend.template array<Ball>(outline.node_count());
  tree.leaves = backend.template array<Target>(outline.first_leaf.back());
  const auto upper_array = backend.to_array(outline.nodes);
  const auto cell_array = backend.to_array(outline.tiers.back());
  const auto first_leaf_array = backend.to_array(outline.first_leaf);
  const UpperNode* upper = upper_array.data();
  const Target* cells = cell_array.data();
  const uint32_t* first_leaf = first_leaf_array.data();
  Ball* balls = tree.balls.data();
  Target* leaves = tree.leaves.data();
  const auto upper_count = static_cast<uint32_t>(outline.nodes.size());
  backend.for_each(upper_count, [=] ZF_LAMBDA(size_t node) {
    balls[node] = {{}, 0, 0, upper[node].first_child, upper[node].size, upper[node].begin};
  });
  // Each leaf descends from its cell, and writes the nodes that it is the first leaf of.
  backend.for_each(cell_array.size() * spatial::kMaxChildren, [=] ZF_LAMBDA(size_t at) {
    const auto cell = static_cast<uint32_t>(at / spatial::kMaxChildren);
    const uint32_t leaf = at % spatial::kMaxChildren;
    const UpperNode whole = upper[cells[cell].node];
    if (leaf * kLeafSize >= whole.size) return;
    uint32_t node = cells[cell].node;
    for (uint32_t begin = 0, size = whole.size;;) {
      const uint32_t middle = begin + first_half(size);
      const uint32_t child =
          size <= kLeafSize ? 0 : upper_count + 2 * (first_leaf[cell] - cell + middle / kLeafSize - 1);
      if (begin == leaf * kLeafSize) balls[node] = {{}, 0, 0, child, size, whole.begin + begin};
      if (child == 0) break;
      const bool is_second = leaf * kLeafSize >= middle;
      node = child + (is_second ? 1 : 0);
      size = is_second ? begin + size - middle : middle - begin;
      begin = is_second ? middle : begin;
    }
    leaves[first_leaf[cell] + leaf] = {node, cell};
  });
}

ZF_HD double distance_between(const double* a, const double* b) {
  const double offset[3] = {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
  return sqrt(softened_square(offset, 0.0));
}

ZF_HD void fit_leaf(const Charge<double>* points, Ball& ball, spatial::Box<3>& box) {
  // So that charges of 0 have a centre too.
  constexpr double kLeastStrength = 0x1p-200;
  const Charge<double> first = points[0];
  double strength = 0;
  double pull[3] = {};
  spatial::Box<3> fitted{{kInfinity, kInfinity, kInfinity}, {-kInfinity, -kInfinity, -kInfinity}};
  for (uint32_t at = 0; at < ball.size; ++at) {
    const Charge<double> point = points[at];
    const double weight = fabs(point.charge) + kLeastStrength;
    strength += weight;
    for (int axis = 0; axis < 3; ++axis) {
      pull[axis] = fused(weight, point.place[axis] - first.place[axis], pull[axis]);
      fitted.low[axis] = smaller(fitted.low[axis], point.place[axis]);
      fitted.high[axis] = larger(fitted.high[axis], point.place[axis]);
    }
  }
  double centre[3];
  for (int axis = 0; axis < 3; ++axis) ball.centre[axis] = centre[axis] = first.place[axis] + pull[axis] / strength;
  double square = 0;
  for (uint32_t at = 0; at < ball.size; ++at) {
    const Charge<double> point = points[at];
    const double offset[3] = {point.place[0] - centre[0], point.place[1] - centre[1], point.place[2] - centre[2]};
    square = larger(square, softened_square(offset, 0.0));
  }
  ball.radius = sqrt(square);
  ball.strength = strength;
  box = fitted;
}

// The radius reaches round both children's spheres, or to the furthest corner of the box if that is nearer.
ZF_HD void fit_parent(uint32_t node, Ball* balls, spatial::Box<3>* boxes) {
  Ball ball = balls[node];
  const Ball a = balls[ball.first_child];
  const Ball b = balls[ball.first_child + 1];
  ball.strength = a.strength + b.strength;
  const double share = b.strength / ball.strength;
  spatial::Box<3> box = boxes[ball.first_child];
  const spatial::Box<3> other = boxes[ball.first_child + 1];
  double corner[3];
  for (int axis = 0; axis < 3; ++axis) {
    ball.centre[axis] = fused(share, b.centre[axis] - a.centre[axis], a.centre[axis]);
    box.low[axis] = smaller(box.low[axis], other.low[axis]);
    box.high[axis] = larger(box.high[axis], other.high[axis]);
    corner[axis] = larger(ball.centre[axis] - box.low[axis], box.high[axis] - ball.centre[axis]);
  }
  ball.radius = smaller(sqrt(softened_square(corner, 0.0)), larger(distance_between(ball.centre, a.centre) + a.radius,
                                                                   distance_between(ball.centre, b.centre) + b.radius));
  balls[node] = ball;
  boxes[node] = box;
}

template <class Backend>
void fit_balls(Backend& backend, const Tree<Backend>& tree) {
  const auto box_array = backend.template array<spatial::Box<3>>(tree.balls.size());
  spatial::Box<3>* boxes = box_array.data();
  Ball* balls = tree.balls.data();
  const Target* leaves = tree.leaves.data();
  const Charge<double>* points = tree.points.data();
  backend.for_each_task(tree.leaves.size(), [=] ZF_LAMBDA(size_t leaf) {
    const uint32_t node = leaves[leaf].node;
    fit_leaf(points + balls[node].begin, balls[node], boxes[node]);
  });
  each_parent_upwards(backend, tree, [=] ZF_LAMBDA(uint32_t node) { fit_parent(node, balls, boxes); });
}

// The powers of two that bring the size of the whole job, and its largest charge, to just under 1. That changes no
// digit, and keeps the sums within range.
struct Units {
  int length;
  int charge;
};

// `charges` are by row, in the backend's memory, or null for queries. The cloud is on the scale for sorting.
template <class Backend>
Tree<Backend> build_tree(Backend& backend, spatial::Cloud<Backend> cloud, const double* charges, Units units) {
  Tree<Backend> tree;
  tree.rows = spatial::rows_in_order(backend, cloud.count);
  uint32_t* rows = tree.rows.data();
  const spatial::Source source{cloud.coordinates.data(), 3, 1, nullptr};
  const std::vector<spatial::Cut> cuts = spatial::sort_into_cells(backend, source, cloud.frame, rows, cloud.count);
  backend.halve_cells(source, backend.to_array(cuts), rows);

  tree.points = backend.template array<Charge<double>>(cloud.count);
  Charge<double>* points = tree.points.data();
  const int shift = units.length - std::ilogb(cloud.frame.scale);
  backend.for_each(cloud.count, [=] ZF_LAMBDA(size_t at) {
    Charge<double> point{{}, charges == nullptr ? 1 : times_two_to(charges[rows[at]], units.charge)};
    for (int axis = 0; axis < 3; ++axis) point.place[axis] = times_two_to(source.at(rows[at], axis), shift);
    points[at] = point;
  });
  tree.outline = outline_tree(cuts);
  link_nodes(backend, tree);
  fit_balls(backend, tree);
  return tree;
}

}  // namespace zf::field
