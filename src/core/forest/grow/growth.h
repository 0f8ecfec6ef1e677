// The decisions in growing a tree. The backends differ only in how they schedule them.
//
// A tree starts as one node, which holds an Entry for each distinct row of its bag. A backend takes each node through
// these steps, with the members of Training:
//
//   1. It surveys the rows, for their Extent and their classes, and asks may_split().
//   2. It draws columns from column_order(), until it has `mtry` that vary in the node.
//   3. It scores their cuts from integer sums, on the node's own scale(), and keeps the best Cut.
//   4. It parts the entries between two children, and notes a GrownSplit.
//
// The result of these steps depends on no other node, so nodes may be split in any order. layout.h turns the splits
// into a stored tree.
#pragma once

#include <cmath>

#include "base/portable.h"
#include "forest/grow/fixed_point.h"
#include "forest/grow/ranks.h"
#include "forest/random.h"
#include "forest/targets/target.h"

namespace zf::forest {

// A node of up to this many distinct rows tries every cut; a larger one tries those between bins.
// These two are part of the algorithm: changing either changes the trees.
inline constexpr uint32_t kExactRows = 2048;
inline constexpr uint32_t kBins = 256;

// A distinct row of a tree's bag, with how often it was drawn. A node is a stretch of its tree's entries.
struct alignas(8) Entry {
  uint32_t row;
  uint16_t count;
  uint16_t label;  // its class from 0, or its cause
};

// The ranks of a column in a node: the lowest and highest that are not missing.
struct RankRange {
  uint32_t lowest = UINT32_MAX;
  uint32_t highest = 0;
  bool has_missing = false;

  ZF_HD bool varies() const { return lowest < highest || (has_missing && lowest == highest); }
};

// Spreads a node's own range of ranks evenly over the bins, or one rank to a bin if that fits.
class Binning {
 public:
  Binning() = default;
  ZF_HD explicit Binning(const RankRange& range)
      : below_(range.lowest - 1),
        highest_(range.highest),
        scale_(
            static_cast<uint32_t>(smaller<uint64_t>(((uint64_t{kBins} << 32) - 1) / (highest_ - below_), UINT32_MAX))) {
  }

  ZF_HD uint32_t below() const { return below_; }
  ZF_HD uint32_t scale() const { return scale_; }
  ZF_HD uint32_t bin(uint32_t rank) const { return high_product(rank - below_, scale_); }
  ZF_HD uint32_t last_rank_in(uint32_t bin) const {
    return below_ +
           static_cast<uint32_t>(smaller<uint64_t>((((uint64_t{bin} + 1) << 32) - 1) / scale_, highest_ - below_));
  }

 private:
  uint32_t below_;
  uint32_t highest_;
  uint32_t scale_;
};

// Ties go to the column drawn first, then to missing values on the right, then to the lower threshold.
struct Cut {
  float score = kNoScore;
  uint32_t column = 0;
  uint32_t last_left_rank = 0;
  bool missing_left = false;  // the heavier side, if the node has no missing value

  ZF_HD bool found() const { return score > kNoScore; }
  ZF_HD bool sends_left(uint32_t rank, uint32_t missing_rank) const {
    return rank == missing_rank ? missing_left : rank <= last_left_rank;
  }
};

// A split once the rows are parted. Places are in the array of entries.
struct GrownSplit {
  uint32_t begin;
  uint32_t left_turns;  // on the way from the root; with the leaves before `begin`, its place in preorder
  uint32_t column_and_flags;
  uint32_t highest_left;  // the ranks on either side of the cut, missing values aside
  uint32_t lowest_right;  // UINT32_MAX if only missing values go right
  float gain;             // the fall in impurity, in units of importance
};

ZF_HD uint32_t column_and_flags(const Cut& cut, const Field& field) {
  return cut.column << Split::kColumnShift | (cut.missing_left ? Split::kMissingLeft : 0) |
         (field.is_factor() ? Split::kFactor : 0);
}

// Gains are added up as integers, so that the order of the splits cannot matter.
ZF_HD int64_t importance_units(float gain) { return static_cast<int64_t>(rint(static_cast<double>(gain))); }

// Everything that growth reads, all in host memory or all in one device's.
struct Training {
  RankView table;
  Response response;  // its weights are Bags::masses(), or none if those are equal
  const Standardiser* standardisers;
  uint64_t seed;
  Scoring scoring;
  uint32_t mtry;
  uint32_t fewest_draws;  // that a node needs to be split
  uint32_t min_leaf_size;
  uint32_t max_depth;
  uint32_t max_leaves;
  int importance_exponent;  // the unit of importance is 2 to this power
  int vote_exponent;

  ZF_HD void set_min_node_size(uint32_t size) { fewest_draws = larger(size + 1, 2 * min_leaf_size); }

  ZF_HD Form form() const { return form_of(response.target); }
  ZF_HD bool has_labels() const { return form() == Form::label; }
  ZF_HD bool is_weighted() const { return !response.weights.empty(); }

