// Which bin a pair of points is in. This is the definition; pair_sieve.h finds most pairs' bins sooner.
// Every step gives the same bits if the two points change places.
#pragma once

#include "spatial/space/metric.h"

namespace zf::spatial {

// Pairs may be binned twice: also by their separation along the line of sight (the depth), or by the cosine of their
// angle to it. The first binning is by distance, or with kDepth by the separation across the line of sight.
enum class SecondBinning : uint8_t { kNone, kDepth, kCosine };

// The line of sight is the last of the points' own axes, or the line from 0 to a pair's midpoint. The second needs open
// space of up to 3 axes.
enum class Sight : uint8_t { kAxis, kMidpoint };

constexpr uint32_t kNoBin = ~0U;

// Bin b holds the values above limits[b] and up to limits[b + 1]. They are squares, unless they are cosines.
struct Edges {
  const double* limits = nullptr;
  uint32_t bins = 1;
  double last = 0;  // A copy of limits[bins].

  // How many limits lie below the value, if that is known to be from `least` to `most`: its bin plus 1.
  ZF_HD uint32_t slot(double value, uint32_t least, uint32_t most) const {
    while (least < most) {
      const uint32_t middle = (least + most) / 2;
      if (limits[middle] < value) {
        least = middle + 1;
      } else {
        most = middle;
      }
    }
    return least;
  }
  ZF_HD uint32_t slot(double value) const { return slot(value, 0, bins + 1); }

  ZF_HD uint32_t bin(double value) const { return value <= last ? slot(value, 0, bins) - 1 : kNoBin; }
};

struct PairBins {
  Edges first;
  Edges second;
  SecondBinning binning;
  Sight sight;
  int own_axes;
  bool skips_coincident;
  double reach;  // No greater square is in a bin.

  ZF_HD uint32_t count() const { return first.bins * second.bins; }

  ZF_HD uint32_t of(const Metric& metric, const double* a, const double* b) const {
    double apart[kMaxTreeAxes];
    metric.offset(a, b, apart);
    const double square = squares(apart, 0, metric.axes, 0);
    if (square > reach || (skips_coincident && square == 0)) return kNoBin;
    if (binning == SecondBinning::kNone) return first.bin(square);
    Parts parts = sight == Sight::kAxis ? by_axis(apart) : by_midpoint(apart, a, b);
    // The axes that keep the groups of `by` apart count as across, which puts a pair from two groups outside every bin.
    parts.across = squares(apart, own_axes, metric.axes, parts.across);
    const bool is_depth = binning == SecondBinning::kDepth;
    const uint32_t outer = first.bin(is_depth ? parts.across : square);
    const uint32_t inner = second.bin(is_depth ? parts.depth : cosine(parts.depth, square));
    return outer == kNoBin || inner == kNoBin ? kNoBin : outer * second.bins + inner;
  }

  // Whether the bins around a point fill an upright cylinder, which is less to search than the ball of `reach`. The
  // squares of the two metrics below are then limited by `first` and by `second`.
  ZF_HD bool is_upright(const Metric& metric) const {
    return binning == SecondBinning::kDepth && sight == Sight::kAxis && !metric.is_skewed();
  }
  ZF_HD int sight_axis() const { return own_axes - 1; }
  ZF_HD Metric across_sight(const Metric& metric) const { return {sight_axis(), metric.wraps, metric.along}; }
  ZF_HD Metric along_sight(const Metric& metric) const { return {1, metric.wraps, metric.along + sight_axis()}; }

  // False only if no pair from two boxes is in a bin.
  ZF_HD bool may_meet(const Metric& metric, BoxView a, BoxView b) const {
    const bool is_tilted = binning == SecondBinning::kDepth && sight == Sight::kMidpoint;
    return is_in_reach(metric, a, b) && (!is_tilted || is_in_tilted_cylinder(a, b));
  }

