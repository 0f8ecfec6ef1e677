// The charges as the passes read them: their tree, with each node's moments, in one precision.
#pragma once

#include "spatial/field/build.h"
#include "spatial/field/expansions.h"

namespace zf::field {

template <class Real>
struct Sources {
  const Ball* balls;
  const Charge<double>* points;
  // In float, the points' offsets from the centres of their leaves, so that a distant origin costs no digits.
  // In double, the points themselves.
  const Charge<Real>* tiles;
  const Moments<Real>* moments;
  const Moments<Real>* no_moments;  // All 0.
  double softening_square;
};

template <class Real>
ZF_HD Moments<Real> moments_of_leaf(const Ball& leaf, const Charge<double>* points, const Charge<Real>* tiles) {
  constexpr int kDegree = Moments<Real>::kDegree;
  const auto inverse = static_cast<Real>(-inverse_or_zero(leaf.radius));
  Moments<Real> moments{};
  for (uint32_t at = leaf.begin; at < leaf.begin + leaf.size; ++at) {
    const Charge<Real> point = tiles[at];
    Real y[3];
    for (int axis = 0; axis < 3; ++axis)
      y[axis] = (kIsSingle<Real> ? point.place[axis] : Real(points[at].place[axis] - leaf.centre[axis])) * inverse;
    Real products[terms_up_to(kDegree)];
    find_products<kDegree, Real>(point.charge, y, products);
    ZF_UNROLL
    for (int term = 0; term < terms_up_to(kDegree); ++term) moments.terms[term] += products[term];
  }
  return moments;
}

template <class Real>
ZF_HD Moments<Real> moments_of_parent(const Ball& parent, const Ball* balls, const Moments<Real>* all) {
  constexpr int kDegree = Moments<Real>::kDegree;
  const double inverse = inverse_or_zero(parent.radius);
  Moments<Real> moments{};
  for (uint32_t child = parent.first_child; child < parent.first_child + 2; ++child) {
    Moments<Real> moved = all[child];
    Real shift[3];
    for (int axis = 0; axis < 3; ++axis)
      shift[axis] = static_cast<Real>((parent.centre[axis] - balls[child].centre[axis]) * inverse);
    change_unit<kDegree>(static_cast<Real>(balls[child].radius * inverse), 0, moved.terms);
    shift_terms<kDegree, -1>(shift, moved.terms);
    ZF_UNROLL
    for (int term = 0; term < terms_up_to(kDegree); ++term) moments.terms[term] += moved.terms[term];
  }
  return moments;
}

template <class Backend>
auto tiles_in_float(Backend& backend, const Tree<Backend>& tree) -> typename Backend::template Array<Charge<float>> {
  auto tile_array = backend.template array<Charge<float>>(tree.points.size());
  Charge<float>* tiles = tile_array.data();
  const Charge<double>* points = tree.points.data();
  const Ball* balls = tree.balls.data();
  const Target* leaves = tree.leaves.data();
  backend.for_each(tree.leaves.size() * kLeafSize, [=] ZF_LAMBDA(size_t slot) {
    const Ball& leaf = balls[leaves[slot / kLeafSize].node];
    if (slot % kLeafSize >= leaf.size) return;
    const size_t at = leaf.begin + slot % kLeafSize;
    Charge<float> offset{{}, static_cast<float>(points[at].charge)};
    for (int axis = 0; axis < 3; ++axis)
      offset.place[axis] = static_cast<float>(points[at].place[axis] - leaf.centre[axis]);
    tiles[at] = offset;
  });
  return tile_array;
}

// By node, and then those of no charge.
template <class Real, class Backend>
auto find_moments(Backend& backend, const Tree<Backend>& tree, const Charge<Real>* tiles) ->
    typename Backend::template Array<Moments<Real>> {
  auto moment_array = backend.template filled<Moments<Real>>(tree.balls.size() + 1, 0);
  Moments<Real>* moments = moment_array.data();
  const Charge<double>* points = tree.points.data();
  const Ball* balls = tree.balls.data();
  const Target* leaves = tree.leaves.data();
  backend.for_each_task(tree.leaves.size(), [=] ZF_LAMBDA(size_t leaf) {
    moments[leaves[leaf].node] = moments_of_leaf(balls[leaves[leaf].node], points, tiles);
  });
  each_parent_upwards(backend, tree,
                      [=] ZF_LAMBDA(uint32_t node) { moments[node] = moments_of_parent(balls[node], balls, moments); });
  return moment_array;
}

}  // namespace zf::field
