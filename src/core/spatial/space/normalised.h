// Scales rows to a length of 1. The cosine or correlation distance of two rows is then half their squared distance, so
// the ordinary searches serve for it.
#pragma once

#include <cmath>

#include "base/portable.h"

namespace zf::spatial {

// Writes a row of some columns, less its mean if `centres`, over its length. False, with nothing written, if a value is
// not finite or the length is 0.
ZF_HD bool normalise(const double* const* columns, int count, size_t row, bool centres, double* point) {
  uint64_t greatest = 0;
  for (int axis = 0; axis < count; ++axis)
    greatest = larger(greatest, bit_cast<uint64_t>(columns[axis][row]) << 1 >> 1);
  if (greatest >= bit_cast<uint64_t>(kInfinity)) return false;
  // A power of two changes no digit, and keeps the squares from overflowing or vanishing.
  const double scale = scale_for(bit_cast<double>(greatest));
  // Taking off the first value before the mean makes a constant row exactly 0, and keeps the digits under an offset.
  const double first = centres ? columns[0][row] * scale : 0;
  double mean = 0;
  for (int axis = 0; centres && axis < count; ++axis) mean += columns[axis][row] * scale - first;
  mean /= count;
  double square = 0;
  for (int axis = 0; axis < count; ++axis) {
    const double value = (columns[axis][row] * scale - first) - mean;
    square += value * value;
  }
  if (square == 0) return false;
  const double length = sqrt(square);
  for (int axis = 0; axis < count; ++axis) point[axis] = ((columns[axis][row] * scale - first) - mean) / length + 0.0;
  return true;
}

}  // namespace zf::spatial
