// One axis of the flat space that searches work in: open, or closed into a ring. Every function but wrap() takes
// values that are wrapped already.
#pragma once

#include <cmath>

#include "base/portable.h"

namespace zf::spatial {

struct Axis {
  double period = kInfinity;  // Infinite if the axis is open.

  ZF_HD bool wraps() const { return period != kInfinity; }

  // The value's image in [0, period).
  ZF_HD double wrap(double value) const {
    if (!wraps() || (value >= 0 && value < period)) return value;
    const double rest = fmod(value, period);
    const double image = rest < 0 ? rest + period : rest;
    return image == period ? 0 : image;
  }

  // Whether a double with these bits lies in [0, period), without a card's slow doubles. As integers, those that are
  // negative or not finite lie above all others.
  ZF_HD bool holds_bits(uint64_t bits) const { return bits < bit_cast<uint64_t>(period); }

  // The length of the other way between two values that are `direct` apart. It is infinite on an open axis.
  ZF_HD double way_round(double direct) const { return period - direct; }
  ZF_HD double shortest(double difference) const { return smaller(fabs(difference), way_round(fabs(difference))); }
  // The same with the sign of the way that it takes.
  ZF_HD double signed_shortest(double difference) const {
    const double other = way_round(fabs(difference));
    return other < fabs(difference) ? copysign(other, -difference) : difference;
  }

  // `to` less `from`, by the way that does not pass `cut`.
  ZF_HD double offset_avoiding(double cut, double from, double to) const {
    if ((from < cut) == (to < cut)) return to - from;
    return to < cut ? to + (period - from) : (to - period) - from;
  }

  // `to` less `from`, by the shorter way.
  ZF_HD double nearest_offset(double from, double to) const {
    const double direct = to - from;
    if (!wraps() || fabs(direct) <= way_round(fabs(direct))) return direct;
    return offset_avoiding(larger(from, to), from, to);
  }

  // How many turns of the ring lead from 0 to a value, and the reverse.
  ZF_HD double turns(double value) const { return value / period; }
  ZF_HD double at_turns(double turns) const { return turns * period; }
};

}  // namespace zf::spatial
