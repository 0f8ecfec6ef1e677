// Distances, and bounds on them.
//
// A bound does the distance's own operations, in the same order, on the corners of boxes. Rounding is monotone, so
// the bound holds for the distance as computed, with no margin, and equals it when the boxes are points.
#pragma once

#include "spatial/space/axis.h"

namespace zf::spatial {

// The tree holds points of up to this many axes. Wider ones are searched in an atlas: see spatial/wide/atlas.h.
constexpr int kMaxTreeAxes = 8;

// Corners of a box; a point has both the same.
struct BoxView {
  const double* low;
  const double* high;
};

struct Metric {
  int axes;
  bool wraps;  // False if no axis does, which halves the cost.
  const Axis* along;

  ZF_HD double square(const double* a, const double* b) const { return strided_square(a, 1, b, 1); }

  ZF_HD double strided_square(const double* a, size_t a_stride, const double* b, size_t b_stride) const {
    double sum = 0;
    if (wraps) {
      for (int axis = 0; axis < axes; ++axis) {
        add_square(sum, axis, along[axis].shortest(a[axis * a_stride] - b[axis * b_stride]));
      }
    } else {
      for (int axis = 0; axis < axes; ++axis) add_square(sum, axis, a[axis * a_stride] - b[axis * b_stride]);
    }
    return sum;
  }

  // No point of `a` is nearer to a point of `b` than this, squared.
  ZF_HD double least_square(BoxView a, BoxView b) const {
    double sum = 0;
    if (wraps) {
      for (int axis = 0; axis < axes; ++axis) {
        add_square(sum, axis, smaller(gap(a, b, axis), along[axis].way_round(span(a, b, axis))));
      }
    } else {
      for (int axis = 0; axis < axes; ++axis) add_square(sum, axis, gap(a, b, axis));
    }
    return sum;
  }

  // No point of `a` is farther from a point of `b` than this, squared.
  ZF_HD double greatest_square(BoxView a, BoxView b) const {
    double sum = 0;
    for (int axis = 0; axis < axes; ++axis) {
      const double direct = span(a, b, axis);
      add_square(
          sum, axis,
          wraps ? smaller(smaller(direct, along[axis].at_turns(0.5)), along[axis].way_round(gap(a, b, axis))) : direct);
    }
    return sum;
  }

 private:
  ZF_HD static void add_square(double& sum, int axis, double length) {
    sum = axis == 0 ? length * length : sum + length * length;
  }

  ZF_HD static double gap(BoxView a, BoxView b, int axis) {
    // At most one side is positive, and x + |x| is exactly 2x or 0: a GPU adds doubles faster than it compares them.
    const double above = a.low[axis] - b.high[axis];
    const double below = b.low[axis] - a.high[axis];
    return ((above + fabs(above)) + (below + fabs(below))) * 0.5;
  }

  ZF_HD static double span(BoxView a, BoxView b, int axis) {
    return larger(a.high[axis] - b.low[axis], b.high[axis] - a.low[axis]);
  }
};

}  // namespace zf::spatial
