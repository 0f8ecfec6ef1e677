// The queries for which every pair is summed, to plan the accuracy and to check it.
//
// Most are spread evenly. But a small dense clump can hold nearly all of the field's root mean square and none of those
// queries, so the rest are drawn from the leaves whose own charges are strongest for their size.
#pragma once

#include "base/atomic.h"
#include "spatial/field/tree.h"
#include "spatial/sorted.h"

namespace zf::field {

constexpr uint32_t kEvenSamples = 96;
constexpr uint32_t kDenseSamples = 32;

// One query from each of kEvenSamples equal stretches. Its place in the stretch varies, or points on a lattice would
// give the same corner of a leaf each time.
ZF_HD uint32_t even_position(uint32_t sample, uint64_t query_count) {
  constexpr uint32_t kGoldenFraction = 0x9E3779B9;
  const uint64_t within = query_count * static_cast<uint32_t>((sample + 1) * kGoldenFraction) >> 32;
  return static_cast<uint32_t>((query_count * sample + within) / kEvenSamples);
}

// About the field at a leaf's edge. One that is not full may be a lone point or a close pair, which is no clump.
ZF_HD double own_field(const Ball& leaf, double softening) {
  if (leaf.size < kLeafSize) return 0;
  return leaf.strength / (leaf.radius * leaf.radius + softening * softening + 0x1p-900);
}

// The running sums of the squares of the leaves' own fields, as integers.
template <class Backend>
auto weigh_leaves(Backend& backend, const Tree<Backend>& tree, double softening) ->
    typename Backend::template Array<uint64_t> {
  const size_t count = tree.leaves.size();
  const Ball* balls = tree.balls.data();
  const Target* leaves = tree.leaves.data();
  // The least of the inverted bits is the strongest field.
  const auto strongest_array = backend.template filled<uint64_t>(1, 0xFF);
  uint64_t* strongest = strongest_array.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t leaf) {
    atomic_lower(strongest, ~bit_cast<uint64_t>(own_field(balls[leaves[leaf].node], softening)));
  });
  auto weight_array = backend.template filled<uint64_t>(count + 1, 0);
  uint64_t* weights = weight_array.data();
  backend.for_each(count, [=] ZF_LAMBDA(size_t leaf) {
    const double share = own_field(balls[leaves[leaf].node], softening) * scale_for(bit_cast<double>(~*strongest));
    weights[leaf] = 1 + static_cast<uint64_t>(share * share * 0x1p32);
  });
  backend.exclusive_sum(weights, count + 1);
  return weight_array;
}

// The positions of the even samples, and then of the dense ones.
template <class Backend>
auto sample_positions(Backend& backend, const Tree<Backend>& tree, double softening) ->
    typename Backend::template Array<uint32_t> {
  const auto weight_array = weigh_leaves(backend, tree, softening);
  auto position_array = backend.template array<uint32_t>(kEvenSamples + kDenseSamples);
  const uint64_t* before = weight_array.data();
  uint32_t* positions = position_array.data();
  const Ball* balls = tree.balls.data();
  const Target* leaves = tree.leaves.data();
  const size_t leaf_count = tree.leaves.size();
  const size_t query_count = tree.points.size();
  backend.for_each(kEvenSamples, [=] ZF_LAMBDA(size_t at) { positions[at] = even_position(at, query_count); });
  backend.for_each(kDenseSamples, [=] ZF_LAMBDA(size_t at) {
    const uint64_t wanted = before[leaf_count] / (2 * kDenseSamples) * (2 * at + 1);
    const size_t leaf = spatial::count_below(before, leaf_count, wanted + 1) - 1;
    const Ball& ball = balls[leaves[leaf].node];
    positions[kEvenSamples + at] = ball.begin + at % ball.size;
  });
  return position_array;
}

}  // namespace zf::field
