// The power of two that keeps squared differences from overflowing or vanishing.
#pragma once

#include <vector>

#include "spatial/space/points.h"

namespace zf::spatial {

// The range of some coordinates, and the smallest magnitude among them that is not 0.
struct Extent {
  double low = kInfinity;
  double high = -kInfinity;
  double finest = kInfinity;

  ZF_HD void add(double value) { add({value, value, value == 0 ? kInfinity : fabs(value)}); }
  ZF_HD void add(const Extent& other) {
    low = smaller(low, other.low);
    high = larger(high, other.high);
    finest = smaller(finest, other.finest);
  }
};

// Two halves at a time, since each minimum waits for the one before.
inline Extent extent_of(const double* values, size_t count) {
  Extent front;
  Extent back;
  for (size_t at = 0; 2 * at < count; ++at) {
    front.add(values[at]);
    back.add(values[count - 1 - at]);
  }
  front.add(back);
  return front;
}

// One extent per axis, from parts that take the axes in turn.
inline std::vector<Extent> join_extents(const std::vector<Extent>& parts, int axes) {
  std::vector<Extent> extents(axes);
  for (size_t part = 0; part < parts.size(); ++part) extents[part % axes].add(parts[part]);
  return extents;
}

// 1 for ordinary data, and for a piece of a job. `extent` covers all axes of both sets. Throws InputError if no scale
// holds their spread.
double choose_scale(Extent extent, const Points& points, const Points* queries);

}  // namespace zf::spatial
