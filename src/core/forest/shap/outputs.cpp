#include "forest/shap/outputs.h"

#include "base/parallel.h"
#include "forest/targets/leaf_values.h"

namespace zf::forest::shap {
namespace {

// Of one output's values over some leaves. All are halved, so that no difference overflows.
struct Halves {
  double least = kInfinity;
  double most = -kInfinity;
  double mean = 0;  // less the anchor
};

void survey_tree(const Tree& tree, const Shape& shape, Span<const double> anchors, Span<Halves> found) {
  if (!tree.has_draws()) throw_damaged("a tree lacks its draws");
  double draws = 0;
  for (uint32_t leaf = 0; leaf < tree.header.leaves(); ++leaf) draws += tree.draws(leaf);
  for (uint32_t leaf = 0; leaf < tree.header.leaves(); ++leaf) {
    const double share = tree.draws(leaf) / draws;
    if (!(share > 0)) throw_damaged();
    for_each_value(tree, leaf, shape, [&](uint32_t output, double value) {
      Halves& halves = found[output];
      halves = {smaller(halves.least, value / 2), larger(halves.most, value / 2),
                halves.mean + share * (value / 2 - anchors[output])};
    });
  }
}

}  // namespace

Outputs::Outputs(Context& context, const StoredForest& stored)
    : stored_(stored), walked_(distinct_outputs(stored.shape())) {
  // A tree adds at most twice the range to a total.
  const int unit_bits = smaller(kMostUnitBits, 61 - bit_width(stored.shape().trees));
  const FullView view = stored.full();
  const Shape& shape = view.shape;
  const bool has_classes = holds_shares(shape.target);
  // Summing from one of the values keeps a large offset out of the rounding.
  std::vector<double> anchors(shape.outputs);
  if (!has_classes) for_each_value(view.tree(0), 0, shape, [&](uint32_t at, double value) { anchors[at] = value / 2; });
  std::vector<Halves> found(size_t{shape.trees} * shape.outputs);
  parallel_for(context, shape.trees, divide_up(size_t{shape.trees} << 14, stored.leaves()),
               [&](size_t begin, size_t end, int) {
                 for (size_t tree = begin; tree < end; ++tree) {
                   survey_tree(view.tree(static_cast<uint32_t>(tree)), shape, anchors,
                               {&found[tree * shape.outputs], shape.outputs});
                 }
               });
  for (uint32_t output = 0; output < shape.outputs; ++output) {
    Halves all;
    for (size_t at = output; at < found.size(); at += shape.outputs) {
      all = {smaller(all.least, found[at].least), larger(all.most, found[at].most),
             all.mean + found[at].mean / shape.trees};
    }
    baselines_.push_back(2 * (anchors[output] + all.mean));
    // Even a constant output must be a finite number of units.
    const int exponent = larger(exponent_above(all.most - all.least) + 1, exponent_above(all.most) - 60);
    units_.push_back(power_of_two((has_classes ? 0 : exponent) - unit_bits));
  }
}

void Outputs::read_leaves(const Tree& tree, uint32_t output, std::vector<double>& values) const {
  const Shape& shape = stored_.shape();
  const double per_unit = 1 / units_[output];
  // Other outputs go to a spare place at the end, which saves a branch that cannot be predicted.
  const auto leaves = static_cast<uint32_t>(tree.header.leaves());
  values.assign(size_t{leaves} + 1, 0);
  for (uint32_t leaf = 0; leaf < leaves; ++leaf) {
    for_each_value(tree, leaf, shape,
                   [&](uint32_t at, double value) { values[at == output ? leaf : leaves] = value * per_unit; });
  }
  values.pop_back();
}

}  // namespace zf::forest::shap
