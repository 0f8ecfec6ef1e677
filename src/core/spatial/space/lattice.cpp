#include "spatial/space/lattice.h"

#include <algorithm>

#include "base/error.h"

namespace zf::spatial {
namespace {

constexpr double kLeastLength = 1e-100;
constexpr double kGreatestLength = 1e100;
// Beyond this, the rounding of a long translation is no longer small beside the shortest vector.
constexpr double kGreatestAspect = 1e9;
// Vectors that span less of the volume that they would at right angles are dependent to within rounding.
constexpr double kLeastVolume = 0x1p-48;

double dot(const LatticeVector& a, const LatticeVector& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
double length_of(const LatticeVector& vector) { return std::sqrt(dot(vector, vector)); }

// Most of `vector` may cancel, so the product must not be rounded first. fma() is the same on every machine.
LatticeVector less_multiple(LatticeVector vector, double times, const LatticeVector& other) {
  for (int axis = 0; axis < kLatticeAxes; ++axis) vector[axis] = std::fma(-times, other[axis], vector[axis]);
  return vector;
}

// The part of a vector that is at right angles to another.
LatticeVector part_across(const LatticeVector& vector, const LatticeVector& other) {
  return less_multiple(vector, dot(vector, other) / dot(other, other), other);
}

// The same for at most two others.
LatticeVector part_across(LatticeVector vector, std::vector<LatticeVector> others) {
  if (others.size() == 2) others[1] = part_across(others[1], others[0]);
  for (const LatticeVector& other : others) vector = part_across(vector, other);
  return vector;
}

// The shortest vector that differs from `vector` by whole multiples of one or two shorter ones, themselves reduced.
LatticeVector shortened(LatticeVector vector, const std::vector<LatticeVector>& shorter) {
  const LatticeVector& first = shorter[0];
  const auto along_first = [&](const LatticeVector& tried) {
    return less_multiple(tried, std::rint(dot(tried, first) / dot(first, first)), first);
  };
  if (shorter.size() == 1) return along_first(vector);
  const LatticeVector across = part_across(shorter[1], first);
  const double times = std::rint(dot(vector, across) / dot(across, across));
  LatticeVector best = vector;
  for (const double nudge : {0, -1, 1}) {
    const LatticeVector tried = along_first(less_multiple(vector, times + nudge, shorter[1]));
    if (dot(tried, tried) < dot(best, best)) best = tried;
  }
  return best;
}

// Minkowski's reduction, by the greedy method. A gain that may be mere rounding is not taken, so a cell that is reduced
// already stays as it is, and the points inside it are not moved.
void reduce(std::vector<LatticeVector>& vectors) {
  for (size_t next = 1; next < vectors.size();) {
    std::stable_sort(vectors.begin(), vectors.end(), [](auto& a, auto& b) { return dot(a, a) < dot(b, b); });
    const LatticeVector found = shortened(vectors[next], {vectors.data(), vectors.data() + next});
    const bool gains = dot(found, found) < dot(vectors[next], vectors[next]) * (1 - 0x1p-46);
    if (gains) vectors[next] = found;
    next = gains ? 1 : next + 1;
  }
}

void check_vectors(const std::vector<LatticeVector>& vectors) {
  double volume = 1;
  for (size_t vector = 0; vector < vectors.size() && volume > kLeastVolume; ++vector) {
    const double length = length_of(vectors[vector]);
    if (vectors[vector] != LatticeVector{} && !(length >= kLeastLength && length <= kGreatestLength)) {
      throw InputError("The vectors of a skewed `cell` must be from 1e-100 to 1e100 long. Rescale the coordinates.");
    }
    volume *= length_of(part_across(vectors[vector], {vectors.data(), vectors.data() + vector})) / length;
  }
  if (!(volume > kLeastVolume)) {
    throw InputError(
        "`cell` is singular: one of its rows is zero, or a combination of the others. "
        "Give a row of NA for an open direction.");
  }
}

}  // namespace

Lattice Lattice::spanned_by(std::vector<LatticeVector> given) {
  check_vectors(given);
  reduce(given);
  Lattice lattice;
  lattice.rank = static_cast<int>(given.size());
  lattice.shortest = length_of(given[0]);
  if (length_of(given.back()) > kGreatestAspect * lattice.shortest) {
    throw InputError("`cell` is all but singular: it is over 1e9 times as long as it is thin.");
  }
  for (int vector = 0; vector < lattice.rank; ++vector) {
    std::vector<LatticeVector> others = given;
    others.erase(others.begin() + vector);
    const LatticeVector across = part_across(given[vector], others);
    lattice.heights[vector] = length_of(across);
    lattice.longest += kMostSteps * length_of(given[vector]);
    for (int axis = 0; axis < kLatticeAxes; ++axis) {
      lattice.vectors[vector][axis] = given[vector][axis];
      lattice.normals[vector][axis] = across[axis] / lattice.heights[vector];
    }
  }
  return lattice.scaled(1);
}

Lattice Lattice::scaled(double scale) const {
  Lattice lattice = *this;
  for (int vector = 0; vector < rank; ++vector) {
    lattice.heights[vector] *= scale;
    for (double& value : lattice.vectors[vector]) value *= scale;
  }
  lattice.shortest *= scale;
  lattice.longest *= scale;
  // Two images of one point are at least the shortest vector apart.
  const double sure = lattice.shortest / 2 - lattice.longest * 0x1p-44;
  lattice.sure_square = sure * sure;
  return lattice;
}

}  // namespace zf::spatial
