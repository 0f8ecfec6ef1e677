// The three passes over a group's members that give its centre and its spread.
//
// A pass has a Sum that starts at zero. add() takes one member into a sum, merge() takes another sum into it, and
// finish() uses the group's whole sum. catalogue_on.h fixes the order of those calls, and so every bit of the results.
#pragma once

#include <array>

#include "spatial/cluster/catalogue.h"
#include "spatial/missing.h"

namespace zf::spatial {

constexpr size_t kMembersPerBlock = 1024;

template <class Pass>
ZF_HD typename Pass::Sum sum_block(const Pass& pass, size_t group, size_t first, size_t end) {
  typename Pass::Sum sum{};
  for (size_t member = first; member < end; ++member) pass.add(sum, group, member);
  return sum;
}

using AxisValues = std::array<double, kMaxTreeAxes>;

// What one pass leaves for the next. Positions are offsets from the group's first member, which keeps their digits.
struct GroupFrame {
  // On an axis that wraps, members below the cut lie one turn further on. In a skewed cell there is one for each
  // vector of the lattice, measured in turns.
  AxisValues cut;
  AxisValues centre;
  double mass;
  double scale;  // A power of two that brings the offsets near 1, so that their squares neither overflow nor vanish.
};

// Where the results go. All but `centre` and `r_rms` may be null.
struct MomentColumns {
  std::array<double*, kMaxTreeAxes> centre;
  double* r_rms;
  double* r_max;
  double* mass;
  double* shapes;
};

// Points in the order of their groups, and of their rows within each. A measurement is a point on one open axis.
struct Members {
  const uint32_t* starts;
  const double* coordinates;  // Row-major.
  const double* weights;
  GroupFrame* frames;
  int axes;
  Surface surface;
  std::array<Axis, kMaxTreeAxes> along;
  MomentColumns out;
  Lattice lattice{};

  ZF_HD double weight(size_t member) const { return weights != nullptr ? weights[member] : 1; }
  ZF_HD double coordinate(size_t member, int axis) const { return coordinates[member * axes + axis]; }
  ZF_HD double origin(size_t group, int axis) const { return coordinate(starts[group], axis); }

  ZF_HD double offset(size_t group, size_t member, int axis) const {
    const double from = origin(group, axis);
    const double to = coordinate(member, axis);
    if (lattice.rank > 0) return (to - from) + translation_to_group(group, member, axis);
    return along[axis].wraps() ? along[axis].offset_avoiding(frames[group].cut[axis], from, to) : to - from;
  }

  // The ways round are the axes of a box, or the vectors of a skewed cell.
  ZF_HD bool goes_round(int way) const { return way < lattice.rank || along[way].wraps(); }

  ZF_HD double turns(size_t member, int way) const {
    if (lattice.rank == 0) return along[way].turns(coordinate(member, way));
    double point[kLatticeAxes];
    copy_lattice_axes(coordinates + member * axes, 1, axes, point);
    return lattice.turns(way, point);
  }

  // What takes a member to the same side of each cut as its group's first.
  ZF_HD double translation_to_group(size_t group, size_t member, int axis) const {
    double steps[kLatticeAxes] = {};
    for (int way = 0; way < lattice.rank; ++way) {
      const double cut = frames[group].cut[way];
      steps[way] = (turns(member, way) < cut ? 1 : 0) - (turns(starts[group], way) < cut ? 1 : 0);
    }
    return lattice.translation(steps, axis);
  }

  ZF_HD void describe_single(size_t group) const {
    const double mass = weight(starts[group]);
    const double zero = mass > 0 ? 0 : bit_cast<double>(kMissingRealBits);
    for (int axis = 0; axis < axes; ++axis) put_figure(out.centre[axis], group, origin(group, axis) + zero);
    put_figure(out.mass, group, mass);
    // A measurement that is not finite has no spread either.
    put_figure(out.r_rms, group, zero + 0 * origin(group, 0));
    put_figure(out.r_max, group, zero);
  }
};

// Cuts each way round in the widest gap that the group leaves, found from which 64ths of the box it touches.
struct FindCuts : Members {
  using Sum = std::array<uint64_t, kMaxTreeAxes>;

  ZF_HD void add(Sum& touched, size_t /*group*/, size_t member) const {
    for (int way = 0; way < axes; ++way) {
      if (goes_round(way))
        touched[way] |= uint64_t{1} << static_cast<int>(larger(0.0, smaller(turns(member, way) * 64, 63.0)));
    }
  }

  ZF_HD void merge(Sum& touched, const Sum& other) const {
    for (int axis = 0; axis < axes; ++axis) touched[axis] |= other[axis];
  }

  ZF_HD void finish(const Sum& touched, size_t group) const {
    for (int way = 0; way < axes; ++way) {
      const bool has_gap = goes_round(way) && ~touched[way] != 0;
      const double cut = has_gap ? (end_of_longest_run(~touched[way]) + 0.5) / 64 : -1;
      frames[group].cut[way] = lattice.rank > 0 ? cut : along[way].at_turns(cut);
    }
  }

