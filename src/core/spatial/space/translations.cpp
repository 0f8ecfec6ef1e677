#include "spatial/space/translations.h"

#include <algorithm>

namespace zf::spatial {
namespace {

using Steps = std::array<double, kLatticeAxes>;

// All steps of at most `most` along each vector, but for none at all.
std::vector<Steps> steps_up_to(int most, int rank) {
  const auto most_along = [=](int vector) { return vector < rank ? most : 0; };
  std::vector<Steps> all;
  for (int first = -most_along(0); first <= most_along(0); ++first) {
    for (int second = -most_along(1); second <= most_along(1); ++second) {
      for (int third = -most_along(2); third <= most_along(2); ++third) {
        if (first != 0 || second != 0 || third != 0) all.push_back({1.0 * first, 1.0 * second, 1.0 * third});
      }
    }
  }
  return all;
}

// Whether, for every difference d of two wrapped points, going on by t from the translation s leads nearer. It does if
// (d - s) . t is over t . t / 2. That is linear in d, so only the worst corner of the differences needs a look.
bool is_beaten(const Lattice& lattice, const Steps& steps, const Steps& onward) {
  double lead = 0;
  double square = 0;
  double along[kLatticeAxes] = {};
  for (int axis = 0; axis < kLatticeAxes; ++axis) {
    const double further = lattice.translation(onward.data(), axis);
    square += further * further;
    lead -= lattice.translation(steps.data(), axis) * further;
    for (int vector = 0; vector < lattice.rank; ++vector) along[vector] += lattice.vectors[vector][axis] * further;
  }
  for (const double product : along) lead -= std::fabs(product);
  return lead > square / 2 + std::sqrt(square) * lattice.longest * 0x1p-40;
}

void add_translation(Translations& table, const Steps& steps) {
  for (int axis = 0; axis < kLatticeAxes; ++axis) {
    const double value = table.vectors[table.count][axis] = table.lattice.translation(steps.data(), axis);
    table.rough[table.count].at[axis] = static_cast<float>(value / table.rough_unit);
  }
  ++table.count;
}

void add_gate(Translations& table, int gate, const Steps& steps) {
  table.gates |= 1U << gate;
  for (int vector = 0; vector < kLatticeAxes; ++vector) {
    const auto step = static_cast<int>(steps[vector]);
    table.gate_steps[gate][vector] = static_cast<int8_t>(step);
    table.with_step[vector][step + kMostSteps] |= 1U << gate;
  }
}

}  // namespace

Translations Translations::of(const Lattice& lattice) {
  Translations table;
  table.lattice = lattice;
  table.rough_unit = 2 / scale_for(lattice.longest);
  const std::vector<Steps> singles = steps_up_to(1, lattice.rank);
  for (const Steps& steps : singles) {
    add_gate(table, table.count, steps);
    add_translation(table, steps);
  }
  table.single_count = table.count;
  for (const Steps& steps : steps_up_to(kMostSteps, lattice.rank)) {
    const auto is_taken = [&](const Steps& single) { return single == steps || is_beaten(lattice, steps, single); };
    if (std::none_of(singles.begin(), singles.end(), is_taken)) add_translation(table, steps);
  }
  for (int side = 0; table.count > table.single_count && side < 2 * lattice.rank; ++side) {
    Steps steps{};
    steps[side / 2] = side % 2 == 0 ? -kMostSteps : kMostSteps;
    add_gate(table, kFirstDoubleGate + side, steps);
  }
  return table;
}

Translations Translations::scaled(double scale) const {
  Translations table = *this;
  table.lattice = lattice.scaled(scale);
  table.rough_unit *= scale;
  for (int index = 0; index < count; ++index) {
    for (double& value : table.vectors[index]) value *= scale;
  }
  return table;
}

}  // namespace zf::spatial