  // Likewise, but it lets more through for less work.
  ZF_HD bool is_in_reach(const Metric& metric, BoxView a, BoxView b) const {
    if (!is_upright(metric)) return metric.least_square(a, b) <= reach;
    const int axis = sight_axis();
    return across_sight(metric).least_square(a, b) <= first.last &&
           along_sight(metric).least_square({a.low + axis, a.high + axis}, {b.low + axis, b.high + axis}) <=
               second.last &&
           (own_axes == metric.axes || metric.least_square(a, b) <= reach);
  }

 private:
  struct Parts {
    double across;  // Both are squares.
    double depth;
  };

  ZF_HD static double squares(const double* vector, int begin, int end, double sum) {
    for (int axis = begin; axis < end; ++axis) sum += vector[axis] * vector[axis];
    return sum;
  }

  // The root of a rounded square is the number that was squared, so along an axis this is a plain quotient.
  ZF_HD static double cosine(double depth, double square) {
    return square == 0 ? 0 : smaller(sqrt(depth) / sqrt(square), 1.0);
  }

  // The pairs' vectors fill one box and their lines of sight another, both of the same size. This takes the parts of
  // the middle vector for the middle line, and allows for how far a vector may move and a line may turn.
  ZF_HD bool is_in_tilted_cylinder(BoxView a, BoxView b) const {
    double pair[3];
    double line[3];
    double half[3];
    for (int axis = 0; axis < 3; ++axis) {
      const bool is_own = axis < own_axes;
      pair[axis] = is_own ? ((b.low[axis] + b.high[axis]) - (a.low[axis] + a.high[axis])) / 2 : 0;
      line[axis] = is_own ? ((b.low[axis] + b.high[axis]) + (a.low[axis] + a.high[axis])) / 2 : 0;
      half[axis] = is_own ? ((b.high[axis] - b.low[axis]) + (a.high[axis] - a.low[axis])) / 2 : 0;
    }
    const double radius = sqrt(squares(half, 0, 3, 0));
    const double range = sqrt(squares(line, 0, 3, 0));
    if (range <= 2 * radius || range < 0x1p-400) return true;
    const double longest = sqrt(squares(pair, 0, 3, 0)) + radius;
    // Unit vectors differ by at most twice the difference of their lines over the sum of their lengths. The last term
    // is far more than all rounding, that of the middles included.
    const double slack = radius + longest * (2 * radius / (2 * range - radius)) + (range + longest) * 0x1p-40;
    const double shrink = 1 / range;
    const double depth = (pair[0] * line[0] + pair[1] * line[1] + pair[2] * line[2]) * shrink;
    for (int axis = 0; axis < 3; ++axis) pair[axis] -= depth * (line[axis] * shrink);
    const double least_across = larger(sqrt(squares(pair, 0, 3, 0)) - slack, 0.0);
    const double least_depth = larger(fabs(depth) - slack, 0.0);
    return least_across * least_across <= first.last && least_depth * least_depth <= second.last;
  }

  ZF_HD Parts by_axis(const double* apart) const {
    return {squares(apart, 0, sight_axis(), 0), apart[sight_axis()] * apart[sight_axis()]};
  }

  // By a cross product, since the square less the depth's would lose the digits of a pair that is nearly in line.
  ZF_HD Parts by_midpoint(const double* apart, const double* a, const double* b) const {
    double pair[3];
    double line[3];
    double longest = 0;
    for (int axis = 0; axis < 3; ++axis) {
      pair[axis] = axis < own_axes ? apart[axis] : 0;
      line[axis] = axis < own_axes ? a[axis] + b[axis] : 0;
      longest = larger(longest, fabs(line[axis]));
    }
    // Points on opposite sides of the observer are in line with it.
    if (longest == 0) return {0, squares(pair, 0, 3, 0)};
    for (double& part : line) part *= scale_for(longest);
    const double dot = pair[0] * line[0] + pair[1] * line[1] + pair[2] * line[2];
    const double cross[3] = {pair[1] * line[2] - pair[2] * line[1], pair[2] * line[0] - pair[0] * line[2],
                             pair[0] * line[1] - pair[1] * line[0]};
    const double line_square = squares(line, 0, 3, 0);
    return {squares(cross, 0, 3, 0) / line_square, dot * dot / line_square};
  }
};

}  // namespace zf::spatial