  // In a ring of bits that are not all alike. `ends` marks where a run of the length reached so far ends.
  ZF_HD static int end_of_longest_run(uint64_t ends) {
    const auto lengthen = [&ends](int by) {
      const uint64_t longer = ends & ((ends << by) | (ends >> (64 - by)));
      if (longer != 0) ends = longer;
      return longer != 0;
    };
    int step = 1;
    while (step < 64 && lengthen(step)) step *= 2;
    while ((step /= 2) > 0) lengthen(step);
    return bit_width(ends) - 1;
  }
};

struct FindCentres : Members {
  struct Sum {
    AxisValues offsets;
    double mass;
    double extent;
  };

  ZF_HD void add(Sum& sum, size_t group, size_t member) const {
    sum.mass += weight(member);
    for (int axis = 0; axis < axes; ++axis) {
      const double length = offset(group, member, axis);
      sum.offsets[axis] += weight(member) * length;
      sum.extent = larger(sum.extent, fabs(length));
    }
  }

  ZF_HD void merge(Sum& sum, const Sum& other) const {
    sum.mass += other.mass;
    for (int axis = 0; axis < axes; ++axis) sum.offsets[axis] += other.offsets[axis];
    sum.extent = larger(sum.extent, other.extent);
  }

  ZF_HD void finish(const Sum& sum, size_t group) const {
    GroupFrame& frame = frames[group];
    frame.mass = sum.mass;
    frame.scale = surface == Surface::kGlobe ? 1 : scale_for(sum.extent);
    for (int axis = 0; axis < axes; ++axis) frame.centre[axis] = sum.offsets[axis] / sum.mass;
    if (surface == Surface::kGlobe && sum.extent > 0) lift_to_surface(group);
    for (int axis = 0; axis < axes; ++axis) {
      put_figure(out.centre[axis], group, along[axis].wrap(origin(group, axis) + frame.centre[axis]));
    }
    put_figure(out.mass, group, sum.mass);
  }

  ZF_HD void lift_to_surface(size_t group) const {
    AxisValues& centre = frames[group].centre;
    double square = 0;
    for (int axis = 0; axis < 3; ++axis) {
      centre[axis] += origin(group, axis);
      square += centre[axis] * centre[axis];
    }
    for (int axis = 0; axis < 3; ++axis) centre[axis] = centre[axis] / sqrt(square) - origin(group, axis);
  }
};

struct FindSpreads : Members {
  struct Sum {
    std::array<double, triangle_size(kMaxTreeAxes)> products;
    double squares;
    double greatest_square;
  };

  ZF_HD void add(Sum& sum, size_t group, size_t member) const {
    const GroupFrame& frame = frames[group];
    AxisValues deviation{};
    double square = 0;
    for (int axis = 0; axis < axes; ++axis) {
      deviation[axis] = (offset(group, member, axis) - frame.centre[axis]) * frame.scale;
      square += deviation[axis] * deviation[axis];
    }
    if (surface == Surface::kGlobe) square = lay_on_map(group, sqrt(square), deviation);
    sum.squares += weight(member) * square;
    sum.greatest_square = larger(sum.greatest_square, square);
    for (int row = 0, cell = 0; row < axes; ++row) {
      const double weighted = weight(member) * deviation[row];
      for (int column = 0; column <= row; ++column) sum.products[cell++] += weighted * deviation[column];
    }
  }

  // Turns a chord from the centre into a vector along the surface there, in metres, and returns its square.
  ZF_HD double lay_on_map(size_t group, double chord, AxisValues& deviation) const {
    double along_square = 0;
    for (int axis = 0; axis < 3; ++axis) {
      // A chord of a unit sphere drops below the tangent plane by half its square.
      deviation[axis] += (origin(group, axis) + frames[group].centre[axis]) * (chord * chord / 2);
      along_square += deviation[axis] * deviation[axis];
    }
    const double metres = chord_to_metres(chord);
    const double stretch = along_square > 0 ? metres / sqrt(along_square) : 0;
    for (int axis = 0; axis < 3; ++axis) deviation[axis] *= stretch;
    return metres * metres;
  }

  ZF_HD void merge(Sum& sum, const Sum& other) const {
    for (int cell = 0; cell < triangle_size(axes); ++cell) sum.products[cell] += other.products[cell];
    sum.squares += other.squares;
    sum.greatest_square = larger(sum.greatest_square, other.greatest_square);
  }

  ZF_HD void finish(const Sum& sum, size_t group) const {
    const GroupFrame& frame = frames[group];
    const double r_rms = sqrt(sum.squares / frame.mass) / frame.scale;
    put_figure(out.r_rms, group, r_rms);
    put_figure(out.r_max, group, r_rms >= 0 ? sqrt(sum.greatest_square) / frame.scale : r_rms);
    for (int cell = 0; cell < triangle_size(axes); ++cell) {
      put_figure(out.shapes, group * triangle_size(axes) + cell,
                 sum.squares > 0 ? sum.products[cell] / sum.squares : 0);
    }
  }
};

}  // namespace zf::spatial
