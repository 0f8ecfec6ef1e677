// Weights and responses as integers, so that sums do not depend on the order of adding.
//
// Each node has a scale of its own. Ordinary rows are therefore resolved in full as soon as a split
// has parted them from an outlier, and small nodes need only 32 bits.
#pragma once

#include <cmath>

#include "base/portable.h"
#include "forest/arithmetic.h"
#include "forest/model/tree.h"

namespace zf::forest {

// What a node's rows span.
struct Extent {
  uint32_t draws = 0;
  uint32_t anchor = 0;        // for Form::values: the lowest-numbered row, which is found before the rest
  double lowest = kInfinity;  // of the rows' numbers, in all channels; classes have none
  double highest = -kInfinity;
  double heaviest = 0;  // 0 without weights

  // Adding 0 turns -0 into 0, so that the order of the rows cannot matter.
  ZF_HD void include(double number) {
    lowest = smaller(lowest, number + 0.0);
    highest = larger(highest, number + 0.0);
  }
};

// Where a node's numbers are measured from.
enum class Origin {
  zero,    // for a criterion that a shift would change
  middle,  // of their range, which gives the most precision
  lowest,  // so that none is negative, and without weights in 24 bits. A sum then seldom carries past its low word.
};

// Turns the weights and numbers of one node's rows into integers of type Sum, as large as is safe. Both factors are
// powers of two.
template <class Sum>
class Scale {
 public:
  // Every sum over the node stays below 2^31, or 2^63.
  ZF_HD Scale(const Extent& extent, Origin origin) : weighted_(extent.heaviest > 0) {
    const int bits = 8 * static_cast<int>(sizeof(Sum)) - 1 - bit_width(extent.draws);
    const bool constant = !(extent.lowest < extent.highest);
    if (origin != Origin::zero)
      centre_ = constant || origin == Origin::lowest ? extent.lowest : extent.lowest / 2 + extent.highest / 2;
    const int spread = constant ? 0 : exponent_above(larger(extent.highest - centre_, centre_ - extent.lowest));
    mass_exponent_ = weighted_ ? bits - exponent_above(extent.heaviest) : 0;
    ratio_exponent_ = (weighted_ ? 0 : origin == Origin::lowest ? smaller(bits, 24) : bits) - spread;
  }

  // The mass of one draw of a row. It is at least 1, so that no row vanishes.
  ZF_HD Sum unit_mass(double weight) const {
    return weighted_ ? larger(Sum{1}, static_cast<Sum>(weight * power_of_two(mass_exponent_))) : 1;
  }

  // That mass times the row's number, measured from the origin. The factor can be 2^-1024, which is no normal double,
  // so it is applied in two steps.
  ZF_HD Sum unit_value(Sum mass, double response) const {
    const double ratio = (response - centre_) * 0.25 * power_of_two(ratio_exponent_ + 2);
    return static_cast<Sum>(ratio * static_cast<double>(mass));
  }

  // From the sums of those two back to a mean in the response's own units.
  ZF_HD double mean(Sum value, Sum mass) const {
    return centre_ + static_cast<double>(value) / static_cast<double>(mass) * 4 * power_of_two(-ratio_exponent_ - 2);
  }

  // A mass counts weight * 2^mass_exponent, and value / mass counts response * 2^ratio_exponent.
  ZF_HD int mass_exponent() const { return mass_exponent_; }
  ZF_HD int ratio_exponent() const { return ratio_exponent_; }

 private:
  bool weighted_;
  double centre_ = 0;
  int mass_exponent_;
  int ratio_exponent_;
};

// A class's share of a leaf as it is stored, out of kWholeShare.
ZF_HD uint32_t class_share(int64_t class_mass, int64_t mass) {
  return static_cast<uint32_t>(rint(static_cast<double>(class_mass) / static_cast<double>(mass) * kWholeShare));
}

}  // namespace zf::forest
