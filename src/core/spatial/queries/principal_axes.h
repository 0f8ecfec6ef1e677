// From a neighbourhood's covariance to the lengths of its axes and its normal. Both backends round alike here.
#pragma once

#include <cmath>

#include "base/portable.h"

namespace zf::spatial {

// Of the axis at an ordinal, longest first. m points span at most m - 1 axes, and the rest are exactly 0.
ZF_HD double axis_length(int ordinal, uint32_t count, double variance, double scale) {
  return static_cast<uint32_t>(ordinal) + 1 < count && variance > 0 ? sqrt(variance) / scale : 0;
}

// Whether one of two or more directions has the least variance, by more than rounding could account for.
ZF_HD bool has_normal(int axes, uint32_t count, double least, double next_least, double greatest) {
  return count >= static_cast<uint32_t>(axes) && next_least - least > 1e-12 * greatest;
}

// Makes the last component that is not 0 positive. Those within rounding of 0 become so, lest they choose the sign.
ZF_HD void orient(double* normal, int axes) {
  bool flips = false;
  for (int axis = 0; axis < axes; ++axis) {
    if (fabs(normal[axis]) < 1e-12) normal[axis] = 0;
    if (normal[axis] != 0) flips = normal[axis] < 0;
  }
  for (int axis = 0; axis < axes; ++axis) normal[axis] = flips ? 0 - normal[axis] : normal[axis];
}

// Jacobi's method for a small symmetric matrix. A row of zeros stays so, and keeps its own direction.
template <int MostAxes>
struct Covariance {
  double cells[MostAxes][MostAxes] = {};
  double directions[MostAxes][MostAxes] = {};  // One in each row, for the variance on that row of the diagonal.

  // Reads the lower triangle, and leaves the variances on the diagonal.
  ZF_HD void diagonalise(int axes) {
    // Each sweep about doubles the digits, so this only ends the work on cells that are not numbers.
    constexpr int kMostSweeps = 30;
    double trace = 0;
    for (int row = 0; row < axes; ++row) {
      trace += cells[row][row];
      directions[row][row] = 1;
      for (int column = 0; column < row; ++column) cells[column][row] = cells[row][column];
    }
    bool has_turned = true;
    for (int sweep = 0; sweep < kMostSweeps && has_turned; ++sweep) {
      has_turned = false;
      for (int second = 1; second < axes; ++second) {
        for (int first = 0; first < second; ++first) {
          if (fabs(cells[first][second]) <= trace * 0x1p-56) continue;
          turn(first, second, axes);
          has_turned = true;
        }
      }
    }
  }

 private:
  // Turns two directions in their plane, by at most 45 degrees, until they have no covariance.
  ZF_HD void turn(int first, int second, int axes) {
    const double shared = cells[first][second];
    const double half_gap = (cells[second][second] - cells[first][first]) * 0.5;
    const double root = sqrt(half_gap * half_gap + shared * shared);
    const double tangent = shared / (half_gap < 0 ? half_gap - root : half_gap + root);
    const double cosine = 1 / sqrt(1 + tangent * tangent);
    const double sine = tangent * cosine;
    cells[first][first] -= tangent * shared;
    cells[second][second] += tangent * shared;
    cells[first][second] = cells[second][first] = 0;
    for (int axis = 0; axis < axes; ++axis) {
      mix(directions[first][axis], directions[second][axis], cosine, sine);
      if (axis == first || axis == second) continue;
      mix(cells[first][axis], cells[second][axis], cosine, sine);
      cells[axis][first] = cells[first][axis];
      cells[axis][second] = cells[second][axis];
    }
  }

  ZF_HD static void mix(double& first, double& second, double cosine, double sine) {
    const double before = first;
    first = cosine * before - sine * second;
    second = sine * before + cosine * second;
  }
};

}  // namespace zf::spatial
