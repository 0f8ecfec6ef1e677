// The list of targets. A target is all that the library knows about one kind of response.
//
// It is a struct without state, written once for host and device, which has:
//
//   kForm             how a row adds to its node's channels
//   Leaves            what a leaf holds: one of the kinds in leaves.h
//   accepts()         the criteria that may score its cuts
//   kPlainCriterion   its default among them, which must be a sum of squares
//   kOwnKernels       whether unweighted fits by that criterion get split kernels of their own. Those are faster, but
//                     add half a minute to the build; without them a target uses the general kernels.
//   contribution()    for the forms with numbers: a row's number in one channel. With Form::values it is also given
//                     the node's anchor, the lowest-numbered of its rows.
//   order_score()     a row's response as one small integer, by which a tree orders a factor's levels
//   loss()            how wrong predicted(index) is for a row, in units of 4^exponent if it is a squared error
//
// A target of Form::relabelled has neither contribution() nor loss(), since no row can be judged alone, but:
//
//   kInputs           the numbers in a row
//   has_outputs()     whether a leaf can hold so many values
//   kVoteExponent     every value in a leaf is below 2 to this power
//   pairs()           how many pairs of labels a row gets
//   relabel()         gives a node's rows their labels, as labels.h describes
//   impurity()        roughly what a draw adds to a tree's importances, given a Standardiser for each input
//
// R has a twin of each, in R/forest-target.R, which knows it by its place in this list.
#pragma once

#include <tuple>
#include <type_traits>

#include "forest/targets/causal.h"
#include "forest/targets/classes.h"
#include "forest/targets/mean.h"
#include "forest/targets/means.h"
#include "forest/targets/survival.h"

namespace zf::forest {

using Targets = std::tuple<Mean, Classes, Means, Survival, Causal>;

inline constexpr uint32_t kTargets = std::tuple_size_v<Targets>;

template <uint32_t kCode>
using TargetAt = std::tuple_element_t<kCode, Targets>;

// Returns use(target). Where the compiler knows the code, nothing is left of the choice.
template <uint32_t kCode = 0, class Use>
ZF_HD auto with_target(uint32_t code, const Use& use) {
  if constexpr (kCode + 1 < kTargets) {
    return code == kCode ? use(TargetAt<kCode>{}) : with_target<kCode + 1>(code, use);
  } else {
    return use(TargetAt<kCode>{});
  }
}

ZF_HD Form form_of(uint32_t code) {
  return with_target(code, [](auto target) { return decltype(target)::kForm; });
}

template <class Target>
ZF_HD bool is_target(uint32_t code) {
  return with_target(code, [](auto target) { return std::is_same_v<decltype(target), Target>; });
}

// As with_target(), for a code of Form::relabelled.
template <class Use>
ZF_HD auto with_relabelling_target(uint32_t code, const Use& use) {
  return is_target<Survival>(code) ? use(Survival{}) : use(Causal{});
}

ZF_HD bool holds_shares(uint32_t code) {
  return with_target(code, [](auto target) { return std::is_same_v<typename decltype(target)::Leaves, ShareLeaves>; });
}

// Returns use(the target's kind of leaf). Code that needs no more is compiled once for each kind, not for each target.
template <class Use>
ZF_HD auto with_leaves(uint32_t code, const Use& use) {
  return holds_shares(code) ? use(ShareLeaves{}) : use(ValueLeaves{});
}

// Whether a response or a stored forest can be of this target and have so many outputs.
inline bool is_possible(uint32_t code, uint32_t outputs) {
  if (code >= kTargets || outputs == 0) return false;
  const Form form = form_of(code);
  if (form == Form::relabelled) {
    return with_relabelling_target(code, [=](auto target) { return target.has_outputs(outputs); });
  }
  return outputs <= (form == Form::label ? kMaxClasses : form == Form::values ? kMaxValues : 1);
}

// A quantised leaf holds shares or one value, and nothing else.
inline bool can_be_quantized(uint32_t code) { return holds_shares(code) || form_of(code) == Form::value; }

// How many totals of votes a row has.
ZF_HD uint32_t vote_width(uint32_t code, uint32_t outputs) {
  return with_leaves(code, [=](auto leaves) { return leaves.totals(outputs); });
}

template <class AnyTree, class Add>
ZF_HD bool cast_votes(const AnyTree& tree, uint32_t leaf, const Shape& shape, const Add& add) {
  return with_leaves(shape.target, [&](auto leaves) { return leaves.cast_votes(tree, leaf, shape, add); });
}

// The target's loss(), or NaN if it has none.
template <class Target, class Predicted>
ZF_HD double row_loss(const Response& response, size_t row, const Predicted& predicted, int exponent) {
  double loss = kMissing;
  if constexpr (Target::kForm != Form::relabelled) loss = Target::loss(response, row, predicted, exponent);
  return loss;
}

// A row's number in a channel, if the target has the form kForm, and otherwise 0.
template <Form kForm>
ZF_HD double contribution(const Response& response, uint32_t row, uint32_t channel = 0, uint32_t anchor = 0) {
  return with_target(response.target, [&](auto target) {
    double number = 0;
    if constexpr (decltype(target)::kForm == kForm) number = target.contribution(response, row, channel, anchor);
    return number;
  });
}

}  // namespace zf::forest
