// The caller's points, and how they become the coordinates that searches work on.
#pragma once

#include <algorithm>
#include <vector>

#include "base/cache.h"
#include "base/error.h"
#include "spatial/space/metric.h"
#include "spatial/space/sphere.h"

namespace zf::spatial {

struct Points {
  size_t count = 0;
  std::vector<const double*> columns;
  std::vector<double> period;  // One per column, infinite where the axis is open.
  bool lonlat = false;
  CacheKey key = 0;
  // For a piece of a larger job, which has embedded and scaled it: lengths, given and found, are then squares.
  bool in_squares = false;
  // For such a piece: the rows of the whole job, ascending, which Engine::nearest() reports in place of its own.
  const uint32_t* rows = nullptr;

  int axes() const { return lonlat ? 3 : static_cast<int>(columns.size()); }

  // Embedding::embed() on the host, without padding. False if the point is not valid.
  bool embed(size_t row, double* point) const;
};

// Kernels exist for 2, 3, 4, 6 and 8 axes. Axes of zeros make up the number, and change no distance.
constexpr int padded_axes(int axes) { return axes == 3 || axes > kMaxTreeAxes ? axes : axes + axes % 2; }

// Points in a backend's memory.
struct Embedding {
  const double* const* columns;
  const double* period;
  int column_count;
  int axes;
  bool lonlat;

  // Writes a row's coordinates: wrapped, on the unit sphere, without -0, and infinite if they are not valid.
  ZF_HD void embed(size_t row, double* point) const {
    if (lonlat) {
      const bool valid = is_finite(columns[0][row]) && fabs(columns[1][row]) <= 90;
      unit_vector(valid ? columns[0][row] : 0, valid ? columns[1][row] : 0, point);
      for (int axis = 0; axis < 3; ++axis) point[axis] = valid ? point[axis] + 0.0 : kInfinity;
      return;
    }
    for (int axis = 0; axis < column_count; ++axis) {
      const double value = columns[axis][row];
      // By the bits, most values are seen to be from 0 to under the period, without a card's slow doubles.
      if (bit_cast<uint64_t>(value) < bit_cast<uint64_t>(period[axis])) {
        point[axis] = value;
      } else {
        point[axis] = is_finite(value) ? wrap(value, period[axis]) + 0.0 : kInfinity;
      }
    }
    if (column_count < axes) point[column_count] = 0;
  }

 private:
  ZF_HD static bool is_finite(double value) { return fabs(value) < kInfinity; }
};

inline bool Points::embed(size_t row, double* point) const {
  Embedding{columns.data(), period.data(), static_cast<int>(columns.size()), axes(), lonlat}.embed(row, point);
  return std::find(point, point + axes(), kInfinity) == point + axes();
}

[[noreturn]] inline void throw_bad_coordinate() {
  throw CoordinateError("A coordinate is missing, infinite or not on the globe.");
}

}  // namespace zf::spatial
