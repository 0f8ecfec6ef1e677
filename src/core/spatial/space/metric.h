// Squared distances between embedded points, and bounds on those between boxes, by which searches skip nodes.
//
// A bound does the distance's own operations, in the same order, on the corners of boxes. Rounding is monotone, so
// the bound holds for the distance as computed, with no margin, and equals it when the boxes are points.
#pragma once

#include "spatial/space/axis.h"
#include "spatial/space/translations.h"

namespace zf::spatial {

// The tree holds points of up to this many axes. Wider ones are searched in an atlas: see spatial/wide/atlas.h.
constexpr int kMaxTreeAxes = 8;

// A tree in a skewed cell is padded to this many, so that one instance of each kernel has to know such cells.
constexpr int kSkewedTreeAxes = 4;

// Corners of a box; a point has both the same.
struct BoxView {
  const double* low;
  const double* high;
};

struct Metric {
  int axes;
  bool wraps;  // False if no axis does, which halves the cost.
  const Axis* along;
  // Those of a skewed cell, whose axes all count as open. They are used only if `wraps`.
  const Translations* translations = nullptr;

  ZF_HD bool is_skewed() const { return wraps && translations != nullptr; }
  // For a kernel that never meets a skewed cell, and so need not have the code for one.
  ZF_HD Metric never_skewed() const { return {axes, wraps, along}; }

  // `to` less `from`, by the nearest image. Its squares add up to square(), and the way back is its negation.
  ZF_HD void offset(const double* from, const double* to, double* vector, size_t stride = 1) const {
    const int skewed_axes = is_skewed() ? kLatticeAxes : 0;
    if (is_skewed()) {
      double within[kLatticeAxes];
      for (int axis = 0; axis < kLatticeAxes; ++axis) within[axis] = axis < axes ? to[axis] - from[axis] : 0;
      translations->lattice.shorten(within);
      for (int axis = 0; axis < kLatticeAxes; ++axis) {
        if (axis < axes) vector[axis * stride] = within[axis];
      }
    }
    for (int axis = skewed_axes; axis < axes; ++axis) {
      const double direct = to[axis] - from[axis];
      vector[axis * stride] = wraps ? along[axis].signed_shortest(direct) : direct;
    }
  }

  ZF_HD double square(const double* a, const double* b) const { return strided_square(a, 1, b, 1); }

  ZF_HD double strided_square(const double* a, size_t a_stride, const double* b, size_t b_stride) const {
    double sum = 0;
    if (is_skewed()) {
      const auto on = [&](int axis) { return axis < axes ? a[axis * a_stride] - b[axis * b_stride] : 0; };
      sum = translations->square(on(0), on(1), on(2));
      for (int axis = kLatticeAxes; axis < axes; ++axis) add_square(sum, axis, on(axis));
    } else if (wraps) {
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
    if (is_skewed()) {
      sum = translations->least_square(differences(a, b, 0), differences(a, b, 1), differences(a, b, 2));
      for (int axis = kLatticeAxes; axis < axes; ++axis) add_square(sum, axis, gap(a, b, axis));
    } else if (wraps) {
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
    if (is_skewed()) {
      sum = translations->greatest_square(differences(a, b, 0), differences(a, b, 1), differences(a, b, 2));
      for (int axis = kLatticeAxes; axis < axes; ++axis) add_square(sum, axis, span(a, b, axis));
      return sum;
    }
    for (int axis = 0; axis < axes; ++axis) {
      const double direct = span(a, b, axis);
      add_square(
          sum, axis,
          wraps ? smaller(smaller(direct, along[axis].at_turns(0.5)), along[axis].way_round(gap(a, b, axis))) : direct);
    }
    return sum;
  }

 private:
  ZF_HD Differences differences(BoxView a, BoxView b, int axis) const {
    return axis < axes ? Differences{a.low[axis] - b.high[axis], a.high[axis] - b.low[axis]} : Differences{0, 0};
  }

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