  ZF_HD bool relabels() const { return form() == Form::relabelled; }
  ZF_HD bool has_numbers() const { return !has_labels() && !relabels(); }

  // A node's channels, by the form of the response: the classes, the numbers in a row, or the labels that a node works
  // out for a row. Only the one for the fit's own form is above 0.
  ZF_HD uint32_t labels() const { return has_labels() ? response.outputs : 0; }
  ZF_HD uint32_t numbers() const { return has_numbers() ? response.outputs : 0; }
  ZF_HD uint32_t relabelled_channels() const {
    return relabels() ? 2 * with_relabelling_target(response.target, [&](auto own) { return own.pairs(response); }) : 0;
  }

  // A node's channels, unless it has classes.
  ZF_HD uint32_t fixed_channels() const { return numbers() + relabelled_channels(); }

  // Whether leaves list their rows, and whether they are filled by rows that the tree did not grow on.
  ZF_HD bool lists_rows() const { return is_target<Survival>(response.target); }
  ZF_HD bool is_honest() const { return is_target<Causal>(response.target); }

  // Whether all sums are plain numbers of draws.
  ZF_HD bool counts_classes() const { return has_labels() && !is_weighted(); }

  // The commonest fits, which both backends have quicker searches for.
  ZF_HD bool is_plain() const { return !is_weighted() && scoring.uses_squares() && !relabels(); }

  ZF_HD Shape shape() const { return {0, table.columns, response.target, response.outputs, vote_exponent}; }

  ZF_HD Entry entry(uint32_t row, uint32_t count) const {
    const uint32_t label = has_labels() ? response.label(row) : lists_rows() ? Survival::cause(response, row) : 0;
    return {row, static_cast<uint16_t>(count), static_cast<uint16_t>(label)};
  }

  // A row's number under Form::value, and its numbers under Form::values.
  ZF_HD double number(Entry entry) const { return contribution<Form::value>(response, entry.row); }
  ZF_HD double number(Entry entry, uint32_t channel, const Extent& extent) const {
    return contribution<Form::values>(response, entry.row, channel, extent.anchor);
  }

  // Adds an entry's draws and weight to an extent. extend() adds its numbers too.
  ZF_HD void count(Extent& extent, Entry entry) const {
    extent.draws += entry.count;
    if (is_weighted()) extent.heaviest = larger(extent.heaviest, response.weights[entry.row]);
  }
  ZF_HD void extend(Extent& extent, Entry entry) const { extend(extent, entry, number(entry)); }
  ZF_HD void extend(Extent& extent, Entry entry, double only_number) const {
    count(extent, entry);
    if (form() == Form::value) extent.include(only_number);
    if (form() != Form::values) return;
    for (uint32_t channel = 0; channel < response.outputs; ++channel) extent.include(number(entry, channel, extent));
  }

  ZF_HD bool may_split(const Extent& extent, uint32_t channels, uint32_t depth) const {
    const bool pure = has_labels() ? channels == 1 : extent.lowest == extent.highest;
    return !pure && extent.draws >= fewest_draws && depth < max_depth;
  }

  template <class Sum>
  ZF_HD Scale<Sum> scale(const Extent& extent) const {
    if (scoring.criterion == Criterion::poisson) return {extent, Origin::zero};
    return {extent, form() == Form::values ? Origin::lowest : Origin::middle};
  }

  // An entry's mass, and its mass times a number, in the node's units.
  template <class Sum>
  ZF_HD Sum mass(const Scale<Sum>& scale, Entry entry) const {
    return unit_mass(scale, entry) * entry.count;
  }
  template <class Sum>
  ZF_HD Sum sum(const Scale<Sum>& scale, Entry entry, double number) const {
    return scale.unit_value(unit_mass(scale, entry), number) * entry.count;
  }
  template <class Sum>
  ZF_HD Sum unit_mass(const Scale<Sum>& scale, Entry entry) const {
    return is_weighted() ? scale.unit_mass(response.weights[entry.row]) : 1;
  }

  ZF_HD bool leaves_room(uint32_t left_draws, uint32_t draws) const {
    return left_draws >= min_leaf_size && draws - left_draws >= min_leaf_size;
  }

  // A node tries the first `mtry` columns in this order that vary in it.
  ZF_HD Shuffle column_order(uint32_t tree, uint64_t path) const {
    return {table.columns, random_words(seed, tree, Stream::columns, path)};
  }

  // The fall in impurity that a score stands for. Several numbers count by their mean.
  template <class Sum>
  ZF_HD float gain(float score, const Scale<Sum>& scale, Sum mass) const {
    const int powers = scoring.criterion == Criterion::mse ? 2 : scoring.criterion == Criterion::poisson ? 1 : 0;
    double fall = scoring.uses_squares() ? score / static_cast<double>(mass) : score;
    if (form() == Form::values) fall /= response.outputs;
    const int exponent = -scale.mass_exponent() - powers * scale.ratio_exponent() - importance_exponent;
    return static_cast<float>(fall * power_of_two(exponent));
  }
};

}  // namespace zf::forest
