// Relabelling a node's rows, for the targets of Form::relabelled. A backend calls relabel() before it searches the
// node. targets/labels.h says what labels and crews are.
#pragma once

#include "forest/grow/growth.h"

namespace zf::forest {

// What a target's relabel() is told of its node.
template <class Sum>
class NodeToLabel {
 public:
  template <class Crew>
  ZF_HD NodeToLabel(const Training& training, const Crew& crew, const Extent& extent, uint32_t depth)
      : response(training.response),
        draws(extent.draws),
        depth(depth),
        min_leaf_size(training.min_leaf_size),
        whole_mass(static_cast<Sum>(extent.draws)),
        training_(training),
        scale_(extent, Origin::zero) {
    if (training.is_weighted()) {
      Sum own = 0;
      crew.each([&](uint32_t /*place*/, Entry entry) { own += mass(entry); });
      whole_mass = crew.sum(own);
    }
    // Sums of 32 bits use all the room that they have. With 64, a row takes few enough that adding it seldom carries.
    const int bits = sizeof(Sum) == 4 ? 30 : 22 + bit_width(draws);
    units_per_mass_ = static_cast<float>(power_of_two(bits - bit_width(static_cast<uint64_t>(whole_mass))));
  }

  ZF_HD Sum mass(Entry entry) const { return training_.mass(scale_, entry); }

  // Mass in the units of labels. There is room for a channel's labels to add up to nearly twice whole_units().
  ZF_HD float units(Entry entry) const { return static_cast<float>(mass(entry)) * units_per_mass_; }
  ZF_HD float whole_units() const { return static_cast<float>(whole_mass) * units_per_mass_; }
  ZF_HD double draws_per_unit() const { return static_cast<float>(draws) / whole_units(); }

  const Response& response;
  uint32_t draws;
  uint32_t depth;
  uint32_t min_leaf_size;
  Sum whole_mass;

 private:
  const Training& training_;
  Scale<Sum> scale_;
  float units_per_mass_;
};

// Fills `labels`. The gain's unit is that of the fit's importances.
template <class Crew, class Sum>
ZF_HD Relabelling relabel(const Training& training, const Crew& crew, const Extent& extent, uint32_t depth,
                          const Labels<Sum>& labels) {
  const NodeToLabel<Sum> node(training, crew, extent, depth);
  Relabelling found = with_relabelling_target(training.response.target,
                                              [&](auto target) { return target.relabel(crew, node, labels); });
  found.gain_unit *= power_of_two(-training.importance_exponent);
  return found;
}

// What Training::gain() is to the other forms.
ZF_HD float gain_of(const Cut& cut, const Relabelling& relabelling) {
  return cut.found() ? static_cast<float>(cut.score * relabelling.gain_unit) : 0;
}

}  // namespace zf::forest
