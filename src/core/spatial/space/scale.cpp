#include "spatial/space/scale.h"

#include <algorithm>

#include "base/error.h"

namespace zf::spatial {
namespace {

// Under this, sums of up to 2^20 squared differences are finite.
constexpr double kLargest = 0x1p500;
// Differences from this up have squares of full precision.
constexpr double kLeastDifference = 0x1p-511;
// A value from this up differs from every other by at least that.
constexpr double kSmallest = 0x1p-457;

// Whether two values on one axis differ by too little. Only values near 0 can, and a few strays do no harm.
bool differences_vanish(double scale, const Points& points, const Points* queries) {
  const int axes = points.axes();
  std::vector<std::vector<double>> near_zero(axes);
  std::vector<double> point(axes);
  for (const Points* set : {&points, queries}) {
    if (set == nullptr) continue;
    for (size_t row = 0; row < set->count; ++row) {
      set->embed(row, point.data());
      for (int axis = 0; axis < axes; ++axis) {
        if (std::fabs(point[axis]) * scale <= kSmallest) near_zero[axis].push_back(point[axis]);
      }
    }
  }
  const auto too_close = [&](double a, double b) { return a != b && (b - a) * scale < kLeastDifference; };
  for (std::vector<double>& values : near_zero) {
    std::sort(values.begin(), values.end());
    if (std::adjacent_find(values.begin(), values.end(), too_close) != values.end()) return true;
  }
  return false;
}

}  // namespace

double choose_scale(Extent extent, const Points& points, const Points* queries) {
  if (points.in_squares) return 1;
  if (extent.high == kInfinity) throw_bad_coordinate();
  for (const Axis axis : points.space.along()) {
    if (axis.wraps()) extent.add(axis.at_turns(1));
  }
  extent.add(points.space.lattice().longest);
  const double largest = std::max(-extent.low, extent.high);
  if (largest <= kLargest && extent.finest >= kSmallest) return 1;
  const double scale = std::ldexp(1.0, std::min(std::ilogb(kLargest) - 1 - std::ilogb(largest), 1000));
  if (extent.finest * scale < kSmallest && differences_vanish(scale, points, queries)) {
    throw InputError(
        "The coordinates spread too widely: the smallest difference is under 1e-304 of the largest value, so no "
        "rescaling keeps both squares in double precision. Round the tiny values, or remove the huge ones.");
  }
  return scale;
}

}  // namespace zf::spatial
