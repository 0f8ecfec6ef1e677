// The vectors by which a skewed periodic cell repeats, in up to three axes.
//
// The caller's cell may be as skewed as it likes. A Lattice holds the shortest vectors that make the same images, and
// points are wrapped into the cell that those span. There the nearest image of a point is at most two steps away along
// each vector, which is what keeps the table of translations.h short.
#pragma once

#include <array>
#include <cmath>
#include <vector>

#include "base/portable.h"

namespace zf::spatial {

constexpr int kLatticeAxes = 3;
constexpr int kMostSteps = 2;

using LatticeVector = std::array<double, kLatticeAxes>;

// The first three values of a point of so many axes.
ZF_HD void copy_lattice_axes(const double* from, size_t stride, int axes, double* to) {
  for (int axis = 0; axis < kLatticeAxes; ++axis) to[axis] = axis < axes ? from[axis * stride] : 0;
}

// Every point and offset here has three values, of which those that the space lacks are 0.
struct Lattice {
  int rank = 0;  // The number of vectors: 2 for a slab, 1 for a wire, and 0 where there is no skewed cell.
  double vectors[kLatticeAxes][kLatticeAxes] = {};  // Those past the rank are 0.
  // Each vector leads from one face of the cell to the opposite one. These are the faces' unit normal, and their gap.
  double normals[kLatticeAxes][kLatticeAxes] = {};
  double heights[kLatticeAxes] = {};
  double shortest = 0;     // The length of the shortest vector.
  double longest = 0;      // No translation that a search takes is longer.
  double sure_square = 0;  // An image within this square is the nearest, whatever the rounding.

  // Throws InputError if the vectors are singular, or too long or short to compute with.
  static Lattice spanned_by(std::vector<LatticeVector> given);
  // By a power of two.
  Lattice scaled(double scale) const;

  // How far a point lies above the lower face of a vector, as a length, and as a share of the height.
  ZF_HD double rise(int vector, const double* point) const {
    return normals[vector][0] * point[0] + normals[vector][1] * point[1] + normals[vector][2] * point[2];
  }
  ZF_HD double turns(int vector, const double* point) const { return rise(vector, point) / heights[vector]; }

  // One axis of the translation by whole `steps` along each vector. Negated steps give exactly the negated value.
  ZF_HD double translation(const double* steps, int axis) const {
    return steps[0] * vectors[0][axis] + steps[1] * vectors[1][axis] + steps[2] * vectors[2][axis];
  }

  // Moves a point into the cell, to within rounding_at(). A point that is inside already keeps its bits.
  ZF_HD void wrap(double* point) const {
    // A long move is rounded coarsely, so another follows it. Each gains about 50 bits.
    constexpr int kMostMoves = 32;
    for (int move = 0; move < kMostMoves; ++move) {
      double steps[kLatticeAxes] = {};
      double most = 0;
      for (int vector = 0; vector < kLatticeAxes; ++vector) {
        if (vector < rank) steps[vector] = floor(turns(vector, point));
        most = larger(most, fabs(steps[vector]));
      }
      for (int axis = 0; axis < kLatticeAxes; ++axis) point[axis] -= translation(steps, axis);
      if (most <= 1) return;
    }
  }

  // More than rounding can put a wrapped point outside the cell, or add to a rise, near a point of these magnitudes.
  ZF_HD double rounding_at(const double* point) const {
    return (fabs(point[0]) + fabs(point[1]) + fabs(point[2]) + longest) * 0x1p-44;
  }

  // No translated point comes this near to a wrapped one, which has so many axes here. It may be negative.
  double clearance(const double* values, size_t stride, int axes) const {
    if (rank == 0) return kInfinity;
    double point[kLatticeAxes];
    copy_lattice_axes(values, stride, axes, point);
    double least = kInfinity;
    for (int vector = 0; vector < rank; ++vector) {
      least = smaller(least, smaller(rise(vector, point), heights[vector] - rise(vector, point)));
    }
    return least - 4 * rounding_at(point);
  }

  // The square of an offset less a translation.
  ZF_HD double square_after(const double* offset, const double* steps) const {
    const double x = offset[0] - translation(steps, 0);
    const double y = offset[1] - translation(steps, 1);
    const double z = offset[2] - translation(steps, 2);
    return x * x + y * y + z * z;
  }

  // The steps that lead to the nearest image of an offset, unless that is far off for the size of the cell.
  ZF_HD void guess_steps(const double* offset, double* steps) const {
    for (int vector = 0; vector < kLatticeAxes; ++vector)
      steps[vector] = vector < rank ? rint(turns(vector, offset)) : 0;
  }

  // Turns an offset between wrapped points into that to the nearest image. The negated offset gives the negated result,
  // also where two images are equally near.
  ZF_HD void shorten(double* offset) const {
    if (offset[0] * offset[0] + offset[1] * offset[1] + offset[2] * offset[2] < sure_square) return;
    double steps[kLatticeAxes];
    guess_steps(offset, steps);
    if (!(square_after(offset, steps) < sure_square)) try_all_steps(offset, steps);
    for (int axis = 0; axis < kLatticeAxes; ++axis) offset[axis] -= translation(steps, axis);
  }

 private:
  ZF_HD void try_all_steps(const double* offset, double* best) const {
    constexpr int kChoices = 2 * kMostSteps + 1;
    // An offset and its negation meet the same images in the same order.
    const double sign = (offset[0] != 0 ? offset[0] : offset[1] != 0 ? offset[1] : offset[2]) < 0 ? -1 : 1;
    best[0] = best[1] = best[2] = 0;
    double least = square_after(offset, best);
    const int count = rank == 1 ? kChoices : rank == 2 ? kChoices * kChoices : kChoices * kChoices * kChoices;
    for (int choice = 0; choice < count; ++choice) {
      const int digits[kLatticeAxes] = {choice % kChoices, choice / kChoices % kChoices, choice / kChoices / kChoices};
      double steps[kLatticeAxes];
      for (int vector = 0; vector < kLatticeAxes; ++vector) steps[vector] = sign * (digits[vector] - kMostSteps);
      const double square = square_after(offset, steps);
      if (!(square < least)) continue;
      least = square;
      for (int vector = 0; vector < kLatticeAxes; ++vector) best[vector] = steps[vector];
    }
  }
};

}  // namespace zf::spatial
